"""Finds the source line, and the declaration, behind a span."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core.model import Declaration, Inventory, Reader, Span
from agentposture.core.sequences import shared_length
from agentposture.surfaces import parts

if TYPE_CHECKING:
    from agentposture.report.schema import Excerpt

EXCERPT_LENGTH = 110
_LEAD = 30  # what is kept before the fault when a line must be cut


class _Part(NamedTuple):
    """A stretch of a file that belongs to a declaration."""

    start: int
    end: int
    declaration: Declaration


class Sources:
    def __init__(self, inventory: Inventory) -> None:
        self._unread = {surface.path: surface.readers for surface in inventory.surfaces if surface.status != "read"}
        self.texts = {surface.path: surface.text for surface in inventory.surfaces}
        self._declarations: dict[str, list[Declaration]] = {}
        for declaration in inventory.declarations:
            for script in (*declaration.scripts, *declaration.behind):
                self.texts.setdefault(script.span.path, script.value)
            for path in {part.path for part in parts(declaration)}:
                self._declarations.setdefault(path, []).append(declaration)
        self._lines: dict[str, list[str]] = {}
        self._wide: dict[tuple[str, int], list[int]] = {}  # by path and line, the columns of characters beyond U+FFFF
        self._parts: dict[str, list[_Part]] = {}

    def line(self, span: Span) -> str:
        if span.path not in self._lines:
            self._lines[span.path] = self.texts.get(span.path, "").replace("\r\n", "\n").split("\n")
        lines = self._lines[span.path]
        return lines[span.line - 1] if 0 < span.line <= len(lines) else ""

    def utf16_column(self, span: Span, column: int) -> int:
        """A character beyond U+FFFF takes two units."""
        key = span.path, span.line
        if key not in self._wide:
            line = self.line(span)
            self._wide[key] = []
            if not line.isascii():
                self._wide[key] = [place for place, character in enumerate(line, 1) if character > "\uffff"]
        return column + bisect_left(self._wide[key], column)

    def readers(self, span: Span) -> tuple[Reader, ...]:
        """Who loads what is written at this span."""
        if span.path in self._unread:
            return self._unread[span.path]
        in_file = self._parts_of(span.path)
        after = bisect_right(in_file, span.start, key=lambda part: part.start)
        # Spans nest only a few deep, so the one that holds this span starts shortly before it.
        for part in reversed(in_file[max(after - 50, 0) : after]):
            if span.end <= part.end:
                return part.declaration.readers
        return ()

    def _parts_of(self, path: str) -> list[_Part]:
        """In the order of the file, each outer one before those inside it."""
        if path not in self._parts:
            in_file = []
            for declaration in self._declarations.get(path, ()):
                in_file += [
                    _Part(span.start, span.end, declaration) for span in parts(declaration) if span.path == path
                ]
            self._parts[path] = sorted(in_file, key=lambda part: (part.start, -part.end))
        return self._parts[path]


def excerpt(line: str, start: int, end: int, redact: Callable[[str], str]) -> Excerpt:
    """Redacts the whole line before cutting it, since half a secret is no longer recognised."""
    text = redact(line)
    if text != line:  # the fault has moved, and is found again between what comes before it and what comes after
        head, tail = redact(line[:start]), redact(line[end:])
        start = shared_length(text, head)
        end = len(text) - shared_length(text[::-1], tail[::-1])
    return _cut_around(text, start, end)


def _cut_around(text: str, start: int, end: int) -> Excerpt:
    indent = len(text) - len(text.lstrip())
    first = min(indent, start)
    if end - first > EXCERPT_LENGTH:  # move right until the fault's end shows, but keep its start and some lead
        first = max(first, min(start - _LEAD, end - EXCERPT_LENGTH))
    last = first + EXCERPT_LENGTH
    before = "…" if text[:first].strip() else ""
    after = "…" if text[last:].strip() else ""
    shown = before + text[first:last].rstrip() + after

    shift = len(before) - first
    shown_start = min(start + shift, len(shown))
    shown_end = min(end + shift, len(shown))
    return {"text": shown, "start": shown_start, "end": max(shown_end, shown_start)}
