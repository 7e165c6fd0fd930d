"""opencode. It has no trust gate, and a project's permissions override the user's."""

import re
from collections.abc import Iterator

from agentposture.core.model import Declaration, Effect, Permission, Text
from agentposture.surfaces.shapes import environment, plugins, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.permissions import permission_rule, switch
from agentposture.surfaces.shapes.reach import is_everywhere, shell_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import as_folder, leaves, located, strings
from agentposture.surfaces.table import OBSERVED, File, Follow, Part, Readers, Site, Vendor, dotted, fresh
from agentposture.surfaces.vendors.windsurf import IMPORTS
from agentposture.syntax import Node


def _permissions(node: Node, site: Site) -> Iterator[Declaration]:
    """One action for everything, or actions by tool, or by tool and pattern."""
    depth = len(node.route)
    for leaf in node.walk():
        if leaf.string:
            keys = [str(key) for key in leaf.route[depth:]]
            tool = keys[0] if keys else "*"
            pattern = keys[1] if len(keys) > 1 else "*"
            effect = _allowing(tool, pattern) if leaf.value == "allow" else "restricts"
            rule = permission_rule(leaf.string, tool, "" if pattern == "*" else pattern)
            yield Permission(f"{dotted(leaf)} = {leaf.string}", effect=effect, rule=rule, **site.origin(leaf))


def _allowing(tool: str, pattern: str) -> Effect:
    """All this is the default, so it loosens only what a user has tightened: a warning, not an error."""
    if tool == "external_directory":
        return "broad-access" if pattern == "*" or is_everywhere(pattern) else "narrow"
    if tool == "bash":
        return "narrow" if shell_effect(pattern) == "narrow" else "broad-allow"
    return "broad-allow" if pattern == "*" and tool.endswith("*") else "narrow"


def _file_references(root: Node, site: Site) -> Iterator[Declaration | Follow]:
    """`{file:path}` in any string is replaced by that file's content."""
    for node in root.walk():
        # A file of the user's is where the vendor advises keeping a provider's key.
        if "{file:" in node.string and node.key != "apiKey":
            paths = re.findall(r"\{file:([^{}]++)\}", node.string)
            includes = tuple(Text(located(path, site.beside), node.span) for path in paths)
            yield site.declare("instructions", dotted(node), node, includes=includes)
            if node.key in ("prompt", "template"):
                yield from texts.imported(includes, site)


def _skill_folders(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """A list of folders and addresses, or an object with one list of each."""
    for item in strings(node if node.is_list else node["paths"]):
        if "://" in item.string:
            yield from texts.instruction_files(item, site)
            continue
        path = located(item.string, site.root)
        if not leaves(path):
            yield Follow(_SKILL, site.root, f"{as_folder(path)}**/SKILL.md")


_SKILL = File("SKILL.md", (), texts.SKILL)
# What Kilo, a fork, reads in the same way.
CONFIG = (
    Part("mcp", servers),
    Part("plugin", plugins.packages),
    Part("lsp", plugins.language_servers),
    Part("formatter.*", command("format")),
    Part("permission {agent,mode}.*.permission", _permissions),
    Part("provider.*.{options.baseURL,api}", environment.endpoint),
    Part("provider.*.options.apiKey", environment.api_key),
    Part("provider.*.options.headers", environment.headers),
    Part("share", switch({"auto": "auto-approve"})),
    Part("server.hostname", switch({"0.0.0.0": "broad-access", "::": "broad-access"})),
    Part("instructions skills.urls", texts.instruction_files),
    Part("skills", _skill_folders),
    Part("{agent,mode}.*", texts.described("subagent", "prompt")),
    Part("command.*", texts.described("skill", "template")),
    Part("command.*.template", texts.template_commands),
    Part("", _file_references),
)


def folder(name: str, readers: Readers) -> tuple[File, ...]:
    return (
        File(f"{name}/{{plugin,plugins,tool,tools}}/*.{{js,ts,mjs}}", readers, texts.CODE),
        File(f"{name}/{{agent,agents,mode,modes}}/**/*.md", readers, texts.SUBAGENT, Part("permission", _permissions)),
        File(f"{name}/{{command,commands}}/**/*.md", readers, texts.SKILL, Part("", texts.inline_commands)),
        File(f"{name}/{{skill,skills}}/**/SKILL.md", readers, texts.SKILL),
    )


def terminal_plugins(folders: str, agents: str) -> File:
    """No headless run loads these. Other programs have a file of the same name."""
    readers = fresh(agents, "in its terminal interface")
    return File(f"{folders}tui.{{json,jsonc}}", readers, Part("plugin", plugins.packages), only_if_declares=True)


VENDOR = Vendor(
    "opencode",
    "opencode",
    "https://github.com/anomalyco/opencode/blob/00d80fb/packages/web/src/content/docs/config.mdx",
    reference="{env:NAME}",
    off=("enabled",),
    observed="1.19.5",
    expands="everywhere",
    homes=("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"),
    files=(
        File(
            "opencode.{json,jsonc}",
            fresh("opencode") + fresh("kilo-cli", source=OBSERVED),
            *CONFIG,
            Part("mcp", servers, IMPORTS),
        ),
        File(".opencode/opencode.{json,jsonc}", fresh("opencode"), *CONFIG),
        *folder(".opencode", fresh("opencode")),
        terminal_plugins("{,.opencode/}", "opencode"),
        File(
            "CONTEXT.md",
            fresh("opencode", "when there is no AGENTS.md or CLAUDE.md", OBSERVED),
            texts.INSTRUCTIONS,
        ),
    ),
)
