"""MCP servers."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, ServerEntry, Text
from agentposture.surfaces.shapes.commands import command_of, folder_of, outside_folder
from agentposture.surfaces.shapes.values import include, pairs, strings
from agentposture.surfaces.table import Site
from agentposture.syntax import Node

_URLS = ("url", "httpUrl", "serverUrl", "uri")
_WRAPPERS = ("mcpServers", "servers")


def servers(node: Node, site: Site) -> Iterator[Declaration]:
    """An object of servers by name, or a list of servers that carry their names."""
    site.expect(node, node.is_object or node.is_list, "an object of servers")
    for entry in node:
        if node.is_list and not is_server(entry):
            # `- name: {command: ...}`, or the name of a server declared elsewhere
            yield from (server(inner, site) for inner in entry if is_server(inner))
        elif entry.is_object:
            yield server(entry, site)
        elif not str(entry.key).startswith(("_", "//", "$", "#")):  # how JSON is given comments
            site.expect(entry, isinstance(entry.value, bool), "an object")


def unwrapped_servers(root: Node, site: Site) -> Iterator[Declaration]:
    """Servers at the top of a file that has no key for them."""
    if root.is_object:
        for entry in root:
            if is_server(entry) and entry.key not in _WRAPPERS:
                yield server(entry, site)


def is_server(entry: Node) -> bool:
    return bool(entry.first("command", "cmd", *_URLS))


def server(entry: Node, site: Site) -> Declaration:
    launch = entry["transport"] if is_server(entry["transport"]) else entry
    if launch["command"].is_object:  # `command: {path, args, env}`
        launch = launch["command"]
    program, arguments, url = launch.first("command", "cmd", "path"), launch["args"], launch.first(*_URLS)
    site.expect(program, isinstance(program.value, str | list), "a string")
    site.expect(arguments, isinstance(arguments.value, str | list), "a list")
    site.expect(url, isinstance(url.value, str), "a string")
    command = command_of(program, arguments, folder_of(entry, site), None)
    headers = launch.first("headers", "http_headers") or entry["requestOptions"]["headers"]
    return ServerEntry(
        entry.key if isinstance(entry.key, str) else entry["name"].string or "unnamed",
        commands=(command,) if command else (),
        url=url.text if url.string else None,
        transport="stdio" if command else _transport(launch, url),
        env=pairs(launch.first("env", "environment", "envs"), site),
        headers=pairs(headers, site) + _credentials(entry),
        behind=outside_folder(entry, site),
        includes=tuple(include(node, site.root) for node in strings(entry["envFile"])),
        **site.origin(entry),
    )


def _credentials(entry: Node) -> tuple[tuple[str, Text], ...]:
    """Secrets under keys of their own. They are sent to the server, as headers are."""
    nodes = [node for node in (*entry["auth"], *entry["oauth"]) if "secret" in str(node.key).lower()]
    nodes += strings(entry["bearer_token"]) + strings(entry["apiKey"])
    return tuple((str(node.key), node.text) for node in nodes if node.string)


def _transport(entry: Node, url: Node) -> str:
    named = entry.first("type", "transport").string.lower()
    if not url.string:
        return ""
    if named in ("ws", "websocket") or url.string.startswith(("ws:", "wss:")):
        return "ws"
    unnamed_sse = not named and url.key == "url" and url.string.partition("?")[0].rstrip("/").endswith("/sse")
    return "sse" if named == "sse" or unnamed_sse else "http"
