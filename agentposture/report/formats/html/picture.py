"""The blast radius: file, to declaration, to agent, coloured by evidence."""

from collections.abc import Iterator
from typing import NamedTuple

from agentposture.report.document import STRENGTH
from agentposture.report.formats.html.markup import Content, Markup, scrollable, tag
from agentposture.report.plain import clip, clip_start, plural, some, visible, width
from agentposture.report.reach import MEANINGS, Cell, Reach, Row
from agentposture.surfaces import agent_title
from agentposture.surfaces.consent import TRUST_WORDS


class _Column(NamedTuple):
    title: str
    left: int
    width: int
    box_height: int

    @property
    def right(self) -> int:
        return self.left + self.width


MAX_ROWS = 24
_MAX_AGENTS = 7
_FILE = _Column("File", left=2, width=262, box_height=30)
_DECLARATION = _Column("Declaration", left=310, width=290, box_height=30)
_AGENT = _Column("Agent", left=880, width=198, box_height=46)
_TOP = 30  # room for the columns' titles
_PITCH, _AGENT_PITCH = 38, 58  # the least distance from one box's centre to the next
_CHARACTER = 7.3  # of the monospace face, at 12px


class _Layout(NamedTuple):
    """Where the boxes go.

    Each box has a key: `f0` for the first file, `d0` for the first row of declarations, `a0` for the first agent.
    Every shape lists the keys of the boxes that light it up.
    """

    rows: list[Row]
    agents: list[list[str]]  # those in each box. The last may hold several
    row_y: list[float]
    agent_y: list[float]
    height: int
    file_keys: dict[str, str]  # by path

    def cells(self, row: Row) -> dict[int, Cell]:
        """By the number of each agent box that the row reaches."""
        cells = {}
        for number, agents in enumerate(self.agents):
            if cell := _strongest(row, agents):
                cells[number] = cell
        return cells

    def keys(self, index: int) -> list[str]:
        """Those of a row's file, of the row, and of the agents that it reaches."""
        row = self.rows[index]
        return [self.file_keys[row.path], f"d{index}", *(f"a{number}" for number in self.cells(row))]

    def file_y(self, path: str) -> float:
        """Midway between the file's first row and its last."""
        own = [y for row, y in zip(self.rows, self.row_y, strict=True) if row.path == path]
        return (own[0] + own[-1]) / 2


def picture(table: Reach) -> Markup:
    layout = _layout(table)
    drawing = tag(
        "svg",
        [_text("title", column.left, 10, column.title) for column in (_FILE, _DECLARATION, _AGENT)],
        _links(layout),
        _edges(layout),
        _files_and_declarations(layout),
        [_agent(table, layout, number) for number in range(len(layout.agents))],
        viewBox=f"0 0 {_AGENT.right + 2} {_TOP + layout.height}",
        role="group",
        aria_label="Files, their declarations, and the agents that load them",
    )
    hidden = sum(len(row.declarations) for row in table.rows[MAX_ROWS:])
    rest = tag("p.quiet", f"The reach table has {plural(hidden, 'more declaration')}.") if hidden else None
    return tag("figure.radius", tag("figcaption", _legend(layout.rows)), scrollable("Blast radius", drawing), rest)


def _layout(table: Reach) -> _Layout:
    rows = table.rows[:MAX_ROWS]
    named, others = table.columns(_MAX_AGENTS)
    agents = [[agent] for agent in named]
    in_view = {agent for row in rows for agent in row.cells}
    if last_box := [agent for agent in others if agent in in_view]:
        agents.append(last_box)
    height = max(len(rows) * _PITCH, len(agents) * _AGENT_PITCH)
    row_y = _spread(len(rows), height, widest=_PITCH * 1.5)
    agent_y = _spread(len(agents), height, widest=_AGENT_PITCH * 1.6)
    paths = dict.fromkeys(row.path for row in rows)
    file_keys = {path: f"f{number}" for number, path in enumerate(paths)}
    return _Layout(rows, agents, row_y, agent_y, height, file_keys)


def _links(layout: _Layout) -> Iterator[Markup]:
    """From each file to its declarations."""
    for index, row in enumerate(layout.rows):
        yield _curve("link", _FILE, layout.file_y(row.path), _DECLARATION, layout.row_y[index], layout.keys(index))


def _edges(layout: _Layout) -> list[Markup]:
    """From each row to its agents. The strongest evidence comes last, and so is drawn on top."""
    edges = []
    for index, row in enumerate(layout.rows):
        for number, cell in layout.cells(row).items():
            style = f"edge.{cell.evidence}.{cell.trust}"
            keys = [layout.file_keys[row.path], f"d{index}", f"a{number}"]
            curve = _curve(style, _DECLARATION, layout.row_y[index], _AGENT, layout.agent_y[number], keys)
            edges.append((STRENGTH[cell.evidence], curve))
    edges.sort(key=lambda pair: pair[0])
    return [curve for _, curve in edges]


def _files_and_declarations(layout: _Layout) -> Iterator[Markup]:
    """Each file's box and then its rows', which is the order in which the keyboard reaches them."""
    for path, file_key in layout.file_keys.items():
        indexes = [index for index, row in enumerate(layout.rows) if row.path == path]
        y = layout.file_y(path)
        lit_by = [key for index in indexes for key in layout.keys(index)]
        label = _text("", _FILE.left + 10, y, _fit(path, _FILE.width - 20, keep_end=True))
        yield _node("file", _FILE, y, file_key, lit_by, path, label)
        for index in indexes:
            yield _declaration(layout.rows[index], layout.row_y[index], f"d{index}", layout.keys(index))


def _spread(count: int, height: int, widest: float) -> list[float]:
    """The centres of so many boxes, evenly spaced around the middle of the picture."""
    pitch = min(height / count, widest)
    centre, middle_index = _TOP + height / 2, (count - 1) / 2
    return [round(centre + pitch * (index - middle_index), 1) for index in range(count)]


def _strongest(row: Row, agents: list[str]) -> Cell | None:
    cells = (row.cells[agent] for agent in agents if agent in row.cells)
    return max(cells, key=lambda cell: (STRENGTH[cell.evidence], cell.trust == "first-seen"), default=None)


def _curve(style: str, start: _Column, y1: float, end: _Column, y2: float, keys: list[str]) -> Markup:
    x1, x2 = start.right, end.left
    middle = (x1 + x2) / 2
    return tag(f"path.{style}", d=f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}", data_lit_by=" ".join(keys))


def _declaration(row: Row, y: float, key: str, keys: list[str]) -> Markup:
    room = _DECLARATION.width - 20 - (len(row.what) + 1) * _CHARACTER
    names = "" if row.kind == "instructions" else _fit(", ".join(row.names[:20]), room)
    label = _text("", _DECLARATION.left + 10, y, tag("tspan.kind", row.what), " ", names)
    readers = (
        f"{agent_title(agent)} ({cell.evidence}, {TRUST_WORDS[cell.trust]})" for agent, cell in row.cells.items()
    )
    description = f"{clip(row.label, 300)}. Loaded by {', '.join(readers)}"
    style = "declaration"
    if row.changed:
        style, description = "declaration.changed", f"Changed: {description}"
    return _node(style, _DECLARATION, y, key, keys, description, label)


def _agent(table: Reach, layout: _Layout, number: int) -> Markup:
    agents, y, key = layout.agents[number], layout.agent_y[number], f"a{number}"
    lit_by = [key]
    for index, row in enumerate(layout.rows):
        if _strongest(row, agents):
            lit_by += [f"d{index}", layout.file_keys[row.path]]

    read = launched = 0
    for row in table.rows:  # also those that the picture has no room for
        if cell := _strongest(row, agents):
            read += len(row.declarations)
            if cell.evidence == "launched":
                launched += len(row.declarations)
    tally = f"reads {read:,}, launched {launched:,}" if launched else f"reads {read:,}"

    titles = [agent_title(agent) for agent in agents]
    name = titles[0] if len(agents) == 1 else plural(len(agents), "other agent")
    labels = [
        _text("name", _AGENT.left + 12, y - 8, _fit(name, _AGENT.width - 36)),
        _text("tally", _AGENT.left + 12, y + 10, tally if read else "reads nothing"),
    ]
    style = "agent.launches" if launched else "agent"
    return _node(style, _AGENT, y, key, lit_by, f"{some(titles, 30)}: {tally}", labels)


def _node(style: str, column: _Column, y: float, key: str, lit_by: list[str], title: str, label: Content) -> Markup:
    top = round(y - column.box_height / 2, 1)
    box = tag("rect", x=column.left, y=top, width=column.width, height=column.box_height, rx=7)
    content = [tag("title", title), box, label]
    keys = " ".join(dict.fromkeys(lit_by))
    return tag(f"g.node.{style}", content, tabindex=0, role="img", data_key=key, data_lit_by=keys)


def _text(style: str, x: int, y: float, *content: Content) -> Markup:
    return tag(f"text.{style}", content, x=x, y=round(y + 4, 1))


def _fit(text: str, room: float, keep_end: bool = False) -> str:
    """SVG text neither wraps nor clips. It is measured as it will be shown, with hidden characters spelled out."""
    shorten = clip_start if keep_end else clip
    shown = visible(text)
    cells = max(int(room / _CHARACTER), 2)
    limit = cells  # in characters, of which a wide one takes two cells
    while limit > 2 and width(shorten(shown, limit)) > cells:
        limit -= 1
    return shorten(shown, limit)


def _legend(rows: list[Row]) -> Iterator[Markup]:
    used = {cell.evidence for row in rows for cell in row.cells.values()}
    for evidence, meaning in MEANINGS.items():
        if evidence in used:
            switch = tag("input", type="checkbox", checked="", value=evidence)
            yield tag(f"label.{evidence}", switch, meaning)
    for trust, words in TRUST_WORDS.items():
        yield tag("span.key", tag(f"i.{trust}"), words)
    if any(row.changed for row in rows):
        yield tag("span.badge.new", "in this change")
