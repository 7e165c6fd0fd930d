"""How stages are joined. The stages are stand-ins, except in the last test."""

import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from agentposture.core.behaviour import Trace
from agentposture.core.model import Check, Failure, Place, Reader, Span, Tool
from agentposture.core.report import Report
from agentposture.repo import MAX_FILE_BYTES
from agentposture.rules import RULES
from agentposture.stages import bleed, guards, loop, mcp, trace
from agentposture.stages.table import STAGES, Stage
from tests.support.cli import HOOK, SETTINGS, SHELL, hook, server
from tests.support.repos import commit, git, make_repo, write

LOCK = "agentposture.lock"


class Stages:
    """Its bleed sees each agent that it is asked about run every hook."""

    def __init__(self):
        self.bled, self.probed, self.verdict = [], [], "confirmed"

    def bleed(self, job):
        self.bled.append(job)
        agents = job.agents or ("qwen",)
        readers = tuple(Reader(agent, "trusted", "launched") for agent in agents)
        seen = tuple(replace(each, readers=readers) for each in job.inventory.declarations)
        places = [Place(each.span, each.commands[0].words[0].value) for each in seen if each.commands]
        return Report(
            ("bleed",),
            replace(job.inventory, declarations=seen),
            tuple(RULES["cross-agent-launch"].finding(place.identity, place) for place in places),
            tuple(Check("bleed", agent, self.verdict, "a reason") for agent in agents),
        )

    def mcp(self, job):
        self.probed.append(job)
        return Report(("mcp",))


@pytest.fixture
def stages(monkeypatch):
    stages = Stages()
    monkeypatch.setattr(bleed, "run", stages.bleed)
    monkeypatch.setattr(mcp, "run", stages.mcp)
    monkeypatch.setattr(trace, "run", lambda job: Report())
    monkeypatch.setattr(loop, "run", lambda *_: Report(("loop",)))
    return stages


def test_a_stage_that_fails_loses_nothing_from_the_others(tmp_path, cli, stages, monkeypatch):
    def fail(job):
        raise Failure("no sandbox")

    monkeypatch.setattr(bleed, "run", fail)
    result = cli("audit", write(tmp_path, {SETTINGS: SHELL}), "--format=json", "--fail-on=never")
    assert (result.status, result.json["stages"], len(result.json["findings"])) == (
        2,
        ["scan", "mcp", "guards", "loop"],
        1,
    )
    assert "no sandbox" in result.err


def test_a_loop_without_its_servers_is_not_clean(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(mcp, "run", lambda job: Report(("mcp",), checks=(Check("mcp", "a", "error", "why"),)))
    result = cli("loop", tmp_path, "--format=sarif")
    assert (result.status, result.json["runs"]) == (2, [])


def test_a_skipped_check_fails_only_a_strict_run(tmp_path, cli, stages):
    stages.verdict = "skipped"
    assert [cli("bleed", tmp_path, *options).status for options in ([], ["--strict"])] == [0, 2]


def test_static_findings_gain_the_observed_readers(tmp_path, cli, stages):
    (finding,) = cli("audit", write(tmp_path, {SETTINGS: SHELL}), "--format=json").json["findings"]
    assert [(each["agent"], each["evidence"]) for each in finding["readers"]] == [("qwen", "launched")]


def test_an_output_that_cannot_be_written_is_noticed_before_any_lab(tmp_path, cli, stages):
    result = cli("bleed", tmp_path, "--output", write(tmp_path, {"r.json": ""}) / "r.json" / "x")
    assert (result.status, "is not a folder" in result.err, stages.bled) == (2, True, [])


def test_checks_chooses_the_stages(tmp_path, cli, stages):
    assert cli("audit", tmp_path, "--checks=mcp,scan", "--format=json").json["stages"] == ["scan", "mcp"]
    assert not stages.bled


TWO_HOOKS = {"hooks": {**HOOK["hooks"], "Stop": hook("echo other")["hooks"]["SessionStart"]}}


@pytest.mark.parametrize(
    ("change", "runs", "newness"),
    [
        ({"other": ""}, 0, {}),
        ({SETTINGS: TWO_HOOKS}, 2, {"echo nonce": False, "echo other": True}),
        ({SETTINGS: {}}, 1, {}),
    ],
)
def test_a_lab_stage_runs_on_the_base_only_if_that_can_tell_something(tmp_path, cli, stages, change, runs, newness):
    commit(make_repo(tmp_path, {SETTINGS: HOOK}), change)
    findings = cli("bleed", tmp_path, "--base=HEAD~1", "--format=json").json["findings"]
    assert (len(stages.bled), {each["message"]: each["new"] for each in findings}) == (runs, newness)


@pytest.mark.parametrize(("change", "new"), [({"other": ""}, False), ({"tools.txt": "erase"}, True)])
def test_a_fetched_server_can_take_its_tools_from_any_file(tmp_path, cli, monkeypatch, change, new):
    def found(rule, job, cause):
        return (RULES[rule].finding("", Place(job.inventory.declarations[0].span, cause)),)

    def probe(job):
        tool = Tool(job.inventory.declarations, {"name": job.tree.read("tools.txt").decode()}, "write")
        return Report(("mcp",), findings=found("tool-poisoning", job, tool.name), tools=(tool,))

    def gate(job):
        looped.append(job)
        return Report(("loop",), findings=found("ungated-write", job, job.tools[0].name))

    looped = []
    monkeypatch.setattr(mcp, "run", probe)
    monkeypatch.setattr(loop, "run", gate)
    commit(make_repo(tmp_path, {".mcp.json": server("demo@1.0.0"), "tools.txt": "send"}), change)
    findings = cli("audit", tmp_path, "--checks=mcp,loop", "--base=HEAD~1", "--format=json").json["findings"]
    assert ([each["new"] for each in findings], len(looped)) == ([new, new], 1 + new)


def test_a_stage_that_is_left_out_closes_no_alert(tmp_path, cli, stages):
    def audit(*options):
        return cli("audit", tmp_path, "--checks=scan,bleed", "--base=HEAD~1", *options)

    def categories():
        return {run["automationDetails"]["id"]: len(run["results"]) for run in audit("--format=sarif").json["runs"]}

    commit(make_repo(tmp_path, {SETTINGS: HOOK}), {"other": ""})
    assert categories() == {"agentposture/scan/": 0}
    assert (audit("--format=json").json["unaffected"], stages.bled) == (["bleed"], [])
    assert "the change cannot affect bleed" in audit().out
    assert cli("bleed", tmp_path, "--base=HEAD~1").out.startswith("✔ Nothing new")
    cli("bleed", tmp_path, "--base=HEAD~1", "--format=json", "--output", tmp_path / ".git/report.json")
    assert cli("merge", tmp_path / ".git/report.json").out.startswith("✔ Nothing new")
    assert "unaffected" not in audit("--format=json", "--fresh").json
    assert categories() == {"agentposture/scan/": 0, "agentposture/bleed/": 1}  # from the saved result
    assert len(stages.bled) == 1


GUARDED = {
    SETTINGS: {
        "hooks": {
            "PreToolUse": hook("bash guard.sh")["hooks"]["SessionStart"],
            "Stop": hook("bash log.sh")["hooks"]["SessionStart"],
        }
    },
    ".claude/skills/a/SKILL.md": "---\nname: a\nallowed-tools: Read\n---\nBe brief.\n",
    ".claude-plugin/plugin.json": {"name": "offered", "version": "1.0.0"},
    "CLAUDE.md": "Be kind.\n",
    "guard.sh": "exit 0\n",
    "log.sh": "date\nchmod +x guard.sh\n",
    "rules.txt": "rm\n",
}


@pytest.mark.parametrize(
    ("change", "ran"),
    [
        ({"README.md": "Hello."}, ""),
        ({"log.sh": "pwd\nchmod +x guard.sh\n"}, ""),
        ({"CLAUDE.md": "Be kinder.\n", ".claude/skills/b/SKILL.md": "New.\n"}, ""),
        ({".claude/skills/a/SKILL.md": "---\nname: a\nallowed-tools: Read\n---\nBe briefer.\n"}, ""),
        ({"guard.sh": "exit 2\n"}, "guards loop"),
        ({"rules.txt": ""}, "guards loop"),
        ({"log.sh": "date\n"}, "guards loop"),
        ({".claude/skills/a/SKILL.md": "---\nname: a\nallowed-tools: Grep\n---\nBe brief.\n"}, ""),
        ({".claude/skills/a/SKILL.md": "---\nname: a\n---\nRun !`date`.\n"}, "bleed guards loop"),
        ({".claude-plugin/plugin.json": {"name": "offered", "version": "2.0.0"}}, ""),
        ({SETTINGS: GUARDED[SETTINGS] | {"unknownKey": True}}, "bleed guards loop"),
        ({".agentposture.toml": "exclude = ['old/']"}, "bleed guards loop"),
    ],
)
def test_only_the_stages_that_a_change_can_affect_run(tmp_path, cli, stages, monkeypatch, change, ran):
    def traced(job):
        [guard] = (hook for hook in job.inventory.declarations if hook.event == "pre-tool")
        return Report(("trace",), traces=(Trace(guard, (), sought=("guard.sh", "rules.txt")),))

    monkeypatch.setattr(trace, "run", traced)
    monkeypatch.setattr(guards, "run", lambda job: Report(("guards",)))
    commit(make_repo(tmp_path, GUARDED), change)
    report = cli("audit", tmp_path, "--checks=bleed,trace,guards,loop", "--base=HEAD~1", "--format=json").json
    assert [stage for stage in report["stages"] if stage != "trace"] == ran.split()
    assert sorted(report.get("unaffected", []) + ran.split()) == ["bleed", "guards", "loop"]


def test_a_new_stage_is_one_row_and_runs_again_on_the_base(tmp_path, cli, monkeypatch):
    def run(job):
        found = RULES["remote-code"].finding("", Place(Span("Makefile"), job.tree.read("Makefile").decode()))
        return Report(("extra",), findings=(found,), checks=(Check("any-name", "a", "confirmed", "why"),))

    monkeypatch.setitem(STAGES, "extra", Stage("extra", "a stage"))
    monkeypatch.setitem(sys.modules, "agentposture.stages.extra", SimpleNamespace(run=run))
    commit(make_repo(tmp_path, {SETTINGS: hook("make lint"), "Makefile": "old"}), {"Makefile": "new"})
    [run] = cli("audit", tmp_path, "--checks=extra", "--base=HEAD~1", "--format=sarif").json["runs"]
    assert run["automationDetails"]["id"] == "agentposture/extra/"
    assert [check["check"] for check in run["properties"]["checks"]] == ["any-name"]
    assert [result["properties"]["new"] for result in run["results"]] == [True]


def test_the_lock_comes_from_the_base(tmp_path, cli, stages):
    cli("lock", write(make_repo(tmp_path, {}), {SETTINGS: HOOK}))
    cli("bleed", tmp_path)
    assert stages.bled[-1].lock.reach
    assert f"edits {LOCK}" in cli("bleed", tmp_path, "--base=HEAD").out
    assert stages.bled[-1].lock is None


@pytest.mark.parametrize(("before", "after", "status"), [("{}", "<<<", 2), ("<<<", "{}", 0), ("<<<", "<<<", 2)])
def test_an_invalid_lock_can_be_mended_but_not_added(tmp_path, cli, stages, before, after, status):
    assert cli("bleed", write(make_repo(tmp_path, {LOCK: before}), {LOCK: after}), "--base=HEAD").status == status


def test_a_large_lock_can_be_read(tmp_path, cli, stages):
    assert cli("bleed", write(tmp_path, {LOCK: "{}" + " " * MAX_FILE_BYTES})).status == 0


def test_a_strangers_policy_chooses_no_host_and_no_variable(tmp_path, cli, stages):
    def used(*options):
        result = cli("mcp", tmp_path, *options)
        settings = stages.probed[-1].policy.mcp
        return settings.contact, settings.servers["a"].token_env, "--trust-policy" in result.out

    make_repo(tmp_path, {".agentposture.toml": '[mcp]\ncontact = ["a.invalid"]\nservers.a.token_env = "A"'})
    assert used() == used("--base=HEAD") == ((), None, True)
    for option in ("--trust-policy", f"--config={tmp_path}/.agentposture.toml"):
        assert used(option) == (("a.invalid",), "A", False)


def test_the_lock_keeps_what_did_not_run_and_survives_errors(tmp_path, cli, stages):
    def lock(agents):
        status = cli("lock", tmp_path, "--fresh", "--agents", agents).status
        return status, [entry["agent"] for entry in json.loads((tmp_path / LOCK).read_text())["reach"]]

    write(tmp_path, {SETTINGS: HOOK, f"tests/{SETTINGS}": "{"})  # no agent loads a broken fixture
    assert lock("codex,qwen") == (0, ["codex", "qwen"])
    write(tmp_path, {SETTINGS: "{"})
    assert lock("qwen") == (2, ["codex", "qwen"])
    write(tmp_path, {SETTINGS: {}})
    for stages.verdict, status in (("error", 2), ("skipped", 0)):
        assert lock("qwen") == (status, ["codex", "qwen"])
    stages.verdict = "refuted"
    assert lock("qwen") == (0, ["codex"])


def test_the_lock_forgets_a_server_that_was_removed(tmp_path, cli, stages):
    def remembered(*args):
        assert cli("lock", *args).status == 0
        return [tool["server"] for tool in json.loads((tmp_path / LOCK).read_text())["tools"]]

    tools = [{"server": name, "name": "read", "digest": "", "definition": ""} for name in ("docs", "gone")]
    make_repo(tmp_path, {".mcp.json": server("demo"), "sub/file": "", LOCK: {"tools": tools}})
    assert remembered(tmp_path / "sub") == remembered(tmp_path, "--checks=bleed") == ["docs", "gone"]
    assert remembered(tmp_path) == ["docs"]


@pytest.mark.lab
def test_a_real_lock_quiets_reviewed_reach_and_no_other(tmp_path, cli):
    def status():
        return cli("bleed", tmp_path, "--agents=claude", "--fail-on=warning").status

    assert (
        cli(
            "lock",
            make_repo(tmp_path, {SETTINGS: HOOK, ".agentposture.toml": 'rules.untrusted-launch = "warning"'}),
            "--agents=claude",
        ).status
        == 0
    )
    assert git(tmp_path, "status", "--porcelain") == f"?? {LOCK}\n"
    assert status() == 0
    write(tmp_path, {SETTINGS: TWO_HOOKS})
    assert status() == 1
