"""Writes settings into the work tree: all of them, or none."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from agentposture.agents.closing import Setting
from agentposture.core.model import Failure
from agentposture.experiments.settings import Conflict, with_setting
from agentposture.repo import Tree, saving


def problem(tree: Tree, setting: Setting) -> str:
    """Why its file cannot take it, if it cannot."""
    try:
        with_setting(_stored(tree, setting.path), setting)
    except Conflict as conflict:
        return str(conflict)
    return ""


def would_change(tree: Tree, setting: Setting) -> bool:
    if problem(tree, setting):
        return False
    stored = _stored(tree, setting.path)
    return with_setting(stored, setting) != stored


def write(tree: Tree, settings: Iterable[Setting]) -> None:
    contents: dict[str, bytes] = {}
    for setting in settings:
        so_far = contents.get(setting.path) or _stored(tree, setting.path)
        contents[setting.path] = with_setting(so_far, setting)
    with ExitStack() as undo:
        for path, content in contents.items():
            try:
                _replace(_place(tree, path), content, undo)
            except OSError as error:
                raise Failure(f"nothing was changed, since {path} cannot be written: {error.strerror}") from None
        undo.pop_all()


def _replace(file: Path, content: bytes, undo: ExitStack) -> None:
    for folder in reversed(file.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(_remove_folder, folder)
    earlier = file.read_bytes() if file.exists() else None
    saving.replace(file, [content])
    if earlier is None:
        undo.callback(file.unlink)
    else:
        undo.callback(saving.replace, file, [earlier])


def _remove_folder(folder: Path) -> None:
    with suppress(OSError):  # someone else has put something there meanwhile
        folder.rmdir()


def _place(tree: Tree, path: str) -> Path:
    file = tree.root.resolve() / tree.prefix / path
    if any(step.is_symlink() for step in (file, *file.parents)):
        raise Conflict(f"{path} is behind a link")
    return file


def _stored(tree: Tree, path: str) -> bytes:
    file = _place(tree, path)
    if file.exists() and not file.is_file():
        raise Conflict(f"{path} is no file")
    try:
        return file.read_bytes() if file.exists() else b""
    except OSError as error:
        raise Conflict(f"{path} cannot be read: {error.strerror}") from None
