import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from pre_commit.clientlib import load_config

from agentposture.cli import main
from tests.support.cli import HOOK, SETTINGS, SHELL
from tests.support.repos import Link, git, make_repo, write

HOOKS, WORKFLOW = ".pre-commit-config.yaml", ".github/workflows/agentposture.yml"
OTHER = "- repo: https://git.invalid/other  # a comment\n  rev: v1\n  hooks:\n  - id: other"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_three_working_files_at_the_root_and_nothing_the_second_time(tmp_path, cli):
    git(make_repo(tmp_path, {"sub/file": ""}), "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert cli("init", tmp_path / "sub", "--source", "acme/agentposture@v1").status == 0
    (entry,) = load_config(str(tmp_path / HOOKS))["repos"]
    assert (entry["repo"], entry["rev"]) == ("https://github.com/acme/agentposture", "v1")
    workflow = yaml.safe_load((tmp_path / WORKFLOW).read_text())
    assert workflow["jobs"]["audit"]["steps"] == [{"uses": "acme/agentposture@v1", "with": {"comment": True}}]
    assert workflow["jobs"]["audit"]["permissions"]["pull-requests"] == "write"
    assert workflow[True]["push"] == {"branches": ["trunk"]}  # YAML reads `on` as true
    assert cli("scan", tmp_path).status == 0
    first = contents(tmp_path)
    assert cli("init", tmp_path).out.count("kept") == 3
    assert contents(tmp_path) == first


@pytest.mark.parametrize(
    "text", [f"repos:\n{OTHER}\n", "repos:\r\n    " + OTHER.replace("\n", "\r\n    ")], ids=["flush", "indented"]
)
def test_the_entry_is_appended_to_other_hooks(tmp_path, cli, text):
    cli("init", write(tmp_path, {HOOKS: text}))
    assert (tmp_path / HOOKS).read_bytes().startswith(text.encode())
    assert [each["hooks"][0]["id"] for each in load_config(str(tmp_path / HOOKS))["repos"]] == ["other", "agentposture"]


@pytest.mark.parametrize("text", ["repos: []\n", "{"])
def test_where_appending_would_break_the_file_the_entry_is_only_shown(tmp_path, cli, text):
    assert "- id: agentposture" in cli("init", write(tmp_path, {HOOKS: text})).out
    assert (tmp_path / HOOKS).read_text() == text


def test_the_entry_goes_before_a_later_key(tmp_path, cli):
    cli("init", write(tmp_path, {HOOKS: f"repos:\n{OTHER}\ndefault_stages:\n- manual\n"}))
    config = load_config(str(tmp_path / HOOKS))
    assert (len(config["repos"]), config["default_stages"]) == (2, ["manual"])


@pytest.mark.parametrize(
    ("folder", "script"),
    [
        (".husky", "echo theirs\nexit 0\n"),
        (".husky", '#!/usr/bin/env sh\n. "$(dirname -- "$0")/_/husky.sh"\n\necho theirs'),
        ("tools/hooks", "#!/bin/bash\n# ours\nexec echo theirs\n"),
        ("tools/hooks", None),
    ],
)
def test_a_hook_script_stops_an_error_and_still_does_its_own_work(tmp_path, cli, folder, script):
    make_repo(tmp_path, {f"{folder}/_/husky.sh": ""})
    git(tmp_path, "config", "core.hooksPath", folder)
    if script:
        write(tmp_path, {f"{folder}/pre-commit": script}).joinpath(folder, "pre-commit").chmod(0o755)
    said = cli("init", tmp_path).out
    assert "install`" not in said
    assert not (tmp_path / HOOKS).exists()
    assert cli("init", tmp_path).out.count("kept") == 3

    def commit(files):
        git(write(tmp_path, files), "add", *files)
        who = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(
            ["git", *who, "commit", "-qm", "x"], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    harmless = commit({"README.md": "Hello."})
    assert (harmless.returncode, harmless.stderr.splitlines()[1:]) == (0, ["theirs"] if script else [])
    assert "shell-allowed" in commit({SETTINGS: SHELL}).stderr
    assert git(tmp_path, "diff", "--cached", "--name-only").strip() == SETTINGS


@pytest.mark.parametrize(
    "text",
    [
        "# only comments\n",
        "pre-push:\n  commands:\n    a:\n      run: b",
        "pre-commit:\r\n    parallel: true\r\n"
        "    commands: # ours\r\n\r\n        # lint\r\n        a:\r\n            run: b\r\n",
        "\ufeffpre-commit:\n  jobs:\n  - run: é\npre-push:\n  jobs:\n  - run: é\n",
        "pre-commit:\n  scripts:\n    a.sh:\n      runner: bash\n",
    ],
)
def test_lefthook_gets_a_command_and_keeps_every_line(tmp_path, cli, text):
    assert "lefthook install" in cli("init", write(tmp_path, {"lefthook.yml": text})).out
    edited = (tmp_path / "lefthook.yml").read_bytes().decode()
    hook = yaml.safe_load(edited)["pre-commit"]
    assert (hook.get("jobs") or [hook["commands"]["agentposture"]])[0]["run"] == "agentposture scan --staged"
    assert set(text.splitlines()) <= set(edited.splitlines())
    assert not (tmp_path / HOOKS).exists()


def test_prek_gets_an_entry_in_its_own_file(tmp_path, cli):
    text = '# ours\n[[repos]]\nrepo = "builtin"\nhooks = [{ id = "check-toml" }]\n'
    assert "prek install" in cli("init", write(tmp_path, {"prek.toml": text})).out
    edited = (tmp_path / "prek.toml").read_text()
    assert edited.startswith(text)
    assert tomllib.loads(edited)["repos"][1]["hooks"] == [{"id": "agentposture"}]


@pytest.mark.parametrize(
    ("files", "hooks_path"),
    [
        ({"hooks/pre-commit": "#!/usr/bin/env python3\n"}, "hooks"),
        ({"hooks/pre-commit": Link("../other"), "other": "true\n"}, "hooks"),
        ({"file": ""}, "../shared-hooks"),
        ({"lefthook.toml": "[pre-commit]\n"}, None),
        ({"lefthook.yml": "pre-commit: {commands: {a: {run: b}}}\n"}, None),
        ({"package.json": '{"husky": {"hooks": {"pre-commit": "lint"}}}'}, None),
    ],
)
def test_where_it_will_not_edit_it_prints_the_line(tmp_path, cli, files, hooks_path):
    folder = make_repo(tmp_path / "repo", files)
    if hooks_path:
        git(folder, "config", "core.hooksPath", hooks_path)
    assert "agentposture scan --staged" in cli("init", folder).out
    assert git(folder, "status", "--short").split() == ["??", ".agentposture.toml", "??", ".github/"]
    assert not (tmp_path / "shared-hooks").exists()


def test_a_policy_in_pyproject_is_not_hidden_by_a_new_one(tmp_path, cli):
    cli("init", write(tmp_path, {"pyproject.toml": "[tool.agentposture]\nexclude = []"}))
    assert not (tmp_path / ".agentposture.toml").exists()


def test_nothing_is_written_through_a_link(tmp_path, cli):
    write(tmp_path, {"outside/file": "", "repo/.github": Link("../outside"), f"repo/{HOOKS}": Link("../outside/file")})
    before = contents(tmp_path / "outside")
    assert "a link is in the way" in cli("init", tmp_path / "repo").out
    assert contents(tmp_path / "outside") == before


def test_the_source_is_where_pip_installed_from_without_credentials(tmp_path, cli, monkeypatch):
    record = {"url": "https://user:word@github.com/acme/posture.git", "vcs_info": {"commit_id": "a" * 40}}
    write(tmp_path, {"site/agentposture-1.dist-info/direct_url.json": record, "repo/file": ""})
    write(tmp_path, {"site/agentposture-1.dist-info/METADATA": "Name: agentposture\nVersion: 1\n"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    cli("init", tmp_path / "repo")
    assert f"uses: acme/posture@{'a' * 40}" in (tmp_path / "repo" / WORKFLOW).read_text()
    assert "word" not in (tmp_path / "repo" / HOOKS).read_text()


@pytest.mark.parametrize(
    ("files", "flags", "typed", "locked", "told"),
    [
        ({SETTINGS: HOOK}, [], None, False, True),
        ({SETTINGS: HOOK}, [], "y", True, False),
        ({SETTINGS: HOOK}, [], "", False, False),
        ({SETTINGS: HOOK}, ["--lock"], None, True, False),
        ({SETTINGS: HOOK}, ["--no-lock"], "y", False, False),
        ({SETTINGS: HOOK, "agentposture.lock": ""}, ["--lock"], "y", False, False),
        ({"AGENTS.md": "Be kind."}, [], "y", False, False),
    ],
)
def test_the_lock_is_offered_where_something_runs(tmp_path, monkeypatch, capsys, files, flags, typed, locked, told):
    runs = []
    monkeypatch.setattr("agentposture.cli.lock.run", lambda args: runs.append(args.path) or 0)
    monkeypatch.setattr("builtins.input", lambda _: typed)
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: typed is not None)
    assert main(["init", str(make_repo(tmp_path, files)), *flags]) == 0
    assert (runs == [tmp_path], "run `agentposture lock`" in capsys.readouterr().out) == (locked, told)


@pytest.mark.parametrize(("source", "told"), [("/srv/agentposture@v1", True), ("acme/posture@v1", False)])
def test_a_hook_that_is_fetched_from_a_folder_is_said_to_work_for_one_person(tmp_path, cli, source, told):
    write(tmp_path, {"file": ""})
    assert ("which only you have" in cli("init", tmp_path, "--source", source).out) == told


@pytest.mark.parametrize("path", [".husky/pre-commit", "lefthook.yml", "prek.toml", ".pre-commit-config.yaml"])
def test_a_file_too_large_to_read_is_left_whole(tmp_path, cli, path):
    content = "# theirs\n" * 600_000
    said = cli("init", make_repo(tmp_path, {path: content})).out
    assert f"left   {path} as it is" in said
    assert (tmp_path / path).stat().st_size == len(content)
