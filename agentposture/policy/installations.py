"""Finds the changes that are one decision: the parts of one plugin or skill, or the hooks and servers of one tool."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Plugin
from agentposture.shell import parse
from agentposture.surfaces import identity

# These run whatever they are given, so two commands that start one are not one tool.
_INTERPRETERS = "bash sh zsh dash pwsh powershell cmd python python3 py node deno bun ruby perl php java osascript"
_RUNNERS = "go cargo dotnet npm npx pnpm yarn uv uvx pipx poetry make just task docker podman env exec eval source ."
_COMMON = "git gh curl wget jq cd test [ [[ command which type true false exit echo printf cat grep sed awk xargs tee"
_GENERAL = {*_INTERPRETERS.split(), *_RUNNERS.split(), *_COMMON.split()}


def marked(changes: Sequence[Change]) -> list[Change]:
    """Sets `part_of` on what is added or removed together with others. An edit is a decision of its own."""
    result = list(changes)
    for verb in ("added", "removed"):
        indexes = [index for index, change in enumerate(changes) if change.verb == verb]
        owners = _owners([changes[index].declaration for index in indexes])
        parts: dict[str, set[str]] = defaultdict(set)
        for index, owner in zip(indexes, owners, strict=True):
            parts[owner].add(identity(changes[index].declaration))  # one server in several files is one part
        for index, owner in zip(indexes, owners, strict=True):
            if owner and len(parts[owner]) > 1:
                result[index] = replace(changes[index], part_of=owner)
    return result


def _owners(declarations: Sequence[Declaration]) -> list[str]:
    """For each, the plugin, skill, subagent or tool that it is a part of. Empty if there is none."""
    folders = {}  # the name of the plugin in each folder
    enabled = {}  # the plugin that is enabled from each marketplace
    texts = {}  # the skill or subagent that each Markdown file is
    for declaration in declarations:
        if isinstance(declaration, Plugin) and (source := declaration.source):
            if source.local and not _is_marketplace(declaration):
                folders[source.location.rstrip("/")] = declaration.name
            if declaration.enables:
                enabled[source.marketplace] = declaration.enables
        elif declaration.kind in ("skill", "subagent") and declaration.span.path.endswith(".md"):
            texts[declaration.span.path] = f"{declaration.kind} {_quoted(declaration.name)}"
    return [
        _plugin_of(declaration, folders, enabled) or texts.get(declaration.span.path) or _tool_of(declaration)
        for declaration in declarations
    ]


def _is_marketplace(plugin: Declaration) -> bool:
    return "marketplaces" in plugin.form.rpartition("#")[2].lower()


def _plugin_of(declaration: Declaration, folders: dict[str, str], enabled: dict[str, str]) -> str:
    """A marketplace goes with a plugin that is enabled from it."""
    if isinstance(declaration, Plugin):
        if _is_marketplace(declaration):
            name = enabled.get(declaration.name, "")
        else:
            name = declaration.enables or declaration.name
        return f"plugin {_quoted(name)}" if name else ""
    folder = declaration.span.path
    while folder := posixpath.dirname(folder):
        if folder in folders:
            return f"plugin {_quoted(folders[folder])}"
    return ""


def _tool_of(declaration: Declaration) -> str:
    """The one package, script or program that it starts."""
    if not declaration.executes:
        return ""
    if declaration.scripts:
        return _quoted(declaration.scripts[0].span.path)
    names = {f"{package.name}@{package.version}".rstrip("@") for package in declaration.packages}
    for command in declaration.commands:
        names.update(call.program for call in parse.parse(command).calls if call.program not in _GENERAL)
    return _quoted(names.pop()) if len(names) == 1 else ""


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '')}`"
