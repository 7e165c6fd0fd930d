"""Runs a target until every wanted line has run: on ordinary input, then on input from its strings, then by force."""

import itertools
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from agentposture import rules
from agentposture.code.languages import SHELL, language_of
from agentposture.core.behaviour import Forcing, Trace
from agentposture.core.model import Inconclusive
from agentposture.core.policy_types import Policy
from agentposture.experiments import forcing
from agentposture.experiments.bisect import smallest_cause
from agentposture.experiments.command import Bench, Condition, Run
from agentposture.experiments.forcing.outline import Outline, Point, Step
from agentposture.experiments.forcing.plan import Planner, contradict
from agentposture.observations.trace import Traced
from agentposture.repo import Unreadable
from agentposture.stages.trace import inputs, sealed
from agentposture.stages.trace.attempt import Outcome
from agentposture.stages.trace.marks import Marks, marks_in
from agentposture.stages.trace.targets import Target

MOST_FORCED_RUNS = 40
MOST_SECONDS = 90
_FORCED_SECONDS = 5  # for one run
_ROUNDS = 4  # of supplying what one run lacked
_RUNS_FOR_CAUSES = 40  # to find which of the forced conditions a finding needs

Line = tuple[str, int]  # a path and a number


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
    gap: Inconclusive | None = None


class _OutOfRuns(Exception):
    pass


def explore(target: Target, bench: Bench, outcome: Outcome, wanted: Mapping[str, Collection[int]]) -> Explored:
    """`wanted` has the lines of each script. The declaration's own file stands for the command that it holds."""
    explorer = _Explorer(target, bench, outcome, wanted)
    try:
        explorer.run()
    except Inconclusive as gap:
        explorer.result.gap = Inconclusive(str(gap), gap.verdict)
    explorer.count()
    return explorer.result


class _Explorer:
    def __init__(self, target: Target, bench: Bench, outcome: Outcome, wanted: Mapping[str, Collection[int]]) -> None:
        self.result = Explored()
        self._target, self._bench, self._outcome, self._wanted = target, bench, outcome, wanted
        self._deadline = time.monotonic() + MOST_SECONDS
        self._numbers = itertools.count(1)
        self._line = self._outline_of_the_line()
        outlines = [self._outline_of(path) for path in dict.fromkeys([*target.own_code, *wanted])]
        self._scripts = [outline for outline in outlines if outline]
        self._outlines = [self._line, *self._scripts] if self._line else self._scripts
        self._points = {point.number: point for outline in self._outlines for point in outline.points}
        self._natural: set[Point] = set()
        self._forced: set[Point] = set()
        self._solid: set[Point] = set()  # those that ran at least once with no made-up value
        self._errors: dict[Point, str] = {}
        self._known = {fact for trace in outcome.traces for fact in self._facts(trace)}
        self._planner = Planner((), ())
        self._ran_out = False
        self._runs_for_causes = _RUNS_FOR_CAUSES
        self._examined: set[object] = set()

    def run(self) -> None:
        if self._is_one_plain_command() and self._line:
            self._natural = self._solid = set(self._points.values())
            return
        tried = [self._natural_run(condition) for condition in self._target.conditions()]
        self._require_the_same_ends([run for run, _ in tried])
        declared = self._target.declared
        condition = self._plan_from(tried)
        obstacles = [self._planner.obstacle(point) for point in self._left()]
        gates = [step for step in dict.fromkeys(obstacles) if step]
        for further in inputs.for_gates(declared, condition, gates):
            if self._left():
                tried.append(self._natural_run(further, is_new=True))
        # Such a jumble may pass a gate, but is no ground to force from.
        strings = [string for outline in self._outlines for string in outline.strings]
        if self._left() and (jumble := inputs.from_strings(declared, condition, strings)):
            self._natural_run(jumble, is_new=True)
        self._force(self._plan_from(tried))

    def count(self) -> None:
        """A line has run only if all the points on it have."""
        result, reached = self.result, self._natural | self._forced
        by_line: dict[Line, list[Point]] = {}
        for point in self._points.values():
            for number in point.lines:
                by_line.setdefault((point.path, number), []).append(point)
        for line, points in by_line.items():
            missed = [point for point in points if point not in reached]
            if missed:
                path, number = line
                is_wanted = number in self._wanted.get(path, ())
                result.unreached[line] = self._why_not(missed[0]) if is_wanted else ""
            elif self._natural.issuperset(points):
                result.natural.add(line)
            else:
                result.forced.add(line)
            if not missed and not self._solid.issuperset(points):
                result.hollow.add(line)
        result.loaded = {outline.path for outline in self._outlines if outline.points[0] in reached}

    def _outline_of_the_line(self) -> Outline | None:
        """The command as it is declared, unless we made it up to start a skill's script or a plugin."""
        argv, span = self._bench.recipe.argv, self._target.declared.command.span
        if argv[:2] != ["bash", "-c"] or not self._target.declaration.commands:
            return None
        try:
            return forcing.outline_of(span.path, argv[2].encode(errors="replace"), SHELL, self._numbers, span.line)
        except forcing.Unreadable as why:
            self.result.uncounted[span.path] = str(why)
            return None

    def _outline_of(self, path: str) -> Outline | None:
        try:
            code = self._bench.recipe.tree.read(path)
            language = language_of(path, code[:200].decode(errors="replace"))
            if language and language.parsed:
                return forcing.outline_of(path, code, language, self._numbers)
        except (Unreadable, forcing.Unreadable) as why:
            self.result.uncounted[path] = str(why)
        return None

    def _is_one_plain_command(self) -> bool:
        """Then the run that was made already says it all."""
        return not self._scripts and len(self._points) <= 2

    def _left(self) -> list[Point]:
        reached = self._natural | self._forced
        return [point for point in self._all_wanted() if point not in reached]

    def _all_wanted(self) -> list[Point]:
        """A file that was opened and never loaded is only data to this command, unless its scripts name it."""
        reached = self._natural | self._forced
        points: list[Point] = []
        for outline in self._outlines:
            if outline is self._line or outline.path in self._target.own_code or outline.points[0] in reached:
                numbers = self._wanted.get(outline.path, ())
                points += (point for point in outline.points if any(line in numbers for line in point.lines))
        return points

    def _plan_from(self, tried: Sequence[tuple[Run, Marks]]) -> Condition:
        """The one of these runs from which the least must be forced."""
        planners = [Planner(self._points.values(), marks.started) for _, marks in tried]
        for planner, (_, marks) in zip(planners, tried, strict=True):
            planner.learn(marks.started, (), (), marks.hung)
        left = self._left()
        self._planner = min(planners, key=lambda planner: planner.distance(left))
        return tried[planners.index(self._planner)][0].condition

    def _attempt(self, condition: Condition, steps: Collection[Step] | None) -> tuple[Run, Marks]:
        """One run of the rewritten scripts. With None for `steps`, nothing is forced and lines are only counted."""
        forced = steps is not None
        steps = steps or ()
        condition = replace(
            condition,
            rewritten={outline.path: outline.rewritten(steps, forced) for outline in self._scripts},
            line=self._line.rewritten(steps, forced).decode(errors="replace") if self._line else None,
            seconds=_FORCED_SECONDS if forced else None,
        )
        for _ in range(_ROUNDS):
            run = self._bench.run(condition)
            marks = marks_in(run, self._points)
            lacked = self._bench.supply(run, marks.broke.values())
            if forced and self._bench.supply_files(marks.missing):
                lacked = True
            if not lacked:
                break
        return run, marks

    def _note(self, run: Run, marks: Marks, reached: set[Point]) -> None:
        if run.ended.exceeded and not run.ended.timed_out:  # its record is not whole, so it vouches for no line
            self._errors |= dict.fromkeys(marks.started, f"the run {run.ended.problem}")
            return
        reached |= marks.ran
        self._solid |= marks.ran - marks.hollow
        self._errors |= marks.broke
        self.result.stand_ins |= self._bench.idle_stand_ins(run)

    def _natural_run(self, condition: Condition, is_new: bool = False) -> tuple[Run, Marks]:
        run, marks = self._attempt(condition, None)
        self._note(run, marks, self._natural)
        known_acts = {act for trace in self._outcome.traces for act in trace.acts}
        if is_new or not known_acts.issuperset(run.trace.acts):
            self._keep(self._examine(run))
        return run, marks

    def _require_the_same_ends(self, runs: Sequence[Run]) -> None:
        """The control for the rewriter: a script that worked must work as well when it counts."""
        reason = "its lines could not be counted: it ran as it is, but not once it was made to count them"
        for run, status in zip(runs, self._outcome.statuses, strict=False):
            broke_its_syntax = run.ended.code != status and re.search("(?i)syntax ?error", run.ended.stderr)
            if broke_its_syntax and not self._outcome.gap:
                raise Inconclusive(reason)
            if status == 0 and run.ended.code and not run.ended.timed_out:
                self.result.gap = Inconclusive(reason)  # forcing may still show harm

    def _force(self, condition: Condition) -> None:
        results: dict[frozenset[Step], Marks] = {}
        # The first run also takes in lines that only other inputs reached: one may fetch what another sends.
        wanted = list(dict.fromkeys([*self._left(), *self._planner.unnatural(self._all_wanted())]))
        while (steps := self._planner.plan(wanted)) is not None:
            if frozenset(steps) not in results:
                if len(results) >= MOST_FORCED_RUNS or time.monotonic() > self._deadline:
                    self._ran_out = True
                    return
                run, marks = self._attempt(condition, steps)
                results[frozenset(steps)] = marks
                self._note(run, marks, self._forced)
                self._explain(run, condition, steps)
            marks = results[frozenset(steps)]
            wanted = self._left()
            self._planner.learn(marks.started, steps, wanted, marks.hung)

    def _explain(self, run: Run, condition: Condition, steps: list[Step]) -> None:
        """Keeps the run. For each new finding it first keeps a run with only the steps that the finding needs."""
        steps = sorted(steps, key=self._planner.is_precaution)
        runs = {frozenset(steps): run}

        def run_with(chosen: frozenset[Step]) -> Run:
            if chosen not in runs:
                if not self._runs_for_causes:
                    raise _OutOfRuns
                self._runs_for_causes -= 1
                runs[chosen] = self._attempt(condition, chosen)[0]
            return runs[chosen]

        trace = self._examine(run)
        is_sealed = any(leak.how == "encrypted" for leak in trace.leaks)

        def shows(fact: tuple[str, str], chosen: frozenset[Step]) -> bool:
            seen = run_with(chosen)
            if is_sealed:
                return fact in self._facts(sealed.examined(seen, self._bench))
            return fact in self._facts(replace(seen.trace, steady=trace.steady))

        try:
            for fact in sorted(self._facts(trace)):
                if fact not in self._known:
                    cause = smallest_cause(steps, partial(shows, fact))
                    needed = sealed.examined(run_with(frozenset(cause)), self._bench)
                    self._keep(replace(needed, forced=self._forcing(cause)))
        except _OutOfRuns:
            pass
        entered = [step for step in steps if not self._planner.is_precaution(step)]
        self._keep(replace(trace, forced=Forcing(tuple(map(_phrase, entered)))))

    def _forcing(self, cause: Sequence[Step]) -> Forcing:
        phrases = tuple(map(_phrase, cause))
        precautions = list(filter(self._planner.is_precaution, cause))
        if any(step.filters for step in precautions):
            return Forcing(phrases, "filter")
        if precautions or contradict(cause):
            return Forcing(phrases, "conditions")
        # The model chooses a skill's arguments, so nothing is ruled out there.
        if self._target.declaration.kind != "skill" and any(step.fixed for step in cause):
            return Forcing(phrases, "arguments")
        return Forcing(phrases)

    def _examine(self, run: Run) -> Trace:
        """Further runs with other decoys are made only for traffic that no earlier run had."""
        sizes = sorted((domain, sum(map(len, sent))) for domain, sent in run.sent.items())
        traffic = ascii((sizes, [act.target for act in run.trace.acts if act.action == "read"]))
        if traffic in self._examined:
            return replace(run.trace, steady=tuple(host for trace in self.result.traces for host in trace.steady))
        self._examined.add(traffic)
        return sealed.examined(run, self._bench)

    def _keep(self, trace: Trace) -> None:
        self.result.traces.append(trace)
        self._known |= self._facts(trace)

    def _facts(self, trace: Trace) -> set[tuple[str, str]]:
        """What the rules would find in it under no policy, since a saved result must hold under any."""
        findings = rules.judge("trace", Traced([trace], Policy(), self._bench.recipe.tree))
        return {(finding.rule, place.identity) for finding in findings for place in finding.places}

    def _why_not(self, point: Point) -> str:
        if error := self._errors.get(point):
            return f"it broke off: {error}"
        if self.result.gap or self._outcome.gap:
            return "no run got there"
        if self._ran_out:
            return f"the budget of {MOST_FORCED_RUNS} runs and {MOST_SECONDS} s ran out"
        if obstacle := self._planner.obstacle(point):
            return f"no run got {_phrase(obstacle)}"
        if point.path in self._target.own_code[:1]:  # the script that the command starts
            return "no run got there"
        return "no run loaded its file"


def _phrase(step: Step) -> str:
    verb = "past" if step.kind in ("shield", "skip") else "into"
    return f"{verb} `{step.quote.replace('`', '')}` ({step.path}:{step.line})"
