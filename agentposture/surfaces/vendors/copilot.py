"""GitHub Copilot CLI and cloud agent."""

from collections.abc import Iterator

from agentposture.core.model import Declaration
from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces import workflows
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import plugins, texts
from agentposture.surfaces.shapes.hooks import hooks, miscased_hooks
from agentposture.surfaces.shapes.permissions import front_matter_tools, ignore_file
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.table import NOT_PLAIN_JSON, OBSERVED, File, Part, Site, Vendor, dotted, fresh, trusted
from agentposture.surfaces.vendors.zed import unless_earlier
from agentposture.syntax import Node

_HOOKS_REFERENCE = "https://github.com/github/docs/blob/05da5bc/content/copilot/reference/hooks-reference.md"
_CLOUD = fresh("copilot-cloud", "on the default branch, with every tool approved")
_TEXT = fresh("copilot") + trusted("vscode") + _CLOUD
_INSTALLED = trusted("copilot vscode", plugins.INSTALLED)


def _setup_steps(job: Node, site: Site) -> Iterator[Declaration]:
    if not site.expect(job, job.is_object, "an object"):
        return
    workflow = workflows.read(site.document.root, site.root)
    steps = next((parsed.steps for parsed in workflow.jobs.values() if parsed.node is job), ())
    for step in steps:
        if step.command:
            run = step.node["run"]
            yield site.declare("command", dotted(run), run, commands=(step.command,), event="cloud-setup", env=step.env)


_COMMAND = {**common.COMMAND, "description": "Task"}
_FILE = {"path": "$subject"}
_NEW_FILE = {**_FILE, "file_text": "$text"}
_EDIT = {**_FILE, "old_str": "0", "new_str": "$text"}
_CALL = {"toolName": "$tool", "toolArgs": "$arguments"}
_VARIABLES = {"CLAUDE_PROJECT_DIR": "$project", "COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": "$project"}
# A hook on `PreToolUse` gets Claude Code's names, and one on `preToolUse` Copilot's own.
_AS_CLAUDE = HookProtocol(
    (
        HookTool("shell", "Bash", _COMMAND, aliases=("bash",)),
        HookTool("write", "Write", _NEW_FILE, aliases=("create",)),
        HookTool("write", "Edit", _EDIT, aliases=("edit",)),
        HookTool("read", "Read", _FILE, aliases=("view",)),
        HookTool("fetch", "WebFetch", {"url": "$subject"}, aliases=("web_fetch",)),
        HookTool("tool", "$server-$server_tool", common.QUERY),
    ),
    {"hook_event_name": "$event", "session_id": "$session", "timestamp": "$time", "cwd": "$project"},
    {
        **common.EVENTS,
        "session-start": {"source": "new", "initial_prompt": "$prompt"},
        "post-tool": {**common.CALL, "tool_result": {"result_type": "success", "text_result_for_llm": "$reply"}},
        "stop": {"transcript_path": "$transcript", "stop_reason": "end_turn", "stop_hook_active": False},
    },
    _VARIABLES,
    matching="whole",
)
# In Copilot's own form, a tool goes by its alias above.
HOOKS = HookProtocol(
    tuple(tool._replace(name=next(iter(tool.aliases), tool.name), aliases=()) for tool in _AS_CLAUDE.tools),
    {"sessionId": "$session", "timestamp": "$milliseconds", "cwd": "$project"},
    {
        **common.EVENTS,
        "session-start": {"source": "new", "initialPrompt": "$prompt"},
        "pre-tool": _CALL,
        "permission": _CALL,
        "post-tool": {**_CALL, "toolResult": {"resultType": "success", "textResultForLlm": "$reply"}},
        "stop": {"transcriptPath": "$transcript", "stopReason": "end_turn", "stop_hook_active": False},
    },
    _VARIABLES,
    matching="whole",
    capitalised=_AS_CLAUDE,
)

VENDOR = Vendor(
    "copilot",
    "Copilot CLI",
    "https://github.com/github/docs/blob/0322d9c/content/copilot/reference/copilot-cli-reference/cli-config-dir-reference.md",
    reference="${NAME}",
    rejects=(*NOT_PLAIN_JSON, "a byte order mark"),
    observed="1.0.102",
    providers=("github",),
    homes=("COPILOT_HOME",),
    hooks=HOOKS,
    files=(
        File(
            ".github/mcp.json",
            trusted("copilot", "once the folder is trusted, if there is no .mcp.json"),
            Part("mcpServers", servers),
            Part("", unwrapped_servers),
        ),
        File(
            ".github/hooks/*.json",
            trusted("copilot", source=_HOOKS_REFERENCE) + trusted("vscode") + _CLOUD,
            Part("hooks", hooks, unless="disableAllHooks"),
        ),
        File(
            ".github/copilot/settings{,.local}.json",
            trusted("copilot"),
            Part("hooks", hooks, unless="disableAllHooks"),
            Part("*", miscased_hooks, trusted("copilot", "it takes `Hooks`, in any case, for `hooks`")),
            Part("extraKnownMarketplaces", plugins.marketplaces),
            Part("enabledPlugins", plugins.enabled),
        ),
        File(
            ".github/lsp.json",
            fresh("copilot", "when the model asks a language server", OBSERVED),
            Part("lspServers", plugins.language_servers),
        ),
        File(
            ".github/extensions/*/extension.{mjs,cjs,js}",
            trusted("copilot", "with experimental extensions switched on", OBSERVED),
            texts.CODE,
        ),
        File(
            ".github/copilot-instructions.md",
            _TEXT + trusted("zed crush"),
            texts.INSTRUCTIONS,
            hidden_by=unless_earlier(".github/copilot-instructions.md"),
        ),
        File(".github/instructions/**/*.md", _TEXT, texts.INSTRUCTIONS),
        File(
            ".github/skills/**/SKILL.md",
            _TEXT,
            texts.SKILL,
            Part("allowed-tools", front_matter_tools, trusted("copilot", "while the skill is in use")),
        ),
        File(
            ".github/agents/**/*.md",
            _TEXT,
            texts.SUBAGENT,
            Part("mcp-servers", servers, fresh("copilot", "when the model starts the subagent", OBSERVED) + _CLOUD),
            Part("hooks", hooks, trusted("vscode", "with `chat.useCustomAgentHooks` on")),
        ),
        File(
            ".github/workflows/copilot-setup-steps.{yml,yaml}",
            _CLOUD,
            Part("jobs.copilot-setup-steps", _setup_steps),
            root_only=True,
        ),
        File(".github/plugin/plugin.json", _INSTALLED, plugins.MANIFEST, catalogue=True),
        File(".github/plugin/marketplace.json", _INSTALLED, plugins.MARKETPLACE, catalogue=True),
        ignore_file(".copilotignore", trusted("copilot"), ignored="Copilot CLI 1.0.102 does not read this file"),
    ),
)

# It reads some of the CLI's files, and has none of its own.
CLOUD_AGENT = Vendor("copilot-cloud", "Copilot cloud agent", _HOOKS_REFERENCE, ())
