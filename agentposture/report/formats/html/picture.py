"""The blast radius: file, to declaration, to agent, coloured by evidence."""

from collections.abc import Iterator
from itertools import groupby

from agentposture.report.document import STRENGTH
from agentposture.report.formats.html.markup import Content, Markup, scrollable, tag
from agentposture.report.plain import clip, clip_start, plural, some, visible, width
from agentposture.report.reach import MEANINGS, Cell, Reach, Row
from agentposture.surfaces import agent_title
from agentposture.surfaces.consent import TRUST_WORDS

MAX_ROWS = 24
_MAX_AGENTS = 7
_TOP, _PITCH, _HEIGHT = 30, 38, 30
_AGENT_PITCH, _AGENT_HEIGHT = 58, 46
# Each column's left edge and width.
_FILE, _DECLARATION, _AGENT = (2, 262), (310, 290), (880, 198)
_CHARACTER = 7.3  # of the monospace face, at 12px


def picture(table: Reach) -> Markup:
    rows = table.rows[:MAX_ROWS]
    named, others = table.columns(_MAX_AGENTS)
    others = [agent for agent in others if any(agent in row.cells for row in rows)]
    agents = [[agent] for agent in named] + ([others] if others else [])
    height = max(len(rows) * _PITCH, len(agents) * _AGENT_PITCH)
    row_y, agent_y = _spread(len(rows), height, _PITCH * 1.5), _spread(len(agents), height, _AGENT_PITCH * 1.6)

    # Every shape lists the nodes that light it up.
    edges: list[tuple[int, Markup]] = []
    nodes = []
    for file, (path, group) in enumerate(groupby(enumerate(rows), key=lambda item: item[1].path)):
        members = list(group)
        y = (row_y[members[0][0]] + row_y[members[-1][0]]) / 2
        lit_by: list[str] = []
        declarations = []
        for index, row in members:
            cells = {number: cell for number, ids in enumerate(agents) if (cell := _strongest(row, ids))}
            keys = [f"f{file}", f"d{index}", *(f"a{number}" for number in cells)]
            lit_by += keys
            edges.append((-1, _curve("link", _FILE, y, _DECLARATION, row_y[index], keys)))
            for number, cell in cells.items():
                style, ends = f"edge.{cell.evidence}.{cell.trust}", [*keys[:2], f"a{number}"]
                curve = _curve(style, _DECLARATION, row_y[index], _AGENT, agent_y[number], ends)
                edges.append((STRENGTH[cell.evidence], curve))
            declarations.append(_declaration(row, row_y[index], f"d{index}", keys))
        label = _text("", _FILE[0] + 10, y, _fit(path, _FILE[1] - 20, keep_end=True))
        nodes += [_node("file", _FILE, y, _HEIGHT, f"f{file}", lit_by, path, label), *declarations]
    files = {path: number for number, path in enumerate(dict.fromkeys(row.path for row in rows))}
    for number, ids in enumerate(agents):
        reached = [(index, row) for index, row in enumerate(rows) if _strongest(row, ids)]
        keys = [f"a{number}", *(key for index, row in reached for key in (f"d{index}", f"f{files[row.path]}"))]
        nodes.append(_agent(table, ids, agent_y[number], keys))

    titles = (("File", _FILE), ("Declaration", _DECLARATION), ("Agent", _AGENT))
    drawing = tag(
        "svg",
        (_text("title", column[0], 10, title) for title, column in titles),
        (edge for _, edge in sorted(edges, key=lambda item: item[0])),  # the strongest evidence on top
        nodes,
        viewBox=f"0 0 {sum(_AGENT) + 2} {_TOP + height}",
        role="group",
        aria_label="Files, their declarations, and the agents that load them",
    )
    hidden = sum(len(row.declarations) for row in table.rows[MAX_ROWS:])
    rest = tag("p.quiet", f"The reach table has {plural(hidden, 'more declaration')}.") if hidden else None
    return tag("figure.radius", tag("figcaption", _legend(rows)), scrollable("Blast radius", drawing), rest)


def _spread(count: int, height: int, widest: float) -> list[float]:
    pitch = min(height / count, widest)
    return [round(_TOP + height / 2 + pitch * (index - (count - 1) / 2), 1) for index in range(count)]


def _strongest(row: Row, agents: list[str]) -> Cell | None:
    cells = (row.cells[agent] for agent in agents if agent in row.cells)
    return max(cells, key=lambda cell: (STRENGTH[cell.evidence], cell.trust == "first-seen"), default=None)


def _curve(style: str, left: tuple[int, int], y1: float, right: tuple[int, int], y2: float, keys: list[str]) -> Markup:
    x1, x2 = sum(left), right[0]
    middle = (x1 + x2) / 2
    return tag(f"path.{style}", d=f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}", data_lit_by=" ".join(keys))


def _declaration(row: Row, y: float, key: str, keys: list[str]) -> Markup:
    room = _DECLARATION[1] - 20 - (len(row.what) + 1) * _CHARACTER
    names = "" if row.kind == "instructions" else _fit(", ".join(row.names[:20]), room)
    label = _text("", _DECLARATION[0] + 10, y, tag("tspan.kind", row.what), " ", names)
    readers = (
        f"{agent_title(agent)} ({cell.evidence}, {TRUST_WORDS[cell.trust]})" for agent, cell in row.cells.items()
    )
    description = f"{clip(row.label, 300)}. Loaded by {', '.join(readers)}"
    if row.changed:
        description = f"Changed: {description}"
    return _node(
        "declaration.changed" if row.changed else "declaration", _DECLARATION, y, _HEIGHT, key, keys, description, label
    )


def _agent(table: Reach, ids: list[str], y: float, keys: list[str]) -> Markup:
    cells = [(cell, len(row.declarations)) for row in table.rows if (cell := _strongest(row, ids))]
    launched = sum(count for cell, count in cells if cell.evidence == "launched")
    tally = f"reads {sum(count for _, count in cells):,}" + (f", launched {launched:,}" if launched else "")
    titles = [agent_title(id) for id in ids]
    name = titles[0] if len(ids) == 1 else plural(len(ids), "other agent")
    labels = [
        _text("name", _AGENT[0] + 12, y - 8, _fit(name, _AGENT[1] - 36)),
        _text("tally", _AGENT[0] + 12, y + 10, tally if cells else "reads nothing"),
    ]
    style = "agent.launches" if launched else "agent"
    return _node(style, _AGENT, y, _AGENT_HEIGHT, keys[0], keys, f"{some(titles, 30)}: {tally}", labels)


def _node(
    style: str, column: tuple[int, int], y: float, height: int, key: str, keys: list[str], title: str, label: Content
) -> Markup:
    box = tag("rect", x=column[0], y=round(y - height / 2, 1), width=column[1], height=height, rx=7)
    lit_by = " ".join(dict.fromkeys(keys))
    return tag(
        f"g.node.{style}", tag("title", title), box, label, tabindex=0, role="img", data_key=key, data_lit_by=lit_by
    )


def _text(style: str, x: int, y: float, *content: Content) -> Markup:
    return tag(f"text.{style}", content, x=x, y=round(y + 4, 1))


def _fit(text: str, room: float, keep_end: bool = False) -> str:
    """SVG text neither wraps nor clips. It is measured as it will be shown, with hidden characters spelled out."""
    shorten, shown = clip_start if keep_end else clip, visible(text)
    limit = cells = max(int(room / _CHARACTER), 2)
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
