"""Runs git so that the repository's own configuration starts no program and opens no connection.

Only plumbing that never converts content is used, so filters, text converters and diff drivers have no
occasion to run. What such plumbing can still start is switched off here.
"""

import os
import subprocess
import weakref
from contextlib import suppress
from pathlib import Path

from agentposture.core.model import Failure

TIME_LIMIT = 20  # seconds; a named pipe in place of `.gitignore` makes git wait for ever

# The modes with which git lists an entry.
LINK_MODE = "120000"
EXECUTABLE_MODE = "100755"
SUBMODULE_MODE = "160000"

_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.untrackedCache=false", "core.bare=false")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",  # stops a partial clone's lazy fetch where git predates the next variable
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_USERS_CONFIG = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class Git:
    """One repository. Naming its folders outright defeats `core.worktree`, and works in another user's checkout."""

    def __init__(self, root: Path, git_dir: Path, index: str | None = None) -> None:
        self.root, self._folder = root, git_dir
        self._command = [program(), "--no-pager", f"--git-dir={git_dir}", f"--work-tree={root}"]
        for setting in _SETTINGS:
            self._command += ["-c", setting]
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _USERS_CONFIG
        }
        self._environment = inherited | _ENVIRONMENT
        if index:
            self._environment["GIT_INDEX_FILE"] = index

    def start(self, *args: str, stderr: int = subprocess.PIPE) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        command = [*self._command, *args]
        return subprocess.Popen(command, cwd=self.root, env=self._environment, stdin=pipe, stdout=pipe, stderr=stderr)

    def start_for(self, owner: object, *args: str, stderr: int = subprocess.PIPE) -> "subprocess.Popen[bytes]":
        """A process that ends with its owner, if not before."""
        process = self.start(*args, stderr=stderr)
        weakref.finalize(owner, end, process)
        return process

    def finish(self, process: "subprocess.Popen[bytes]") -> str:
        output, complaint = self._wait(process)
        if process.returncode:
            cause = complaint.strip().rpartition("\n")[2].removeprefix("fatal: ")
            raise Failure(f"git cannot read the repository at {self.root}: {cause}")
        return output

    def run(self, *args: str) -> str:
        return self.finish(self.start(*args))

    def ask(self, *args: str) -> str | None:
        """A one-line answer, or None when git has none."""
        process = self.start(*args)
        output, _ = self._wait(process)
        return None if process.returncode else output.strip()

    def is_sparse(self) -> bool:
        """Asking git would slow every scan, so it is asked only where its folder is elsewhere."""
        if self._folder.is_dir():
            return os.path.lexists(self._folder / "info" / "sparse-checkout")
        return self.ask("config", "--bool", "core.sparseCheckout") == "true"

    def commit(self, ref: str) -> str | None:
        if ref.startswith("-"):
            return None
        return self.ask("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")

    def _wait(self, process: "subprocess.Popen[bytes]") -> tuple[str, str]:
        with process:
            try:
                output, complaint = process.communicate(timeout=TIME_LIMIT)
            except subprocess.TimeoutExpired:
                raise Failure(
                    f"git did not answer within the limit of {TIME_LIMIT} s in {self.root}; "
                    "look for a named pipe in place of a .gitignore or of a file in .git"
                ) from None
            finally:
                process.kill()
        return output.decode("utf-8", "surrogateescape"), complaint.decode("utf-8", "replace")


def end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def locate(folder: Path) -> Git | None:
    """The repository that holds `folder`, a real path."""
    # Git tells a hook where things are. That holds only for the repository that the hook runs in.
    hooked = Path(os.environ.get("GIT_WORK_TREE", ".")).resolve()
    for root in (folder, *folder.parents):
        git_dir, index = root / ".git", None
        if root == hooked:
            git_dir = Path(os.environ.get("GIT_DIR") or git_dir).absolute()
            index = os.environ.get("GIT_INDEX_FILE")  # under `git commit -a`, not the usual index
        if os.path.isfile(git_dir) or os.path.lexists(git_dir / "HEAD"):
            return Git(root, git_dir, os.path.abspath(index) if index else None)
    return None


def program() -> str:
    """Git's full path. A relative entry in PATH, or Windows' search of the current folder, could find the
    repository's own `git`."""
    for folder in os.get_exec_path():
        program = os.path.join(folder, "git.exe" if os.name == "nt" else "git")
        if os.path.isabs(folder) and os.path.isfile(program) and os.access(program, os.X_OK):
            return program
    raise Failure("git is not installed, or not on PATH")
