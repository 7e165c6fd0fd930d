"""What each line of a script may do, and whether an edit changed its code at all."""

import re
from collections.abc import Iterator, Mapping

from agentposture.code import reading
from agentposture.code.flow import Power
from agentposture.code.languages import PYTHON, Language, language_of
from agentposture.core.model import Text
from agentposture.shell import parse, trees
from agentposture.shell.calls import TooComplex

__all__ = ["Power", "powers", "runs_computed_code", "same_code"]

_UNREAD = Power("unresolved", "")
_MOST_LINES = 400  # of one call, that share its powers
# Comments that an interpreter or its launcher obeys.
_OBEYED = r"""(?mx)
    \A\#!.*                                      # #!/bin/sh
  | \A(?:.*\n)?[ \t\f]*\#.*coding[:=].*          # # coding: utf-7
  | ^\#\ ///\ [\w-]+\r?\n(?:\#.*\n)*             # # /// script, and the dependencies below it
  | (?://|/\*).*@jsx.*                           # /** @jsxImportSource a */
"""


def powers(script: Text, modules: Mapping[str, Text] | None = None) -> Mapping[int, frozenset[Power]]:
    """The lines that may do harm, counted from 1. A constant's line has the powers of the calls that it steers.

    With `modules`, the local files by path, a call into one has the powers of what it does there with its arguments.
    Without, it cannot be resolved.
    """
    language = language_of(script.span.path, script.value)
    result = reading.of_script(script, modules)
    unread = (language and not language.parsed) or (not language and script.value.startswith("#!"))
    if unread or parse.parse_script(script).problem or (result.problem and not result.problem.startswith("line ")):
        lines = script.value.split("\n")
        return {number: frozenset([_UNREAD]) for number, line in enumerate(lines, 1) if line.strip()}
    by_line: dict[int, set[Power]] = {}
    for use in result.uses:
        for word in (use.at, *use.origins):
            if word.text.span.path == script.span.path:
                span = word.span
                for line in range(span.line, min(span.end_line, span.line + _MOST_LINES) + 1):
                    by_line.setdefault(line, set()).add(use.power)
    for line, text in _obeyed(script.value):
        by_line.setdefault(line, set()).add(Power("evaluate", text))
    return {line: frozenset(by_line[line]) for line in sorted(by_line)}


def runs_computed_code(script: Text) -> bool:
    return any(use.power.kind == "evaluate" or use.power == ("run", "") for use in reading.of_script(script).uses)


def _obeyed(source: str) -> Iterator[tuple[int, str]]:
    for match in re.finditer(_OBEYED, source):
        first = source.count("\n", 0, match.start()) + 1
        yield from enumerate(match[0].strip().splitlines(), first)


def same_code(before: Text, after: Text) -> bool:
    """Whether two scripts have one syntax tree: they differ at most in comments and layout."""
    language = language_of(after.span.path, after.value)
    if not language or not language.parsed or language != language_of(before.span.path, before.value):
        return False
    try:
        old, new = _shape(language, before.value), _shape(language, after.value)
    except TooComplex:
        return False
    return old is not None and old == new


def _shape(language: Language, source: str) -> list[object] | None:
    """None if it does not parse, since an interpreter may make sense of what we cannot."""
    if language.name != "shell":  # a shell takes a carriage return for part of a word
        source = source.replace("\r\n", "\n")
    root = trees.parsed(language, source)
    if root.has_error:
        return None
    shape: list[object] = [text for _, text in _obeyed(source)]
    if language is PYTHON and any(re.search(r"coding[:=]\s*+(?!utf-?8\b)", str(text), re.I) for text in shape):
        return None  # under another encoding, a comment may hold code
    pending = [root]
    while pending:
        node = pending.pop()
        text = source[node.start_byte : node.end_byte]
        if node.type in ("comment", "line_continuation") and not _hides_code(language, source, node.start_byte):
            continue
        # The grammars leave some of a string's characters out of its children.
        if not node.child_count or "string" in node.type or "heredoc" in node.type or node.type == "expansion":
            shape.append((node.type, text))
        else:
            children = [child for child in node.children if child.type not in ("comment", "line_continuation")]
            shape.append((node.type, len(children)))
            pending += reversed(node.children)
    return shape


def _hides_code(language: Language, source: str, offset: int) -> bool:
    """To a shell, `#` starts a comment only at the start of a word."""
    if language.name != "shell" or not offset:
        return False
    return source[offset - 1] not in " \t\n;" or source[max(offset - 2, 0)] == "\\"
