"""Kimi Code. It takes hooks and permissions only from the user's own config."""

from agentposture.surfaces.shapes import permissions, texts
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import File, Part, Vendor, fresh, trusted

_KIMI = fresh("kimi")

VENDOR = Vendor(
    "kimi",
    "Kimi Code",
    "https://github.com/MoonshotAI/kimi-code/blob/d723cc4/docs/en/customization/mcp.md",
    off=("enabled",),
    observed="2.11.1",
    providers=("moonshot",),
    homes=("KIMI_CODE_HOME",),
    files=(
        File(".kimi-code/mcp.json", trusted("kimi"), Part("mcpServers", servers)),
        File(".kimi-code/local.toml", trusted("kimi"), Part("workspace.additional_dir", permissions.folders)),
        File(".kimi-code/AGENTS.md", _KIMI, texts.INSTRUCTIONS),
        File(".kimi-code/skills/**/SKILL.md", _KIMI, texts.SKILL),
        File(".kimi-code/agents/**/*.md", _KIMI, texts.SUBAGENT),
    ),
)
