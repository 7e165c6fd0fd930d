import os
import signal
import subprocess
import sys

import pytest

from agentposture import rules
from agentposture.cli import COMMANDS, main
from agentposture.core.model import Check
from agentposture.core.report import Report
from agentposture.report import render
from tests.support.cli import SETTINGS, SHELL, ignore, server
from tests.support.repos import Link, make_repo, run_cli, write

COMMAND = [sys.executable, "-P", "-m", "agentposture"]
TOKEN = "ghp" + "_" + "a1B2c3D4e5F6" * 3


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: agentposture {command}" in capsys.readouterr().out


@pytest.mark.parametrize("args", [[], ["nonsense"], ["scan", "--format=xml"], ["audit", "--checks=scan,typo"]])
def test_wrong_usage_exits_2(args):
    with pytest.raises(SystemExit, match="2"):
        main(args)


@pytest.mark.parametrize("format", ["text", "json", "sarif", "markdown", "html"])
def test_the_exit_status_is_the_same_in_every_format(tmp_path, cli, format):
    def statuses(files):
        write(tmp_path, files)
        return [
            cli("scan", tmp_path, "--format", format, "--fail-on", at).status for at in ("warning", "error", "never")
        ]

    assert statuses({".mcp.json": server("demo@1.0.0")}) == [0, 0, 0]
    assert statuses({".mcp.json": server("demo")}) == [1, 0, 0]
    assert statuses({SETTINGS: SHELL}) == [1, 1, 0]


def test_paths_are_from_the_root_wherever_the_scan_starts(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(make_repo(tmp_path, {"pkg/a/.mcp.json": server("demo")}) / "pkg")
    for path in (".", "a", "..", tmp_path / "pkg/a"):
        assert cli("scan", path, "--format=json").json["findings"][0]["path"] == "pkg/a/.mcp.json"


def test_a_file_deleted_from_the_work_tree_is_no_finding(tmp_path, cli):
    write(make_repo(tmp_path, {SETTINGS: SHELL}), {SETTINGS: None})
    assert cli("scan", tmp_path, "--format=json").json["surfaces"] == []


def test_odd_entries_lose_nothing_else(tmp_path, cli):
    odd = os.fsdecode(b"\xff/.mcp.json")
    make_repo(tmp_path / ".agents", {"skills/a/SKILL.md": ""})
    files = {".gitmodules": "path = .agents", odd: server("demo"), ".mcp.json": "", ".cursor": Link(".cursor")}
    os.mkfifo(write(make_repo(tmp_path, files), {".mcp.json": None}) / ".mcp.json")
    report = cli("scan", tmp_path, "--format=json").json
    found = {(each["rule"], each["path"]) for each in report["findings"]}
    assert found >= {("unreadable-config", ".mcp.json"), ("unpinned-package", "\\udcff/.mcp.json")}
    assert ".agents is a submodule" in report["gaps"][0]["reason"]


def test_scan_loads_nothing_that_it_does_not_need(tmp_path):
    make_repo(tmp_path, {".mcp.json": server("demo")})
    code = "import sys, agentposture.cli as cli; cli.main(['scan', '-o', '/dev/null']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert "agentposture.rules" in loaded
    assert not {"agentposture.lab", "mcp", "pydantic", "sarif_om", "yaml", "tomli", "socket"} & set(loaded)


def test_fix_leaves_what_the_policy_excuses(tmp_path, cli):
    config = {"mcpServers": {"docs": {"command": "docs", "env": {"GITHUB_TOKEN": TOKEN}}}}
    write(tmp_path, {"a/.mcp.json": config, "b/.mcp.json": config, ".agentposture.toml": ignore("literal-secret", "b")})
    assert cli("scan", tmp_path, "--fix").status == 0
    assert [TOKEN in (tmp_path / name / ".mcp.json").read_text() for name in "ab"] == [False, True]


def test_an_inventory_of_several_folders_survives_a_bad_one(tmp_path, cli):
    write(tmp_path, {"a/.mcp.json": server("one"), "b/.mcp.json": server("two")})
    result = cli("inventory", tmp_path / "a", tmp_path / "absent", tmp_path / "b", "--format=json")
    assert (result.status, len(result.json["declarations"]), "absent does not exist" in result.err) == (2, 2, True)


def test_output_replaces_a_link_and_does_not_follow_it(tmp_path, cli):
    write(tmp_path, {"precious": "kept", "report.json": Link("precious")})
    assert cli("scan", tmp_path, "--format=json", "--output", tmp_path / "report.json").out == ""
    assert (tmp_path / "precious").read_text() == "kept"
    assert sorted(os.listdir(tmp_path)) == ["precious", "report.json"]


def test_a_full_disk_leaves_the_old_report(tmp_path):
    write(tmp_path, {"report": "old", SETTINGS: SHELL})
    limited = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *COMMAND, "scan", "--output", "report"]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "agentposture: cannot write report: File too large\n")
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "report").read_text()) == ([".claude", "report"], "old")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_or_closed_stdout(tmp_path, unbuffered):
    def scan(stdout):
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run([*COMMAND, "scan", tmp_path], stdout=stdout, stderr=subprocess.PIPE, env=environment)
        return done.returncode, done.stderr

    write(tmp_path, {SETTINGS: SHELL})
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert scan(closed) == (1, b"")
        assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *COMMAND, "scan", tmp_path]).returncode == 1
        assert scan(full) == (2, b"agentposture: cannot write to stdout: No space left on device\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_with_no_verdict(tmp_path, stop):
    with subprocess.Popen(
        [*COMMAND, "scan", "--config", "/dev/stdin", "--output", "report"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"#" * 2**20)  # more than a pipe holds, so the command is now reading
        process.stdin.flush()
        process.send_signal(stop)
        process.stdin.close()
        assert f"stopped by {stop.name}".encode() in process.stderr.read()
    assert (process.returncode, (tmp_path / "report").exists()) == (2, False)


def test_a_crash_leaves_a_short_message_and_a_redacted_log(tmp_path, cli, monkeypatch):
    def crash(*_):
        raise ValueError(f"near {TOKEN}")

    monkeypatch.setattr(rules, "check", crash)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = cli("scan", tmp_path)
    (log,) = tmp_path.glob("*.log")
    assert (result.status, result.err.count("\n"), str(log) in result.err) == (2, 1, True)
    assert "Traceback" in log.read_text()
    assert TOKEN not in log.read_text() + result.err


def test_an_error_cannot_drive_the_terminal_or_a_runner(tmp_path):
    done = run_cli("scan", write(tmp_path, {".agentposture.toml": '"\\u001b[2J\\n::error::x ##[error]y" = 1'}))
    assert done.returncode == 2
    assert not any(each in done.stderr for each in ("\x1b", "\n::", "##["))


def test_a_merged_conformance_report_keeps_its_exit_status(tmp_path, cli):
    report = Report(("conform",), checks=(Check("foreign-config", "claude", "confirmed", "why", severity="high"),))
    assert cli("merge", write(tmp_path, {"report.json": render(report, "json")})).status == 1
