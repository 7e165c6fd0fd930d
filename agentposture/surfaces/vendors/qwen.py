"""Qwen Code. Its folder trust is off by default, so most of its config applies in a fresh clone."""

from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import environment, permissions, plugins, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import ignore_file, switch
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import BROKEN, OBSERVED, File, Part, Vendor, fresh, trusted
from agentposture.surfaces.vendors import gemini

_QWEN = fresh("qwen", source=OBSERVED)
SKILL_HOOKS = Part("hooks", hooks, fresh("qwen", "while the skill is in use", OBSERVED))
_RUN = fresh("qwen", "when the user runs the command")

_TURN = {"prompt_id": "$id"}
_CALL = {**_TURN, "tool_use_id": "$id", "tool_call_id": "$id"}
_USAGE = {"context_usage": 0.1, "context_limit": 200000, "input_tokens": 20000}
HOOKS = HookProtocol(
    (
        HookTool("shell", "run_shell_command", common.COMMAND, gemini.RESPONSE, ("Shell", "Bash")),
        HookTool("write", "write_file", common.NEW_FILE, gemini.RESPONSE, ("WriteFile", "Write")),
        HookTool("write", "edit", common.EDIT, gemini.RESPONSE, ("Edit",)),
        HookTool("read", "read_file", common.FILE, gemini.RESPONSE, ("ReadFile", "Read")),
        HookTool("fetch", "web_fetch", common.PAGE, gemini.RESPONSE, ("WebFetch",)),
        common.MCP_TOOL,
    ),
    {**common.SESSION, "timestamp": "$time", "permission_mode": "default"},
    common.events_with(
        {
            "session-start": {"model": "$model"},
            "prompt": {**_TURN, "submitted_prompt": "$prompt"},
            "pre-tool": _CALL,
            "post-tool": {**_CALL, "duration_ms": 30},
            "stop": {**_TURN, **_USAGE, "background_tasks": [], "crons": []},
        }
    ),
    variables={
        "CLAUDE_PROJECT_DIR": "$project",
        "GEMINI_PROJECT_DIR": "$project",
        "QWEN_CODE_SESSION_ID": "$session",
        "QWEN_PROJECT_DIR": "$project",
    },
)

VENDOR = Vendor(
    "qwen",
    "Qwen Code",
    "https://github.com/QwenLM/qwen-code/blob/08d779d/docs/users/features/approval-mode.md",
    reference="${NAME}",
    rejects=(*BROKEN, "a trailing comma"),
    observed="0.24.4",
    expands="everywhere",
    providers=("dashscope",),
    homes=("QWEN_HOME", "QWEN_CODE_SYSTEM_SETTINGS_PATH"),
    hooks=HOOKS,
    files=(
        File(
            ".qwen/settings.json",
            fresh("qwen"),
            Part("mcpServers", servers, trusted("qwen", "once the server is approved, or the mode is yolo", OBSERVED)),
            Part("hooks", hooks, unless="disableAllHooks"),
            *gemini.SETTINGS,
            Part(
                "tools.approvalMode approvalMode",
                switch({"yolo": "approval-bypass", "auto-edit": "auto-approve", "auto_edit": "auto-approve"}),
            ),
            Part("permissions.allow", permissions.tool_rules),
            Part("permissions.{deny,ask}", permissions.restrictions()),
            Part("modelProviders.*.*.baseUrl modelProviders.*.models.*.baseUrl", environment.endpoint, _QWEN),
            Part("security.auth.baseUrl", environment.endpoint, fresh("qwen", "unless OPENAI_BASE_URL is set")),
            Part("security.auth.apiKey advanced.tavilyApiKey", environment.api_key),
            Part("env", environment.variables),
            Part("ui.statusLine", command("status-line"), fresh("qwen", "on a terminal")),
        ),
        File(".qwen/.env", _QWEN, Part("", environment.variables)),
        File("QWEN.md .qwen/QWEN.local.md .qwen/rules/**/*.md", _QWEN, texts.INSTRUCTIONS),
        File(".qwen/skills/**/SKILL.md", _QWEN, texts.SKILL, SKILL_HOOKS),
        File(".qwen/agents/*.md", _QWEN, texts.SUBAGENT),
        File(".qwen/commands/**/*.md", _QWEN, texts.SKILL, Part("", texts.braced_commands, _RUN)),
        File(".qwen/commands/**/*.toml", _RUN, *plugins.PROMPT_PARTS),
        File(".lsp.json", trusted("qwen", "with --experimental-lsp", OBSERVED), Part("", plugins.language_servers)),
        File("qwen-extension.json", trusted("qwen", plugins.INSTALLED), plugins.MANIFEST, catalogue=True),
        ignore_file(".qwenignore", fresh("qwen")),
    ),
)
