"""Warp."""

from agentposture.surfaces.shapes import texts
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.table import File, Part, Vendor, trusted

VENDOR = Vendor(
    "warp",
    "Warp",
    "https://docs.warp.dev/agents/capabilities/mcp",
    files=(
        File(
            ".warp/.mcp.json",
            trusted("warp", "once the user switches the server on"),
            Part("mcpServers", servers),
            Part("", unwrapped_servers),
        ),
        File("WARP.md", trusted("warp"), texts.INSTRUCTIONS),
        File(".warp/skills/**/SKILL.md", trusted("warp"), texts.SKILL),
    ),
)
