"""The scripts that a user's own commands name. Their paths start at the home folder, where a project's do not."""

import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from agentposture.code.languages import SHELL, language_of, language_run_by
from agentposture.core.model import Declaration
from agentposture.repo.home import HomeTree
from agentposture.repo.tree import is_absolute
from agentposture.shell import parse
from agentposture.shell.calls import ShellCall

_HOME = re.compile(r"(?:~|\$HOME|\$\{(?:env:)?HOME\}|\$\{userHome\}|%USERPROFILE%|\$env:USERPROFILE)/", re.IGNORECASE)
_SOURCING = (".", "source")


class Named(NamedTuple):
    readable: set[str]  # from the home folder
    unread: dict[str, str]  # as written, with the cause


def named_by(runner: Declaration, tree: HomeTree) -> Named:
    """The scripts named by its commands, and by the shell scripts that were found for it so far."""
    named = Named(set(), {})
    commands = [call for command in runner.commands for call in parse.parse(command).calls]
    in_scripts = [call for script in runner.scripts for call in parse.parse_script(script).calls]
    for call in (*commands, *in_scripts):
        for word in _files_run(call):
            path = _from_home(word, tree)
            if path is not None:
                _classify(path, word, tree, named)
            elif not language_of(word):  # an installed program
                continue
            elif is_absolute(word):
                named.unread[word] = "it is outside the home folder"
            elif call in commands and not runner.via and not runner.span.path.endswith(".md"):
                named.unread[word] = "its path depends on the project that is open"
    return named


def with_neighbours(path: str) -> Iterator[str]:
    """Patterns for a script and what it may import or source. Only what it really names is then read."""
    yield path
    folder = posixpath.dirname(path)
    if "/" in folder and folder.startswith(".") and posixpath.basename(folder) in ("hooks", "scripts"):
        yield f"{folder}/**"
    elif language := language_of(path):
        for ending in language.endings:
            yield posixpath.join(folder, f"*{ending}")


def _files_run(call: ShellCall) -> Iterator[str]:
    """The program, and the file that it is given if it is a shell or an interpreter."""
    words = [word.value.replace("\\", "/") for word in call.words]
    yield from words[:1]
    operands = [word for word in words[1:] if not word.startswith("-") and "://" not in word]
    if call.program in _SOURCING or language_run_by(call.program) == SHELL:
        if call.code is None:
            yield from operands[:1]
    elif language_run_by(call.program):
        yield from (word for word in operands if language_of(word) and " " not in posixpath.basename(word))


def _from_home(word: str, tree: HomeTree) -> str | None:
    root = f"{tree.root.as_posix()}/"
    if start := _HOME.match(word):
        word = root + word[start.end() :]
    word = posixpath.normpath(word)
    return word.removeprefix(root) if word.startswith(root) else None


def _classify(path: str, word: str, tree: HomeTree, named: Named) -> None:
    """Adds a path in the home folder to the readable or the unread ones."""
    file = tree.root / path
    if "$" in path or "*" in path:
        named.unread[word] = "its path is computed"
    elif not os.path.isfile(file):
        return
    elif not (language_of(path) or os.access(file, os.X_OK)):
        named.unread[word] = "it is neither executable nor named like a script, so it may hold secrets"
    elif tree.may_admit(path):
        named.readable.add(path)
    elif language_of(path):  # otherwise it is an installed program
        named.unread[word] = "it is too large, or a link to a file of another name"
