"""Who gets to a step. Each event that an outsider can cause is played against every `if:` and `needs`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agentposture.core.model import Way
from agentposture.surfaces.workflows.events import Event
from agentposture.surfaces.workflows.expressions import FREE, UNKNOWN, evaluate, expand, truth
from agentposture.surfaces.workflows.routes import PlacedStep, Route, Scoped
from agentposture.syntax import Node

_MOST_CHAINED_JOBS = 50  # through `needs`
_ASKS_WHO = re.compile(
    r"collaborator|membership|/members\b|author_?association"  # a call that asks for a role
    r"|(?:user|actor|repo)s?-permission|permission-check"  # an action that does
    r"|(?:github\.|context\.|github_)actor\W{0,8}(?:[=!]=|in\b)"  # `"$GITHUB_ACTOR" != …`
    r"|iscrossrepository|head\.repo\.(?:fork|full_name)\W{0,8}[=!]=",  # a test for a fork
    re.IGNORECASE,
)


class Outcome(NamedTuple):
    """What becomes of a job or a step under one event."""

    skipped: bool = False
    doubt: str = ""  # if it is not skipped: the name of a gate that could not be judged


_RUNS = Outcome()
_SKIPPED = Outcome(skipped=True)


def way(event: Event, route: Route, at: int) -> Way | None:
    """None if the event does not get to the step at this position."""
    outcomes = [Outcome(doubt=event.doubt)]
    for job in route.jobs:
        outcome = _Jobs(event, job).outcome(job.node)
        if outcome.skipped:
            return None
        outcomes.append(outcome)
    outcome = step_outcome(event, route, route.steps[at])
    if outcome.skipped:
        return None
    outcomes.append(outcome)
    for earlier in route.steps[:at]:
        outcomes.append(_check_of_actor(earlier.step.node))
    return Way(event.trigger, event.span, _combined(outcomes).doubt, event.by_maintainer)


def step_outcome(event: Event, route: Route, step: PlacedStep) -> Outcome:
    jobs = _Jobs(event, route.jobs[-1])
    return _combined([jobs.condition(scope) for scope in (*step.within, step.scope)])


def _combined(outcomes: Sequence[Outcome]) -> Outcome:
    """For gates that must all be passed: skipped if any of them skips, or else with the first doubt."""
    if any(outcome.skipped for outcome in outcomes):
        return _SKIPPED
    for outcome in outcomes:
        if outcome.doubt:
            return outcome
    return _RUNS


def _check_of_actor(step: Node) -> Outcome:
    """In doubt if the step looks at who asks, and so may stop the job."""
    code = "\n".join(value.string for value in (step["uses"], step["run"], step["with"]["script"], *step["env"]))
    may_stop = not step["run"] or re.search(r"\bexit\b|\bfalse\b", code)  # any action can fail
    if may_stop and _ASKS_WHO.search(code):
        return Outcome(doubt=f"the check on line {step.span.line}")
    return _RUNS


class _Jobs:
    """The jobs of one workflow, under one event."""

    def __init__(self, event: Event, job: Scoped) -> None:
        self._event = event
        self._known = job.known
        self._jobs = job.node.document.root["jobs"]
        self._outcomes: dict[str | int, Outcome] = {}  # by job
        self._values: dict[str, object] = {}  # of names such as `needs.check.outputs.allowed`

    def outcome(self, job: Node, depth: int = 0) -> Outcome:
        if job.key not in self._outcomes:
            # This is the answer for a circle, or an endless chain.
            self._outcomes[job.key] = Outcome(doubt="the order of its jobs")
            if depth < _MOST_CHAINED_JOBS:
                self._outcomes[job.key] = self._judge(job, depth)
        return self._outcomes[job.key]

    def _judge(self, job: Node, depth: int) -> Outcome:
        needed = [self._jobs[name.string] for name in job["needs"].as_list if name.string]
        earlier = [self.outcome(node, depth + 1) for node in needed]
        if re.search(r"\b(?:always|failure|cancelled)\(", job["if"].string):  # it runs even if those were skipped
            earlier = []
        outcome = _combined([self.condition(Scoped(job, self._known)), *earlier])
        if outcome.skipped:
            return outcome
        return _combined([outcome, *_other_gates(job, needed)])

    def condition(self, scope: Scoped) -> Outcome:
        written = scope.node["if"]
        source = written.string
        if not source:
            return _RUNS
        if "${{" not in source:  # an `if:` may leave the braces out
            source = "${{" + source + "}}"
        holds = truth(evaluate(expand(source, scope.known), self._value))
        if holds is False:
            return _SKIPPED
        if holds is UNKNOWN:
            file = written.document.path.rpartition("/")[2]
            return Outcome(doubt=f"the `if:` on line {written.key_span.line} of {file}")
        return _RUNS

    def _value(self, name: str) -> object:
        context, _, rest = name.partition(".")
        if context == "github":
            return self._event.value(name)
        if context == "inputs":  # those of a call are written out by now
            return self._event.value(f"github.event.{name}")
        if context in ("secrets", "matrix", "runner"):
            return FREE
        if context != "needs":
            return UNKNOWN
        if name not in self._values:
            self._values[name] = UNKNOWN  # the answer for an output that depends on itself
            self._values[name] = self._of_job(*rest.split("."))
        return self._values[name]

    def _of_job(self, name: str, *fields: str) -> object:
        """The value of `needs.NAME.result` or `needs.NAME.outputs.KEY`. `fields` are the words after the name."""
        job = _child_named(self._jobs, name)
        if job is None:
            return UNKNOWN
        outcome = self.outcome(job)
        asks_for_result = fields == ("result",)
        if outcome.skipped:
            return "skipped" if asks_for_result else ""
        if outcome.doubt:
            return UNKNOWN
        if asks_for_result:
            return FREE
        if len(fields) != 2:
            return UNKNOWN
        _, key = fields
        output = _child_named(job["outputs"], key)
        if not output:
            return UNKNOWN
        return evaluate(expand(output.string, self._known), self._value)


def _other_gates(job: Node, needed: Sequence[Node]) -> list[Outcome]:
    """What may stop a job besides an `if:`. None of it can be judged, so it gives only doubts."""
    outcomes = []
    for node in needed:
        for step in node["steps"]:
            outcomes.append(_check_of_actor(step))
    for node in needed:
        if node["uses"]:
            outcomes.append(Outcome(doubt=f"the job `{node.key}`"))
    if environment := job["environment"]:
        outcomes.append(Outcome(doubt=f"the environment on line {environment.span.line}, which may need approval"))
    return outcomes


def _child_named(parent: Node, name: str) -> Node | None:
    """`name` is in lower case, since expressions ignore case."""
    for child in parent:
        if str(child.key).lower() == name:
            return child
    return None
