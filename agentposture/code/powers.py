"""What each line of a script may do, and whether an edit changed its code at all."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from agentposture.code import reading
from agentposture.code.flow import Power, Reading
from agentposture.code.languages import PYTHON, Language, language_of
from agentposture.core.model import Text
from agentposture.shell import parse, trees
from agentposture.shell.calls import TooComplex

__all__ = ["Power", "powers", "runs_computed_code", "same_code"]

_UNREAD = Power("unresolved", "")
_MAX_LINES = 400  # of one call, that share its powers
_LAYOUT = ("comment", "line_continuation")  # types of node that do not change what the code does
_OTHER_ENCODING = r"(?i)coding[:=]\s*+(?!utf-?8\b)"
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
    script_reading = reading.of_script(script, modules)
    if not _was_read(script, script_reading):
        lines = script.value.split("\n")
        return {number: frozenset([_UNREAD]) for number, line in enumerate(lines, 1) if line.strip()}
    by_line: dict[int, set[Power]] = defaultdict(set)
    for use in script_reading.uses:
        for word in (use.at, *use.origins):
            if word.text.span.path == script.span.path:
                span = word.span
                last_line = min(span.end_line, span.line + _MAX_LINES)
                for line in range(span.line, last_line + 1):
                    by_line[line].add(use.power)
    for line, comment in _obeyed(script.value):
        by_line[line].add(Power("evaluate", comment))
    return {line: frozenset(by_line[line]) for line in sorted(by_line)}


def _was_read(script: Text, script_reading: Reading) -> bool:
    """Whether its lines can be told apart. If not, any of them may do anything."""
    language = language_of(script.span.path, script.value)
    if language and not language.parsed:
        return False
    if not language and script.value.startswith("#!"):
        return False
    if parse.parse_script(script).problem:
        return False
    # A line that does not parse is marked by itself, and the others still count.
    return not script_reading.problem or script_reading.problem.startswith("line ")


def runs_computed_code(script: Text) -> bool:
    uses = reading.of_script(script).uses
    return any(use.power.kind == "evaluate" or use.power == Power("run", "") for use in uses)


def _obeyed(source: str) -> Iterator[tuple[int, str]]:
    """Each line of the comments that are obeyed, with its number."""
    for match in re.finditer(_OBEYED, source):
        first_line = source.count("\n", 0, match.start()) + 1
        yield from enumerate(match[0].strip().splitlines(), first_line)


def same_code(before: Text, after: Text) -> bool:
    """Whether two scripts have one syntax tree: they differ at most in comments and layout."""
    language = language_of(after.span.path, after.value)
    if not language or not language.parsed:
        return False
    if language != language_of(before.span.path, before.value):
        return False
    try:
        old, new = _shape(language, before.value), _shape(language, after.value)
    except TooComplex:
        return False
    return old is not None and old == new


def _shape(language: Language, source: str) -> list[object] | None:
    """The syntax tree, flattened, without comments and layout.

    None if it does not parse, since an interpreter may make sense of what we cannot.
    """
    if language.name != "shell":  # a shell takes a carriage return for part of a word
        source = source.replace("\r\n", "\n")
    root = trees.parsed(language, source)
    if root.has_error:
        return None
    obeyed = [comment for _, comment in _obeyed(source)]
    if language is PYTHON and any(re.search(_OTHER_ENCODING, comment) for comment in obeyed):
        return None  # under another encoding, a comment may hold code
    shape: list[object] = list(obeyed)
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in _LAYOUT and not _hides_code(language, source, node.start_byte):
            continue
        if not node.child_count or _is_string(node.type):
            shape.append((node.type, source[node.start_byte : node.end_byte]))
        else:
            children = [child for child in node.children if child.type not in _LAYOUT]
            shape.append((node.type, len(children)))
            pending += reversed(node.children)
    return shape


def _is_string(node_type: str) -> bool:
    """The grammars leave some of a string's characters out of its children, so it is compared whole."""
    return "string" in node_type or "heredoc" in node_type or node_type == "expansion"


def _hides_code(language: Language, source: str, offset: int) -> bool:
    """To a shell, `#` starts a comment only at the start of a word."""
    if language.name != "shell" or not offset:
        return False
    follows_separator = source[offset - 1] in " \t\n;"
    separator_is_escaped = source[max(offset - 2, 0)] == "\\"
    return not follows_separator or separator_is_escaped
