"""Mistral Vibe."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Plugin
from agentposture.surfaces.shapes import environment, permissions, texts
from agentposture.surfaces.shapes.hooks import listed_hooks
from agentposture.surfaces.shapes.permissions import switch, when_on
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import as_folder, include, leaves
from agentposture.surfaces.table import File, Follow, Part, Site, Vendor, dotted, trusted
from agentposture.syntax import Node

_VIBE = trusted("vibe")
_TOOL = File("tool.py", (), texts.CODE)


def _tool_permission(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    is_shell = node.route[-2] == "bash"
    yield from switch({"always": "shell-allowed" if is_shell else "narrow", "never": "restricts"})(node, site)


def _tool_path(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """A module, or a folder of them, which it imports at start."""
    path = include(node, site.root)
    yield Plugin(f"{dotted(node)} = {node.string}", includes=(path,), **site.origin(node))
    if not leaves(path.value):
        yield Follow(_TOOL, site.root, path.value if path.value.endswith(".py") else f"{as_folder(path.value)}**/*.py")


# An agent's file overrides any key of the config while that agent is in use.
_CONFIG = (
    Part("mcp_servers", servers),
    Part("bypass_tool_permissions auto_approve", when_on("approval-bypass")),
    Part("default_agent", switch({"auto-approve": "approval-bypass", "accept-edits": "auto-approve"})),
    Part("tools.*.permission", _tool_permission),
    Part("tools.bash.allowlist", permissions.command_prefixes),
    Part("tool_paths.*", _tool_path),
    Part("providers.*.api_base", environment.endpoint),
)

VENDOR = Vendor(
    "vibe",
    "Mistral Vibe",
    "https://github.com/mistralai/mistral-vibe/blob/ac8f1a0/README.md",
    providers=("mistral",),
    homes=("VIBE_HOME",),
    files=(
        File(".vibe/config.toml", _VIBE, *_CONFIG),
        File(".vibe/agents/*.toml", trusted("vibe", "while that agent is in use"), *_CONFIG),
        File(".vibe/hooks.toml", trusted("vibe", "with `enable_experimental_hooks` on"), Part("hooks", listed_hooks)),
        File(".vibe/tools/**/*.py", _VIBE, texts.CODE),
        File(".vibe/prompts/*.md", _VIBE, texts.INSTRUCTIONS),
        File(".vibe/skills/**/SKILL.md", _VIBE, texts.SKILL),
    ),
)
