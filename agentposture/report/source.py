"""Finds the source line, and the declaration, behind a span."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentposture.core.model import Declaration, Inventory, Reader, Span
from agentposture.report.plain import shared_length
from agentposture.surfaces import parts

if TYPE_CHECKING:
    from agentposture.report.schema import Excerpt

EXCERPT_LENGTH = 110
_LEAD = 30  # what is kept before the fault when a line must be cut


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
        self._wide: dict[tuple[str, int], list[int]] = {}
        self._spans: dict[str, list[tuple[int, int, Declaration]]] = {}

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
                self._wide[key] = [at for at, character in enumerate(line, 1) if character > "\uffff"]
        return column + bisect_left(self._wide[key], column)

    def readers(self, span: Span) -> tuple[Reader, ...]:
        """Who loads what is written at this span."""
        if span.path in self._unread:
            return self._unread[span.path]
        if span.path not in self._spans:
            self._spans[span.path] = sorted(
                (
                    (part.start, part.end, declaration)
                    for declaration in self._declarations.get(span.path, ())
                    for part in parts(declaration)
                    if part.path == span.path
                ),
                key=lambda entry: (entry[0], -entry[1]),
            )
        spans = self._spans[span.path]
        after = bisect_right(spans, span.start, key=lambda entry: entry[0])
        # Spans nest only a few deep, so the one that holds this span starts shortly before it.
        for _, end, declaration in reversed(spans[max(after - 50, 0) : after]):
            if span.end <= end:
                return declaration.readers
        return ()


def excerpt(line: str, start: int, end: int, redact: Callable[[str], str]) -> Excerpt:
    """Redacts the whole line before cutting it, since half a secret is no longer recognised."""
    text = redact(line)
    if text != line:
        start, end = (
            shared_length(text, redact(line[:start])),
            len(text) - shared_length(text[::-1], redact(line[end:])[::-1]),
        )
    first = min(len(text) - len(text.lstrip()), start)
    if end - first > EXCERPT_LENGTH:
        first = max(first, min(start - _LEAD, end - EXCERPT_LENGTH))
    last = first + EXCERPT_LENGTH
    before = "…" if text[:first].strip() else ""
    after = "…" if text[last:].strip() else ""
    shift = len(before) - first
    shown = before + text[first:last].rstrip() + after
    start = min(start + shift, len(shown))
    return {"text": shown, "start": start, "end": max(min(end + shift, len(shown)), start)}
