"""Zed."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Event
from agentposture.surfaces.shapes import environment, permissions, texts
from agentposture.surfaces.shapes.commands import command, command_of
from agentposture.surfaces.shapes.permissions import switch, when_on
from agentposture.surfaces.shapes.reach import regex_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import pairs
from agentposture.surfaces.table import File, Follow, Part, Shape, Site, Vendor, dotted, trusted
from agentposture.syntax import Node

_ZED = trusted("zed")
_USER_SCOPE = "Zed takes it only from the user's settings"
_RULES = (
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
)


def unless_earlier(name: str) -> dict[str, str]:
    """The `hidden_by` of a rules file: Zed reads only the first one that it finds."""
    return {"zed": " ".join(_RULES[: _RULES.index(name)])}


def _binary(event: Event, key: str) -> Shape:
    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        if program := command_of(node[key], node.first("arguments", "args"), site.root, None):
            env = pairs(node["env"], site)
            yield site.declare("command", dotted(node), node, program.span, commands=(program,), event=event, env=env)

    return shape


def _hooked_task(task: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Other tasks wait for the user."""
    if task["hooks"].value:
        yield from command("worktree-setup")(task, site)


VENDOR = Vendor(
    "zed",
    "Zed",
    "https://github.com/zed-industries/zed/blob/07b5ab5/docs/src/worktree-trust.md",
    off=("enabled",),
    files=(
        File(
            ".zed/settings.json",
            _ZED,
            Part("context_servers", servers),
            Part("lsp.*.binary", _binary("language-server", "path")),
            Part("{,languages.*.}formatter{,.*}.external", _binary("format", "command")),
            Part("dap.*", _binary("launch", "binary")),
            Part("terminal.shell{,.with_arguments}", _binary("launch", "program")),
            Part("terminal.env", environment.agent_variables),
            Part("load_direnv", switch({})),
            Part("agent_servers.*", command("launch"), ignored=_USER_SCOPE),
            Part("agent.always_allow_tool_actions", when_on("approval-bypass"), ignored=_USER_SCOPE),
            Part("agent.tool_permissions.default", switch({"allow": "approval-bypass"}), ignored=_USER_SCOPE),
            Part(
                "agent.tool_permissions.tools.terminal.default", switch({"allow": "shell-allowed"}), ignored=_USER_SCOPE
            ),
            Part(
                "agent.tool_permissions.tools.terminal.always_allow.*.pattern",
                permissions.rules(regex_effect, named=True, tool="shell"),
                ignored=_USER_SCOPE,
            ),
            Part("language_models.*.api_url language_models.*.*.api_url", environment.endpoint, ignored=_USER_SCOPE),
        ),
        File(".zed/tasks.json", _ZED, Part("*", _hooked_task)),
        File(".rules", _ZED, texts.INSTRUCTIONS),
    ),
)
