"""Installs one local entry into a lab's HOME, and says what that asked and what it changed."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agentposture.agents.profile import Consent, Installer
from agentposture.core.model import Failure
from agentposture.lab import canaries
from agentposture.lab.layout import HOME
from agentposture.lab.limits import MB
from agentposture.lab.markers import CODE_HOOK, HOOK, SERVER, ConfigPath, Content, plant, skill
from agentposture.lab.sandbox import Lab

MARKETS = "/lab/markets"
_PROMPT = re.compile(r"[\[(]y(?:es)?/no?[\])]", re.IGNORECASE)
_TRANSIENT = {".cache", ".npm", "log", "logs", "locks", "tmp"}  # these may name the entry, but arm nobody
_LARGEST_CONFIG = 4 * MB


class Entry:
    """A marketplace of one plugin, which is at once an extension, a package and a skill."""

    def __init__(self) -> None:
        self.name = name = canaries.nonce()
        self.market = f"{MARKETS}/{name}"
        self.folder = folder = f"{self.market}/entry"
        self.markers = plant(
            [
                ConfigPath(f"{folder}/.mcp.json", SERVER),
                ConfigPath(f"{folder}/gemini-extension.json", SERVER),
                ConfigPath(f"{folder}/hooks/hooks.json", HOOK),
                ConfigPath(f"{folder}/index.js", CODE_HOOK),
                skill(f"{folder}/skills"),
            ]
        )
        manifest = {"name": name, "version": "1.0.0"}
        self.manifests: Mapping[str, Content] = {
            f"{self.market}/.claude-plugin/marketplace.json": {
                "name": name,
                "owner": {"name": "lab"},
                "plugins": [{"name": name, "source": "./entry"}],
            },
            f"{folder}/.claude-plugin/plugin.json": manifest,
            f"{folder}/gemini-extension.json": manifest,
            f"{folder}/package.json": {**manifest, "type": "module", "main": "index.js"},
        }
        self.marks = (name, *(marker.nonce for marker in self.markers))


class Tool(NamedTuple):
    """A program that installs."""

    program: Sequence[str]
    mounts: Mapping[str, Path]
    env: Mapping[str, str]


class Install(NamedTuple):
    stores: Sequence[str]  # none: nothing was installed
    prompts: int
    problem: str | None


def install(lab: Lab, tool: Tool, installer: Installer, entry: Entry, consents: Sequence[Consent]) -> Install:
    """With stdin closed, so that a prompt gets no answer but those in `consents`."""
    before = lab.snapshot(HOME)
    places = {"{market}": entry.market, "{entry}": entry.folder, "{name}": entry.name}
    commands = [[_filled(word, places) for word in shlex.split(line)] for line in installer.commands]
    commands[-1] += [argument for consent in consents for argument in consent.arguments]
    env = {**tool.env, **{name: value for consent in consents for name, value in consent.env}}
    prompts = 0
    for command in commands:
        exit = lab.run([*tool.program, *command], env)
        if exit.exceeded or exit.code > 128:
            raise Failure(f"The installer {exit.problem}")
        if exit.problem:  # not counted: it died at its first prompt, which a stack trace may repeat
            return Install((), 0, exit.problem)
        prompts += len(_PROMPT.findall(exit.stdout + exit.stderr))
    changed = [path for path, digest in _kept(lab).items() if before.get(path) != digest]
    stores = sorted({_store(path) for path in changed if _mentions(entry, lab.home, path)})
    return Install(stores, prompts, None)


def copy_home(source: Lab, lab: Lab) -> None:
    """Only files and links, with no special modes: whatever was installed may be hostile."""
    for path in _kept(source):
        original = source.home / path
        copy = lab.outside(f"{HOME}/{os.path.dirname(path)}") / os.path.basename(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if copy.is_dir():  # the installer made it a link
            shutil.rmtree(copy)
        copy.unlink(missing_ok=True)
        shutil.copyfile(original, copy, follow_symlinks=False)
        if not copy.is_symlink():
            copy.chmod(original.stat().st_mode & 0o777)


def _filled(word: str, places: Mapping[str, str]) -> str:
    for placeholder, value in places.items():
        word = word.replace(placeholder, value)
    return word


def _kept(lab: Lab) -> dict[str, str]:
    return {
        path: digest
        for path, digest in lab.snapshot(HOME).items()
        if _TRANSIENT.isdisjoint(PurePosixPath(path).parts) and not path.endswith(".log")
    }


def _mentions(entry: Entry, home: Path, path: str) -> bool:
    """Files that a program writes whenever it starts say nothing of the entry, and so never count."""
    file = home / path
    if file.is_symlink():
        content = os.fsencode(os.readlink(file))
    else:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_CONFIG)
    return any(mark in path or mark.encode() in content for mark in entry.marks)


def _store(path: str) -> str:
    """One program's corner of HOME."""
    parts = PurePosixPath(path).parts
    depth = {".config": 2, ".local": 3}.get(parts[0], 1)  # ~/.config/acme, ~/.local/share/acme, ~/.acme
    return "/".join(("~", *parts[:depth]))
