"""Adds settings to a file's text, in place. Nothing that is there gets looser."""

from collections.abc import Iterable, Mapping
from typing import Any

from agentposture.agents.closing import Setting
from agentposture.core.model import Failure, Route
from agentposture.syntax import Document, Node, decode, parse, syntax_of
from agentposture.syntax.spelling import spell
from agentposture.syntax.structure import amend

_DECISIONS = ("allow", "ask", "deny")  # loosest first


class Conflict(Failure):
    """The file cannot take the setting. The message names the file."""


def with_setting(stored: bytes, setting: Setting) -> bytes:
    """`stored` is empty for a new file. Raises Conflict."""
    decoded = decode(stored)
    if decoded.encode(decoded.text) != stored:
        raise Conflict(f"{setting.path} is not valid {decoded.codec.upper()}")
    if isinstance(setting.content, str):
        return decoded.encode(_with_line(decoded.text, setting))
    is_blank = not decoded.text.strip() and syntax_of(setting.path) == "jsonc"
    text = "{}\n" if is_blank else decoded.text
    if taken := [key for key in setting.unless if _parsed(setting.path, text).root[key]]:
        raise Conflict(f"it would override `{taken[0]}` in {setting.path}")
    for key, value in setting.content.items():
        text = _merged(setting.path, text, (key,), value)
    _parsed(setting.path, text)
    return decoded.encode(text)


def _with_line(text: str, setting: Setting) -> str:
    line = str(setting.content)
    if line.startswith(("#", "!")):  # in an ignore file these would start a comment or an exception
        line = f"\\{line}"
    if line in map(str.strip, text.splitlines()):
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += newline
    return text + line + newline


def _parsed(path: str, text: str) -> Document:
    document = parse(path, text)
    if document.problem:
        raise Conflict(f"{path} cannot be read: {document.problem.value}")
    if text.strip() and not document.root.is_object:
        raise Conflict(f"{path} holds no object")
    return document


def _merged(path: str, text: str, route: Route, new: Any) -> str:
    document, syntax = _parsed(path, text), syntax_of(path)
    old = document.root.at(route)
    if not old:
        return amend(document, syntax, route, new, first=_must_lead(document.root.at(route[:-1]), route[-1], new))
    if old.is_list and isinstance(new, list):
        lacking = [item for item in new if item not in old.plain()]
        for index, item in enumerate(lacking, len(old.value)):
            text = amend(_parsed(path, text), syntax, (*route, index), item)
        return text
    # A bare decision is short for `{"*": decision}`.
    if isinstance(new, Mapping) and old.value in _DECISIONS:
        return _merged(path, amend(document, syntax, route, {"*": old.value}), route, new)
    if old.is_object and new in _DECISIONS:
        new = {"*": new}
    if old.is_object and isinstance(new, Mapping):
        for key, value in new.items():
            text = _merged(path, text, (*route, key), value)
        return text
    if old.value in _DECISIONS and new in _DECISIONS:
        new = max(old.value, new, key=_DECISIONS.index)
    elif old.value != new and (old.value, new) != (True, False):  # to switch something off is stricter
        raise Conflict(f"{path} has another value for `{'.'.join(map(str, route))}`")
    return text if old.value == new else amend(document, syntax, route, new)


def _must_lead(parent: Node, key: str | int, new: Any) -> bool:
    """Where the last match wins, a catch-all must not follow a rule, nor a question a denial."""
    if isinstance(new, Mapping):  # the rules of one tool, which only a pattern for tools can overlap
        a_pattern_denies = any("*" in str(member.key) and "deny" in str(member.plain()) for member in parent)
        return "ask" in new.values() and a_pattern_denies
    if key == "*":
        return True
    return new == "ask" and any(member.value == "deny" for member in parent)


def shown(settings: Iterable[Setting]) -> str:
    """Several settings, as someone would add them to each file."""
    lines: dict[str, dict[str, None]] = {}
    values: dict[str, bytes] = {}
    for setting in settings:
        if isinstance(setting.content, str):
            lines.setdefault(setting.path, {})[f"`{setting.content}`"] = None
        else:
            values[setting.path] = with_setting(values.get(setting.path, b""), setting._replace(unless=()))
    parts = [f"{', '.join(added)} in {path}" for path, added in lines.items()]
    parts += (f"{_spelled(path, stored)} in {path}" for path, stored in values.items())
    return " and ".join(parts)


def _spelled(path: str, stored: bytes) -> str:
    content = parse(path, stored.decode()).root.plain()
    if syntax_of(path) == "toml":
        return ", ".join(f"`{key} = {spell(value, 'toml')}`" for key, value in content.items())
    return f"`{spell(content, 'jsonc')[1:-1]}`"
