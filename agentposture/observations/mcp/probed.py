"""One server, with all that the rules may weigh."""

from collections.abc import Mapping
from dataclasses import dataclass

from agentposture.observations.mcp import drift
from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.recording import Listing, ServerRecording
from agentposture.text.injection.judge import Judge


@dataclass(frozen=True, eq=False)
class Probed:
    server: Server
    seen: ServerRecording
    changes: list[tuple[drift.Change, str]]  # each with its moment
    listings: Mapping[Server, Listing]  # the baselines of all servers, this one included, in their order
    judge: Judge | None = None  # None: only the patterns run
