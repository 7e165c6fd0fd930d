from collections.abc import Iterator

from agentposture.core.model import Finding
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules.rule import Rule
from agentposture.rules.shared.reach import MOST_LISTED, finding, who


def check(seen: BleedObservation) -> Iterator[Finding]:
    for hits in seen.per_file(lambda d, _: bool(d.enables) and len({r.agent for r in seen.honoured[d]}) > 1):
        # The lock decides whether to report; the message names every agent, or it would not show a fan-out.
        yield finding(RULE, seen, {d: seen.honoured[d] for d in hits}, _sentence)


def _sentence(hits: Hits) -> str:
    plugins = joined((f"`{d.name}`" for d in hits), MOST_LISTED)
    are_local = all(plugin.source and plugin.source.local for plugin in hits)
    stand_in = "" if are_local else ", with a stand-in for what is remote"
    return f"In headless runs, enabling {plugins} armed {who(hits)}{stand_in}"


RULE = Rule(
    id="plugin-fan-out",
    level="warning",
    stage="bleed",
    title="One enabled plugin is loaded by several agents",
    what=(
        "The repository enables a plugin once, and two or more real agents loaded it with no install step. If the "
        "plugin lives outside the repository, a harmless one took its place."
    ),
    why=(
        "One decision, made with one agent in mind, gives the plugin's author hooks, servers and instructions in all "
        "of them."
    ),
    fix=(
        "If every named agent should load it, pin its source to a commit and accept it with `agentposture lock`. "
        "Otherwise enable it in the user settings of the agent that needs it."
    ),
    cwe=(829, 441),
    severity=5.5,
    precision="very-high",
    observes={"bleed": check},
)
