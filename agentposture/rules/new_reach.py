from collections.abc import Iterator
from functools import partial

from agentposture.core.model import Declaration, Finding, Reader, Span
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules import credential_leak, cross_agent_launch, plugin_fan_out
from agentposture.rules.rule import Rule
from agentposture.rules.shared.reach import finding, what, who
from agentposture.surfaces import agent_title


def check(seen: BleedObservation) -> Iterator[Finding]:
    lock = seen.lock
    if not lock:
        return
    reported = _reported_by_other_rules(seen)
    agents_in_entries = {entry.agent for entry in lock.reach}

    def is_new(declaration: Declaration, reader: Reader) -> bool:
        if not declaration.has_reach or declaration.span in reported:
            return False
        # A lock without versions may be of servers alone, so it speaks only for the agents in its entries.
        return bool(lock.agents) or reader.agent in agents_in_entries

    for hits in seen.per_file(is_new):
        yield finding(RULE, seen, hits, partial(_sentence, seen))


def _reported_by_other_rules(seen: BleedObservation) -> set[Span]:
    spans: set[Span] = set()
    for rule in (cross_agent_launch, credential_leak, plugin_fan_out):
        for other in rule.check(seen):
            spans.update(place.span for place in other.places)
    return spans


def _sentence(seen: BleedObservation, hits: Hits) -> str:
    locked_versions = seen.lock.agents if seen.lock else {}
    earlier = []
    for readers in hits.values():
        for reader in readers:
            locked = locked_versions.get(reader.agent, reader.version)
            if locked != reader.version:
                earlier.append(f"{agent_title(reader.agent)} {locked}")
    made = f" (made with {joined(earlier)})" if earlier else ""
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
