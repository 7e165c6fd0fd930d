"""Runs a package manager on the host, before any lab starts. It fetches code and never executes it."""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentposture.core.model import Failure
from agentposture.lab import cache, host
from agentposture.lab.limits import MB, size
from agentposture.lab.parallel import Stopped, stopping

_SECONDS = 900
_SECONDS_BETWEEN_MEASUREMENTS = 2
_CAP = "AGENTPOSTURE_DOWNLOAD_MB"
_NOISE = r"npm warn|WARNING: Location|Log files were not written"
_REGISTRY_ONLY = tuple(f"--allow-{kind}=none" for kind in ("git", "remote", "file", "directory"))
# npm 10 runs a linked dependency's `prepare` script despite --ignore-scripts. With no shell and no git, none can.
_RUN_NOTHING = ("--ignore-scripts", f"--script-shell={os.devnull}", "--git=false")
# An older npm passes over the `allow` options, and follows a package's or a shrinkwrap's URLs and paths.
_STRICT_NPM = {
    "version": "11.19.1",
    "integrity": "sha512-ztsxKxt/kkIaAs+2i0GU6I+DRmUdrNasxTZKJe9TCdSjKxlhah/4r/hl5ygMD6XAg1qZ9c2TNomR4qgOydp10g==",
}
_TIDY = {"NODE_DISABLE_COMPILE_CACHE": "1"}  # or Node leaves that in the temporary folder


def run(argv: Sequence[str], folder: Path, env: Mapping[str, str] | None = None, fills: bool = True) -> str:
    """Runs in `folder`, never in the checkout, so only the user's own configuration chooses the registry.

    If it `fills` that folder, it is stopped at the cap on downloads.
    """
    name = "pip" if argv[0] == sys.executable else "npm"
    deadline = time.monotonic() + _SECONDS
    measured = time.monotonic()
    with subprocess.Popen(
        argv,
        cwd=folder,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            while not stopping.is_set() and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=0.2)
                    break
                if fills and time.monotonic() > measured + _SECONDS_BETWEEN_MEASUREMENTS:
                    _require_within_cap(folder)
                    measured = time.monotonic()
            else:
                if stopping.is_set():
                    raise Stopped
                raise Failure(f"{name} did not finish within {_SECONDS} s")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise Failure(f"{name} failed: {_cause(errors)}")
    if fills:
        _require_within_cap(folder)
    return output


def _cause(errors: str) -> str:
    lines = [line.removeprefix("npm error").strip() for line in errors.splitlines() if not re.search(_NOISE, line)]
    lines = [re.sub(r"(?<=yanked versions):.*", ".", line) for line in lines]  # the list would crowd out the cause
    return " ".join(filter(None, lines))[:400]


def _require_within_cap(folder: Path) -> None:
    cap = os.environ.get(_CAP, "2048")
    if not cap.isdecimal():
        raise Failure(f"{_CAP} should be a whole number, not {cap!r}")
    if size(folder) > int(cap) * MB:
        raise Failure(f"the download is larger than {cap} MB; {_CAP} raises that cap")


def npm_install(folder: Path, dependencies: Mapping[str, str], *options: str) -> None:
    """Install what the registry now offers for these names and version ranges, and nothing from anywhere else."""
    (folder / "package.json").write_text(json.dumps({"name": "pinned", "dependencies": dependencies}))
    _npm(strict_npm(), folder, "install", *options)


def npm_install_locked(folder: Path, lock: str) -> None:
    """Install exactly the content of a package-lock.json. npm rejects a tarball with another hash."""
    (folder / "package-lock.json").write_text(lock)
    (folder / "package.json").write_text(json.dumps(json.loads(lock)["packages"][""]))
    # Nothing else uses a pin's tarballs, and they would add nearly half to the cache.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        downloads = None if os.environ.get("AGENTPOSTURE_KEEP_DOWNLOADS") else Path(scratch)
        _npm([_users_npm()], folder, "ci", "--prefer-offline", downloads=downloads)


def npm_latest(package: str) -> str:
    with tempfile.TemporaryDirectory(prefix="agentposture-") as empty:
        Path(empty, "package.json").write_text("{}")
        return _npm([_users_npm()], Path(empty), "view", package, "version").strip()


def strict_npm() -> list[str]:
    """The user's npm if it is new enough to keep to the registry. Otherwise a pinned one, with the user's settings."""
    npm, version = _users_npm(), _STRICT_NPM["version"]
    if host.version_numbers(_ask(npm, "--version")) >= host.version_numbers(version):
        return [npm]
    packages = {"": {"name": "pinned", "dependencies": {"npm": version}}, "node_modules/npm": _STRICT_NPM}
    lock = json.dumps({"lockfileVersion": 3, "packages": packages})
    folder = cache.entry(f"tools/npm-{version}", lambda folder: npm_install_locked(folder, lock))
    settings = _ask(npm, "config", "get", "globalconfig")
    return [host.node() or "node", str(folder / "node_modules/npm/bin/npm-cli.js"), f"--globalconfig={settings}"]


def _users_npm() -> str:
    npm = shutil.which("npm")
    if not npm:
        raise Failure(f"npm is not installed. {host.INSTALL_NODE}")
    return npm


@functools.cache
def _ask(npm: str, *question: str) -> str:
    return run([npm, *question, "--no-update-notifier", "--logs-max=0"], Path("/"), _TIDY, fills=False).strip()


def _npm(npm: Sequence[str], folder: Path, *arguments: str, downloads: Path | None = None) -> str:
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--logs-max=0", "--omit-lockfile-registry-resolved")
    patience = ("--fetch-retries=1", "--fetch-retry-mintimeout=1000")
    # npm stops at the folder's own package.json. --prefix would do that too, but hides the machine's npmrc.
    places = (
        "--workspaces=false",
        "--global=false",
        "--location=project",
        f"--cache={downloads or cache.downloads('npm')}",
    )
    return run([*npm, *arguments, *_RUN_NOTHING, *_REGISTRY_ONLY, *quiet, *patience, *places], folder, _TIDY)
