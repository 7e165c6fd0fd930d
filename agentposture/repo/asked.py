"""A tree that notes what it is asked, so that a result can say which files it depends on."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from agentposture.repo.tree import MAX_FILE_BYTES, Entry, Tree


class AskedTree:
    def __init__(self, tree: Tree) -> None:
        self.root, self.prefix, self._tree = tree.root, tree.prefix, tree
        self.read_paths: set[str] = set()
        self.seen_paths: set[str] = set()  # only what kind of thing is there was asked
        self.links: dict[str, str] = {}
        self.listed = False

    def ask_again(self, other: Tree) -> None:
        """Puts the same questions to another tree that takes notes."""
        if isinstance(other, AskedTree):
            other.read_paths |= self.read_paths
            other.seen_paths |= self.seen_paths
            other.listed = other.listed or self.listed

    def paths(self) -> Sequence[str]:
        self.listed = True
        return self._tree.paths()

    def sift(self, sieve: Callable[[Sequence[str]], list[str]]) -> list[str]:
        self.listed = True
        return self._tree.sift(sieve)

    def entry(self, path: str) -> Entry:
        self.seen_paths.add(path)
        return self._tree.entry(path)

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        self.read_paths.add(path)
        return self._tree.read(path, limit)

    def link(self, path: str) -> str | None:
        self.seen_paths.add(path)
        if (target := self._tree.link(path)) is not None:
            self.links[path] = target
        return target

    def executable(self, path: str) -> bool:
        self.read_paths.add(path)
        return self._tree.executable(path)

    def tracked(self, path: str) -> bool:
        self.seen_paths.add(path)
        return self._tree.tracked(path)

    def submodule(self, path: str) -> str:
        self.read_paths.add(path)
        return self._tree.submodule(path)

    def absent(self) -> Collection[str]:
        return self._tree.absent()

    def copy_to(self, folder: Path) -> None:
        """What a copy's files were used for, only a tracer can tell."""
        self._tree.copy_to(folder)
