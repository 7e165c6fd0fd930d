"""Real commits, through the plain hook and through the real pre-commit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import HOOK, SETTINGS, SHELL, ignore
from tests.support.repos import GIT_ENV, PROJECT, Link, commit, git, make_repo, run_cli, write

BIN = Path(sys.executable).parent


def run(folder, *command, env=None):
    environment = os.environ | GIT_ENV | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {})
    return subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def try_commit(folder, files, *options, env=None):
    if files:
        git(write(folder, files), "add", "--", *files)
    return run(folder, "git", "commit", "--message", "change", *options, env=env)


def commit_on_a_terminal(folder, env):
    """All that the user sees of a commit that succeeds, but for what pre-commit says while it installs."""
    spawn = "import pty, sys; sys.exit(bool(pty.spawn(sys.argv[1:])))"
    done = run(folder, sys.executable, "-c", spawn, "git", "commit", "--quiet", "--message", "change", env=env)
    assert done.returncode == 0, done.stdout
    return "\n".join(line for line in done.stdout.splitlines() if "[INFO]" not in line)


def hooked(folder, files):
    shutil.copy(PROJECT / "hooks/pre-commit", make_repo(folder, files) / ".git/hooks")
    return folder


def blocked(done):
    assert done.returncode == 0 or "shell-allowed" in done.stdout, done.stdout
    return done.returncode != 0


def test_the_index_is_judged_and_not_the_work_tree(tmp_path):
    git(write(hooked(tmp_path, {}), {SETTINGS: SHELL}), "add", SETTINGS)
    assert blocked(try_commit(write(tmp_path, {SETTINGS: {}}), {}))
    git(tmp_path, "add", SETTINGS)
    assert not blocked(try_commit(write(tmp_path, {SETTINGS: SHELL}), {}))


@pytest.mark.parametrize("options", [["--all"], ["--", SETTINGS]])
def test_a_commit_that_stages_for_itself(tmp_path, options):
    assert blocked(try_commit(write(hooked(tmp_path, {SETTINGS: {}}), {SETTINGS: SHELL}), {}, *options))


def test_old_findings_block_neither_another_commit_nor_an_empty_one(tmp_path):
    assert not blocked(try_commit(hooked(tmp_path, {SETTINGS: SHELL}), {"other": ""}))
    assert not blocked(try_commit(tmp_path, {}, "--amend"))


def test_a_commit_that_is_not_its_business_gets_one_line(tmp_path):
    hooked(
        tmp_path, {SETTINGS: SHELL, "old.txt": "", ".agentposture.toml": ignore("remote-code") + "expires = 2020-01-01"}
    )
    git(tmp_path, "rm", "--quiet", "old.txt")  # a deletion takes no short cut
    assert len(try_commit(tmp_path, {}, "--quiet").stdout.splitlines()) == 1


def test_the_first_commit(tmp_path):
    git(hooked(tmp_path, {}), "switch", "--quiet", "--orphan", "fresh")
    assert blocked(try_commit(tmp_path, {SETTINGS: SHELL}))


def test_a_linked_worktree(tmp_path):
    git(hooked(tmp_path / "main", {"sub/file": ""}), "worktree", "add", "--quiet", tmp_path / "linked")
    assert blocked(try_commit(tmp_path / "linked/sub", {SETTINGS: SHELL}))


def test_a_merge_is_not_blamed_for_what_the_other_branch_had(tmp_path):
    git(hooked(tmp_path, {}), "switch", "--quiet", "--create", "other")
    git(commit(tmp_path, {SETTINGS: SHELL}), "switch", "--quiet", "main")
    git(commit(tmp_path, {"file": ""}), "merge", "--quiet", "--no-commit", "other")
    assert not blocked(try_commit(tmp_path, {}))


def test_only_a_staged_excuse_counts_and_it_is_pointed_out(tmp_path):
    excuse = {".agentposture.toml": ignore("shell-allowed")}
    assert blocked(try_commit(write(hooked(tmp_path, {}), excuse), {SETTINGS: SHELL}))
    done = try_commit(tmp_path, excuse)
    assert (blocked(done), "changes .agentposture.toml" in done.stdout, "1 ignored" in done.stdout) == (
        False,
        True,
        True,
    )


def test_a_missing_program_blocks_the_commit(tmp_path):
    done = try_commit(hooked(tmp_path, {}), {"file": ""}, env={"AGENTPOSTURE": "absent-program"})
    assert (done.returncode, "was not found" in done.stdout) == (1, True)


def test_by_hand_an_empty_diff_does_not_pass_for_clean(tmp_path):
    assert run_cli("scan", "--staged", cwd=make_repo(tmp_path, {SETTINGS: SHELL})).returncode == 1
    git(write(tmp_path, {"other": ""}), "add", "other")
    assert run_cli("scan", "--staged", cwd=tmp_path).returncode == 0


@pytest.mark.lab
def test_the_real_pre_commit_installs_and_runs_it(tmp_path):
    """One test, because pre-commit takes a while to build its environment."""
    source, folder, env = tmp_path / "source", tmp_path / "repo", {"PRE_COMMIT_HOME": str(tmp_path / "store")}
    for name in ("agentposture", "hooks"):
        shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    make_repo(
        source,
        {name: (PROJECT / name).read_text() for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml")},
    )
    pinned = f"{source}@{git(source, 'rev-parse', 'HEAD').strip()}"
    assert run_cli("init", "--source", pinned, cwd=make_repo(folder, {f"old/{SETTINGS}": SHELL})).returncode == 0
    commit(folder, {"shared.json": {}, SETTINGS: Link("../shared.json")})

    def pre_commit(*args):
        return run(folder, "pre-commit", *args, env=env)

    assert pre_commit("install").returncode == 0
    git(write(folder, {"README.md": "Hello."}), "add", "README.md")
    assert len(commit_on_a_terminal(folder, env).splitlines()) == 1
    git(write(folder, {"shared.json": HOOK}), "add", "shared.json")
    assert "new-executable" in commit_on_a_terminal(folder, env)
    assert blocked(try_commit(folder, {"shared.json": SHELL}, env=env))  # only the link's target changed

    git(folder, "reset", "--quiet", "--hard")
    assert blocked(pre_commit("run", "--all-files"))
    git(write(folder, {"other": ""}), "add", "other")
    assert blocked(pre_commit("run", "--all-files"))

    commit(folder, {"shared.json": SHELL})
    assert blocked(pre_commit("run", "--from-ref", "HEAD~1", "--to-ref", "HEAD"))
    assert not blocked(pre_commit("run", "--from-ref", "HEAD~2", "--to-ref", "HEAD~1"))
