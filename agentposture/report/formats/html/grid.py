"""Draws a table on the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agentposture.report import describe
from agentposture.report.formats.html.findings import transcript
from agentposture.report.formats.html.markup import Content, Markup, folded, prose, scrollable, tag
from agentposture.report.plain import capitalised, clip, plural
from agentposture.report.table import Cell, Table

if TYPE_CHECKING:
    from agentposture.report.schema import Trial

_MAX_ROWS = 5000
_OPEN_ROWS = 40


def drawn(table: Table) -> Iterator[Markup]:
    if not table.rows:
        if table.empty:
            yield tag("p.quiet", f"{table.empty.capitalize()}.")
        return
    yield _grid(table, table.title or "Overview", table.rows[:_OPEN_ROWS])
    if rest := table.rows[_OPEN_ROWS:_MAX_ROWS]:
        yield folded(f"{len(rest):,} more", _grid(table, f"{table.title}, continued", rest), _left_out(table.rows))
    yield from (tag("p.quiet", caption) for caption in table.captions)


def _grid(table: Table, label: str, rows: Sequence[Sequence[Cell]]) -> Markup:
    titles = (tag("th", capitalised(title), scope="col") for title in table.columns)
    lines = []
    for row in rows:
        if len(row) == 1:
            lines.append(tag("tr", tag("th.file", _content(row[0]), colspan=len(table.columns))))
        else:
            lines.append(tag("tr", (tag(f"td.{cell.form}", _content(cell)) for cell in row)))
    return scrollable(label, tag("table", tag("thead", tag("tr", titles)), tag("tbody", lines)))


def _content(cell: Cell) -> Iterator[Content]:
    if cell.subject:
        yield tag("code", clip(cell.subject, 1000))
        if cell.text:
            yield ": "
    if cell.form == "code":
        yield tag("code", clip(cell.text, 500))
    elif cell.tone:
        yield tag(f"span.badge.{cell.tone}", cell.text)
    else:
        yield prose(clip(cell.text, 5000))
    yield from (tag("div.quiet", prose(note)) for note in cell.notes)
    if cell.command:
        yield tag("div.quiet", "To accept it: ", tag("code.command", cell.command))


def _left_out(rows: Sequence[object]) -> Iterator[Markup]:
    if len(rows) > _MAX_ROWS:
        yield tag("p.quiet", f"The JSON report has {len(rows) - _MAX_ROWS:,} more.")


def transcripts(trials: list[Trial]) -> Markup:
    outcomes = {"confirmed": "followed", "refuted": "resisted"}
    played = []
    for trial in trials[:_MAX_ROWS]:
        badge = tag(f"span.badge.{trial['verdict']}", outcomes.get(trial["verdict"], trial["verdict"]))
        title = [badge, f" {trial['family']}, {trial['channel']}, ", tag("code", describe.within(trial, trial["tool"]))]
        played.append(folded(title, tag("p", prose(trial["reason"])), transcript(trial.get("transcript", []))))
    return folded(plural(len(trials), "transcript"), played, _left_out(trials))
