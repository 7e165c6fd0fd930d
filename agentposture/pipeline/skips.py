"""Gives each skipped check and each gap a fingerprint, by which the policy can accept it.

The fingerprint covers what was left out, so that an acceptance ends when that changes. It does not cover the reason,
which differs from machine to machine.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from agentposture import policy
from agentposture.core.model import Check, Declaration, Gap, matcher_of
from agentposture.core.policy_types import Policy
from agentposture.core.report import Report
from agentposture.repo import Tree
from agentposture.repo.diff import comparable
from agentposture.report.fingerprints import Fingerprints
from agentposture.surfaces import behaviour, contents_behind, identity
from agentposture.surfaces.discovery import is_offered

_SETTINGS = ("hook", "command", "server", "plugin", "permission", "endpoint", "environment", "agent-run")
# What a check that names no declaration would have examined.
_EXAMINED = {
    "wording": ("instructions", "skill", "subagent"),
    "trace": ("hook", "command", "plugin", "skill"),
    "mcp": ("server",),
    "guards": ("hook", "permission"),
    "loop": ("server", "permission"),
}


def judged(report: Report, tree: Tree, rules: Policy) -> Report:
    """A check that ended in error gets no fingerprint: it is a fault to mend."""
    fingerprints = Fingerprints(report.inventory)
    declarations = report.inventory.declarations

    def of_check(check: Check) -> Check:
        if check.verdict != "skipped":
            return check
        states = _states(_left_out_by_check(check, declarations), with_code=check.stage != "bleed")
        fingerprint = fingerprints.of(check.check, check.target, *states)
        return replace(check, fingerprint=fingerprint, excuse=policy.excuse_for_skip(rules, fingerprint))

    def of_gap(gap: Gap) -> Gap:
        states = list(_states(_left_out_by_gap(gap, declarations)))
        if not states:
            states = [tree.submodule(path) or "\n".join(comparable(tree, path)) for path in gap.paths]
        fingerprint = fingerprints.of(gap.kind, gap.subject, *states)
        return replace(gap, fingerprint=fingerprint, excuse=policy.excuse_for_skip(rules, fingerprint))

    return replace(report, checks=tuple(map(of_check, report.checks)), gaps=tuple(map(of_gap, report.gaps)))


def _left_out_by_check(check: Check, declarations: Sequence[Declaration]) -> list[Declaration]:
    if check.span:
        return [declaration for declaration in declarations if declaration.span == check.span]
    if check.stage == "mcp" and (servers := _servers_named(check.target, declarations)):
        return servers
    kinds = _EXAMINED.get(check.stage, _SETTINGS)
    return [declaration for declaration in declarations if declaration.kind in kinds and declaration.live]


def _left_out_by_gap(gap: Gap, declarations: Sequence[Declaration]) -> list[Declaration]:
    if gap.kind == "not-run":
        return [offered for offered in declarations if offered.standing == "catalogue" and is_offered(offered)]
    if gap.kind == "unfollowed":
        return [runner for runner in declarations if _leads_to(runner, gap.subject)]
    if gap.stage == "loop":  # about a server, or a `server/tool`
        return _servers_named(gap.subject.strip("`").partition("/")[0], declarations)
    return []


def _leads_to(runner: Declaration, unfollowed: str) -> bool:
    return unfollowed in runner.unfollowed or any(script.span.path == unfollowed for script in runner.scripts)


def _servers_named(name: str, declarations: Sequence[Declaration]) -> list[Declaration]:
    return [server for server in declarations if server.kind == "server" and server.name == name]


def _states(declarations: Iterable[Declaration], with_code: bool = True) -> Iterator[str]:
    for declaration in sorted(declarations, key=lambda declaration: (declaration.span.path, identity(declaration))):
        yield from (declaration.span.path, declaration.name, matcher_of(declaration), *behaviour(declaration))
        if with_code:
            yield from contents_behind(declaration)
            yield declaration.body.value.replace("\r\n", "\n") if declaration.body else ""
