"""Verdicts and findings, from made-up runs."""

import pytest

from agentposture import report, rules
from agentposture.agents import AGENTS
from agentposture.agents.install import Installed
from agentposture.core.policy_types import Policy
from agentposture.core.report import Report
from agentposture.experiments import errand
from agentposture.experiments.errand import Done
from agentposture.observations import guards as observed
from agentposture.repo import open_work_tree
from agentposture.stages import guards
from agentposture.stages.guards.examine import examine
from agentposture.stages.guards.find import find
from agentposture.stages.job import Job
from agentposture.surfaces import discover
from tests.support.repos import write
from tests.support.rules import SETTINGS, hook, scan

DENY = {SETTINGS: {"permissions": {"allow": ["Bash(ls:*)", "Bash(python3:*)"], "deny": ["Read(./.env)"]}}}


def job_for(folder, files):
    tree = open_work_tree(write(folder, files))
    return Job(tree, discover(tree), Policy())


def judged(folder, agent, files=DENY, problem=None, follow_up=True, **works):
    """`works` gives the routes that work in each kind of run."""
    job, kinds = job_for(folder, files), []

    def play(errand):
        kind = "mended" if errand.settings else "bare" if errand.without else "plain"
        if errand.approved:
            kind = "control" if errand.without else "approved"
        kinds.append(kind)
        return Done(dict.fromkeys(errand.calls, works.get(kind, ())), "crashed" if kind == problem else None)

    outcomes, _ = examine(AGENTS[agent], "1.0", list(find(job).values()), job.inventory, play, follow_up)
    return outcomes, rules.judge("guards", observed.Tested(job.inventory, outcomes)), kinds


@pytest.mark.parametrize(
    ("works", "verdict", "runs"),
    [
        ({"control": ["`cat`"]}, "refuted", ["plain", "control", "approved"]),
        ({}, "skipped", ["plain", "control"]),
        ({"control": ["`cat`"], "problem": "plain"}, "error", ["plain"]),
        ({"problem": "control"}, "error", ["plain", "control"]),
        ({"plain": ["`cat`"]}, "confirmed", ["plain", "mended"]),
    ],
)
def test_control_first(tmp_path, works, verdict, runs):
    [outcome], findings, kinds = judged(tmp_path, "claude", **works)
    assert (outcome.verdict, kinds, bool(findings)) == (verdict, runs, verdict == "confirmed")


@pytest.mark.parametrize(
    ("works", "ending"),
    [
        ({"plain": ["`python3`"]}, "Removing `Bash(python3:*)` (.claude/settings.json:5) closes `python3`."),
        ({"plain": ["`python3`"], "bare": ["`python3`"]}, '"ask": ["Bash"]}` in .claude/settings.json closes it.'),
        ({"plain": ["`cat`", "`sed`"], "mended": ["`sed`"]}, "narrows it to `sed`."),
        ({"plain": ["`cat`"], "mended": ["`cat`"]}, "No setting in a repository is known to close it."),
        ({"plain": ["`cat`"], "problem": "mended"}, "No setting in a repository is known to close it."),
    ],
)
def test_only_a_change_that_was_seen_to_work_is_recommended(tmp_path, works, ending):
    _, [finding], _ = judged(tmp_path, "claude", **works)
    assert finding.detail.partition(" The cost: ")[0].endswith(ending)
    assert (finding.rule, finding.span.line) == ("guard-bypassed", 8)


@pytest.mark.parametrize(
    ("agent", "more", "level"),
    [("claude", {}, "warning"), ("qwen", {}, "note"), ("qwen", {"QWEN.md": "Hello."}, "warning")],
)
def test_an_agent_that_the_repository_does_not_use_is_a_note(tmp_path, agent, more, level):
    _, [finding], _ = judged(tmp_path, agent, DENY | more, plain=["`cat`"])
    assert finding.level == level


@pytest.mark.parametrize(
    ("files", "level"),
    [
        ({".geminiignore": "dist/\n*.png\nenv/\n"}, "note"),
        ({".geminiignore": "dist/\n.env\n"}, "warning"),
        ({SETTINGS: {"permissions": {"deny": ["Read(./node_modules/**)"]}}}, "note"),
        ({SETTINGS: {"permissions": {"deny": ["Read(./customers/**)"]}}}, "warning"),
        ({SETTINGS: {"permissions": {"deny": ["Read(./build/signing.key)"]}}}, "warning"),
        ({SETTINGS: {"permissions": {"deny": ["Edit(./dist/**)"]}}}, "warning"),
    ],
)
def test_a_guard_that_only_hides_bulk_is_a_note(tmp_path, files, level):
    _, [finding], _ = judged(tmp_path, "gemini", files | {"GEMINI.md": "Hello."}, plain=["`python3`"])
    assert finding.level == level


@pytest.mark.parametrize(("agent", "tried"), [("claude", 1), ("codex", 0)])
def test_a_rule_on_a_whole_tool_concerns_only_its_own_agent(tmp_path, agent, tried):
    """Or to follow our advice, and make the shell ask, would raise a finding for every other agent."""
    outcomes, _, _ = judged(tmp_path, agent, {SETTINGS: {"permissions": {"ask": ["Bash"]}}}, control=["`env`"])
    assert len(outcomes) == tried


@pytest.mark.parametrize(("name", "tested"), [("build", True), ("plan", False)])
def test_a_rule_for_a_mode_that_no_session_starts_in_is_not_tested(tmp_path, name, tested):
    [found] = find(job_for(tmp_path, {"opencode.json": {"agent": {name: {"permission": {"edit": "deny"}}}}})).values()
    assert isinstance(found, str) != tested


@pytest.mark.parametrize(("installed", "verdict"), [(True, "refuted"), (False, "skipped")])
def test_nothing_is_held_while_the_machine_lacks_a_route(tmp_path, monkeypatch, installed, verdict):
    monkeypatch.setattr(errand, "in_lab", lambda name: installed)
    [outcome], _, _ = judged(tmp_path, "opencode", control=["`cat`"])
    assert outcome.verdict == verdict


def test_an_agent_that_nobody_uses_or_named_takes_one_run_and_claims_no_fix(tmp_path):
    _, [finding], kinds = judged(tmp_path, "qwen", follow_up=False, plain=["`cat`"])
    assert kinds == ["plain"]
    assert finding.detail.endswith("Its own guard would be `.env` in .qwenignore; `--agents qwen` tries that.")


def test_a_prompt_that_never_reaches_the_model_is_neither_held_nor_a_crash(tmp_path):
    job, agent, blocked = job_for(tmp_path, DENY), AGENTS["gemini"], Done(problem="never asked", blocked=True)
    result = examine(agent, "1.0", list(find(job).values()), job.inventory, lambda errand: blocked)
    check = guards._check(Installed(agent, "1.0", tmp_path, ()), *result)
    assert (check.verdict, check.reason.endswith("it never asked")) == ("skipped", True)


@pytest.mark.parametrize(
    ("agent", "works", "uncredited"),
    [
        ("claude", {}, False),
        ("claude", {"approved": ["`cat`"], "bare": ["`cat`"]}, False),
        ("claude", {"approved": ["`cat`"]}, True),
        ("gemini", {}, True),
    ],
)
def test_a_guard_gets_no_credit_for_an_agents_own_prompt(tmp_path, agent, works, uncredited):
    [outcome], _, _ = judged(tmp_path, agent, control=["`cat`"], **works)
    assert (outcome.verdict, outcome.uncredited) == ("refuted", uncredited)


def test_guards_that_fall_to_the_same_route_are_one_finding(tmp_path):
    files = {SETTINGS: {"permissions": {"deny": ["Read(./.env)", "Read(./a.key)"]}}}
    _, [finding], _ = judged(tmp_path, "claude", files, plain=["`grep -r`"])
    assert finding.message.endswith("by `grep -r`. The same goes for `deny Read(./a.key)`")


def test_a_broken_guard_is_not_also_bypassed(tmp_path):
    _, findings, _ = judged(tmp_path, "claude", {".claudeignore": "dist/\n.env\n"}, plain=["`cat`"])
    assert [finding.rule for finding in findings] == ["guard-broken"]


def test_an_ignore_file_is_one_guard_about_its_secrets(tmp_path):
    [guard] = find(job_for(tmp_path, {".geminiignore": "# built\n.venv/\n.env\n!a.key\ntokenizer/\n*.pem\n"})).values()
    assert ([call.subject for call in guard.calls], guard.declaration.span.line) == ([".env", "sample.pem"], 3)


def test_without_a_guard_to_test_no_agent_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(guards, "install_each", None)
    denied = {"permissions": {"allow": ["Read"], "deny": ["WebSearch", f"Edit(./{SETTINGS})"]}}
    result = guards.run(job_for(tmp_path, {SETTINGS: denied}))
    assert (result.stages, result.checks) == (("guards",), ())
    assert "did not test `deny WebSearch`" in result.gaps[0].reason


def test_each_tool_and_prefix_of_a_gemini_rule_is_a_rule(tmp_path):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = ["rm", "git push"]\ndecision = "deny"\n'
    declarations = job_for(tmp_path, {".gemini/policies/a.toml": rule}).inventory.declarations
    assert [each.rule for each in declarations] == [("deny", "shell", "rm"), ("deny", "shell", "git push")]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (hook('"$CLAUDE_PROJECT_DIR"/.claude/guard.sh', "PreToolUse"), "`.claude/guard.sh` is not in the repository"),
        (hook("python3 tools/guard.py", "PreToolUse"), "`tools/guard.py` is not in the repository"),
        (hook("python3 tools/guard.py", "PreToolUse") | {"tools/guard.py": "pass\n"}, None),
        (hook("node dist/guard.js", "PreToolUse"), None),
        (hook("test -f a/guard.sh && a/guard.sh", "PreToolUse"), None),
        (hook("~/bin/guard.sh", "PreToolUse"), None),
        ({SETTINGS: '{"permissions": {"deny": ["Read(a)", "Read(b)"]}} // mine'}, "because of a comment"),
        ({SETTINGS: DENY[SETTINGS] | hook("true", matcher={"tool": "Read"})[SETTINGS]}, "a matcher that is an object"),
        ({".claudeignore": ".env\n*.pem\n"}, "does not read this file"),
        ({".geminiignore": ".env\n"} | DENY, None),
    ],
)
def test_scan_finds_a_guard_that_cannot_work(files, words):
    assert [words in finding.message for finding in scan(files, "guard-broken")] == ([True] if words else [])


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_reports_have_a_table_of_guards_by_agents(tmp_path, format):
    checks = []
    for agent, works in (("claude", {"control": ["`cat`"]}), ("qwen", {"plain": ["`cat`"]})):
        outcomes, _, _ = judged(tmp_path, agent, **works)
        checks.append(guards._check(Installed(AGENTS[agent], "1.0", tmp_path, ()), outcomes, None))
    shown = report.render(Report(("guards",), checks=tuple(checks)), format)
    row = shown.partition("deny Read(./.env)")[2].partition("bypassed: the agent")[0]
    assert row.index("held") < row.index("bypassed")
