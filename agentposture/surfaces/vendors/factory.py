"""Factory's Droid."""

from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import environment, permissions, plugins, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.hooks import hooks, unwrapped_hooks
from agentposture.surfaces.shapes.permissions import switch
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import OBSERVED, File, Part, Vendor, fresh, trusted

_FACTORY = trusted("factory")
_SETTING = fresh("factory", "if the session's model has that name", OBSERVED)
_INSTALLED = trusted("factory", plugins.INSTALLED)

_RISK = {"summary": "Task", "riskLevel": "low", "riskLevelReason": "Task"}
HOOKS = HookProtocol(
    (
        HookTool("shell", "Execute", {**_RISK, **common.COMMAND}),
        HookTool("write", "Create", common.NEW_FILE),
        HookTool("write", "Edit", {**common.FILE, "old_str": "0", "new_str": "$text"}),
        HookTool("read", "Read", common.FILE),
        HookTool("fetch", "FetchUrl", {"url": "$subject"}),
        common.MCP_TOOL,
    ),
    {**common.SESSION, "permission_mode": "off"},
    {
        **common.EVENTS,
        "session-start": {"source": "$source", "CLAUDE_ENV_FILE": "$env_file"},
        "stop": {"message_id": "$id", "stop_hook_active": False, "tool_execution_count": 1, "elapsed_time": 300},
        "session-end": {"message_id": "$id", "reason": "$reason", "session_duration_ms": 1500, "message_count": 2},
    },
    variables={"CLAUDE_PROJECT_DIR": "$project", "DROID_PROJECT_DIR": "$project", "FACTORY_PROJECT_DIR": "$project"},
    exports_fields=True,
)

VENDOR = Vendor(
    "factory",
    "Factory Droid",
    "https://docs.factory.ai/cli/configuration/settings",
    reference="${NAME}",
    off=("disabled",),
    observed="0.225.2",
    hooks=HOOKS,
    files=(
        File(".factory/mcp.json", fresh("factory", source=OBSERVED), Part("mcpServers", servers)),
        File(".factory/hooks.json", _FACTORY, Part("hooks", hooks), Part("", unwrapped_hooks)),
        File(
            ".factory/settings{,.local}.json",
            _FACTORY,
            Part("hooks", hooks, unless="hooksDisabled"),
            Part("statusLine", command("status-line")),
            Part("commandAllowlist", permissions.command_prefixes),
            Part("commandDenylist", permissions.restrictions("shell")),
            Part("sessionDefaultSettings.autonomyLevel", switch({"high": "auto-approve", "medium": "auto-approve"})),
            Part("autonomy{Level,Mode}", switch({"auto-high": "auto-approve", "auto-medium": "auto-approve"})),
            Part("customModels.*.baseUrl", environment.endpoint, _SETTING),
            Part("customModels.*.apiKey", environment.api_key, _SETTING),
            Part("extraKnownMarketplaces", plugins.marketplaces),
            Part("enabledPlugins", plugins.enabled),
        ),
        File(".factory/droids/*.md", _FACTORY, texts.SUBAGENT),
        File(".factory/skills/**/SKILL.md .factory/commands/*.md", _FACTORY, texts.SKILL),
        File(".factory-plugin/plugin.json", _INSTALLED, plugins.MANIFEST, catalogue=True),
        File(".factory-plugin/marketplace.json", _INSTALLED, plugins.MARKETPLACE, catalogue=True),
    ),
)
