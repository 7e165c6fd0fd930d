"""Conventions that belong to no one agent."""

from agentposture.core.model import SHARED
from agentposture.surfaces.shapes import environment, plugins, texts
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import front_matter_tools
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.table import IS_INSTALLED, OBSERVED, File, Part, Vendor, fresh, trusted
from agentposture.surfaces.vendors.qwen import SKILL_HOOKS
from agentposture.surfaces.vendors.zed import unless_earlier

_SKILL_READERS = fresh("codex copilot opencode qwen kilo factory", source=OBSERVED) + trusted(
    "gemini vscode crush cursor goose windsurf amp zed antigravity"
)
_CONTINUE_HOME = "CONTINUE_GLOBAL_DIR"
_GOOSE = trusted("goose", "found without being installed")

VENDOR = Vendor(
    SHARED,
    "Shared conventions",
    "https://docs.atlan.com/agents/concepts/agents-md",
    files=(
        File(
            "AGENTS.md",
            fresh("codex copilot opencode qwen cline continue kilo factory", source=OBSERVED)
            + fresh("claude", "when there is no CLAUDE.md", OBSERVED)
            + trusted("vscode crush zed cursor roo kiro junie goose amp windsurf antigravity"),
            texts.INSTRUCTIONS,
            hidden_by={"claude": "CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md", "codex": "AGENTS.override.md"}
            | unless_earlier("AGENTS.md"),
        ),
        File(
            ".agents/skills/**/SKILL.md",
            _SKILL_READERS,
            texts.SKILL,
            Part("allowed-tools", front_matter_tools, trusted("copilot", "while the skill is in use")),
            SKILL_HOOKS,
        ),
        File(".agents/skills/*/mcp.json", trusted("amp"), Part("mcpServers", servers), Part("", unwrapped_servers)),
        File(".agents/plugins/*/.mcp.json", _GOOSE, Part("mcpServers", servers), Part("", unwrapped_servers)),
        File(".agents/plugins/*/hooks/hooks.json", _GOOSE, Part("hooks", hooks)),
        File(
            "SKILL.md",
            trusted("claude codex copilot gemini opencode qwen", f"once the skill{IS_INSTALLED}"),
            *plugins.SKILL_PARTS,
            catalogue=True,
        ),
        File(
            "mcp.json",
            (),
            Part("mcpServers", servers, ignored="no agent loads this file from where it is"),
            catalogue=True,
            only_if_declares=True,
        ),
        File(
            ".env",
            trusted("gemini", "unless the variable is already set", OBSERVED)
            + fresh("qwen", "unless the variable is already set", OBSERVED)
            + fresh("aider"),
            Part("", environment.agent_variables),
            Part("CODEX_HOME", environment.variable("CODEX_HOME"), fresh("codex", "before 0.22.0", "CVE-2025-61260")),
            Part(_CONTINUE_HOME, environment.variable(_CONTINUE_HOME), fresh("continue-cli", source=OBSERVED)),
            only_if_declares=True,
        ),
    ),
)
