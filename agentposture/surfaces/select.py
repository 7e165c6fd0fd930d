"""Finds the values that a part's keys name."""

from collections.abc import Iterator

from agentposture.surfaces.table import Site
from agentposture.syntax import Node


def select(site: Site, key: str) -> Iterator[Node]:
    root = site.document.root
    if not key:
        return iter((root,))
    if key[0] != "*":
        site.expect(root, root.is_object, "an object")
    # Other keys may have several shapes, so a value that is no object is not a mistake there.
    return _descend(site, root, key.split("."), needs_object=key.startswith(("permissions.", "mcp.servers")))


def _descend(site: Site, node: Node, steps: list[str], needs_object: bool) -> Iterator[Node]:
    if not steps:
        if node:
            yield node
    elif steps[0] == "*":
        for member in node:
            yield from _descend(site, member, steps[1:], needs_object=False)
    elif node.is_object:
        # Editors accept any mix of `"a.b": 1` and `"a": {"b": 1}`.
        for taken in range(1, len(steps) + 1):
            if (child := node.value.get(".".join(steps[:taken]))) is not None:
                yield from _descend(site, child, steps[taken:], needs_object)
    elif needs_object and not isinstance(node.value, bool):
        site.expect(node, False, "an object", runs=node.key != "permissions")
