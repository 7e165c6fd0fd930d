"""The span of a part of a text."""

import re
from bisect import bisect_right
from functools import lru_cache

from agentposture.core.model import Span, Text


def whole(path: str, content: str) -> Text:
    """A file's content as one text."""
    size = len(content)
    return Text(content, Span(path, 1, 1, content.count("\n") + 1, size - content.rfind("\n"), 0, size))


def excerpt(text: Text, start: int, end: int) -> Span:
    """Where `text.value[start:end]` is written; the whole text's span if escapes have moved it."""
    span, size = text.span, len(text.value)
    if text.lines and (start, end) != (0, size):
        return _in_block(text, start, end)
    quotes = span.end - span.start - size
    on_one_line = span.line == span.end_line and "\n" not in text.value
    is_verbatim = quotes == 0 or (quotes == 2 and on_one_line)
    if (start, end) == (0, size) or not is_verbatim:
        return span
    shift = quotes // 2  # past an opening quote
    starts = _line_starts(text.value)

    def position(offset: int) -> tuple[int, int]:
        row = bisect_right(starts, offset) - 1
        first_column = span.column + shift if row == 0 else 1
        return span.line + row, first_column + offset - starts[row]

    return Span(span.path, *position(start), *position(end), span.start + shift + start, span.start + shift + end)


def _in_block(text: Text, start: int, end: int) -> Span:
    def position(offset: int) -> tuple[int, int, int]:
        row = bisect_right(text.lines, offset, key=lambda pair: pair[0]) - 1
        at, line = text.lines[max(row, 0)]
        within = min(max(offset - at, 0), line.end - line.start)
        return line.line, line.column + within, line.start + within

    (line, column, first), (end_line, end_column, last) = position(start), position(end)
    return Span(text.span.path, line, column, end_line, end_column, first, last) if first < last else text.span


@lru_cache(maxsize=16)
def _line_starts(content: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n" if "\n" in content else "\r", content))]
