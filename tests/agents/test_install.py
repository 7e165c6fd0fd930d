"""Installs through the real npm, from a registry on loopback."""

import base64
import errno
import hashlib
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agentposture.agents import AGENTS
from agentposture.agents.install import Release, choose, install, pin
from agentposture.core.model import Failure
from agentposture.lab import cache, download
from tests.support.registries import keep_npm
from tests.support.repos import run_cli, write

pytestmark = pytest.mark.lab

PACKAGE = AGENTS["claude"].package


class Registry(ThreadingHTTPServer):
    def __init__(self, marker):
        super().__init__(("127.0.0.1", 0), Answer)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.downloads, self.asked, self.open = 0, threading.Event(), threading.Event()
        self.open.set()
        self.manifest = {"name": PACKAGE, "version": "0.0.1", "scripts": {"postinstall": f"touch {marker}"}}
        self.publish({"cli.js": "// genuine"})

    def publish(self, files):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for name, text in {"package.json": json.dumps(self.manifest), **files}.items():
                member = tarfile.TarInfo(f"package/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        self.tarball = buffer.getvalue()
        self.integrity = "sha512-" + base64.b64encode(hashlib.sha512(self.tarball).digest()).decode()

    def release(self):
        locked = {"version": "0.0.1", "integrity": self.integrity, "hasInstallScript": True}
        packages = {"": {"name": "pinned", "dependencies": {PACKAGE: "0.0.1"}}, f"node_modules/{PACKAGE}": locked}
        return Release(AGENTS["claude"], "0.0.1", json.dumps({"lockfileVersion": 3, "packages": packages}))

    def handle_error(self, *_):
        pass


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        if self.path.endswith(".tgz"):
            registry.downloads += 1
            registry.asked.set()
            registry.open.wait()
            body = registry.tarball
        else:
            version = registry.manifest | {
                "dist": {"tarball": f"{registry.url}/a.tgz", "integrity": registry.integrity}
            }
            body = json.dumps({"dist-tags": {"latest": "0.0.1"}, "versions": {"0.0.1": version}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    keep_npm(monkeypatch)
    with Registry(tmp_path / "script-ran") as server:
        monkeypatch.setenv("AGENTPOSTURE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("npm_config_registry", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


def program(installed):
    return installed.folder / "node_modules" / PACKAGE / "cli.js"


def leftovers():
    return [path.name for path in cache.root().glob("agents/*") if path.suffix != ".lock"]


@pytest.mark.parametrize("name", [*AGENTS, "skills"])
def test_a_pin_has_a_hash_for_every_package_and_no_address(name):
    packages = [entry for path, entry in json.loads(pin(name))["packages"].items() if path]
    assert packages
    assert all(entry["integrity"].startswith("sha512-") and "resolved" not in entry for entry in packages)


@pytest.mark.parametrize("spec", ["cursor", "claude@^2", "claude@https://a.invalid/x.tgz", "claude@npm:other@1.0.0"])
def test_only_a_known_agent_at_an_exact_version_can_be_chosen(spec):
    with pytest.raises(Failure, match=r"unknown agent|no exact version"):
        choose([spec])


def test_concurrent_installs_download_once_and_run_no_script(registry, tmp_path):
    with ThreadPoolExecutor() as pool:
        installs = list(pool.map(install, [registry.release()] * 3))
    assert {program(installed).read_text() for installed in installs} == {"// genuine"}
    assert registry.downloads == 1
    assert not (tmp_path / "script-ran").exists()


def test_a_tarball_that_differs_from_its_pin_is_refused(registry):
    release = registry.release()
    registry.publish({"cli.js": "// swapped"})
    with pytest.raises(Failure, match="EINTEGRITY"):
        install(release)
    assert leftovers() == []


def test_an_altered_install_is_refused_offline_and_otherwise_replaced(registry):
    release = registry.release()
    path = program(install(release))
    assert install(release, offline=True)
    before = path.stat()
    path.write_text("// altered")  # the same size, and below the same dates
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(Failure, match=r"agents install claude@0\.0\.1"):
        install(release, offline=True)
    assert program(install(release)).read_text() == "// genuine"


def test_a_pins_tarballs_are_kept_only_on_request(registry, monkeypatch):
    folder = install(registry.release()).folder
    assert sorted(path.name for path in folder.iterdir()) == ["node_modules", "package-lock.json", "package.json"]
    assert not (cache.root() / "npm").exists()
    monkeypatch.setenv("AGENTPOSTURE_KEEP_DOWNLOADS", "1")
    for _ in range(2):
        (folder / "package.json").unlink()
        install(registry.release())
    assert registry.downloads == 2


def test_a_download_beyond_the_cap_is_not_kept(registry, monkeypatch):
    registry.publish({"cli.js": " " * 2**21})
    monkeypatch.setenv("AGENTPOSTURE_DOWNLOAD_MB", "1")
    with pytest.raises(Failure, match="larger than 1 MB; AGENTPOSTURE_DOWNLOAD_MB"):
        install(registry.release())
    assert leftovers() == []


def test_prune_keeps_the_pins_and_whatever_is_not_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTPOSTURE_CACHE", str(tmp_path))
    names = [choose(["factory"])[0].cache_name, "agents/codex-0.22.0", "servers/npm-docs-1.0.0-0"]
    for name in names:
        cache.entry(name, lambda folder: (folder / "program").write_bytes(os.urandom(10**6)))
    write(cache.downloads("npm"), {"_cacache/tarball": ""})
    theirs = ["agents/mine/notes", "agents/uv/notes", "agents/uv.lock", "pip/http/wheel", "servers/web/notes"]
    write(tmp_path, dict.fromkeys(theirs, "theirs") | {"servers/web.lock": "", "agents/codex-0.22.0.partial/half": ""})
    assert run_cli("agents", "prune").stdout.startswith("Freed 2 MB")
    assert [cache.intact(name) for name in names] == [True, False, False]
    assert run_cli("agents", "prune", "--all").stdout.startswith("Freed 1 MB")
    left = [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size]
    assert sorted(left) == sorted(tmp_path / name for name in theirs)
    assert not (tmp_path / "npm/_cacache").exists() and not (tmp_path / "agents/codex-0.22.0.partial").exists()


def test_a_package_without_its_program_is_not_kept(registry):
    registry.publish({})
    with pytest.raises(Failure, match="npm did not deliver"):
        install(registry.release())
    assert leftovers() == []


def test_an_unreachable_registry_exits_2(registry):
    registry.shutdown()
    registry.server_close()
    result = run_cli("agents", "install", "claude@0.0.1")
    assert result.returncode == 2
    assert "cannot install claude 0.0.1" in result.stderr
    assert "ECONNREFUSED" in result.stderr
    assert leftovers() == []


def test_a_full_disk_leaves_no_entry(registry):
    def build(folder):
        (folder / "half").touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(Failure, match="No space left on device"):
        cache.entry("agents/full", build)
    assert leftovers() == []


def test_an_interrupted_install_leaves_nothing_and_the_next_one_works(registry, tmp_path, monkeypatch):
    if len(npm := download.strict_npm()) > 1:  # the machine's is old, and another process would ask us for a newer one
        write(tmp_path, {"bin/npm": f'#!/bin/sh\nexec {shlex.join(npm)} "$@"\n'})
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    registry.open.clear()
    checkout = write(tmp_path / "checkout", {".npmrc": "@anthropic-ai:registry=https://registry.invalid"})
    with subprocess.Popen([sys.executable, "-m", "agentposture", "agents", "install", "claude@0.0.1"]) as process:
        assert registry.asked.wait(120)
        process.send_signal(signal.SIGTERM)
    assert process.returncode != 0
    assert leftovers() == []
    assert "not installed" in run_cli("agents", "list", "claude@0.0.1").stdout
    registry.open.set()
    result = run_cli("agents", "install", "claude@latest", cwd=checkout)
    assert (result.returncode, result.stdout.split()) == (0, ["claude", "0.0.1", PACKAGE, "installed"])
