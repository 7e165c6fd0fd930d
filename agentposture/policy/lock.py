"""The lock's file format, and what a new run may replace in it."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from agentposture import syntax
from agentposture.core.model import Failure
from agentposture.core.policy_types import Lock, Reach, ReviewedTool
from agentposture.policy import validation
from agentposture.policy.files import Stored

_REACH_KEYS = ("path", "command", "agent", "trust", "declaration", "runs")  # what a person reads comes first


def dumps(lock: Lock) -> str:
    """Sorted, with one fact on each line. All ASCII, so that a hidden character shows in a diff."""
    reach = []
    for entry in sorted(set(lock.reach)):
        fields = {key: getattr(entry, key) for key in _REACH_KEYS}
        reach.append(json.dumps({key: value for key, value in fields.items() if value}))
    tools = [
        json.dumps(asdict(tool) | {"definition": _expanded(tool.definition)}, indent=2)
        for tool in sorted(set(lock.tools))
    ]
    members = [f'"version": {lock.version}']
    if lock.agents:
        members.append(f'"agents": {json.dumps(lock.agents, sort_keys=True)}')
    members += [f'"reach": {_list(reach)}', f'"tools": {_list(tools)}']
    return "{\n  " + ",\n  ".join(members) + "\n}\n"


def loads(stored: Stored) -> Lock:
    try:
        data = json.loads(stored.text)
    except json.JSONDecodeError as error:
        raise Failure(f"{stored.path}:{error.lineno}: invalid JSON: {error.msg}; restore the file from git") from None
    except (ValueError, RecursionError):
        raise Failure(f"{stored.path}: a value is too large or too deeply nested") from None
    if isinstance(data, dict):
        version = data.get("version")
        if isinstance(version, int) and version > Lock.version:
            raise Failure(f"{stored.path} has version {version}, which needs a newer agentposture")
        if isinstance(data.get("tools"), list):
            for tool in data["tools"]:
                if isinstance(tool, dict) and isinstance(tool.get("definition"), dict):
                    tool["definition"] = _canonical(tool["definition"])
    return validation.validate(Lock, data, lambda: syntax.parse(stored.path, stored.text, "jsonc").root)


def updated(
    old: Lock,
    reach: Iterable[Reach],
    tools: Iterable[ReviewedTool],
    *,
    agents: Mapping[str, str],  # their versions
    servers: Collection[str],
    prefix: str = "",
) -> Lock:
    """Only these `agents` under `prefix`, and these `servers`, are replaced: of the rest, this run knows nothing."""
    kept_reach = {entry for entry in old.reach if entry.agent not in agents or not entry.path.startswith(prefix)}
    new_reach = {entry for entry in reach if entry.agent in agents}
    kept_tools = {tool for tool in old.tools if tool.server not in servers}
    return Lock(
        reach=tuple(sorted(kept_reach | new_reach)),
        tools=tuple(sorted({*tools, *kept_tools})),
        agents={**old.agents, **agents},
    )


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _expanded(definition: str) -> Any:
    """As an object, so that a diff shows the line that changed. Redaction can leave it no longer JSON."""
    try:
        value = json.loads(_canonical(json.loads(definition)))
    except (ValueError, RecursionError):
        return definition
    return value if isinstance(value, dict) else definition


def _list(items: list[str]) -> str:
    if not items:
        return "[]"
    indented = ",\n".join(items).replace("\n", "\n    ")
    return f"[\n    {indented}\n  ]"
