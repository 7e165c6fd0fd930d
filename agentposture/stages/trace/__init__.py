"""Runs what the repository makes agents run, among decoys and under a tracer, and reports what it did."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agentposture import rules
from agentposture.core.behaviour import NO_HARM, Trace
from agentposture.core.model import Check, Declaration, Finding, Inconclusive
from agentposture.core.report import Report
from agentposture.core.wording import joined
from agentposture.experiments import verdict
from agentposture.lab import host, parallel, tracer
from agentposture.observations.trace import Traced
from agentposture.stages.job import Job
from agentposture.stages.results import look
from agentposture.stages.trace.attempt import Outcome, answered_by_stand_ins
from agentposture.stages.trace.lines import Count
from agentposture.stages.trace.session import Result, result_of
from agentposture.stages.trace.targets import Target, targets
from agentposture.stages.trace.wanted import Wishes
from agentposture.surfaces import code_behind

MOST_COMMANDS = 300


def run(job: Job) -> Report:
    by_declaration = targets(job)
    if not by_declaration:
        return Report(stages=("trace",))
    host.bubblewrap()
    if problem := tracer.problem():
        return Report(checks=(Check("trace", "all", "skipped", problem),))

    results = _results([target for its_targets in by_declaration.values() for target in its_targets], job)
    traces: list[Trace] = []
    resolved = []
    for target, result in results.items():
        declaration = target.declaration
        traces += (replace(trace, declaration=declaration) for trace in result.traces)
        if result.outcome.version and declaration.packages:
            resolved.append((declaration.packages[0], result.outcome.version))
    findings = rules.judge("trace", Traced(traces, job.policy, job.tree, job.diff))
    checks = []
    for declaration, its_targets in by_declaration.items():
        pairs = [(target, results[target]) for target in its_targets]
        check = _check(declaration, pairs, findings, job)
        if check.verdict != "skipped" or any(_is_concerned(target, result, job) for target, result in pairs):
            checks.append(check)
    return Report(("trace",), resolved=tuple(resolved), findings=findings, checks=tuple(checks), traces=tuple(traces))


def _results(wanted: list[Target], job: Job) -> dict[Target, Result]:
    # Changed commands go first, so that no flood of old ones can push a new one past the limit.
    chosen = sorted(wanted, key=lambda target: not _is_touched(target, job))[:MOST_COMMANDS]
    done = parallel.each(partial(result_of, job=job, wishes=Wishes(job)), chosen)
    past_limit = Result(Outcome(gap=Inconclusive(f"it is past the limit of {MOST_COMMANDS} commands", "error")))
    return dict.fromkeys(wanted, past_limit) | dict(zip(chosen, done, strict=True))


def _is_touched(target: Target, job: Job) -> bool:
    if not job.diff:
        return False
    declaration = target.declaration
    manifests = [entry.span.path for entry in declaration.package_scripts]
    paths = (declaration.span.path, *target.own_code, *manifests, *code_behind(declaration))
    return any(job.diff.hunks(path) for path in paths)


def _is_concerned(target: Target, result: Result, job: Job) -> bool:
    """What the lab cannot run is no gap in the review of a change that has nothing to do with it."""
    if not job.diff or job.every_script or _is_touched(target, job):
        return True
    sought = {path for trace in result.traces for path in trace.sought}
    return any(look(job.diff.base, "copy", path) != look(job.tree, "copy", path) for path in sought)


def _harm_found(declaration: Declaration, findings: Sequence[Finding]) -> list[str]:
    """The ids of the rules. A hook that is only broken does no harm."""
    raised = []
    for finding in findings:
        is_harm = finding.level != "note" and finding.rule != "hook-broken"
        if is_harm and any(place.span == declaration.span for place in finding.places):
            raised.append(finding.rule)
    return list(dict.fromkeys(raised))


def _check(
    declaration: Declaration, pairs: Sequence[tuple[Target, Result]], findings: Sequence[Finding], job: Job
) -> Check:
    raised = _harm_found(declaration, findings)
    count = Count(job.tree)
    gaps: list[Inconclusive] = []
    remarks: list[str] = []
    for target, result in pairs:
        outcome, explored = result.outcome, result.explored
        count.add(target, result.wanted, explored)
        gaps += filter(None, (outcome.gap, explored.gap))
        if outcome.never_ran and explored.loaded.isdisjoint(target.own_code):
            gaps.append(Inconclusive(outcome.never_ran))
        remarks += outcome.remarks
        if idle := sorted(outcome.stand_ins | explored.stand_ins):
            remarks.append(answered_by_stand_ins(idle))

    is_whole = not gaps and count.is_enough
    parts = [f"found {joined(raised)}"] if raised else []
    parts += [*map(str, gaps), *count.gaps]
    if is_whole and not raised:
        parts.append((count.summary() or "it ran") + NO_HARM)
    elif summary := count.summary():
        parts.append(summary)
    parts += [*count.remarks, *remarks]
    return Check(
        "trace",
        declaration.name,
        verdict.decide(effect=bool(raised), control=is_whole, problem=any(gap.verdict == "error" for gap in gaps)),
        "; ".join(dict.fromkeys(parts))[:1000],
        reused=all(result.reused for _, result in pairs),
        span=declaration.span,
        lines=count.lines,
        covered=count.covered if is_whole else (),
    )
