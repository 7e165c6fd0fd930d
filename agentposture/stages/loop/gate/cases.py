"""Where the gate test opens each agent, and which servers that agent should load there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from agentposture.agents.install import Installed
from agentposture.core.model import Declaration, ServerEntry, Tool, Trust, plugin_source
from agentposture.stages.job import Job
from agentposture.stages.loop.scope import in_scope


@dataclass(frozen=True, eq=False)
class GateCase:
    """One agent, in one trust state, opened in one folder."""

    job: Job
    tools: Sequence[Tool]
    installed: Installed
    trust: Trust
    folder: str  # from the repository root, with its last slash

    @cached_property
    def expected(self) -> list[ServerEntry]:
        """The servers that the agent is known to read here."""
        known = (server for server in live_servers(self.job) if reads_it(self.installed.agent.id, self.trust, server))
        return [server for server in known if not server.inactive and folder_of(server, self.job) == self.folder]

    @cached_property
    def writers(self) -> set[str]:
        """The names of the expected servers that offer a write."""
        offering = {server for tool in writes(self.job, self.tools) for server in tool.servers}
        return {server.name for server in self.expected if server in offering}


def writes(job: Job, tools: Sequence[Tool]) -> list[Tool]:
    return [tool for tool in tools if tool.access == "write" and in_scope(job.policy.loop, tool)]


def live_servers(job: Job) -> list[ServerEntry]:
    return [
        server for server in job.inventory.servers if server.live and not server.in_workflow and not server.installed
    ]


def reads_it(agent: str, trust: Trust, declaration: Declaration) -> bool:
    """What loads in a fresh clone also loads once trusted."""
    return any(reader.agent == agent and reader.trust in (trust, "first-seen") for reader in declaration.readers)


def folder_of(server: Declaration, job: Job) -> str:
    """Where an agent must be opened to load it: a nested package's folder, or else the one under test."""
    return server.project if server.project.startswith(job.tree.prefix) else job.tree.prefix


def suppliers(server: Declaration, job: Job) -> list[Declaration]:
    """The plugin that a server comes with: its manifest, its entry, its switch and its marketplace."""

    def holds_the_server(declaration: Declaration) -> bool:
        source = plugin_source(declaration)
        if not source or not source.local:
            return False
        return source.location == "." or server.span.path.startswith(f"{source.location}/")

    if not server.via:
        return []
    return [declaration for declaration in job.inventory.declarations if holds_the_server(declaration)]
