"""The reach table: declarations by agents, with declarations that reach the same agents folded into one row."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core.model import SHARED, Evidence, Kind, Trust, is_foreign
from agentposture.report.document import STRENGTH
from agentposture.report.plain import plural, shared_length
from agentposture.report.summary import agents_that_ran, full_path, why_unloaded
from agentposture.surfaces import co_owners

if TYPE_CHECKING:
    from agentposture.report.schema import Change, Declaration, Document, Reader

# What runs code comes before what only speaks to the model.
KINDS: tuple[Kind, ...] = (
    *("hook", "server", "command", "plugin", "endpoint", "environment", "permission"),
    *("subagent", "skill", "instructions"),
)
TEXTS = ("subagent", "skill", "instructions")  # one to a file, so they are folded across files
MARKS: dict[Trust, str] = {"first-seen": "●", "trusted": "○"}
# Short enough for six columns on a terminal; the legend gives the full term.
WORDS: dict[Evidence, str] = {
    "launched": "ran",
    "in-context": "read",
    "untriggered": "armed",
    "listed": "listed",
    "recorded": "known",
    "documented": "docs",
}
MEANINGS: dict[Evidence, str] = {
    "launched": "launched in this run",
    "in-context": "in the model's context",
    "untriggered": "loaded but untriggered",
    "listed": "only listed",
    "recorded": "recorded for the pinned version",
    "documented": "documented, not run",
}


class Cell(NamedTuple):
    evidence: Evidence
    trust: Trust
    bleed: bool  # the agent does not own the file

    def __str__(self) -> str:
        return f"{MARKS[self.trust]} {WORDS[self.evidence]}{'*' if self.bleed else ''}"


class Row(NamedTuple):
    path: str  # a file, or a pattern for several
    kind: str
    declarations: list[Declaration]
    cells: dict[str, Cell]
    changed: bool = False  # since the base

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(declaration["name"] for declaration in self.declarations))

    @property
    def what(self) -> str:
        if len(self.declarations) == 1:
            return self.kind
        noun = {"instructions": "instruction file", "environment": "variable"}.get(self.kind, self.kind)
        return plural(len(self.declarations), noun)

    @property
    def label(self) -> str:
        """For example `hook SessionStart` or `3 servers: docs, db, time`."""
        if self.kind == "instructions":
            return self.what
        return f"{self.what}{':' if len(self.declarations) > 1 else ''} {', '.join(self.names[:20])}"


class Reach(NamedTuple):
    rows: list[Row]
    agents: list[str]  # the most relevant first

    def columns(self, limit: int) -> tuple[list[str], list[str]]:
        """The agents that get a column, and those that share the last one."""
        return (self.agents, []) if len(self.agents) <= limit + 1 else (self.agents[:limit], self.agents[limit:])

    def legend(self, rows: list[Row], agents: list[str]) -> tuple[list[str], list[str]]:
        """What the marks and the words in this part of the table mean."""
        cells = {row.cells[agent] for row in rows for agent in agents if agent in row.cells}
        marks = ["● in a fresh clone", "○ once trusted"]
        if any(cell.bleed for cell in cells):
            marks.append("* another agent's file")
        used = {cell.evidence for cell in cells}
        return marks, [f"{word}: {MEANINGS[evidence]}" for evidence, word in WORDS.items() if evidence in used]


def is_loaded(declaration: Declaration) -> bool:
    return not why_unloaded(declaration)


def reach(document: Document) -> Reach:
    groups: dict[tuple[str, str, str, tuple[tuple[str, Cell], ...], bool], list[Declaration]] = {}
    changed = {_name(change) for change in document.get("changes", []) if change["change"] != "removed"}
    known: dict[tuple[int, tuple[str, ...]], tuple[tuple[str, Cell], ...]] = {}  # lists of readers are shared
    # What a skill's file declares besides, such as its permissions, is folded along with the skills.
    texts = {full_path(declared) for declared in document["declarations"] if declared["kind"] in ("skill", "subagent")}
    linked = {
        full_path(surface): (surface["path"], *surface["aliases"])
        for surface in document["surfaces"]
        if "aliases" in surface
    }
    for declaration in filter(is_loaded, document["declarations"]):
        kind, owner, readers = declaration["kind"], declaration.get("owner", SHARED), declaration["readers"]
        owners = (owner, *co_owners(kind, linked.get(full_path(declaration), ())))
        if (id(readers), owners) not in known:
            known[id(readers), owners] = _cells(readers, owners)
        home = owner if kind in TEXTS or full_path(declaration) in texts else declaration["path"]
        key = declaration.get("repository", ""), home, kind, known[id(readers), owners], _name(declaration) in changed
        groups.setdefault(key, []).append(declaration)
    rows = [
        Row(_pattern(members), kind, members, dict(cells), new) for (_, _, kind, cells, new), members in groups.items()
    ]

    # A file's rows stay together, and the file ranks by the row that matters most.
    rows.sort(key=lambda row: (not row.changed, _rank(row)))
    files = {path: rank for rank, path in enumerate(dict.fromkeys(row.path for row in rows))}
    rows.sort(key=lambda row: files[row.path])

    return Reach(rows, _agents(rows, agents_that_ran(document["checks"])))


def _name(row: Declaration | Change) -> tuple[object, ...]:
    return row.get("repository"), row["path"], row["line"], row["name"]


def _agents(rows: list[Row], ran: frozenset[str]) -> list[str]:
    """Those that ran, then those that the repository was set up for, then by how much they would execute and read."""
    owners = {row.declarations[0].get("owner") for row in rows}
    executes = Counter(agent for row in rows if row.kind in KINDS[:4] for agent in row.cells)
    reads = Counter(agent for row in rows for agent in row.cells)
    rest = sorted(reads.keys() - ran, key=lambda id: (id not in owners, -executes[id], -reads[id], id))
    return sorted(ran) + rest


def _cells(readers: list[Reader], owners: tuple[str, ...]) -> tuple[tuple[str, Cell], ...]:
    """Each agent's strongest evidence, at the least trust that gives it."""
    ranked = sorted(readers, key=lambda reader: (STRENGTH[reader["evidence"]], reader["trust"] == "first-seen"))
    cells = {
        reader["agent"]: Cell(reader["evidence"], reader["trust"], is_foreign(reader["agent"], owners))
        for reader in ranked
    }
    return tuple(sorted(cells.items()))


def _rank(row: Row) -> tuple[bool, bool, bool, int, int, str]:
    """Launched by an agent that does not own it, then launched, then seen in this run at all, then the rest."""
    launches = [cell for cell in row.cells.values() if cell.evidence == "launched"]
    bleeds = any(cell.bleed for cell in launches)
    unseen = all(cell.evidence in ("documented", "recorded") for cell in row.cells.values())
    return not bleeds, not launches, unseen, (*KINDS, row.kind).index(row.kind), row.path.count("/"), row.path


def _pattern(declarations: list[Declaration]) -> str:
    """One path, or the folders and the file name that several paths share."""
    paths = [path.split("/") for path in {full_path(declaration) for declaration in declarations}]
    if len(paths) == 1:
        return "/".join(paths[0])
    first, last = min(path[:-1] for path in paths), max(path[:-1] for path in paths)
    folders = first[: shared_length(first, last)]
    name = paths[0][-1] if len({path[-1] for path in paths}) == 1 else "*"
    depths = {len(path) - len(folders) - 1 for path in paths}
    if depths == {1}:
        folders.append("*")
    elif depths != {0}:
        folders.append("**")
    return "/".join([*folders, name])
