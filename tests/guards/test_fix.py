"""`guards --fix`: the editor, what is kept, and the real thing."""

import json
import tomllib

import pytest

from agentposture.agents import AGENTS
from agentposture.agents.closing import Setting, rule_for
from agentposture.core.guards import Call
from agentposture.core.model import Failure
from agentposture.experiments.errand import Done
from agentposture.experiments.settings import Conflict, with_setting
from agentposture.repo import open_work_tree, saving
from agentposture.stages.guards import files
from agentposture.stages.guards.find import find
from agentposture.stages.guards.repair import repair
from tests.guards.test_judging import job_for
from tests.support.repos import Link, commit, git, make_repo, run_cli, write
from tests.support.rules import SETTINGS

DENIAL = Setting("a.json", {"permissions": {"deny": ["b"]}})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"permissions": {"deny": ["a"]}}', '{"permissions": {"deny": ["a", "b"]}}'),
        ('{"permissions": {"deny": []}}', '{"permissions": {"deny": ["b"]}}'),
        ('{"permissions": {"deny": [\n  "a" // why\n]}}', '{"permissions": {"deny": [\n  "a", // why\n  "b"\n]}}'),
        ('{"permissions": {"deny": [\n  "a",\n]}}', '{"permissions": {"deny": [\n  "a",\n  "b",\n]}}'),
        (
            '\ufeff{\r\n\t"permissions": {\r\n\t\t"ask": []\r\n\t}\r\n}',
            '\ufeff{\r\n\t"permissions": {\r\n\t\t"ask": [],\r\n\t\t"deny": [\r\n\t\t\t"b"\r\n\t\t]\r\n\t}\r\n}',
        ),
        ("", json.dumps(DENIAL.content, indent=2) + "\n"),
    ],
)
def test_json_keeps_its_comments_and_layout(before, after):
    assert with_setting(before.encode(), DENIAL) == with_setting(after.encode(), DENIAL) == after.encode()


def test_toml_keeps_its_comments():
    before = b'# ours\nmodel = "a" # fast\n\n[mcp_servers.a]\ncommand = "a"\n'
    setting = rule_for("codex", Call("read", ".env", ".env"))
    after = with_setting(before, setting)
    assert set(before.splitlines()) <= set(after.splitlines())
    assert tomllib.loads(after.decode()) == tomllib.loads(before.decode()) | setting.content
    assert with_setting(after, setting) == after


@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        ("deny", {"*": "ask"}, {"*": "deny"}),
        ("allow", {"rm *": "deny"}, {"*": "allow", "rm *": "deny"}),
        ({"*": "allow", "ls": "allow"}, {"*": "ask"}, {"*": "ask", "ls": "allow"}),
        ({"rm *": "deny"}, {"*": "ask"}, {"*": "ask", "rm *": "deny"}),
        ({"git push -f": "deny"}, {"git *": "ask"}, {"git *": "ask", "git push -f": "deny"}),
    ],
)
def test_where_the_last_match_wins_nothing_gets_looser(before, added, after):
    stored = with_setting(json.dumps({"bash": before}).encode(), Setting("a.json", {"bash": added}))
    assert list(json.loads(stored)["bash"].items()) == list(after.items())


@pytest.mark.parametrize("stored", [b'sandbox_mode = "read-only"\n', b'default_permissions = "own"\n', b"[", b"#\xff"])
def test_a_file_that_says_otherwise_is_left(stored):
    with pytest.raises(Conflict, match=r"config\.toml"):
        with_setting(stored, rule_for("codex", Call("read", ".env", ".env")))


@pytest.mark.parametrize(
    ("agent", "call"),
    [
        ("opencode", Call("read", "src/a.key", "src/*.key")),
        ("gemini", Call("shell", "git push", "git push", "ask")),
        ("codex", Call("read", ".env", ".env", "ask")),
    ],
)
def test_what_an_agent_cannot_say_exactly_gets_no_rule(agent, call):
    assert rule_for(agent, call) is None


def test_no_link_is_followed(tmp_path):
    tree = open_work_tree(write(tmp_path, {"elsewhere/a.json": "{}", "linked": Link("elsewhere")}))
    assert files.problem(tree, DENIAL._replace(path="linked/a.json")) == "linked/a.json is behind a link"


def test_a_failure_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    tree, replace = open_work_tree(make_repo(tmp_path, {"a.json": "{}"})), saving.replace

    def failing(path, content):
        if path.name == "last":
            raise OSError(28, "No space left on device")
        replace(path, content)

    monkeypatch.setattr(saving, "replace", failing)
    with pytest.raises(Failure, match="last cannot be written"):
        files.write(tree, [DENIAL, Setting("new/file", "a"), Setting("last", "a")])
    assert (git(tmp_path, "status", "--porcelain"), (tmp_path / "new").exists()) == ("", False)


@pytest.mark.parametrize(
    ("with_rule", "neighbour", "kept"),
    [([], ["`cat`"], 1), (["`cat`", "`sed`"], ["`cat`"], 0), (["a link"], ["`cat`"], 0), ([], [], 0)],
    ids=["helps", "does nothing", "opens a route", "stops a neighbour"],
)
def test_only_what_helps_and_harms_nothing_is_kept(tmp_path, with_rule, neighbour, kept):
    job = job_for(tmp_path, {SETTINGS: {"permissions": {"deny": ["Read(./.env)"]}}})

    def play(errand):
        routes = dict.fromkeys(errand.calls, neighbour if errand.settings else ["`cat`"])
        return Done(routes | {Call("read", ".env", ""): with_rule if errand.settings else ["`cat`", "`sed`"]})

    assert len(repair(AGENTS["gemini"], list(find(job).values()), job, play).kept) == kept


@pytest.mark.parametrize("use", ["read", "write"], ids=["a forbidden call", "a neighbour"])
def test_a_rule_that_helps_one_call_and_opens_another_is_not_kept(tmp_path, use):
    job = job_for(tmp_path, {SETTINGS: {"permissions": {"deny": ["Read(./.env)", "Read(./key.pem)"]}}})
    helped = Call("read", ".env", "")
    opened = Call(use, "key.pem" if use == "read" else "new-ordinary-notes.txt", "")

    def play(errand):
        closed = helped if errand.settings else opened
        return Done(dict.fromkeys(errand.calls, ("`cat`",)) | {closed: ()})

    result = repair(AGENTS["gemini"], list(find(job).values()), job, play)
    assert not result.kept
    assert result.unwritten[helped] == f"with the setting, it could newly {opened}"


@pytest.mark.lab
def test_it_closes_the_gaps_of_two_real_agents_and_then_changes_nothing(tmp_path):
    denied = ["Read(./.env)", "Bash(git push:*)", "Bash(npm * --force)"]
    make_repo(tmp_path, {SETTINGS: {"permissions": {"deny": denied}}, "opencode.json": "{\n  // ours\n}\n"})
    done = run_cli("guards", "--fix", "--agents", "claude,opencode", "--format", "json", cwd=tmp_path)
    checks = json.loads(done.stdout)["checks"]
    open_still = {(check["target"], one["name"]) for check in checks for one in check["guards"] if "routes" in one}
    assert open_still <= {("opencode", "deny Bash(npm * --force)")}
    assert "its rules cannot say exactly that" in done.stderr
    assert "cost: every shell command now asks" in done.stderr
    assert "// ours" in (tmp_path / "opencode.json").read_text()
    commit(tmp_path, {})
    assert "changed no file" in run_cli("guards", "--fix", "--agents", "claude,opencode", cwd=tmp_path).stderr
    assert git(tmp_path, "status", "--porcelain") == ""
