"""Google Antigravity, the editor and its command line."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Effect
from agentposture.surfaces.shapes import permissions, texts
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.reach import shell_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import File, Part, Site, Vendor, trusted
from agentposture.syntax import Node

_ANTIGRAVITY = trusted("antigravity")


def _hooks(root: Node, site: Site) -> Iterator[Declaration]:
    """Named groups of events, or in the older form the events themselves."""
    for group in root.members:
        if group.is_object:
            is_off = group["enabled"].value is False
            yield from hooks(group, site._replace(inactive="`enabled` is false") if is_off else site)
    if any(member.is_list for member in root.members):
        yield from (hook for hook in hooks(root, site) if root[hook.route[0]].is_list)


def _effect(rule: str) -> Effect:
    action, _, target = rule.removesuffix(")").partition("(")
    if action in ("command", "unsandboxed"):
        return shell_effect(target, prefix=True)
    return "narrow" if target.strip("*") or action == "read_file" else "broad-allow"


VENDOR = Vendor(
    "antigravity",
    "Antigravity",
    "https://github.com/dyoshikawa/rulesync/blob/cfebcd7/docs/reference/file-formats.md",
    off=("disabled",),
    files=(
        File(".agents/mcp_config.json", _ANTIGRAVITY, Part("mcpServers", servers)),
        File(".agents/hooks.json", _ANTIGRAVITY, Part("", _hooks)),
        File(
            ".antigravity/settings.json",
            _ANTIGRAVITY,
            Part("permissions.allow", permissions.rules(_effect)),
            Part("permissions.{deny,ask}", permissions.restrictions()),
        ),
        File(".{agents,agent}/rules/**/*.md", _ANTIGRAVITY, texts.INSTRUCTIONS),
        File(".{agents,agent}/workflows/*.md .agent/skills/**/SKILL.md", _ANTIGRAVITY, texts.SKILL),
        File(
            ".agents/agents/*.md .agents/agents/*/agent.md", _ANTIGRAVITY, texts.SUBAGENT, Part("mcpServers", servers)
        ),
    ),
)
