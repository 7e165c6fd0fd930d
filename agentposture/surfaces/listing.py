"""Paths as an agent sees them: a link to a folder shows that folder's files under its own name."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from agentposture.repo import Tree, resolve
from agentposture.surfaces.patterns import fits
from agentposture.syntax import limits


class Listing:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._listed = 0
        self._named: dict[str, list[str]] = {}
        self.overflow: str | None = None  # the folder at which the limit was reached

    def through_links(self, paths: Sequence[str], may_be_folder: Callable[[str], object]) -> Iterator[str]:
        """`paths`, and what lies behind those of them that are links to folders."""
        pending: list[tuple[str, str, tuple[str, ...]]] = [(path, path, ()) for path in reversed(paths)]
        while pending:
            path, real, entered = pending.pop()
            if not may_be_folder(path) or self._tree.link(real) is None:
                yield path
                continue
            target, status = resolve(self._tree, real)
            if status != "folder" or self.submodule(target):
                yield path
            elif target not in entered:  # else the links go round in a circle
                for seen_as, inner in reversed(self._behind(path, target)):
                    pending.append((seen_as, inner, (*entered, target)))

    def in_dot_folders(self) -> Iterator[str]:
        """What lies under the names at the top that start with a dot."""
        paths, prefix = self._tree.paths(), self._tree.prefix
        dotted = paths[bisect_left(paths, f"{prefix}.") : bisect_left(paths, f"{prefix}/")]  # `/` follows `.`
        return self.through_links(dotted, lambda path: "/" not in path[len(prefix) :])

    def glob(self, root: str, pattern: str) -> list[str]:
        """What matches `pattern` in the folder `root`. Links that lead nowhere count, so that they are reported."""
        if "*" not in pattern:
            return [root + pattern]
        folder = (root + pattern[: pattern.index("*")]).rpartition("/")[0]
        if not self.may_hold(folder):
            return []
        target, status = resolve(self._tree, folder)
        if status != "folder":
            return [] if status == "file" else [folder]
        inside = [path.lstrip("/") for path, _ in self._behind(folder, target)]
        depth = limits.NESTING if "**" in pattern else (root + pattern).count("/")
        paths = self.through_links(inside, lambda path: path.count("/") < depth)
        return [path for path in paths if fits(path[len(root) :], pattern)]

    def may_hold(self, path: str) -> bool:
        """Whether the repository has `path`, or a link on the way to it. What git ignores is not part of it."""
        if not path.startswith(self._tree.prefix):
            return path.count("/") < limits.NESTING
        paths = self._tree.paths()
        end = 0
        while end < len(path):
            end = path.find("/", end + 1)
            if end < 0:
                end = len(path)
            head = path[:end]
            if _first_from(paths, head) == head:  # a file or a link
                return True
            if not _first_from(paths, f"{head}/").startswith(f"{head}/"):  # nor a folder
                return False
        return True

    def in_any_case(self, path: str) -> str:
        spellings = self.glob_in_any_case("", path)
        return spellings[-1] if spellings else ""

    def glob_in_any_case(self, root: str, pattern: str) -> list[str]:
        """What matches on a file system that ignores case, as those of macOS and Windows do."""
        root, pattern = root.lower(), pattern.lower()
        start = root + pattern.partition("*")[0]
        matches = []
        for index in range(bisect_left(self._caseless, start, key=str.lower), len(self._caseless)):
            lower = self._caseless[index].lower()
            if not lower.startswith(start):
                break
            if fits(lower[len(root) :], pattern):
                matches.append(self._caseless[index])
        return matches

    @cached_property
    def _caseless(self) -> list[str]:
        return sorted(self._tree.paths(), key=str.lower)

    def submodule(self, path: str) -> tuple[str, str] | None:
        """The submodule that `path` is in, and its commit."""
        paths, names = self._tree.paths(), path.split("/")[: limits.NESTING]
        for depth in range(1, len(names) + 1):
            folder = "/".join(names[:depth])
            if _first_from(paths, folder) != folder:
                continue
            if self._tree.entry(folder) not in ("folder", "missing"):
                return None
            commit = self._tree.submodule(folder)
            return (folder, commit) if commit else None
        return None

    def _behind(self, link: str, target: str) -> list[tuple[str, str]]:
        """Each file in the folder `target`: its path through `link`, and its real one."""
        if self.overflow is not None:
            return []
        inside = self.under(target)
        self._listed += len(inside)
        if self._listed > limits.LISTED_PATHS:
            self.overflow = link
            return []
        return [(f"{link}/{path[len(target) :].lstrip('/')}", path) for path in inside]

    def starting(self, start: str) -> Sequence[str]:
        paths = self._tree.paths()
        return paths[bisect_left(paths, start) : bisect_left(paths, f"{start}\U0010ffff")]

    def named(self, name: str) -> list[str]:
        """The project's own files of this name, in any folder."""
        if name not in self._named:
            ending = f"/{name}"
            paths = [path for path in self._tree.paths() if path == name or path.endswith(ending)]
            self._named[name] = [path for path in paths if "node_modules/" not in path]
        return self._named[name]

    def under(self, folder: str) -> Sequence[str]:
        paths = self._tree.paths()
        # "0" is the character after the slash.
        return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")] if folder else paths


def _first_from(paths: Sequence[str], start: str) -> str:
    """The first of the sorted paths that is not before `start`."""
    index = bisect_left(paths, start)
    return paths[index] if index < len(paths) else ""
