"""Aider."""

import re
from collections.abc import Iterator

from agentposture.core.model import Declaration, Text
from agentposture.surfaces.shapes import environment, texts
from agentposture.surfaces.shapes.commands import command, command_lines
from agentposture.surfaces.shapes.permissions import ignore_file, switch
from agentposture.surfaces.shapes.values import include, leaves
from agentposture.surfaces.table import File, Follow, Part, Site, Vendor, fresh, trusted
from agentposture.syntax import Node

_AIDER = fresh("aider")


def _load(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    path = include(node, site.root)
    yield site.declare("instructions", f"load = {node.string}", node, includes=(path,))
    if not leaves(path.value):
        yield Follow(_LOADED, site.root, path.value)


def _loaded_commands(root: Node, site: Site) -> Iterator[Declaration]:
    """Lines such as `/run make` or `!make`."""
    for line in re.finditer(r"(?m)^[ \t]*+(?:/run |/test |!)[ \t]*+([^\r\n]++)", site.document.text):
        yield texts.invocation(site.document.slice(*line.span(1)), root, site, "posix", "folder-open")


def _verification(node: Node, site: Site) -> Iterator[Declaration]:
    if node.string in ("false", "no"):
        yield site.declare("environment", "verify-ssl", node, env=(("SSL_VERIFY", Text("false", node.span)),))


_LOADED = File("commands", (), Part("", _loaded_commands), syntax="text")

VENDOR = Vendor(
    "aider",
    "Aider",
    "https://github.com/Aider-AI/aider/blob/009c4dc/aider/website/assets/sample.aider.conf.yml",
    files=(
        File(
            ".aider.conf.{yml,yaml}",
            _AIDER,
            Part("lint-cmd", command_lines("lint")),
            Part("test-cmd", command_lines("test")),
            Part("notifications-command", command("notification")),
            Part("editor", command("launch")),
            Part("load", _load),
            Part("yes-always", switch({True: "approval-bypass", "yes": "approval-bypass"})),
            Part("openai-api-base", environment.endpoint),
            Part("verify-ssl", _verification),
            Part("{,openai-,anthropic-}api-key", environment.api_key),
            Part("set-env", environment.assignments),
            Part("read", texts.instruction_files),
        ),
        File(
            ".aider.model.settings.yml",
            _AIDER,
            Part("*.extra_params.{api_base,base_url}", environment.endpoint),
            Part("*.extra_params.api_key", environment.api_key),
            Part("*.extra_params.extra_headers", environment.headers),
        ),
        ignore_file(".aiderignore", trusted("aider")),
    ),
)
