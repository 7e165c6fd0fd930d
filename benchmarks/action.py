"""What the Action's job costs on a pull request that edits only the README, beside a job that runs everything.

Each job is the real action.yml under act, on a new stand-in for GitHub's hosted image. Needs `scripts/setup --tests`.
Exits 1 if a target is missed.
"""

import argparse
import select
import shutil
import socket
import socketserver
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from change import ten_hooks

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.action import propose, use_action
from tests.support.repos import commit, git

MOST_MB = 25
MOST_TIME = 0.15


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTPS proxy, which is there only to count what pip, npm and the model hub's client receive."""

    def handle(self):
        host, _, port = self.rfile.readline().split()[1].decode().rpartition(":")
        while self.rfile.readline().strip():
            pass
        with suppress(OSError), socket.create_connection((host, int(port))) as remote:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                source = select.select([remote, self.connection], [], [])[0][0]
                data = source.recv(1 << 18)
                if not data:
                    return
                if source is remote:
                    self.server.received.append(len(data))
                    self.connection.sendall(data)
                else:
                    remote.sendall(data)


@contextmanager
def counting_proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.received = True, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", server.received
        finally:
            server.shutdown()


def job(name, folder, **event):
    """Its seconds, the megabytes from the network and from GitHub's cache, and its result."""
    with counting_proxy() as (proxy, received):
        started = time.perf_counter()
        env = {"https_proxy": proxy, "no_proxy": "127.0.0.1"}
        result = use_action(folder, {"fail-on": "never"}, env=env, **event)
        seconds = time.perf_counter() - started
    if not result.passed:
        sys.exit(f"{name} failed: {result.log[-3000:]}")
    record = result.record / "restored"
    restored = record.read_text().split()[1::2] if record.exists() else []
    megabytes = (sum(received) + sum(map(int, restored))) / 1e6
    print(
        f"{name:28}{seconds:7.1f} s{megabytes:8.1f} MB   restored: {', '.join(result.cached('restored')) or 'nothing'}"
    )
    return seconds, megabytes, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", nargs="?", type=Path, help="a clone (default: a typical one with ten hooks)")
    repository = parser.parse_args().repository
    with tempfile.TemporaryDirectory() as temporary:
        push, change = Path(temporary, "push"), Path(temporary, "change")
        (push / "origin").mkdir(parents=True)
        if repository:
            git(push, "clone", "--no-local", repository.resolve(), "origin")
        else:
            ten_hooks(push / "origin")
        git(push / "origin", "switch", "--force-create", "main")
        shutil.copytree(commit(push / "origin", {}), change / "origin", symlinks=True)
        everything = job("a push that runs everything", push)[0]
        (push / "store").rename(change / "store")
        seconds, megabytes, result = job("README only", change, **propose(change / "origin", {"README.md": "New.\n"}))
        restored = result.cached("restored")
    print(f"README only / everything: {seconds / everything:.2f} (target {MOST_TIME}); at most {MOST_MB} MB")
    return int(restored != ["results"] or megabytes > MOST_MB or seconds / everything > MOST_TIME)


if __name__ == "__main__":
    sys.exit(main())
