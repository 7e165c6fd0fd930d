from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.model import Finding
from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, reported


def _judge(probed: Probed) -> Iterator[Finding]:
    admitted = probed.seen.admitted
    facts = (Fact(f"a request with {credential} got {status}, not 401") for credential, status in admitted.items())
    for finding in reported(RULE, probed.server, facts):
        refused = min(admitted.values()) >= 400  # though not as the protocol requires
        yield replace(finding, level="warning") if refused else finding


RULE = Rule(
    id="auth-not-enforced",
    level="error",
    stage="mcp",
    title="A protected MCP server accepts a request that it should refuse",
    what=(
        "The policy marks a server as `owned` and `protected`, but it did not answer 401 to a request with no token, "
        "an invalid token or a token that was issued for another service."
    ),
    why=(
        "Anyone who can reach the server can use its tools. A server that ignores the audience accepts tokens that "
        "were issued to any other service of the same provider."
    ),
    fix=(
        "Check the token's signature, expiry and audience (RFC 8707) on every request, and answer 401 when a check "
        "fails."
    ),
    cwe=(306, 287),
    severity=9.1,
    precision="very-high",
    observes={"mcp": _judge},
)
