"""xAI's Grok, on the command line."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Permission
from agentposture.surfaces.shapes import permissions, plugins, texts
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.table import File, Part, Site, Vendor, trusted
from agentposture.syntax import Node, limits

_GROK = trusted("grok")


def _rule(rule: Node, site: Site) -> Iterator[Declaration]:
    """The long form: `{action = "allow", tool = "bash", pattern = "git *"}`."""
    action, tool, pattern = (rule[key].string[: limits.KEY] for key in ("action", "tool", "pattern"))
    written = f"{tool}({pattern})" if pattern else tool
    effect = permissions.tool_effect(written) if action == "allow" else "restricts"
    parsed = permissions.permission_rule(action, tool, pattern)
    yield Permission(f"{action} {written}", effect=effect, rule=parsed, **site.origin(rule))


VENDOR = Vendor(
    "grok",
    "Grok",
    "https://github.com/xai-org/grok-build/blob/19d42e3/crates/codegen/xai-grok-pager/docs/user-guide/05-configuration.md",
    reference="${NAME}",
    off=("enabled",),
    providers=("xai",),
    homes=("GROK_HOME",),
    files=(
        File(
            ".grok/config.toml",
            _GROK,
            Part("mcp_servers", servers),
            Part("permission.allow", permissions.tool_rules),
            Part("permission.{deny,ask}", permissions.restrictions()),
            Part("permission.rules.*", _rule),
        ),
        File(".grok/hooks/*.json .grok/plugins/*/hooks/hooks.json", _GROK, Part("hooks", hooks)),
        File(".grok/plugins/*/.mcp.json", _GROK, Part("mcpServers", servers), Part("", unwrapped_servers)),
        File(".grok/lsp.json", _GROK, Part("", plugins.language_servers)),
        File(".grok/rules/*.md", _GROK, texts.INSTRUCTIONS),
        File(".grok/skills/**/SKILL.md .grok/commands/*.md", _GROK, texts.SKILL),
        File(".grok/agents/*.md", _GROK, texts.SUBAGENT),
    ),
)
