"""Lists a folder that code in a lab can rearrange, even meanwhile, without being led out of it."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_LONGEST_PATH = 4000  # beyond that, the kernel refuses it


def walk(top: Path, skip: Callable[[str], object] = lambda name: False) -> Iterator[tuple[str, os.stat_result]]:
    """The path and status of everything under `top`, whose parent the lab must be unable to replace."""
    waiting = []
    with suppress(OSError):
        waiting.append((str(top), top.lstat()))
    while waiting:
        folder, known = waiting.pop()
        for name, status in _entries(folder, known):
            path = f"{folder}/{name}"
            if skip(name) or len(os.fsencode(path)) >= _LONGEST_PATH:
                continue
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                waiting.append((path, status))


def _entries(folder: str, known: os.stat_result) -> list[tuple[str, os.stat_result]]:
    """Empty if the path no longer leads to the folder that was seen there."""
    entries = []
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if not os.path.samestat(known, os.fstat(descriptor)):
                return []
            for name in os.listdir(descriptor):
                with suppress(OSError):
                    entries.append((name, os.lstat(name, dir_fd=descriptor)))
        finally:
            os.close(descriptor)
    return entries
