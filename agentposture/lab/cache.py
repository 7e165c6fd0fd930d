"""The user's cache of agents and servers. An entry is whole and unaltered, or it is built again."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentposture.core import heavy
from agentposture.core.cache import root as root
from agentposture.core.model import Failure
from agentposture.lab.limits import size
from agentposture.lab.parallel import Stopped, stopping
from agentposture.lab.sandbox import remove

_KINDS = ("agents", "servers")
_DOWNLOADS = {"npm": ("_cacache",), "pip": ("http", "http-v2")}
_OURS = ".made-by-agentposture"


def intact(name: str) -> bool:
    try:
        return _seal_file(name).read_text() == _seal(root() / name)
    except (OSError, ValueError):
        return False


def entry(name: str, build: Callable[[Path], None]) -> Path:
    """The folder for `name` (such as `agents/claude-1.0`), which `build` fills if it is missing or was altered."""
    folder = root() / name
    if intact(name):
        return folder
    if name.startswith("agents/"):
        heavy.claim("agents")
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        with _lock(folder):
            if not intact(name):  # another audit may have built it meanwhile
                try:
                    remove(partial)
                    partial.mkdir()
                    build(partial)
                    open_to_labs(partial)
                    remove(folder)
                    partial.rename(folder)
                    _seal_file(name).write_text(_seal(folder))
                finally:
                    remove(partial)
    except OSError as error:
        raise Failure(f"cannot write {folder}: {error.strerror or error}; AGENTPOSTURE_CACHE moves it") from error
    return folder


def downloads(manager: str) -> Path:
    """Where npm or pip keeps what it fetched. If the cache is `~/.cache` itself, that may be the user's own folder."""
    folder = root() / manager
    with suppress(OSError):
        folder.mkdir(parents=True)
        (folder / _OURS).touch()
    return folder


def prune(keep: Collection[str]) -> int:
    """Removes the other entries, and the package managers' downloads. Returns the bytes that were freed.

    An entry is known by its empty lock file and its seal, so nothing else is lost if the cache was put in a folder with
    other things.
    """
    freed = 0
    try:
        locks = [path for kind in _KINDS for path in root().glob(f"{kind}/*.lock")]
        for lock in locks:
            if not lock.is_file() or lock.stat().st_size:
                continue
            folder = lock.with_suffix("")
            name = str(folder.relative_to(root()))
            with _lock(folder):
                freed += _discard(folder.with_name(f"{folder.name}.partial"))
                if name not in keep and _seal_file(name).exists():
                    freed += _discard(folder)
                    _seal_file(name).unlink()
        for manager, parts in _DOWNLOADS.items():
            if root().name == "agentposture" or (root() / manager / _OURS).exists():
                freed += sum(_discard(root() / manager / part) for part in parts)
    except OSError as error:
        raise Failure(f"cannot prune {root()}: {error.strerror or error}") from error
    return freed


def _discard(folder: Path) -> int:
    if folder.is_symlink() or not folder.is_dir():
        return 0
    freed = size(folder)
    remove(folder)
    return freed


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    import fcntl

    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if stopping.is_set():
                    raise Stopped from None
                time.sleep(0.1)
        yield


def open_to_labs(folder: Path) -> None:
    """A lab started by root runs as another user, whatever the umask was."""
    for path in (str(folder), *_paths(folder)):
        if not os.path.islink(path):
            os.chmod(path, 0o755 if os.stat(path).st_mode & 0o100 else 0o644)


def _seal_file(name: str) -> Path:
    return root() / f"{name}.seal"


def _seal(folder: Path) -> str:
    """Any write moves a file's ctime, which no user can set back. That makes this as good as hashing 400 MB."""
    digest = hashlib.sha256(b"%d" % folder.stat().st_mode)
    for path in sorted(_paths(folder)):
        status = os.lstat(path)
        digest.update(b"%b\0%d %d\0" % (os.fsencode(path), status.st_size, status.st_ctime_ns))
    return digest.hexdigest()


def _paths(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        yield from (os.path.join(parent, name) for name in (*folders, *files))
