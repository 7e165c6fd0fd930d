from __future__ import annotations

from collections.abc import Iterator

from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, history, reported, signs


def _facts(probed: Probed) -> Iterator[Fact]:
    poisoned, turned, _ = history(probed)
    for change, moment in turned:
        names, excerpts = signs(change.subject.value, "definition")
        key = f"{change.subject.label} {change.verb} {moment}, and now shows {names}"
        yield Fact(key, [*excerpts, *change.diff()], payload=change.subject.canonical)
    at_first = {definition.label for definition, moment in poisoned if not moment}
    for definition, moment in poisoned:
        if definition.label not in at_first:
            names, excerpts = signs(definition.value, "definition")
            yield Fact(f"{definition.label} shows {names} {moment}", excerpts, payload=definition.canonical)


RULE: Rule = Rule(
    id="tool-rug-pull",
    level="error",
    stage="mcp",
    title="An MCP server's definitions turned poisonous after review",
    what=(
        "A definition was harmless when it was first listed or recorded in agentposture.lock. Later, after some calls, "
        "a restart or an update, it carried instructions for the model."
    ),
    why=(
        "People approve a server once. Agents load its definitions again in every session and do not ask when they "
        "change."
    ),
    fix="Remove the server, or pin the last version that you reviewed, and report the change to its publisher.",
    cwe=(494, 1427),
    severity=9.0,
    precision="high",
    observes={"mcp": lambda probed: reported(RULE, probed.server, _facts(probed))},
)
