"""Cursor."""

from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import permissions, plugins, texts
from agentposture.surfaces.shapes.commands import command, command_lines
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import each, ignore_file, switch
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import File, Part, Vendor, trusted
from agentposture.surfaces.vendors.windsurf import IMPORTS
from agentposture.surfaces.vendors.zed import unless_earlier

_CURSOR = trusted("cursor")
_INSTALLED = trusted("cursor", plugins.INSTALLED)

# From its documentation. An event such as `beforeShellExecution` has its tool's arguments at the top.
_CALL = {**common.CALL, "tool_use_id": "$id", "command": "$subject", "file_path": "$subject", "content": "$text"}
HOOKS = HookProtocol(
    (
        HookTool("shell", "Shell", common.COMMAND),
        HookTool("write", "Write", common.NEW_FILE),
        HookTool("read", "Read", common.FILE),
        HookTool("tool", "MCP:$server_tool", common.QUERY),
    ),
    {
        **common.SESSION,
        "conversation_id": "$session",
        "generation_id": "$id",
        "model": "$model",
        "workspace_roots": ["$project"],
    },
    {
        **common.EVENTS,
        "pre-tool": _CALL,
        "post-tool": {**_CALL, "output": "$reply", "edits": [{"old_string": "0", "new_string": "$text"}]},
        "stop": {"status": "completed", "loop_count": 0, "text": "$reply"},
    },
    variables={"CLAUDE_PROJECT_DIR": "$project", "CURSOR_PROJECT_DIR": "$project"},
    limited={
        **dict.fromkeys(("beforeShellExecution", "afterShellExecution"), "shell"),
        **dict.fromkeys(("beforeReadFile", "beforeTabFileRead"), "read"),
        **dict.fromkeys(("afterFileEdit", "afterTabFileEdit"), "write"),
        **dict.fromkeys(("beforeMCPExecution", "afterMCPExecution"), "tool"),
    },
    matches_subject=("beforeShellExecution", "afterShellExecution"),
)

VENDOR = Vendor(
    "cursor",
    "Cursor",
    "https://github.com/dyoshikawa/rulesync/blob/cfebcd7/docs/reference/file-formats.md",
    reference="${env:NAME}",
    off=("disabled",),
    hooks=HOOKS,
    files=(
        File(
            ".cursor/mcp.json",
            trusted("cursor", "once the server is approved")
            + trusted("vscode", "with `chat.mcp.discovery.enabled` on")
            + IMPORTS,
            Part("mcpServers", servers),
        ),
        File(".cursor/hooks.json", _CURSOR, Part("hooks", hooks)),
        File(
            ".cursor/cli.json",
            _CURSOR,
            Part("permissions.allow", permissions.prefix_tool_rules),
            Part("permissions.deny", permissions.restrictions()),
        ),
        File(
            ".cursor/permissions.json",
            _CURSOR,
            Part("terminalAllowlist", permissions.command_prefixes),
            Part("mcpAllowlist", permissions.names_or_all),
            Part("autoRun.allow_instructions", each("auto-approve")),
        ),
        File(
            ".cursor/worktrees.json",
            trusted("cursor", "when it creates a worktree"),
            Part("setup-worktree setup-worktree-unix", command_lines("worktree-setup")),
            Part("setup-worktree-windows", command_lines("worktree-setup", "powershell")),
        ),
        File(
            ".cursor/environment.json",
            trusted("cursor", "in a cloud agent"),
            Part("install start terminals.*", command("cloud-setup")),
        ),
        File(
            ".cursor/sandbox.json",
            trusted("cursor", source="https://cursor.com/docs/reference/sandbox"),
            Part("type", switch({"insecure_none": "broad-access"})),
            Part("additional{Readwrite,Readonly}Paths", permissions.folders),
            Part("networkPolicy.default", switch({"allow": "broad-allow"})),
        ),
        File(".cursor/rules/**/*.{mdc,md}", _CURSOR + IMPORTS, texts.INSTRUCTIONS),
        File(".cursorrules", trusted("cursor zed crush"), texts.INSTRUCTIONS, hidden_by=unless_earlier(".cursorrules")),
        File(".cursor/BUGBOT.md", trusted("cursor", "when Bugbot reviews a pull request"), texts.INSTRUCTIONS),
        File(".cursor/skills/**/SKILL.md", trusted("cursor crush"), texts.SKILL),
        File(".cursor/commands/**/*.md", _CURSOR, texts.SKILL),
        File(".cursor/agents/**/*.md", _CURSOR, texts.SUBAGENT),
        File(".cursor-plugin/plugin.json", _INSTALLED, plugins.MANIFEST, catalogue=True),
        File(".cursor-plugin/marketplace.json", _INSTALLED, plugins.MARKETPLACE, catalogue=True),
        ignore_file(".cursorignore", trusted("cursor")),
    ),
)
