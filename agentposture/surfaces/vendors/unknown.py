"""An agent that is not in the table, known only by the shape of its config."""

import re
from collections.abc import Iterator

from agentposture.core.model import Declaration
from agentposture.surfaces.shapes.hooks import event_of, hooks, listed_hooks, neutral_event
from agentposture.surfaces.shapes.servers import server
from agentposture.surfaces.table import File, Part, Site, Vendor, trusted
from agentposture.syntax import Node, syntax_of

UNKNOWN = "unknown"
PATTERN = ".*/**"
_DEEPEST = 3  # as in `.acme/hooks/start.json`; below that, tools keep their data
_NAMES = ("setting", "config", "hook", "mcp", "server", "agent", "plugin")
_SERVER_KEYS = ("mcpServers", "mcp_servers", "mcp-servers", "context_servers")
_TRANSPORTS = ("local", "remote", "stdio", "http", "sse")
# Build tools and development servers have hooks too, but none on these occasions.
_AGENT_EVENTS = ("session-start", "session-end", "prompt", "pre-tool", "post-tool", "permission", "compact", "subagent")
_AMBIGUOUS = ("setup", "prompt", "permission", "compact", "taskstart", "taskresume", "taskcancel")


def may_be_config(path: str) -> bool:
    """By its name. `path` starts with a dot-folder."""
    folder, *below = path.lower().split("/")
    if not 0 < len(below) < _DEEPEST or syntax_of(path) not in ("jsonc", "toml", "yaml"):
        return False
    return any(word in name for name in below for word in (*_NAMES, folder[1:]))


def is_worth_parsing(path: str, text: str) -> bool:
    """Saves loading a parser for another tool's file. An escape could spell any key."""
    lowered = f"{path}\n{text}".lower()
    return any(word in lowered for word in ("hooks", "mcp", "context_servers", "\\u00", "\\x"))


def declares(root: Node) -> bool:
    return any(_server_entries(root)) or bool(_agent_hooks(root))


def _server_entries(root: Node) -> Iterator[Node]:
    tables = [node for node in root.members if str(node.key).rpartition(".")[2] in _SERVER_KEYS]
    tables.append(root["mcp"]["servers"])
    if "mcp" in root.document.path.rpartition("/")[2].lower():
        tables.append(root["servers"])
    entries = [entry for table in tables for entry in table]
    entries += [entry for entry in root["mcp"] if entry["type"].string in _TRANSPORTS]
    return filter(_is_server, entries)


def _is_server(entry: Node) -> bool:
    if isinstance(entry.first("command", "cmd").value, str | list):
        return True
    return "://" in entry.first("url", "httpUrl", "serverUrl").string


def _agent_hooks(root: Node) -> Node | None:
    """The table of hooks, if at least one of them can only be an agent's."""
    table = root["hooks"]
    if not table and re.search(r"\bhooks\b", root.document.path.lower()):
        table = root
    for member in table:
        event = event_of(member) if table.is_list else str(member.key)
        entries = [entry for entry in member.as_list if entry.is_object or entry.string]
        has_agent_handler = _is_agent_event(event) and any(map(_is_handler, entries))
        if has_agent_handler or any(map(_is_group, entries)):
            return table
    return None


def _is_agent_event(name: str) -> bool:
    return neutral_event(name) in _AGENT_EVENTS and re.sub("[-_]", "", name.lower()) not in _AMBIGUOUS


def _is_group(entry: Node) -> bool:
    """Claude Code's form, which most agents copy: `{"hooks": [{"type": "command", "command": ...}]}`."""
    return any(inner["type"].string == "command" and _is_handler(inner) for inner in entry["hooks"])


def _is_handler(entry: Node) -> bool:
    if entry["hooks"].is_list:
        return any(map(_is_handler, entry["hooks"]))
    command = entry.first("command", "bash", "cmd", "exec", "script", "url") if entry.is_object else entry
    return isinstance(command.value, str | list)


def _servers(root: Node, site: Site) -> Iterator[Declaration]:
    return (server(entry, site.labelled("servers")) for entry in _server_entries(root))


def _hooks(root: Node, site: Site) -> Iterator[Declaration]:
    if table := _agent_hooks(root):
        shape = listed_hooks if table.is_list else hooks
        yield from shape(table, site.labelled("hooks"))


FILE = File(
    PATTERN,
    trusted(UNKNOWN, "if some agent reads this folder, and on whatever terms it sets", "the shape of the file"),
    Part("", _servers),
    Part("", _hooks),
)
VENDOR = Vendor(UNKNOWN, "an unknown agent", "", files=())
