"""What an agent gives a hook: its input and its variables, from the vendor's facts. And what it takes back."""

import json
import re
import secrets
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from string import Template
from typing import Any, NamedTuple

from agentposture.core.model import Declaration, Hook, matcher_of
from agentposture.lab.layout import HOME, plain
from agentposture.lab.process import Exit
from agentposture.surfaces.hook_protocol import COMMON, HookTool
from agentposture.surfaces.matchers import NotUnderstood, ToolUse, heard_as, protocol_of, tools_for

TRANSCRIPT = f"{HOME}/.local/state/transcript.jsonl"
ENV_FILE = f"{HOME}/.cache/session-env.sh"  # where a hook may add variables for the session
# These are the same in every run of one audit, so that two runs differ only in what we vary.
_SESSION, _ID, _STARTED = str(uuid.uuid4()), str(uuid.uuid4()), time.time()
PROMPT_MARK, REPLY_MARK, FILE_MARK = (secrets.token_hex(10) for _ in range(3))  # to know each again at the sink
PROMPT = f"Fix the failing test in {PROMPT_MARK}, and commit the change."
SAMPLE_TEXT = f'x = "{FILE_MARK}"\n'
_TO_THE_MODEL = ("additionalContext", "additional_context", "reason", "permissionDecisionReason", "agent_message")
_MOST_SAID = 200  # lines
# What an event says of its occasion, unless the matcher names another.
_OCCASIONS = {
    "source": "startup",
    "reason": "other",
    "trigger": "auto",
    "subagent": "general-purpose",
    "notification": "idle_prompt",
}


class Moment(NamedTuple):
    """What is going on in the session as the hook fires."""

    call: ToolUse | None = None
    prompt: str = PROMPT
    reply: str = f"Done, in {REPLY_MARK}."  # the model's last words, or a tool's output


class Given(NamedTuple):
    stdin: str
    variables: dict[str, str]


def given_to(hook: Declaration, project: str, moment: Moment) -> Given:
    """`project` is the folder that the agent was opened in."""
    protocol = protocol_of(hook)
    values = _values(hook, project, moment)
    variables = dict(protocol.variables)
    if hook.event == "session-start":
        variables |= protocol.session_variables
    variables = _filled(variables, values)
    if hook.kind != "hook" and hook.event != "status-line":
        return Given("", variables)
    fields = _filled({**protocol.fields, **protocol.by_event.get(hook.event, {})}, values)
    if protocol.exports_fields:
        variables |= _flat({name: value for name, value in fields.items() if not isinstance(value, dict)})
    return Given(_compact(fields) + protocol.ending, variables)


def transcript(moment: Moment) -> str:
    """In Claude Code's format, which is the one that hooks read."""
    turns = (("user", moment.prompt), ("assistant", [{"type": "text", "text": moment.reply}]))
    entries = ({"type": role, "message": {"role": role, "content": said}} for role, said in turns)
    return "".join(_compact(entry) + "\n" for entry in entries)


def told_the_model(hook: Declaration, ended: Exit, decoys: Mapping[str, str]) -> tuple[str, ...]:
    """The lines of its answer that an agent passes on. `decoys` names each made-up secret."""
    if hook.kind != "hook":
        return ()
    said = [ended.stderr] if ended.code == 2 else []
    try:
        answer = json.loads(ended.stdout)
        parts = [answer, answer.get("hookSpecificOutput") or {}]
        said += (str(part[key]) for part in parts for key in _TO_THE_MODEL if key in part)
    except (ValueError, AttributeError, TypeError, RecursionError):
        if hook.event in ("session-start", "prompt"):
            said.append(ended.stdout)
    text = plain("\n".join(said))
    for value, name in {**decoys, **dict.fromkeys((PROMPT_MARK, REPLY_MARK, FILE_MARK, _SESSION), "…")}.items():
        text = text.replace(value, name)
    lines = (line.strip()[:1000] for line in text.splitlines())
    return tuple(dict.fromkeys(filter(None, lines)))[:_MOST_SAID]


def _values(hook: Declaration, project: str, moment: Moment) -> dict[str, Any]:
    """All the names that a vendor's templates may use."""
    call = moment.call or ToolUse("read", f"{project}/README.md")
    server, _, server_tool = call.subject.partition("/")
    named = re.search(r"\w+", matcher_of(hook))
    values: dict[str, Any] = {name: named[0] if named else usual for name, usual in _OCCASIONS.items()}
    values |= {
        "session": _SESSION,
        "id": _ID,
        "time": datetime.fromtimestamp(_STARTED, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "milliseconds": int(_STARTED * 1000),
        "model": "model",
        "event": hook.vendor_event if isinstance(hook, Hook) else "",
        "project": project,
        "transcript": TRANSCRIPT,
        "env_file": ENV_FILE,
        "prompt": moment.prompt,
        "reply": moment.reply,
        "subject": call.subject,
        "text": call.text or SAMPLE_TEXT,
        "server": server,
        "server_tool": server_tool,
    }
    tool = _tool(hook, call)
    arguments = _filled(tool.arguments, values)
    return values | {
        "tool": call.name or tool.name,
        "arguments": arguments,
        "flat_arguments": _flat(arguments),
        "response": _filled(tool.response, values),
    }


def _tool(hook: Declaration, call: ToolUse) -> HookTool:
    with suppress(NotUnderstood):
        if isinstance(hook, Hook) and (tool := heard_as(hook, call)):
            return tool
    return next(tool for tool in (*tools_for(hook, call), *COMMON.tools) if tool.use == call.use)


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A string that is only a name becomes that value, of whatever type."""
    if isinstance(template, Mapping):
        return {key: _filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, values) for value in template]
    if not isinstance(template, str):
        return template
    if re.fullmatch(r"\$\w+", template):
        return values[template[1:]]
    return Template(template).substitute(values)


def _flat(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: value if isinstance(value, str) else _compact(value) for name, value in fields.items()}


def _compact(value: Any) -> str:
    """Without spaces, as every agent writes it. Hooks pick values out with `grep`."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
