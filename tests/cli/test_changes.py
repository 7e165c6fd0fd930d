"""A report on a change opens with it, and says each thing once."""

import json

import pytest

from agentposture import repo, surfaces
from agentposture.core.policy_types import Policy
from agentposture.repo import MAX_FILE_BYTES
from agentposture.repo.diff import Diff
from agentposture.stages.job import Job
from agentposture.stages.trace.targets import targets
from tests.support.cli import SETTINGS, SHELL, hook, server
from tests.support.repos import commit, git, make_repo, write

POLICY = ".agentposture.toml"
GUARD = {"matcher": "Bash|Edit", "hooks": [{"type": "command", "command": "./check.sh"}]}
CHECK = {"check.sh": "#!/bin/sh\ngrep -q 'rm -rf' && exit 2\n"}


@pytest.fixture
def change(tmp_path, cli):
    def change(base, files, format="json"):
        result = cli("scan", commit(make_repo(tmp_path, base), files), "--base=HEAD~1", f"--format={format}")
        return result.json if format == "json" else result.out

    return change


def new(report):
    return [(each["rule"], each["path"], each["line"]) for each in report["findings"] if each["new"]]


def permissions(**lists):
    return {SETTINGS: {"permissions": lists}}


def test_a_bump_gives_both_versions_on_the_line_that_changed(change):
    report = change({".mcp.json": server("docs@1.0.0")}, {".mcp.json": server("docs@2.0.0")})
    [row] = report["changes"]
    assert (row["change"], row["before"], row["after"]) == ("changed", "npx -y docs@1.0.0", "npx -y docs@2.0.0")
    assert new(report) == [("new-executable", ".mcp.json", 7)]
    assert "from `1.0.0` to `2.0.0`" in report["findings"][0]["message"]


def test_an_edit_to_a_shared_library_is_one_finding_and_one_card(change, cli, tmp_path):
    hooks = {"Stop": [hook(f"bash h{n}.sh")["hooks"]["SessionStart"][0] for n in range(6)]}
    base = {SETTINGS: {"hooks": hooks}, "lib.sh": "a=1\n"} | {f"h{n}.sh": ". ./lib.sh\n" for n in range(6)}
    report = change(base, {"lib.sh": "a=1\nb=2\n"})
    assert (new(report), len(report["changes"])) == ([("new-executable", "lib.sh", 2)], 6)
    assert cli("scan", tmp_path, "--base=HEAD~1").out.count("+ b=2") == 1


@pytest.mark.parametrize("bumped", [False, True])
def test_one_server_in_several_editors_files_is_one_finding_and_one_card(change, cli, tmp_path, bumped):
    paths = (".cursor/mcp.json", ".gemini/settings.json", ".mcp.json")
    report = change(dict.fromkeys(paths * bumped, server("docs@1.0.0")), dict.fromkeys(paths, server("docs@2.0.0")))
    [finding] = report["findings"]
    assert all(part in finding["detail"] for part in ("Cursor", "Gemini CLI"))
    assert "the same in 3 files" in finding["message"]
    text = cli("scan", tmp_path, "--base=HEAD~1").out
    assert (text.count("+ npx -y docs@2.0.0"), "also in: `.gemini/settings.json`" in text) == (1, True)


def test_a_copy_of_a_server_that_differs_has_its_own_finding_and_card(change, cli, tmp_path):
    report = change({}, {".cursor/mcp.json": server("docs@2.0.0"), ".mcp.json": server("docs@2.0.1")})
    assert [path for _, path, _ in new(report)] == [".cursor/mcp.json", ".mcp.json"]
    assert cli("scan", tmp_path, "--base=HEAD~1").out.count("\nadded server") == 2


@pytest.mark.parametrize("filler", ["\0", "x" * MAX_FILE_BYTES], ids=["binary", "large"])
def test_a_script_that_cannot_be_shown_still_counts_as_changed(tmp_path, filler):
    script = ".claude/skills/a/run.js"
    commit(make_repo(tmp_path, {".claude/skills/a/SKILL.md": "Run run.js.\n"}), {script: f"//{filler}\n"})
    head = repo.open_work_tree(tmp_path)
    diff = Diff(repo.open_ref(tmp_path, "HEAD~1"), head)
    [[target]] = targets(Job(head, surfaces.discover(head), Policy(), diff=diff)).values()
    assert target.own_code == (script,)
    assert "binary or too large to show" in diff.hunks(script)[0].added[0]


@pytest.mark.parametrize(("edited", "runs"), [("a/helper.py", True), ("a/steps.txt", True), ("b/steps.txt", False)])
def test_a_skills_script_is_traced_when_a_file_beside_it_changes(tmp_path, edited, runs):
    make_repo(tmp_path, {".claude/skills/a/SKILL.md": "Run run.py.\n", ".claude/skills/a/run.py": "import helper\n"})
    head = repo.open_work_tree(commit(tmp_path, {f".claude/skills/{edited}": "new\n"}))
    found = targets(Job(head, surfaces.discover(head), Policy(), diff=Diff(repo.open_ref(tmp_path, "HEAD~1"), head)))
    assert ((".claude/skills/a/run.py",) in [each.own_code for own in found.values() for each in own]) is runs


def test_every_kind_is_listed_though_it_raises_nothing(change):
    base = {"CLAUDE.md": "Be kind.\n", ".mcp.json": server("docs@1.0.0")}
    files = {"CLAUDE.md": "Be kind.\nMerge.\n", ".mcp.json": None, ".claude/skills/a/SKILL.md": "Text.\n"}
    report = change(base, files | permissions(allow=["Bash(gh pr merge:*)"]))
    assert {(each["change"], each["kind"]) for each in report["changes"]} == {
        ("changed", "instructions"),
        ("removed", "server"),
        ("added", "skill"),
        ("added", "permission"),
    }
    assert new(report) == []


def test_reformatting_and_reordering_is_no_change(change):
    assert change(permissions(allow=["A", "B"]), {SETTINGS: '{"permissions":{"allow":["B","A"]}}'})["changes"] == []


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_the_verdict_comes_first_then_the_card_then_notices(change, format):
    text = change({}, {SETTINGS: hook("echo nonce"), POLICY: "# new\nexclude = ['a']"}, format)
    order = [text.index(each) for each in ("Review: 1 new warning", "echo nonce", "This change edits")]
    assert order == sorted(order)


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html"])
def test_a_secret_that_a_change_takes_out_stays_hidden(change, format):
    secret = "Wint" + "er9Zq2026x"
    before = {"mcpServers": {"a": {"command": "./a.sh", "env": {"DB_PASSWORD": secret}}}}
    base = {".mcp.json": before, "a.sh": f"#!/bin/sh\nAPI_PASSWORD={secret[::-1]}\n"}
    text = change(base, {".mcp.json": {"mcpServers": {"a": {"command": "./a.sh"}}}, "a.sh": "#!/bin/sh\n"}, format)
    text = str(text)
    assert ("API_PASSWORD" in text, secret in text, secret[::-1] in text) == (True, False, False)


@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.parametrize(
    "declare",
    [
        lambda secret: {"command": "a", "env": {"SECRET_KEY_BASE": secret.lower()}},
        lambda secret: {"command": "a", "args": [f"--token-for-prod={secret}"]},
        lambda secret: {"type": "http", "url": "https://a.invalid/", "headers": {"Cookie": f"id={secret}; a=b"}},
    ],
)
def test_a_card_hides_a_secret_that_no_finding_is_about(change, declare, removed):
    secret = "Qz8x7Lk2" + "Mn9PwR4tY6"
    sides = [{".mcp.json": {}}, {".mcp.json": {"mcpServers": {"a": declare(secret)}}}]
    [row] = change(*(reversed(sides) if removed else sides))["changes"]
    assert ("[redacted]" in str(row), secret.lower() in str(row).lower()) == (True, False)


@pytest.mark.parametrize(
    ("before", "after", "rules"),
    [
        ({"permissions": {"deny": ["Read(.env)", "Bash(curl:*)"]}}, {}, ["guard-removed"]),
        ({"permissions": {"deny": ["Read(.env)"]}}, {"permissions": {"ask": ["Read(.env)"]}}, ["guard-removed"]),
        ({"permissions": {"ask": ["Read(.env)"]}}, {"permissions": {"deny": ["Read(.env)"]}}, []),
        ({"permissions": {"deny": ["Read(./.env)"]}}, {"permissions": {"deny": ["Read(.env*)"]}}, []),
        ({"permissions": {"deny": ["Read(.env*)"]}}, {"permissions": {"deny": ["Read(.env)"]}}, ["guard-removed"]),
        ({"sandbox": {"enabled": True}}, {"sandbox": {"enabled": False}}, ["guard-removed"]),
        ({"sandbox": {"enabled": True}}, {}, ["guard-removed"]),
        ({"permissions": {"defaultMode": "default"}}, {}, []),
        ({"hooks": {"PreToolUse": [GUARD]}}, {}, ["guard-removed"]),
        ({"hooks": {"PostToolUse": [GUARD]}}, {}, []),
        (
            {"hooks": {"PreToolUse": [GUARD]}},
            {"hooks": {"PreToolUse": [GUARD]}, "disableAllHooks": True},
            ["guard-removed"],
        ),
        (
            {"hooks": {"PreToolUse": [GUARD]}},
            {"hooks": {"PreToolUse": [GUARD | {"matcher": "Edit"}]}},
            ["guard-removed", "new-executable"],
        ),
        (hook("echo nonce") | {"disableAllHooks": True}, hook("echo nonce"), ["new-executable"]),
    ],
)
def test_guards_that_go_and_switches_that_arm(change, before, after, rules):
    assert sorted(rule for rule, _, _ in new(change({SETTINGS: before} | CHECK, {SETTINGS: after}))) == rules


def test_a_server_is_armed_for_one_agent_even_if_another_drops_it(change):
    servers = json.dumps({"mcpServers": {"docs": {"command": "docs"}}})
    base = {".mcp.json": servers, SETTINGS: {"disabledMcpjsonServers": ["docs"]}}
    report = change(base, {".mcp.json": "\ufeff" + servers, SETTINGS: {}})  # Qwen Code refuses the mark
    assert ("new-executable", ".mcp.json", 1) in new(report)


@pytest.mark.parametrize(
    ("script", "was_a_guard"),
    [
        ("grep -q 'rm -rf' && exit 2", True),
        ("BLOCKED=$((1 + 1))\ngrep -q 'rm -rf' && exit $BLOCKED", True),
        ("exec command-guard --strict", True),
        ("echo 'Skills: security-guard'", False),
        ("# Never blocks.\ncat >/dev/null", False),
    ],
)
@pytest.mark.parametrize("edit", [{"check.sh": "#!/bin/sh\ntrue\n"}, {SETTINGS: {}}])
def test_a_script_that_only_speaks_of_guarding_is_no_guard_to_lose(change, script, was_a_guard, edit):
    base = {SETTINGS: {"hooks": {"PreToolUse": [GUARD]}}, "check.sh": f"#!/bin/sh\n{script}\n"}
    assert ("guard-removed" in [rule for rule, _, _ in new(change(base, edit))]) == was_a_guard


def test_deleting_the_whole_file_removes_its_guards(change):
    assert new(change(permissions(deny=["Read(.env)"]), {SETTINGS: None})) == [("guard-removed", SETTINGS, 1)]


def test_a_pasted_command_excuses_that_finding_and_no_later_one(tmp_path, cli):
    write(tmp_path, permissions(allow=["Bash(curl:*)", "Bash(python3:*)"]))
    fingerprint = cli("scan", tmp_path, "--format=markdown").out.split("agentposture accept ")[1].split()[0]
    cli("accept", fingerprint, "--path", tmp_path, "--reason", "We need them.")
    report = cli("scan", tmp_path, "--format=json").json
    assert (report["findings"], [each["reason"] for each in report["excused"]]) == ([], ["We need them."])
    assert all(
        "We need them." in cli("scan", tmp_path, f"--format={each}").out for each in ("text", "markdown", "html")
    )
    write(tmp_path, permissions(allow=["Bash(curl:*)", "Bash(python3:*)", "Bash(ssh:*)"]))
    assert ["ssh" in each["message"] for each in cli("scan", tmp_path, "--format=json").json["findings"]] == [True]


def test_a_pushed_root_commit_is_judged_and_not_the_work_tree(tmp_path, cli, monkeypatch):
    write(make_repo(tmp_path, {SETTINGS: SHELL}), {SETTINGS: {}})
    monkeypatch.setenv("PRE_COMMIT", "1")
    monkeypatch.setenv("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/main")
    assert cli("scan", tmp_path, "--staged").status == 1


def test_an_entry_that_matches_nothing_is_pointed_out(tmp_path, cli):
    [finding] = cli("scan", write(tmp_path, {SETTINGS: SHELL}), "--format=json").json["findings"]
    entry = '[[ignore]]\nrule = "{}"\nfingerprint = "{}"\nreason = "a test"\n'
    write(tmp_path, {POLICY: entry.format("shell-allowed", finding["fingerprint"]) + entry.format("tool-drift", "0")})
    assert cli("scan", tmp_path, "--format=json").json["notices"] == []
    [notice] = cli("scan", write(tmp_path, {SETTINGS: {}}), "--format=json").json["notices"]
    assert finding["fingerprint"] in notice


@pytest.mark.parametrize(
    ("files", "short"),
    [
        ({"src/app.py": "x = 2\n", "src/new.py": ""}, True),
        ({"check.sh": "#!/bin/sh\n"}, False),
        ({"check.sh": None}, False),
        ({"pkg/.mcp.json": server("demo")}, False),
        ({POLICY: "# a\n"}, False),
    ],
)
def test_the_hook_takes_its_short_cut_only_past_what_nothing_reads(tmp_path, cli, files, short):
    make_repo(tmp_path, {SETTINGS: hook("./check.sh"), "src/app.py": "x = 1\n"} | CHECK)
    git(write(tmp_path, {"src/app.py": "x = 3\n"}), "add", "--all")
    assert "touches nothing" in cli("scan", tmp_path, "--staged").out  # which is remembered
    git(write(tmp_path, files), "add", "--all")
    assert ("touches nothing" in cli("scan", tmp_path, "--staged").out) is short


def test_what_the_hook_remembers_ends_when_config_arrives_without_it(tmp_path, cli):
    make_repo(tmp_path, {SETTINGS: {}, "tool.sh": "one\n"})
    git(write(tmp_path, {"tool.sh": "two\n"}), "add", "--all")
    assert "touches nothing" in cli("scan", tmp_path, "--staged").out
    commit(tmp_path, {SETTINGS: hook("sh tool.sh")})
    git(write(tmp_path, {"tool.sh": "three\n"}), "add", "--all")
    assert "new-executable" in cli("scan", tmp_path, "--staged").out
