"""Sets a run beside its base: what changed, and which findings are new."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture import policy, rules
from agentposture.core.changes import Change
from agentposture.core.model import Check, Finding
from agentposture.core.report import Report
from agentposture.pipeline import cards
from agentposture.pipeline.run import Run
from agentposture.pipeline.subject import Subject
from agentposture.policy import changes as pairing
from agentposture.policy.excuse import Outcome
from agentposture.repo.diff import Diff
from agentposture.report.fingerprints import Fingerprints
from agentposture.stages.table import in_order


def compared(
    report: Report, head: Run, bases: Sequence[Run], subject: Subject, diff: Diff, changed: Sequence[str]
) -> Report:
    job = head.job
    changes = _changes(report, head, bases, diff)
    raised = (*report.findings, *_raised_by(changes, report, head, subject, changed))
    links = policy.new_links([base.declared for base in bases], head.declared)
    outcome = policy.apply(raised, job.policy, links=links, fingerprint=Fingerprints(job.inventory))
    known = policy.fingerprints(old for base in bases for old in _known(base, head, outcome))

    findings = policy.mark_new(outcome.kept, known)
    findings = cards.calmed(findings, job.policy)
    findings = cards.on_touched_lines(findings, changes)
    findings = cards.tightened(findings, changes, job.policy)
    if job.checks:
        findings = _with_own_lock(findings, report, subject)
    if report.traces:
        from agentposture.pipeline.quiet import quietened

        findings = quietened(findings, changes, diff, job.policy)

    paths = [finding.span.path for finding in findings]
    notices = [_linked(path, links[path][0]) for path in paths if path in links]
    for base in bases:
        notices += [_incomplete(check) for check in base.undecided() if not _has(report, check)]
    return replace(
        report,
        findings=tuple(findings),
        excused=tuple(outcome.excused),
        changes=changes,
        notices=(*notices, *report.notices),
    )


def _changes(report: Report, head: Run, bases: Sequence[Run], diff: Diff) -> tuple[Change, ...]:
    """The declarations that differ, each with what the lab saw of it."""
    job, before = head.job, [base.declared for base in bases]
    # Paired as they are declared, since only one side has been through a lab; then with the readers that it saw.
    observed = {}
    if job.checks:
        observed = dict(zip(head.declared.declarations, job.inventory.declarations, strict=True))
    changes = tuple(
        replace(change, after=observed[change.after]) if change.after in observed else change
        for change in pairing.between(before, head.declared, diff)
    )
    if report.traces:
        changes = tuple(cards.opened_files(changes, report, before[0], diff))
    changes = cards.enriched(changes, report, bases[0])
    if _may_decide_otherwise(changes, report):
        from agentposture.stages.guards.compare import decided

        changes = decided(changes, job, bases[0].job)
    return changes


def _raised_by(
    changes: Sequence[Change], report: Report, head: Run, subject: Subject, changed: Sequence[str]
) -> list[Finding]:
    """The findings that need both sides, such as a new hook or a guard that went."""
    if "scan" not in report.stages:  # only what a lab showed
        loosened = [change for change in changes if change.lets_through]
        removed = [finding for finding in rules.compare(loosened, head.declared) if finding.rule == "guard-removed"]
        return [replace(finding, stage=report.stages[-1]) for finding in removed]
    tree = head.job.tree
    planted = [path for path in changed if all(base.link(path) != tree.link(path) for base in subject.bases)]
    findings = [*rules.compare(changes, head.declared), *rules.of_links(tree, planted, head.job.policy)]
    return [replace(finding, stage="scan") for finding in findings]


def _may_decide_otherwise(changes: Sequence[Change], report: Report) -> bool:
    had_lab = "trace" in report.stages or "guards" in report.stages
    return had_lab and any(change.declaration.kind == "hook" for change in changes)


def _with_own_lock(findings: list[Finding], report: Report, subject: Subject) -> list[Finding]:
    if proposed := subject.settings.proposed_lock():
        from agentposture.pipeline import accepted

        return accepted.marked(findings, report, proposed)
    return findings


def _known(base: Run, head: Run, outcome: Outcome) -> Iterator[Finding]:
    """What the base already had. A stage runs there only if it has a finding to compare."""
    stages = {finding.stage for finding in outcome.kept if not rules.RULES[finding.rule].compares}
    old: list[Finding] = []
    for stage in in_order(stages):
        old += (head if stage in head.unaffected else base).findings(stage)
    sides = (policy.Side(run.job.tree, run.declared) for run in (base, head))
    return policy.inherited(policy.apply(old, head.job.policy, fingerprint=Fingerprints(base.declared)), *sides)


def _has(report: Report, check: Check) -> bool:
    return any(
        (other.check, other.target, other.verdict) == (check.check, check.target, check.verdict)
        for other in report.checks
    )


def _linked(path: str, link: str) -> str:
    return f"This change links {link} to {path}, so its findings are new, and an excuse must match both paths."


def _incomplete(check: Check) -> str:
    return f"On the base, {check.check} for {check.target} gave no verdict, so some old findings may count as new."
