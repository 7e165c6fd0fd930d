"""Which findings a change's own lock accepts. They still count, since a change cannot loosen what judges it."""

from collections.abc import Iterable
from dataclasses import replace

from agentposture.core.model import Finding
from agentposture.core.policy_types import Lock
from agentposture.core.report import Report
from agentposture.stages.bleed.reach import reach
from agentposture.stages.mcp import reviewed


def marked(findings: Iterable[Finding], report: Report, lock: Lock) -> list[Finding]:
    def mark(finding: Finding) -> Finding:
        if finding.new and _accepts(lock, finding, report):
            return replace(finding, accepted=True)
        return finding

    return [mark(finding) for finding in findings]


def _accepts(lock: Lock, finding: Finding, report: Report) -> bool:
    """Whether `agentposture lock` would add nothing for its declarations."""
    spans = {place.span for place in finding.places}
    if finding.stage == "bleed":
        named = tuple(declaration for declaration in report.inventory.declarations if declaration.span in spans)
        facts = reach(replace(report.inventory, declarations=named))
        return bool(facts) and set(facts) <= set(lock.reach)
    if finding.rule == "tool-drift":
        offered = reviewed(
            [tool for tool in report.tools if any(declaration.span in spans for declaration in tool.servers)]
        )
        servers = {tool.server for tool in offered}
        recorded = {(tool.server, tool.digest) for tool in lock.tools if tool.server in servers}
        return bool(offered) and recorded == {(tool.server, tool.digest) for tool in offered}
    return False
