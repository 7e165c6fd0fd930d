"""Plugins and marketplaces, in the format that Claude Code began and others took up."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from agentposture.core.model import Declaration, Package, Plugin, Source, Text
from agentposture.shell import specs
from agentposture.shell.calls import Word
from agentposture.surfaces.shapes import texts
from agentposture.surfaces.shapes.commands import command, commands_of
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import front_matter_tools
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.shapes.values import as_folder, include, leaves, located, strings
from agentposture.surfaces.table import IS_INSTALLED, File, Follow, Part, Shape, Site
from agentposture.syntax import Node

INSTALLED = f"once the plugin{IS_INSTALLED}"
_LONGEST_PATH = 4096


def source_of(node: Node, folder: str, marketplace: str) -> Source:
    """A path or an address, or an object that names the kind of source and where it is."""
    remote = node.first("repo", "url", "package", "command").string
    written = node["path"].string or node.string or node["source"].string
    if remote.startswith(".") and node["url"]:  # an address can be a path
        remote, written = "", remote
    if not remote and ("://" in written or written.startswith(("git@", "github:"))):
        remote = written
    if not remote:
        return Source(located(written, folder), local=True, pinned=True, marketplace=marketplace)
    revisions = (node.first("sha", "commit", "sha256").string, node["ref"].string, remote.rpartition("#")[2])
    pinned = any(map(_is_hash, revisions))
    if node["package"]:
        pinned = _npm_package(f"{remote}@{node['version'].string}", node).pinned
    # The folder within that source chooses the code as much as the commit does.
    chosen = (node[key].string for key in ("version", "ref", "sha", "commit", "sha256", "path"))
    revision = " ".join(filter(None, chosen))
    return Source(remote, local=False, pinned=pinned, marketplace=marketplace, revision=revision)


def _is_hash(revision: str) -> bool:
    return len(revision) >= 40 and not revision.lower().strip("0123456789abcdef")


def _npm_package(spec: str, node: Node) -> Package:
    return specs.npm(Word(spec, Text(spec, node.span), 0, len(spec))) or Package("npm", spec, "", False, node.span)


def _plugin(name: str, entry: Node, where: Node, source: Source, site: Site) -> Declaration:
    return Plugin(
        name,
        source=source,
        commands=commands_of(where, site) if where.is_object else (),
        **site.origin(entry, (where or entry).span),
    )


def _inside(source: Source) -> bool:
    return source.local and len(source.location) < _LONGEST_PATH and not leaves(source.location)


def offered(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """A marketplace's list of plugins."""
    root = site.document.root
    site.expect(node, node.is_list, "a list")
    shared = as_folder(located(root["metadata"]["pluginRoot"].string or ".", site.root)[:_LONGEST_PATH])
    for entry in node:
        name, where = entry["name"].string, entry["source"]
        if not entry.is_object or (site.only and name != site.only):
            continue
        source = source_of(where, site.root if where.string.startswith(".") else shared, root["name"].string)
        yield _plugin(name, entry, where, source, site)
        # An entry can hold all that a manifest can.
        if _inside(source):
            inner = site._replace(root=as_folder(source.location))
            yield Follow(_MANIFEST, inner.root)
            yield from _standard_parts(inner.root)
            yield from _fields(entry, inner)
        else:  # its files are not here to follow
            yield from (result for result in _fields(entry, site) if not isinstance(result, Follow))


def marketplaces(node: Node, site: Site) -> Iterator[Declaration]:
    """Marketplaces that settings register, by name."""
    site.expect(node, node.is_object, "an object")
    for entry in node.members:
        source = source_of(entry if entry["source"].string else entry["source"], site.root, str(entry.key))
        if entry["source"]["plugins"]:  # it is written out in the settings
            inline = [source_of(plugin["source"], site.root, str(entry.key)) for plugin in entry["source"]["plugins"]]
            revision = ", ".join(f"{plugin.location} {plugin.revision}".rstrip() for plugin in inline)
            source = replace(next((plugin for plugin in inline if not plugin.pinned), source), revision=revision)
        yield _plugin(str(entry.key), entry, entry["source"], source, site)


def enabled(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """`plugin@marketplace` switches. A plugin that is in the repository becomes live."""
    site.expect(node, node.is_object or node.is_list, "an object")
    registered = cache(lambda marketplace: _registered(marketplace, site))
    for entry in node:
        name = str(entry.key) if node.is_object else entry.string
        plugin, _, marketplace = name.rpartition("@")
        where, source = registered(marketplace)
        off = entry.value is False
        inactive = "it is switched off" if off else ""
        yield Plugin(name, source=source, enables=plugin, **site.origin(entry, inactive=inactive))
        if off:
            continue
        if where["source"].string == "file" and _inside(source):
            folder = source.location[: source.location.rfind("/") + 1].removesuffix(".claude-plugin/")
            yield Follow(_MARKETPLACE, folder, source.location, only=plugin)
        elif _inside(source):
            yield Follow(_MARKETPLACE, as_folder(source.location), only=plugin)


def _registered(marketplace: str, site: Site) -> tuple[Node, Source]:
    """Shared and local settings are merged, so either may register what the other enables."""
    for name in (site.document.path, f"{site.beside}settings.local.json", f"{site.beside}settings.json"):
        root = site.document.root if name == site.document.path else site.repository.peek(name)
        if where := root["extraKnownMarketplaces"][marketplace]["source"]:
            # How it is pinned is a fact about the marketplace, and is declared there.
            return where, replace(source_of(where, site.root, marketplace), pinned=True, revision="")
    return where, Source(marketplace, local=False, pinned=True, marketplace=marketplace)


def manifest(root: Node, site: Site) -> Iterator[Declaration | Follow]:
    if not site.expect(root, root.is_object, "an object"):
        return
    name = root["name"]
    source = Source(site.root.rstrip("/") or ".", local=True, pinned=True)
    yield Plugin(name.string or source.location, source=source, **site.origin(root, (name or root).span))
    yield from _fields(root, site)
    yield from _standard_parts(site.root)


def manifest_in_place(root: Node, site: Site) -> Iterator[Declaration | Follow]:
    """A plugin that is loaded from where it lies, in a folder of the project's own config."""
    folder = site.document.path.removesuffix(".claude-plugin/plugin.json")
    return manifest(root, site._replace(root=folder))


def _standard_parts(root: str) -> Iterator[Follow]:
    return (Follow(file, root, plugin=True) for file in PARTS)


def _fields(entry: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Parts that a manifest holds itself, or keeps somewhere other than the standard place."""
    for key, (inline, file, in_folder) in _FIELDS.items():
        field = entry[key] or entry["experimental"][key]
        if not field:
            continue
        own = site.labelled(key)
        # A list of monitors is one value. Any other list holds several.
        items = list(field) if field.is_list and key != "monitors" else [field]
        for item in items:
            if inline and (item.is_object or item.is_list):
                yield from inline(item[key] or item, own)
        for item in strings(field):
            path = include(item, site.root)
            if leaves(path.value):
                yield Plugin(f"{key} = {item.string}", includes=(path,), **own.origin(item))
            elif in_folder and not path.value.endswith(".md"):
                yield Follow(file, site.root, as_folder(path.value) + in_folder)
            else:
                yield Follow(file, site.root, path.value)


def _each(shape: Shape) -> Shape:
    """Applies a shape to each member that is an object."""

    def members(node: Node, site: Site) -> Iterator[Declaration | Follow]:
        for member in node:
            if member.is_object:
                yield from shape(member, site)

    return members


def module(entry: Node, path: Node, site: Site) -> Iterator[Declaration | Follow]:
    """A plugin that is a file, named from beside the config."""
    source = Source(located(path.string.removeprefix("file://"), site.beside), local=True, pinned=True)
    yield replace(_plugin(path.string, entry, path, source, site), event="session-start")
    if _inside(source):
        yield Follow(_MODULE, site.root, source.location)


def packages(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Plugins that are npm packages, or modules in the repository."""
    for entry in node.as_list:
        item = entry[0] if entry.is_list else entry  # `[name, options]`
        if item.string.startswith((".", "/", "~", "file:")):
            yield from module(entry, item, site)
        elif item.string:
            yield from_npm(item.string, entry, item, site)


def from_npm(spec: str, entry: Node, item: Node, site: Site) -> Declaration:
    package = _npm_package(spec, item)
    source = Source(item.string, local=False, pinned=package.pinned)
    return replace(_plugin(package.name, entry, item, source, site), packages=(package,), event="session-start")


language_servers = _each(command("language-server"))
_monitors = _each(command("session-start"))

SKILL_PARTS = (
    texts.SKILL,
    Part("allowed-tools", front_matter_tools),
    Part("hooks", hooks),
    Part("", texts.inline_commands),
)
PROMPT_PARTS = (Part("", texts.described("skill", "prompt")), Part("prompt", texts.braced_commands))
_SERVERS = File(
    ".mcp.json mcp.json",
    (),
    Part("mcpServers servers", servers),
    Part("", unwrapped_servers),
    Part("mcpServers.*.headersHelper *.headersHelper", command("authentication")),
    syntax="jsonc",
)
_HOOKS = File("hooks/hooks.json hooks.json", (), Part("hooks", hooks), syntax="jsonc")
_LANGUAGE_SERVERS = File(".lsp.json lsp.json", (), Part("lspServers", language_servers), Part("", language_servers))
_MONITORS = File("monitors/monitors.json", (), Part("", _monitors))
_SKILLS = File("skills/*/SKILL.md SKILL.md", (), *SKILL_PARTS)
_COMMANDS = File("commands/**/*.md", (), *SKILL_PARTS)
_AGENTS = File("agents/**/*.md", (), texts.SUBAGENT, Part("hooks", hooks), Part("mcpServers mcp-servers", servers))
_RULES = File("rules/**/*.{md,mdc}", (), texts.INSTRUCTIONS)
_PROMPTS = File("commands/**/*.toml", (), *PROMPT_PARTS)
_EXECUTABLES = File("bin/*", (), Part("", texts.code("")), syntax="text")
_MODULE = File("module", (), texts.CODE, syntax="text")
PARTS = (_SERVERS, _HOOKS, _LANGUAGE_SERVERS, _MONITORS, _SKILLS, _COMMANDS, _PROMPTS, _AGENTS, _RULES, _EXECUTABLES)

# A manifest's key -> its shape if written in place, the file that it may name, and the pattern if it names a folder.
_FIELDS: dict[str, tuple[Shape | None, File, str]] = {
    "mcpServers": (servers, _SERVERS, ""),
    "hooks": (hooks, _HOOKS, ""),
    "lspServers": (language_servers, _LANGUAGE_SERVERS, ""),
    "monitors": (_monitors, _MONITORS, ""),
    "skills": (None, _SKILLS, "**/SKILL.md"),
    "commands": (None, _COMMANDS, "**/*.md"),
    "agents": (None, _AGENTS, "**/*.md"),
    "contextFileName": (None, texts.IMPORTED, ""),
}

MANIFEST = Part("", manifest)
MARKETPLACE = Part("plugins", offered)
_MANIFEST = File(".claude-plugin/plugin.json .github/plugin/plugin.json plugin.json", (), MANIFEST)
_MARKETPLACE = File(".claude-plugin/marketplace.json .github/plugin/marketplace.json", (), MARKETPLACE)
