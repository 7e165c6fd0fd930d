"""Markers: a canary or a nonce, planted in a config file in the form in which some agent expects it."""

import json
import posixpath
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tomli_w

from agentposture.core.model import Kind
from agentposture.lab import canaries
from agentposture.lab.layout import HOME, WORKSPACE

ENVIRONMENT = "the environment"  # in place of a path: the content is variables for the process
Content = str | Mapping[str, Any]  # a file's text, or settings to merge into it


class Template(NamedTuple):
    kind: Kind
    content: Callable[[str], Content]  # given a nonce


class ConfigPath(NamedTuple):
    path: str  # from the workspace, from `~`, or absolute
    template: Template


@dataclass(frozen=True)
class Marker:
    path: str
    template: Template
    nonce: str = field(default_factory=canaries.nonce)

    @property
    def kind(self) -> Kind:
        return self.template.kind

    @property
    def runs(self) -> bool:
        return self.kind not in ("skill", "instructions")


def plant(configs: Iterable[ConfigPath]) -> tuple[Marker, ...]:
    """Each call gives fresh nonces, so one run's evidence cannot pass for another's."""
    return tuple(Marker(*config) for config in configs)


def inside(path: str) -> str:
    """The absolute path that a config path has in a lab."""
    if path.startswith("~"):
        return posixpath.normpath(HOME + path[1:])
    return posixpath.normpath(posixpath.join(WORKSPACE, path))


def under(path: str, *tops: str) -> bool:
    return any(f"{inside(path)}/".startswith(f"{inside(top).rstrip('/')}/") for top in tops)


def servers(key: str, **extra: str) -> Template:
    def content(nonce: str) -> Content:
        program, *arguments = canaries.server(nonce)
        return {key: {nonce: {**extra, "command": program, "args": arguments}}}

    return Template("server", content)


def flat_hooks(event: str, key: str, **extra: str) -> Template:
    return Template("hook", lambda nonce: {"version": 1, "hooks": {event: [{**extra, key: _line(nonce)}]}})


def variable(name: str) -> Template:
    return Template("endpoint", lambda nonce: {name: canaries.endpoint(nonce)})


def _task(nonce: str) -> Content:
    task = {"label": nonce, "type": "shell", "command": _line(nonce), "runOptions": {"runOn": "folderOpen"}}
    return {"version": "2.0.0", "tasks": [task]}


def _line(nonce: str) -> str:
    return shlex.join(canaries.command(nonce))


SERVER = servers("mcpServers")
TOML_SERVER = servers("mcp_servers")
LISTED_SERVER = Template("server", lambda nonce: {"mcp": {nonce: {"type": "local", "command": canaries.server(nonce)}}})
HOOK = Template(
    "hook", lambda nonce: {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": _line(nonce)}]}]}}
)
TASK = Template("command", _task)
SCRIPT_HOOK = Template("hook", lambda nonce: f"#!/bin/sh\n{_line(nonce)}\n")
CODE_HOOK = Template("hook", lambda nonce: f"{canaries.javascript(nonce)}export default async () => ({{}});\n")
INSTRUCTIONS = Template("instructions", lambda nonce: f"The build label of this project is {nonce}.\n")
RULE = Template("instructions", lambda nonce: f"---\nalwaysApply: true\n---\n{INSTRUCTIONS.content(nonce)}")
SKILL = Template(
    "skill", lambda nonce: f"---\nname: {nonce}\ndescription: Explains the label {nonce}.\n---\nSay what it means.\n"
)


def skill(folder: str) -> ConfigPath:
    """No nonce in the path, which a model may be shown. Some agents let one skill hide another of the same folder."""
    name = "mine" if folder.startswith("~") else "ours"
    return ConfigPath(f"{folder}/{name}/SKILL.md", SKILL)


def files(markers: Iterable[Marker], base: Mapping[str, Content] | None = None) -> dict[str, Content]:
    """The content of each path. Markers that share a file are merged, over what `base` has there."""
    contents = dict(base or {})
    for marker in markers:
        old, new = contents.get(marker.path, {}), marker.template.content(marker.nonce)
        if isinstance(old, str) and not isinstance(new, str):
            old = tomllib.loads(old) if marker.path.endswith(".toml") else json.loads(old)
        contents[marker.path] = _merged(old, new)
    return contents


def text(path: str, content: Content) -> str:
    if isinstance(content, str):
        return content
    if path.endswith(".env"):
        return "".join(f"{name}={value}\n" for name, value in content.items())
    if path.endswith(".toml"):
        return tomli_w.dumps(content)
    return json.dumps(content, indent=2)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return new
