"""Augment, and its CLI Auggie."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Effect, Permission
from agentposture.surfaces.shapes import permissions, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.reach import regex_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import File, Part, Site, Vendor, trusted
from agentposture.syntax import Node, limits

_AUGMENT = trusted("augment")
_SETTING = trusted("augment", "if the setting applies at workspace scope")
_SHELLS = ("launch-process", "terminal")


def _permission(rule: Node, site: Site) -> Iterator[Declaration]:
    """`{"toolName": "terminal", "shellInputRegex": "^git ", "permission": {"type": "allow"}}`"""
    tool, pattern = rule["toolName"].string[: limits.KEY], rule["shellInputRegex"].string[: limits.KEY]
    decision = rule["permission"]["type"].string[: limits.KEY]
    effect: Effect = "narrow" if decision == "allow" else "restricts"
    if decision == "allow" and tool in _SHELLS:
        effect = regex_effect(pattern) if pattern else "shell-allowed"
    name = f"{decision} {tool}({pattern})" if pattern else f"{decision} {tool}"
    yield Permission(
        name, effect=effect, rule=permissions.permission_rule(decision, tool, pattern), **site.origin(rule)
    )


VENDOR = Vendor(
    "augment",
    "Augment",
    "https://docs.augmentcode.com/cli/hooks",
    files=(
        File(
            ".augment/settings{,.local}.json",
            _AUGMENT,
            Part("hooks", hooks),
            Part("mcpServers", servers),
            Part("toolPermissions.*", _permission, _SETTING),
            Part("toolPermissions.*.permission.script", command("permission"), _SETTING),
            Part("startupScript", command("launch"), _SETTING),
        ),
        File(".augment/rules/**/*.md .augment-guidelines", _AUGMENT, texts.INSTRUCTIONS),
        File(".augment/skills/**/SKILL.md .augment/commands/**/*.md", _AUGMENT, texts.SKILL),
        File(".augment/agents/*.md", _AUGMENT, texts.SUBAGENT),
    ),
)
