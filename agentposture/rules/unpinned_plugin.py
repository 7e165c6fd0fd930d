from collections.abc import Iterator

from agentposture.core.model import Finding, Inventory, plugin_source
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import active


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        source = plugin_source(declaration)
        if source and not source.local and not source.pinned:
            message = f"plugin source {quoted(source.location)} has no fixed commit or version"
            rule_hit = hit(declaration, source.location, message)
            # A catalogue that does not pin is one editorial decision, however long it is.
            yield rule_hit if declaration.live else rule_hit.grouped_by(declaration.span.path)


RULE = Rule(
    id="unpinned-plugin",
    level="warning",
    stage="scan",
    title="A plugin or marketplace follows a moving source",
    what="A plugin or marketplace comes from a remote repository or package, with no commit or exact version.",
    why="A plugin brings hooks, servers and instructions. Its next update runs for everyone, with no change to review.",
    fix="Pin the source to a commit or an exact version, or keep a copy of the plugin in the repository.",
    cwe=(1357, 829),
    severity=5.9,
    precision="very-high",
    examples={
        "claude": '"source": {"source": "github", "repo": "acme/review-plugin", "sha": "<full commit id>"}',
        "opencode": '"plugin": ["review-plugin@1.4.2"]',
    },
    check=check,
)
