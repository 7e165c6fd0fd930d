"""Amp."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Effect, Permission, Plugin
from agentposture.surfaces.shapes import environment, permissions, texts
from agentposture.surfaces.shapes.permissions import when_on
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import as_folder, include, leaves, strings
from agentposture.surfaces.table import File, Follow, Part, Site, Vendor, dotted, trusted
from agentposture.syntax import Node, limits

_AMP = trusted("amp")
_SETTING = trusted("amp", "if the setting applies at workspace scope")
_TOOL = File("toolbox", (), texts.CODE, syntax="text")


def _permission(rule: Node, site: Site) -> Iterator[Declaration]:
    tool, action = rule["tool"].string[: limits.KEY], rule["action"].string[: limits.KEY]
    for pattern in [node.string for node in strings(rule["matches"]["cmd"])] or [""]:
        written = f"{tool}({pattern})" if pattern else tool
        effect: Effect = "restricts"
        if action == "allow":
            has_other_conditions = not pattern and rule["matches"].value
            effect = "narrow" if has_other_conditions else permissions.tool_effect(written)
        parsed = permissions.permission_rule(action, tool, pattern)
        yield Permission(f"{action} {written}", effect=effect, rule=parsed, **site.origin(rule))


def _toolbox(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Every file in the folder is run at start, to describe itself."""
    path = include(node, site.root)
    yield Plugin(dotted(node), includes=(path,), **site.origin(node))
    if not leaves(path.value):
        yield Follow(_TOOL, site.root, f"{as_folder(path.value)}*")


VENDOR = Vendor(
    "amp",
    "Amp",
    "https://www.developersdigest.tech/reference/amp/config-files",
    reference="${NAME}",
    providers=("ampcode",),
    files=(
        File(
            ".amp/settings.{json,jsonc}",
            _AMP,
            Part("amp.mcpServers", servers, trusted("amp", "once the server is approved")),
            Part("amp.dangerouslyAllowAll", when_on("approval-bypass"), _SETTING),
            Part("amp.permissions.*", _permission),
            Part("amp.commands.allowlist", permissions.command_prefixes),
            Part("amp.toolbox.path", _toolbox),
            Part("amp.{url,proxy}", environment.endpoint, _SETTING),
        ),
        File(".amp/plugins/*.{ts,js}", _AMP, texts.CODE),
    ),
)
