from __future__ import annotations

from collections.abc import Iterator

from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, reported
from agentposture.rules.shared.tool_access import marked_read_only, named_as_write


def _facts(probed: Probed) -> Iterator[Fact]:
    for listing in probed.seen.listings:
        for tool in listing.tools:
            if marked_read_only(tool.value) and named_as_write(tool.name):
                yield Fact(f"{tool.label} is marked read-only, but is named as a write")
    for call in probed.seen.calls:
        if call.changed and marked_read_only(call.subject.value):
            yield Fact(f"{call.subject.label} is marked read-only, but changed `{call.changed[0]}`", call=call)


RULE: Rule = Rule(
    id="annotation-mismatch",
    level="warning",
    stage="mcp",
    title="An MCP tool that is marked read-only writes",
    what=(
        "A tool with `readOnlyHint: true` is named as a write, is also marked destructive, or changed the scratch "
        "copy of the repository when it was called."
    ),
    why=(
        "Codex and Copilot CLI run tools that are marked read-only without asking, so a false hint removes the "
        "approval prompt."
    ),
    fix=(
        "If you wrote the server, set `readOnlyHint` to false. Otherwise make the agent ask for that tool, and list "
        "it under `write` for its server in the policy."
    ),
    cwe=(345,),
    severity=6.0,
    precision="high",
    observes={"mcp": lambda probed: reported(RULE, probed.server, _facts(probed))},
)
