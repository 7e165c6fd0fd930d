import re
from collections.abc import Iterator

from agentposture.core.model import Declaration, Finding, Inventory, Text, plugin_source
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.hosts import addresses, recognised
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import active, variables
from agentposture.syntax.urls import host_of, is_own_machine, is_reference
from agentposture.syntax.variables import with_defaults

_UNENCRYPTED = r"(?i)\s*+(?:(?:git\+)?http|ws|git|ftp)://"
_OFF = ("0", "false", "no")


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory, policy))


def _hits(inventory: Inventory, policy: Policy) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        for url in _urls(declaration, policy):
            if re.match(_UNENCRYPTED, with_defaults(url.value)):
                host = host_of(url.value)
                if host and not is_own_machine(host):
                    yield hit(declaration, host, f"traffic to {quoted(host)} is not encrypted", url.span)
        for name, text in variables(declaration):
            if _turns_checks_off(name.upper(), text.value.lower()):
                yield hit(declaration, name, f"{quoted(name)} turns certificate checks off", text.span)


def _turns_checks_off(variable: str, value: str) -> bool:
    if variable == "GIT_SSL_NO_VERIFY":  # git asks only whether it is set, so `false` does too
        return not is_reference(value)
    if variable in ("NODE_TLS_REJECT_UNAUTHORIZED", "PYTHONHTTPSVERIFY"):
        return value == "0"
    if variable in ("SSL_VERIFY", "AIDER_VERIFY_SSL", "NPM_CONFIG_STRICT_SSL"):
        return value in _OFF
    return False


def _urls(declaration: Declaration, policy: Policy) -> list[Text]:
    urls = list(addresses(declaration))
    if source := plugin_source(declaration):
        urls.append(Text(source.location, declaration.span))
    if declaration.kind != "endpoint":
        return urls
    if "proxy" in declaration.name.lower():  # a proxy only carries TLS
        return []
    # An unrecognised endpoint is for `endpoint-redirect` to report.
    return [url for url in urls if recognised(url.value, declaration.owner, policy, declaration.name)]


RULE = Rule(
    id="insecure-transport",
    level="warning",
    stage="scan",
    title="A connection is not encrypted, or not verified",
    what=(
        "A server, hook, registry or plugin source uses `http://`, `ws://` or `git://` for a host other than "
        "localhost, or a variable turns certificate checks off."
    ),
    why="Anyone on the network path can read the tokens, and rewrite the tools and results that the model trusts.",
    fix="Use `https://`. For a private certificate authority, have users install it instead of skipping the check.",
    cwe=(319, 295),
    severity=5.9,
    precision="very-high",
    examples={
        "claude": '{"type": "http", "url": "https://mcp.example.com/mcp"}',
        "codex": '[mcp_servers.docs]\nurl = "https://mcp.example.com/mcp"',
        "gemini": '{"httpUrl": "https://mcp.example.com/mcp"}',
        "opencode": '{"type": "remote", "url": "https://mcp.example.com/mcp"}',
    },
    check=check,
)
