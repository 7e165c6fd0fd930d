"""Reports. A `Report` becomes one redacted JSON document, and every format is drawn from that document."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from agentposture.core.report import FORMATS, INVENTORY_FORMATS, Report
from agentposture.report.document import to_document
from agentposture.report.formats import Options
from agentposture.report.progress import Progress, wants_colour

if TYPE_CHECKING:
    from agentposture.report.schema import Document

__all__ = [
    "FORMATS",
    "INVENTORY_FORMATS",
    "Options",
    "Progress",
    "render",
    "render_document",
    "stream",
    "to_document",
    "wants_colour",
]


def render(report: Report | Sequence[Report], format: str, *, colour: bool = False, category: str = "") -> str:
    """A report in which no stage ran is shown as an inventory. Several reports are shown merged."""
    if isinstance(report, Report):
        document = to_document(report)
    else:
        from agentposture.report.merge import merge

        document = merge(map(to_document, report))
    return render_document(document, format, colour=colour, category=category)


def render_document(document: Document, format: str, *, colour: bool = False, category: str = "") -> str:
    return "".join(stream(document, format, Options(colour, category)))


def stream(document: Document, format: str, options: Options) -> Iterable[str]:
    """The output in pieces, so that a large report need not be held in memory twice."""
    if format not in FORMATS + INVENTORY_FORMATS:
        raise ValueError(f"unknown format {format!r}; choose one of {', '.join(FORMATS)}")
    pieces: Iterable[str] = import_module(f"{__name__}.formats.{format}").write(document, options)
    return pieces
