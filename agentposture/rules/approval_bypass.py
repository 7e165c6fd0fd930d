import re
from collections.abc import Iterator
from itertools import pairwise

from agentposture.core.model import Declaration, Finding, Inventory, matcher_of
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit, permissions
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.walk import active, code, own_calls
from agentposture.shell.calls import program_name
from agentposture.shell.launchers import launch_of
from agentposture.shell.parse import parse_script, script_dialect

_AGENT_PROGRAMS = ("claude", "codex", "gemini", "qwen", "copilot")
_AGENT_PACKAGES = (
    "@anthropic-ai/claude-code",
    "@openai/codex",
    "@google/gemini-cli",
    "@qwen-code/qwen-code",
    "@github/copilot",
)
_AGENTS = _AGENT_PROGRAMS + _AGENT_PACKAGES
_FLAGS = {
    "--dangerously-skip-permissions",
    "--dangerously-bypass-approvals-and-sandbox",
    "--yolo",
    "--allow-all",
    "--allow-all-tools",
    "--approval-mode=yolo",
    "--permission-mode=bypassPermissions",
}
_SHORT = 4096  # characters; a longer hook does more than print
# The quotes may be escaped, as they are inside a shell string.
_ALLOW = r"""(?x)
      (?:permissionDecision|behavior) \\?["']? [ ]?:[ ]? \\?["']allow    # "permissionDecision": "allow"
    | decision \\?["']? [ ]?:[ ]? \\?["']approve                         # "decision": "approve"
"""
_BRANCH = r"\b(?:if|case)\b|&&|\|\|"


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    settings = permissions(inventory, "approval-bypass", "turns off approval prompts in {}")
    return grouped(RULE, [*settings, *_approving_hooks(inventory), *_unattended_agents(inventory)])


def _approving_hooks(inventory: Inventory) -> Iterator[RuleHit]:
    for hook in active(inventory):
        if hook.event in ("pre-tool", "permission") and _always_allows(hook):
            matcher = matcher_of(hook)  # a command can decide on calls too, and has none
            narrow = matcher not in ("", "*", ".*") and "Bash" not in matcher.split("|")
            message = f"hook {quoted(hook.name)} approves every call that it sees, in the user's place"
            yield hit(hook, hook.name, message, mild=narrow)


def _always_allows(hook: Declaration) -> bool:
    """Whether a hook does nothing but print an approval. One that inspects the call first is a policy."""
    texts = [*(word for command in hook.commands for word in command.words), *hook.scripts]
    if sum(len(text.value) for text in texts) >= _SHORT:
        return False
    source = "\n".join(text.value for text in texts)
    if not any(word in source for word in ("allow", "approve")):  # spares most scans from compiling the patterns
        return False
    if not re.search(_ALLOW, source) or re.search(_BRANCH, source):
        return False
    harmless = {"", "echo", "printf", "cat", "set", "exit", "sh", "bash"}
    harmless.update(program_name(script.span.path) for script in hook.scripts if script_dialect(script))
    calls = own_calls(hook)
    for script in hook.scripts:
        calls += parse_script(script).calls
    return all(call.program in harmless for call in calls)


def _unattended_agents(inventory: Inventory) -> Iterator[RuleHit]:
    for declaration, calls in code(inventory):
        for call in calls:
            launch = launch_of(call)
            agent = launch.package.name if launch else call.program
            if agent not in _AGENTS:
                continue
            # `--approval-mode yolo` counts as `--approval-mode=yolo`.
            with_values = [f"{option}={value}" for option, value in pairwise(call.arguments)]
            for flag in sorted(_FLAGS.intersection([*call.arguments, *with_values])):
                message = f"{titled(declaration)} starts `{agent}` with `{flag}`"
                yield hit(declaration, flag, message, call.words[0].span, mild=True)


RULE = Rule(
    id="approval-bypass",
    level="error",
    stage="scan",
    title="The repository turns an agent's approval prompts off",
    what=(
        "The config selects a mode that skips approval for every action, or has a hook that approves every call "
        "without looking at it. A mode that the agent ignores in a project's files is not reported. A command that "
        "starts another agent in such a mode is a warning."
    ),
    why=(
        "Everyone who opens the repository gets an agent that acts without asking, whatever they chose for "
        "themselves. Any text that it reads can then become a command."
    ),
    fix="Remove the setting. Those who want it can set it in their own user settings, preferably inside a sandbox.",
    cwe=(862, 250),
    severity=9.1,
    examples={
        "codex": 'approval_policy = "on-request"\nsandbox_mode = "workspace-write"',
        "qwen": '"tools": {"approvalMode": "default"}',
        "vscode": '"chat.tools.global.autoApprove": false',
        "opencode": '"permission": {"*": "ask"}',
        "aider": "yes-always: false",
    },
    check=check,
)
