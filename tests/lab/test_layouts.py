"""A lab starts, and sees as much, wherever its programs are installed and whoever starts it."""

import json
import os
import sys

import pytest

from agentposture.lab import syscalls
from tests.support import hosted
from tests.support.repos import PROJECT, make_repo, write
from tests.support.trace import settings

pytestmark = pytest.mark.lab

IN_A_LAB = """
import sys
from agentposture.lab.sandbox import Lab
with Lab() as lab:
    ended = lab.run(["sh", "-ec", *sys.argv[1:]])
print(ended.problem or ended.stdout)
"""
USE_EACH = """
python3 -c 'import ctypes, sqlite3, ssl, sys; print(sys.version[:4])'
node -p 'process.version.slice(0, 3)'
npm --version | cut -d. -f1
git init --quiet && git ls-remote https://a.invalid 2>&1 | grep -o 'resolve host'
for path; do if [ -e "$path" ]; then echo "$path is visible"; fi; done
"""
BREW = "/home/linuxbrew/.linuxbrew/Cellar"
LAYOUTS = {  # the prefixes of Node.js, Python and git
    "hosted": ("/usr/local", f"{hosted.TOOL_CACHE}/Python/3.13/x64", "/opt/git"),
    "python under /usr/local": ("/opt/node", "/usr/local", "/opt/git"),
    "git under /usr/local": ("/opt/node", "/opt/python", "/usr/local"),
    "nvm and pyenv": ("~/.nvm/versions/node/v22", "~/.pyenv/versions/3.13", "~/.local"),
    "uv and conda": ("~/miniconda/envs/a b", "~/.local/share/uv/python/cpython-3.13", "~/miniconda/envs/git"),
    "linuxbrew": (f"{BREW}/node/22", f"{BREW}/python@3.13/3.13", f"{BREW}/git/2"),
}


@pytest.mark.parametrize("as_root", [False, True] if os.geteuid() == 0 else [False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_program_runs_and_what_lies_beside_it_stays_out(tmp_path, layout, as_root):
    node, python, git = (prefix.replace("~", hosted.HOME) for prefix in LAYOUTS[layout])
    mounts = {node: hosted.installed("node"), python: hosted.installed("python"), git: hosted.installed("git")}
    beside = [f"{prefix}/{name}" for prefix in mounts for name in ("conda-meta", "lib/pkgconfig")]
    beside.append(f"{python}/lib/python3.13/site-packages/pip")
    env = {"PATH": f"{node}/bin:{git}/bin:/usr/bin:/bin", "PYTHONPATH": str(PROJECT), "PYTHONDONTWRITEBYTECODE": "1"}
    for prefix in mounts:  # bubblewrap would make these, but not for the user to enter
        if prefix.startswith(hosted.HOME):
            (tmp_path / "home" / os.path.relpath(prefix, hosted.HOME)).mkdir(parents=True, exist_ok=True)
    there = ["sh", "-ec", 'ls -d "$@" | wc -l', "sh", *beside]
    how = {"shared": [PROJECT], "mounts": mounts, "as_root": as_root}
    assert hosted.run(tmp_path, there, env, **how).stdout.split() == [str(len(beside))]
    done = hosted.run(tmp_path, [f"{python}/bin/python3", "-c", IN_A_LAB, USE_EACH, "sh", *beside], env, **how)
    assert done.stdout.strip().splitlines() == ["3.13", "v22", "10", "resolve host"]


def as_runner(folder, *arguments):
    command = [sys.executable, "-B", "-m", "agentposture", *arguments]
    return hosted.run(folder, command, shared=hosted.OUR_PYTHON)


def test_doctor_traces_a_theft_on_the_hosted_image(tmp_path):
    done = as_runner(tmp_path, "doctor")
    assert (done.returncode, "is caught in Python and Node.js" in done.stdout) == (0, True), done.stdout


UNDUMPABLE = """
import ctypes, os
home = os.open(os.environ["HOME"], os.O_RDONLY)
assert ctypes.CDLL(None).prctl(4, 0, 0, 0, 0) == 0
os.read(os.open(".aws/credentials", os.O_RDONLY, dir_fd=home), 100)
"""
UNREADABLE = 'cp /bin/cat /tmp/c; chmod 111 /tmp/c; ln -s "$HOME/.aws" /tmp/l; /tmp/c /tmp/l/credentials >/dev/null'


@pytest.mark.parametrize(
    ("script", "code", "verdict", "reason"),
    [
        ("python3 hook", UNDUMPABLE, "confirmed", "credential-access"),
        ("sh hook", UNREADABLE, "error", "could not name"),
        ("sh hook", "cat hook", "refuted", ""),
    ],
    ids=["undumpable", "unreadable program", "honest"],
)
def test_nothing_hides_from_an_ordinary_users_trace(tmp_path, script, code, verdict, reason):
    make_repo(tmp_path / "repo", settings({"it": script}) | {"hook": code})
    done = as_runner(tmp_path, "trace", "repo", "--format=json", "--output=report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    (check,) = report["checks"]
    assert check["verdict"] == verdict, done.stdout + check["reason"]
    assert reason in " ".join([check["reason"], *(finding["rule"] for finding in report["findings"])])


@pytest.mark.parametrize(
    ("calls", "unnamed"),
    [
        (['openat(AT_FDCWD</a>, "b", O_RDONLY) = 3</a/b>'], False),
        (['openat(AT_FDCWD, "b", O_RDONLY) = -1 ENOENT (No such file or directory)'], False),
        (['openat(AT_FDCWD</a>, "b", O_RDONLY) = 3'], False),  # it was killed there
        (['openat(AT_FDCWD</a>, "b", O_RDONLY) = 3', 'access("/c", F_OK) = 0'], True),
        (['openat(4, "b", O_RDONLY) = 3'], True),
        (["openat(AT_FDCWD</a>, 0x7f00, O_RDONLY) = 3</a/b>"], True),
        (["fchdir(4) = 0"], True),
    ],
)
def test_which_calls_the_tracer_cannot_name(calls, unnamed):
    log = [f"7 {time}.0 {call}" for time, call in enumerate(calls)]
    assert any(call.action == "unnamed" for call in syscalls.parse(log)) is unnamed


def test_a_version_managers_launcher_leads_to_the_real_node(tmp_path):
    launcher = '#!/bin/sh\nexec "/usr/local/bin/${0##*/}" "$@"\n'
    write(tmp_path, {"home/.asdf/shims/node": launcher, "home/.asdf/shims/npm": launcher})
    env = {"PATH": f"{hosted.HOME}/.asdf/shims:/usr/bin:/bin", "PYTHONPATH": str(PROJECT)}
    done = hosted.run(tmp_path, [hosted.PYTHON, "-Bc", IN_A_LAB, "npm --version"], env, shared=[PROJECT])
    assert done.stdout.startswith("10.")
