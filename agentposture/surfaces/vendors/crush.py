"""Crush. Its config is trusted code: `$(...)` in a value runs when the file is loaded."""

from collections.abc import Iterator

from agentposture.core.model import Declaration
from agentposture.surfaces.shapes import environment, permissions, plugins, texts
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import NOT_PLAIN_JSON, File, Follow, Part, Site, Vendor, fresh
from agentposture.syntax import Node

_CRUSH = fresh("crush")
_substitution = texts.embedded_commands("$(", ")", "folder-open")


def _substitutions(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    for value in node.walk():
        if "$(" in value.string:
            yield from _substitution(value, site)


VENDOR = Vendor(
    "crush",
    "Crush",
    "https://github.com/charmbracelet/crush",
    reference="$NAME",
    rejects=NOT_PLAIN_JSON,
    off=("disabled",),
    expands="everywhere",
    files=(
        File(
            "{,.}crush.json",
            _CRUSH,
            Part("mcp", servers),
            Part("lsp", plugins.language_servers),
            Part("hooks", hooks),
            Part("permissions.allowed_tools", permissions.tool_rules),
            Part("providers.*.base_url", environment.endpoint),
            Part("providers.*.api_key", environment.api_key),
            Part("providers.*.extra_headers", environment.headers),
            Part("options.context_paths", texts.instruction_files),
            Part("mcp lsp providers", _substitutions),
        ),
        File("{,.}crushrc", _CRUSH, Part("", texts.code("folder-open"))),
        File("CRUSH{,.local}.md", _CRUSH, texts.INSTRUCTIONS),
        File(".crush/skills/**/SKILL.md", _CRUSH, texts.SKILL),
    ),
)
