"""Where each vendor keeps a user's own config, on Linux, macOS and Windows. The shapes are those of a project's."""

from collections.abc import Iterator

from agentposture.surfaces.shapes import permissions, plugins, texts
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import FOR_THIS_USER, File, Part, alternatives, fresh
from agentposture.surfaces.vendors import VENDORS, vscode

# A space separates patterns, so `+` stands for one in a name.
_APP = "{.config,Library/Application+Support,AppData/Roaming}"
_CODE = f"{_APP}/{{Code,Code+-+Insiders}}/User"
_SERVERS = (Part("mcpServers", servers),)
_TEXT = (texts.INSTRUCTIONS,)


def _like(vendor: str, pattern: str, *own: Part, honoured: bool = False) -> tuple[Part, ...]:
    """The parts of a project's file, with `own` in place of those that have the same keys.

    With `honoured`, the keys that the vendor ignores in a project count too.
    """
    file = next(file for file in VENDORS[vendor].files if pattern in alternatives(file.patterns))
    replaced = {part.keys for part in own}
    kept = []
    for part in file.parts:
        is_for_others = part.readers and all(reader.agent != vendor for reader in part.readers)
        if part.keys not in replaced and not is_for_others:
            kept.append(Part(part.keys, part.shape, ignored="" if honoured else part.ignored, unless=part.unless))
    return (*kept, *own)


_CLAUDE_MODE = Part(
    "permissions.defaultMode defaultMode",
    permissions.switch({"bypassPermissions": "approval-bypass", "auto": "auto-approve", "acceptEdits": "auto-approve"}),
)
_OPENCODE = ".config/opencode"
_TABLE: dict[str, dict[str, tuple[Part, ...]]] = {
    "claude": {
        ".claude.json": (Part("mcpServers projects.*.mcpServers", servers),),
        ".claude/settings.json": _like("claude", ".claude/settings.json", _CLAUDE_MODE, honoured=True),
        ".claude/skills/**/SKILL.md .claude/commands/**/*.md": plugins.SKILL_PARTS,
        ".claude/agents/**/*.md": _like("claude", ".claude/agents/**/*.md"),
        ".claude/CLAUDE.md .claude/rules/**/*.md": _TEXT,
        f"{_APP}/Claude/claude_desktop_config.json": _SERVERS,
        "AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json": _SERVERS,
    },
    "codex": {
        ".codex/config.toml": _like("codex", ".codex/config.toml", honoured=True),
        ".codex/hooks.json": _like("codex", ".codex/hooks.json"),
        ".codex/rules/*.rules": _like("codex", ".codex/rules/*.rules"),
        ".codex/skills/**/SKILL.md": (texts.SKILL,),
        ".codex/AGENTS.md": _TEXT,
    },
    "gemini": {
        ".gemini/settings.json": _like("gemini", ".gemini/settings.json"),
        ".gemini/policies/*.toml": _like("gemini", ".gemini/policies/*.toml", honoured=True),
        ".gemini/commands/**/*.toml": plugins.PROMPT_PARTS,
        ".gemini/skills/**/SKILL.md": (texts.SKILL,),
        ".gemini/GEMINI.md": _TEXT,
    },
    "qwen": {
        ".qwen/settings.json": _like("qwen", ".qwen/settings.json"),
        ".qwen/skills/**/SKILL.md": (texts.SKILL,),
    },
    "copilot": {
        ".copilot/mcp-config.json": _SERVERS,
        ".copilot/settings.json": _like("copilot", ".github/copilot/settings.json"),
        ".copilot/lsp-config.json": _like("copilot", ".github/lsp.json"),
        ".copilot/hooks/*.json": _like("copilot", ".github/hooks/*.json"),
        ".copilot/skills/**/SKILL.md": _like("copilot", ".github/skills/**/SKILL.md"),
        ".copilot/agents/**/*.md": _like("copilot", ".github/agents/**/*.md"),
        ".copilot/extensions/*/extension.{mjs,cjs,js}": (texts.CODE,),
    },
    "opencode": {
        f"{_OPENCODE}/opencode.{{json,jsonc}}": _like("opencode", ".opencode/opencode.json"),
        f"{_OPENCODE}/{{plugin,plugins}}/*.{{js,ts,mjs}}": (texts.CODE,),
        f"{_OPENCODE}/{{agent,agents}}/**/*.md": _like("opencode", ".opencode/agents/**/*.md"),
        f"{_OPENCODE}/{{skill,skills}}/**/SKILL.md": (texts.SKILL,),
    },
    "cursor": {
        ".cursor/mcp.json": _SERVERS,
        ".cursor/hooks.json": _like("cursor", ".cursor/hooks.json"),
        ".cursor/skills/**/SKILL.md": (texts.SKILL,),
    },
    "vscode": {
        f"{_CODE}{{,/profiles/*}}/mcp.json": _like("vscode", ".vscode/mcp.json"),
        f"{_CODE}{{,/profiles/*}}/settings.json": vscode.settings(machine=True),
    },
    "windsurf": {".codeium/windsurf/mcp_config.json": _SERVERS, ".codeium/windsurf/skills/**/SKILL.md": (texts.SKILL,)},
    "zed": {"{.config/zed,AppData/Roaming/Zed}/settings.json": _like("zed", ".zed/settings.json", honoured=True)},
    "kiro": {
        ".kiro/settings/mcp.json": _like("kiro", ".kiro/settings/mcp.json"),
        ".kiro/skills/**/SKILL.md": (texts.SKILL,),
    },
    "cline": {
        f"{{.cline/data,{folder}/globalStorage/saoudrizwan.claude-dev}}/settings/cline_mcp_settings.json": _SERVERS
        for folder in alternatives(_CODE)
    },
    "shared": {".agents/skills/**/SKILL.md": (texts.SKILL,)},
}

# The folders of installed plugins and extensions.
PLUGINS = {
    ".claude/plugins/cache/*/*/*": "claude",
    ".codex/plugins/cache/*/*/*": "codex",
    ".copilot/installed-plugins/*/*": "copilot",
    ".gemini/extensions/*": "gemini",
    ".qwen/extensions/*": "qwen",
}


def files() -> Iterator[tuple[str, str, File]]:
    """Each pattern, with its owner."""
    for owner, table in _TABLE.items():
        for patterns, parts in table.items():
            where = f"{FOR_THIS_USER}, in the desktop app" if "claude_desktop" in patterns else FOR_THIS_USER
            readers = fresh("codex copilot gemini opencode qwen" if owner == "shared" else owner, where)
            for pattern in alternatives(patterns):
                yield owner, pattern.replace("+", " "), File(pattern, readers, *parts)
