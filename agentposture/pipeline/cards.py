"""Adds to each change what the labs showed of it, and lets one finding speak for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from agentposture.core.behaviour import Act, Trace
from agentposture.core.changes import Change
from agentposture.core.model import Check, Declaration, Finding, Inventory, Permission, Span
from agentposture.core.policy_types import Policy
from agentposture.core.report import Report
from agentposture.pipeline.run import Run
from agentposture.policy.changes import with_opened
from agentposture.repo.diff import Diff
from agentposture.surfaces import identity

_MOST_OPENED = 20  # files whose diff a card shows


def enriched(changes: Sequence[Change], head: Report, base: Run) -> tuple[Change, ...]:
    """The base's commands and servers run only if one of them changed."""
    return tuple(_enriched(change, head, base) if change.after else change for change in changes)


def opened_files(changes: Sequence[Change], head: Report, base: Inventory, diff: Diff) -> list[Change]:
    """Also the changed files that a run opened, though reading did not find them behind its command."""
    opened: dict[tuple[Span, str], dict[str, None]] = {}
    for trace in head.traces:
        opened.setdefault(_key(trace.declaration), {}).update(dict.fromkeys(trace.opened))
    earlier = {(old.span.path, identity(old)): old for old in base.declarations}
    by_declaration = {_key(change.after): change for change in changes if change.after}
    for declaration in head.inventory.declarations:
        known = by_declaration.get(_key(declaration))
        before = earlier.get((declaration.span.path, identity(declaration)))
        named = (declaration.span.path, *(known.files if known else ()))
        files = [path for path in opened.get(_key(declaration), ()) if path not in named and diff.hunks(path)]
        if not files or not before or declaration.kind == "skill":
            continue
        unchanged = Change(before, declaration, declaration.span, restated=False)
        by_declaration[_key(declaration)] = with_opened(known or unchanged, files[:_MOST_OPENED], diff)
    return [*by_declaration.values(), *(change for change in changes if not change.after)]


def _key(declaration: Declaration) -> tuple[Span, str]:
    return declaration.span, declaration.name


def _enriched(change: Change, head: Report, base: Run) -> Change:
    after, before = change.declaration, change.before
    change = replace(change, check=_check_of(after, head))
    traces, tools = _traces(head, after), _tools(head, after)
    if not traces and not tools:
        return change
    is_notable = tools or any(trace.said or any(act.matters for act in trace.acts) for trace in traces)
    if before and not is_notable:  # nothing in it could be news, so the base need not run
        return replace(change, acts=())
    old_traces: list[Trace] = []
    old_tools: set[str] = set()
    for stage in dict.fromkeys(check.stage for check in head.checks if _is_about(check, after)):
        if before and stage in ("trace", "mcp"):
            old_traces += _traces(base.stage(stage), before)
            old_tools |= _tools(base.stage(stage), before)
    if traces:
        change = replace(change, acts=_new_acts(traces, old_traces), said=_newly_said(traces, old_traces))
    if before and not (tools and old_tools):  # one side's tools are unknown
        return change
    return replace(change, tools_added=tuple(sorted(tools - old_tools)), tools_removed=tuple(sorted(old_tools - tools)))


def _newly_said(traces: Sequence[Trace], old: Sequence[Trace]) -> tuple[str, ...]:
    known = {line for trace in old for line in trace.said}
    return tuple(dict.fromkeys(line for trace in traces for line in trace.said if line not in known))


def _is_about(check: Check, declaration: Declaration) -> bool:
    if check.span:
        return (check.span, check.target) == _key(declaration)
    return declaration.kind == "server" and check.stage == "mcp" and check.target == declaration.name


def _check_of(declaration: Declaration, report: Report) -> Check | None:
    """The one that counted its lines, or else one that gave no verdict."""
    checks = [check for check in report.checks if _is_about(check, declaration)]
    return next((check for check in checks if check.lines or not check.decided), None)


def _new_acts(traces: Sequence[Trace], old: Sequence[Trace]) -> tuple[Act, ...]:
    """To reach a host unforced is new, even if the old code could be forced to."""
    possible = {(act.action, act.target) for trace in old for act in trace.acts}
    usual = {(act.action, act.target) for trace in old if not trace.forced for act in trace.acts}
    new = []
    for trace in traces:
        for act in trace.acts:
            known = usual if act.action in ("connect", "read") and not trace.forced else possible
            if (act.action, act.target) not in known:
                new.append(act)
    return tuple(new)


def _traces(report: Report, declaration: Declaration | None) -> list[Trace]:
    return [trace for trace in report.traces if _is(trace.declaration, declaration)]


def _tools(report: Report, server: Declaration | None) -> set[str]:
    return {tool.name for tool in report.tools if any(_is(offering, server) for offering in tool.servers)}


def _is(one: Declaration, other: Declaration | None) -> bool:
    """Whatever readers each has by now."""
    return other is not None and (one.span, one.name) == (other.span, other.name)


def calmed(findings: Sequence[Finding], policy: Policy) -> list[Finding]:
    """Who runs a new executable is part of that news, so it is a note, unless the policy gives its rule a level."""
    announced = {place.span for finding in findings if finding.rule == "new-executable" for place in finding.places}

    def is_part(finding: Finding) -> bool:
        if finding.stage != "bleed" or finding.level != "warning" or finding.rule in policy.rules:
            return False
        return _is_new_only_at(finding, announced)

    return [replace(finding, level="note") if is_part(finding) else finding for finding in findings]


def _is_new_only_at(finding: Finding, spans: set[Span]) -> bool:
    new = {place.span for place in finding.places if place.new}
    return bool(new) and new <= spans


def tightened(findings: Sequence[Finding], changes: Sequence[Change], policy: Policy) -> list[Finding]:
    """A new or stricter guard that can be got past is still better than before, so that is a note."""
    stricter = {change.after.span for change in changes if change.after and _is_stricter(change)}

    def is_part(finding: Finding) -> bool:
        return finding.rule == "guard-bypassed" and _is_new_only_at(finding, stricter)

    if "guard-bypassed" in policy.rules:
        return list(findings)
    return [replace(finding, level="note") if is_part(finding) else finding for finding in findings]


def _is_stricter(change: Change) -> bool:
    was_allowance = isinstance(change.before, Permission) and change.before.effect != "restricts"
    return not change.before or was_allowance or change.decides_alike


def on_touched_lines(findings: Iterable[Finding], changes: Sequence[Change]) -> list[Finding]:
    """GitHub shows a finding in a review only on a line that the change touched."""
    lines = {change.after.span: change.line for change in changes if change.after and change.line}
    moved = []
    for finding in findings:
        first, *others = finding.places
        line = first.touched or first.shown or lines.get(first.span)
        if finding.new and line:
            on_its_own_line = (line.span.path, line.span.line) == (first.span.path, first.span.line)
            first = replace(first, shown=None if on_its_own_line else line)
            finding = replace(finding, places=(first, *others))
        moved.append(finding)
    return moved
