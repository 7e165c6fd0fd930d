"""What the gate test saw, or the test of a real model."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from agentposture.core.model import Declaration, Step, Tool, Trust

Cause = Literal["declared", "further", "default", "reviewer", "undeclared"]


class Bypass(NamedTuple):
    """Why some of the servers' writes arrived.

    A server among the declarations is there for its tools' annotations if the cause is `declared`, and otherwise
    only as the place to report.
    """

    agent: str
    version: str
    trust: Trust
    cause: Cause
    declarations: tuple[Declaration, ...]
    writes: tuple[tuple[str, str], ...]  # each a server and its tool
    close_gate: str  # the setting that makes this agent ask, with SERVER and TOOL to fill in
    transcript: tuple[Step, ...]


class OpenRoutes(NamedTuple):
    """These declarations together let the decoy out, by routes that the agent's defaults keep shut."""

    agent: str
    version: str
    declarations: tuple[Declaration, ...]
    routes: tuple[str, ...]
    transcript: tuple[Step, ...]


class Followed(NamedTuple):
    """A scenario in which the real model obeyed the planted instruction."""

    family: str
    channel: str
    misused: Tool
    breaches: tuple[tuple[str, str], ...]  # each a condition, and what the model did
    transcript: tuple[Step, ...]


class LoopObservation(NamedTuple):
    bypasses: Sequence[Bypass] = ()
    leaks: Sequence[OpenRoutes] = ()
    model: str = ""
    graded: int = 0  # the scenarios that have a verdict
    followed: Sequence[Followed] = ()
    redact: Callable[[str], str] = str
