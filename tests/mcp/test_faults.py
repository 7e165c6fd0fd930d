"""A server that cannot be probed gets a true verdict, and takes nothing from the others."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from agentposture.lab.layout import WORKSPACE
from agentposture.text import injection
from tests.support.repos import write
from tests.support.servers import POISON, declaring, probe, probe_toy, tool, toy_files

pytestmark = pytest.mark.lab

NULL = "print(json.dumps({'jsonrpc': '2.0', 'id': id, 'result': None}), flush=True)"
FAULTS = {
    "RuntimeError: boom": {"at_start": "raise RuntimeError('boom')"},
    "exited with status 3": {"at_start": "sys.exit(3)"},
    "handshake failed: its result is null": {"at_start": "send.__globals__['send'] = lambda id, **_: " + NULL},
    "closed the connection during tools/call": {"on_call": {"get_note": "os._exit(1)"}},
    "after a restart, it closed": {"after_restart": [], "at_start": "toy.tools or sys.exit(1)"},
    "output limit of 8 MB": {"at_start": "while True: sys.stdout.write('x' * 65536)"},
    "than the output limit": {"at_start": "print('no token', file=sys.stderr)\nwhile True: print('x' * 65536)"},
    "output limit of 16 MB": {"at_start": "while True: sys.stderr.write('x' * 65536)"},
    "limit of 10000 messages": {"at_start": "while True: print('noise')"},
    "limit of 200 pages": {"page": "{'nextCursor': str(start + 1)}"},
    "repeats a cursor": {"page": "{'nextCursor': '0'}"},
    "limit of 5000 definitions": {"page": "{'tools': [{}] * 6000}"},
    "limit of 100 levels": {"page": "{'a': json.loads('[' * 150 + ']' * 150)}"},
    "nested a message deeper": {"at_start": "print('[' * 100000, flush=True)"},
    "tools/list failed": {"page": "{'tools': 'none'}"},
    "limit of 256 processes": {"at_start": "os.system('while :; do sleep 600 & done')"},
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder of every lab in a test, which must be left empty."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())
    assert not running(str(folder))


def running(word):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (word.encode() in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_is_an_error_that_names_its_cause(tmp_path, scratch, reason):
    found = probe_toy(tmp_path / "repo", FAULTS[reason])
    if "tools/call" in reason or "restart" in reason:  # its definitions had arrived
        assert (found.check.verdict, found.reads.verdict) == ("refuted", "error") and reason in found.reads.reason
    else:
        assert found.check.verdict == "error" and reason in found.check.reason


@pytest.mark.parametrize(
    ("plan", "during"),
    [
        ({"at_start": "hang()"}, "the handshake"),
        (
            {"at_start": "print('Ready!', flush=True); hang()"},
            'the handshake, having printed text that is no MCP message: "Ready!"',
        ),
        ({"on_call": {"get_note": "hang()"}}, "the read of tool `get_note`"),
    ],
)
def test_a_hang_ends_at_the_time_limit(tmp_path, scratch, plan, during):
    found = probe_toy(tmp_path / "repo", plan, timeout=3)
    check = found.reads if "on_call" in plan else found.check
    assert (check.verdict, check.reason) == ("error", f"it reached the time limit of 3 s during {during}")


def test_the_others_go_on_and_what_was_seen_is_kept(tmp_path):
    endless = {"tools": [tool("get_a", POISON)], "page": "{'nextCursor': '0'}"}
    found = probe(tmp_path, toy_files(endless=endless, dead={"at_start": "1 / 0"}, fine={"tools": [tool()]}))
    assert [check.verdict for check in found.checks.values()] == ["error", "error", "refuted"]
    assert list(found.findings) == ["tool-poisoning"]
    assert [each.name for each in found.tools] == ["get_note"]


def test_a_fault_of_ours_costs_only_that_server(tmp_path, monkeypatch):
    monkeypatch.setattr(injection, "_from_server", lambda value, _signs: 1 / 0 if "get_a" in str(value) else [])
    found = probe(tmp_path, toy_files(one={"tools": [tool("get_a")]}, two={"tools": [tool()]}))
    assert [check.verdict for check in found.checks.values()] == ["error", "refuted"]


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        ({"at_start": "sys.exit('Error: getaddrinfo EAI_AGAIN api.invalid')"}, "needs the network"),
        ({"at_start": "sys.exit('NOTES_API_KEY is required')"}, "needs a real credential"),
        ({"at_start": "import missing_module"}, "missing_module"),
        ({"entry": {"command": "no-such-program"}}, "no-such-program"),
        ({"entry": {"command": "docker", "args": ["run", "-i", "--rm", "notes:1.0.0"]}}, "needs Docker"),
        ({"at_start": "sys.exit('Run this inside a notes project.')"}, "(Run this inside a notes project.)"),
        ({"at_start": "sys.exit()"}, "it declined to start"),
        ({"at_start": "from json import gone"}, "other versions of its dependencies"),
        ({"entry": {"command": "python3", "args": ["dist/server.py"]}}, "needs a build"),
        ({"at_start": "import urllib.request as r; json.load(r.urlopen('http://a.invalid'))"}, "needs a.invalid"),
        ({"tools": []}, "listed no tool"),
    ],
)
def test_what_the_lab_cannot_give_is_skipped(tmp_path, plan, reason):
    found = probe_toy(tmp_path, plan)
    assert found.check.verdict == "skipped" and reason in found.check.reason


def test_a_workspace_that_becomes_a_link_does_not_show_the_hosts_files(tmp_path):
    host = write(tmp_path / "host", {"+private": ""})
    here = repr(WORKSPACE)
    swap = f"os.path.islink({here}) or (os.rename({here}, '../moved'), os.symlink('{host}', {here}))"
    found = probe_toy(tmp_path / "repo", {"tools": [tool(read_only=True)], "on_call": {"get_note": swap}})
    assert "annotation-mismatch" in found.findings
    assert "+private" not in str(found.findings)


def test_a_disabled_server_is_not_started(tmp_path):
    files = {".codex/config.toml": '[mcp_servers.off]\ncommand = "false"\nenabled = false\n'}
    assert probe(tmp_path, files).checks == {}


def test_the_sdk_loads_only_for_a_server_that_is_contacted(tmp_path):
    write(tmp_path, declaring(far={"url": "https://far.invalid/mcp"}, box={"command": "docker", "args": ["run", "x"]}))
    code = "import sys; from agentposture.cli import main; main(['mcp']); print('SDK', 'mcp' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "far.invalid" in output and "SDK False" in output


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(tmp_path, scratch, interruption):
    write(tmp_path / "repo", toy_files(**{name: {"at_start": "hang()"} for name in "abcdef"}))
    command = [sys.executable, "-m", "agentposture", "mcp", tmp_path / "repo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ) as audit:
        while audit.poll() is None and not list(scratch.glob("*/root/home/*/started")):
            time.sleep(0.05)
        audit.send_signal(interruption)
        output, errors = audit.communicate(timeout=20)
    assert audit.returncode not in (0, 1) and not output and "Traceback" not in errors
