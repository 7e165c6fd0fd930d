"""What the rules of the `bleed` stage share. Each reports once for a file."""

from collections import Counter, defaultdict
from collections.abc import Callable

from agentposture.core.model import Finding, Place
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules.rule import Rule
from agentposture.surfaces import agent_title

MOST_LISTED = 12


def finding(rule: Rule, seen: BleedObservation, hits: Hits, sentence: Callable[[Hits], str]) -> Finding:
    places: list[Place] = []
    for declaration, readers in hits.items():
        label = f"{declaration.kind} {declaration.name}: {joined(agent_title(reader.agent) for reader in readers)}"
        # A later place leads only when it is new, and then the message should be about it.
        message = f"{sentence({declaration: readers})}." if places else ""
        # The agent is part of the identity: the same line is new if a change brings it to a further agent.
        for audience in sorted(f"{reader.agent}/{reader.trust}" for reader in readers):
            places.append(Place(declaration.span, f"{seen.name_of(declaration)} {audience}", label, message))
    lines = dict.fromkeys(str(declaration.span.line) for declaration in hits)
    where = f", on lines {joined(lines, MOST_LISTED)}" if len(lines) > 1 else ""
    return rule.finding(f"{sentence(hits)}{where}.", *places)


def who(hits: Hits) -> str:
    """Such as: Claude Code 2.1.0 (first-seen and trusted)."""
    states = defaultdict(set)
    for readers in hits.values():
        for reader in readers:
            states[f"{agent_title(reader.agent)} {reader.version}"].add(reader.trust)
    return joined(f"{agent} ({joined(sorted(states[agent]))})" for agent in sorted(states, key=str.lower))


def what(hits: Hits) -> str:
    if len(hits) == 1:
        [only] = hits
        return f"the {only.kind} `{only.name}`"
    kinds = Counter(declaration.kind for declaration in hits)
    return joined(f"{count} {kind}s" if count > 1 else f"1 {kind}" for kind, count in kinds.items())
