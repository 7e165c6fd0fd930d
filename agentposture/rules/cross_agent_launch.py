from collections.abc import Iterator

from agentposture.core.model import Declaration, Finding, Reader
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules.rule import Rule
from agentposture.rules.shared.reach import finding, what, who
from agentposture.surfaces import agent_title


def check(seen: BleedObservation) -> Iterator[Finding]:
    return (finding(RULE, seen, hits, _sentence) for hits in seen.per_file(_is_launched_by_another))


def _is_launched_by_another(declaration: Declaration, reader: Reader) -> bool:
    return reader.evidence == "launched" and declaration.executes and declaration.is_foreign(reader.agent)


def _sentence(hits: Hits) -> str:
    owners = joined(agent_title(declaration.owner) for declaration in hits)
    return f"In a headless run, {who(hits)} started {what(hits)} written for {owners}"


RULE = Rule(
    id="cross-agent-launch",
    level="warning",
    stage="bleed",
    title="An agent runs commands from another agent's file",
    what=(
        "A real agent started a hook, server or other command from a file that was written for a different agent. A "
        "harmless command took the place of yours."
    ),
    why=(
        "The file was reviewed with one agent in mind. The other has its own approval rules, passes different input "
        "to a hook, and may ignore the settings that were meant to confine the command."
    ),
    fix=(
        "If every named agent should run these commands, record that with `agentposture lock`, and only changes are "
        "reported after that. Otherwise move them to a place that only their agent reads, such as its user settings."
    ),
    cwe=(829, 441),
    severity=6.0,
    precision="very-high",
    observes={"bleed": check},
)
