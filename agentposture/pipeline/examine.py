"""Runs the stages that a request names, and judges what they find by the policy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from agentposture import policy, repo, surfaces
from agentposture.core.model import Finding, Gap, Inventory
from agentposture.core.report import Report
from agentposture.pipeline import unseen
from agentposture.pipeline.fold import folded
from agentposture.pipeline.request import Request
from agentposture.pipeline.run import Run
from agentposture.pipeline.subject import Subject
from agentposture.repo import Tree
from agentposture.repo.diff import Diff
from agentposture.report import Progress
from agentposture.report.fingerprints import Fingerprints
from agentposture.stages.job import Job
from agentposture.surfaces.discovery import is_offered

_CATALOGUE = (
    "The plugins or skills offered here were not judged as if installed, so their findings are only notes. "
    "Run `agentposture vet` on them, or set `as_installed = true` in the policy."
)


def examine(request: Request, subject: Subject) -> Report:
    with Progress() as progress:
        job = job_for(request, subject, progress)
        base_jobs = [_on_base(job, tree) for tree in subject.bases]
        head = Run(job, request.stages, base_jobs[0] if _may_leave_out(request, subject) else None)
        report = head.report()
        outcome = policy.apply(report.findings, job.policy, fingerprint=Fingerprints(job.inventory))
        notices = [*subject.settings.notices, *subject.notices, *outcome.notices]
        changed = repo.changed(subject.bases[0], job.tree) if subject.bases else []
        gaps = [*job.inventory.gaps, *unseen.gaps(job.tree, job.inventory, changed), *report.gaps]
        if job.diff:
            bases = [_run_of_base(base, request, head, outcome.kept) for base in base_jobs]
            from agentposture.pipeline.comparison import compared

            report = compared(report, head, bases, subject, job.diff, changed)
            gaps = [gap for gap in gaps if _bears_on(gap, changed, job.diff)]
            gaps += _uncompared(bases[0].declared, head.declared)
        else:
            report = replace(report, findings=tuple(outcome.kept), excused=tuple(outcome.excused))
    if _offers_catalogue(report, subject):
        if request.uses_lab:
            gaps.append(Gap("not-run", "catalogue", _CATALOGUE))
        else:  # it was read like everything else
            notices.append(_CATALOGUE)
    report = replace(report, gaps=tuple(gaps))
    if gaps or report.checks:
        from agentposture.pipeline import skips

        report = skips.judged(report, job.tree, job.policy)
    sees_only_a_part = request.staged or job.tree.prefix or subject.inventory
    if request.config is None and not sees_only_a_part:
        notices += policy.unused(job.policy, outcome, report, is_whole=not subject.bases)
    return replace(
        report,
        findings=tuple(folded(report.findings)),
        notices=tuple(dict.fromkeys([*notices, *report.notices])),
        repository="" if subject.inventory else repo.name(subject.tree),
        commit="" if subject.inventory or request.staged else repo.head(subject.tree),
        base=subject.base_name,
        rules_off=tuple(sorted(rule for rule, level in job.policy.rules.items() if level == "off")),
        exclude=tuple(job.policy.exclude),
    )


def job_for(request: Request, subject: Subject, progress: Callable[[str], None]) -> Job:
    tree, settings = subject.tree, subject.settings
    inventory = subject.inventory or surfaces.discover(tree, settings.policy.exclude, settings.policy.as_installed)
    hosts = tuple(dict.fromkeys((*settings.policy.mcp.contact, *request.contact)))
    job = Job(
        tree,
        inventory,
        replace(settings.policy, mcp=replace(settings.policy.mcp, contact=hosts)),
        agents=request.agents or settings.policy.agents,
        offline=request.offline,
        progress=progress,
        model=request.model,
        every_script=request.every_script,
        diff=Diff(subject.bases[0], tree) if subject.bases else None,
    )
    if not request.uses_lab:
        return job
    from agentposture.lab.programs import lent
    from agentposture.stages.results import Results

    programs = tuple(lent.find(name, tree.root) for name in request.programs)
    return replace(job, lock=settings.lock(), results=Results(request.fresh), lent=programs)


def _may_leave_out(request: Request, subject: Subject) -> bool:
    """A change to the policy or the lock can open or close any stage's findings, so it gets every stage."""
    if len(subject.bases) != 1 or request.fresh or not request.uses_lab:
        return False
    return not policy.edited_files(subject.bases[0], subject.tree, request.config)


def _on_base(job: Job, base: Tree) -> Job:
    def progress(message: str) -> None:
        job.progress(f"base: {message}")

    inventory = surfaces.discover(base, job.policy.exclude, job.policy.as_installed)
    unseen.require_whole(base, job.tree)
    return replace(job, tree=base, inventory=inventory, diff=Diff(job.tree, base), progress=progress)


def _run_of_base(base: Job, request: Request, head: Run, findings: Sequence[Finding]) -> Run:
    """It spends tokens only if the real model's findings need comparing."""
    if not any(finding.rule == "injection-followed" for finding in findings):
        base = replace(base, model=None)
    base = replace(base, compared_stages=frozenset(finding.stage for finding in findings))
    return Run(base, [stage for stage in request.stages if stage not in head.left_out])


def _bears_on(gap: Gap, changed: Sequence[str], diff: Diff) -> bool:
    """Whether the change may have touched what was left out. `changed` lacks the edits that are not staged."""
    return not gap.paths or any(path in changed or diff.touched(path) for path in gap.paths)


def _uncompared(base: Inventory, head: Inventory) -> Iterator[Gap]:
    """A guard may have gone from a file that was too much to read on the base."""
    already_named = {surface.path for surface in head.surfaces if surface.status == "unreadable"}
    for surface in base.surfaces:
        was_cut = surface.status == "unreadable" and not surface.text
        if was_cut and surface.problem and surface.path not in already_named:
            yield Gap("base", surface.path, f"The base's {surface.path} was not compared: {surface.problem.value}.")


def _offers_catalogue(report: Report, subject: Subject) -> bool:
    """With a base, only a change to the catalogue is worth a word."""
    declared = [change.after for change in report.changes] if subject.bases else report.inventory.declarations
    return any(entry and entry.standing == "catalogue" and is_offered(entry) for entry in declared)
