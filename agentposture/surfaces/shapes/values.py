"""Small readings of values that several shapes need."""

import posixpath

from agentposture.core.model import Text
from agentposture.repo.tree import is_absolute
from agentposture.surfaces.table import Site
from agentposture.syntax import Node

_ROOTS = (
    "${workspaceFolder}",
    "${workspaceRoot}",
    "${CLAUDE_PROJECT_DIR}",
    "${CLAUDE_PLUGIN_ROOT}",
    "${PLUGIN_ROOT}",
    "${extensionPath}",
    "${{ github.workspace }}",
)
_HOMES = ("${userHome}", "${env:HOME}", "${HOME}", "$HOME")


def strings(node: Node) -> list[Node]:
    """The scalars of a list, or the one that stands in for a list."""
    return [item for item in node.as_list if item.string]


def passed(node: Node) -> Text:
    """An argument or a variable's value. JavaScript passes a list on as its items, joined by commas."""
    if node.is_list:
        return Text(",".join(passed(item).value for item in node), node.span)
    return node.text


def pairs(node: Node, site: Site) -> tuple[tuple[str, Text], ...]:
    """Variables or headers: an object, or a list of `NAME=value` or of `{name, value}`."""
    if not node.is_list:
        site.expect(node, node.is_object, "an object", runs=False)
        return tuple((str(member.key), passed(member)) for member in node if member)
    entries = [(item["name"].string, item["value"].text) for item in node if item["value"]]
    for item in strings(node):
        name, equals, value = item.string.partition("=")
        if equals:
            entries.append((name, Text(value, item.span)))
    return tuple(entries)


def located(path: str, folder: str) -> str:
    """A path that is written relative to `folder`, from the repository root."""
    path = path.replace("\\", "/").replace("${/}", "/")
    for variable in _ROOTS:
        if path.startswith(variable):
            path = "." + path.removeprefix(variable)
    for variable in _HOMES:
        if path.startswith(variable):
            path = "~" + path.removeprefix(variable)
    if path.startswith("~") or is_absolute(path):
        return path
    return posixpath.normpath(folder + path)


def leaves(path: str) -> bool:
    """Whether a located path is outside the repository."""
    return path.startswith("~") or is_absolute(path) or path.partition("/")[0] == ".."


def as_folder(path: str) -> str:
    return "" if path == "." else f"{path}/"


def include(node: Node, folder: str) -> Text:
    return Text(located(node.string, folder), node.span)
