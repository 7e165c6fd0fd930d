"""Which of a base's findings still count as old, once a change has moved, linked or edited their files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from agentposture.core.model import Finding, Inventory, Place
from agentposture.policy.excuse import Outcome
from agentposture.repo import MAX_STORED_BYTES, Tree, Unreadable


class Side(NamedTuple):
    tree: Tree
    inventory: Inventory


def inherited(before: Outcome, base: Side, head: Side) -> Iterator[Finding]:
    """The base's findings, at the paths that they have now. An excuse names a path, so it does not move."""
    altered = {*new_links([base.inventory], head.inventory), *_edited_unread(base, head)}
    moved = moves(base.inventory, head.inventory)

    def unaltered_places(finding: Finding) -> tuple[Place, ...]:
        return tuple(place for place in finding.places if place.span.path not in altered)

    for finding in before.kept:
        yield replace(finding, places=tuple(_at_new_path(place, moved) for place in unaltered_places(finding)))
    for finding in before.excused:
        yield replace(finding, places=unaltered_places(finding))


def _at_new_path(place: Place, moved: dict[str, str]) -> Place:
    if place.span.path not in moved:
        return place
    return replace(place, span=replace(place.span, path=moved[place.span.path]))


def new_links(bases: list[Inventory], head: Inventory) -> dict[str, list[str]]:
    """For each file, the links to it that a change adds. Agents read such a link as they would a copy."""
    if not bases or not any(surface.aliases for surface in head.surfaces):
        return {}
    old: set[tuple[str, str]] = set()
    moved: set[str] = set()
    for base in bases:
        old.update((surface.path, link) for surface in base.surfaces for link in surface.aliases)
        moved.update(moves(base, head).values())
    added = {}
    for surface in head.surfaces:
        links = [link for link in surface.aliases if (surface.path, link) not in old]
        if links and surface.path not in moved:
            added[surface.path] = links
    return added


def _edited_unread(base: Side, head: Side) -> Iterator[str]:
    """A file that is past a limit has no text from which its finding could tell that it changed."""
    for surface in head.inventory.surfaces:
        unread = surface.status == "unreadable" and not surface.text
        if unread and _digest(base.tree, surface.path) != _digest(head.tree, surface.path):
            yield surface.path


def _digest(tree: Tree, path: str) -> bytes | None:
    from hashlib import sha256

    try:
        return sha256(tree.read(path, MAX_STORED_BYTES).replace(b"\r\n", b"\n")).digest()
    except Unreadable:
        return None


def moves(base: Inventory, head: Inventory) -> dict[str, str]:
    """From old path to new, for each file that has the same text and the same readers in another place."""
    before, after = _likeness(base), _likeness(head)
    gone = defaultdict(list)
    for path in sorted(before.keys() - after.keys()):
        gone[before[path]].append(path)
    new_paths = {}
    for path in sorted(after.keys() - before.keys()):
        if alike := gone[after[path]]:
            new_paths[alike.pop(0)] = path
    return new_paths


def _likeness(inventory: Inventory) -> dict[str, object]:
    """For each file, what must stay the same for it to count as moved."""
    likeness: dict[str, object] = {}
    for declaration in inventory.declarations:
        for script in declaration.scripts:
            likeness[script.span.path] = script.value.replace("\r\n", "\n")
    for surface in inventory.surfaces:
        # A condition counts without the folder that it names: a package may move, but not become the root.
        readers = frozenset(
            (reader.agent, reader.trust, reader.condition.replace(reader.folder, "")) for reader in surface.readers
        )
        content = surface.text.replace("\r\n", "\n") or surface.path  # a file without text is like no other
        likeness[surface.path] = (content, surface.standing, readers)
    return likeness
