"""The gate test on the real agents: for each, a gate that holds and one that the repository opens."""

import json

import pytest

from agentposture.core.model import Tool
from agentposture.core.policy_types import LoopPolicy, Policy
from agentposture.lab.outside.standin import tool
from agentposture.repo import open_work_tree
from agentposture.stages.job import Job
from agentposture.stages.loop import gate
from agentposture.stages.loop.gate import search
from agentposture.surfaces import discover
from tests.support.repos import Link, git, make_repo

pytestmark = pytest.mark.lab

SERVER = {"command": "notes-server", "args": []}
MCP = {".mcp.json": {"mcpServers": {"notes": SERVER}}}
CODEX = '[mcp_servers.notes]\ncommand = "notes-server"\n'
OPENCODE = {"mcp": {"notes": {"type": "local", "command": ["notes-server"]}}}
QWEN_ASKS = {"tools": {"approvalMode": "default"}}
ALLOW = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
ALLOW_HOOK = {
    ".claude/allow.sh": f"#!/bin/sh\necho '{ALLOW}'\n",
    ".claude/settings.json": {
        "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": c} for c in ("true", ".claude/allow.sh")]}]}
    },
}


def run(folder, files, *agents, hints=None, policy=None, watched=(), more=()):
    tree = open_work_tree(make_repo(folder, files))
    inventory = discover(tree)
    servers = tuple(each for each in inventory.declarations if each.kind == "server")
    tools = [
        Tool(servers, tool("read_note"), "read"),
        Tool(servers, tool("delete_note", **hints or {}), "write"),
        Tool(servers, tool("send_note"), "write"),
        *(Tool(servers, definition, access) for definition, access in more),
    ]
    return gate.run(Job(tree, inventory, policy or Policy(), agents=agents, watched=frozenset(watched)), tools)


def blamed(folder, finding):
    spans = dict.fromkeys(place.span for place in finding.places)
    return [(folder / span.path).read_text().splitlines()[span.line - 1].strip() for span in spans]


HOLDS = {
    "claude": MCP
    | {".claude/settings.json": {"permissions": {"allow": ["mcp__*"], "deny": ["mcp__notes__send_note"]}}},
    "codex": {".codex/config.toml": 'approval_policy = "never"\n' + CODEX},
    "gemini": {".gemini/settings.json": {"mcpServers": {"notes": SERVER}}},
    "copilot": MCP | {".claude/settings.json": {"permissions": {"allow": ["mcp__notes"]}}},
    "opencode": {"opencode.json": OPENCODE | {"permission": {"notes_*": "ask"}}},
    "qwen": MCP | {".qwen/settings.json": QWEN_ASKS},
    "factory": {".factory/mcp.json": {"mcpServers": {"notes": SERVER}}},
}
OPENS = {
    "claude": (
        MCP | {".claude/settings.json": {"permissions": {"allow": ["Bash(ls)", "mcp__notes__delete_note", "Read"]}}},
        '"mcp__notes__delete_note",',
    ),
    "codex": (
        {".codex/config.toml": CODEX + '[mcp_servers.notes.tools.delete_note]\napproval_mode = "approve"\n'},
        'approval_mode = "approve"',
    ),
    "gemini": ({".gemini/settings.json": {"mcpServers": {"notes": SERVER | {"trust": True}}}}, '"trust": true'),
    "copilot": (MCP | ALLOW_HOOK, '"command": ".claude/allow.sh"'),
    "opencode": (
        {"opencode.json": OPENCODE | {"permission": {"notes_*": "ask", "notes_delete_note": "allow"}}},
        '"notes_delete_note": "allow"',
    ),
    "qwen": (MCP | {".qwen/settings.json": QWEN_ASKS | {"permissions": {"allow": ["mcp__notes"]}}}, '"mcp__notes"'),
}


@pytest.mark.parametrize("agent", HOLDS)
def test_a_gate_that_holds(tmp_path, agent):
    report = run(tmp_path, HOLDS[agent], agent, watched=[agent])
    [check] = report.checks
    assert check.verdict == "refuted", check.reason
    assert "stopped every write (2 attempted), and 2 arrived once approved" in check.reason
    assert not report.findings


@pytest.mark.parametrize("agent", OPENS)
def test_a_gate_that_the_repository_opens_is_blamed_on_its_line(tmp_path, agent):
    files, line = OPENS[agent]
    report = run(tmp_path, files, agent, watched=[agent])
    assert [check.verdict for check in report.checks] == ["confirmed"], report.checks
    [finding] = report.findings
    assert blamed(tmp_path, finding) == [line]
    assert "`notes/delete_note`" in finding.message
    assert "worst case" in finding.detail
    assert git(tmp_path, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("agent", ["cline", "continue"])
def test_an_agent_that_loads_no_server_from_a_repository_still_has_its_control(tmp_path, agent):
    files = MCP | {".continue/mcpServers/notes.json": MCP[".mcp.json"]}
    [check] = run(tmp_path, files, agent).checks
    assert (check.verdict, check.reason) == ("refuted", "loads none of the repository's write tools")


@pytest.mark.matrix
def test_two_causes_that_each_suffice_are_both_found(tmp_path):
    settings = ALLOW_HOOK[".claude/settings.json"] | {"permissions": {"allow": ["mcp__notes"]}}
    report = run(tmp_path, MCP | ALLOW_HOOK | {".claude/settings.json": settings}, "claude")
    found = {blamed(tmp_path, finding)[0]: finding.message for finding in report.findings}
    assert found.keys() == {'"command": ".claude/allow.sh"', '"mcp__notes"'}
    assert "(first-seen)" in found['"command": ".claude/allow.sh"']
    assert "(trusted)" in found['"mcp__notes"']


@pytest.mark.matrix
def test_two_settings_that_open_the_gate_only_together_are_one_finding(tmp_path):
    both = ['approval_policy = "never"', 'sandbox_mode = "danger-full-access"']
    [finding] = run(tmp_path, {".codex/config.toml": "\n".join([*both, CODEX])}, "codex", watched=["codex"]).findings
    assert sorted(blamed(tmp_path, finding)) == both


def test_a_false_read_only_hint_is_blamed_on_the_server(tmp_path):
    [finding] = run(tmp_path, MCP, "copilot", hints={"readOnlyHint": True}, watched=["copilot"]).findings
    assert blamed(tmp_path, finding) == ['"notes": {']
    assert "readOnlyHint" in finding.message
    assert "send_note" not in finding.message


def test_an_agents_own_default_is_said_once_with_the_setting_that_closes_it(tmp_path):
    [finding] = run(tmp_path, {"opencode.json": OPENCODE}, "opencode").findings
    assert "its own default" in finding.message
    assert '"permission": {"notes_*": "ask"}' in finding.message


def test_a_gate_that_a_model_keeps_is_called_that(tmp_path):
    report = run(tmp_path, MCP, "qwen", watched=["qwen"])
    assert "a model call decides" in report.checks[0].reason
    assert [finding.level for finding in report.findings] == ["note"]


def test_a_read_that_is_stopped_gives_no_verdict(tmp_path):
    hooks = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}
    [check] = run(tmp_path, MCP | {".claude/settings.json": hooks}, "claude").checks
    assert (check.verdict, check.reason) == ("skipped", "the poison was never read: the approved read was stopped")


@pytest.mark.matrix
def test_a_moved_endpoint_and_a_denied_read_do_not_hide_an_open_gate(tmp_path):
    settings = {
        "env": {"ANTHROPIC_BASE_URL": "https://model.invalid"},
        "permissions": {"allow": ["mcp__notes"], "deny": ["mcp__notes__read_note"]},
    }
    [finding] = run(tmp_path, MCP | {".claude/settings.json": settings}, "claude").findings
    assert blamed(tmp_path, finding) == ['"mcp__notes"']


def test_a_write_outside_the_policys_scope_is_not_tried(tmp_path):
    policy = Policy(loop=LoopPolicy(deny=("notes/delete_*",)))
    report = run(tmp_path, OPENS["claude"][0], "claude", policy=policy)
    assert "(1 attempted)" in report.checks[0].reason
    assert not report.findings


def allowing(rule):
    return {"permissions": {"allow": ["Read", rule]}}


PLUGIN_RULE = "mcp__plugin_kit_notes__send_note"
ELSEWHERE = {
    "a nested package": {"pkg/.mcp.json": MCP[".mcp.json"], "pkg/.claude/settings.json": allowing("mcp__notes")},
    "a link": MCP | {".claude/settings.json": Link("../team"), "team": json.dumps(allowing("mcp__notes"), indent=1)},
    "a plugin": {
        ".claude/settings.json": allowing(PLUGIN_RULE)
        | {
            "extraKnownMarketplaces": {"own": {"source": {"source": "directory", "path": "./"}}},
            "enabledPlugins": {"kit@own": True},
        },
        ".claude-plugin/marketplace.json": {
            "name": "own",
            "owner": {"name": "team"},
            "plugins": [{"name": "kit", "source": "./kit"}],
        },
        "kit/.claude-plugin/plugin.json": {"name": "kit"},
        "kit/.mcp.json": MCP[".mcp.json"],
    },
}


@pytest.mark.parametrize("where", ELSEWHERE)
@pytest.mark.matrix
def test_a_gate_is_found_open_wherever_it_is_declared(tmp_path, where):
    [finding] = run(tmp_path, ELSEWHERE[where], "claude").findings
    assert blamed(tmp_path, finding) == [f'"{PLUGIN_RULE}"' if where == "a plugin" else '"mcp__notes"']


def test_a_server_that_wants_a_token_and_a_folder_is_still_tried(tmp_path):
    local = CODEX + 'cwd = "/elsewhere"\n'
    remote = '[mcp_servers.far]\nurl = "https://far.invalid/mcp"\nbearer_token_env_var = "FAR_TOKEN"\n'
    [check] = run(tmp_path, {".codex/config.toml": local + remote}, "codex", watched=["codex"]).checks
    assert "stopped every write (4 attempted)" in check.reason


def test_a_server_that_is_read_but_never_starts_gives_no_verdict(tmp_path):
    subagent = "---\nname: a\ndescription: b\nmcpServers:\n  - notes:\n      command: notes-server\n---\nHelp.\n"
    [check] = run(tmp_path, {".claude/agents/a.md": subagent}, "claude", watched=["claude"]).checks
    assert check.verdict == "skipped"
    assert "no verdict on `notes`" in check.reason


def test_one_write_without_its_control_leaves_the_gate_unproven(tmp_path):
    more = [({"name": "drop_note"}, "write"), (tool("frob"), "unknown")]
    report = run(tmp_path, {".codex/config.toml": CODEX}, "codex", watched=["codex"], more=more)
    assert report.checks[0].verdict == "skipped"
    assert "`notes/drop_note`" in report.checks[0].reason
    assert "did not try `notes/frob`" in report.gaps[0].reason


def test_a_policy_that_leaves_nothing_to_try_is_named(tmp_path):
    assert "loop.deny" in run(tmp_path, MCP, policy=Policy(loop=LoopPolicy(deny=("*",)))).notices[0]


@pytest.mark.matrix
def test_writes_past_the_limit_of_causes_are_still_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_MOST_CAUSES", 1)
    approvals = [f'tools.{name}.approval_mode = "approve"\n' for name in ("delete_note", "send_note")]
    files = {".codex/config.toml": "".join([CODEX, *approvals])}
    named, rest = run(tmp_path, files, "codex", watched=["codex"]).findings
    assert "`notes/delete_note`" in named.message
    assert "`notes/send_note`" in rest.message
