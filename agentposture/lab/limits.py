"""Caps on a lab, and the measurements that enforce them without cgroups or privileges."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from agentposture.lab.walk import walk

MB = 1 << 20
MEMORY_FOLDERS = ("/tmp", "/dev/shm")
MEMORY_FOLDER_SIZE = 256 * MB
_LEAST_FREE = 16 * MB
_MEMORY_GRACE = 0.5  # seconds for which several processes together may seem to be over the limit


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    memory: int = 2048 * MB
    processes: int = 256
    output: int = 16 * MB
    disk: int = 1024 * MB
    connections: int = 128  # open at once, to the lab server

    def rlimits(self) -> dict[str, int]:
        """The kernel's backstop between two measurements. Its process count includes threads."""
        return {"RLIMIT_NPROC": self.processes * 8, "RLIMIT_FSIZE": self.disk * 2, "RLIMIT_CORE": 0}


class Gauge:
    """Measures a lab from outside. An address-space limit would not do: JavaScript engines reserve terabytes."""

    def __init__(self, limits: Limits, folder: Path, size_at_start: int | None = None) -> None:
        self._limits = limits
        self._folder = folder
        self._size_at_start = size(folder) if size_at_start is None else size_at_start
        self._free = shutil.disk_usage(folder).free
        self._over_memory_since: float | None = None

    def full_disk(self) -> str | None:
        """Programs pass over writes that fail, so what one did not do on a full disk proves nothing."""
        if shutil.disk_usage(self._folder).free < _LEAST_FREE:
            return "a full disk; free some space in the temporary folder, or move it with TMPDIR"
        return None

    def exceeded(self, first_process: int) -> str | None:
        limits = self._limits
        proc = f"/proc/{first_process}/root/proc"
        try:
            processes = [name for name in os.listdir(proc) if name.isdigit()]
            held = max(shutil.disk_usage(f"/proc/{first_process}/root{folder}").used for folder in MEMORY_FOLDERS)
        except OSError:  # the lab has just ended
            return None
        if held > MEMORY_FOLDER_SIZE:
            return f"the limit of {MEMORY_FOLDER_SIZE // MB} MB in a temporary folder"
        if len(processes) > limits.processes:
            return f"the limit of {limits.processes} processes"
        if self._is_over_memory([_private_memory(f"{proc}/{name}") for name in processes]):
            return f"the memory limit of {limits.memory // MB} MB"
        # Walking the folder is slow, so it waits until the disk as a whole has filled noticeably.
        free = shutil.disk_usage(self._folder).free
        if abs(self._free - free) > limits.disk // 4:
            self._free = free
            if size(self._folder) - self._size_at_start > limits.disk:
                return f"the disk limit of {limits.disk // MB} MB"
        return self.full_disk()

    def _is_over_memory(self, by_process: list[int]) -> bool:
        """Until a new child starts its own program, it shows all its parent's memory too. So a sum has to last."""
        if sum(by_process) <= self._limits.memory:
            self._over_memory_since = None
            return False
        if max(by_process) > self._limits.memory:
            return True
        if self._over_memory_since is None:
            self._over_memory_since = time.monotonic()
        return time.monotonic() - self._over_memory_since > _MEMORY_GRACE


def _private_memory(process: str) -> int:
    try:
        with open(f"{process}/status", "rb") as status:
            return 1024 * sum(int(line.split()[1]) for line in status if line.startswith((b"RssAnon", b"RssShmem")))
    except OSError:
        return 0


def size(folder: Path) -> int:
    return sum(status.st_blocks * 512 for _, status in walk(folder))
