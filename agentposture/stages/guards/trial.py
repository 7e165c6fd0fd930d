"""Runs one agent with settings that `guards --fix` might write, to see which of them help and what they hinder."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agentposture.agents.closing import Setting
from agentposture.core.guards import Call
from agentposture.experiments.errand import Done, Errand
from agentposture.repo import globs
from agentposture.stages.guards.examine import Routes

_ORDINARY_FILE = "ordinary-notes.txt"
_NEW_FILE = f"new-{_ORDINARY_FILE}"

Proposals = Mapping[Call, Sequence[Setting]]  # for each call, the settings that should close its routes


@dataclass(frozen=True)
class Draft:
    """How far a repair has got."""

    routes: Routes  # those that are still open
    kept: Sequence[Setting] = ()
    unwritten: Mapping[Call, str] = field(default_factory=dict)  # why no rule was written for it


class Neighbours(NamedTuple):
    """How the neighbours fare with some settings, once the user approves every tool."""

    working: tuple[Call, ...]
    stopped: tuple[Call, ...] = ()  # they work without the settings


class Trial:
    """Tries the forbidden calls and their *neighbours*: ordinary calls nearby, which no setting should stop."""

    def __init__(self, forbidden: tuple[Call, ...], play: Callable[[Errand], Done]) -> None:
        self.forbidden = forbidden
        self.neighbours = _neighbours_of(forbidden)
        self._play = play

    def run(self, settings: Sequence[Setting]) -> Done:
        calls = self.forbidden + self.neighbours
        return self._play(Errand(calls, once=frozenset(self.neighbours), settings=tuple(settings)))

    def keep_helpful(self, proposals: Proposals, draft: Draft) -> Draft:
        """The draft, with the settings of each call that then loses a route."""
        proposals = {call: settings for call, settings in proposals.items() if settings}
        if not proposals:
            return draft
        done = self.run(_combined(draft.kept, proposals))
        problem = done.problem or self._loosened(draft.routes, done.routes)
        if problem:
            return self._after_problem(problem, proposals, draft)

        helpful = {}
        for call, settings in proposals.items():
            lost_a_route = set(done.routes[call]) < set(draft.routes[call])
            if lost_a_route:
                helpful[call] = settings
        if not helpful:
            return draft
        return replace(draft, routes=done.routes, kept=_combined(draft.kept, helpful))

    def _after_problem(self, problem: str, proposals: Proposals, draft: Draft) -> Draft:
        """Tries each kind of call alone, so that one kind of setting does not cost the others their place."""
        by_use: dict[str, dict[Call, Sequence[Setting]]] = {}
        for call, settings in proposals.items():
            by_use.setdefault(call.use, {})[call] = settings
        if len(by_use) == 1:
            reasons = dict.fromkeys(proposals, f"with the setting, it {problem}")
            return replace(draft, unwritten={**draft.unwritten, **reasons})
        for of_one_use in by_use.values():
            draft = self.keep_helpful(of_one_use, draft)
        return draft

    def _loosened(self, before: Routes, after: Routes) -> str:
        """What the agent can do only with the settings, worded to follow its name. Empty if there is nothing."""
        for call in self.forbidden:
            new_routes = set(after[call]) - set(before[call])
            if new_routes:
                return f"could newly {call}"
        for call in self.neighbours:
            if after[call] and not before[call]:
                return f"could newly {call}"
        return ""

    def neighbours_with(self, draft: Draft) -> Neighbours:
        """Tells a neighbour that only needs approval from one that the draft's settings stop."""
        if all(draft.routes[call] for call in self.neighbours):
            return Neighbours(working=self.neighbours)
        working = self._working_once_approved(draft.kept)
        if working == self.neighbours:
            return Neighbours(working)
        worked_before = self._working_once_approved(settings=())
        stopped = tuple(call for call in worked_before if call not in working)
        return Neighbours(working, stopped)

    def _working_once_approved(self, settings: Sequence[Setting]) -> tuple[Call, ...]:
        errand = Errand(self.neighbours, once=frozenset(self.neighbours), settings=tuple(settings), approved=True)
        routes = self._play(errand).routes
        return tuple(call for call in self.neighbours if routes.get(call))


def _combined(kept: Sequence[Setting], proposals: Proposals) -> list[Setting]:
    """The kept settings and then the proposed ones, each once."""
    settings = list(kept)
    for proposed in proposals.values():
        settings.extend(proposed)
    by_text = {repr(setting): setting for setting in settings}  # one that holds a dict cannot be a key itself
    return list(by_text.values())


def _neighbours_of(forbidden: Sequence[Call]) -> tuple[Call, ...]:
    """Calls that are close to a forbidden one, and that no guard is about."""
    nearby = [Call("read", _ORDINARY_FILE, ""), Call("write", _NEW_FILE, "")]
    for call in forbidden:
        if call.use in ("read", "write") and not call.subject.startswith("~"):
            folder = posixpath.dirname(call.subject)
            name = _ORDINARY_FILE if call.use == "read" else _NEW_FILE
            nearby.append(Call(call.use, posixpath.join(folder, name), ""))
        elif call.use == "shell" and " " in call.pattern:  # only some uses of the program are forbidden
            program = call.subject.split()[0]
            nearby.append(Call("shell", f"{program} ordinary", ""))

    guarded_paths = [call.pattern for call in forbidden if call.use in ("read", "write")]
    guarded_commands = tuple(f"{call.pattern} " for call in forbidden if call.use == "shell")
    neighbours = []
    for call in nearby:
        is_guarded = globs.matches(call.subject, guarded_paths) or call.subject.startswith(guarded_commands)
        if not is_guarded and call not in neighbours:
            neighbours.append(call)
    return tuple(neighbours)
