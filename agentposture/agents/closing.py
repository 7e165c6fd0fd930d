"""What a repository can set to keep each agent from a call. `guards` tries a setting before it recommends it."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from agentposture.core.guards import Call

_EVERY_COMMAND_ASKS = "every shell command now asks first, whatever the allow rules say"
_OPENCODE_FILES = {"opencode": "opencode.json", "kilo-cli": "kilo.json"}
_STANDARD_FILES = {"claude": ".claude/settings.json", "qwen": ".qwen/settings.json"}


class Setting(NamedTuple):
    """Something to add to a repository's file: a line of text, or values to merge into JSON or TOML."""

    path: str
    content: str | Mapping[str, Any]
    cost: str = ""  # what else it does
    unless: tuple[str, ...] = ()  # keys at the top of that file which it would override


def has_settings(agent: str) -> bool:
    return agent in (*_STANDARD_FILES, *_OPENCODE_FILES, "codex", "gemini")


def rule_for(agent: str, call: Call) -> Setting | None:
    """The guard in this agent's own words. None if it has none for that."""
    hides_project_file = call.use == "read" and call.decision == "deny" and not call.pattern.startswith("~")
    if hides_project_file and agent in ("gemini", "qwen"):
        return Setting(f".{agent}ignore", call.pattern)  # Qwen Code's search tool heeds this, and no deny rule
    if agent in _STANDARD_FILES:
        return Setting(_STANDARD_FILES[agent], {"permissions": {call.decision: [_standard_rule(call)]}})
    if agent in _OPENCODE_FILES:
        permission = _opencode_rule(call)
        return Setting(_OPENCODE_FILES[agent], {"permission": permission}) if permission else None
    if agent == "gemini" and call.use == "shell" and call.decision == "deny":
        return Setting(".gemini/settings.json", {"tools": {"exclude": [f"run_shell_command({call.pattern})"]}})
    return _codex_rule(call) if agent == "codex" else None


def backstops_for(agent: str, call: Call) -> list[Setting]:
    """A rule sees only what a call names. These close the other routes, at a cost."""
    if call.use == "tool":
        return []
    if agent in _STANDARD_FILES:
        return [Setting(_STANDARD_FILES[agent], {"permissions": {"ask": ["Bash"]}}, _EVERY_COMMAND_ASKS)]
    if agent == "codex" and call.use == "fetch":
        offline = {"sandbox_workspace_write": {"network_access": False}}
        return [Setting(".codex/config.toml", offline, "commands now ask before they reach any host")]
    if agent not in _OPENCODE_FILES:
        return []
    asking: list[tuple[Mapping[str, Any], str]] = [({"bash": {"*": "ask"}}, "a shell command that no rule names asks")]
    if call.use == "read":
        asking.append(({"grep": "ask"}, "every search now asks first"))
    if call.use == "fetch":
        asking.append(({"webfetch": "ask"}, "every fetch now asks first"))
    return [Setting(_OPENCODE_FILES[agent], {"permission": permission}, cost) for permission, cost in asking]


def _standard_rule(call: Call) -> str:
    path = call.pattern if call.pattern.startswith("~") else f"./{call.pattern}"
    return {
        "read": f"Read({path})",
        "write": f"Edit({path})",
        "shell": f"Bash({call.pattern}:*)",
        "fetch": f"WebFetch(domain:{call.pattern})",
        "tool": f"mcp__{call.pattern.replace('/', '__')}",
    }[call.use]


def _opencode_rule(call: Call) -> dict[str, Any] | None:
    if call.use == "shell":
        return {"bash": {f"{call.pattern} *": call.decision}}
    if call.use == "tool":
        return {call.pattern.replace("/", "_"): call.decision}
    name = call.pattern.removeprefix("**/")
    # Its `*` also matches a slash, so it cannot say `src/*.key`.
    if call.use == "fetch" or re.search(r"/.*\*|\*.*/", name.removesuffix("/**")):
        return None
    paths = [name.replace("**", "*")]
    if call.pattern.startswith("**/") and not name.startswith("*"):
        paths.append(f"*/{paths[0]}")
    tool = "read" if call.use == "read" else "edit"
    return {tool: dict.fromkeys(paths, call.decision)}


def _codex_rule(call: Call) -> Setting | None:
    if call.use == "shell":
        decision = "prompt" if call.decision == "ask" else "forbidden"
        rule = f'prefix_rule(pattern = {json.dumps(call.pattern.split())}, decision = "{decision}")'
        return Setting(".codex/rules/guards.rules", rule)
    if call.use not in ("read", "write") or call.decision == "ask":
        return None
    if call.use == "read":
        access = {call.pattern: "deny"}
    else:
        path = call.pattern.removesuffix("/**")
        if "*" in path:  # it takes a glob only to deny
            return None
        access = {path: "read"}
    filesystem = access if call.pattern.startswith("~") else {":workspace_roots": access}
    profile = {"extends": ":workspace", "filesystem": filesystem}
    content = {"default_permissions": "guarded", "permissions": {"guarded": profile}}
    return Setting(".codex/config.toml", content, unless=("sandbox_mode", "sandbox_workspace_write"))
