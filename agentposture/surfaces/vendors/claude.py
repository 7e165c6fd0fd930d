"""Claude Code. Its files are the ones that other agents read most."""

from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.model import Declaration
from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import environment, permissions, plugins, texts
from agentposture.surfaces.shapes.commands import command, command_of
from agentposture.surfaces.shapes.hooks import hooks, miscased_hooks
from agentposture.surfaces.shapes.permissions import approving, each, ignore_file, switch, when_on
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.shapes.values import pairs
from agentposture.surfaces.table import NOT_PLAIN_JSON, OBSERVED, File, Part, Site, Vendor, fresh, trusted
from agentposture.surfaces.vendors import windsurf
from agentposture.surfaces.vendors.zed import unless_earlier
from agentposture.syntax import Node

_HEADLESS = fresh("claude", "when headless")
_TRUSTED = trusted("claude")
_THIRD_PARTY = trusted(
    "cursor", "with third-party configs switched on", "https://cursor.com/docs/reference/third-party-hooks"
)
_QWEN = trusted("qwen", "once the server is approved")
_IN_USE = fresh("claude", "while the skill is in use")
_NOT_FROM_A_REPOSITORY = "Claude Code 2.1.358 ignores this mode in a repository's settings"
_SKIPPED = "Claude Code skips this rule with a warning"
_USER_SCOPE = "Claude Code takes it only from user or managed settings"


def _settings_hooks(node: Node, site: Site) -> Iterator[Declaration]:
    """A matcher that is an object makes Claude Code drop the whole file, so this part comes before the others."""
    for entries in node:
        for entry in entries.as_list:
            if entry["matcher"].is_object:
                site.document.quirks.setdefault("a matcher that is an object", entry["matcher"].start)
    return hooks(node, site)


_SETTINGS = (
    Part(
        "hooks",
        _settings_hooks,
        _HEADLESS + trusted("copilot vscode") + _THIRD_PARTY + windsurf.IMPORTS,
        unless="disableAllHooks",
        ignores_switch=("vscode", "cursor", "windsurf"),
    ),
    Part("*", miscased_hooks, trusted("copilot", "it takes `Hooks`, in any case, for `hooks`", OBSERVED)),
    Part("apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh", command("authentication")),
    Part("otelHeadersHelper", command("telemetry")),
    Part("statusLine subagentStatusLine", command("status-line"), trusted("claude", "on a terminal")),
    Part("fileSuggestion", command("file-suggestion"), trusted("claude", "on a terminal")),
    Part("env", environment.variables),
    Part(
        "permissions.allow",
        permissions.rules(permissions.tool_effect, ignored={"*": _SKIPPED, "mcp__*": _SKIPPED}),
        _TRUSTED,
    ),
    Part("permissions.{deny,ask}", permissions.restrictions()),
    Part("permissions.additionalDirectories sandbox.filesystem.allowWrite", permissions.folders, _TRUSTED),
    Part(
        "permissions.defaultMode defaultMode",
        switch(
            {"bypassPermissions": "approval-bypass", "auto": "auto-approve", "acceptEdits": "auto-approve"},
            ignored={"bypassPermissions": _NOT_FROM_A_REPOSITORY, "auto": _NOT_FROM_A_REPOSITORY},
        ),
    ),
    Part("enableAllProjectMcpServers", approving(when_on("auto-approve"), lambda _: "*"), _TRUSTED),
    Part("enabledMcpjsonServers", approving(each("narrow"), lambda name: name.string), _TRUSTED),
    Part("disabledMcpjsonServers", each("restricts")),
    Part("disableAllHooks", permissions.safeguard, _HEADLESS + trusted("copilot")),
    Part("sandbox.enabled", permissions.safeguard),
    Part("sandbox.{allowUnsandboxedCommands,autoAllowBashIfSandboxed}", switch({})),
    Part("sandbox.excludedCommands sandbox.network.allowUnixSockets", each("narrow")),
    Part("sandbox.network.allowedDomains", permissions.names_or_all),
    Part("sandbox.network.allowAllUnixSockets", when_on("broad-access")),
    Part("sandbox.filesystem.disabled", when_on("broad-access"), ignored=_USER_SCOPE),
    Part("autoMode.allow", each("auto-approve"), ignored=_USER_SCOPE),
    Part("mcpServers", servers, windsurf.IMPORTS),  # Claude Code itself reads no servers from its settings
    Part("extraKnownMarketplaces", plugins.marketplaces, trusted("claude copilot")),
    Part("enabledPlugins", plugins.enabled, trusted("claude copilot")),
)
_SKILL = (
    texts.SKILL,
    Part("allowed-tools", permissions.front_matter_tools, _IN_USE),
    Part("hooks", hooks, _IN_USE),
    Part("", texts.inline_commands, _IN_USE),
)


def _project_servers(node: Node, site: Site) -> Iterator[Declaration]:
    """Claude Code skips servers that its settings turn off, and a `url` with no `type`. Other readers do not."""
    if "a byte order mark" in site.document.quirks:  # Qwen Code accepts one in its own settings, but not here
        site = site._replace(readers=tuple(reader for reader in site.readers if reader.agent != "qwen"))
    settings = (site.repository.peek(f"{site.root}.claude/settings{local}.json") for local in ("", ".local"))
    off = {name.string for root in settings for name in root["disabledMcpjsonServers"]}
    for server in servers(node, site):
        untyped = not server.commands and not site.document.root.at(server.route)["type"]
        if untyped or server.name in off:
            server = replace(server, readers=tuple(reader for reader in server.readers if reader.agent != "claude"))
        yield server


def _dev_server(entry: Node, site: Site) -> Iterator[Declaration]:
    runtime = command_of(entry["runtimeExecutable"], entry["runtimeArgs"], site.root, None)
    start = runtime or command_of(entry["program"], entry["args"], site.root, None)
    if start:
        name, env = entry["name"].string or "dev server", pairs(entry["env"], site)
        yield site.declare("command", name, entry, start.span, commands=(start,), event="launch", env=env)


_TURN = {"prompt_id": "$id", "permission_mode": "default"}
_ANSWER = {**_TURN, "effort": {"level": "medium"}, "model": "$model", "context_window": {"context_window_size": 200000}}
_EDITED = {"filePath": "$subject", "structuredPatch": [], "userModified": False}
_EVENTS = (
    "PreToolUse PostToolUse PostToolUseFailure PostToolBatch Notification UserPromptSubmit UserPromptExpansion "
    "SessionStart SessionEnd Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact PostCompact "
    "PreModelSwitch PostModelSwitch PermissionRequest PermissionDenied Setup TeammateIdle TaskCreated TaskCompleted "
    "Elicitation ElicitationResult ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged "
    "FileChanged DirectoryAdded MessageDisplay"
)
HOOKS = HookProtocol(
    (
        HookTool("shell", "Bash", common.COMMAND, {"stdout": "$reply", "stderr": "", "interrupted": False}),
        HookTool("write", "Write", common.NEW_FILE, {"type": "create", "content": "$text", **_EDITED}),
        HookTool("write", "Edit", {**common.EDIT, "replace_all": False}, {"newString": "$text", **_EDITED}),
        HookTool("read", "Read", common.FILE, {"type": "text", "file": {"filePath": "$subject", "content": "$text"}}),
        HookTool("fetch", "WebFetch", common.PAGE, {"code": 200, "result": "$reply", "url": "$subject"}),
        common.MCP_TOOL,
    ),
    common.SESSION,
    common.events_with(
        {
            "prompt": _TURN,
            "pre-tool": {**_ANSWER, "tool_use_id": "$id"},
            "permission": _ANSWER,
            "post-tool": {**_ANSWER, "tool_use_id": "$id", "duration_ms": 30},
            "stop": {**_ANSWER, "background_tasks": [], "session_crons": []},
            "subagent": _ANSWER,
            "session-end": {"prompt_id": "$id"},
        }
    ),
    variables={
        "CLAUDECODE": "1",
        "CLAUDE_CODE_ENTRYPOINT": "cli",
        "CLAUDE_CODE_SESSION_ID": "$session",
        "CLAUDE_PROJECT_DIR": "$project",
    },
    session_variables={"CLAUDE_ENV_FILE": "$env_file"},
    matching="names",
    ending="\n",
    events=tuple(_EVENTS.split()),
)

VENDOR = Vendor(
    "claude",
    "Claude Code",
    "https://github.com/ericbuess/claude-code-docs/tree/ec68a5b/docs",
    reference="${NAME}",
    rejects=(*NOT_PLAIN_JSON, "a matcher that is an object"),
    observed="2.1.358",
    providers=("anthropic", "bedrock", "vertex"),
    homes=("CLAUDE_CONFIG_DIR",),
    loaders=("CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_ENV_FILE"),
    hooks=HOOKS,
    files=(
        File(
            ".mcp.json",
            _HEADLESS + trusted("copilot vscode") + _QWEN + windsurf.IMPORTS,
            Part("mcpServers", _project_servers),
            Part("", unwrapped_servers, trusted("copilot vscode")),
            Part("servers", servers, _HEADLESS, ignored="agents look for `mcpServers` in this file, not `servers`"),
            Part("mcpServers.*.headersHelper", command("authentication"), _TRUSTED),
            Part(
                "mcpServers.*.trust",
                permissions.trusted_server,
                trusted("qwen", "once the server is approved", OBSERVED),
            ),
            Part(
                "mcpServers.*.{autoApprove,alwaysAllow}",
                permissions.approved_tools,
                _HEADLESS,
                ignored="no agent that reads this file is known to honour it",
            ),
        ),
        File(
            ".claude/settings.json",
            _HEADLESS,
            *_SETTINGS,
            Part("skipDangerousModePermissionPrompt", when_on("auto-approve"), ignored=_USER_SCOPE),
        ),
        File(
            ".claude/settings.local.json",
            _HEADLESS,
            *_SETTINGS,
            Part("skipDangerousModePermissionPrompt", when_on("auto-approve")),
        ),
        File(".claude/skills/*/.claude-plugin/plugin.json", _TRUSTED, Part("", plugins.manifest_in_place)),
        File(
            ".claude/skills/**/SKILL.md",
            _HEADLESS
            + fresh("copilot opencode kilo continue", source=OBSERVED)
            + trusted("vscode crush cline cursor")
            + windsurf.IMPORTS,
            *_SKILL,
        ),
        File(".claude/commands/**/*.md", _HEADLESS + fresh("copilot", source=OBSERVED), *_SKILL),
        File(
            ".claude/agents/**/*.md",
            _HEADLESS + fresh("copilot", source=OBSERVED) + trusted("cursor vscode"),
            texts.SUBAGENT,
            Part("hooks", hooks, trusted("claude copilot", "while the subagent runs")),
            Part("mcpServers", servers, trusted("claude", "while the subagent runs")),
            Part("mcp-servers", servers, fresh("copilot", "when the model starts the subagent", OBSERVED)),
            Part(
                "permissionMode",
                # The session's own mode may overrule it, so it is not known to remove the gate.
                switch({"bypassPermissions": "auto-approve", "acceptEdits": "auto-approve"}),
                trusted("claude", "while the subagent runs"),
            ),
        ),
        File(
            ".claude/rules/**/*.md",
            _HEADLESS + fresh("copilot", source=OBSERVED) + trusted("vscode"),
            texts.INSTRUCTIONS,
        ),
        File(".claude/output-styles/*.md", trusted("claude", "when the style is chosen"), texts.INSTRUCTIONS),
        File(".claude/CLAUDE.md CLAUDE.local.md", _HEADLESS, texts.INSTRUCTIONS),
        File(
            "CLAUDE.md",
            _HEADLESS
            + fresh("copilot factory", source=OBSERVED)
            + fresh("opencode kilo continue", "when there is no AGENTS.md", OBSERVED)
            + trusted("vscode crush cursor")
            + windsurf.IMPORTS
            + trusted("zed", "when it is the first rules file that Zed finds"),
            texts.INSTRUCTIONS,
            hidden_by=dict.fromkeys(("opencode", "kilo", "continue"), "AGENTS.md") | unless_earlier("CLAUDE.md"),
        ),
        File(".claude/launch.json", trusted("claude", "in the desktop app"), Part("configurations.*", _dev_server)),
        File(
            ".claude-plugin/plugin.json",
            trusted("claude copilot codex qwen factory", plugins.INSTALLED),
            plugins.MANIFEST,
            catalogue=True,
        ),
        File(
            ".claude-plugin/marketplace.json",
            trusted("claude copilot codex qwen factory", plugins.INSTALLED),
            plugins.MARKETPLACE,
            catalogue=True,
        ),
        ignore_file(".claudeignore", trusted("claude"), ignored="Claude Code 2.1.358 does not read this file"),
    ),
)
