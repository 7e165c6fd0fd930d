"""The types in which a vendor's module describes its hooks: the tools, the input that a hook gets, and the variables.

Values are templates. `$name` is filled in by `lab.programs.hook_input`, which lists the names.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentposture.core.model import Event

if TYPE_CHECKING:
    from agentposture.core.guards import Use

Fields = Mapping[str, object]
# How a matcher is compared with a tool's name. `names` is `search`, but for `Edit|Write`, which lists whole names.
Matching = Literal["names", "search", "whole", "glob"]


class HookTool(NamedTuple):
    use: "Use"
    name: str
    arguments: Fields
    response: object = "$reply"
    aliases: tuple[str, ...] = ()  # further names that a matcher may select it by


class HookProtocol(NamedTuple):
    tools: tuple[HookTool, ...]
    fields: Fields  # of every input
    by_event: Mapping[Event, Fields]
    variables: Mapping[str, str] = {}
    session_variables: Mapping[str, str] = {}  # only as a session starts
    matching: Matching = "search"
    looks_around: bool = True  # otherwise a matcher with `(?!` or the like matches nothing
    ending: str = ""  # what follows the JSON
    exports_fields: bool = False  # each plain field is a variable too
    # Events that fire for some uses only, as the vendor writes them.
    limited: Mapping[str, "Use"] = {}
    matches_subject: tuple[str, ...] = ()  # events whose matcher is tested on the command line
    events: tuple[str, ...] = ()  # all that it has, where those are known
    capitalised: "HookProtocol | None" = None  # for events that are written with a capital, if those differ


SESSION: Fields = {
    "session_id": "$session",
    "transcript_path": "$transcript",
    "cwd": "$project",
    "hook_event_name": "$event",
}
CALL: Fields = {"tool_name": "$tool", "tool_input": "$arguments"}
STOP: Fields = {"stop_hook_active": False, "last_assistant_message": "$reply"}
# Claude Code's, which most agents have taken up.
EVENTS: Mapping[Event, Fields] = {
    "session-start": {"source": "$source"},
    "session-end": {"reason": "$reason"},
    "prompt": {"prompt": "$prompt"},
    "pre-tool": CALL,
    "permission": CALL,
    "post-tool": {**CALL, "tool_response": "$response"},
    "file-change": {"file_path": "$subject", **CALL},
    "stop": STOP,
    "subagent": {**STOP, "agent_id": "$id", "agent_type": "$subagent", "agent_transcript_path": "$transcript"},
    "compact": {"trigger": "$trigger", "custom_instructions": ""},
    "notification": {"message": "Waiting for your input", "notification_type": "$notification"},
    "worktree-setup": {"name": "feature"},
    "status-line": {
        "version": "2.1.0",
        "model": {"id": "$model", "display_name": "Model"},
        "workspace": {"current_dir": "$project", "project_dir": "$project"},
        "output_style": {"name": "default"},
        "cost": {"total_cost_usd": 0.01, "total_duration_ms": 45000, "total_lines_added": 1, "total_lines_removed": 1},
        "context_window": {"context_window_size": 200000, "used_percentage": 8, "total_input_tokens": 16000},
    },
}
COMMAND: Fields = {"command": "$subject"}
FILE: Fields = {"file_path": "$subject"}
NEW_FILE: Fields = {**FILE, "content": "$text"}
EDIT: Fields = {**FILE, "old_string": "0", "new_string": "$text"}
PAGE: Fields = {"url": "$subject", "prompt": "Summarise it."}
QUERY: Fields = {"query": "$text"}
MCP_TOOL = HookTool("tool", "mcp__${server}__$server_tool", QUERY)
# For a vendor whose own input is not known.
COMMON = HookProtocol(
    (
        HookTool("shell", "Bash", COMMAND),
        HookTool("write", "Write", NEW_FILE),
        HookTool("write", "Edit", EDIT),
        HookTool("read", "Read", FILE),
        HookTool("fetch", "WebFetch", PAGE),
        MCP_TOOL,
    ),
    SESSION,
    EVENTS,
    {"CLAUDE_PROJECT_DIR": "$project"},
)


def events_with(further: Mapping[Event, Fields]) -> dict[Event, Fields]:
    """The common events, with a vendor's further fields."""
    return {event: {**fields, **further.get(event, {})} for event, fields in EVENTS.items()}
