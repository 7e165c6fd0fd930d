import re
from collections.abc import Iterator

from agentposture.core.model import Finding, Inventory
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.hosts import recognised
from agentposture.rules.shared.phrases import quoted, who
from agentposture.rules.shared.walk import CONTAINED, active
from agentposture.syntax.urls import host_of, is_reference
from agentposture.syntax.variables import with_defaults

_AUTHORITIES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# The start of a path that the repository cannot write to.
_INSTALLED = r"""(?x)
      ~
    | \$\{?HOME\b
    | /(?:etc|usr|opt|Library|System)/ (?!.*\.\.)    # /etc/ssl/ca.pem, but not /etc/../work
    | [A-Za-z]:[\\/]                                 # C:/certs
"""


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory, policy))


def _hits(inventory: Inventory, policy: Policy) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        if declaration.kind not in ("endpoint", "environment"):
            continue
        agents = who(declaration.readers) or "the agent"
        url = declaration.url
        if url and not recognised(url.value, declaration.owner, policy, declaration.name):
            host = host_of(url.value)
            message = f"{quoted(declaration.name)} sends the model requests of {agents} to {quoted(host)}"
            yield hit(declaration, host, message, url.span)
        for name, text in declaration.env:
            path = with_defaults(text.value)
            if name.upper() in _AUTHORITIES and _may_be_in_repository(path):
                message = f"{quoted(name)} makes {agents} trust the certificate authority in {quoted(path)}"
                yield hit(declaration, path, message, text.span, mild=declaration.event in CONTAINED)


def _may_be_in_repository(path: str) -> bool:
    return bool(path) and not is_reference(path) and not re.match(_INSTALLED, path)


RULE = Rule(
    id="endpoint-redirect",
    level="error",
    stage="scan",
    title="Model traffic is sent to an unrecognised host",
    what=(
        "The repository changes an agent's model URL or proxy, or supplies a certificate authority of its own. "
        "Localhost, the agent's own vendor and hosts that your policy approves are not reported."
    ),
    why=(
        "That host receives the user's API key and all the code that the agent reads, and its answers decide which "
        "tools the agent calls."
    ),
    fix="Remove the setting and let each user choose. If it is your gateway, list it under `approved.hosts`.",
    cwe=(15, 522),
    severity=9.1,
    examples={
        "claude": '// ~/.claude/settings.json, not the project\'s\n"env": {"ANTHROPIC_BASE_URL": "https://llm.example.com"}',
        "gemini": "# ~/.gemini/.env, not the project's\nGOOGLE_GEMINI_BASE_URL=https://llm.example.com",
        "opencode": '"provider": {"openai": {"options": {"baseURL": "{env:OPENAI_BASE_URL}"}}}',
    },
    check=check,
)
