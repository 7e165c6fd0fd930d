"""Finds the changes that are one decision: the parts of one plugin or skill, or the hooks and servers of one tool."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from agentposture.core.changes import Change
from agentposture.core.model import Declaration
from agentposture.shell import parse
from agentposture.surfaces import identity

# These run whatever they are given, so two commands that start one are not one tool.
_INTERPRETERS = "bash sh zsh dash pwsh powershell cmd python python3 py node deno bun ruby perl php java osascript"
_RUNNERS = "go cargo dotnet npm npx pnpm yarn uv uvx pipx poetry make just task docker podman env exec eval source ."
_COMMON = "git gh curl wget jq cd test [ [[ command which type true false exit echo printf cat grep sed awk xargs tee"
_GENERAL = {*_INTERPRETERS.split(), *_RUNNERS.split(), *_COMMON.split()}


def marked(changes: Sequence[Change]) -> list[Change]:
    """Only what is added or removed whole. An edit is a decision of its own."""
    owners = {}
    for verb in ("added", "removed"):
        declarations = [change.declaration for change in changes if change.verb == verb]
        for declaration, owner in zip(declarations, _owners(declarations), strict=True):
            owners[verb, id(declaration)] = owner
    labels = [(change.verb, owners.get((change.verb, id(change.declaration)), "")) for change in changes]
    members: dict[tuple[str, str], set[str]] = {}
    for change, label in zip(changes, labels, strict=True):
        members.setdefault(label, set()).add(identity(change.declaration))  # one server in several files is one
    marked_changes = []
    for change, (verb, owner) in zip(changes, labels, strict=True):
        has_siblings = owner and len(members[verb, owner]) > 1
        marked_changes.append(replace(change, part_of=owner) if has_siblings else change)
    return marked_changes


def _owners(declarations: Sequence[Declaration]) -> list[str]:
    """For each, the plugin, skill, subagent or tool that it is a part of. Empty if there is none."""
    folders, enabled, texts = {}, {}, {}
    for declaration in declarations:
        source = declaration.source
        if declaration.kind == "plugin" and source:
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
    if declaration.kind == "plugin":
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
