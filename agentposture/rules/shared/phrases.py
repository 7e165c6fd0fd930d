"""How the messages of static rules name things."""

from collections.abc import Sequence

from agentposture.core.model import (
    Declaration,
    Reader,
)
from agentposture.core.wording import joined
from agentposture.surfaces import agent_title
from agentposture.surfaces.shapes.texts import INLINE_COMMAND

_NAMED_AGENTS = 4  # in one message; the inventory has them all


def quoted(text: str, limit: int = 80) -> str:
    """Text from the repository, on one line. It is cut between words, where no secret can be left half hidden."""
    line = " ".join(text[: limit * 20].split())
    if len(line) <= limit:
        return f"`{line}`"
    kept = line[: limit + 1].rpartition(" ")[0]
    if not kept:  # the first word alone is past the limit
        kept = line.partition(" ")[0]
    if len(kept) > 3 * limit:
        return "`…`"
    return f"`{line}`" if kept == line else f"`{kept}…`"


def titled(declaration: Declaration) -> str:
    """Such as: server `docs`. A command within a text has no name of its own."""
    unnamed = declaration.kind == "command" and declaration.name == INLINE_COMMAND
    return "an inline command" if unnamed else f"{declaration.kind} {quoted(declaration.name)}"


def who(readers: Sequence[Reader]) -> str:
    return listed([agent_title(agent) for agent in dict.fromkeys(reader.agent for reader in readers)])


def listed(names: Sequence[str]) -> str:
    return joined(names, _NAMED_AGENTS + 1)
