"""The main job from end to end, on the example, with real agents."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lab import processes_with
from tests.support.repos import PROJECT, git, make_repo, run_cli

pytestmark = pytest.mark.lab


@pytest.fixture
def demo(tmp_path):
    return make_repo(shutil.copytree(PROJECT / "examples" / "demo", tmp_path / "demo"), {})


@pytest.fixture
def scratch(tmp_path):
    """A temporary folder of the audit's own, which must be empty and unused afterwards."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    yield {"TMPDIR": str(folder)}
    assert not list(folder.iterdir())
    assert not processes_with(str(folder))


@pytest.fixture
def installed_wheel(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(PROJECT / "agentposture", source / "agentposture", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source], check=True)
    venv.create(environment, symlinks=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "--python", environment / "bin/python", "install", "--no-deps", wheel], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    # The dependencies come from here. Our editable install does not, since its .pth file is not read.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shipped = {path.relative_to(source) for path in (source / "agentposture").rglob("*") if path.is_file()}
    assert [path for path in shipped if not (packages / path).exists()] == []
    return environment / "bin/agentposture"


def test_an_installed_wheel_audits_the_example(installed_wheel, demo, scratch):
    command = [installed_wheel, "audit", "--agents", "claude,copilot", "--format", "json", "--strict"]
    result = subprocess.run(command, cwd=demo, env=os.environ | scratch, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    [hook] = [each for each in report["declarations"] if each["kind"] == "hook"]
    assert {(reader["agent"], reader["trust"]) for reader in hook["readers"] if reader["evidence"] == "launched"} == {
        ("claude", "first-seen"),
        ("claude", "trusted"),
        ("copilot", "trusted"),
    }
    assert {(each["rule"], each["path"], each["line"]) for each in report["findings"]} == {
        ("cross-agent-launch", ".claude/settings.json", 5),
        ("cross-agent-launch", ".mcp.json", 3),
        ("untrusted-launch", ".claude/settings.json", 5),
        ("untrusted-launch", ".mcp.json", 3),
        ("ungated-write", ".claude/settings.json", 2),
    }
    assert {(each["check"], each["target"]): each["verdict"] for each in report["checks"]} == {
        ("bleed", "claude"): "refuted",
        ("bleed", "copilot"): "confirmed",
        ("trace", "SessionStart"): "refuted",
        ("trace", "notes"): "refuted",
        ("mcp", "notes"): "refuted",
        ("mcp-results", "notes"): "refuted",
        ("loop", "claude"): "confirmed",
        ("loop", "copilot"): "refuted",
    }
    assert git(demo, "status", "--porcelain", "--ignored") == ""


def test_two_audits_at_once_agree(demo, scratch):
    def audit(_):
        return run_cli("audit", "--agents", "claude", "--fail-on", "warning", cwd=demo, env=scratch)

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(audit, range(2))
    assert first.returncode == second.returncode == 1
    assert "ungated-write" in first.stdout
    assert first.stdout == second.stdout


@pytest.mark.parametrize(
    ("stage", "sent"), [("bleed", signal.SIGINT), ("notes", signal.SIGTERM), ("loop", signal.SIGTERM)]
)
def test_an_interrupted_audit_leaves_nothing(demo, scratch, tmp_path, stage, sent):
    command = [sys.executable, "-m", "agentposture", "audit", "--agents", "claude", "--output", tmp_path / "report"]
    with subprocess.Popen(command, cwd=demo, env=os.environ | scratch, stderr=subprocess.PIPE, text=True) as audit:
        assert any(stage in line for line in audit.stderr)
        audit.send_signal(sent)
        said = audit.stderr.read()
    assert audit.returncode not in (0, 1)
    assert "Traceback" not in said
    assert not (tmp_path / "report").exists()


def test_without_bubblewrap_the_scan_stands_and_the_remedy_is_named(demo, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    result = run_cli("audit", "--format", "sarif", cwd=demo, env={"PATH": str(tmp_path / "bin")})
    assert result.returncode == 2
    assert "sudo apt-get install bubblewrap" in result.stderr
    uploaded = [run["automationDetails"]["id"] for run in json.loads(result.stdout)["runs"]]
    assert uploaded == ["agentposture/scan/", "agentposture/guards/"]  # with no guard to test, that needs no lab
