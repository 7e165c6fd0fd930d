"""What the rules about workflows share."""

from collections.abc import Iterable, Iterator

from agentposture.core.model import AgentRun, AgentStep, Declaration, Finding, Inventory, Span
from agentposture.core.wording import joined


def agent_runs(inventory: Inventory) -> Iterator[tuple[Declaration, AgentRun]]:
    return ((step, step.run) for step in inventory.declarations if isinstance(step, AgentStep))


def secrets(run: AgentRun) -> str:
    return joined((name if " " in name else f"`{name}`" for name in run.secrets), 3)


def because_unsure(doubt: str) -> str:
    return f" This is only a warning, since agentposture cannot judge {doubt}." if doubt else ""


def gravest(findings: Iterable[Finding]) -> Iterator[Finding]:
    """One for each line, however many workflows or steps lead to it."""
    kept: dict[Span, Finding] = {}
    for finding in sorted(findings, key=lambda finding: ("error", "warning", "note").index(finding.level)):
        kept.setdefault(finding.span, finding)
    return iter(kept.values())
