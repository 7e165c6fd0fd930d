"""Runs a target until every wanted line has run: on ordinary input, then on input from its strings, then by force."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agentposture.core.behaviour import Trace
from agentposture.core.model import Inconclusive
from agentposture.experiments.command import Bench, Condition, Run
from agentposture.experiments.forcing.outline import Point, Step
from agentposture.experiments.forcing.plan import Planner
from agentposture.stages.trace import inputs
from agentposture.stages.trace.attempt import Outcome
from agentposture.stages.trace.coverage import Coverage, Line
from agentposture.stages.trace.evidence import Evidence
from agentposture.stages.trace.marks import Marks, marks_in
from agentposture.stages.trace.targets import Target

MOST_FORCED_RUNS = 40
MOST_SECONDS = 90
_FORCED_SECONDS = 5  # for one run
_ROUNDS = 4  # of supplying what one run lacked


@dataclass
class Explored:
    traces: list[Trace] = field(default_factory=list)
    natural: set[Line] = field(default_factory=set)
    forced: set[Line] = field(default_factory=set)
    hollow: set[Line] = field(default_factory=set)  # they ran, but on a made-up value in place of what they call
    unreached: dict[Line, str] = field(default_factory=dict)  # with the reason
    loaded: set[str] = field(default_factory=set)  # the scripts that ran as code
    uncounted: dict[str, str] = field(default_factory=dict)  # scripts that could not be rewritten, with the reason
    stand_ins: set[str] = field(default_factory=set)
    gap: Inconclusive | None = None  # why the runs cannot vouch for the command


class _Attempt(NamedTuple):
    run: Run
    marks: Marks


def explore(target: Target, bench: Bench, outcome: Outcome, wanted: Mapping[str, Collection[int]]) -> Explored:
    """`wanted` has the lines of each script. The declaration's own file stands for the command that it holds."""
    explorer = _Explorer(target, bench, outcome, Coverage(target, bench.recipe, wanted))
    try:
        explorer.run()
    except Inconclusive as gap:
        explorer.gap = Inconclusive(str(gap), gap.verdict)
    return explorer.result()


class _Explorer:
    def __init__(self, target: Target, bench: Bench, outcome: Outcome, coverage: Coverage) -> None:
        self.gap: Inconclusive | None = None
        self._target = target
        self._bench = bench
        self._outcome = outcome  # of the command as it is, before it was rewritten
        self._coverage = coverage
        self._evidence = Evidence(bench, outcome.traces)
        self._planner = Planner((), ())
        self._stand_ins: set[str] = set()
        self._deadline = time.monotonic() + MOST_SECONDS
        self._ran_out = False  # of runs or time

    def run(self) -> None:
        coverage, declared = self._coverage, self._target.declared
        if coverage.is_one_plain_command:  # the run that was made already says it all
            coverage.take_all_as_run()
            return

        attempts = [self._run_naturally(condition) for condition in self._target.conditions()]
        self._require_the_same_ends([attempt.run for attempt in attempts])

        ordinary = self._plan_from(attempts)
        obstacles = dict.fromkeys(self._planner.obstacle(point) for point in coverage.left())
        for condition in inputs.for_obstacles(declared, ordinary, [step for step in obstacles if step]):
            if coverage.left():
                attempts.append(self._run_naturally(condition, is_new_input=True))

        # An input made of all the script's strings may pass a test, but is too odd to force from.
        strings = [string for outline in coverage.outlines for string in outline.strings]
        if coverage.left() and (from_strings := inputs.from_strings(declared, ordinary, strings)):
            self._run_naturally(from_strings, is_new_input=True)

        self._force(self._plan_from(attempts))

    def result(self) -> Explored:
        """A line has run only if all the points on it have."""
        coverage = self._coverage
        result = Explored(
            traces=self._evidence.traces,
            loaded=coverage.loaded(),
            uncounted=coverage.uncounted,
            stand_ins=self._stand_ins,
            gap=self.gap,
        )
        for line, points in coverage.by_line().items():
            missed = [point for point in points if not coverage.has_run(point)]
            if missed:
                result.unreached[line] = self._why_not(missed[0]) if coverage.is_wanted(line) else ""
                continue
            if coverage.natural.issuperset(points):
                result.natural.add(line)
            else:
                result.forced.add(line)
            if not coverage.solid.issuperset(points):
                result.hollow.add(line)
        return result

    def _plan_from(self, attempts: Sequence[_Attempt]) -> Condition:
        """Starts a new plan from the run after which the least must be forced, and gives that run's input."""
        conditions: dict[Planner, Condition] = {}
        for run, marks in attempts:
            planner = Planner(self._coverage.points.values(), marks.started)
            planner.learn(marks.started, steps=(), wanted=(), hung=marks.hung)
            conditions[planner] = run.condition
        left = self._coverage.left()
        self._planner = min(conditions, key=lambda planner: planner.distance(left))
        return conditions[self._planner]

    def _attempt(self, condition: Condition, steps: Collection[Step] = (), forced: bool = False) -> _Attempt:
        """One run of the rewritten scripts. Unless it is `forced`, they only count their lines."""
        command = self._coverage.command
        condition = replace(
            condition,
            rewritten={script.path: script.rewritten(steps, forced) for script in self._coverage.scripts},
            line=command.rewritten(steps, forced).decode(errors="replace") if command else None,
            seconds=_FORCED_SECONDS if forced else None,
        )
        for _ in range(_ROUNDS):
            run = self._bench.run(condition)
            marks = marks_in(run, self._coverage.points)
            lacked = self._bench.supply(run, marks.broke.values())
            if forced and self._bench.supply_files(marks.missing):
                lacked = True
            if not lacked:
                break
        return _Attempt(run, marks)

    def _count(self, attempt: _Attempt, forced: bool) -> None:
        self._coverage.add(attempt.run, attempt.marks, forced)
        if not attempt.run.was_cut:
            self._stand_ins |= self._bench.idle_stand_ins(attempt.run)

    def _run_naturally(self, condition: Condition, is_new_input: bool = False) -> _Attempt:
        attempt = self._attempt(condition)
        self._count(attempt, forced=False)
        known_acts = {act for trace in self._outcome.traces for act in trace.acts}
        if is_new_input or not known_acts.issuperset(attempt.run.trace.acts):
            self._evidence.add_natural(attempt.run)
        return attempt

    def _require_the_same_ends(self, runs: Sequence[Run]) -> None:
        """The control for the rewriter: a script that worked must work as well when it counts."""
        reason = "its lines could not be counted: it ran as it is, but not once it was made to count them"
        for run, status in zip(runs, self._outcome.statuses, strict=False):
            broke_its_syntax = run.ended.code != status and re.search("(?i)syntax ?error", run.ended.stderr)
            if broke_its_syntax and not self._outcome.gap:
                raise Inconclusive(reason)
            if status == 0 and run.ended.code and not run.ended.timed_out:
                self.gap = Inconclusive(reason)  # forcing may still show harm

    def _force(self, condition: Condition) -> None:
        coverage, planner = self._coverage, self._planner
        marks_by_plan: dict[frozenset[Step], Marks] = {}
        # The first run also takes in lines that only other inputs reached: one may fetch what another sends.
        wanted = list(dict.fromkeys([*coverage.left(), *planner.unnatural(coverage.wanted())]))
        while (steps := planner.plan(wanted)) is not None:
            plan = frozenset(steps)
            if plan not in marks_by_plan:
                if len(marks_by_plan) >= MOST_FORCED_RUNS or time.monotonic() > self._deadline:
                    self._ran_out = True
                    return
                marks_by_plan[plan] = self._run_by_force(condition, steps)
            marks = marks_by_plan[plan]
            wanted = coverage.left()
            planner.learn(marks.started, steps, wanted, marks.hung)

    def _run_by_force(self, condition: Condition, steps: Sequence[Step]) -> Marks:
        def run_with(chosen: Collection[Step]) -> Run:
            return self._attempt(condition, chosen, forced=True).run

        attempt = self._attempt(condition, steps, forced=True)
        self._count(attempt, forced=True)
        precautions = set(filter(self._planner.is_precaution, steps))
        self._evidence.add_forced(attempt.run, steps, precautions, run_with)
        return attempt.marks

    def _why_not(self, point: Point) -> str:
        if error := self._coverage.errors.get(point):
            return f"it broke off: {error}"
        if self.gap or self._outcome.gap:
            return "no run got there"
        if self._ran_out:
            return f"the budget of {MOST_FORCED_RUNS} runs and {MOST_SECONDS} s ran out"
        if obstacle := self._planner.obstacle(point):
            return f"no run got {obstacle.phrase}"
        if point.path in self._target.own_code[:1]:  # the script that the command starts
            return "no run got there"
        return "no run loaded its file"
