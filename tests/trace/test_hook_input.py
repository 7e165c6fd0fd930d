"""A hook in the lab gets what its agent really gives it."""

import json
from itertools import product

import pytest

from agentposture.core.model import Hook, Span, vendor_of
from agentposture.lab.programs.hook_input import Moment, given_to
from agentposture.surfaces.matchers import NotUnderstood, ToolUse, heard_as
from agentposture.surfaces.shapes.hooks import neutral_event
from tests.support.hook_recorder import MATCHERS, record

CALLS = (ToolUse("shell", "echo é"), ToolUse("read", "/p/old.txt"), ToolUse("write", "/p/new.txt"))


def hook(owner, event, matcher=""):
    fields = {"event": neutral_event(event), "vendor_event": event, "matcher": matcher}
    return Hook(event, Span("hooks.json"), owner, "form", **fields)


def call_in(text):
    for call in CALLS:
        if call.subject.removeprefix("/p") in text:
            return call
    return None


def tool_in(fields):
    """The name and the arguments' names, wherever the agent puts them."""
    inner = fields.get("tool_call") or fields.get("tool_result") if "hookName" in fields else None
    if inner:
        return inner["name"], set(inner["input"])
    arguments = fields.get("tool_input") or fields.get("toolArgs") or {}
    return fields.get("tool_name") or fields.get("toolName"), set(arguments)


@pytest.mark.lab
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "qwen", "copilot", "factory", "cline-cli"])
def test_the_input_the_variables_and_the_matchers_are_the_real_agents(agent):
    records, owner = record(agent), vendor_of(agent)
    unlimited = [real for real in records if not real.matcher]
    assert {neutral_event(real.event) for real in unlimited} >= {"session-start", "pre-tool", "post-tool", "stop"}
    for real in unlimited:
        ours = given_to(hook(owner, real.event), "/p", Moment(call_in(real.text)))
        sent, made = json.loads(real.text), json.loads(ours.stdin)
        if sent.get("prompt") == "":  # Qwen Code fires again after each tool, with no prompt
            continue
        assert made.keys() == sent.keys(), real.event
        assert tool_in(made) == tool_in(sent), real.event
        assert all('": ' not in text and "\\u00e9" not in text for text in (real.text, ours.stdin))
        assert ours.stdin.endswith("\n") == real.text.endswith("\n")
        assert set(ours.variables) <= set(real.variables), real.event
        assert {name for name in real.variables if name.endswith(("_PROJECT_DIR", "_ENV_FILE"))} - set(
            ours.variables
        ) <= {"QWEN_CODE_PROJECT_DIR"}  # that is its own folder for the project, under HOME

    tried = {(real.event, call_in(real.text)) for real in unlimited if neutral_event(real.event) == "pre-tool"}
    fired = {(real.event, call_in(real.text), real.matcher) for real in records if real.matcher}
    matchers = () if agent == "cline-cli" else MATCHERS  # its hooks are files, with no matcher
    expected = set()
    for (event, call), matcher in product(tried, matchers):
        if heard_as(hook(owner, event, matcher), call) == heard_as(hook(owner, event), call):
            expected.add((event, call, matcher))
    assert expected == fired


@pytest.mark.parametrize(
    ("owner", "event", "matcher", "heard"),
    [
        ("claude", "PreToolUse", "Web.*", ["WebFetch"]),
        ("claude", "PreToolUse", "mcp__db__.*", ["mcp__db__drop"]),
        ("codex", "PreToolUse", "apply_patch", ["apply_patch"]),
        ("codex", "PreToolUse", "Edit|Write", ["apply_patch"]),
        ("cursor", "beforeShellExecution", "rm|echo", ["Shell"]),
        ("cursor", "beforeShellExecution", "rm|curl", []),
        ("cursor", "beforeMCPExecution", "", ["MCP:drop"]),
        ("windsurf", "pre_mcp_tool_use", "", ["mcp_tool_use"]),
        ("kiro", "preToolUse", "shell", ["execute_bash"]),
        ("kiro", "preToolUse", "fs_*", ["fs_read", "fs_write"]),
    ],
)
def test_which_calls_a_hook_hears_of(owner, event, matcher, heard):
    calls = (*CALLS, ToolUse("fetch", "https://a.invalid/"), ToolUse("tool", "db/drop"))
    tools = (heard_as(hook(owner, event, matcher), call) for call in calls)
    assert [tool.name for tool in tools if tool] == heard


@pytest.mark.parametrize("matcher", ["Bash(", "(a{9999}){9999}"])
def test_a_matcher_that_cannot_be_tried_is_named(matcher):
    with pytest.raises(NotUnderstood):
        heard_as(hook("claude", "PreToolUse", matcher), CALLS[0])
