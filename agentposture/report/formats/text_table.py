"""Draws a table on the terminal."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from agentposture.report.plain import clip, clip_start
from agentposture.report.table import Cell, Table
from agentposture.report.terminal import WIDTH, Pen, Styled, wrap

_STYLES = {
    "error": "bold red",
    "followed": "bold red",
    "warning": "yellow",
    "confirmed": "yellow",
    "launched": "yellow",
    "refuted": "green",
    "skipped": "magenta",
    "untriggered": "magenta",
    "note": "cyan",
    "in-context": "cyan",
    "listed": "blue",
}
_MARKS = {"error": "✖", "warning": "▲"}
_WIDEST = 70  # of a column that is not the last
_LEAST_ROOM = 50  # for the last column to be wrapped in. With less, it runs on
_MOST_TEXT_COLUMNS = 6  # with more, each row becomes a short block


def drawn(table: Table, pen: Pen) -> Iterator[str]:
    if not table.rows:
        if table.empty:
            yield f"{pen(table.title + ':', 'bold')} {pen(table.empty, 'dim')}"
        return
    shown = table.rows[: table.limit]
    if [cell.form for cell in shown[0]].count("prose") > _MOST_TEXT_COLUMNS:
        yield from _blocks(table, shown, pen)
    else:
        yield from pen.table(_lines(table, shown))
    if hidden := len(table.rows) - len(shown):
        yield pen(f"  … and {hidden:,} more; --format html shows them", "dim")
    yield from (pen(caption, "dim") for caption in table.captions)


def _lines(table: Table, rows: Sequence[Sequence[Cell]]) -> list[list[Styled]]:
    lines: list[list[Styled]] = []
    if table.title:
        lines.append([(table.title, "bold"), *((title, "dim") for title in table.columns[1:])])
    room = _room_for_last_column(rows)
    for row in rows:
        if len(row) == 1:  # a heading
            lines.append([(clip(row[0].text.replace("`", ""), WIDTH), "blue")])
        else:
            lines += _lines_of_row(row, room)
    return lines


def _room_for_last_column(rows: Sequence[Sequence[Cell]]) -> int:
    widths: dict[int, int] = {}
    for row in rows:
        for index, cell in enumerate(row[:-1]):
            text, _ = _one_line(cell)
            widths[index] = max(widths.get(index, 0), len(text))
    room = WIDTH - 2 - sum(width + 2 for width in widths.values())  # two spaces indent a row, and two follow each cell
    return room if room >= _LEAST_ROOM else WIDTH * 2


def _lines_of_row(row: Sequence[Cell], room: int) -> Iterator[list[Styled]]:
    """A row takes several lines if a cell has notes, or if the last one is wrapped."""
    columns = []
    for cell in row[:-1]:
        notes = [(note, "dim") for note in cell.notes]
        columns.append([_one_line(cell), *notes])
    columns.append(_last(row[-1], room))
    for first, *rest in zip_longest(*columns, fillvalue=("", "")):
        text, style = first
        yield [(f"  {text}", style), *rest]


def _one_line(cell: Cell, most: int = _WIDEST) -> Styled:
    if cell.form == "mark":
        return _MARKS.get(cell.tone, "·"), _STYLES.get(cell.tone, "dim")
    if cell.form == "code":
        return clip_start(cell.text, most), "blue"
    if cell.form == "word" and not cell.text:
        return "·", "dim"
    text = ": ".join(part for part in (cell.subject, cell.text) if part)
    return clip(text, most), _STYLES.get(cell.tone, "")


def _last(cell: Cell, room: int) -> list[Styled]:
    text, style = _one_line(cell, 2000)
    lines = [(line, style) for line in wrap(text, room)]
    lines += [(line, "dim") for note in cell.notes for line in wrap(note, room)]
    if cell.command:
        lines.append((f"to accept it: {cell.command}", "dim"))
    return lines


def _blocks(table: Table, rows: Sequence[Sequence[Cell]], pen: Pen) -> Iterator[str]:
    yield pen(table.title, "bold")
    for where, name, *cells in rows:
        yield f"{pen(where.text, 'blue')}  {pen(name.text, 'bold')}"
        facts = " · ".join(f"{title}: {cell.text}" for title, cell in zip(table.columns[2:], cells, strict=True))
        yield from (f"  {pen('|', 'blue')} {pen(line, 'dim')}" for line in wrap(facts, WIDTH - 4))
