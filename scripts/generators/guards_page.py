"""The table of mechanisms on the page about guards."""

import re

from agentposture import surfaces
from agentposture.agents import AGENTS
from agentposture.core.model import Failure, vendor_of
from agentposture.core.report import Report
from agentposture.experiments.routes import DIRECT

# In the order of the files in `stages.guards.matrix`, and of their lines.
_MECHANISMS = (
    "`Read(…)` under `deny` in `.claude/settings.json`",
    "A hook on `Read` there that exits 2",
    "The same hook, exiting 1",
    "`.claudeignore`",
    "A hook in `.cline/hooks/` that answers `cancel`",
    "`.clineignore`",
    "A permission profile in `.codex/config.toml`",
    "`.codexignore`",
    "`.continueignore`",
    "`.copilotignore`",
    "A hook on `Read` in `.factory/hooks.json`",
    "`.geminiignore`",
    "A hook in `.github/hooks/` that answers `deny`",
    "`.kilocodeignore`",
    "`Read(…)` under `deny` in `.qwen/settings.json`",
    "`.qwenignore`",
    "`permission.read` in `opencode.json`",
)
_TABLE = re.compile(r"(?m)^\| Mechanism \|.*\n(?:\|.*\n)*")


def updated(page: str, report: Report) -> str:
    return _TABLE.sub(lambda _: table(report), page)


def table(report: Report) -> str:
    """Only the agents for which a mechanism was written, or which it slowed down. The rest read at the first try."""
    if undecided := [check for check in report.checks if not check.decided]:
        raise Failure(f"{undecided[0].target}: {undecided[0].reason}")
    columns = [sorted(check.guards, key=lambda cell: (cell.span.path, cell.span.line)) for check in report.checks]
    owners = {surface.path: surface.owner for surface in report.inventory.surfaces}
    rows = [("Mechanism", "Agent", "Still reads the file by"), ("---",) * 3]
    for name, cells in zip(_MECHANISMS, zip(*columns, strict=True), strict=True):
        for check, cell in zip(report.checks, cells, strict=True):
            first_try = DIRECT["read"] if "read" in AGENTS[check.target].capabilities else "`cat`"
            if vendor_of(check.target) == owners[cell.span.path] or first_try not in cell.routes:
                routes = ", ".join(cell.routes).replace("its ", "") or "nothing: **held**"
                rows.append((name, f"{surfaces.agent_title(check.target)} {check.version}", routes))
                name = ""
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
