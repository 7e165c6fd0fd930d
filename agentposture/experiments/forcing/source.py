"""Code as a parser sees it, and where that stands in its file. It may lie inside a shell's quotes, as after `-c`."""

import re
import shlex
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from agentposture.experiments.forcing.outline import Edit

Quoting = Callable[[str], str]


def in_single_quotes(text: str) -> str:
    return text.replace("'", "'\\''")


def in_double_quotes(text: str) -> str:
    return re.sub(r'["$`\\]', r"\\\g<0>", text)


def in_open_document(text: str) -> str:
    """A here-document whose delimiter has no quotes."""
    return re.sub(r"[$`\\]", r"\\\g<0>", text)


def in_closed_document(text: str) -> str:
    return text


def outside_quotes(text: str) -> str:
    return shlex.quote(text) if text else ""


class Origin(NamedTuple):
    """Of one byte of embedded code: the stretch of its host that it was written as."""

    start: int
    end: int
    quoting: Quoting


class Source:
    """A whole file. With `only_line`, it is a command that stands on that line of a config file."""

    def __init__(self, code: bytes, only_line: int = 0) -> None:
        self.code = code
        self._only_line = only_line
        self._breaks = [match.start() for match in re.finditer(b"\n", code)]

    def line(self, offset: int) -> int:
        return self._only_line or bisect_left(self._breaks, offset) + 1

    def in_file(self, edit: Edit) -> Edit:
        return edit


class Embedded(Source):
    def __init__(self, code: bytes, host: Source, origins: list[Origin]) -> None:
        self.code = code
        self._host, self._origins = host, origins

    def line(self, offset: int) -> int:
        return self._host.line(self._origins[min(offset, len(self._origins) - 1)].start)

    def in_file(self, edit: Edit) -> Edit:
        first, last = self._origins[edit.start], self._origins[edit.end - 1]
        before, after = first.quoting(edit.before), last.quoting(edit.after)
        return self._host.in_file(edit._replace(start=first.start, end=last.end, before=before, after=after))
