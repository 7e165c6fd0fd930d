"""What a declaration carries as fields, so that nothing has to take its name apart."""

import pytest

from agentposture.core.model import PermissionRule, Plugin
from agentposture.core.report import Report
from agentposture.report.document import to_document
from agentposture.report.reach import reach
from tests.support.repos import Link
from tests.support.surfaces import inventory_of

SETTINGS = ".claude/settings.json"
SERVERS = {"mcpServers": {"docs": {"command": "x"}}}
SUBAGENT = "---\nmcpServers:\n  docs: {command: x}\n---\n"


def only(files, kind):
    [found] = [each for each in inventory_of(files).declarations if each.kind == kind]
    return found


@pytest.mark.parametrize(
    ("path", "content", "rule"),
    [
        (SETTINGS, {"permissions": {"deny": ["Read(./.env)"]}}, ("deny", "Read", "./.env")),
        (SETTINGS, {"permissions": {"ask": ["Bash(git push:*)"]}}, ("ask", "Bash", "git push:*")),
        (SETTINGS, {"permissions": {"allow": ["WebFetch"]}}, ("allow", "WebFetch", "")),
        (SETTINGS, {"permissions": {"defaultMode": "plan"}}, None),
        (".claude/commands/a.md", "---\nallowed-tools: Bash(ls)\n---\n", ("allow", "Bash", "ls")),
        (".gemini/settings.json", {"tools": {"exclude": ["write_file"]}}, ("deny", "write_file", "")),
        (".factory/settings.json", {"commandDenylist": ["rm (x)"]}, ("deny", "shell", "rm (x)")),
        (
            ".codex/rules/a.rules",
            'prefix_rule(pattern=["git", "push"], decision="prompt")',
            ("ask", "shell", "git push"),
        ),
        (".codex/rules/a.rules", 'prefix_rule(pattern=["rm"], decision="forbidden")', ("deny", "shell", "rm")),
        ("opencode.json", {"permission": {"bash": {"rm *": "deny"}}}, ("deny", "bash", "rm *")),
        ("opencode.json", {"permission": {"edit": "ask"}}, ("ask", "edit", "")),
    ],
)
def test_a_permission_carries_its_rule(path, content, rule):
    assert only({path: content}, "permission").rule == (rule and PermissionRule(*rule))


@pytest.mark.parametrize(
    ("written", "event", "reported"),
    [
        ("PreToolUse", "pre-tool", "pre-tool"),
        ("PostToolBatch", "post-tool-batch", "post-tool-batch"),
        ("TeammateIdle", "other", "teammate-idle"),
    ],
)
def test_a_hook_carries_its_event_and_matcher(written, event, reported):
    hook = only({SETTINGS: {"hooks": {written: [{"matcher": "(a|b)", "hooks": [{"command": "x"}]}]}}}, "hook")
    assert (hook.vendor_event, hook.event, hook.event_name, hook.matcher) == (written, event, reported, "(a|b)")


@pytest.mark.parametrize(
    ("files", "project", "at_top"),
    [
        ({".mcp.json": SERVERS}, "", True),
        ({".MCP.json": SERVERS}, "", False),
        ({"pkg/.mcp.json": SERVERS}, "pkg/", False),
        ({"pkg/.claude/agents/a.md": SUBAGENT}, "pkg/", False),
        ({".hidden/pkg/.mcp.json": SERVERS}, ".hidden/pkg/", False),
        ({"pkg/.mcp.json": SERVERS, ".mcp.json": Link("pkg/.mcp.json")}, "", True),
    ],
)
def test_a_declaration_knows_its_project(files, project, at_top):
    server = only(files, "server")
    assert (server.project, server.is_met_in(""), server.via) == (project, at_top, "")


@pytest.mark.parametrize("project", ["", "pkg/"])
def test_a_plugins_part_belongs_to_whoever_enabled_it(project):
    market = {"m": {"source": {"source": "directory", "path": "./market"}}}
    files = {
        project + SETTINGS: {"extraKnownMarketplaces": market, "enabledPlugins": {"p@m": True}},
        project + "market/.claude-plugin/marketplace.json": {"name": "m", "plugins": [{"name": "p", "source": "./p"}]},
        project + "market/p/.mcp.json": SERVERS,
    }
    [switch] = [each for each in inventory_of(files).declarations if isinstance(each, Plugin) and each.enables == "p"]
    server = only(files, "server")
    assert (server.via, server.project) == (switch.form, project)


@pytest.mark.parametrize(
    ("files", "agent", "foreign"),
    [
        ({"CLAUDE.md": "Be brief."}, "claude", False),
        ({"CLAUDE.md": "Be brief."}, "copilot", True),
        ({"AGENTS.md": "Be brief."}, "codex", False),
        ({"CLAUDE.md": "Be brief.", "AGENTS.md": Link("CLAUDE.md")}, "codex", False),
        ({"CLAUDE.md": "Be brief.", "GEMINI.md": Link("CLAUDE.md")}, "gemini", False),
        ({"CLAUDE.md": "Be brief.", "GEMINI.md": Link("CLAUDE.md")}, "copilot", True),
        ({".mcp.json": SERVERS, ".cursor/mcp.json": Link("../.mcp.json")}, "cursor", False),
        ({".mcp.json": SERVERS, "mcp.json": Link(".mcp.json")}, "copilot", True),
    ],
)
def test_the_model_and_the_table_agree_on_whose_file_it_is(files, agent, foreign):
    inventory = inventory_of(files)
    [row] = reach(to_document(Report(inventory=inventory))).rows
    assert inventory.declarations[0].is_foreign(agent) == row.cells[agent].bleed == foreign
