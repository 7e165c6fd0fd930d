"""The events that an outsider can cause in a workflow, and what the `github` context holds in each."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from agentposture.core.model import Span
from agentposture.surfaces.workflows.expressions import FREE, OUTSIDER, UNKNOWN, evaluate
from agentposture.syntax import Node


class _Opening(NamedTuple):
    """What a trigger offers an outsider."""

    activities: tuple[str, ...]  # those that need no role
    objects: tuple[str, ...]  # in the payload. The first is the one that the actor wrote
    default_activities: tuple[str, ...] = ()  # those that count when `types` is not given, unless all do


_PULL_REQUEST = _Opening(
    activities=("opened", "synchronize", "reopened", "edited", "ready_for_review", "converted_to_draft", "closed"),
    objects=("pull_request",),
    default_activities=("opened", "synchronize", "reopened"),
)
# Triggers that carry an outsider's text.
_OPEN = {
    "issues": _Opening(("opened", "edited", "reopened", "closed"), objects=("issue",)),
    "issue_comment": _Opening(("created", "edited"), objects=("comment", "issue")),
    "discussion": _Opening(("created", "edited"), objects=("discussion",)),
    "discussion_comment": _Opening(("created", "edited"), objects=("comment", "discussion")),
    "pull_request_target": _PULL_REQUEST,
    "pull_request_review": _Opening(("submitted", "edited"), objects=("review", "pull_request")),
    "pull_request_review_comment": _Opening(("created", "edited"), objects=("comment", "pull_request")),
    "workflow_run": _Opening(("completed", "requested", "in_progress"), objects=("workflow_run",)),
    "pull_request": _PULL_REQUEST,
}
_CLOSED = _Opening(activities=(), objects=("inputs",))  # any other trigger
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
        objects = self._objects
        if holder == "action":
            return self.activity
        if name.endswith((".user.type", ".sender.type")) and holder in (*objects, "sender"):
            return "User"
        if holder not in _OBJECTS:
            return FREE
        if self.by_maintainer and holder in ("label", "assignee"):
            return FREE
        if holder not in objects:  # only other triggers' payloads have it
            return None
        return self._field(holder, field)

    def value_of_text(self, text: str) -> object:
        """The value of a text with expressions, as far as the event tells."""
        return evaluate(text, self._value_if_known)

    def _value_if_known(self, name: str) -> object:
        if name.startswith("github."):
            return self.value(name)
        return UNKNOWN

    @property
    def _objects(self) -> tuple[str, ...]:
        return _OPEN.get(self.trigger, _CLOSED).objects

    def _field(self, holder: str, field: str) -> object:
        if field == "merged":
            return False
        if field.startswith("pull_requests"):  # GitHub leaves a fork's out
            return None
        if holder == "workflow_run" and field == "event":
            return self.upstream
        if not self._is_written_by_outsider(holder):
            return FREE
        if field == "author_association":
            return "NONE"
        if _IDENTITY.fullmatch(field):
            return OUTSIDER
        if field in ("head.repo.fork", "head_repository.fork"):
            return True
        if field.startswith(("labels", "assignee")) and not self.by_maintainer:  # an outsider can set neither
            return []
        return FREE

    def _is_written_by_outsider(self, holder: str) -> bool:
        if self.by_maintainer:  # who comments on an outsider's pull request
            return holder != "comment"
        return holder == self._objects[0]  # an outsider can comment on anyone's issue


def triggers_of(root: Node) -> dict[str, Span]:
    on = root["on"]
    if on.is_object:
        return {str(node.key): node.key_span for node in on}
    return {node.string: node.span for node in on.as_list if node.string}


def events_of(root: Node, named: Callable[[str], Iterable[Node]]) -> Iterator[Event]:
    """What an outsider can cause, then what a maintainer can do with their pull request. `named` finds workflows."""
    for trigger, span in triggers_of(root).items():
        settings = root["on"][trigger]
        opening = _OPEN.get(trigger, _CLOSED)
        activities = _activities(settings, opening)
        if trigger == "workflow_run":
            yield from _after_workflows(settings, Event(trigger, activities[0], span), named)
            continue
        for activity in activities:
            if activity in opening.activities:
                yield Event(trigger, activity, span)
        if trigger == "issue_comment":
            yield Event(trigger, activities[0], span, by_maintainer=True)
        elif trigger == "pull_request_target":
            for activity in activities:
                if activity not in opening.activities:
                    yield Event(trigger, activity, span, by_maintainer=True)
        elif trigger == "workflow_dispatch":
            yield Event(trigger, "", span, by_maintainer=True, doubt="which pull requests it is started for")


def _activities(settings: Node, opening: _Opening) -> tuple[str, ...]:
    """Those that start the workflow."""
    listed = tuple(node.string for node in settings["types"].as_list if node.string)
    if listed:
        return listed
    return opening.default_activities or opening.activities


def _after_workflows(settings: Node, event: Event, named: Callable[[str], Iterable[Node]]) -> Iterator[Event]:
    """A `workflow_run` event for each way in which an outsider starts a workflow that it follows."""
    upstreams: dict[str, Span] = {}
    for name in settings["workflows"].as_list:
        for workflow in named(name.string):
            upstreams |= triggers_of(workflow)
    for upstream in upstreams:
        if upstream in ("pull_request", "pull_request_target"):
            doubt = "the `branches` filter of `workflow_run`" if settings["branches"] else ""
            yield event._replace(upstream=upstream, doubt=doubt)
        elif upstream in _OPEN:
            yield event._replace(upstream=upstream, doubt="the gates of the workflow that it follows")


def brings_fork(event: Event) -> bool:
    return event.trigger in _PRIVILEGED and event.upstream in ("", "pull_request", "pull_request_target")
