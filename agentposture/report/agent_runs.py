"""The table of agents that workflows start."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentposture.report.plain import clip
from agentposture.report.summary import full_path
from agentposture.report.table import Cell, Table, code

if TYPE_CHECKING:
    from agentposture.report.schema import Document

_COLUMNS = (
    "where",
    "agent",
    "started by",
    "triggers",
    "checkout",
    "token",
    "secrets",
    "tools",
    "sandbox",
    "outside text",
)
_STARTERS = {
    "anyone": "anyone",
    "unknown": "perhaps anyone",
    "forks": "anyone, but forks get no secrets",
    "maintainers": "maintainers",
    "callers": "its callers",
}
_CHECKOUTS = {"pull-request": "pull request", "pull-request-aside": "pull request, in another folder"}


def table(document: Document) -> Table:
    """The most open first."""
    runs = []
    for declaration in document["declarations"]:
        if run := declaration.get("run"):
            starter = run["started_by"]
            cells = [
                run["launcher"],
                _STARTERS.get(starter, starter),
                ", ".join(run["triggers"]),
                _CHECKOUTS.get(run["checkout"], run["checkout"]),
                *(", ".join(names) for names in (run["permissions"], run["secrets"], run["tools"])),
                run["sandbox"],
                ", ".join(run["outside_text"]),
            ]
            rank = [*_STARTERS, starter].index(starter)
            where = f"{full_path(declaration)}:{declaration['line']}"
            runs.append((rank, where, [clip(cell, 160) or "none" for cell in cells]))
    rows = [[code(where), *map(Cell, cells)] for _, where, cells in sorted(runs)]
    return Table("Agent runs", _COLUMNS, rows, limit=None if "question" in document else 20)
