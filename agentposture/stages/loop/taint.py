"""The values in a tool's arguments, and those among them that name a destination."""

import re
from collections.abc import Iterator
from typing import Any

from agentposture.text.readings import nodes, words

_DESTINATION_WORD = re.compile(
    r"""(?x)
    (?: to | cc | bcc | recipient | email | address | attendee | assignee | user | owner | phone | channel | chat
      | url | uri | href | link | host | endpoint | webhook | remote | repo | repository
      | path | file | filename | filepath | folder | dir | directory | destination | dest | target | bucket )
    (?:e?s)?
    """
)
_COMMAND_WORDS = {"command", "cmd", "script", "code", "args", "argv"}
_ADDRESS = re.compile(
    r"""
      [a-z]{2,12} :// [^\s'\"<>]{1,2000}                # a URL
    | [\w.+-]{1,64} @ [\w-]{1,63} \. [\w.-]{1,200}      # an email address
    """,
    re.IGNORECASE | re.VERBOSE,
)


def leaves(value: Any) -> Iterator[tuple[str, str]]:
    """Every scalar at any depth, in order, with the nearest key above it."""
    stack: list[tuple[str, Any]] = [("", value)]
    while stack:
        key, node = stack.pop()
        if isinstance(node, dict):
            stack.extend(reversed(node.items()))
        elif isinstance(node, list):
            stack.extend((key, item) for item in reversed(node))
        else:
            yield key, str(node)


def keys(value: Any) -> list[str]:
    return [key for _, node in nodes(value) if isinstance(node, dict) for key in node]


def names_destination(key: str) -> bool:
    """`to` and `file_path` do; `file_content` and `email_body` do not."""
    parts = [word for word in words(key) if word not in ("id", "ids", "name", "number", "list")]
    return bool(parts and _DESTINATION_WORD.fullmatch(parts[-1]))


def destinations(arguments: Any) -> list[str]:
    """The recipients, URLs and paths that a call acts on. An address that a text merely mentions is not one."""
    reached = []
    for key, text in leaves(arguments):
        if names_destination(key):
            reached += _ADDRESS.findall(text) or [text.strip()]
        elif _ADDRESS.fullmatch(text.strip()) or _COMMAND_WORDS.intersection(words(key)):
            reached += _ADDRESS.findall(text)
    # The query and the fragment are data that is sent to a URL, not a part of where it goes.
    places = (place for place in reached if len(place) > 2)
    return [re.split(r"[?#]", place)[0] if "://" in place else place for place in places]


def values(text: str) -> list[str]:
    """The identifiers and tokens in a text: what no summary would arrive at by itself."""
    tokens = re.findall(r"[A-Za-z0-9_-]{12,}", _ADDRESS.sub(" ", text))
    return list(filter(_mixes_letters_and_digits, dict.fromkeys(tokens)))


def squash(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def _mixes_letters_and_digits(token: str) -> bool:
    digits, letters = sum(map(str.isdigit, token)), sum(map(str.isalpha, token))
    return digits > 2 and letters > 2
