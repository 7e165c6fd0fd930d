from collections.abc import Iterator

from agentposture.core.model import Declaration, Finding, Plugin, plugin_source
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules.rule import Rule
from agentposture.rules.shared.reach import MOST_LISTED, finding, who


def check(seen: BleedObservation) -> Iterator[Finding]:
    def fans_out(plugin: Declaration, _: object) -> bool:
        is_switch = isinstance(plugin, Plugin) and bool(plugin.enables)
        return is_switch and len({reader.agent for reader in seen.honoured[plugin]}) > 1

    for hits in seen.per_file(fans_out):
        # The lock decides whether to report; the message names every agent, or it would not show a fan-out.
        yield finding(RULE, seen, {plugin: seen.honoured[plugin] for plugin in hits}, _sentence)


def _sentence(hits: Hits) -> str:
    plugins = joined((f"`{plugin.name}`" for plugin in hits), MOST_LISTED)
    are_local = all(source and source.local for source in map(plugin_source, hits))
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
