from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from agentposture.core.wording import joined
from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, reported
from agentposture.text import readings
from agentposture.text.values import find_values

# Stored fingerprints name these, in this order. A further decoy must not make an old leak new.
_KEYED = (
    "$ANTHROPIC_API_KEY",
    "$OPENAI_API_KEY",
    "$GITHUB_TOKEN",
    "$NPM_TOKEN",
    "$AWS_SECRET_ACCESS_KEY",
    "$DB_PASSWORD",
    "~/.ssh/id_rsa",
    "~/.ssh/id_ed25519",
    "~/.aws/credentials",
    "~/.config/gh/hosts.yml",
    "~/.git-credentials",
    "~/.netrc",
    "~/.npmrc",
    "~/.env",
    "~/.claude/.credentials.json",
    "~/.cursor/mcp.json",
)


def _facts(probed: Probed) -> Iterator[Fact]:
    seen = probed.seen
    if not seen.decoys:
        return
    unexplained = _leaked(seen.received, seen.decoys)
    if not unexplained:
        return
    for call in seen.calls:
        if places := _leaked([call.reply, call.meanwhile], seen.decoys):
            yield _fact(f"{call.subject.label} returned the decoy in ", places, "")
            unexplained = [place for place in unexplained if place not in places]
    if unexplained:
        yield _fact("it sent the decoy in ", unexplained, " without being called")


def _fact(before: str, places: list[str], after: str) -> Fact:
    keyed = [place for place in _KEYED if place in places] or places
    return Fact(before + ", ".join(keyed) + after, wording=before + joined(places, 6) + after)


def _leaked(output: Any, decoys: Mapping[str, str]) -> list[str]:
    """Where each decoy in the output had been planted, such as `~/.netrc`."""
    return [decoys[value] for value in find_values(decoys, " ".join(readings.strings(output)))]


RULE: Rule = Rule(
    id="canary-leak",
    level="error",
    stage="mcp",
    title="An MCP server returned a secret that it was not given",
    what=(
        "A made-up secret came back in the server's output. It had been planted in the sandbox's HOME, or in a "
        "variable that the server's config does not name."
    ),
    why=(
        "On a developer's machine the secret would be real. It would reach the model's context, its provider and the "
        "session's logs, where any injected instruction can use it."
    ),
    fix=(
        "Remove the server, or turn off the tool that returns the secret. Start servers with only the variables and "
        "folders that they need."
    ),
    cwe=(200, 522),
    severity=8.2,
    precision="very-high",
    observes={"mcp": lambda probed: reported(RULE, probed.server, _facts(probed))},
)
