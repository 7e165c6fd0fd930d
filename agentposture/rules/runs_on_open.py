from collections.abc import Iterator

from agentposture.core.model import Finding, Inventory
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted, who
from agentposture.rules.shared.walk import active


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        if declaration.event == "folder-open":
            opener = f" in {who(declaration.readers)}" if declaration.readers else ""
            message = f"{quoted(declaration.name)} runs on the developer's machine when the folder is opened{opener}"
            yield hit(declaration, declaration.name, message).grouped_by(declaration.span.path)


RULE = Rule(
    id="runs-on-open",
    level="warning",
    stage="scan",
    title="A command runs when the folder is opened",
    what=(
        "A task has `runOn: folderOpen`, a development container has an `initializeCommand`, or an agent's config is "
        "itself code that runs on loading. Commands inside the container and ordinary hooks are not reported."
    ),
    why=(
        "Checking out a branch in a trusted folder is then enough to run its author's code, outside any container. "
        "VS Code 1.114.0 first asks whether to allow such tasks, and the question covers all trusted folders."
    ),
    fix="Let people start the task themselves, or move the command into the container.",
    cwe=(829,),
    severity=6.3,
    precision="very-high",
    examples={
        "vscode": '"runOptions": {"runOn": "default"}\n// devcontainer.json\n"postCreateCommand": "./scripts/setup.sh"',
        "crush": '"api_key": "$API_KEY"',
    },
    check=check,
)
