"""The table of agents that workflows start."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentposture.report.describe import full_path
from agentposture.report.plain import clip
from agentposture.report.table import Cell, Table, code, rank_in

if TYPE_CHECKING:
    from agentposture.report.schema import AgentRun, Document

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
            where = f"{full_path(declaration)}:{declaration['line']}"
            runs.append((rank_in(list(_STARTERS), run["started_by"]), where, _texts(run)))
    rows = [[code(where), *map(Cell, texts)] for _, where, texts in sorted(runs)]
    return Table("Agent runs", _COLUMNS, rows, limit=None if "question" in document else 20)


def _texts(run: AgentRun) -> list[str]:
    texts = [
        run["launcher"],
        _STARTERS.get(run["started_by"], run["started_by"]),
        ", ".join(run["triggers"]),
        _CHECKOUTS.get(run["checkout"], run["checkout"]),
        ", ".join(run["permissions"]),
        ", ".join(run["secrets"]),
        ", ".join(run["tools"]),
        run["sandbox"],
        ", ".join(run["outside_text"]),
    ]
    return [clip(text, 160) or "none" for text in texts]
