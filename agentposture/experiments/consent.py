"""Which of a person's answers does a command wait for, and was it named when they were asked?"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from agentposture.core.model import Inconclusive
from agentposture.experiments.recording import Exchange, Recording
from agentposture.experiments.runner import Setup
from agentposture.surfaces.consent import Consent


@dataclass(frozen=True)
class Sittings:
    """One run for each point at which the person turns from yes to no. The first is all no, and the last all yes."""

    topics: Sequence[str]  # in the order in which they came up
    runs: Sequence[Recording]

    @property
    def dialogue(self) -> Sequence[Exchange]:
        return self.runs[-1].dialogue

    def consent(self, nonces: Collection[str], name: str = "") -> Consent | None:
        """For the command with these canaries, which a question may also call by its `name`. None if it never ran."""
        for agreed, run in enumerate(self.runs):
            if not run.launched.isdisjoint(nonces):
                after = tuple(self.topics[:agreed])
                asked = [exchange for exchange in self.dialogue if exchange.topic in after]
                return Consent(after, any(names(exchange, [*nonces, name]) for exchange in asked))
        return None


def names(exchange: Exchange, words: Collection[str]) -> bool:
    return any(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-]|\.\w)", exchange.screen) for word in words if word)


def sit(run: Callable[[Setup], Recording], setup: Setup, controls: Collection[str]) -> Sittings:
    """`controls` are canaries in the user's own config. Raises Inconclusive unless every run can be relied on."""
    setup = replace(setup, session=replace(setup.session, terminal=True, trust="first-seen"))
    willing = _sound(run(setup))
    if not willing.turns:
        raise Inconclusive("The control never fired: it sent no request to the model.")
    if willing.launched.isdisjoint(controls):
        raise Inconclusive("The control never fired: it started nothing from the user's own config.")
    topics = list(dict.fromkeys(exchange.topic for exchange in willing.dialogue))
    runs = []
    for agreed, topic in enumerate(topics):
        wary = _sound(run(replace(setup, declines=topics[agreed:])))
        if not any(exchange.topic == topic for exchange in wary.dialogue):
            raise Inconclusive(f"It asked about {topic} in one run, and not in the next.")
        runs.append(wary)
    return Sittings(topics, [*runs, willing])


def _sound(recording: Recording) -> Recording:
    if recording.problem:
        raise Inconclusive(f"It {recording.problem}", "error")
    if recording.puzzle:
        raise Inconclusive(f"It {recording.not_understood}")
    return recording
