"""Chooses releases of agents and installs them into the cache."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentposture.agents import AGENTS, VSCODE, vscode
from agentposture.agents.adapter import AGENT, CPU, Agent
from agentposture.core.model import Check, Failure, Inventory, vendor_of
from agentposture.lab import cache, download, host, parallel

_VERSION = re.compile(r"\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?")


class Lacking(Failure):
    """This machine lacks a program that one agent needs, and that agentposture does not install."""


@dataclass(frozen=True)
class Release:
    agent: Agent
    version: str
    lock: str | None  # the pinned package-lock.json; another version has only the registry's own hashes

    def __str__(self) -> str:
        return f"{self.agent.id} {self.version}"

    @property
    def spec(self) -> str:
        return f"{self.agent.id}@{self.version}"

    @property
    def cache_name(self) -> str:
        return cache_name(self.agent.id, self.version, self.lock)


@dataclass(frozen=True)
class Installed:
    agent: Agent
    version: str
    folder: Path
    program: tuple[str, ...]  # as a lab sees it
    runtime: Mapping[str, Path] = field(default_factory=dict)  # further files of the host's that it needs

    @property
    def mounts(self) -> dict[str, Path]:
        return {AGENT: self.folder, **self.runtime}


def pin(name: str) -> str:
    return (Path(__file__).with_name("pins") / f"{name}.json").read_text()


def cache_name(name: str, version: str, lock: str | None) -> str:
    digest = f"-{hashlib.sha256(lock.encode()).hexdigest()[:8]}" if lock else ""
    return f"agents/{name}-{version}{digest}"


def choose(specs: Sequence[str] = (), inventory: Inventory | None = None) -> list[Release]:
    """Each spec is AGENT, AGENT@VERSION, AGENT@latest or `all`.

    None at all means the agents that run by default, and those with files of their own in the inventory.
    """
    here = [agent for agent in AGENTS.values() if CPU in agent.cpus]
    if not specs:
        owners = {surface.owner for surface in inventory.surfaces if surface.standing == "live"} if inventory else ()
        specs = [agent.id for agent in here if agent.by_default or vendor_of(agent.id) in owners]
    elif "all" in specs:
        named_specs = [spec for spec in specs if spec != "all"]
        named = {_agent(spec).id for spec in named_specs}
        specs = [agent.id for agent in here if agent.id not in named] + named_specs
    releases: dict[str, Release] = {}
    for spec in specs:
        release = _release(spec)
        if releases.setdefault(release.agent.id, release) != release:
            raise Failure(f"two versions of {release.agent.id} are named; run one at a time")
    return list(releases.values())


def _agent(spec: str) -> Agent:
    """Where only an editor's CLI can run, the editor's name is short for that."""
    name = spec.partition("@")[0]
    for agent in (*AGENTS.values(), VSCODE):
        if name in (agent.id, vendor_of(agent.id)):
            return agent
    raise Failure(f"unknown agent {name!r}; choose from {', '.join(AGENTS)}, {VSCODE.id}")


def _release(spec: str) -> Release:
    name, _, version = spec.partition("@")
    agent = _agent(spec)
    if agent.is_editor:
        if version:
            raise Failure(f"{spec!r}: {name} takes no version, since the code-server on PATH is what runs")
        on_host = vscode.code_server()
        return Release(agent, on_host.version if on_host else "", None)
    lock = pin(agent.id)
    pinned = json.loads(lock)["packages"][""]["dependencies"][agent.package]
    if version == "latest":
        version = download.npm_latest(agent.package)
    if version in ("", pinned):
        return Release(agent, pinned, lock)
    if not _VERSION.fullmatch(version):  # npm would take a URL, a path or another package's name here
        raise Failure(f"{spec!r} names no exact version; write it like {name}@{pinned}")
    return Release(agent, version, None)


def install(
    release: Release, offline: bool = False, progress: Callable[[str], None] = lambda message: None
) -> Installed:
    """Returns at once if the cache holds it unaltered."""
    if release.agent.is_editor:
        return _editor(release)
    node = node_for(release)

    def build(folder: Path) -> None:
        progress(f"installing {release}")
        if release.lock:
            download.npm_install_locked(folder, release.lock)
        else:
            download.npm_install(folder, {release.agent.package: release.version})
        cache.open_to_labs(folder)
        release.agent.unpack(folder, _program(release.agent, folder, node))

    if offline and not cache.intact(release.cache_name):
        remedy = f"agentposture agents install {release.spec}"
        raise Failure(f"{release} is missing from the cache or was altered, and --offline is set. Run: {remedy}")
    try:
        folder = cache.entry(release.cache_name, build)
        runtime = host.mounts_for(node) if release.agent.oldest_node else {}
        return Installed(release.agent, release.version, folder, _program(release.agent, folder, node), runtime)
    except Failure as failure:
        raise Failure(f"cannot install {release}: {failure}") from failure


def install_each(
    releases: Sequence[Release], check: str, offline: bool, progress: Callable[[str], None], editors: bool = False
) -> list[Installed | Check]:
    """One that cannot be installed becomes a check that ended in error, and the others go on."""

    def attempt(release: Release) -> Installed | Check:
        if release.agent.is_editor and not editors:
            reason = "It has no model without an account, so only `bleed` and `conform` can run it"
            return Check(check, release.agent.id, "skipped", reason, release.version or None)
        try:
            return install(release, offline, progress)
        except Lacking as lack:
            return Check(check, release.agent.id, "skipped", str(lack), release.version or None)
        except Failure as failure:
            return Check(check, release.agent.id, "error", str(failure), release.version)

    return parallel.each(attempt, releases)


def prune(everything: bool = False) -> int:
    """Empties the cache, but for the pinned releases. Returns the bytes that were freed."""
    return cache.prune(keep=() if everything else [release.cache_name for release in choose(["all"])])


def _editor(release: Release) -> Installed:
    code_server, chromium = vscode.code_server(), vscode.chromium()
    if not code_server:
        remedy = "Run: micromamba create -p DIR -c conda-forge code-server, and add DIR/bin to the end of PATH"
        raise Lacking(f"VS Code needs code-server. {remedy}")
    if not chromium:
        raise Lacking("VS Code needs Chromium or Chrome on PATH, not as a snap. Run: sudo apt-get install chromium")
    runtime = {vscode.BROWSER: chromium.parent, **host.mounts_for(code_server.node)}
    program = (f"{vscode.BROWSER}/{chromium.name}", *code_server.program)  # the browser, then what it shows
    return Installed(release.agent, code_server.version, code_server.folder, program, runtime)


def node_for(release: Release) -> str:
    oldest = release.agent.oldest_node
    if not oldest:
        return "node"
    if program := host.node_from(oldest):
        return program
    raise Lacking(f"{release} needs Node.js {oldest} or newer. Put one anywhere on PATH, from https://nodejs.org")


def _program(agent: Agent, folder: Path, node: str) -> tuple[str, ...]:
    for pattern in agent.programs:
        for file in sorted((folder / "node_modules").glob(pattern)):
            path = f"{AGENT}/{file.relative_to(folder)}"
            if file.suffix not in (".js", ".mjs"):
                return (path,)
            if not host.node():
                raise Failure(f"node is not installed. {host.INSTALL_NODE}")
            return (node, path)
    # npm passes over a platform package that it cannot fetch or unpack, and still exits 0.
    causes = f"the registry has it for this platform, and that there is room in {cache.root()}"
    raise Failure(f"npm did not deliver {agent.programs[0]}; check that {causes}")
