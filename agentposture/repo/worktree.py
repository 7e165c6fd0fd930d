"""The files on disk."""

import os
import stat
import subprocess
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from agentposture.core.model import Failure
from agentposture.repo.git import EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE, Git
from agentposture.repo.tree import MAX_FILE_BYTES, Entry, Missing, TooLarge, Unreadable, is_plain

# Without git there is no telling what is ignored. These hold what was installed, not what was written.
_INSTALLED = frozenset({".git", "node_modules", ".venv", "__pycache__"})
_LONGEST_LINK = 4096
# Windows lacks the first two of these flags, and only it has the third.
_OPEN = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class WorkTree:
    """What git tracks or would add. Outside a repository, every file, and all count as tracked."""

    def __init__(self, root: Path, prefix: str, git: Git | None, eager: bool = False) -> None:
        self.root, self.prefix, self._git = root, prefix, git
        self._scope = ("--", prefix) if prefix else ()
        self._search = self._start_search(git) if git and eager else None
        self._folders = {"": True}  # for each that was asked about, whether it is a real folder
        self.unentered: list[str] = []  # without git: the folders that were taken for something installed

    def paths(self) -> Sequence[str]:
        return self._paths

    def sift(self, sieve: Callable[[Sequence[str]], list[str]]) -> list[str]:
        return sorted(sieve(self._tracked) + sieve(self.untracked))

    def tracked(self, path: str) -> bool:
        if self._git and not path.startswith(self.prefix):
            return is_plain(path) and self._git.run("ls-files", "-z", "--", path).startswith(path + "\0")
        tracked = self._tracked
        index = bisect_left(tracked, path)
        return index < len(tracked) and tracked[index] == path

    def executable(self, path: str) -> bool:
        if os.name == "nt":  # its file systems keep no such bit
            return self._staged(path).startswith(EXECUTABLE_MODE)
        mode = self._mode(path)
        return stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR)

    def submodule(self, path: str) -> str:
        row = self._staged(path)
        return row.split()[1] if row.startswith(SUBMODULE_MODE) else ""

    def absent(self) -> Collection[str]:
        return ()

    def _staged(self, path: str) -> str:
        """The path's row in the index: its mode, hash and stage, a tab, and the path. Empty if it has none."""
        if not self._git or not is_plain(path):
            return ""
        rows = self._git.run("ls-files", "--stage", "-z", "--", path)
        return next((row for row in rows.split("\0") if row.partition("\t")[2] == path), "")

    def entry(self, path: str) -> Entry:
        mode = self._mode(path)
        if not mode:
            return "missing"
        if stat.S_ISLNK(mode):
            return "link"
        return "folder" if stat.S_ISDIR(mode) else "file"

    def link(self, path: str) -> str | None:
        if self.entry(path) != "link":
            return None
        if os.path.islink(self.root / path):
            return os.readlink(self.root / path).replace(os.sep, "/")
        try:
            return os.fsdecode(self._content(path, _LONGEST_LINK))
        except Unreadable:
            return None  # so the caller reads it, and learns that it cannot

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        mode = self._mode(path)
        if not mode:
            raise Missing
        if not stat.S_ISREG(mode):
            raise Unreadable("it is not a regular file")
        return self._content(path, limit)

    def _content(self, path: str, limit: int) -> bytes:
        try:
            with open(os.open(self.root / path, _OPEN), "rb") as file:
                size = os.fstat(file.fileno()).st_size
                if size > limit:
                    raise TooLarge(limit)
                return file.read(size)
        except OSError as error:
            raise Unreadable(str(error.strerror).lower()) from None

    def copy_to(self, folder: Path) -> None:
        import shutil

        (folder / self.prefix).mkdir(parents=True, exist_ok=True)
        for path in self.paths():
            mode, copy = self._mode(path), folder / path
            target = self.link(path) if stat.S_ISLNK(mode) else None
            if target:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.symlink_to(target.partition("\0")[0] or ".")
            elif stat.S_ISREG(mode) and os.access(self.root / path, os.R_OK):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.root / path, copy, follow_symlinks=False)
                copy.chmod(0o755 if mode & stat.S_IXUSR else 0o644)

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._tracked + self.untracked) if self.untracked else self._tracked

    @cached_property
    def _tracked(self) -> list[str]:
        if self._git:
            self._search = self._search or self._start_search(self._git)  # first, to run while the index is read
            tracked = sorted(self._git.run("ls-files", "-z", "--deduplicate", *self._scope).split("\0")[:-1])
            if tracked or not self.prefix or self.untracked:
                return tracked
            # The folder was asked for by name, though the repository around it ignores it.
        return sorted(self._walk())

    @cached_property
    def untracked(self) -> list[str]:
        if not self._git:
            return []
        listing = self._git.finish(self._search or self._start_search(self._git))
        return [path for path in listing.split("\0")[:-1] if not path.endswith("/")]

    def _start_search(self, git: Git) -> "subprocess.Popen[bytes]":
        """Looking for untracked files is the slow part of listing a large repository."""
        return git.start_for(self, "ls-files", "-z", "--others", "--exclude-standard", *self._scope)

    def _walk(self) -> Iterator[str]:
        pending = [self.prefix]
        while pending:
            folder = pending.pop()
            try:
                entries = list(os.scandir(self.root / folder))
            except OSError as error:
                if folder == self.prefix:
                    raise Failure(f"cannot list {self.root / folder}: {error.strerror}") from None
                yield folder[:-1]  # so that reading it reports the cause, if it matters
                continue
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
                elif entry.name not in _INSTALLED:
                    pending.append(f"{folder}{entry.name}/")
                elif entry.name != ".git":
                    self.unentered.append(folder + entry.name)

    def _mode(self, path: str) -> int:
        """Zero unless `path` exists and only real folders lead to it."""
        if not (is_plain(path) and self._is_real_folder(path.rpartition("/")[0])):
            return 0
        mode = self._lstat(path)
        if stat.S_ISREG(mode) and path in self._links_as_files:
            return stat.S_IFLNK
        return mode

    @cached_property
    def _links_as_files(self) -> frozenset[str]:
        """Where git makes no links, as on Windows, it writes each one as a file that holds the target."""
        if not self._git or self._git.ask("config", "--bool", "core.symlinks") != "false":
            return frozenset()
        rows = self._git.run("ls-files", "--stage", "-z").split("\0")
        return frozenset(row.partition("\t")[2] for row in rows if row.startswith(LINK_MODE))

    def _is_real_folder(self, folder: str) -> bool:
        """Whether neither it nor a folder above it is a link or a submodule."""
        if folder not in self._folders:
            here = ""
            for name in folder.split("/"):
                here = f"{here}/{name}" if here else name
                if here not in self._folders:
                    is_folder = stat.S_ISDIR(self._lstat(here, if_denied=stat.S_IFDIR))
                    self._folders[here] = is_folder and not self._is_submodule(here)
                if not self._folders[here]:
                    return False
        return self._folders[folder]

    def _is_submodule(self, folder: str) -> bool:
        """No commit holds its files, so what is found in them could never be told from what is new."""
        return os.path.lexists(f"{self.root}/{folder}/.git") and self.tracked(folder)

    def _lstat(self, path: str, if_denied: int = stat.S_IFREG) -> int:
        try:
            return os.lstat(f"{self.root}/{path}").st_mode
        except PermissionError:
            return if_denied  # it may well exist, and reading it will say why it cannot be checked
        except (OSError, ValueError):
            return 0
