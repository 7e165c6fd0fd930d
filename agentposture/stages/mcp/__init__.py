"""MCP server probes: what the repository's servers really say and do."""

from agentposture.observations.mcp.drift import reviewed
from agentposture.stages.mcp.stage import run

__all__ = ["reviewed", "run"]
