"""pi."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Plugin, Source
from agentposture.surfaces.shapes import plugins, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import NOT_PLAIN_JSON, File, Follow, Part, Site, Vendor, trusted
from agentposture.syntax import Node

_PI = trusted("pi")


def _package(entry: Node, site: Site) -> Iterator[Declaration | Follow]:
    """`npm:NAME@VERSION`, `git:HOST/PATH@REF`, an address or a path, alone or as an entry's `source`."""
    item = entry["source"] or entry
    written = item.string
    if written.startswith("npm:"):
        yield plugins.from_npm(written.removeprefix("npm:"), entry, item, site)
    elif written.startswith("git:") or "://" in written:
        ref = written.rpartition("@")[2]
        source = Source(written, local=False, pinned=len(ref) == 40 and ref.isalnum())
        yield Plugin(written, source=source, event="session-start", **site.origin(entry, item.span))
    elif written and not written.startswith(("!", "-")):  # those leave a path out
        yield from plugins.module(entry, item, site)


VENDOR = Vendor(
    "pi",
    "pi",
    "https://www.npmjs.com/package/@earendil-works/pi-coding-agent/v/1.11.0",
    reference="${NAME}",
    rejects=NOT_PLAIN_JSON,
    off=("enabled",),
    observed="1.11.0",
    homes=("PI_CODING_AGENT_DIR",),
    files=(
        File(".pi/mcp.json", _PI, Part("mcpServers", servers)),
        File(
            ".pi/settings.json",
            _PI,
            Part("{packages,extensions}.*", _package),
            Part("shellPath shellCommandPrefix npmCommand externalEditor", command("launch")),
        ),
        File(".pi/extensions/{*,*/index}.{ts,js}", _PI, texts.CODE),
        File(".pi/{,APPEND_}SYSTEM.md", _PI, texts.INSTRUCTIONS),
        File(".pi/skills/**/SKILL.md .pi/prompts/*.md", _PI, texts.SKILL),
    ),
)
