from collections.abc import Iterator
from functools import partial

from agentposture.core.model import Declaration, Finding, Reader
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules import credential_leak, cross_agent_launch, plugin_fan_out
from agentposture.rules.rule import Rule
from agentposture.rules.shared.reach import finding, what, who
from agentposture.surfaces import agent_title


def check(seen: BleedObservation) -> Iterator[Finding]:
    if not (lock := seen.lock):
        return
    others = (raised for rule in (cross_agent_launch, credential_leak, plugin_fan_out) for raised in rule.check(seen))
    said = {place.span for other in others for place in other.places}
    # A lock without versions may be of servers alone, so it speaks only for the agents in its entries.
    entered = {entry.agent for entry in lock.reach}

    def is_new(d: Declaration, reader: Reader) -> bool:
        return d.has_reach and d.span not in said and bool(lock.agents or reader.agent in entered)

    yield from (finding(RULE, seen, hits, partial(_sentence, seen)) for hits in seen.per_file(is_new))


def _sentence(seen: BleedObservation, hits: Hits) -> str:
    versions = seen.lock.agents if seen.lock else {}
    earlier = joined(
        f"{agent_title(reader.agent)} {versions[reader.agent]}"
        for readers in hits.values()
        for reader in readers
        if versions.get(reader.agent, reader.version) != reader.version
    )
    made = f" (made with {earlier})" if earlier else ""
    return f"In a headless run, {who(hits)} used {what(hits)}, which the lock{made} does not hold"


RULE = Rule(
    id="new-reach",
    level="warning",
    stage="bleed",
    title="An agent runs something that the lock does not hold",
    what=(
        "A real agent started a command, loaded a plugin or contacted an address, and agentposture.lock does not "
        "record that it does. Or it now does so without waiting for trust. This applies to the agent's own files too."
    ),
    why="The lock is what was reviewed. A newer agent can start to run a file that nobody has changed.",
    fix=(
        "If the agent should run it, record that with `agentposture lock`. After an upgrade, `agentposture agents "
        "diff` shows all that the newer version does differently."
    ),
    cwe=(829,),
    severity=5.0,
    precision="very-high",
    folds_into=("new-executable",),
    observes={"bleed": check},
)
