"""A user's home folder as a tree that holds only the files named. Nothing else in it can be listed or read."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from agentposture.core.model import Failure
from agentposture.repo.tree import (
    MAX_FILE_BYTES,
    MAX_STORED_BYTES,
    Entry,
    Missing,
    TooLarge,
    Tree,
    Unreadable,
    folders_above,
)

_UNENTERED = frozenset({".git", "node_modules", ".venv", "__pycache__"})
# A plugin's folder is listed whole, and its manifest could name any file in it.
_PRIVATE = r"""(?xi)
      \.env (?:\..*)?                                                   # .env.local
    | .* \. (?:pem|key|jsonl|db|sqlite\d?)                              # state.db
    | .* (?:credential|secret|token|auth|history) [^.]* \.json          # oauth_creds.json
"""


class HomeTree(Tree):
    def __init__(self, root: Path, patterns: Iterable[str], filters: Mapping[str, Callable[[bytes], bytes]]) -> None:
        """A pattern's `*` stays within a name, and it may end in `**`. A filter cuts a file down as it is read."""
        self.root, self.prefix = root, ""
        self._filters = filters
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._paths: list[str] = []
        self.admit(patterns)

    def admit(self, patterns: Iterable[str]) -> None:
        """Lists further files, such as the script that a hook turns out to run."""
        matching = {path for pattern in patterns for path in self._matching("", pattern.split("/"))}
        new = matching - self._files
        if not new:
            return
        self._files |= new
        self._paths = sorted(self._files)
        for path in new:
            self._folders.update(folders_above(path))

    def may_admit(self, path: str) -> bool:
        """Whether a command that names this file may have it read. Keys and histories are never opened."""
        return _is_plain_file(self.root / path) and (self.root / path).stat().st_size <= MAX_FILE_BYTES

    def paths(self) -> Sequence[str]:
        return self._paths

    def entry(self, path: str) -> Entry:
        if path in self._files:
            return "file"
        return "folder" if path in self._folders else "missing"

    def link(self, path: str) -> None:
        """Links are followed as the files are listed: dotfile managers and skill installers both make them."""

    def executable(self, path: str) -> bool:
        return path in self._files and os.access(self.root / path, os.X_OK)

    def tracked(self, path: str) -> bool:
        return False

    def copy_to(self, folder: Path) -> None:
        raise Failure("a home folder is never copied into a lab")

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        if path not in self._files:
            raise Missing
        cut = self._filters.get(path)
        most = MAX_STORED_BYTES if cut else limit
        try:
            if (self.root / path).stat().st_size > most:
                raise TooLarge(most)
            data = (self.root / path).read_bytes()
        except OSError as error:
            raise Unreadable(str(error.strerror).lower()) from None
        return cut(data) if cut else data

    def _matching(self, folder: str, names: Sequence[str]) -> Iterator[str]:
        name, *rest = names
        if name == "**":
            yield from self._below(folder, follow=True)
        elif "*" in name:
            for entry in self._listed(folder):
                if not fnmatchcase(entry.name, name):
                    continue
                if rest:
                    yield from self._matching(f"{folder}{entry.name}/", rest)
                elif _is_plain_file(Path(entry.path)):
                    yield folder + entry.name
        elif rest:
            yield from self._matching(f"{folder}{name}/", rest)
        elif os.path.isfile(self.root / folder / name):
            yield folder + name

    def _below(self, folder: str, follow: bool) -> Iterator[str]:
        """A user links a skill's folder into place. A link within that is its author's, and could lead anywhere."""
        for entry in self._listed(folder):
            is_skill = follow and os.path.isfile(Path(entry.path, "SKILL.md"))
            if is_skill or entry.is_dir(follow_symlinks=False):
                if entry.name not in _UNENTERED:
                    yield from self._below(f"{folder}{entry.name}/", follow=False)
            elif _is_plain_file(Path(entry.path)):
                yield folder + entry.name

    def _listed(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(self.root / folder))
        except PermissionError as error:
            raise Failure(f"cannot list {self.root / folder}: {error.strerror}") from None
        except OSError:
            return []


def _is_plain_file(file: Path) -> bool:
    """A link counts only if it leads to a file of its own name, so that no skill can pass a key off as its text."""
    if os.path.islink(file) and os.path.basename(os.path.realpath(file)) != file.name:
        return False
    return os.path.isfile(file) and not re.fullmatch(_PRIVATE, file.name)
