"""Runs a lab under strace. `syscalls.py` reads the log.

strace is the sandbox's parent and writes to a file on the host, so the lab can see neither.
"""

import shutil
import subprocess
from functools import cache
from pathlib import Path

INSTALL = "sudo apt-get install strace"

_OPTIONS = (
    "--follow-forks",
    "--seccomp-bpf",  # for speed: only the traced calls stop a program
    "--pidns-translation",  # the lab numbers its processes differently
    "-qq",  # no lines about processes that attach or exit
    "-y",  # the path of each descriptor
    "-ttt",  # the time of each call, in seconds
    *("-s", "200"),  # the longest string that is printed whole
    "--signal=none",
    "--status=!unavailable",  # a filter on status keeps each call on one line
    "--trace=%file,fchdir,?fork,?vfork,clone,clone3,connect,sendto,sendmsg,sendmmsg,io_uring_setup,seccomp",
    "--verbose=execve,execveat,connect,sendto,sendmsg,sendmmsg,openat2",
    # Either would let a program open files where the tracer cannot see it.
    "--inject=io_uring_setup,seccomp:error=ENOSYS",
)


def problem() -> str:
    """Why nothing can be traced here, with the remedy; empty if it can."""
    program = shutil.which("strace")
    if not program:
        return f"tracing needs strace, which is not installed. Run: {INSTALL}"
    if cause := _failure(program):
        return f"strace cannot trace here ({cause}). It needs version 5.16, and a system that allows ptrace"
    return ""


def command(log: Path) -> list[str]:
    """What to put before the sandbox's own command."""
    # The sandbox dies with strace, and strace must die with us.
    setpriv = shutil.which("setpriv")
    tied = [setpriv, "--pdeathsig=KILL"] if setpriv else []
    return [*tied, shutil.which("strace") or "strace", *_OPTIONS, f"--output={log}"]


@cache
def _failure(program: str) -> str:
    probe = [program, *_OPTIONS, "--output=/dev/null", "/bin/true"]
    done = subprocess.run(probe, env={}, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 0:
        return ""
    return done.stderr.strip().partition("\n")[0] or "it failed"
