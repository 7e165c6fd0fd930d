"""The files in the index or in a commit."""

import subprocess
import threading
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from agentposture.core.model import Failure
from agentposture.repo.git import EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE, TIME_LIMIT, Git, end
from agentposture.repo.tree import (
    MAX_FILE_BYTES,
    MAX_STORED_BYTES,
    Entry,
    Missing,
    NotFetched,
    TooLarge,
    Tree,
    Unreadable,
    folders_above,
    is_plain,
)


class Snapshot(Tree):
    def __init__(self, git: Git, prefix: str, listing: str, commit: str = "") -> None:
        """`listing` is what `ls-files --stage -z` or `ls-tree -r -z` printed."""
        self.root, self.prefix, self._git = git.root, prefix, git
        # By path. Each row starts with the mode, and ends with a tab and the path.
        self._records = {row[row.find("\t") + 1 :]: row for row in listing.split("\0")[:-1]}
        self.commit = commit  # empty for the index, and before the first commit
        self._absent: set[str] = set()
        self._reader: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()  # labs share a tree between threads

    def paths(self) -> Sequence[str]:
        return self._paths

    def tracked(self, path: str) -> bool:
        return path in self._records

    def executable(self, path: str) -> bool:
        return self._records.get(path, "").startswith(EXECUTABLE_MODE)

    def submodule(self, path: str) -> str:
        return self._name(path) if self._records.get(path, "").startswith(SUBMODULE_MODE) else ""

    def absent(self) -> Collection[str]:
        return self._absent

    def entry(self, path: str) -> Entry:
        if record := self._records.get(path):
            if record.startswith(LINK_MODE):
                return "link"
            return "folder" if record.startswith(SUBMODULE_MODE) else "file"
        index = bisect_left(self._sorted, path + "/")
        holds_files = index < len(self._sorted) and self._sorted[index].startswith(path + "/")
        return "folder" if holds_files else "missing"

    def link(self, path: str) -> str | None:
        if not self._records.get(path, "").startswith(LINK_MODE):
            return None
        try:
            return self._blob(path, MAX_FILE_BYTES).decode("utf-8", "surrogateescape")
        except Unreadable:
            return None  # so the caller reads it, and learns that it cannot

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        entry = self.entry(path)
        if entry == "missing":
            raise Missing
        if entry != "file":
            raise Unreadable("it is not a regular file")
        return self._blob(path, limit)

    def copy_to(self, folder: Path) -> None:
        (folder / self.prefix).mkdir(parents=True, exist_ok=True)
        for path in filter(is_plain, self.paths()):
            copy = folder / path
            # A crafted commit can hold both a link and a file behind it.
            if any(self.entry(parent) != "folder" for parent in folders_above(path)):
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if target := self.link(path):
                copy.symlink_to(target.partition("\0")[0] or ".")
            elif self.entry(path) == "file":
                try:
                    content = self._blob(path, MAX_STORED_BYTES)
                except TooLarge:
                    continue
                except Unreadable as cause:
                    raise Failure(f"cannot copy {path}: {cause}") from None
                with open(copy, "xb") as file:
                    file.write(content)
                copy.chmod(0o755 if self.executable(path) else 0o644)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._records)

    @cached_property
    def _paths(self) -> list[str]:
        if not self.prefix:
            return self._sorted
        return [path for path in self._sorted if path.startswith(self.prefix)]

    def _name(self, path: str) -> str:
        """The object's hash. The two listings put it in different columns, but in both it is the longest."""
        columns = self._records[path].partition("\t")[0].split()
        return max(columns, key=len)

    def _blob(self, path: str, limit: int) -> bytes:
        with self._turn:
            if self._reader is None or self._reader.poll() is not None:
                self._reader = self._git.start_for(self, "cat-file", "--batch", stderr=subprocess.DEVNULL)
            watchdog = threading.Timer(TIME_LIMIT, self._reader.kill)
            watchdog.start()
            try:
                return _request(self._reader, self._name(path), limit)
            except BaseException as error:
                if isinstance(error, NotFetched):
                    self._absent.add(path)
                end(self._reader)  # its output is out of step
                raise
            finally:
                watchdog.cancel()


def _request(reader: "subprocess.Popen[bytes]", name: str, limit: int) -> bytes:
    assert reader.stdin and reader.stdout
    reader.stdin.write(f"{name}\n".encode())
    reader.stdin.flush()
    header = reader.stdout.readline().split()  # `HASH blob SIZE`, or `HASH missing`
    if header[1:2] == [b"blob"]:
        size = int(header[2])
        if size > limit:
            raise TooLarge(limit)
        content = reader.stdout.read(size + 1)  # a line break follows it
        if len(content) > size:
            return content[:size]
    raise NotFetched
