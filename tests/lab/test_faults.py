"""Whatever a program does in a lab, the lab ends, says why, and leaves nothing."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest

from agentposture.core.model import Failure
from agentposture.lab import canaries, host
from agentposture.lab.limits import MB, Limits
from agentposture.lab.sandbox import Lab, require
from tests.support.lab import processes_with, wait_until
from tests.support.repos import write

pytestmark = pytest.mark.lab

CONNECT = (
    "import socket, time; held = [socket.create_connection(('127.0.0.1', 4141)) for _ in range(50)]; time.sleep(99)"
)
FAULTS = {
    "hangs": ("trap '' TERM; sleep 99", Limits(seconds=1), "the time limit of 1 s"),
    "floods stdout": ("yes", Limits(output=MB), "the output limit of 1 MB"),
    "floods stderr": ("yes >&2", Limits(output=MB), "the output limit of 1 MB"),
    "forks": ("while :; do (sleep 99; :) & done", Limits(processes=32), "the limit of 32 processes"),
    "grows": (
        "python -c 'import time; x = b\"x\" * 300_000_000; time.sleep(99)'",
        Limits(memory=100 * MB),
        "the memory limit of 100 MB",
    ),
    "grows in several processes": (
        "for n in 1 2 3; do python -c 'import time; x = b\"x\" * 50_000_000; time.sleep(99)' & done; wait",
        Limits(memory=100 * MB),
        "the memory limit of 100 MB",
    ),
    "fills the disk": (
        "for n in $(seq 200); do head -c 1000000 /dev/zero >$n; done; sleep 99",
        Limits(disk=20 * MB),
        "the disk limit of 20 MB",
    ),
    "connects": (f'python -c "{CONNECT}"', Limits(connections=10), "the limit of 10 connections"),
}


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


def with_a_daemon(script, marker):
    return [
        "bash",
        "-c",
        f"setsid sh -c 'touch ready; sleep 99; :' {marker} & until [ -e ready ]; do :; done; {script}",
    ]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_cap_ends_the_lab_and_nothing_outlives_it(fault):
    script, limits, cap = FAULTS[fault]
    marker = canaries.nonce()
    with Lab() as lab:
        exit = lab.run(with_a_daemon(script, marker), limits=limits, serve=lambda connection: connection.recv(1))
        assert exit.problem == f"was stopped at {cap}"
        assert not processes_with(marker)


def test_memory_that_a_new_child_shares_for_a_moment_is_not_counted_twice():
    program = """
import os, time
held = b"x" * 60_000_000
if os.fork() == 0:
    time.sleep(0.15)
    os.execvp("true", ["true"])
os.wait()
"""
    with Lab() as lab:
        assert lab.run(["python", "-c", program], limits=Limits(memory=100 * MB)).problem is None


def test_a_program_that_passes_over_a_full_disk_has_not_ended_well(temporary):
    program = """
from agentposture.lab.sandbox import Lab
for script in ("true", "cat /dev/zero >filler; exit 0"):
    with Lab() as lab:
        print(lab.run(["sh", "-c", script]).problem)
"""
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(32 * MB), "--tmpfs", temporary]
    env = os.environ | {"TMPDIR": str(temporary)}
    roomy, full = subprocess.check_output([*small_disk, sys.executable, "-c", program], env=env, text=True).splitlines()
    assert roomy == "None"
    assert full.startswith("was stopped at a full disk")


def test_a_daemon_is_visible_from_the_host_until_its_lab_ends():
    marker = canaries.nonce()
    with Lab() as lab, lab.start(with_a_daemon("echo up; read line", marker)) as process:
        assert process.stdout.readline() == b"up\n"
        assert processes_with(marker)
        process.stdin.write(b"\n")
        assert process.wait().problem is None
        assert not processes_with(marker)


@pytest.mark.parametrize(
    ("argv", "problem"),
    [
        (["sh", "-c", "echo broken >&2; exit 3"], "exited with status 3: broken"),
        (["sh", "-c", "kill -SEGV $$"], "exited with status 139"),
        (["missing"], "exited with status 127: cannot start missing"),
    ],
)
def test_a_crash_is_described(argv, problem):
    with Lab() as lab:
        assert lab.run(argv).problem.startswith(problem)


def test_folders_that_resist_removal_still_go():
    nest = "import os\nfor _ in range(3000): os.mkdir('deep'); os.chdir('deep')"
    with Lab() as lab:
        assert lab.run(["python", "-c", nest]).problem is None
        assert lab.run(["sh", "-c", "mkdir -p shut/in && chmod 0 shut/in shut"]).problem is None


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_every_lab(sent, temporary):
    marker = canaries.nonce()
    program = f"""
from agentposture.cli.guard import guarded
from agentposture.lab import parallel
from agentposture.lab.sandbox import Lab

def hang(_):
    with Lab() as lab:
        lab.run(["sh", "-c", "sleep 99; :", "{marker}"])

raise SystemExit(guarded(lambda: parallel.each(hang, range(20))))
"""
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=env) as process:
        process.stdin.write(program.encode())
        process.stdin.close()
        wait_until(lambda: processes_with(marker))
        process.send_signal(sent)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert not processes_with(marker)


def test_without_bubblewrap_the_remedy_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Failure, match="sudo apt-get install bubblewrap"):
        require()


def test_a_bubblewrap_that_may_not_start_is_quoted_with_the_remedy(tmp_path, monkeypatch):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1"})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    with pytest.raises(Failure, match=r"uid map: Permission denied.*sysctl"):
        require()


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("bwrap: Cannot create file /a: Read-only file system", "bubblewrap cannot start a lab"),
        ("python3: error while loading shared libraries: libz.so.1", "does not start in a lab"),
    ],
)
def test_another_failure_to_start_gets_no_advice_about_namespaces(tmp_path, monkeypatch, said, cause):
    write(tmp_path, {"bin/bwrap": f"#!/bin/sh\necho '{said}' >&2; exit 1"})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    with pytest.raises(Failure, match=f"{cause}: {said}$"):
        require()


def test_a_bubblewrap_that_cannot_size_folders_still_starts_a_capped_lab(tmp_path, monkeypatch):
    """As Ubuntu 22.04's."""
    real = shutil.which("bwrap")
    old = f'#!/bin/sh\ncase " $* " in *" --help "*) exit;; *" --size "*) exit 1;; esac\nexec {real} "$@"\n'
    monkeypatch.setenv("PATH", f"{write(tmp_path, {'bwrap': old})}:{os.environ['PATH']}")
    monkeypatch.setattr(host, "sizes_memory_folders", host.sizes_memory_folders.__wrapped__)
    monkeypatch.setattr("agentposture.lab.limits.MEMORY_FOLDER_SIZE", 1 << 20)
    with Lab() as lab:
        assert lab.run(["true"]).problem is None
        assert "temporary folder" in lab.run(["sh", "-c", "head -c 3M /dev/zero >/tmp/a; sleep 20"]).problem
