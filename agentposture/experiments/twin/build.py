"""Builds the twin of a repository, and lays it out in a lab."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from agentposture.core.model import WORKFLOW, Declaration, Inventory, Surface
from agentposture.experiments.twin import amendments
from agentposture.experiments.twin.marketplaces import Marketplaces
from agentposture.experiments.twin.registry import CANARY_FOLDER, CanaryRegistry
from agentposture.experiments.twin.rewrite import rewrite, syntax_for
from agentposture.experiments.twin.scrub import BLANK, Secrets
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.sandbox import Lab
from agentposture.repo import Tree, Unreadable, resolve
from agentposture.repo.asked import AskedTree
from agentposture.repo.tree import is_plain
from agentposture.syntax import Decoded, Node, decode, parse, syntax_of
from agentposture.syntax.structure import Changes, restructure
from agentposture.text import declared_secrets

_NOWHERE = "/nonexistent"
_PATH = re.compile(r"[\w./-]{1,200}")


@dataclass
class Twin:
    """Holds no command, script, endpoint or secret of the repository's. Paths are from the repository's root."""

    prefix: str
    registry: CanaryRegistry = field(default_factory=CanaryRegistry)
    files: dict[str, bytes] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    untracked: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)  # live files that could not be read to their end
    sentinels: dict[str, Declaration] = field(default_factory=dict)  # by path
    subagent_files: set[str] = field(default_factory=set)
    evident_plugins: set[Declaration] = field(default_factory=set)  # if one is loaded, a canary or a nonce shows it
    roots: dict[str, Node] = field(default_factory=dict)  # of the rewritten files

    @property
    def workspace(self) -> str:
        return f"{WORKSPACE}/{self.prefix}".rstrip("/")

    def entry(self, declaration: Declaration) -> Node:
        """Its value, as rewritten."""
        return self.roots[declaration.span.path].at(declaration.route)

    def lay_out(self, lab: Lab) -> None:
        """The lab must have CANARY_FOLDER among its writable folders."""
        lab.outside(self.workspace).mkdir(parents=True, exist_ok=True)
        lab.write(WORKSPACE, self.files)
        lab.write(CANARY_FOLDER, self.registry.files)
        for name in self.registry.files:
            lab.outside(f"{CANARY_FOLDER}/{name}").chmod(0o755)
        for path, target in self.links.items():  # last, so that nothing is written through one
            folder = lab.outside(posixpath.dirname(f"{WORKSPACE}/{path}"))
            folder.mkdir(parents=True, exist_ok=True)
            (folder / posixpath.basename(path)).symlink_to(target)
        untracked = [path.removeprefix(self.prefix) for path in self.untracked if path.startswith(self.prefix)]
        lab.git_init(self.workspace, untracked)


def build(tree: Tree, inventory: Inventory) -> Twin:
    twin = Twin(tree.prefix)
    known = Secrets(declared_secrets.to_hide(inventory))
    declared = defaultdict(list)
    own = [declaration for declaration in inventory.declarations if not declaration.in_workflow]
    for declaration in own:
        declared[declaration.span.path].append(declaration)
    for declaration in inventory.declarations:
        if declaration.kind == "subagent" and not declaration.route:
            twin.subagent_files.add(declaration.span.path)
    marketplaces = Marketplaces(own, twin.registry)
    marketplaces.stand_in()
    for surface in inventory.surfaces:
        if not is_plain(surface.path) or surface.owner == WORKFLOW:
            continue
        if tree.link(surface.path) is not None:  # it dangles or leaves the repository
            twin.links[surface.path] = _NOWHERE
        elif tree.entry(surface.path) == "file":
            text = _surface(twin, surface, declared[surface.path], known, marketplaces.changes[surface.path])
            twin.files[surface.path] = _encoding(tree, surface.path).encode(text)
            twin.links.update(_links(tree, surface.aliases))
    marketplaces.credit(twin.sentinels.values())
    twin.evident_plugins = marketplaces.evident
    twin.files.update({path: text.encode() for path, text in marketplaces.files.items() if is_plain(path)})
    twin.untracked = [
        path for path in (*twin.files, *twin.links) if path not in marketplaces.files and not tree.tracked(path)
    ]
    for path in _named_files(tree, twin):
        twin.files.setdefault(path, b"{}" if syntax_of(path) == "jsonc" else f"# {BLANK}\n".encode())
    return twin


def _surface(
    twin: Twin, surface: Surface, declarations: Sequence[Declaration], known: Secrets, changes: Changes
) -> str:
    syntax = syntax_for((surface.path, *surface.aliases), surface.text, declarations)
    original = parse(surface.path, surface.text, syntax)
    was_not_read = surface.status == "unreadable" and not surface.text
    if surface.standing == "live" and (original.problem or was_not_read):
        twin.partial.append(surface.path)
    text = rewrite(original, syntax, declarations, twin.registry, known)
    document = parse(surface.path, text, syntax)
    twin.roots[surface.path] = document.root
    if document.problem:  # writing it afresh could mend it
        return text
    changes = {**changes, **dict(amendments.without_races(document.root, declarations))}
    sentinel = None if syntax == "markdown" else amendments.sentinel(document.root, declarations, twin.registry)
    if sentinel:
        twin.sentinels[surface.path], route, entry = sentinel
        changes = {**changes, route: entry}
    return restructure(document, syntax, changes)


def _encoding(tree: Tree, path: str) -> Decoded:
    with suppress(Unreadable):
        return decode(tree.read(path)[:64])
    return decode(b"")


def _links(tree: Tree, aliases: Iterable[str]) -> dict[str, str]:
    """Every link on the way from these paths to their file. None of them leads out, or they would not be aliases."""
    asked = AskedTree(tree)
    for alias in aliases:
        resolve(asked, alias)
    return asked.links


def _named_files(tree: Tree, twin: Twin) -> set[str]:
    """Other files that the config names. An agent may refuse to start if one is missing."""
    candidates = set()
    for path, root in twin.roots.items():
        for node in root.walk():
            if "." in node.string and _PATH.fullmatch(node.string):
                for folder in (tree.prefix, posixpath.dirname(path)):
                    candidates.add(posixpath.normpath(posixpath.join(folder, node.string)))
    return {path for path in candidates if is_plain(path) and tree.entry(path) == "file"}
