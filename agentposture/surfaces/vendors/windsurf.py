"""Windsurf, which is now Devin Desktop, and the Devin CLI."""

from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import permissions, texts
from agentposture.surfaces.shapes.hooks import hooks, unwrapped_hooks
from agentposture.surfaces.shapes.permissions import ignore_file, when_on
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import File, Part, Vendor, trusted
from agentposture.surfaces.vendors.zed import unless_earlier

_WINDSURF = trusted("windsurf")
IMPORTS = trusted("windsurf", "unless `read_config_from` turns it off")  # as a reader of other agents' files

# From its documentation. The Devin CLI takes Claude Code's events.
_MCP = {"mcp_server_name": "$server", "mcp_tool_name": "$server_tool", "mcp_tool_arguments": common.QUERY}
HOOKS = HookProtocol(
    (
        HookTool("shell", "run_command", {"command_line": "$subject", "cwd": "$project"}),
        HookTool("write", "write_code", {**common.FILE, "edits": [{"old_string": "0", "new_string": "$text"}]}),
        HookTool("read", "read_code", common.FILE),
        HookTool("tool", "mcp_tool_use", _MCP),
    ),
    {"agent_action_name": "$event", "trajectory_id": "$session", "execution_id": "$id", "timestamp": "$time"},
    {
        "prompt": {"tool_info": {"user_prompt": "$prompt"}},
        "pre-tool": {"tool_info": "$arguments"},
        "post-tool": {"tool_info": "$arguments"},
        "stop": {"tool_info": {"response": "$reply"}},
    },
    variables={"ROOT_WORKSPACE_PATH": "$project"},
    limited={
        **dict.fromkeys(("pre_run_command", "post_run_command"), "shell"),
        **dict.fromkeys(("pre_read_code", "post_read_code"), "read"),
        **dict.fromkeys(("pre_write_code", "post_write_code"), "write"),
        **dict.fromkeys(("pre_mcp_tool_use", "post_mcp_tool_use"), "tool"),
    },
    capitalised=common.COMMON,
)

VENDOR = Vendor(
    "windsurf",
    "Windsurf/Devin",
    "https://cli.devin.ai/docs/extensibility/configuration",
    reference="${env:NAME}",
    off=("disabled",),
    hooks=HOOKS,
    files=(
        File(
            ".windsurf/hooks.json .devin/hooks{,.v1}.json", _WINDSURF, Part("hooks", hooks), Part("", unwrapped_hooks)
        ),
        File(
            ".devin/config{,.local}.json .devin/mcp_config{,.local}.json",
            _WINDSURF,
            Part("mcpServers", servers),
            Part("hooks", hooks),
            Part("permissions.allow", permissions.prefix_tool_rules),
            Part("permissions.{deny,ask}", permissions.restrictions()),
            Part("read_config_from.*", when_on("foreign-discovery")),
        ),
        File(
            ".windsurf/mcp{,_config}.json",
            _WINDSURF,
            Part("mcpServers", servers, ignored="Windsurf documents no project file for servers"),
        ),
        File(".{windsurf,devin}/rules/**/*.md .devin/global_rules.md", _WINDSURF, texts.INSTRUCTIONS),
        File("AGENT.md", IMPORTS + trusted("zed"), texts.INSTRUCTIONS, hidden_by=unless_earlier("AGENT.md")),
        File("AGENTS.local.md", IMPORTS, texts.INSTRUCTIONS),
        File(".windsurfrules", trusted("windsurf zed"), texts.INSTRUCTIONS, hidden_by=unless_earlier(".windsurfrules")),
        File(".{windsurf,devin}/skills/**/SKILL.md .{windsurf,devin}/workflows/*.md", _WINDSURF, texts.SKILL),
        File(".devin/agents/**/*.md", _WINDSURF, texts.SUBAGENT),
        ignore_file(".codeiumignore", trusted("windsurf")),
    ),
)
