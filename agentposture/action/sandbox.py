"""Decides whether labs may start on this runner, and readies it for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from agentposture.action import runner
from agentposture.core.model import Failure

_PROGRAMS = {"bubblewrap": "bwrap", "strace": "strace", "ripgrep": "rg"}  # by package
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def refusal() -> str:
    """Why no lab will start; empty if one may."""
    if runner.event_name() in runner.PRIVILEGED_EVENTS:
        return (
            f"no lab starts under {runner.event_name()}, which could run a stranger's code beside this repository's "
            "secrets and write token; use pull_request, where forks can upload too"
        )
    if sys.platform != "linux":
        return "the lab needs Linux; use an Ubuntu runner for this check"
    return ""


def make_ready() -> None:
    """Changes only a machine that GitHub will throw away, and only where it lacks something.

    Whatever still stops a lab is reported by each stage, with its remedy.
    """
    if os.environ.get("RUNNER_ENVIRONMENT") != "github-hosted":
        return
    if missing := [package for package, program in _PROGRAMS.items() if not shutil.which(program)]:
        install = ("apt-get", "install", "--yes", "--quiet", "--no-install-recommends", *missing)
        if not _as_root(*install):  # the image's package lists may be out of date
            _as_root("apt-get", "update", "--quiet")
            _as_root(*install)
    if _works():
        return
    if shutil.which("bwrap") and _APPARMOR.is_file() and _APPARMOR.read_text().strip() == "1":
        _as_root("sysctl", "-w", f"kernel.{_APPARMOR.name}=0")


def _works() -> bool:
    from agentposture.lab.sandbox import require

    try:
        require()
    except Failure:
        return False
    return True


def _as_root(*command: str) -> bool:
    argv = list(command) if os.getuid() == 0 else ["sudo", "--non-interactive", *command]
    print("The lab is not ready yet. Running:", *argv, flush=True)
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, check=False).returncode == 0
    except OSError:
        return False
