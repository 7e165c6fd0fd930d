"""What a tree is, and how links are followed inside one."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_STORED_BYTES = 128 * 1024 * 1024  # GitHub accepts no larger file
MAX_LINKS = 40  # Linux gives up after as many

Entry = Literal["file", "link", "folder", "missing"]


class Unreadable(Exception):
    """A file cannot be read. The message is the cause."""


class Missing(Unreadable):
    """There is no such file. Git still lists one that was deleted from the work tree."""

    def __init__(self) -> None:
        super().__init__("there is no such file")


class NotFetched(Unreadable):
    REMEDY = "in a partial clone, `git fetch --refetch --no-filter` gets it"

    def __init__(self) -> None:
        super().__init__(f"git does not hold its content; {self.REMEDY}")


class TooLarge(Unreadable):
    def __init__(self, limit: int) -> None:
        super().__init__(f"it is larger than the limit of {limit >> 20} MiB")


class Tree(Protocol):
    """One state of a repository. Paths are relative to its root, with forward slashes."""

    root: Path
    prefix: str  # the folder under test: empty, or ending in a slash

    def paths(self) -> Sequence[str]:
        """Every file and link under the prefix, sorted. Asking the disk about each would be slow, so a
        work tree's list may hold a deleted file or a submodule: `entry` tells."""

    def sift(self, sieve: Callable[[Sequence[str]], list[str]]) -> list[str]:
        """What `sieve` keeps of `paths()`. A tree that lists slowly hands it each part as that becomes known."""
        return sieve(self.paths())

    def entry(self, path: str) -> Entry:
        """What is at `path`, following no link. Anything behind a link or in a submodule is missing."""

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """A regular file's content, following no link. Raises Unreadable."""

    def link(self, path: str) -> str | None:
        """A symbolic link's target as written, or None for anything else."""

    def executable(self, path: str) -> bool: ...

    def tracked(self, path: str) -> bool: ...

    def submodule(self, path: str) -> str:
        """The commit of the submodule at `path`. Empty for anything else."""
        return ""

    def absent(self) -> Collection[str]:
        """The files that were asked for so far, and whose content a partial clone has not fetched."""
        return ()

    def copy_to(self, folder: Path) -> None:
        """Write what is under the prefix into `folder`, with links and executable bits, without `.git`.
        Paths stay relative to the root, so the folder under test is `folder / prefix`."""


class Resolved(NamedTuple):
    path: str  # where the links lead; for `escapes` and `loop`, the last link followed
    status: Literal["file", "folder", "missing", "escapes", "loop"]


def resolve(tree: Tree, path: str) -> Resolved:
    """Follows the links in `path` as the system would, but never out of the tree or into `.git`."""
    if is_absolute(path):
        return Resolved(path, "escapes")
    done: list[str] = []  # the names so far, none of which is a link
    ahead = path.split("/")[::-1]  # a stack, with the next name on top
    last_link, links = path, 0
    while ahead:
        name = ahead.pop()
        if name in ("", "."):
            continue
        if name.lower() == ".git" or (name == ".." and not done):
            return Resolved(last_link, "escapes")
        if name == "..":
            done.pop()
            continue
        here = "/".join([*done, name])
        target = tree.link(here)
        if target is None:
            done.append(name)
            continue
        last_link, links = here, links + 1
        if is_absolute(target):
            return Resolved(last_link, "escapes")
        if links > MAX_LINKS:
            return Resolved(last_link, "loop")
        ahead += target.split("/")[::-1]
    real = "/".join(done)
    entry = tree.entry(real) if real else "folder"
    return Resolved(real, "missing" if entry == "link" else entry)


def folders_above(path: str) -> list[str]:
    """`a` and `a/b`, for `a/b/c`."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\")) or path[1:3] in (":/", ":\\")


def is_plain(path: str) -> bool:
    """Whether `path` stays below the root. A crafted index or commit can hold any name."""
    if "\0" in path or is_absolute(path):
        return False
    names = path.lower().replace("\\", "/").split("/")
    return {"", ".", "..", ".git"}.isdisjoint(names)
