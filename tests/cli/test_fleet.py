import csv
import io
import json
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.support import workflows
from tests.support.cli import HOOK, SETTINGS, SHELL, hook, ignore, server
from tests.support.repos import commit, git, make_repo, write

REMOTE = {"mcpServers": {"far": {"type": "http", "url": "https://mcp.far.invalid/v1"}}}
BRIDGED = {"mcpServers": {"far": {"command": "npx", "args": ["mcp-remote@1.0.0", "https://mcp.far.invalid/sse"]}}}


@pytest.fixture
def fleet(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_repo("api", {".mcp.json": server("@acme/db@1.0.0"), SETTINGS: SHELL | HOOK})
    make_repo("web", {".mcp.json": REMOTE, ".cursor/mcp.json": server("other")})
    make_repo("ops", {".gemini/settings.json": BRIDGED})
    assert cli("scan", "api", "web", "ops", "--format", "json", "-o", "old.json").status == 1


def save(cli, folder, name):
    cli("scan", folder, "--format", "json", "-o", name)


def test_several_paths_open_with_a_worklist(cli, fleet):
    result = cli("scan", "web", "absent", "api", "ops")
    title, first, second, blank = result.out.splitlines()[:4]
    assert (result.status, title.startswith("Fix first"), blank) == (2, True, "")
    assert first.split()[0] == "api" and "shell-allowed at `.claude/settings.json:" in first
    assert second.split()[0] == "web" and "unpinned-package" in second
    assert "mcp.far.invalid  2 repositories" in result.out


def test_a_notice_is_said_once_and_not_in_an_answer(cli, tmp_path):
    write(tmp_path, {f"{name}/.claude-plugin/plugin.json": {"name": name} for name in "ab"})
    cli("scan", tmp_path / "a", tmp_path / "b", "--format", "json", "-o", tmp_path / "r.json")
    assert "notice: a, b: The plugins" in cli("merge", tmp_path / "r.json").out
    assert "notice" not in cli("merge", tmp_path / "r.json", "--kind", "plugin").out


def test_two_folders_of_one_name_stay_apart(cli, tmp_path):
    write(tmp_path, {f"a/api/{SETTINGS}": SHELL, f"b/api/{SETTINGS}": HOOK})
    assert len(cli("scan", tmp_path / "a/api", tmp_path / "b/api", "--format", "json").json["repositories"]) == 2


@pytest.mark.parametrize("command", [("merge", "old.json"), ("inventory", "api", "web", "ops")])
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("--package @acme/*", ["api docs"]),
        ("--host *.far.invalid", ["ops far", "web far"]),
        ("--kind hook", ["api SessionStart"]),
        ("--kind server,hook --agent gemini", ["ops far"]),
        ("--package absent", []),
    ],
)
def test_a_question_gets_only_its_answer(cli, fleet, command, question, expected):
    result = cli(*command, *question.split(), "--format", "json")
    assert [f"{each['repository']} {each['name']}" for each in result.json["declarations"]] == expected
    text = cli(*command, *question.split())
    assert (text.status, "shell-allowed" in text.out, len(text.out.splitlines()) < 9) == (0, False, True)
    for format in ("text", "markdown", "html"):
        out = cli(*command, *question.split(), "--format", format).out
        assert all(each.split()[0] in out for each in expected)


def test_an_answer_from_too_few_reports_is_incomplete(cli, fleet):
    result = cli("merge", "old.json", "absent.json", "--package", "absent")
    assert (result.status, "Incomplete" in result.out) == (2, True)
    assert "choose from" in cli("merge", "old.json", "--kind", "servers").err


def test_since(cli, fleet):
    commit("api", {".mcp.json": server("@acme/db@2.0.0"), SETTINGS: hook("true") | {"permissions": {}}})
    commit("web", {".mcp.json": None, SETTINGS: SHELL})
    cli("scan", "api", "web", "--format", "json", "-o", "new.json")
    result = cli("merge", "new.json", "--since", "old.json", "--format", "json")
    assert sorted(f"{row['repository']} {row['change']} {row['name']}" for row in result.json["since"]) == [
        "api changed SessionStart",
        "api changed docs",
        "api fixed shell-allowed",
        "api removed Bash(*)",
        "web added Bash(*)",
        "web removed far",
    ]
    assert [(each["rule"], each["new"]) for each in result.json["findings"]] == [
        ("shell-allowed", True),
        ("unpinned-package", False),
    ]
    assert (result.status, "No new report for 1 repository" in result.json["gaps"][0]["reason"]) == (1, True)
    for format in ("text", "markdown", "html"):
        assert "@acme/db@2.0.0" in cli("merge", "new.json", "--since", "old.json", "--format", format).out
    assert cli("merge", "old.json", "--since", "old.json").status == 0


@pytest.mark.parametrize(
    "files",
    [
        {SETTINGS: "{"},
        {".agentposture.toml": ignore("shell-allowed")},
        {".agentposture.toml": '[rules]\nshell-allowed = "off"\n'},
        {".agentposture.toml": 'exclude = [".claude/"]\n'},
    ],
)
def test_what_is_unreadable_or_excused_is_not_fixed(cli, fleet, files):
    save(cli, commit("api", files), "new.json")
    assert cli("merge", "new.json", "--since", "old.json", "--format", "json").json["since"] == []
    save(cli, "web", "web.json")
    cli("merge", "new.json", "web.json", "--format", "json", "-o", "both.json")
    assert cli("merge", "both.json", "--since", "old.json", "--format", "json").json["since"] == []


def since(cli, tmp_path, before, after, *flags):
    folder, old, new = make_repo(tmp_path / "app", before), tmp_path / "old.json", tmp_path / "new.json"
    cli("scan", folder, "--format=json", "-o", old)
    cli("scan", commit(folder, after), "--format=json", "-o", new)
    return cli("merge", new, "--since", old, *flags)


def test_an_edit_behind_a_declaration_is_a_change(cli, tmp_path):
    def files(word, **env):
        skill = f"---\nname: s\ndescription: A skill.\n---\nSay {word}.\n"
        docs = {"mcpServers": {"docs": {"command": "npx", "args": ["a@1.0.0"], "env": env}}}
        return {
            SETTINGS: hook("sh a.sh"),
            "a.sh": f"echo {word}\n",
            ".claude/skills/s/SKILL.md": skill,
            ".mcp.json": docs,
        }

    out = since(cli, tmp_path, files("one"), files("two", API_URL="https://x.invalid")).out
    assert all(said in out for said in ("its code", "its text", "its settings", "No objection: 3 changes"))


def test_reformatting_is_no_change(cli, tmp_path):
    before = {SETTINGS: hook("sh a.sh"), "a.sh": "echo one\n"}
    after = {SETTINGS: json.dumps(hook("sh a.sh"), indent=8), "a.sh": "echo one\r\n"}
    assert "✔ Nothing new" in since(cli, tmp_path, before, after).out


@pytest.mark.parametrize(("before", "after", "new"), [("warning", "error", True), ("error", "warning", False)])
def test_a_finding_whose_level_rose_is_new(cli, tmp_path, before, after, new):
    old, now = ({".agentposture.toml": f'[rules]\nunpinned-package = "{level}"\n'} for level in (before, after))
    result = since(cli, tmp_path, old | {".mcp.json": server("a")}, now, "--format=json")
    assert (result.status, [finding["new"] for finding in result.json["findings"]]) == (int(new), [new])


def test_an_agent_that_can_no_longer_be_followed_is_not_fixed(cli, tmp_path):
    hidden = workflows.workflow(workflows.run(f"docker run ci {workflows.SHELL}"))
    report = since(cli, tmp_path, workflows.workflow(workflows.run()), hidden, "--format=json").json
    assert (report["since"], [gap["kind"] for gap in report["gaps"]]) == ([], ["agent-start"])


def test_a_report_without_digests_cannot_show_that_nothing_changed(cli, fleet):
    report = json.loads(Path("old.json").read_text())
    for declaration in report["declarations"]:
        del declaration["digests"]
    Path("older.json").write_text(json.dumps(report))
    out = cli("merge", "old.json", "--since", "older.json").out
    assert "nothing added, removed or fixed" in out and "? Incomplete" in out


@pytest.mark.parametrize(("change", "notice"), [(commit, "different commits"), (write, "disagree about .mcp.json")])
def test_two_states_of_a_repository_are_never_silently_mixed(cli, fleet, change, notice):
    save(cli, "api", "a.json")
    change("api", {".mcp.json": server("@acme/db@2.0.0")})
    save(cli, "api", "b.json")
    assert cli("merge", "b.json", "--format", "json").json["commit"] == git("api", "rev-parse", "HEAD").strip()
    for order in (("a.json", "b.json"), ("b.json", "a.json")):
        out = cli("merge", *order, "--package", "@acme/db").out
        assert all(said in out for said in ("1.0.0", "2.0.0", notice))


def test_an_earlier_merge_is_not_counted_as_a_shard(cli, fleet):
    save(cli, "api", "m/api.json")
    cli("merge", "m", "--format", "json", "-o", "m/all.json")
    result = cli("merge", "m", "--expect", "2")
    assert (result.status, "but found 1" in result.err) == (2, True)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", "\t=1", " =1", "a;=1", 'a";"=1', "a\n=1"])
def test_no_cell_becomes_a_formula(cli, tmp_path, name):
    write(tmp_path, {".mcp.json": {"mcpServers": {name: {"command": "npx", "args": ["x@1.0.0"]}}}})
    out = cli("inventory", tmp_path, "--format", "csv").out
    [row] = csv.DictReader(io.StringIO(out))
    assert (row["kind"], row["packages"], row["pinned"]) == ("server", "npm:x@1.0.0", "yes")
    assert not any(cell.strip(' "').startswith(tuple("=+-@")) for each in row.values() for cell in each.split(";"))
    assert len(out.splitlines()) == 2


def test_cyclonedx_is_valid_and_leads_from_a_repository_to_its_packages(cli, fleet):
    out = cli("merge", "old.json", "--format", "cyclonedx").out
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(out) is None
    bom = json.loads(out)
    named = {each["bom-ref"]: each.get("purl", each["name"]) for each in bom["components"] + bom["services"]}
    edges = {(named[each["ref"]], named[ref]) for each in bom["dependencies"] for ref in each["dependsOn"]}
    assert {("api", "docs"), ("docs", "pkg:npm/%40acme/db@1.0.0"), ("far", "mcp.far.invalid")} <= edges
    partial = cli("merge", "old.json", "absent.json", "--format", "cyclonedx").out
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(partial) is None
    assert json.loads(partial)["compositions"] == [{"aggregate": "incomplete"}]
