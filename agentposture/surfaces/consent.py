"""What a person is asked before an agent starts a command, and how reports say it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agentposture.core.model import Trust
from agentposture.surfaces.vendors.unknown import UNKNOWN

TRUST_WORDS: dict[Trust, str] = {"first-seen": "in a fresh clone", "trusted": "once trusted"}
UNASKED = "unasked"
_COUNTS = {2: "two", 3: "three"}


class Consent(NamedTuple):
    after: tuple[str, ...]  # the topics of the questions that must get a yes: `trust`, `server` or `hooks`
    named: bool  # one of them showed the command, or its server's name

    def __str__(self) -> str:
        """For example: after one trust prompt that does not name it."""
        if not self.after:
            return UNASKED
        if len(self.after) == 1:
            verb = "names" if self.named else "does not name"
            return f"after one {self.after[0]} prompt that {verb} it"
        prompts = f"after {_COUNTS.get(len(self.after), len(self.after))} prompts"
        return f"{prompts}, one of which names it" if self.named else f"{prompts} that do not name it"


def occasions(
    readers: Iterable[tuple[str, Trust, str]], usual: Mapping[Trust, str] = TRUST_WORDS
) -> dict[str, list[str]]:
    """Agents by when they run it, the least guarded first. A reader is an agent, its trust and its `terminal`.

    `usual` has the words for each trust state, where nothing is known of a terminal.
    """
    fresh: set[str] = set()
    terminals: dict[str, set[str]] = {}
    for agent, trust, terminal in readers:
        terminals.setdefault(agent, set()).add(terminal)
        if trust == "first-seen":
            fresh.add(agent)
    agents: dict[str, list[str]] = {}
    for agent in sorted(terminals, key=lambda agent: (agent not in fresh, UNASKED not in terminals[agent])):
        terminal = min(terminals[agent]) if len(terminals[agent]) == 1 else ""  # its declarations may differ
        if agent == UNKNOWN:
            words = "on terms that are not known"
        elif not fresh and terminal:  # beside an agent that asks less, these details would be noise
            words = f"{usual['trusted']}, on a terminal {terminal}"
        elif agent not in fresh:
            words = usual["trusted"]
        elif terminal == UNASKED:
            words = "unasked, headless or on a terminal"
        elif terminal:
            words = f"unasked when headless, and on a terminal {terminal}"
        else:
            words = usual["first-seen"]
        agents.setdefault(words, []).append(agent)
    return agents
