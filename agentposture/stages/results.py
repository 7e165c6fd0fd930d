"""Saves what a lab showed under a digest of all that it depended on, and gives it back while that is unchanged.

Results lie in the user's cache, which no lab can see.
"""

import dataclasses
import functools
import hashlib
import importlib
import io
import os
import pickle
import re
import shutil
import sys
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import agentposture
from agentposture.core import cache
from agentposture.core.behaviour import EVERY_CONTENT, EVERY_NAME
from agentposture.core.model import Declaration, Inconclusive
from agentposture.repo import MAX_STORED_BYTES, Tree, Unreadable, resolve, saving
from agentposture.repo.asked import AskedTree

MAX_AGE = 7 * 24 * 3600  # seconds. A package's own dependencies can move without a change here
_VERSIONS = 8  # of one result, each for other contents of the files that it used


class Made(NamedTuple):
    value: Any
    sought: Iterable[str] = ()  # the paths that its code used or looked for, as a Trace has them
    lasting: bool = True  # False after a passing fault, which the next run should try again


class Results:
    """With `fresh`, only what this very run has made is given back."""

    def __init__(self, fresh: bool = False) -> None:
        self._fresh = fresh
        self._own: dict[str, list[bytes]] = {}
        self._tidied = threading.Event()

    def obtain(
        self, inputs: object, tree: Tree, declarations: Sequence[Declaration], make: Callable[[Tree], Made]
    ) -> tuple[Any, bool]:
        """The value, and whether an earlier run made it. `make` is given a tree that notes what it is asked."""
        key = hashlib.sha256(ascii((_machine(), tree.prefix, inputs)).encode()).hexdigest()
        own = self._own.setdefault(key, [])
        saved = [] if self._fresh else _saved(cache.results() / key)
        # Each holds two pickles: what the result saw of the tree, and then its value.
        for stored in [*own, *saved]:
            with suppress(Exception):  # whatever is wrong with a saved result, the remedy is to make it again
                file = io.BytesIO(stored)
                seen = _Reader(file, declarations).load()
                if all(look(tree, way, path) == before for (way, path), before in seen.items()):
                    return _Reader(file, declarations).load(), stored not in own
        asked = AskedTree(tree)
        made = make(asked)
        file = io.BytesIO()
        pickle.dump({(way, path): look(tree, way, path) for way, path in _looks(made, asked)}, file)
        name = hashlib.sha256(file.getvalue()).hexdigest()[:16]
        _Writer(file).dump(made.value)
        own.append(file.getvalue())
        if made.lasting:
            self._save(cache.results() / key / name, file.getvalue())
        return made.value, False

    def _save(self, path: Path, content: bytes) -> None:
        with suppress(OSError):  # a result that cannot be saved is only made again
            cache.results().mkdir(mode=0o700, parents=True, exist_ok=True)
            saving.replace(path, [hashlib.sha256(content).digest(), content])
            if not self._tidied.is_set():
                self._tidied.set()
                _remove_old(cache.results())


def _looks(made: Made, asked: AskedTree) -> list[tuple[str, str]]:
    """Each path that a result depended on, after the way in which it was looked at."""
    looks = {("copy", path) for path in made.sought}
    looks |= {("read", path) for path in asked.read_paths}
    looks |= {("entry", path) for path in asked.seen_paths}
    if asked.listed:
        looks.add(("copy", EVERY_NAME))
    return sorted(looks)


def _remove_old(results: Path) -> None:
    """Only what has a saved result's very name, since the user may keep other things in the same folder."""
    for folder in results.iterdir():
        if not re.fullmatch("[0-9a-f]{64}", folder.name) or folder.is_symlink():
            continue
        with suppress(OSError):
            if _is_old(folder):
                for version in folder.iterdir():
                    if re.fullmatch("[0-9a-f]{16}", version.name):
                        version.unlink()
                folder.rmdir()


def _is_old(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > MAX_AGE


def _saved(versions: Path) -> list[bytes]:
    try:
        newest = sorted(versions.iterdir(), key=lambda path: -path.stat().st_mtime)[:_VERSIONS]
        stored = [path.read_bytes() for path in newest if not _is_old(path)]
    except OSError:
        return []
    # Each starts with the digest of the rest. One that is damaged is made again.
    return [whole[32:] for whole in stored if hashlib.sha256(whole[32:]).digest() == whole[:32]]


@functools.cache
def _machine() -> str:
    """Our own code and pins, and the programs that a lab finds here."""
    from agentposture.lab import host

    digest = hashlib.sha256(ascii((sys.version, host.node(), sorted(os.listdir("/usr/bin")))).encode())
    digest.update(ascii([shutil.which("strace"), shutil.which("bwrap")]).encode())
    for path in sorted(Path(agentposture.__file__).parent.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()


def look(tree: Tree, way: str, path: str) -> str:
    """What is there, for a result that saw only its `entry`, used it in a lab's `copy`, or `read` it."""
    if way == "entry":
        return ascii((tree.entry(path), tree.link(path), tree.tracked(path)))
    if way == "copy":
        return _in_a_copy(tree, path)
    return _content(tree, path)


def _in_a_copy(tree: Tree, path: str) -> str:
    """A lab has only what is listed, and not what git ignores."""
    paths = tree.paths()
    if path == EVERY_NAME:
        return _digest(paths)
    named = path.removesuffix(EVERY_CONTENT).removesuffix("/")
    real, status = resolve(tree, named)
    if real != named:  # any link on the way may be pointed elsewhere
        if status in ("escapes", "loop"):
            return ascii((tree.link(named), real, tree.link(real)))
        return ascii((tree.link(named), real, _in_a_copy(tree, real + path.removeprefix(named))))
    inside = f"{named}/" if named else ""
    if path.endswith(EVERY_CONTENT):
        return _digest([(file, _content(tree, file)) for file in paths if file.startswith(inside)])
    if path.endswith("/"):  # a folder that was listed
        names = {file.removeprefix(inside).partition("/")[0] for file in paths if file.startswith(inside)}
        return _digest(sorted(names))
    if _first_from(paths, path) != path:
        return "folder" if _first_from(paths, inside).startswith(inside) else "missing"
    return _content(tree, path)


def _content(tree: Tree, path: str) -> str:
    try:
        return f"{hashlib.sha256(tree.read(path, MAX_STORED_BYTES)).hexdigest()} {tree.executable(path)}"
    except Unreadable:
        return ascii((tree.entry(path), tree.link(path)))


def _digest(listing: Sequence[object]) -> str:
    return hashlib.sha256(ascii(list(listing)).encode()).hexdigest()


def _first_from(paths: Sequence[str], path: str) -> str:
    at = bisect_left(paths, path)
    return paths[at] if at < len(paths) else ""


def _name(declaration: Declaration) -> tuple[object, ...]:
    return (
        declaration.span.path,
        declaration.route,
        declaration.kind,
        declaration.name,
        declaration.form,
        declaration.span.start,
    )


class _Writer(pickle.Pickler):
    """A declaration is saved as its place and its readers. Reading finds it again in the tree at hand."""

    def persistent_id(self, value: object) -> object:
        return (_name(value), value.readers) if isinstance(value, Declaration) else None


class _Reader(pickle.Unpickler):
    """Builds only our own plain records, so that a saved result can name no code to run."""

    def __init__(self, file: IO[bytes], declarations: Sequence[Declaration]) -> None:
        super().__init__(file)
        self._declarations = declarations

    @functools.cached_property
    def _known(self) -> dict[object, Declaration]:
        return {_name(declaration): declaration for declaration in self._declarations}

    def persistent_load(self, saved: Any) -> Declaration:
        name, readers = saved
        # A result about one declaration alone is still about that one after its lines have moved.
        declaration = self._declarations[0] if len(self._declarations) == 1 else self._known[name]
        return dataclasses.replace(declaration, readers=readers)

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith(("agentposture.core.", "agentposture.stages.")) and name.isidentifier():
            kind = getattr(importlib.import_module(module), name)
            if isinstance(kind, type) and kind.__module__ == module and _is_record(kind):
                return kind
        raise pickle.UnpicklingError(f"{module}.{name} is no record")


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or issubclass(kind, (tuple, Inconclusive))
