"""The large downloads, which the Action fetches only once a stage needs them. Elsewhere none of this does anything."""

import importlib
import subprocess
import sys
import threading
from pathlib import Path
from typing import Literal

from agentposture.core.model import Failure

Download = Literal["agents", "encoder"]
# What the Action has not yet restored from its cache. Only a step of its own can do that, so the audit must stop.
withheld: set[Download] = set()
# Python packages: the MCP SDK and cryptography, which only a running lab uses, and two of the optional extras.
Group = Literal["lab", "learned", "model"]
# The Action's installer leaves each group's pins here, in place of its packages.
_PINS = Path(sys.prefix, "put-off")
_installing = threading.Lock()


class Wanted(BaseException):
    """Ends the audit. It is no Exception, which a stage would report as its own failure."""

    def __init__(self, download: Download) -> None:
        self.download = download


def claim(download: Download) -> None:
    """Called before a download is used. Stops the audit if the Action must restore it first."""
    if download in withheld:
        raise Wanted(download)


def is_put_off(group: Group) -> bool:
    return (_PINS / f"{group}.txt").is_file()


def install(group: Group) -> None:
    """Installs these packages, if the Action put that off."""
    with _installing:
        if not is_put_off(group):
            return
        pins = _PINS / f"{group}.txt"
        pip = [sys.executable, "-I", "-m", "pip", "--disable-pip-version-check", "--quiet", "install"]
        exactly = ["--require-hashes", "--no-deps", "--only-binary=:all:", "--no-compile", "--no-input"]
        done = subprocess.run([*pip, *exactly, "--requirement", str(pins)], capture_output=True, text=True, check=False)
        if done.returncode:
            raise Failure(f"pip could not install {pins}: {done.stderr.strip()[-400:]}")
        pins.unlink(missing_ok=True)
        importlib.invalidate_caches()
