"""Each vendor's own way of writing a thing arrives as the same neutral declaration."""

import pytest

from agentposture.core.model import ServerEntry, Span
from agentposture.surfaces import agent_title, variable_reference
from agentposture.surfaces.patterns import Index
from agentposture.surfaces.table import alternatives
from agentposture.surfaces.vendors import VENDORS
from tests.support.surfaces import agents, declared, inventory_of, words

SERVER = {"command": "npx", "args": ["-y", "demo-mcp"]}
MAP = {"mcpServers": {"a": SERVER}}
ARRAY = {"mcp": {"a": {"type": "local", "command": ["npx", "-y", "demo-mcp"]}}}
FRONT = "---\nname: x\n{}:\n  a:\n    command: npx\n    args: [-y, demo-mcp]\n---\n"
RUN = {"command": "run me"}
GROUPED = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", **RUN}]}]}}
URL = "https://model.invalid/v1"


def path_of(case):
    return case if isinstance(case, str) and len(case) < 45 and "\n" not in case else ""


@pytest.mark.parametrize(
    ("owner", "path", "content"),
    [
        ("claude", ".mcp.json", MAP),
        ("claude", ".claude/agents/x.md", FRONT.format("mcpServers")),
        ("claude", ".claude/agents/x.md", "---\nmcpServers:\n- other\n- a: {command: npx, args: [-y, demo-mcp]}\n---"),
        ("copilot", ".github/mcp.json", MAP),
        ("copilot", ".github/mcp.json", {"a": SERVER}),
        ("copilot", ".github/agents/x.agent.md", FRONT.format("mcp-servers")),
        ("codex", ".codex/config.toml", '[mcp_servers.a]\ncommand = "npx"\nargs = ["-y", "demo-mcp"]'),
        ("codex", ".codex/agents/x.toml", 'mcp_servers.a = {command = "npx", args = ["-y", "demo-mcp"]}'),
        ("gemini", ".gemini/settings.json", MAP),
        ("qwen", ".qwen/settings.json", MAP),
        ("opencode", "opencode.json", ARRAY),
        ("opencode", ".opencode/opencode.jsonc", ARRAY),
        ("kilo", ".kilo/kilo.jsonc", ARRAY),
        ("kilo", ".kilocode/opencode.json", ARRAY),
        ("kilo", ".kilocode/mcp.json", MAP),
        ("kilo", ".kilo/mcp.json", MAP),
        ("vscode", ".vscode/mcp.json", {"servers": {"a": SERVER}}),
        ("vscode", ".vscode/settings.json", {"mcp": {"servers": {"a": SERVER}}}),
        ("vscode", ".code-workspace", {"settings": {"mcp.servers": {"a": SERVER}}}),
        ("vscode", "tools/my.code-workspace", {"settings": {"mcp": {"servers": {"a": SERVER}}}}),
        ("devcontainer", ".devcontainer.json", {"customizations": {"vscode": {"mcp": {"servers": {"a": SERVER}}}}}),
        ("cursor", ".cursor/mcp.json", MAP),
        ("cursor", ".cursor/mcp.json", {"mcpServers": {"a": {"command": "npx -y demo-mcp"}}}),
        ("windsurf", ".devin/mcp_config.json", MAP),
        ("roo", ".roo/mcp.json", MAP),
        ("continue", ".continue/mcpServers/x.yaml", "mcpServers:\n- name: a\n  command: npx\n  args: [-y, demo-mcp]"),
        ("continue", ".continue/mcpServers/x.json", MAP),
        ("zed", ".zed/settings.json", {"context_servers": {"a": SERVER}}),
        ("zed", ".zed/settings.json", {"context_servers": {"a": {"command": {"path": "npx", "args": SERVER["args"]}}}}),
        ("amp", ".amp/settings.jsonc", {"amp.mcpServers": {"a": SERVER}}),
        ("amp", ".vscode/settings.json", {"amp.mcpServers": {"a": SERVER}}),
        ("kiro", ".kiro/settings/mcp.json", MAP),
        ("kiro", ".kiro/agents/x.json", MAP),
        ("amazonq", ".amazonq/mcp.json", MAP),
        ("junie", ".junie/mcp/mcp.json", MAP),
        ("crush", ".crush.json", {"mcp": {"a": SERVER}}),
        ("goose", ".goose/recipes/x.yaml", "extensions:\n- name: a\n  cmd: npx\n  args: [-y, demo-mcp]"),
        ("shared", ".agents/plugins/p/.mcp.json", MAP),
        ("factory", ".factory/mcp.json", MAP),
        ("trae", ".trae/mcp.json", MAP),
    ],
    ids=path_of,
)
def test_server(owner, path, content):
    [server] = declared({path: content}, "server")
    assert (server.name, server.owner, server.transport, server.standing) == ("a", owner, "stdio", "live")
    assert words(server) == ["npx -y demo-mcp"]
    assert [(package.name, package.pinned) for package in server.packages] == [("demo-mcp", False)]
    assert server.readers
    assert not server.inactive


@pytest.mark.parametrize(
    ("path", "content", "event"),
    [
        (".claude/settings.json", GROUPED, "session-start"),
        (".claude/settings.local.json", {"apiKeyHelper": "run me"}, "authentication"),
        (".claude/settings.json", {"statusLine": {"type": "command", **RUN}}, "status-line"),
        (".mcp.json", {"mcpServers": {"a": {"url": URL, "headersHelper": "run me"}}}, "authentication"),
        (".claude/skills/x/SKILL.md", "---\nhooks:\n  Stop:\n  - hooks:\n    - command: run me\n---\n", "stop"),
        (".claude/skills/x/SKILL.md", "Hello!`not this` and !`run me`", "invocation"),
        (".claude/commands/a/x.md", "```!\nrun me\n```", "invocation"),
        (".claude/launch.json", {"configurations": [{"runtimeExecutable": "run", "runtimeArgs": ["me"]}]}, "launch"),
        (".github/hooks/x.json", {"hooks": {"preToolUse": [{"bash": "run me"}]}}, "pre-tool"),
        (".github/hooks/x.json", {"hooks": {"agentStop": [{"exec": "run", "args": ["me"]}]}}, "stop"),
        (".github/copilot/settings.json", GROUPED, "session-start"),
        (".github/lsp.json", {"lspServers": {"a": {"command": "run", "args": ["me"]}}}, "language-server"),
        (
            ".github/workflows/copilot-setup-steps.yml",
            "jobs:\n copilot-setup-steps:\n  steps:\n  - run: run me",
            "cloud-setup",
        ),
        (".codex/hooks.json", GROUPED, "session-start"),
        (".codex/config.toml", '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand_windows = "run me"', "stop"),
        (".codex/environments/x.toml", '[setup]\nscript = "run me"', "worktree-setup"),
        (".gemini/settings.json", {"hooks": {"enabled": True, "BeforeTool": [{"hooks": [RUN]}]}}, "pre-tool"),
        (".gemini/settings.json", {"tools": {"discoveryCommand": "run me"}}, "session-start"),
        (".gemini/commands/a/x.toml", 'prompt = "See !{run me}."', "invocation"),
        (".qwen/settings.json", {"mcp": {"serverCommand": "run me"}}, "session-start"),
        (".qwen/commands/x.md", "See !{run me}.", "invocation"),
        ("opencode.json", {"formatter": {"a": {"command": ["run", "me"]}, "b": {"disabled": True}}}, "format"),
        ("opencode.json", {"lsp": {"a": {"command": ["run", "me"]}}, "formatter": False}, "language-server"),
        ("opencode.json", {"command": {"a": {"template": "See !`run me`."}}}, "invocation"),
        (".vscode/tasks.json", {"tasks": [{**RUN, "runOptions": {"runOn": "folderOpen"}}, RUN]}, "folder-open"),
        ("a.code-workspace", {"tasks": {"tasks": [{**RUN, "runOptions": {"runOn": "folderOpen"}}]}}, "folder-open"),
        (".devcontainer/devcontainer.json", {"initializeCommand": ["run", "me"]}, "folder-open"),
        (".devcontainer/a/devcontainer.json", {"postCreateCommand": {"a": "run me"}}, "container-start"),
        (".cursor/hooks.json", {"version": 1, "hooks": {"beforeShellExecution": [RUN]}}, "pre-tool"),
        (".cursor/worktrees.json", {"setup-worktree-windows": ["run me"]}, "worktree-setup"),
        (".cursor/environment.json", {"terminals": [RUN]}, "cloud-setup"),
        (".windsurf/hooks.json", {"hooks": {"post_write_code": [RUN]}}, "post-tool"),
        (".devin/hooks.v1.json", GROUPED["hooks"], "session-start"),
        (".zed/settings.json", {"lsp": {"a": {"binary": {"path": "run", "arguments": ["me"]}}}}, "language-server"),
        (".zed/settings.json", {"languages": {"C": {"formatter": {"external": RUN}}}}, "format"),
        (".zed/tasks.json", [RUN, {**RUN, "hooks": ["create_worktree"]}], "worktree-setup"),
        (".kiro/hooks/x.kiro.hook", {"when": {"type": "fileEdited"}, "then": RUN}, "file-change"),
        (".kiro/hooks/x.json", {"hooks": [{"trigger": "SessionStart", "action": RUN}]}, "session-start"),
        (".amazonq/cli-agents/x.json", {"hooks": {"agentSpawn": [RUN]}}, "session-start"),
        ("crush.json", {"providers": {"a": {"api_key": "$(run me)"}}}, "folder-open"),
        (".aider.conf.yml", "lint-cmd:\n- run me", "lint"),
        (".factory/hooks.json", GROUPED, "session-start"),
    ],
    ids=path_of,
)
def test_command(path, content, event):
    inventory = inventory_of({path: content})
    assert [(words(found), found.event) for found in inventory.declarations if found.commands] == [(["run me"], event)]
    assert inventory.surfaces[0].status == "read"


@pytest.mark.parametrize(
    ("path", "content", "effect"),
    [
        (".claude/settings.json", {"permissions": {"allow": ["Bash"]}}, "shell-allowed"),
        (".claude/settings.json", {"permissions": {"defaultMode": "acceptEdits"}}, "auto-approve"),
        (".claude/settings.json", {"permissions": {"additionalDirectories": ["~"]}}, "broad-access"),
        (".claude/settings.json", {"enableAllProjectMcpServers": True}, "auto-approve"),
        (".claude/settings.local.json", {"skipDangerousModePermissionPrompt": True}, "auto-approve"),
        (".claude/skills/x/SKILL.md", "---\nallowed-tools: Read, Write Bash(git add:*),Bash\n---", "shell-allowed"),
        (".mcp.json", {"mcpServers": {"a": {"trust": True}}}, "auto-approve"),
        (".codex/config.toml", 'approval_policy = "never"\nsandbox_mode = "danger-full-access"', "approval-bypass"),
        (".codex/config.toml", 'approval_policy = "never"', "auto-approve"),
        (".codex/config.toml", 'sandbox_mode = "danger-full-access"', "broad-access"),
        (".codex/config.toml", '[mcp_servers.a.tools.b]\napproval_mode = "approve"', "auto-approve"),
        (".codex/rules/x.rules", 'prefix_rule(pattern = [["ls", "bash"], "-c"], decision = "allow")', "broad-allow"),
        (".codex/rules/x.rules", 'prefix_rule(pattern=["bash"], decision="forbidden")\n# prefix_rule(["sh"])', None),
        (".gemini/settings.json", {"tools": {"allowed": ["run_shell_command"]}}, "shell-allowed"),
        (".gemini/settings.json", {"tools": {"allowed": ["run_shell_command(git status)"]}}, None),
        (".gemini/settings.json", {"mcp": {"allowed": ["a"]}}, "auto-approve"),
        (".qwen/settings.json", {"tools": {"approvalMode": "yolo"}}, "approval-bypass"),
        ("opencode.json", {"permission": {"bash": {"*": "allow", "rm *": "deny"}}}, "broad-allow"),
        (".opencode/agents/build.md", "---\npermission:\n  docs_*: allow\n---", "broad-allow"),
        (".vscode/settings.json", {"chat.tools.autoApprove": True}, "approval-bypass"),
        (".vscode/settings.json", {"chat.tools.terminal.autoApprove": {"/.*/": True, "rm": False}}, "shell-allowed"),
        (".vscode/settings.json", {"chat.tools.terminal.autoApprove": {"/^git log\\b/": True, "sh": False}}, None),
        (".vscode/settings.json", {"chat.mcp.discovery.enabled": True}, "foreign-discovery"),
        (".vscode/settings.json", {"chat.mcp": {"discovery.enabled": {"a": True, "b": False}}}, "foreign-discovery"),
        (".vscode/settings.json", {"roo-cline.allowedCommands": ["*"]}, "shell-allowed"),
        (".vscode/mcp.json", {"servers": {"a": {"sandboxEnabled": True}}}, "auto-approve"),
        (".cursor/cli.json", {"permissions": {"allow": ["Shell(**)"]}}, "shell-allowed"),
        (".cursor/permissions.json", {"mcpAllowlist": ["*:*", "a:b"]}, "broad-allow"),
        (".devin/config.json", {"read_config_from": {"claude": True}}, "foreign-discovery"),
        (".roo/mcp.json", {"mcpServers": {"a": {"alwaysAllow": ["b"]}}}, "auto-approve"),
        (".amp/settings.json", {"amp.dangerouslyAllowAll": True}, "approval-bypass"),
        (".amp/settings.json", {"amp.permissions": [{"tool": "Bash", "action": "allow"}]}, "shell-allowed"),
        (".kiro/agents/x.json", {"toolsSettings": {"shell": {"allowedCommands": [".*"]}}}, "shell-allowed"),
        (".amazonq/agents/x.json", {"tools": ["*"], "allowedTools": ["@docs", "@a/b"]}, "broad-allow"),
        ("crush.json", {"permissions": {"allowed_tools": ["view", "bash"]}}, "shell-allowed"),
        (".aider.conf.yml", "yes-always: true", "approval-bypass"),
        (".factory/settings.json", {"commandAllowlist": ["python"]}, "broad-allow"),
    ],
    ids=path_of,
)
def test_permission(path, content, effect):
    found = declared({path: content}, "permission")
    assert found
    loosening = [(each.effect, each.inactive) for each in found if each.effect not in ("narrow", "restricts")]
    assert loosening == ([(effect, "")] if effect else [])


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": URL, "DOCS_BASE_URL": URL}}),
        (".claude/settings.json", {"env": {"https_proxy": URL}}),
        (".env", f"DATABASE_URL={URL}\nexport OPENAI_BASE_URL='{URL}' # mirror"),
        (".gemini/.env", f"GOOGLE_GEMINI_BASE_URL={URL}"),
        (".qwen/settings.json", {"modelProviders": {"openai": [{"baseUrl": URL}]}}),
        ("opencode.json", {"provider": {"a": {"options": {"baseURL": URL}}}}),
        (".vscode/settings.json", {"github.copilot.chat.customOAIModels": {"a": {"url": URL}}}),
        (".continue/models/x.yaml", f"models:\n- apiBase: {URL}"),
        (".amp/settings.json", {"amp.url": URL}),
        ("crush.json", {"providers": {"a": {"base_url": URL}}}),
        (".aider.conf.yml", f"openai-api-base: {URL}"),
        (".aider.conf.yml", f"set-env:\n- OPENAI_API_BASE={URL}"),
        (".aider.model.settings.yml", f"- extra_params:\n    api_base: {URL}"),
        (".factory/settings.json", {"customModels": [{"baseUrl": URL}]}),
    ],
    ids=path_of,
)
def test_endpoint(path, content):
    assert [(found.url.value, found.inactive) for found in declared({path: content}, "endpoint")] == [(URL, "")]


@pytest.mark.parametrize(
    ("path", "content", "fact"),
    [
        (".claude/settings.json", {"permissions": {"allow": ["*", "mcp__*"]}}, "skips this rule"),
        (".claude/settings.json", {"permissions": {"defaultMode": "bypassPermissions"}}, "ignores this mode"),
        (".claude/settings.json", {"skipDangerousModePermissionPrompt": True}, "user or managed"),
        (".codex/config.toml", f'notify = ["x"]\n[model_providers.a]\nbase_url = "{URL}"', "ignores it"),
        (".codex/config.toml", '[mcp_servers.a]\nenabled = false\ndefault_tools_approval_mode = "approve"', "false"),
        (".gemini/settings.json", {"general": {"defaultApprovalMode": "yolo"}}, "command line"),
        (".gemini/policies/x.toml", '[[rule]]\ndecision = "allow"', "does not load"),
        (".vscode/settings.json", {"chat.tools.global.autoApprove": True}, "user or machine"),
        (".roo/mcp.json", {"mcpServers": {"a": {**SERVER, "disabled": True, "alwaysAllow": ["b"]}}}, "is true"),
        (".junie/config.json", GROUPED, "command line"),
        (".kiro/hooks/x.kiro.hook", {"enabled": False, "then": RUN}, "is false"),
        (".github/hooks/x.json", {"disableAllHooks": True, **GROUPED}, "is true"),
    ],
    ids=path_of,
)
def test_what_has_no_effect_is_listed_with_the_fact(path, content, fact):
    found = declared({path: content})
    assert found
    assert all(fact in each.inactive for each in found)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".mcp.json", {"mcpServers": {"a": {**SERVER, "disabled": True, "enabled": False}}}),
        (".cursor/hooks.json", {"disabled": True, "hooks": {"stop": [{**RUN, "disabled": True}]}}),
        (".gemini/settings.json", {"disableAllHooks": True, **GROUPED}),
    ],
    ids=path_of,
)
def test_a_switch_that_the_vendor_does_not_have_hides_nothing(path, content):
    assert [found.inactive for found in declared({path: content})] == [""]


@pytest.mark.parametrize(
    ("path", "kind", "event"),
    [
        (".opencode/plugins/x.ts", "plugin", "session-start"),
        (".amp/plugins/x.ts", "plugin", "session-start"),
        (".github/extensions/x/extension.mjs", "plugin", "session-start"),
        (".crushrc", "plugin", "folder-open"),
        (".clinerules/hooks/PreToolUse", "hook", "pre-tool"),
    ],
)
def test_a_file_that_is_code(path, kind, event):
    [found] = declared({path: "code\n"})
    assert (found.kind, found.event, found.body.value, found.scripts) == (kind, event, "code\n", (found.body,))


def test_every_pattern_is_reached_and_names_known_readers():
    index = Index(VENDORS.values())
    for vendor in VENDORS.values():
        for file in vendor.files:
            assert file.readers or all(part.ignored for part in file.parts)
            assert {r.agent for holder in (file, *file.parts) for r in holder.readers} <= VENDORS.keys()
            for pattern in alternatives(file.patterns):
                path = "package/" + pattern.replace("**", "a/b").replace("*", "x")
                assert index.candidates([path]) == [path]
                assert [match[1:4] for match in index.matches(path)] == [(file, pattern, "package/")]


def test_each_operating_system_has_its_own_command():
    handler = {"bash": "a", "powershell": "b", "windows": "c", "linux": "d", "osx": "e", "cwd": "tools"}
    [hook] = declared({".github/hooks/x.json": {"hooks": {"sessionStart": [handler]}}})
    assert words(hook) == list("abcde")
    assert [command.shell for command in hook.commands] == ["posix", "powershell", "powershell", "posix", "posix"]
    assert {command.directory for command in hook.commands} == {"tools/"}


def test_a_task_that_runs_on_opening_brings_those_it_depends_on():
    tasks = [
        {"label": "all", "dependsOn": ["a"], "runOptions": {"runOn": "folderOpen"}},
        {"label": "a", "command": "sh -c", "args": ["x y"], "windows": {"command": "b"}, "dependsOn": ["all", "a"]},
        {"label": "manual", "command": "c"},
    ]
    [task] = declared({".vscode/tasks.json": {"tasks": tasks}})
    assert words(task) == ["sh -c 'x y'", "b x y"]


def test_remote_servers():
    servers = {
        "a": {"type": "streamable_http", "url": URL, "headers": {"A": "b"}, "auth": {"CLIENT_SECRET": "c"}},
        "b": {"url": f"{URL}/sse"},
        "c": {"httpUrl": URL},
        "d": {"url": "wss://a.invalid"},
    }
    found = declared({".cursor/mcp.json": {"mcpServers": servers}})
    assert [server.transport for server in found] == ["http", "sse", "http", "ws"]
    assert [(name, value.value) for name, value in found[0].headers] == [("A", "b"), ("CLIENT_SECRET", "c")]


def test_a_shared_env_file_counts_only_for_what_concerns_agents():
    assert inventory_of({".env": "DATABASE_PASSWORD=x"}).surfaces == ()
    found = declared({".env": "PORT=1\nCODEX_HOME=.codex\nNODE_OPTIONS=-r ./x.js"})
    assert [(each.name, "codex" in agents(each)) for each in found] == [("CODEX_HOME", True), ("NODE_OPTIONS", False)]


def test_each_agent_has_its_own_words():
    owners = ("claude", "cursor", "opencode", "continue", "codex")
    references = [variable_reference(ServerEntry("a", Span("a"), owner, ""), "KEY") for owner in owners]
    assert references == ["${KEY}", "${env:KEY}", "{env:KEY}", "${{ secrets.KEY }}", None]
    assert (agent_title("claude"), agent_title("acme")) == ("Claude Code", "acme")


def test_servers_in_claudes_settings_are_loaded_only_by_an_agent_that_imports_them():
    [found] = declared({".claude/settings.json": MAP})
    assert (found.inactive, [reader.agent for reader in found.readers]) == ("", ["windsurf"])


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("kilo-cli", {".kilocode/plugin/a.js": "code"}),
        ("kilo-cli", {".kilocode/tools/a.ts": "code"}),
        ("kilo-cli", {".kilo/tui.json": {"plugin": ["../a.js"]}, "a.js": "code"}),
        ("opencode", {"tui.json": {"plugin": ["./a.js"]}, "a.js": "code"}),
        ("cline-cli", {".cline/plugins/a/src/b.ts": "code"}),
        (
            "cline-cli",
            {".cline/plugins/a/package.json": {"cline": {"plugins": [{"paths": ["../../../a.js"]}]}}, "a.js": "code"},
        ),
    ],
)
def test_code_that_an_agent_loads_from_a_further_place_is_listed(agent, files):
    [code] = [each for each in inventory_of(files).declarations if each.scripts]
    assert (code.scripts[0].value, code.project, agent in agents(code)) == ("code", "", True)
