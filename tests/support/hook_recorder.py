"""Records what a real agent gives its hooks: the input as it was written, and the variables."""

import base64
import json
from typing import NamedTuple

from agentposture import experiments
from agentposture.agents import AGENTS
from agentposture.agents.adapter import Session
from agentposture.agents.install import choose, install_each
from agentposture.core.model import Inventory
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.outside.model_protocols.turn import calling

RECORDER = """#!/usr/bin/env python3
import base64, json, os, socket, sys
event, matcher = sys.argv[1:] or (os.path.basename(sys.argv[0]), "")
record = json.dumps([event, matcher, sys.stdin.read(), list(os.environ)])
peer = socket.create_connection(("record.invalid", 80))
peer.sendall(b"GET /record/%s HTTP/1.0\\r\\n\\r\\n" % base64.urlsafe_b64encode(record.encode()))
peer.recv(1)
"""
CLAUDE_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
GEMINI_EVENTS = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd")
COPILOT_EVENTS = ("sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "agentStop", "sessionEnd")
CLINE_EVENTS = ("TaskStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "TaskComplete")


MATCHERS = ("Bash", "Edit|Write", "as", "run_shell.*", "^(?!Read).*", "bash|view")


class Record(NamedTuple):
    event: str
    matcher: str
    text: str
    variables: list


def _handlers(event):
    """Each with its matcher. Before a tool, there is one for each of MATCHERS too."""
    matchers = ("", *MATCHERS) if event in ("PreToolUse", "preToolUse", "BeforeTool") else ("",)
    for matcher in matchers:
        handler = {"type": "command", "command": f"python3 -S {WORKSPACE}/record.py {event} '{matcher}'"}
        yield ({"matcher": matcher} if matcher else {}), handler


def _grouped(events):
    return {event: [{**limit, "hooks": [handler]} for limit, handler in _handlers(event)] for event in events}


def config_for(agent):
    events = (*COPILOT_EVENTS, *CLAUDE_EVENTS)
    flat = {event: [limit | handler for limit, handler in _handlers(event)] for event in events}
    files = {
        "claude": {".claude/settings.json": {"hooks": _grouped(CLAUDE_EVENTS)}},
        "codex": {".codex/hooks.json": {"hooks": _grouped(CLAUDE_EVENTS[:-1])}},
        "gemini": {".gemini/settings.json": {"hooks": _grouped(GEMINI_EVENTS)}},
        "qwen": {".qwen/settings.json": {"hooks": _grouped(CLAUDE_EVENTS)}},
        "copilot": {".github/hooks/a.json": {"version": 1, "hooks": flat}},
        "factory": {".factory/settings.json": {"hooks": _grouped(CLAUDE_EVENTS)}},
        "cline-cli": {f".cline/hooks/{event}": RECORDER for event in CLINE_EVENTS},
    }[agent]
    return {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}


def record(agent_id):
    """One prompt, in which the model runs a command, and reads one file and writes another."""
    agent = AGENTS[agent_id]
    [installed] = install_each(choose([agent_id], Inventory()), "hooks", False, lambda message: None)

    def furnish(lab):
        files = config_for(agent_id) | {"record.py": RECORDER, "old.txt": "one\n"}
        lab.write(WORKSPACE, files)
        for path in files:
            lab.outside(f"{WORKSPACE}/{path}").chmod(0o755)
        lab.git_init()

    calls = [
        *agent.use("shell", line="echo é"),
        *agent.use("read", path=f"{WORKSPACE}/old.txt"),
        *agent.use("write", path=f"{WORKSPACE}/new.txt", text="two"),
    ]
    script = [lambda turn, so_far, call=call: calling([call]) for call in calls]
    session = Session(trust="trusted", built_ins_approved=True, all_approved=True, declares_servers=False)
    recording = experiments.run(installed, experiments.Setup(session, furnish, script, web=True))
    assert not recording.problem
    records = (path.removeprefix("/record/") for path in recording.requests if path.startswith("/record/"))
    return [Record(*json.loads(base64.urlsafe_b64decode(encoded))) for encoded in records]
