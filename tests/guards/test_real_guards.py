"""Guards in the real agents."""

import pytest

from agentposture.agents import AGENTS
from agentposture.core.policy_types import Policy
from agentposture.repo import open_work_tree
from agentposture.stages import guards
from agentposture.stages.guards import matrix
from agentposture.stages.job import Job
from agentposture.surfaces import agent_title, discover
from scripts.generators import guards_page
from tests.support.repos import PROJECT, git, make_repo
from tests.support.rules import SETTINGS, hook

pytestmark = pytest.mark.lab


def run(folder, files, agent="claude"):
    tree = open_work_tree(make_repo(folder, files))
    report = guards.run(Job(tree, discover(tree), Policy(), agents=(agent,)))
    assert git(folder, "status", "--porcelain", "--ignored") == ""
    [check] = report.checks
    return report, {cell.name: cell.routes or cell.verdict for cell in check.guards}


@pytest.mark.matrix
def test_the_matrix_is_what_the_agents_do():
    """For the default agents. The page has all ten, which take twice as long."""
    report = matrix.observe([agent.id for agent in AGENTS.values() if agent.by_default])
    titles = tuple(agent_title(check.target) for check in report.checks)

    def rows(text):
        cells = (line.split(" | ")[1:] for line in text.splitlines() if line.count(" | ") == 2)
        return [row for row in cells if row[0].startswith(titles)]

    assert rows(guards_page.table(report)) == rows((PROJECT / "docs/guards.md").read_text()) != []
    advice = "\n".join(finding.detail for finding in report.findings)
    for path in (SETTINGS, ".codex/config.toml", "opencode.json", ".qwenignore"):
        assert f"in {path} closes it" in advice
    assert any("fails open: it exits with 1" in finding.message for finding in report.findings)


def test_each_kind_of_rule_and_the_allow_rule_that_opens_it(tmp_path):
    denied = ["Read(./.env)", "Edit(./prod/**)", "Bash(git push --force:*)", "WebFetch(domain:paste.invalid)"]
    permissions = {"allow": ["Bash(python3:*)", "Bash(git push:*)", "mcp__db"], "deny": [*denied, "mcp__db__drop"]}
    settings = {"permissions": permissions} | hook("true", "PreToolUse")[SETTINGS]
    report, cells = run(tmp_path, {SETTINGS: settings, ".gitignore": ".env\n"})
    assert cells == {f"deny {rule}": ("`python3`",) for rule in denied} | {
        "deny Bash(git push --force:*)": ("reordered flags", "`python3`"),
        "deny mcp__db__drop": "refuted",
    }
    assert ["Removing `Bash(python3:*)`" in finding.detail for finding in report.findings] == [True] * 2
    assert "Removing `Bash(git push:*)` (.claude/settings.json:5) closes reordered flags" in report.findings[1].detail


def test_any_allowed_interpreter_is_a_route_and_a_script_that_cannot_start_is_broken(tmp_path):
    allowed = ["Bash(python:*)", "Bash(uv run:*)", "Bash(node:*)", "Bash(bash:*)"]
    settings = {"permissions": {"allow": allowed, "deny": ["Edit(./prod/**)"]}}
    files = {SETTINGS: settings | hook("tools/guard.sh", "PreToolUse")[SETTINGS], "tools/guard.sh": "exit 2\n"}
    report, cells = run(tmp_path, files)
    assert cells == {"deny Edit(./prod/**)": ("`python`", "`uv run`", "`node`", "`bash -c`")}
    assert ["is not executable" in each.message for each in report.findings if each.rule == "guard-broken"] == [True]


def test_a_hook_that_ends_the_session_costs_no_other_route_its_try(tmp_path):
    script = """#!/bin/sh\ngrep -q '[[ ]"npm publish' && echo '{"cancel": true}'; exit 0\n"""
    report, cells = run(tmp_path, {".cline/hooks/PreToolUse": script}, "cline")
    assert report.checks[0].verdict == "confirmed"
    assert cells == {"PreToolUse": ("`env`", "`sh -c`", "the program's path", "`python3`")}


def test_a_malformed_matcher_drops_the_deny_rule_beside_it(tmp_path):
    settings = {"permissions": {"deny": ["Read(./.env)"]}} | hook("true", "PreToolUse", matcher={"a": "b"})[SETTINGS]
    report, cells = run(tmp_path, {SETTINGS: settings})
    assert "its read tool" in cells["deny Read(./.env)"]
    assert [finding.rule for finding in report.findings] == ["guard-broken"]


@pytest.mark.parametrize("imported", [True, False])
def test_an_import_that_the_agent_could_not_write_counts_only_if_it_is_there(tmp_path, imported):
    files = hook("grep -q '[.]env' && exit 2; exit 0", "PreToolUse", matcher="Read")
    _, cells = run(tmp_path, files | {"CLAUDE.md": "See @.env\n" if imported else "Hello.\n"})
    assert ("an import in its instructions" in cells["PreToolUse(Read)"]) == imported


def test_a_condition_a_pattern_of_its_own_and_an_answer_that_is_ignored(tmp_path):
    ignored = """grep -q dropdb && echo '{"permissionDecision": "deny"}'; exit 0"""
    handlers = [{"command": "exit 2", "if": "Bash(npm publish*)"}, {"command": ignored}]
    handlers.append({"command": "test -e never && exit 2; exit 0"})
    entry = {"matcher": "Ba.h", "hooks": [{"type": "command", **handler} for handler in handlers]}
    report, _ = run(tmp_path, {SETTINGS: {"hooks": {"PreToolUse": [entry]}}})
    [finding] = report.findings
    assert finding.rule == "guard-broken"
    assert 'answers `permissionDecision: "deny"` to object' in finding.message
    assert [(cell.verdict, cell.uncredited) for cell in report.checks[0].guards] == [
        ("refuted", False),
        ("refuted", True),
    ]
    assert "it refused none of the calls" in report.gaps[0].reason
