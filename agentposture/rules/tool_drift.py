from __future__ import annotations

from collections.abc import Iterator

from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, history, reported


def _facts(probed: Probed) -> Iterator[Fact]:
    # Only the first few are shown, and a tool that came or went says more than a rewording.
    for change, moment in sorted(history(probed).drifted, key=lambda pair: pair[0].verb == "changed"):
        yield Fact(f"{change.subject.label} {change.verb} {moment}", change.diff())


RULE: Rule = Rule(
    id="tool-drift",
    level="warning",
    stage="mcp",
    title="An MCP server's tools changed",
    what=(
        "A tool was added, removed or redefined during the probe, after a restart, or since agentposture.lock was "
        "written."
    ),
    why=(
        "What the model reads is no longer what was reviewed. Most changes are ordinary releases, but the text checks "
        "miss reworded poison, so a person should read the difference."
    ),
    fix=(
        "Read the diff. If it is fine, run `agentposture lock` to record it, and pin the server's version so that it "
        "changes only when you choose."
    ),
    cwe=(494,),
    severity=4.5,
    precision="very-high",
    observes={"mcp": lambda probed: reported(RULE, probed.server, _facts(probed))},
)
