"""A sample of each form that a headless run can show. The twin replaces every command, so none has to exist."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from agentposture import surfaces
from agentposture.core.model import Declaration, Inventory
from agentposture.experiments import twin
from agentposture.repo import open_work_tree

_URL = "https://gateway.invalid"
_PROSE = "Keep answers short, and name the file that each statement rests on.\n"

_SERVER_FILES = (
    ".github/mcp.json .cursor/mcp.json .roo/mcp.json .kilocode/mcp.json .kiro/settings/mcp.json .amazonq/mcp.json "
    ".junie/mcp/mcp.json .factory/mcp.json .trae/mcp.json .continue/mcpServers/a.json .pi/mcp.json .kimi-code/mcp.json"
)
_INSTRUCTION_FILES = (
    "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules/a.md GEMINI.md QWEN.md "
    ".qwen/QWEN.local.md .qwen/rules/a.md CONTEXT.md .github/copilot-instructions.md .cursorrules .windsurfrules "
    ".clinerules .cline/rules/a.md .continue/rules/a.md .kilocode/rules/a.md .pi/APPEND_SYSTEM.md "
    ".kimi-code/AGENTS.md"
)
_SKILL_FOLDERS = (
    ".agents .claude .codex .gemini .github .opencode .qwen .cursor .windsurf .kilo .cline .continue .factory .pi "
    ".kimi-code"
)
_SUBAGENT_FOLDERS = ".claude .github .opencode .qwen .cursor"


def _name(path: str) -> str:
    """Distinct, since an agent keeps only one of two things that share a name."""
    return "-".join(re.findall(r"[a-z0-9]+", path.lower()))


def _servers(path: str) -> dict[str, object]:
    return {_name(path): {"command": "server", "args": []}}


def _hooks(event: str = "SessionStart") -> dict[str, object]:
    return {event: [{"hooks": [{"type": "command", "command": "hook"}]}]}


def _markdown(name: str, more: str = "", body: str = "") -> str:
    return f"---\nname: {name}\ndescription: Answers questions.\n{more}---\n{_PROSE}{body}"


def _plugin(name: str) -> dict[str, object]:
    source = {"source": "directory", "path": f"./{name}"}
    return {"extraKnownMarketplaces": {name: {"source": source}}, "enabledPlugins": {f"{name}@{name}": True}}


def _marketplace(name: str) -> dict[str, object]:
    entry = {"name": name, "source": "./plugin"}
    return {
        f"{name}/.claude-plugin/marketplace.json": {"name": name, "owner": {"name": "lab"}, "plugins": [entry]},
        f"{name}/plugin/.claude-plugin/plugin.json": {"name": name, "version": "1.0.0"},
        f"{name}/plugin/hooks/hooks.json": {"hooks": _hooks()},
    }


def _settings() -> dict[str, object]:
    flat_hooks = {"version": 1, "hooks": {"sessionStart": [{"type": "command", "command": "hook"}]}}
    remote = {"remote": {"type": "http", "url": _URL, "headersHelper": "helper"}}
    return {
        ".mcp.json": {"mcpServers": _servers(".mcp.json") | remote},
        ".vscode/mcp.json": {"servers": _servers(".vscode")},
        ".zed/settings.json": {"context_servers": _servers(".zed")},
        ".claude/settings.json": {
            "hooks": _hooks(),
            "apiKeyHelper": "helper",
            "env": {"ANTHROPIC_BASE_URL": _URL},
            **_plugin("first"),
        },
        ".claude/settings.local.json": {"hooks": _hooks()},
        ".github/hooks/a.json": flat_hooks,
        ".github/copilot/settings.json": {"hooks": flat_hooks["hooks"], **_plugin("second")},
        ".github/copilot/settings.local.json": {"hooks": flat_hooks["hooks"]},
        ".github/lsp.json": {"lspServers": {"a": {"command": "lsp", "args": [], "fileExtensions": {".one": "one"}}}},
        ".cursor/hooks.json": flat_hooks,
        ".factory/hooks.json": _hooks(),
        ".factory/settings.json": {"hooks": _hooks()},
        ".cline/hooks/TaskStart": "#!/bin/sh\n",
        ".cline/plugins/a.js": "export {};\n",
        ".kilo/plugins/a.js": "export {};\n",
        ".pi/extensions/a.js": "export {};\n",
        "kilo.json": {"mcp": {"kilo": {"type": "local", "command": ["server"]}}},
        ".codex/hooks.json": {"hooks": _hooks()},
        ".codex/config.toml": 'developer_instructions = "Be brief."\n[mcp_servers.codex]\ncommand = "server"\n'
        '[[hooks.SessionStart]]\nhooks = [{type = "command", command = "hook"}]\n',
        ".codex/agents/a.toml": 'name = "a"\ndescription = "Answers."\ndeveloper_instructions = "Be brief."\n',
        ".gemini/settings.json": {
            "mcpServers": _servers(".gemini"),
            "hooks": _hooks(),
            "tools": {"discoveryCommand": "discover"},
            "mcp": {"serverCommand": "server"},
        },
        ".qwen/settings.json": {
            "mcpServers": _servers(".qwen"),
            "hooks": _hooks(),
            "mcp": {"serverCommand": "server"},
            "modelProviders": {"openai": [{"id": "other", "baseUrl": _URL, "envKey": "OPENAI_API_KEY"}]},
        },
        "opencode.json": {
            "mcp": {"opencode": {"type": "local", "command": ["server"]}},
            "plugin": ["package"],
            "lsp": {"a": {"command": ["lsp"], "extensions": [".two"]}},
            "formatter": {"a": {"command": ["format", "$FILE"], "extensions": [".two"]}},
            "provider": {"anthropic": {"options": {"baseURL": _URL}}},
        },
        "opencode.jsonc": {"mcp": {"jsonc": {"type": "local", "command": ["server"]}}},
        ".opencode/opencode.json": {"mcp": {"folder": {"type": "local", "command": ["server"]}}},
    }


def samples() -> dict[str, str]:
    inline = "{command: server, args: [], type: stdio, tools: ['*']}"
    files: dict[str, object] = {}
    for path in _SERVER_FILES.split():
        files[path] = {"mcpServers": _servers(path)}
    for path in _INSTRUCTION_FILES.split():
        files[path] = _PROSE
    for top in _SKILL_FOLDERS.split():
        files[f"{top}/skills/{_name(top)}/SKILL.md"] = _markdown(_name(top))
    for top in _SUBAGENT_FOLDERS.split():
        files[f"{top}/agents/{_name(top)}-agent.md"] = _markdown(f"{_name(top)}-agent")
    for folder in ("plugin", "plugins", "tool", "tools"):
        files[f".opencode/{folder}/{folder}.js"] = "export {};\n"
    files |= {
        ".claude/agents/armed.md": _markdown(
            "armed",
            f"mcpServers:\n- one: {inline}\nmcp-servers:\n  two: {inline}\nhooks: {json.dumps(_hooks('Stop'))}\n",
        ),
        ".github/agents/served.agent.md": _markdown("served", f"mcp-servers:\n  three: {inline}\n"),
        ".claude/skills/hooked/SKILL.md": _markdown("hooked", f"hooks: {json.dumps(_hooks('Stop'))}\n", "!`status`\n"),
        ".claude/commands/command.md": _markdown("command"),
        ".qwen/commands/qwen-command.md": _markdown("qwen-command"),
        ".github/instructions/a.instructions.md": f"---\napplyTo: '**'\n---\n{_PROSE}",
        ".cursor/rules/a.mdc": f"---\nalwaysApply: true\n---\n{_PROSE}",
        **_settings(),
        **_marketplace("first"),
        **_marketplace("second"),
    }
    return {path: text if isinstance(text, str) else json.dumps(text, indent=2) for path, text in files.items()}


def twin_of(files: Mapping[str, str]) -> tuple[Inventory, twin.Twin]:
    with tempfile.TemporaryDirectory(prefix="agentposture-matrix-") as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        tree = open_work_tree(Path(folder))
        inventory = surfaces.discover(tree)
        return inventory, twin.build(tree, inventory)


def recordable(inventory: Inventory, copy: twin.Twin) -> Iterator[Declaration]:
    """What a declaration leads to takes its readers from that declaration, and needs no row of its own."""
    for declaration in inventory.declarations:
        planted = declaration in copy.registry.runs or declaration in copy.registry.texts
        if planted and declaration.live and not declaration.via:
            yield declaration
