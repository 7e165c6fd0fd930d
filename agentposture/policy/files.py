"""Finds the policy and the lock in a tree."""

import os
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from agentposture import syntax
from agentposture.core.model import Failure
from agentposture.repo import MAX_FILE_BYTES, MAX_STORED_BYTES, Tree, Unreadable, resolve
from agentposture.repo.git import locate
from agentposture.repo.tree import folders_above

POLICY = ".agentposture.toml"
LOCK = "agentposture.lock"
MAX_EXTENDS = 5


class Stored(NamedTuple):
    path: str  # from the repository root, or absolute
    text: str

    @property
    def folder(self) -> str:
        return self.path[: self.path.rfind("/") + 1]

    def table(self) -> syntax.Node:
        """The policy's part of a TOML file."""
        document = syntax.parse(self.path, self.text, "toml")
        if problem := document.problem:
            raise Failure(f"{self.path}:{problem.span.line}: {problem.value}")
        return document.root["tool"]["agentposture"] if self.path.endswith("pyproject.toml") else document.root


def find_policy(tree: Tree, config: Path | None = None) -> Stored | None:
    """The nearest one at or above the folder under test, or what the tree holds at `config`."""
    if config:
        path = within(tree, config)
        return read(tree, path) if path else None
    for folder in _folders(tree):
        if own := read(tree, folder + POLICY):
            return own
        if project := _project_with_policy(tree, folder):
            return project
    return None


def find_extended(stored: Stored, written: str, tree: Tree | None) -> Stored:
    """A file of the repository's is read from `tree`, so that a change cannot loosen it either."""
    if "://" in written or not written.endswith(".toml") or "\0" in written:
        raise Failure(f"{stored.path}: extends must be the path of a .toml file; nothing is downloaded")
    file = Path(os.path.abspath(Path(tree.root if tree else "", stored.folder, written)))
    path = within(tree, file) if tree else None
    if tree and path:
        if extended := read(tree, path):
            return extended
    elif file.is_file():
        return read_outside(file)
    raise Failure(f"{stored.path} extends {written}, which is not there")


def find_lock(tree: Tree) -> Stored | None:
    """It holds every tool's definition, so it can outgrow any config."""
    for folder in _folders(tree):
        if lock := read(tree, folder + LOCK, MAX_STORED_BYTES):
            return lock
    return None


def edited_files(before: Tree, after: Tree, config: Path | None = None) -> list[str]:
    """The policy's path and the lock's, if what they say differs."""
    old_policy = find_policy(before, config)
    pairs = [(old_policy, find_policy(after, config)), (find_lock(before), find_lock(after))]
    pairs += zip_longest(_extended(old_policy, before), _extended(old_policy, after))
    edited = []
    for old, new in pairs:
        stored = new or old
        if stored and old != new and _gist(old) != _gist(new):
            edited.append(stored.path)
    return edited


def _extended(stored: Stored | None, tree: Tree) -> list[Stored]:
    """The policies above this one, as far as they can be read. Loading names any fault."""
    chain: list[Stored] = []
    with suppress(Failure):
        while stored and "extends" in stored.text and len(chain) < MAX_EXTENDS:
            stored = find_extended(stored, stored.table()["extends"].string, tree)
            chain.append(stored)
    return chain


def within(tree: Tree, file: Path) -> str | None:
    """The file's path from the root, if it belongs to this repository and not to one checked out inside it."""
    file = Path(os.path.abspath(file))
    # The outermost match, so that a link in the repository cannot make its own file pass for an outside one.
    root = next((folder for folder in reversed(file.parents) if folder.resolve() == tree.root), None)
    if root is None:
        return None
    holder = locate(file.parent.resolve())
    if holder and tree.root in holder.root.parents:
        return None
    return file.relative_to(root).as_posix()


def read(tree: Tree, path: str, limit: int = MAX_FILE_BYTES) -> Stored | None:
    real, status = resolve(tree, path)
    if status == "missing" and real == path:
        return None
    if status in ("escapes", "loop", "missing"):
        raise Failure(f"cannot read {path}: it is a link that leads to no file in the repository")
    try:
        return Stored(path, syntax.decode(tree.read(real, limit)).text)
    except Unreadable as cause:
        raise Failure(f"cannot read {path}: {cause}") from None


def read_outside(file: Path) -> Stored:
    try:
        with open(file, "rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Failure(f"cannot read {file}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise Failure(f"cannot read {file}: it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return Stored(file.absolute().as_posix(), syntax.decode(content).text)


def _project_with_policy(tree: Tree, folder: str) -> Stored | None:
    """A pyproject.toml that holds no policy is not ours to parse, or to complain about."""
    try:
        project = read(tree, folder + "pyproject.toml")
    except Failure:
        return None
    if project is None or "agentposture" not in project.text:
        return None
    try:
        return project if project.table() else None
    except Failure:  # loading it names the fault; merely finding it must not stop the change that mends it
        return project if "tool.agentposture" in project.text else None


def _folders(tree: Tree) -> list[str]:
    """From the folder under test up to the root."""
    return [f"{folder}/" for folder in reversed(folders_above(tree.prefix))] + [""]


def _gist(stored: Stored | None) -> object:
    """What the file says, for comparing: without a policy's comments and layout, or a lock's line ends."""
    if stored is None:
        return None
    if not stored.path.endswith(LOCK):
        try:
            return stored.folder, stored.table().plain()
        except Failure:
            pass
    return stored.path, stored.text.splitlines()
