"""Kiro."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Permission
from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import permissions, plugins, texts
from agentposture.surfaces.shapes.hooks import handler
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import strings
from agentposture.surfaces.table import File, Part, Site, Vendor, trusted
from agentposture.surfaces.vendors import amazonq
from agentposture.syntax import Node, limits

_KIRO = trusted("kiro")
_CHOSEN = trusted("kiro", "when the agent is chosen")


def _hook(entry: Node, site: Site) -> Iterator[Declaration]:
    """`when` and `then`, or in the newer format `trigger` and `action`."""
    event = (entry["when"]["type"] or entry["trigger"]).string
    if entry["enabled"].value is False:
        site = site._replace(inactive="`enabled` is false")
    return handler(entry.first("then", "action"), event, entry["matcher"].string, site)


def _permission(rule: Node, site: Site) -> Iterator[Declaration]:
    tool, decision = rule["capability"].string[: limits.KEY], rule["effect"].string[: limits.KEY]
    for pattern in [node.string for node in strings(rule["match"])] or [""]:
        written = f"{tool}({pattern})" if pattern else tool
        judged = f"shell({pattern})" if tool in ("all", "builtin") else written
        effect = permissions.tool_effect(judged) if decision == "allow" else "restricts"
        parsed = permissions.permission_rule(decision, tool, pattern)
        yield Permission(f"{decision} {written}", effect=effect, rule=parsed, **site.origin(rule))


_AGENT = (
    *amazonq.AGENT[1:],
    Part("mcpServers.*.autoApprove", permissions.approved_tools),
    Part("permissions.rules.*", _permission),
)

# From its documentation.
HOOKS = HookProtocol(
    (
        HookTool("shell", "execute_bash", common.COMMAND, aliases=("shell", "@builtin")),
        HookTool("write", "fs_write", {"path": "$subject", "file_text": "$text"}, aliases=("write", "@builtin")),
        HookTool("read", "fs_read", {"operations": [{"path": "$subject"}]}, aliases=("read", "@builtin")),
        HookTool("fetch", "web_fetch", {"url": "$subject"}, aliases=("@builtin",)),
        HookTool("tool", "@$server/$server_tool", common.QUERY, aliases=("@$server",)),
    ),
    common.SESSION,
    common.EVENTS,
    variables={"USER_PROMPT": "$prompt"},
    matching="glob",
)

VENDOR = Vendor(
    "kiro",
    "Kiro",
    "https://kiro.dev/docs/mcp/configuration",
    reference="${NAME}",
    off=("disabled",),
    hooks=HOOKS,
    files=(
        File(
            ".kiro/settings/mcp.json",
            _KIRO,
            Part("mcpServers", servers),
            Part("mcpServers.*.autoApprove", permissions.approved_tools),
        ),
        File(".kiro/settings/lsp.json", trusted("kiro", "in Kiro CLI"), Part("languages", plugins.language_servers)),
        File(".kiro/agents/*.json", _CHOSEN, amazonq.AGENT[0], *_AGENT),
        File(".kiro/agents/*.md", _CHOSEN, texts.SUBAGENT, *_AGENT),
        File(".kiro/hooks/*.kiro.hook", _KIRO, Part("", _hook)),
        File(".kiro/hooks/*.json", _KIRO, Part("hooks.*", _hook)),
        File(".kiro/steering/**/*.md", _KIRO, texts.INSTRUCTIONS),
        File(".kiro/skills/**/SKILL.md .kiro/prompts/*.md", _KIRO, texts.SKILL),
    ),
)
