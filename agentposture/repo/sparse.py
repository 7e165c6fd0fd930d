"""A sparse checkout: the files on disk, and from the index those that it leaves out."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agentposture.repo.git import Git
from agentposture.repo.snapshot import Snapshot
from agentposture.repo.tree import MAX_FILE_BYTES, MAX_STORED_BYTES, Entry, Missing, NotFetched, Unreadable, is_plain
from agentposture.repo.worktree import WorkTree


class SparseTree(WorkTree):
    def __init__(self, git: Git, prefix: str) -> None:
        super().__init__(git.root, prefix, git)
        rows = git.run("ls-files", "-t", "--stage", "-z").split("\0")
        # Git tags the rows of the files that it left out with `S`.
        listing = "".join(row.removeprefix("S ") + "\0" for row in rows if row.startswith("S "))
        self._left_out = Snapshot(git, prefix, listing)

    def _is_left_out(self, path: str) -> bool:
        return super().entry(path) == "missing" and self._left_out.entry(path) != "missing"

    def entry(self, path: str) -> Entry:
        return self._left_out.entry(path) if self._is_left_out(path) else super().entry(path)

    def link(self, path: str) -> str | None:
        return self._left_out.link(path) if self._is_left_out(path) else super().link(path)

    def executable(self, path: str) -> bool:
        return self._left_out.executable(path) if self._is_left_out(path) else super().executable(path)

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        try:
            return self._left_out.read(path, limit) if self._is_left_out(path) else super().read(path, limit)
        except NotFetched:  # the report names it
            raise Missing from None

    def absent(self) -> Collection[str]:
        return self._left_out.absent()

    def copy_to(self, folder: Path) -> None:
        super().copy_to(folder)
        for path in self._left_out.paths():
            if not is_plain(path) or not self._is_left_out(path):
                continue
            copy = folder / path
            if copy.resolve() == folder.resolve() / path:  # no link is in the way
                with suppress(Unreadable, OSError):
                    content = self._left_out.read(path, MAX_STORED_BYTES)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(content)
                    copy.chmod(0o755 if self.executable(path) else 0o644)
