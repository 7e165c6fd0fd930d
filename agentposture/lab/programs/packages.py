"""Fetches a command's packages into the cache, from the user's own registry, running none of their code."""

import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from agentposture.core.model import Failure, Inconclusive
from agentposture.lab import cache, download
from agentposture.lab.programs.needs import Unmet

# Whatever else a package manager accepts here names a path, a URL, a repository or an option.
# This is stricter than PEP 508, whose `===` admits text that pip would take for a path.
_NAME = {
    "npm": r"(?:@\w[\w.-]*/)?\w[\w.-]*",
    "pypi": r"[A-Za-z0-9][\w.-]*(?:\[[\w.,\- ]*\])?",
}
_RANGE = {
    "npm": r"(?:[\w^~<>=*][\w.^~<>=*|+ -]*)?",
    "pypi": r"(?:[<>=!~][\w.<>=!~*+, -]*)?(?:;[\w.<>=!~'\"() -]*)?",
}
_ARCHIVE = r"(?i)\.(?:whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma)\b"
_EXACT = {"npm": r"\d+\.\d+\.\d+(?:-[\w.-]+)?", "pypi": r"==\d[\w.!+]*"}
_UNREACHABLE = r"Retrying|ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|timed out|\bE5\d\d\b|ENOSPC|No space|did not finish"
_YANKED = r"yanked versions.*from versions: none"
_UNAVAILABLE = (
    r"E40[134]|ETARGET|EALLOW|EINVALIDLOCATION|EBADPLATFORM|ERESOLVE"
    r"|No matching|Could not find|conflict|not installed|wheels"
)
# `--only-binary` does not cover a dependency that names a URL, and no option does. So one is refused before pip
# contacts its host; and should a later pip get round that, building or cloning it would still need a subprocess.
# uv is no way out: it reads neither pip.conf nor PIP_INDEX_URL, so it would pass over the user's registry.
_PIP = """
import runpy, sys
def refuse(event, arguments):
    if event == "subprocess.Popen" and "keyring" not in str(arguments[0]):
        raise PermissionError("only wheels are installed")
sys.addaudithook(refuse)
from pip._internal.exceptions import InstallationError
from pip._internal.req.req_install import InstallRequirement
plain = InstallRequirement.__init__
def from_the_index(self, req, *arguments, **options):
    if req is not None and req.url:
        raise InstallationError(f"{req.name} comes from a URL, and only the registry's wheels are installed")
    plain(self, req, *arguments, **options)
InstallRequirement.__init__ = from_the_index
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


class Requirement(NamedTuple):
    name: str  # on PyPI, with its extras
    range: str = ""


class Registry:
    """npm or PyPI, as the user has set them up."""

    def __init__(self, ecosystem: str, offline: bool) -> None:
        self.ecosystem, self._offline = ecosystem, offline

    def accepts(self, wanted: Requirement) -> bool:
        plain = re.fullmatch(_NAME[self.ecosystem], wanted.name, re.ASCII) and not re.search(_ARCHIVE, " ".join(wanted))
        return bool(plain and re.fullmatch(_RANGE[self.ecosystem], wanted.range, re.ASCII))

    def resolve(self, wanted: Requirement) -> Requirement:
        """The exact version that an agent would get today; offline, the one that it would have got last time."""
        self._admit([wanted])
        if re.fullmatch(_EXACT[self.ecosystem], wanted.range):
            return wanted
        memo = cache.root() / f"{self._entry([wanted])}.resolved"
        if self._offline:
            with suppress(OSError, ValueError):
                return wanted._replace(range=memo.read_text())
            raise _not_cached(wanted)
        with _explained(wanted), tempfile.TemporaryDirectory(prefix="agentposture-") as empty:
            exact = (_npm_newest if self.ecosystem == "npm" else _pypi_newest)(wanted, Path(empty))
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(exact)
        return wanted._replace(range=exact)

    def install(self, wanted: Sequence[Requirement]) -> Path:
        """A folder that holds the packages: `node_modules` or `site-packages`."""
        self._admit(wanted)
        entry = self._entry(wanted)
        if self._offline and not cache.intact(entry):
            raise _not_cached(wanted[0])
        with _explained(wanted[0]):
            if self.ecosystem == "npm":
                return cache.entry(entry, lambda folder: download.npm_install(folder, dict(wanted))) / "node_modules"
            return cache.entry(entry, lambda folder: _install_wheels(wanted, folder)) / "site-packages"

    def _admit(self, wanted: Sequence[Requirement]) -> None:
        for requirement in wanted:
            if not self.accepts(requirement):
                raise Inconclusive(
                    f"`{' '.join(requirement)}` is not a plain package of the registry; name a released version"
                )

    def _entry(self, wanted: Sequence[Requirement]) -> str:
        digest = hashlib.sha256(json.dumps([sorted(wanted), sys.implementation.cache_tag]).encode()).hexdigest()
        label = re.sub(r"[^\w.]+", "-", " ".join(wanted[0])).strip("-")[:80]
        return f"servers/{self.ecosystem}-{label}-{digest[:16]}"


def _not_cached(wanted: Requirement) -> Inconclusive:
    return Inconclusive(f"{wanted.name} is not in the cache, or was altered there; run once without --offline")


@contextmanager
def _explained(wanted: Requirement) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if re.search(_YANKED, str(failure)):
            raise Unmet(
                f"{wanted.name} has been withdrawn: its publisher yanked every release", "replace it"
            ) from failure
        if re.search(_UNAVAILABLE, str(failure)) and not re.search(_UNREACHABLE, str(failure)):
            reason = f"your registry cannot supply {wanted.name} without running or cloning code"
            raise Unmet(reason, "point npm or pip at one that can", str(failure)) from failure
        raise Inconclusive(f"cannot fetch {wanted.name}: {failure}", "error") from failure


def _npm_newest(wanted: Requirement, folder: Path) -> str:
    """npm's own choice, which prefers the `latest` tag and a version that this Node.js can run."""
    download.npm_install(folder, {wanted.name: wanted.range or "*"}, "--package-lock-only", "--prefer-online")
    lock = json.loads((folder / "package-lock.json").read_text())
    return str(lock["packages"][f"node_modules/{wanted.name}"]["version"])


def _pypi_newest(wanted: Requirement, folder: Path) -> str:
    return f"=={_pip([wanted], folder, '--dry-run', '--no-deps')[0]['metadata']['version']}"


def _install_wheels(wanted: Sequence[Requirement], folder: Path) -> None:
    for item in _pip(wanted, folder, "--target=site-packages"):
        if item["is_direct"]:
            raise Failure(f"{item['metadata']['name']} comes from a URL, and only the registry's wheels are installed")


def _pip(wanted: Sequence[Requirement], folder: Path, *options: str) -> list[Mapping[str, Any]]:
    scratch = folder / "tmp"  # so that an interrupted pip leaves nothing elsewhere
    scratch.mkdir()
    quiet = ("--quiet", "--no-input", "--disable-pip-version-check", "--root-user-action=ignore", "--retries=1")
    safe = ("--only-binary=:all:", "--ignore-installed", "--no-user", f"--cache-dir={cache.downloads('pip')}")
    arguments = ("install", *safe, *quiet, *options, "--report=tmp/report.json", "--", *map("".join, wanted))
    download.run([sys.executable, "-P", "-c", _PIP, *arguments], folder, {"TMPDIR": str(scratch)})
    report = json.loads((scratch / "report.json").read_text())
    shutil.rmtree(scratch)
    return list(report["install"])
