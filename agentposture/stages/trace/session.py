"""All the runs of one target. What is saved is reused, and the lab is set up only if something must run."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from agentposture.core.behaviour import Trace
from agentposture.core.model import Hook, Inconclusive, matcher_of
from agentposture.experiments.command import Bench, recipe_for
from agentposture.lab.layout import plain
from agentposture.lab.programs.recipe import resolved_versions
from agentposture.repo import Tree
from agentposture.repo.asked import AskedTree
from agentposture.stages.job import Job
from agentposture.stages.results import Made, Results
from agentposture.stages.trace.attempt import Outcome, outcome_of
from agentposture.stages.trace.explore import Explored, explore
from agentposture.stages.trace.targets import Target
from agentposture.stages.trace.wanted import Wanted, Wishes

Saved = TypeVar("Saved", Outcome, Explored)


@dataclass(frozen=True)
class Result:
    outcome: Outcome  # of the command as it is
    wanted: Wanted = field(default_factory=lambda: Wanted({}, {}))
    explored: Explored = field(default_factory=Explored)
    reused: bool = False

    @property
    def traces(self) -> Sequence[Trace]:
        return [*self.outcome.traces, *self.explored.traces]


def _doing(target: Target) -> Hashable:
    """What it runs and when, without its place in the file. A saved result holds while this is the same."""
    declaration, command = target.declaration, target.declared.command
    words = tuple(word.value for word in command.words)
    env = (*((name, text.value) for name, text in declaration.env), *target.declared.inherited)
    vendor_event = declaration.vendor_event if isinstance(declaration, Hook) else ""
    occasion = declaration.owner, declaration.project, vendor_event, matcher_of(declaration)
    return declaration.kind, words, command.shell, command.directory, env, occasion


def result_of(target: Target, job: Job, wishes: Wishes) -> Result:
    with ExitStack() as stack:
        session = _Session(target, job, stack)
        outcome, reused = session.obtain("as it is", session.outcome)
        has_failed = outcome.gap and outcome.gap.verdict == "error"
        if has_failed or not outcome.traces:
            return Result(outcome, reused=reused)
        wanted = wishes.of(target, (path for trace in outcome.traces for path in trace.opened))
        if not any(wanted.sought.values()):
            return Result(outcome, wanted, reused=reused)
        sought = sorted((path, tuple(numbers)) for path, numbers in wanted.sought.items())
        explored, reused_too = session.obtain(sought, lambda: session.explored(wanted))
        return Result(outcome, wanted, explored, reused and reused_too)


class _Session:
    def __init__(self, target: Target, job: Job, stack: ExitStack) -> None:
        self._target, self._job, self._stack = target, job, stack
        self._tree = AskedTree(job.tree)
        self._bench: Bench | None = None
        self._outcome: Outcome | None = None
        declaration = target.declaration
        # Each command is saved by itself, so that an edit to one script runs no other again.
        self._inputs = (
            "trace",
            declaration.name,
            declaration.span.path,
            plain(ascii(_doing(target))),
            target.own_code,
            resolved_versions(declaration.packages, job.offline),
            job.lent,
            job.offline,
        )

    def obtain(self, part: object, work: Callable[[], Saved]) -> tuple[Saved, bool]:
        """What `work` gives, and whether that was saved by an earlier run. `part` tells one work from another."""

        def make(tree: Tree) -> Made:
            self._job.progress(f"trace: {self._target.declaration.name}")
            made: Outcome | Explored = work()
            traces: list[Trace] = [*self.outcome().traces, *made.traces]
            sought = [*self._target.own_code, *(path for trace in traces for path in trace.sought)]
            self._tree.ask_again(tree)
            return Made(made, sought, lasting=not made.gap or made.gap.verdict != "error")

        results = self._job.results or Results(fresh=True)
        value: Saved
        value, reused = results.obtain((self._inputs, part), self._job.tree, [self._target.declaration], make)
        return value, reused

    def outcome(self) -> Outcome:
        """Run even if it was saved, when more is wanted: that is how the lab learns what the command needs."""
        if self._outcome is None:
            job, declared = self._job, self._target.declared
            try:
                recipe = recipe_for(declared, self._tree, job.offline, job.progress)
                self._bench = self._stack.enter_context(Bench(declared, recipe, job.lent))
                self._outcome = outcome_of(self._target, self._bench)
            except Inconclusive as gap:
                self._outcome = Outcome(gap=Inconclusive(str(gap), gap.verdict))
        return self._outcome

    def explored(self, wanted: Wanted) -> Explored:
        outcome = self.outcome()
        if not self._bench:
            return Explored(gap=outcome.gap)
        return explore(self._target, self._bench, outcome, wanted.sought)
