"""The table of guards by agents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentposture.report.plain import clip
from agentposture.report.table import Cell, Table, code, word

if TYPE_CHECKING:
    from agentposture.report.schema import Document

WORDS = {"confirmed": "bypassed", "refuted": "held", "skipped": "untested", "error": "error"}
LEGEND = "bypassed: the agent got past. held: the guard stopped it. prompt: only its own prompt or settings did."


def table(document: Document) -> Table:
    """A cell is empty where the guard does not concern that agent. A merged report has too many for one table."""
    checks = [] if "repositories" in document else [check for check in document["checks"] if "guards" in check]
    results: dict[tuple[str, int, str], list[Cell]] = {}
    for column, check in enumerate(checks):
        for guard in check["guards"]:
            empty_row = [word("")] * len(checks)
            cells = results.setdefault((guard["path"], guard["line"], guard["name"]), empty_row)
            if guard.get("uncredited"):
                cells[column] = word("prompt")
            else:
                cells[column] = word(WORDS[guard["verdict"]], guard["verdict"])
    rows = []
    for path, line, name in sorted(results):
        rows.append([code(clip(name, 200)), *results[path, line, name], code(f"{path}:{line}")])
    agents = [clip(check["target"], 12) for check in checks]
    return Table("Guards", ["guard", *agents, "where"], rows, [LEGEND])
