"""Runs stages on one tree."""

from collections.abc import Sequence
from dataclasses import replace

from agentposture.core.model import Check, Finding, Inventory
from agentposture.core.report import Report
from agentposture.pipeline.failures import describe
from agentposture.repo import Tree
from agentposture.stages.job import Job
from agentposture.stages.table import STAGES, Stage, in_order


class _NotSaved(Exception):
    """A stage that the change cannot affect has no saved result, and is not worth running."""


class Run:
    """Each stage runs at most once, and one that fails takes nothing from the others."""

    def __init__(self, job: Job, wanted: Sequence[str] = (), base: Job | None = None) -> None:
        """With a `base`, a stage that would meet the same things there gives a saved result, or else none."""
        self.unaffected: set[str] = set()
        self.left_out: set[str] = set()  # those of them without a saved result
        self._base = base
        self.declared = job.inventory
        self.job = job  # each stage hands on what it observed
        self._wanted = wanted
        self._done: dict[str, Report] = {}

    def report(self) -> Report:
        parts = [self.stage(id) for id in in_order(self._wanted)]
        checks = [check for part in parts for check in part.checks]
        # A stage is blind to whatever one that it needs could not examine.
        checks += [check for check in self.undecided() if check.stage not in self._wanted]
        return Report(
            stages=tuple(id for part in parts for id in part.stages),
            unaffected=tuple(in_order(self.left_out & set(self._wanted))),
            inventory=self.job.inventory,
            findings=tuple(finding for part in parts for finding in part.findings),
            checks=tuple(checks),
            trials=tuple(trial for part in parts for trial in part.trials),
            gaps=tuple(gap for part in parts for gap in part.gaps),
            notices=tuple(notice for part in parts for notice in part.notices),
            tools=self.job.tools,
            traces=self.job.traces,
            resolved=self.job.resolved,
        )

    def stage(self, id: str) -> Report:
        if id not in self._done:
            wanted_first = [earlier for earlier in STAGES[id].after if earlier in self._wanted]
            for earlier in (*STAGES[id].needs, *wanted_first):
                self.stage(earlier)
            report = self._done[id] = self._attempt(id)
            job = self.job
            self.job = replace(
                job,
                inventory=job.inventory if report.inventory == Inventory() else report.inventory,
                finished=job.finished + report.stages,
                checks=job.checks + report.checks,
                tools=job.tools + report.tools,
                traces=job.traces + report.traces,
                resolved=job.resolved + report.resolved,
            )
        return self._done[id]

    def findings(self, id: str) -> tuple[Finding, ...]:
        """To compare with. What the labs add to a static finding is only wording, so that needs none of them."""
        return (self.stage(id) if STAGES[id].lab else self._attempt(id)).findings

    def undecided(self) -> list[Check]:
        return [check for check in self.job.checks if not check.decided]

    def _attempt(self, id: str) -> Report:
        try:
            if self._base and STAGES[id].is_unaffected(self.job, self._base):
                self.unaffected.add(id)
            report = _obtain(STAGES[id], self.job, only_saved=id in self.unaffected)
        except _NotSaved:
            self.left_out.add(id)
            return Report()
        except Exception as error:
            if not STAGES[id].lab:
                raise
            report = Report(checks=(Check(id, "all", "error", describe(error)),))
        return replace(
            report,
            findings=tuple(replace(finding, stage=id) for finding in report.findings),
            checks=tuple(replace(check, stage=id) for check in report.checks),
            gaps=tuple(replace(gap, stage=id) for gap in report.gaps),
        )


def _obtain(stage: Stage, job: Job, only_saved: bool) -> Report:
    """A saved result if there is one for all that it depends on, and otherwise a new one."""

    def run(tree: Tree) -> Report:
        if only_saved:
            raise _NotSaved
        return stage.run(replace(job, tree=tree))

    inputs = stage.inputs(job) if job.results else None
    if not job.results or inputs is None:
        return run(job.tree)
    from agentposture.stages.results import Made

    def make(tree: Tree) -> Made:
        report = run(tree)
        if report.inventory is job.inventory:
            report = replace(report, inventory=Inventory())
        sought = [path for trace in report.traces for path in trace.sought]
        # Without a tracer, nobody knows which files a server read. A finding may point into this very change.
        blind = any(check.check == "trace" and not check.decided for check in report.checks)
        placed = any(place.touched for finding in report.findings for place in finding.places)
        failed = any(check.verdict == "error" for check in report.checks)
        if blind:
            sought += job.tree.paths()
        return Made(report, sought, not (failed or placed))

    observed, reused = job.results.obtain((stage.id, inputs), job.tree, job.inventory.declarations, make)
    report: Report = observed
    return replace(report, checks=tuple(replace(check, reused=reused) for check in report.checks))
