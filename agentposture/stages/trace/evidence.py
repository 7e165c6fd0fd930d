"""Keeps the traces of a command's further runs, and finds which forced steps each finding needs."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from agentposture import rules
from agentposture.core.behaviour import Forcing, Trace
from agentposture.core.policy_types import Policy
from agentposture.experiments.bisect import smallest_cause
from agentposture.experiments.command import Bench, Run
from agentposture.experiments.forcing.outline import Step
from agentposture.experiments.forcing.plan import contradict
from agentposture.observations.trace import Traced
from agentposture.stages.trace import sealed

_RUNS_FOR_CAUSES = 40  # for one command

Fact = tuple[str, str]  # a rule, and the identity of a place where it fires


class _OutOfRuns(Exception):
    pass


class Evidence:
    def __init__(self, bench: Bench, ordinary: Iterable[Trace]) -> None:
        """`ordinary` has the traces of the command as it is. What they show needs no explaining."""
        self.traces: list[Trace] = []
        self._bench = bench
        self._known = {fact for trace in ordinary for fact in self._facts(trace)}
        self._runs_left = _RUNS_FOR_CAUSES
        self._known_traffic: set[str] = set()

    def add_natural(self, run: Run) -> None:
        self._keep(self._examined(run))

    def add_forced(
        self, run: Run, steps: Sequence[Step], precautions: Collection[Step], attempt: Callable[[Collection[Step]], Run]
    ) -> None:
        """Before the run itself, it keeps for each new finding a run with only the steps that the finding needs.

        `precautions` are those of the steps that only kept the run from ending. `attempt` makes a run with others.
        """
        entered = [step for step in steps if step not in precautions]
        suspects = [*entered, *(step for step in steps if step in precautions)]  # the likeliest first
        trace = self._examined(run)
        runs = {frozenset(steps): run}

        def run_with(chosen: frozenset[Step]) -> Run:
            if chosen not in runs:
                self._spend_a_run()
                runs[chosen] = attempt(chosen)
            return runs[chosen]

        with suppress(_OutOfRuns):  # the finding then names all the steps
            for fact in sorted(self._facts(trace)):
                if fact in self._known:
                    continue
                cause = smallest_cause(suspects, partial(self._shows, fact, trace, run_with))
                needed = sealed.examined(run_with(frozenset(cause)), self._bench)
                self._keep(replace(needed, forced=self._forcing(cause, precautions)))
        self._keep(replace(trace, forced=Forcing(tuple(step.phrase for step in entered))))

    def _spend_a_run(self) -> None:
        if not self._runs_left:
            raise _OutOfRuns
        self._runs_left -= 1

    def _shows(
        self, fact: Fact, first_seen: Trace, run_with: Callable[[frozenset[Step]], Run], chosen: frozenset[Step]
    ) -> bool:
        """Whether the chosen steps alone bring it about. Only an encrypted leak needs its further runs again."""
        run = run_with(chosen)
        if any(leak.how == "encrypted" for leak in first_seen.leaks):
            return fact in self._facts(sealed.examined(run, self._bench))
        return fact in self._facts(replace(run.trace, steady=first_seen.steady))

    def _forcing(self, cause: Sequence[Step], precautions: Collection[Step]) -> Forcing:
        """What was forced, and why no real run may get there."""
        phrases = tuple(step.phrase for step in cause)
        needed_precautions = [step for step in cause if step in precautions]
        if any(step.filters for step in needed_precautions):
            return Forcing(phrases, "filter")
        if needed_precautions or contradict(cause):
            return Forcing(phrases, "conditions")
        # The model chooses a skill's arguments, so nothing is ruled out there.
        if self._bench.declared.declaration.kind != "skill" and any(step.fixed for step in cause):
            return Forcing(phrases, "arguments")
        return Forcing(phrases)

    def _examined(self, run: Run) -> Trace:
        """Further runs with other decoys are made only for traffic that no earlier run had."""
        sizes = sorted((domain, sum(map(len, sent))) for domain, sent in run.sent.items())
        reads = [act.target for act in run.trace.acts if act.action == "read"]
        traffic = ascii((sizes, reads))
        if traffic in self._known_traffic:
            return replace(run.trace, steady=tuple(host for trace in self.traces for host in trace.steady))
        self._known_traffic.add(traffic)
        return sealed.examined(run, self._bench)

    def _keep(self, trace: Trace) -> None:
        self.traces.append(trace)
        self._known |= self._facts(trace)

    def _facts(self, trace: Trace) -> set[Fact]:
        """What the rules would find in it under no policy, since a saved result must hold under any."""
        findings = rules.judge("trace", Traced([trace], Policy(), self._bench.recipe.tree))
        return {(finding.rule, place.identity) for finding in findings for place in finding.places}
