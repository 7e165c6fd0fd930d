"""A rule's help as Markdown."""

from agentposture.rules.rule import Rule
from agentposture.surfaces import agent_title


def section(rule: Rule) -> str:
    """All of a rule's help, for SARIF."""
    weaknesses = ", ".join(f"CWE-{number}" for number in rule.cwe)
    parts = [
        f"## {rule.id}",
        f"{rule.title}. Level {rule.level}, from `{rule.stage}`. {weaknesses}.",
        f"**What.** {rule.what}",
        f"**Why.** {rule.why}",
        f"**Fix.** {rule.fix}",
        *(f"{agent_title(agent)}:\n\n```\n{example}\n```" for agent, example in rule.examples.items()),
    ]
    return "\n\n".join(parts) + "\n"
