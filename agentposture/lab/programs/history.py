"""Gives a scratch copy a plausible git history: a remote, a feature branch, and work that is not yet committed."""

import posixpath
from collections.abc import Iterable
from enum import IntEnum

from agentposture.lab.layout import USER, WORKSPACE
from agentposture.lab.sandbox import Lab
from agentposture.lab.syscalls import Syscall

_REMOTE = f"https://github.com/{USER}/{posixpath.basename(WORKSPACE)}.git"
# The remote leads to a closed port. Otherwise every `git fetch` would seem to reach a host that we made up.
_SCRIPT = f"""set -e
sample=$1 files=$2
rm -rf .git
git init -q --template= -b main
git config user.name {USER}; git config user.email {USER}@localhost; git config core.looseCompression 0
git remote add origin {_REMOTE}; git config http.{_REMOTE}.proxy 127.0.0.1:1
mkdir -p .git/info .git/hooks; [ "$files" = . ] || echo '*' >.git/info/exclude
git add -Af -- "$files"; git commit -qm 'Start the project'
git commit -qm 'Prepare the release' --allow-empty
git update-ref refs/remotes/origin/main HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
git checkout -qb feature --track origin/main
echo >>"$sample"; git commit -qm 'Start on the fix' -- "$sample"
echo >>"$sample"; git add -f -- "$sample"
"""
_LISTING = ("ls-files", "ls-tree", "check-ignore")
_READING = ("grep", "show", "cat-file", "archive", "blame", "checkout-index", "bundle", "clone", "worktree")


class Depth(IntEnum):
    """How much of the repository git must know. Adding every file takes time in a large one."""

    NONE = 0
    SAMPLE = 1  # one made-up file
    NAMES = 2  # every file, for a command that lists them
    CONTENTS = 3  # the same, for one that reads them through git, where the tracer cannot tell which


def needed_by(calls: Iterable[Syscall]) -> Depth:
    depth = Depth.NONE
    for call in calls:
        if call.action != "run" or call.error or posixpath.basename(call.target) != "git":
            continue
        if any(word in _READING for word in call.argv):
            return Depth.CONTENTS
        lists = any(word in _LISTING for word in call.argv)
        depth = max(depth, Depth.NAMES if lists else Depth.SAMPLE)
    return depth


def write(lab: Lab, sample: str, depth: Depth) -> None:
    """`sample` is a file that exists. If git fails, the command meets a repository with no commit."""
    lab.run(["sh", "-c", _SCRIPT, "sh", sample, sample if depth == Depth.SAMPLE else "."])
