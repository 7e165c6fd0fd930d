import re
from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.model import Declaration, Finding, Inventory, Permission
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import grouped, permissions


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    open_ended = replace(inventory, declarations=tuple(filter(_is_unchecked, inventory.declarations)))
    hits = permissions(open_ended, "broad-allow", "lets {} do much more than one task without asking")
    return grouped(RULE, hits)


def _is_unchecked(allow: Declaration) -> bool:
    """Claude Code 2.1.358 still asks before a `find` or an `awk` that starts a program."""
    if not isinstance(allow, Permission) or allow.effect != "broad-allow":
        return False
    is_only_claudes = bool(allow.readers) and all(reader.agent == "claude" for reader in allow.readers)
    return not (is_only_claudes and allow.rule and re.match(r"(?:find|awk)\b", allow.rule.pattern))


RULE = Rule(
    id="broad-allow",
    level="warning",
    stage="scan",
    title="An allow rule covers much more than it seems to",
    what=(
        "An allow rule leaves the arguments open for a program that runs other code or reaches the network, such as "
        "`python`, `sed`, `find`, a bare `git` or `curl`, or covers a whole class of tools. A fixed subcommand, like "
        "`git status`, is fine. So are `find` and `awk` in Claude Code, which asks before they start a program. The "
        "rules of one file are one finding."
    ),
    why="`python -c` runs anything and `curl` sends anything, so injected text can act without a prompt.",
    fix="Name the script, subcommand or domain that the project needs.",
    cwe=(183, 250),
    severity=6.3,
    examples={
        "claude": '"allow": ["Bash(python -m pytest:*)", "WebFetch(domain:docs.python.org)"]',
        "codex": 'prefix_rule(pattern = ["python", "-m", "pytest"], decision = "allow")',
        "gemini": '"tools": {"allowed": ["run_shell_command(python -m pytest)"]}',
        "opencode": '"permission": {"bash": {"python -m pytest *": "allow"}}',
    },
    check=check,
)
