"""The lab: a fresh HOME and workspace, and the bubblewrap sandbox around them."""

import hashlib
import os
import random
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Self

from agentposture.core.model import Failure
from agentposture.lab import host
from agentposture.lab.inside.canary import PORT
from agentposture.lab.layout import (
    BIN,
    CANARY,
    ENTRY,
    ENVIRONMENT,
    HOME,
    HOST_NAME,
    ROOT_CERTIFICATE,
    USER,
    WORK,
    WORKSPACE,
)
from agentposture.lab.limits import MEMORY_FOLDER_SIZE, MEMORY_FOLDERS, Gauge, Limits, size
from agentposture.lab.process import Exit, Process, Serve
from agentposture.lab.walk import walk
from agentposture.repo import Tree

if TYPE_CHECKING:
    from agentposture.lab.watch import Watch

_SPARE_UIDS = range(60578, 61184)  # assigned by neither Debian nor systemd
# Enough for git to see a repository, without the cost of indexing one.
_EMPTY_GIT = {".git/HEAD": "ref: refs/heads/main\n", ".git/objects/info/packs": "", ".git/refs/.keep": ""}


class Lab:
    """Each command gets its own processes, network and /tmp. HOME and the workspace last until the lab closes.

    `mounts` maps a path inside to a host path, shown read-only. `writable` adds further empty folders.
    With `as_root`, an ordinary user's mounts look root-owned, as machine-wide config must; no privilege comes with it.
    A `bare` lab has no canary, and so no file that is the same in every run.
    """

    def __init__(
        self,
        mounts: Mapping[str, Path] | None = None,
        writable: Iterable[str] = (),
        as_root: bool = False,
        bare: bool = False,
    ) -> None:
        self._bare = bare
        self._bubblewrap = host.bubblewrap()
        self._mounts = dict(mounts or {})
        self._writable = (HOME, WORK, *writable)
        # Root inside a sandbox still owns the host's devices and is exempt from the process limit.
        self._uid = random.choice(_SPARE_UIDS) if os.geteuid() == 0 else None
        self._settled_size: int | None = None
        self._shown_uid = self._uid or (0 if as_root else 1000)

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix="agentposture-lab-")).resolve()
        try:
            self._furnish()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            remove(self._folder)
        finally:
            remove(self._folder)  # again, in case an interruption cut the first attempt short

    @property
    def home(self) -> Path:
        return self.outside(HOME)

    @property
    def workspace(self) -> Path:
        return self.outside(WORKSPACE)

    def outside(self, path: str) -> Path:
        """The host's path for one inside. Links made in the lab cannot lead it elsewhere."""
        root = self._folder / "root"
        real = Path(os.path.realpath(root / path.lstrip("/")))
        # At a loop, realpath gives up and leaves the links after it as they are.
        if not real.is_relative_to(root) or os.path.realpath(real) != str(real):
            raise Failure(f"{path} leads out of the lab")
        return real

    def write(self, folder: str, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.outside(f"{folder}/{name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_fifo():  # opening it would wait for ever
                path.unlink()
            path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
            self.hand_over(path)

    def mount(self, mounts: Mapping[str, Path]) -> None:
        """For the runs that follow."""
        self._mounts |= mounts

    def settle(self) -> None:
        """From now on the workspace changes only through `write` and `hand_over`, so no run has to walk it first."""
        self._hand_over_all(self._writable)
        self._settled_size = size(self._folder)

    def hand_over(self, path: Path) -> None:
        """Gives a file that we made, and the folders on the way to it, to the lab's user."""
        if self._uid is None or self._settled_size is None:
            return
        while path.is_relative_to(self._folder / f"root{WORK}") and path.lstat().st_uid != self._uid:
            os.lchown(path, self._uid, self._uid)
            path = path.parent

    def renew_home(self, files: Mapping[str, str]) -> None:
        """A HOME that holds only these, each private. Being new, it has no link that could lead a write elsewhere."""
        home = self.home
        remove(home)
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            with open(os.open(home / name, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                file.write(text)

    def snapshot(self, folder: str) -> dict[str, str]:
        """A digest of each file and link under a folder, to compare before and after."""
        top = self.outside(folder)
        digests = {}
        for name, status in walk(top):
            path, mode = Path(name), status.st_mode
            if stat.S_ISLNK(mode):
                digests[str(path.relative_to(top))] = f"-> {os.readlink(path)}"
            elif stat.S_ISREG(mode) and os.access(path, os.R_OK):
                with path.open("rb") as file:
                    digests[str(path.relative_to(top))] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests

    def copy_repository(self, tree: Tree) -> None:
        """A scratch copy in which nothing is tracked. `git_init` adds the files, for an agent that cares."""
        tree.copy_to(self.workspace)
        self.write(WORKSPACE, _EMPTY_GIT)

    def git_init(self, folder: str = WORKSPACE, untracked: Iterable[str] = ()) -> None:
        """Agents tell a repository from a folder, and a tracked file from one that is not."""
        script = 'git init -q --template= && git -c core.looseCompression=0 add -Af -- . "$@"'
        left_out = [f":(exclude,literal){path}" for path in untracked]
        if problem := self.run(["sh", "-c", script, "sh", *left_out], cwd=folder).problem:
            raise Failure(f"git in the lab {problem}")

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        cwd: str = WORKSPACE,
        limits: Limits | None = None,
        serve: Serve | None = None,
        watch: "Watch | None" = None,
        stdin: str = "",
    ) -> Exit:
        """Run a command to its end. `serve` answers its connections to the lab server's port."""
        with self.start(
            argv, env, cwd=cwd, limits=limits, serve=serve, watch=watch, stdin=stdin, piped=False
        ) as process:
            return process.wait()

    def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        cwd: str = WORKSPACE,
        limits: Limits | None = None,
        serve: Serve | None = None,
        watch: "Watch | None" = None,
        stdin: str = "",
        piped: bool = True,
    ) -> Process:
        limits = limits or Limits()
        self._hand_over_all(self._writable if self._settled_size is None else [HOME])
        order = {
            "argv": list(argv),
            "env": {**ENVIRONMENT, **(watch.env if watch else {}), **(env or {})},
            "cwd": cwd,
            "uid": self._uid,
            "port": 0 if self._bare else PORT,
            "stdin": stdin,
            "traced": bool(watch and watch.traced),
            "lingers": bool(watch and watch.lingers),
            "rlimits": limits.rlimits(),
        }
        sandbox = [*watch.command(), *self._sandbox(watch.mounts())] if watch else self._sandbox({})
        gauge = Gauge(limits, self._folder, self._settled_size)
        return Process(sandbox, order, limits, gauge, serve, piped, watch)

    def _furnish(self) -> None:
        for folder in (*self._writable, WORKSPACE):
            self.outside(folder).mkdir(parents=True, exist_ok=True)
        uid = self._shown_uid
        fixtures = {
            "/etc/passwd": f"{USER}:x:{uid}:{uid}::{HOME}:/bin/bash\n",
            "/etc/group": f"{USER}:x:{uid}:\n",
            "/etc/hosts": f"127.0.0.1 localhost {HOST_NAME}\n",
            ENTRY: inside("entry.py"),
        }
        if not self._bare:
            fixtures[CANARY] = f"#!{BIN}/python -IS\n{inside('canary.py')}"
            fixtures[ROOT_CERTIFICATE] = inside("unused-root.pem")
        for path, text in fixtures.items():  # beside the root, where no link made in the lab can lead a write
            source = self._folder / os.path.basename(path)
            source.write_text(text)
            source.chmod(0o755)
            self._mounts.setdefault(path, source)

    def _hand_over_all(self, folders: Iterable[str]) -> None:
        if self._uid is None:
            return
        for folder in map(self.outside, folders):
            for path in (str(folder), *(path for path, _ in walk(folder))):
                os.lchown(path, self._uid, self._uid)

    def _sandbox(self, mounts: Mapping[str, Path]) -> list[str]:
        arguments = [self._bubblewrap, "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
        arguments += ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-cgroup-try"]
        arguments += ["--unshare-uts", "--hostname", HOST_NAME]
        if self._uid is None:
            arguments += ["--unshare-user", "--uid", str(self._shown_uid), "--gid", str(self._shown_uid)]
        else:  # only for process 1, which uses them to shed root
            arguments += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        arguments += ["--proc", "/proc", "--dev", "/dev"]
        capped = ["--size", str(MEMORY_FOLDER_SIZE)] if host.sizes_memory_folders() else []
        for folder in MEMORY_FOLDERS:
            arguments += ["--perms", "1777", *capped, "--tmpfs", folder]
        arguments += host.mounts()
        for folder in self._writable:
            arguments += host.mount("--bind", self.outside(folder), folder)
        for path, source in sorted({**self._mounts, **mounts}.items(), key=lambda mount: PurePosixPath(mount[0])):
            arguments += host.mount("--ro-bind", source, path)
        return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/"]


def require() -> None:
    """Raises Failure, with the remedy, unless a lab can start here."""
    with Lab() as lab:
        if problem := lab.run(["true"]).problem:
            raise Failure(f"the lab cannot run a command: it {problem}")


def remove(folder: Path) -> None:
    """Code in a lab can take away permissions and nest deeper than shutil.rmtree reaches; coreutils copes with both."""
    if os.path.lexists(folder):
        script = 'rm -rf -- "$1" || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }'
        command = ["/bin/sh", "-c", script, "sh", str(folder)]
        subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, start_new_session=True, check=False)


@cache
def inside(name: str) -> str:
    """The text of one of the files that are made to run inside a lab."""
    return (Path(__file__).with_name("inside") / name).read_text()
