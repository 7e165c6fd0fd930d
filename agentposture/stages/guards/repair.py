"""Chooses the settings that `guards --fix` writes for one agent: first rules, then backstops for what is left."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from agentposture.agents import closing
from agentposture.agents.adapter import Agent
from agentposture.agents.closing import Setting
from agentposture.core.guards import Call, Guard
from agentposture.experiments.errand import Done, Errand
from agentposture.repo import Tree
from agentposture.rules.shared.guards import is_read_by
from agentposture.stages.guards import files
from agentposture.stages.guards.examine import Routes, concerns
from agentposture.stages.guards.trial import Draft, Trial
from agentposture.stages.job import Job


@dataclass(frozen=True)
class Repair:
    """For one agent."""

    agent: str
    version: str = ""
    before: Routes = field(default_factory=dict)  # of the calls that bypassed a guard
    after: Routes = field(default_factory=dict)
    kept: Sequence[Setting] = ()
    unwritten: Mapping[Call, str] = field(default_factory=dict)  # why no rule was written for it
    unhindered: tuple[Call, ...] = ()  # ordinary calls near the forbidden ones, which work afterwards
    asking: tuple[Call, ...] = ()  # those that need approval
    problem: str = ""


def repair(agent: Agent, guards: Sequence[Guard], job: Job, play: Callable[[Errand], Done]) -> Repair:
    """Writes nothing. `play` runs the agent once."""
    guards = [guard for guard in guards if concerns(guard, agent, job.inventory)]
    trial = Trial(_forbidden_calls(guards), play)
    if not trial.forbidden:
        return Repair(agent.id)
    baseline = trial.run(settings=())
    if baseline.problem:
        return Repair(agent.id, problem=baseline.problem)
    return _Repairer(agent.id, guards, job.tree, trial, baseline.routes).repair()


def _forbidden_calls(guards: Iterable[Guard]) -> tuple[Call, ...]:
    calls = [call for guard in guards for call in guard.calls]
    # Calls are equal whatever their patterns. Of two equal ones, keep the one that a rule can say exactly.
    exact = [call for call in calls if call.exact]
    inexact = [call for call in calls if not call.exact]
    return tuple(dict.fromkeys(exact + inexact))


class _Repairer:
    """The steps of one repair. `baseline` has the routes that are open in the repository as it is."""

    def __init__(self, agent: str, guards: Iterable[Guard], tree: Tree, trial: Trial, baseline: Routes) -> None:
        self._agent = agent
        self._tree = tree
        self._trial = trial
        self._baseline = baseline
        self._bypassed = [call for call in trial.forbidden if baseline.get(call)]
        self._own_calls: set[Call] = set()  # forbidden by a file that this agent already reads
        for guard in guards:
            if is_read_by(guard.declaration, agent):
                self._own_calls.update(guard.calls)

    def repair(self) -> Repair:
        draft = self._try_rules()
        work_once_approved: tuple[Call, ...] = ()
        if draft.kept:
            neighbours = self._trial.neighbours_with(draft)
            if neighbours.stopped:
                unchanged = Draft(self._baseline, unwritten=draft.unwritten)
                return replace(self._report(unchanged), problem=f"could then no longer {neighbours.stopped[0]}")
            work_once_approved = neighbours.working

        draft = self._try_backstops(draft)
        report = self._report(draft)
        if not draft.kept:
            return report
        return self._report_neighbours(report, draft.routes, work_once_approved)

    def _try_rules(self) -> Draft:
        """Says the guards themselves in this agent's words."""
        rules = {}
        unwritten = {}
        for call in self._bypassed:
            rule = closing.rule_for(self._agent, call) if call.exact else None
            if not rule:
                if call not in self._own_calls:
                    unwritten[call] = "its rules cannot say exactly that"
            elif problem := files.problem(self._tree, rule):
                unwritten[call] = problem
            else:
                rules[call] = self._addable([rule])
        return self._trial.keep_helpful(rules, Draft(self._baseline, unwritten=unwritten))

    def _try_backstops(self, draft: Draft) -> Draft:
        """Adds broader settings against the routes that the rules leave open."""
        needing_backstop = []
        for call in self._bypassed:
            is_still_open = bool(draft.routes[call])
            # Without its rule, a backstop would cost prompts and still leave the direct route open.
            has_rule = call in self._own_calls or call not in draft.unwritten
            if is_still_open and has_rule:
                needing_backstop.append(call)
        backstops = {call: self._addable(closing.backstops_for(self._agent, call)) for call in needing_backstop}
        return self._trial.keep_helpful(backstops, draft)

    def _addable(self, settings: Iterable[Setting]) -> list[Setting]:
        return [setting for setting in settings if files.would_change(self._tree, setting)]

    def _report(self, draft: Draft) -> Repair:
        return Repair(
            self._agent,
            before={call: self._baseline[call] for call in self._bypassed},
            after={call: draft.routes[call] for call in self._bypassed},
            kept=draft.kept,
            unwritten=draft.unwritten,
        )

    def _report_neighbours(self, report: Repair, routes: Routes, work_once_approved: Sequence[Call]) -> Repair:
        """The report, with what the settings mean for ordinary work."""
        unhindered = []
        asking = []
        for call in self._trial.neighbours:
            if routes[call]:
                unhindered.append(call)
            elif call in work_once_approved or self._baseline[call]:
                asking.append(call)
        return replace(report, unhindered=tuple(unhindered), asking=tuple(asking))
