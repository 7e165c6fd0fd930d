"""Development containers, which editors and Codespaces open."""

from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.model import Declaration, Event
from agentposture.surfaces.shapes import environment
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import File, Follow, Part, Shape, Site, Vendor, trusted
from agentposture.surfaces.vendors import vscode
from agentposture.syntax import Node

_SPEC = "https://github.com/devcontainers/spec/blob/01320e2/docs/specs/devcontainerjson-reference.md"


def _lifecycle(event: Event) -> Shape:
    """One command, or an object of commands that run side by side."""

    def shape(node: Node, site: Site) -> Iterator[Declaration | Follow]:
        items = list(node) if node.is_object else [node]
        for item in items:
            yield from command(event)(item, site)

    return shape


def _variables(node: Node, site: Site) -> Iterator[Declaration]:
    return (replace(variable, event="container-start") for variable in environment.agent_variables(node, site))


VENDOR = Vendor(
    "devcontainer",
    "Dev Containers",
    _SPEC,
    reference="${localEnv:NAME}",
    files=(
        File(
            ".devcontainer/devcontainer.json .devcontainer/*/devcontainer.json .devcontainer.json",
            trusted("vscode cursor windsurf", "when the folder is opened in its container", _SPEC),
            # Only this one runs on the host.
            Part("initializeCommand", _lifecycle("folder-open")),
            Part(
                "{onCreate,updateContent,postCreate,postStart,postAttach}Command",
                _lifecycle("container-start"),
            ),
            Part("containerEnv remoteEnv", _variables),
            Part("customizations.vscode.mcp.servers", servers, trusted("vscode", "inside the container")),
            *vscode.settings("customizations.vscode.settings.", machine=True),
        ),
    ),
)
