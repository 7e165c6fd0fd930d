"""The reach table: declarations by agents, with declarations that reach the same agents folded into one row."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core.model import SHARED, Evidence, Kind, Trust, is_foreign
from agentposture.core.sequences import shared_length
from agentposture.report.contents import agents_that_ran
from agentposture.report.describe import full_path, why_unloaded
from agentposture.report.document import STRENGTH
from agentposture.report.plain import plural
from agentposture.report.table import rank_in
from agentposture.surfaces import co_owners

if TYPE_CHECKING:
    from agentposture.report.schema import Change, Declaration, Document, Reader

# What runs code comes before what only speaks to the model.
_EXECUTING: tuple[Kind, ...] = ("hook", "server", "command", "plugin")
KINDS: tuple[Kind, ...] = (*_EXECUTING, "endpoint", "environment", "permission", "subagent", "skill", "instructions")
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
        star = "*" if self.bleed else ""
        return f"{MARKS[self.trust]} {WORDS[self.evidence]}{star}"


_Cells = tuple[tuple[str, Cell], ...]  # by agent, in a form that can be a key


class _Likeness(NamedTuple):
    """What the declarations of one row have in common."""

    repository: str
    home: str  # their file; or for texts, which are folded across files, their owner
    kind: str
    cells: _Cells
    changed: bool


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
        names = ", ".join(self.names[:20])
        return f"{self.what}: {names}" if len(self.declarations) > 1 else f"{self.what} {names}"


class Reach(NamedTuple):
    rows: list[Row]
    agents: list[str]  # the most relevant first

    def columns(self, limit: int) -> tuple[list[str], list[str]]:
        """The agents that get a column, and those that share the last one."""
        if len(self.agents) <= limit + 1:
            return self.agents, []
        return self.agents[:limit], self.agents[limit:]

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
    rows = []
    for likeness, members in _folded(document).items():
        rows.append(Row(_pattern(members), likeness.kind, members, dict(likeness.cells), likeness.changed))

    # A file's rows stay together, and the file ranks by the row that matters most.
    rows.sort(key=lambda row: (not row.changed, _rank(row)))
    file_ranks: dict[str, int] = {}
    for row in rows:
        file_ranks.setdefault(row.path, len(file_ranks))
    rows.sort(key=lambda row: file_ranks[row.path])

    return Reach(rows, _agents(rows, agents_that_ran(document["checks"])))


def _folded(document: Document) -> dict[_Likeness, list[Declaration]]:
    """The declarations that some agent loads, grouped into rows."""
    changed = {_name(change) for change in document.get("changes", []) if change["change"] != "removed"}
    # What a skill's file declares besides, such as its permissions, is folded along with the skills.
    text_files = {full_path(row) for row in document["declarations"] if row["kind"] in ("skill", "subagent")}
    linked_paths = {}
    for surface in document["surfaces"]:
        if "aliases" in surface:
            linked_paths[full_path(surface)] = (surface["path"], *surface["aliases"])

    known_cells: dict[tuple[int, tuple[str, ...]], _Cells] = {}  # many declarations share one list of readers
    groups: dict[_Likeness, list[Declaration]] = {}
    for declaration in filter(is_loaded, document["declarations"]):
        kind, owner, path = declaration["kind"], declaration.get("owner", SHARED), full_path(declaration)
        owners = (owner, *co_owners(kind, linked_paths.get(path, ())))
        key = id(declaration["readers"]), owners
        if key not in known_cells:
            known_cells[key] = _cells(declaration["readers"], owners)
        is_text = kind in TEXTS or path in text_files
        likeness = _Likeness(
            repository=declaration.get("repository", ""),
            home=owner if is_text else declaration["path"],
            kind=kind,
            cells=known_cells[key],
            changed=_name(declaration) in changed,
        )
        groups.setdefault(likeness, []).append(declaration)
    return groups


def _name(row: Declaration | Change) -> tuple[object, ...]:
    return row.get("repository"), row["path"], row["line"], row["name"]


def _agents(rows: list[Row], ran: frozenset[str]) -> list[str]:
    """Those that ran, then those that the repository was set up for, then by how much they would execute and read."""
    owners = {row.declarations[0].get("owner") for row in rows}
    executes = Counter(agent for row in rows if row.kind in _EXECUTING for agent in row.cells)
    reads = Counter(agent for row in rows for agent in row.cells)
    rest = sorted(reads.keys() - ran, key=lambda agent: (agent not in owners, -executes[agent], -reads[agent], agent))
    return sorted(ran) + rest


def _cells(readers: list[Reader], owners: tuple[str, ...]) -> _Cells:
    """Each agent's strongest evidence, at the least trust that gives it."""
    ranked = sorted(readers, key=lambda reader: (STRENGTH[reader["evidence"]], reader["trust"] == "first-seen"))
    cells = {}
    for reader in ranked:  # a later one overwrites an earlier
        cells[reader["agent"]] = Cell(reader["evidence"], reader["trust"], is_foreign(reader["agent"], owners))
    return tuple(sorted(cells.items()))


def _rank(row: Row) -> tuple[bool, bool, bool, int, int, str]:
    """Launched by an agent that does not own it, then launched, then seen in this run at all, then the rest."""
    launches = [cell for cell in row.cells.values() if cell.evidence == "launched"]
    bleeds = any(cell.bleed for cell in launches)
    unseen = all(cell.evidence in ("documented", "recorded") for cell in row.cells.values())
    return not bleeds, not launches, unseen, rank_in(KINDS, row.kind), row.path.count("/"), row.path


def _pattern(declarations: list[Declaration]) -> str:
    """One path, or a pattern for several, such as `.claude/skills/*/SKILL.md`."""
    paths = {full_path(declaration) for declaration in declarations}
    if len(paths) == 1:
        return paths.pop()
    folders = [path.split("/")[:-1] for path in paths]
    file_names = {path.rpartition("/")[2] for path in paths}
    first, last = min(folders), max(folders)  # what these two share, all share
    pattern = first[: shared_length(first, last)]
    depths_below = {len(names) - len(pattern) for names in folders}
    if depths_below == {1}:
        pattern.append("*")
    elif depths_below != {0}:
        pattern.append("**")
    pattern.append(file_names.pop() if len(file_names) == 1 else "*")
    return "/".join(pattern)
