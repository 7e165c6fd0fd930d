"""The span of a part of a text."""

import re
from bisect import bisect_right
from functools import lru_cache

from agentposture.core.model import Span, Text


def whole(path: str, content: str) -> Text:
    """A file's content as one text."""
    end_line = content.count("\n") + 1
    end_column = len(content) - content.rfind("\n")
    return Text(content, Span(path, end_line=end_line, end_column=end_column, end=len(content)))


def excerpt(text: Text, start: int, end: int) -> Span:
    """Where `text.value[start:end]` is written; the whole text's span if escapes have moved it."""
    span, size = text.span, len(text.value)
    if (start, end) == (0, size):
        return span
    if text.lines:
        return _in_block(text, start, end)
    quotes = span.end - span.start - size  # how many more characters are written than the value has
    on_one_line = span.line == span.end_line and "\n" not in text.value
    is_verbatim = quotes == 0 or (quotes == 2 and on_one_line)
    if not is_verbatim:
        return span
    shift = quotes // 2  # past an opening quote
    starts = _line_starts(text.value)

    def position(offset: int) -> tuple[int, int]:
        row = bisect_right(starts, offset) - 1
        first_column = span.column + shift if row == 0 else 1
        return span.line + row, first_column + offset - starts[row]

    return Span(span.path, *position(start), *position(end), span.start + shift + start, span.start + shift + end)


def _in_block(text: Text, start: int, end: int) -> Span:
    """For a YAML block, whose lines lose their indentation in the value."""

    def position(offset: int) -> tuple[int, int, int]:
        """The line, the column and the offset in the file."""
        row = bisect_right(text.lines, offset, key=lambda pair: pair[0]) - 1
        line_offset, written = text.lines[max(row, 0)]
        within = min(max(offset - line_offset, 0), written.end - written.start)
        return written.line, written.column + within, written.start + within

    line, column, file_start = position(start)
    end_line, end_column, file_end = position(end)
    if file_start >= file_end:
        return text.span
    return Span(text.span.path, line, column, end_line, end_column, file_start, file_end)


@lru_cache(maxsize=16)
def _line_starts(content: str) -> list[int]:
    newline = "\n" if "\n" in content else "\r"
    return [0, *(match.end() for match in re.finditer(newline, content))]
