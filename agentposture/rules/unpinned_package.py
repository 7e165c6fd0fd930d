import re
from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.model import Finding, Inventory, Package, plugin_source
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import packages

_SCRIPT_RUNNERS = ("tsx", "ts-node", "vite-node", "nodemon", "tsc", "cross-env", "dotenv-cli")
_PINS = {"pypi": "{}=={}", "oci": "{}@sha256:DIGEST"}


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for declaration, package, prefers_local in packages(inventory):
        # A bare `npx prettier` in a hook, or `npx tsx server.ts`, runs the copy that the project's lock file pins.
        serves = declaration.kind == "server" and not package.span.path.endswith("package.json")
        projects_own = prefers_local and (not serves or package.name in _SCRIPT_RUNNERS)
        is_pinned = package.pinned or replace(package, pinned=True) in declaration.packages  # by the package.json
        if not (is_pinned or projects_own or plugin_source(declaration)):  # a source is `unpinned-plugin`
            name = re.sub("[-_.]+", "-", package.name.lower()) if package.ecosystem == "pypi" else package.name
            advice = _advice(package, resolved(inventory, package))
            message = f"{package.ecosystem} package {quoted(package.name)} is not pinned; {advice}"
            yield hit(declaration, f"{package.ecosystem}:{name}", message, package.span)


def resolved(inventory: Inventory, package: Package) -> str:
    """The version that a lab fetched in this run; empty if none did."""
    wanted = package.ecosystem, package.name, package.version
    for fetched, version in inventory.resolved:
        if (fetched.ecosystem, fetched.name, fetched.version) == wanted:
            return version
    return ""


def pinned(package: Package, version: str) -> str:
    return _PINS.get(package.ecosystem, "{}@{}").format(package.name, version or "VERSION")


def _advice(package: Package, version: str) -> str:
    if package.ecosystem in ("git", "url"):
        return "name a commit, or a published version"
    advice = f"write {quoted(pinned(package, version), 160)}"
    if version:
        advice += ", or run `agentposture audit --fix`"
    return advice


RULE = Rule(
    id="unpinned-package",
    level="warning",
    stage="scan",
    title="A package is fetched and run with no fixed version",
    what=(
        "A launcher such as `npx`, `uvx`, `pipx run` or `docker run` is given no version, a range, a branch or a "
        "moving tag. A bare `npx prettier` in a hook is assumed to be the project's own dependency, and is not "
        "reported. Nor is a package that package.json pins, by an exact version or a lock file. A git dependency in a "
        "Python script's inline metadata counts too."
    ),
    why="Whoever can publish that package can run code on every developer's machine, with no change to review.",
    fix=(
        "Name an exact version, a commit or an image digest, and update it on purpose. `agentposture audit --fix` pins "
        "an MCP server to the version that it fetched."
    ),
    cwe=(1357, 829),
    severity=5.9,
    precision="very-high",
    examples={
        "claude": '{"command": "npx", "args": ["-y", "docs-mcp@1.4.2"]}',
        "codex": '[mcp_servers.docs]\ncommand = "uvx"\nargs = ["docs-mcp==1.4.2"]',
        "opencode": '{"type": "local", "command": ["npx", "-y", "docs-mcp@1.4.2"]}',
        "continue": 'command: npx\nargs: ["-y", "docs-mcp@1.4.2"]',
    },
    check=check,
)
