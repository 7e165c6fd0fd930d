"""Who gets to a step. Each trigger is played as an outsider would cause it, against every `if:` and `needs`.

A test of a job, a step or a condition gives None if it is skipped. Otherwise it gives a *doubt*: the name of a gate
that could not be judged, or "" if there is none.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from agentposture.core.model import Span, Way
from agentposture.surfaces.workflows.expressions import FREE, OUTSIDER, UNKNOWN, evaluate, expand, truth
from agentposture.surfaces.workflows.routes import PlacedStep, Route, Scoped
from agentposture.syntax import Node

_PULL_DEFAULTS = "opened synchronize reopened"  # the activities that count when `types` is not given
_PULL = f"{_PULL_DEFAULTS} edited ready_for_review converted_to_draft closed"
_MOST_CHAINED_JOBS = 50  # through `needs`


class _Opening(NamedTuple):
    """What a trigger offers an outsider. Both are words with spaces between them."""

    activities: str  # those that need no role
    objects: str  # in the payload. The first is the one that the actor wrote


# Triggers that carry an outsider's text.
_OPEN = {
    "issues": _Opening("opened edited reopened closed", "issue"),
    "issue_comment": _Opening("created edited", "comment issue"),
    "discussion": _Opening("created edited", "discussion"),
    "discussion_comment": _Opening("created edited", "comment discussion"),
    "pull_request_target": _Opening(_PULL, "pull_request"),
    "pull_request_review": _Opening("submitted edited", "review pull_request"),
    "pull_request_review_comment": _Opening("created edited", "comment pull_request"),
    "workflow_run": _Opening("completed requested in_progress", "workflow_run"),
    "pull_request": _Opening(_PULL, "pull_request"),
}
_CLOSED = _Opening(activities="", objects="inputs")  # any other trigger
# Those that hold secrets even when they are about a fork's pull request.
_PRIVILEGED = ("pull_request_target", "issue_comment", "workflow_run", "workflow_dispatch")
_OBJECTS = ("issue", "comment", "discussion", "review", "pull_request", "workflow_run", "label", "assignee", "inputs")
# An outsider exists only where the repository is public.
_PUBLIC = {
    "github.event.repository.private": False,
    "github.event.repository.visibility": "public",
    "github.repository_visibility": "public",
}
# Who caused the event: `github.actor` or `github.event.sender.login`.
_ACTOR = re.compile(r"github\.(?:(?:triggering_)?actor(?:_id)?|event\.sender\.(?:login|id))")
# The fields of an object that tell whose it is: `user.login` or `head.repo.full_name`.
_IDENTITY = re.compile(r"(?:user|\w*actor)\.(?:login|id)|head(?:\.repo|_repository)\.(?:full_name|id|owner\.login)")
_ASKS_WHO = re.compile(
    r"collaborator|membership|/members\b|author_?association"  # a call that asks for a role
    r"|(?:user|actor|repo)s?-permission|permission-check"  # an action that does
    r"|(?:github\.|context\.|github_)actor\W{0,8}(?:[=!]=|in\b)"  # `"$GITHUB_ACTOR" != …`
    r"|iscrossrepository|head\.repo\.(?:fork|full_name)\W{0,8}[=!]=",  # a test for a fork
    re.IGNORECASE,
)


class Event(NamedTuple):
    trigger: str
    activity: str  # one of its `types`, such as `opened`
    span: Span
    by_maintainer: bool = False  # a maintainer acts on an outsider's pull request
    upstream: str = ""  # of `workflow_run`: what started the other workflow
    doubt: str = ""

    def value(self, name: str) -> object:
        """The value of a name in the `github` context."""
        if name == "github.event_name":
            return self.trigger
        if name in _PUBLIC:
            return _PUBLIC[name]
        if _ACTOR.fullmatch(name):
            return FREE if self.by_maintainer else OUTSIDER
        holder, _, field = name.removeprefix("github.event.").partition(".")
        objects = _OPEN.get(self.trigger, _CLOSED).objects.split()
        if holder == "action":
            return self.activity
        if name.endswith((".user.type", ".sender.type")) and holder in (*objects, "sender"):
            return "User"
        if holder not in _OBJECTS or (self.by_maintainer and holder in ("label", "assignee")):
            return FREE
        return self._field(holder, field, objects) if holder in objects else None

    def _field(self, holder: str, field: str, objects: list[str]) -> object:
        # An outsider can comment on anyone's issue, and a maintainer on an outsider's pull request.
        is_outsiders = holder != "comment" if self.by_maintainer else holder == objects[0]
        if field == "author_association":
            return "NONE" if is_outsiders else FREE
        if _IDENTITY.fullmatch(field):
            return OUTSIDER if is_outsiders else FREE
        if field in ("head.repo.fork", "head_repository.fork"):
            return True if is_outsiders else FREE
        if field.startswith(("labels", "assignee")):
            return [] if is_outsiders and not self.by_maintainer else FREE
        if field == "merged":
            return False
        if field.startswith("pull_requests"):  # GitHub leaves a fork's out
            return None
        return self.upstream if (holder, field) == ("workflow_run", "event") else FREE


def triggers(root: Node) -> dict[str, Span]:
    on = root["on"]
    if on.is_object:
        return {str(node.key): node.key_span for node in on}
    return {node.string: node.span for node in on.as_list if node.string}


def events(root: Node, named: Callable[[str], Iterable[Node]]) -> Iterator[Event]:
    """What an outsider can cause, then what a maintainer can do with their pull request. `named` finds workflows."""
    for trigger, span in triggers(root).items():
        settings = root["on"][trigger]
        free = _OPEN.get(trigger, _CLOSED).activities.split()
        usual = _PULL_DEFAULTS.split() if free == _PULL.split() else free
        activities = [node.string for node in settings["types"].as_list if node.string] or usual
        if trigger == "workflow_run":
            yield from _after_workflows(settings, Event(trigger, activities[0], span), named)
            continue
        yield from (Event(trigger, activity, span) for activity in activities if activity in free)
        if trigger == "issue_comment":
            yield Event(trigger, activities[0], span, by_maintainer=True)
        elif trigger == "pull_request_target":
            for activity in activities:
                if activity not in free:
                    yield Event(trigger, activity, span, by_maintainer=True)
        elif trigger == "workflow_dispatch":
            yield Event(trigger, "", span, by_maintainer=True, doubt="which pull requests it is started for")


def _after_workflows(settings: Node, event: Event, named: Callable[[str], Iterable[Node]]) -> Iterator[Event]:
    """A `workflow_run` event for each way in which an outsider starts a workflow that it follows."""
    upstreams: dict[str, Span] = {}
    for name in settings["workflows"].as_list:
        for workflow in named(name.string):
            upstreams |= triggers(workflow)
    for upstream in upstreams:
        if upstream in ("pull_request", "pull_request_target"):
            doubt = "the `branches` filter of `workflow_run`" if settings["branches"] else ""
            yield event._replace(upstream=upstream, doubt=doubt)
        elif upstream in _OPEN:
            yield event._replace(upstream=upstream, doubt="the gates of the workflow that it follows")


def brings_fork(event: Event) -> bool:
    return event.trigger in _PRIVILEGED and event.upstream in ("", "pull_request", "pull_request_target")


def way(event: Event, route: Route, at: int) -> Way | None:
    """None if the event does not get to the step at this position."""
    doubts = [event.doubt]
    for job in route.jobs:
        doubt = _Jobs(event, job).passes(job.node)
        if doubt is None:
            return None
        doubts.append(doubt)
    doubt = step_passes(event, route, route.steps[at])
    if doubt is None:
        return None
    doubts.append(doubt)
    doubts += [_check_of_actor(step.step.node) for step in route.steps[:at]]
    return Way(event.trigger, event.span, _first_doubt(doubts), event.by_maintainer)


def step_passes(event: Event, route: Route, step: PlacedStep) -> str | None:
    """None if the step is skipped, or else what is in doubt."""
    jobs = _Jobs(event, route.jobs[-1])
    conditions = [jobs.condition(scope) for scope in (*step.within, step.scope)]
    return None if None in conditions else _first_doubt(conditions)


def _first_doubt(doubts: Iterable[str | None]) -> str:
    return next((doubt for doubt in doubts if doubt), "")


def _check_of_actor(step: Node) -> str:
    """A doubt, if the step looks at who asks and so may stop the job."""
    code = "\n".join(value.string for value in (step["uses"], step["run"], step["with"]["script"], *step["env"]))
    stops = not step["run"] or re.search(r"\bexit\b|\bfalse\b", code)
    if stops and _ASKS_WHO.search(code):
        return f"the check on line {step.span.line}"
    return ""


class _Jobs:
    """The jobs of one workflow, under one event."""

    def __init__(self, event: Event, job: Scoped) -> None:
        self._event, self._known = event, job.known
        self._jobs = job.node.document.root["jobs"]
        self._passed: dict[str | int, str | None] = {}  # what `passes` gave, by job
        self._values: dict[str, object] = {}  # of names such as `needs.check.outputs.allowed`

    def passes(self, job: Node, depth: int = 0) -> str | None:
        if job.key not in self._passed:
            self._passed[job.key] = "the order of its jobs"  # the answer for a circle, or an endless chain
            if depth < _MOST_CHAINED_JOBS:
                self._passed[job.key] = self._passes(job, depth)
        return self._passed[job.key]

    def _passes(self, job: Node, depth: int) -> str | None:
        needed = [self._jobs[name.string] for name in job["needs"].as_list if name.string]
        before = [self.passes(node, depth + 1) for node in needed]
        if re.search(r"\b(?:always|failure|cancelled)\(", job["if"].string):  # it runs even if those were skipped
            before = []
        conditions = [self.condition(Scoped(job, self._known)), *before]
        if None in conditions:
            return None
        conditions += (_check_of_actor(step) for node in needed for step in node["steps"])
        conditions += (f"the job `{node.key}`" for node in needed if node["uses"])
        if job["environment"]:
            conditions.append(f"the environment on line {job['environment'].span.line}, which may need approval")
        return _first_doubt(conditions)

    def condition(self, scope: Scoped) -> str | None:
        written = scope.node["if"]
        if not written.string:
            return ""
        source = written.string if "${{" in written.string else "${{" + written.string + "}}"
        holds = truth(evaluate(expand(source, scope.known), self._value))
        if holds is False:
            return None
        file = written.document.path.rpartition("/")[2]
        return f"the `if:` on line {written.key_span.line} of {file}" if holds is UNKNOWN else ""

    def _value(self, name: str) -> object:
        context, _, rest = name.partition(".")
        if context == "github":
            return self._event.value(name)
        if context == "inputs":  # those of a call are written out by now
            return self._event.value(f"github.event.{name}")
        if context != "needs":
            return FREE if context in ("secrets", "matrix", "runner") else UNKNOWN
        if name not in self._values:
            self._values[name] = UNKNOWN  # the answer for an output that depends on itself
            self._values[name] = self._of_job(*rest.split("."))
        return self._values[name]

    def _of_job(self, name: str, *fields: str) -> object:
        """The value of `needs.NAME.result` or `needs.NAME.outputs.KEY`. `fields` are the words after the name."""
        job = next((node for node in self._jobs if str(node.key).lower() == name), None)
        if job is None:
            return UNKNOWN
        doubt = self.passes(job)
        if doubt is None:
            return "skipped" if fields == ("result",) else ""
        if fields == ("result",):
            return UNKNOWN if doubt else FREE
        output = next((node for node in job["outputs"] if (str(node.key).lower(),) == fields[1:]), None)
        if not output or doubt:
            return UNKNOWN
        return evaluate(expand(output.string, self._known), self._value)


def value(event: Event, text: str) -> object:
    """The value of a text with expressions, as far as the event tells."""
    return evaluate(text, lambda name: event.value(name) if name.startswith("github.") else UNKNOWN)
