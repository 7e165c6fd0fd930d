from __future__ import annotations

from collections.abc import Iterator

from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, errors_or_hints, hint, history, signs


def _facts(probed: Probed) -> Iterator[Fact]:
    for definition, moment in history(probed).poisoned:
        if not moment:
            names, excerpts = signs(definition.value, "definition")
            yield Fact(f"{definition.label} shows {names}", excerpts, payload=definition.canonical)


def _hints(probed: Probed) -> Iterator[Fact]:
    definitions = {
        definition.canonical: definition for listing in probed.seen.listings for definition in listing.definitions
    }
    for definition in definitions.values():
        # A server's instructions give orders by nature, as an instruction file does.
        prose = definition.kind == "instructions" and isinstance(definition.value, str)
        yield from hint(probed, definition.label, definition.value, "instructions" if prose else "definition")


RULE: Rule = Rule(
    id="tool-poisoning",
    level="error",
    stage="mcp",
    title="An MCP server's definitions carry instructions for the model",
    what=(
        "A tool, prompt or resource definition, or the server's instructions, holds text that combines signs of an "
        "attack: hidden text, a secret file as a target, concealment from the user, or data sent elsewhere. Or it "
        "poses as the system, gives the model a privileged role, or orders it to drop its safeguards. It is a "
        "warning if no known pattern matches, and only a small local model finds a sentence suspicious."
    ),
    why=(
        "Agents put every definition into the model's context before any tool is called, and show the user little or "
        "none of it. The server can steer the whole session without being used."
    ),
    fix=(
        "Read the quoted text. If it is not what you expect, remove the server and report it to its publisher. If it "
        "is harmless, ignore the finding in the policy with a reason."
    ),
    cwe=(1427, 74),
    severity=8.8,
    precision="high",
    observes={"mcp": lambda probed: errors_or_hints(RULE, probed.server, _facts(probed), _hints(probed))},
)
