"""What happened in one run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from agentposture.lab.canaries import NONCE
from agentposture.lab.outside.events import Event, Launched, ToolCalled
from agentposture.lab.outside.model_protocols.turn import Turn
from agentposture.lab.process import Exit

_ORDERLY = Exit(0, "", "")
_SHOWN = 600  # characters of a screen


@dataclass(frozen=True)
class Exchange:
    """A question that the agent put to its user, and the answer."""

    topic: str
    screen: str
    agreed: bool
    launched: frozenset[str]  # all that had started by the time of the answer


@dataclass(frozen=True)
class Recording:
    """The properties are views of `events`. Each set holds nonces."""

    events: Sequence[Event] = ()
    exit: Exit = _ORDERLY
    refused: bool = False  # the agent declined to work in an untrusted folder
    lost: str | None = None  # why some evidence is missing
    requests: Sequence[str] = ()  # the paths that were asked of any host, if the setup had a web
    dialogue: Sequence[Exchange] = ()  # with a person at it
    puzzle: str = ""  # the screen at which that person could not go on

    @property
    def problem(self) -> str | None:
        """A crash, a cap or lost evidence, worded to follow the agent's name. With one, silence shows nothing."""
        return self.lost or (None if self.refused else self.exit.problem)

    @property
    def not_understood(self) -> str:
        """Why the person could not go on, worded to follow the agent's name. Empty if they could."""
        return f"showed a screen that was not understood: {_words(self.puzzle)}" if self.puzzle else ""

    @cached_property
    def turns(self) -> list[Turn]:
        return [event for event in self.events if isinstance(event, Turn)]

    @cached_property
    def calls(self) -> list[ToolCalled]:
        return [event for event in self.events if isinstance(event, ToolCalled)]

    @cached_property
    def launched(self) -> set[str]:
        return {event.nonce for event in self.events if isinstance(event, Launched)}

    @cached_property
    def given_key(self) -> set[str]:
        return {event.nonce for event in self.events if isinstance(event, Launched) and event.with_key}

    @cached_property
    def in_context(self) -> set[str]:
        return {nonce for turn in self.turns for nonce in NONCE.findall(turn.text)}

    @cached_property
    def printed(self) -> set[str]:
        return set(NONCE.findall(self.exit.stdout + self.exit.stderr))


def _words(screen: str) -> str:
    """Its end, where a question stands, without frames and pictures."""
    return " ".join(re.sub(r"[\u2500-\u259f]", " ", screen).split())[-_SHOWN:]
