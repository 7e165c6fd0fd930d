"""The distinct servers behind a repository's declarations."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from agentposture.core.model import Inventory, Place, ServerEntry
from agentposture.core.policy_types import McpPolicy, ServerPolicy
from agentposture.shell import launchers
from agentposture.surfaces import identity
from agentposture.syntax import variables


@dataclass(frozen=True)
class Server:
    """One server, however many files declare it."""

    declarations: tuple[ServerEntry, ...]

    @property
    def declaration(self) -> ServerEntry:
        return self.declarations[0]

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def names(self) -> set[str]:
        return {declaration.name for declaration in self.declarations}

    @property
    def remote(self) -> bool:
        return not self.declaration.commands

    def loaded_with(self, other: "Server") -> bool:
        """Whether some agent, opened in some folder, would have both."""
        for agent, folder in self._homes:
            for other_agent, other_folder in other._homes:
                is_nested = folder.startswith(other_folder) or other_folder.startswith(folder)
                if agent == other_agent and is_nested:
                    return True
        return False

    @cached_property
    def _homes(self) -> set[tuple[str, str]]:
        """Each agent that loads it, with the folder in which it does."""
        homes = set()
        for declaration in self.declarations:
            agents = [reader.agent for reader in declaration.readers] or [declaration.owner]
            homes |= {(agent, declaration.project) for agent in agents}
        return homes

    def places(self, key: str, message: str) -> tuple[Place, ...]:
        """Another key is another identity, so that an old finding on a server cannot excuse a new one."""
        digest = hashlib.sha256(ascii(key).encode()).hexdigest()[:12]
        return tuple(
            Place(declaration.span, f"{identity(declaration)}:{digest}", message=message)
            for declaration in self.declarations
        )

    def policy(self, policy: McpPolicy) -> ServerPolicy:
        for name in sorted(self.names):
            if name in policy.servers:
                return policy.servers[name]
        return ServerPolicy()


def servers_in(inventory: Inventory) -> list[Server]:
    """Those that an agent would start, in the order of their first declarations."""
    groups: dict[object, list[ServerEntry]] = {}
    for declaration in inventory.servers:
        if not declaration.in_effect or declaration.in_workflow:
            continue
        if declaration.commands or declaration.url or declaration.body:
            groups.setdefault(_launch_key(declaration), []).append(declaration)
    return [Server(tuple(group)) for group in groups.values()]


def _launch_key(declaration: ServerEntry) -> object:
    """Equal when two declarations start the same thing, whichever vendor's syntax they are written in."""
    if not declaration.commands:
        return declaration.url.value if declaration.url else declaration.span
    command = declaration.commands[0]
    words = launchers.argv(command) or [word.value for word in command.words]
    env = sorted((name, variables.neutral(value.value)) for name, value in declaration.env)
    return command.directory, tuple(map(variables.neutral, words)), tuple(env)
