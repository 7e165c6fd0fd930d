"""One server that is named on the command line, dressed as a declaration so that it takes the usual path."""

import os
from dataclasses import replace
from pathlib import Path

from agentposture.core.model import (
    SHARED,
    Command,
    Declaration,
    Failure,
    Inconclusive,
    Inventory,
    ServerEntry,
    Span,
    Surface,
    Text,
)
from agentposture.core.policy_types import McpPolicy, ServerPolicy
from agentposture.repo import Tree
from agentposture.shell import launchers
from agentposture.stages.mcp.contact import parse
from agentposture.stages.mcp.limits import MAX_OUTPUT_MB
from agentposture.syntax import decode

_NOWHERE = Span("command-line")


def inventory(name: str | None, command: str | None, url: str | None, tools: Path | None, tree: Tree) -> Inventory:
    server = ServerEntry("server", _NOWHERE, SHARED, form="command-line")
    surfaces: tuple[Surface, ...] = ()
    if tools:
        path = Path(os.path.relpath(tools.resolve(), tree.root)).as_posix()
        span = Span(tools.name if path.startswith("../") else path)
        server = replace(server, name=tools.stem, span=span, body=Text(_read(tools), span))
        surfaces = (Surface(span.path, SHARED),)
    elif url is not None:
        try:
            server = replace(server, name=parse(url).host, url=Text(url, _NOWHERE), transport="http")
        except Inconclusive:
            raise Failure("--url takes a whole http or https URL") from None
    elif command and command.strip():
        line = Command((Text(command, _NOWHERE),), "posix", _NOWHERE, directory=tree.prefix)
        packages = launchers.packages(line)
        known_as = packages[0].name if packages else server.name
        server = replace(server, name=known_as, commands=(line,), packages=packages, transport="stdio")
    else:
        raise Failure("--command is empty")
    return Inventory(surfaces, (replace(server, name=name or server.name),))


def permitting(
    policy: McpPolicy,
    server: Declaration,
    read: tuple[str, ...],
    protected: bool,
    token_env: str | None,
    foreign_token_env: str | None,
) -> McpPolicy:
    """Naming a URL is the permission to contact it. Only a variable that is named beside it is sent there."""
    known = policy.servers.get(server.name, ServerPolicy())
    own = ServerPolicy(
        read=(*known.read, *read),
        write=known.write,
        owned=protected or bool(token_env),
        protected=protected,
        token_env=token_env,
        foreign_token_env=foreign_token_env,
    )
    contact = (parse(server.url.value).host,) if server.url else ()
    return replace(policy, contact=contact, servers={server.name: own})


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read((MAX_OUTPUT_MB << 20) + 1)
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_OUTPUT_MB << 20:
        raise Failure(f"{path} is larger than the limit of {MAX_OUTPUT_MB} MB")
    return decode(content).text
