"""A repository's copy in a lab that serves many runs. After each, only what that run touched is put back."""

import os
import posixpath
import stat
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress

from agentposture.core.model import Failure
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.sandbox import Lab, remove
from agentposture.lab.walk import walk
from agentposture.repo import MAX_STORED_BYTES, Tree, Unreadable


class WorkingCopy:
    """Paths start at the repository's root. What a run did to `.git` stays."""

    def __init__(self, lab: Lab, tree: Tree) -> None:
        self._lab, self._tree, self._workspace = lab, tree, lab.workspace
        lab.copy_repository(tree)
        lab.settle()
        start = len(f"{lab.workspace}/")
        self._stamps = {path[start:]: _stamp(status) for path, status in walk(lab.workspace)}
        self._paths = sorted(self._stamps)

    def restore(self, touched: Iterable[str]) -> None:
        for path in sorted(set(map(posixpath.normpath, touched))):
            with suppress(OSError, Failure, Unreadable, ValueError):  # the next run then meets what this one left
                folder, name = posixpath.split(path)
                # By its real name, and only inside the copy: the run chose this path, and the links on the way.
                real = (self._lab.outside(f"{WORKSPACE}/{folder}") / name).relative_to(self._workspace)
                if real.parts and real.parts[0] != ".git" and ".." not in real.parts:
                    self._restore(str(real))

    def _restore(self, path: str) -> None:
        place = self._workspace / path
        now = _stamp(place.lstat()) if os.path.lexists(place) else None
        if now == self._stamps.get(path):
            return
        if now and stat.S_ISDIR(now[0]):
            remove(place)
        elif now:
            place.unlink()
        if path in self._stamps:
            # `0` sorts right after `/`, so all that is inside a folder lies between these two.
            first, end = bisect_left(self._paths, f"{path}/"), bisect_left(self._paths, f"{path}0")
            for original in (path, *self._paths[first:end]):
                self._copy(original)

    def _copy(self, path: str) -> None:
        place, mode = self._workspace / path, self._stamps[path][0]
        if stat.S_ISDIR(mode):
            place.mkdir()
        elif stat.S_ISLNK(mode):
            place.symlink_to(self._tree.link(path) or ".")
        else:
            place.write_bytes(self._tree.read(path, MAX_STORED_BYTES))
            place.chmod(stat.S_IMODE(mode))
        self._lab.hand_over(place)
        self._stamps[path] = _stamp(place.lstat())


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """Any write moves a file's ctime. A folder's moves with its entries, which are put back one by one."""
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, status.st_ino
    return status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns
