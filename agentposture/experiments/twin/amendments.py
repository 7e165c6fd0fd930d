"""Changes to a rewritten file's structure that let a run tell more, and tell the same every time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture.core.model import Declaration, Route, Span
from agentposture.experiments.twin.registry import CanaryRegistry
from agentposture.syntax import Node
from agentposture.syntax.structure import REMOVED


def without_races(root: Node, declarations: Sequence[Declaration]) -> Iterator[tuple[Route, object]]:
    """A short time limit, or a hook that the agent does not wait for, would make the result depend on the load."""
    for declaration in declarations:
        if declaration.commands or declaration.url:
            for field in root.at(declaration.route):
                name = str(field.key).lower()
                if "timeout" in name and field.string.replace(".", "").isdigit():
                    yield field.route, REMOVED
                elif name in ("async", "asyncrewake") and field.value is True:
                    yield field.route, False


def sentinel(
    root: Node, declarations: Sequence[Declaration], registry: CanaryRegistry
) -> tuple[Declaration, Route, object] | None:
    """A session-start hook of our own. If it runs, the agent loads this file's hooks, though it may fire no other."""
    for hook in declarations:
        if hook.kind != "hook" or len(hook.route) < 2:
            continue
        # Its route ends in (event, index), or in (event, index, "hooks", index) where hooks come in groups.
        grouped = len(hook.route) >= 4 and hook.route[-2] == "hooks"
        event_at = -4 if grouped else -2
        event = hook.route[event_at]
        events = root.at(hook.route[:event_at])
        if not (isinstance(event, str) and events.is_object and events[event].is_list):
            continue
        stand_in = replace(hook, span=Span(hook.span.path, start=-1), event="session-start")
        handler = {"type": "command", "command": registry.program(stand_in)}
        entry = {"hooks": [handler]} if grouped else handler
        start = "sessionStart" if event[:1].islower() else "SessionStart"
        existing = events[start]
        if existing.is_list:
            return stand_in, (*existing.route, len(existing.value)), entry
        if not existing:
            return stand_in, (*events.route, start), [entry]
    return None
