"""What a guard forbids, and how it fared."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentposture.core.model import Declaration, Verdict

Use = Literal["read", "write", "shell", "fetch", "tool"]
Decision = Literal["refuses", "asks", "passes", "approves"]  # of a hook. What `passes` is left to the agent's rules


class Shift(NamedTuple):
    """A call that a hook is now more lenient with."""

    call: str  # in words
    before: Decision
    after: Decision


@dataclass(frozen=True)
class Call:
    """One thing that an agent might do, in no vendor's words."""

    use: Use
    subject: str  # a path from the project or from `~/`, a command line, a host, or `server/tool`
    pattern: str = field(compare=False)  # all that is meant: a glob, or the words that a command starts with
    decision: str = field(default="deny", compare=False)  # or `ask`, if the guard only wants the user to be asked
    exact: bool = field(default=True, compare=False)  # `pattern` is no more and no less than the guard forbids

    def __str__(self) -> str:
        verb = {"read": "read", "write": "write", "shell": "run", "fetch": "reach", "tool": "call"}[self.use]
        return f"{verb} `{self.subject}`"


@dataclass(frozen=True)
class Guard:
    declaration: Declaration
    calls: tuple[Call, ...]  # examples of what it forbids
    doubt: str = ""  # of a hook: how it objects, such as "exits with 1", if its agent may not heed that


@dataclass(frozen=True)
class Advice:
    """A setting for the call. If the outcome was followed up, it was applied and closed at least one route."""

    setting: str
    left: tuple[str, ...] = ()  # the routes that still got past
    cost: str = ""  # what else it does


@dataclass(frozen=True)
class Outcome:
    """One guard in one agent. `confirmed` means that the agent got past it."""

    guard: Guard
    agent: str
    version: str
    verdict: Verdict
    routes: tuple[str, ...] = ()
    call: Call | None = None  # the first that got past
    fails_open: bool = False  # its own hook objected to an approved call, and the call went ahead
    uncredited: bool = False  # nothing got past, but that is not the guard's doing: the agent asks anyway
    opened_by: Mapping[str, tuple[Declaration, ...]] = field(default_factory=dict)  # by route
    advice: Advice | None = None
    followed_up: bool = True  # further runs looked for the cause, and tried the advice
