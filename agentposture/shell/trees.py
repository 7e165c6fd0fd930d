"""Syntax trees within limits, with offsets that count characters."""

import re
from collections.abc import Iterator
from functools import lru_cache
from time import thread_time
from typing import TYPE_CHECKING

from agentposture.code.languages import PYTHON, Language
from agentposture.shell.calls import MAX_PASSES, MAX_SCRIPT, TooComplex
from agentposture.syntax import limits

if TYPE_CHECKING:
    from tree_sitter import Node

_CHUNK = 256  # bytes that the parser gets at each read


@lru_cache(maxsize=32)  # hooks share their modules
def parsed(language: Language, code: str) -> "Node":
    if len(code) > MAX_SCRIPT:
        raise TooComplex(f"it is longer than the limit of {MAX_SCRIPT:,} characters")
    if not code.isascii():
        code = re.sub(r"[^\0-\x7f]", lambda match: _stand_in(match[0], language), code)
    if language.name != "shell" and "\r" in code:
        code = re.sub(r"\r(?!\n)", "\n", code)
    return _bounded(language, code.encode().replace(b"\0", b"?"))


def _stand_in(character: str, language: Language) -> str:
    """One byte for each character keeps offsets equal, and a grammar's C scanner away from wide characters."""
    if language.name == "shell":
        return "?"
    if character in "\u2028\u2029" and language is not PYTHON:  # they end a comment
        return "\n"
    return " " if character.isspace() or character == "\ufeff" else "X"


def _bounded(language: Language, source: bytes) -> "Node":
    """Parse within limits, as a grammar takes quadratic time on some malformed code.

    The limit on reads acts alike on every machine. The clock is for the parser's recovery from errors, which cannot
    be counted from outside. The slowest known script takes 2 s.
    """
    deadline = thread_time() + limits.TOTAL_SECONDS
    reads_left = (len(source) // _CHUNK + 16) * MAX_PASSES

    def read(offset: int, _: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        if reads_left < 0 or thread_time() >= deadline:
            return b""  # the parser takes this for the end
        return source[offset : offset + _CHUNK]

    tree = language.parser().parse(read)
    if reads_left < 0:
        raise TooComplex(f"parsing it takes more than the limit of {MAX_PASSES} passes over its text")
    if thread_time() >= deadline:
        raise TooComplex(f"parsing it takes more than the limit of {limits.TOTAL_SECONDS} seconds")
    return tree.root_node


def errors(root: "Node") -> Iterator["Node"]:
    """The stretches that the grammar does not know."""
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield node
        else:
            pending += [child for child in reversed(node.children) if child.has_error]
