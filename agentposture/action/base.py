"""Finds the commit that a pull request or a merge group starts from, and fetches it if the checkout is shallow."""

import base64
import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

from agentposture.core.model import Failure
from agentposture.repo.git import Git, program

_DEPTHS = (2, 50, 1000, 2147483647)  # git takes the last to mean all
_FETCH_SECONDS = 600
_QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")


def named_by(event: Mapping[str, Any], git: Git) -> tuple[str, str]:
    """The base, and the change's newest commit."""
    if group := event.get("merge_group"):
        return _object_name(group["base_sha"]), _object_name(group["head_sha"])
    request = event["pull_request"]
    change = _object_name(request["head"]["sha"])
    # The usual checkout is GitHub's trial merge. Its first parent is the base as it is now, and the event's may be
    # older. The commit's own text is read, since a shallow clone hides its parents from other commands.
    header = git.run("cat-file", "commit", "HEAD").partition("\n\n")[0].split("\n")
    parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
    is_trial_merge = len(parents) == 2 and parents[1] == change
    base = parents[0] if is_trial_merge else request["base"]["sha"]
    return _object_name(base), change


def fork_point(git: Git, base: str, token: str) -> str:
    """The newest commit that HEAD and `base` share, after fetching as little as it takes."""
    head = git.run("rev-parse", "HEAD").strip()
    for depth in _DEPTHS:
        if fork := git.ask("merge-base", base, head):
            return fork
        shallow = git.run("rev-parse", "--is-shallow-repository").strip() == "true"
        what = [f"--depth={depth}", "origin", head] if shallow else ["origin"]
        _with_token(git, token, "fetch", *_QUIETLY, *what, base)
    if fork := git.ask("merge-base", base, head):
        return fork
    raise Failure(f"the checkout shares no history with the base {base}; set `base: none` to judge everything")


def fetch_contents(git: Git, token: str, *commits: str) -> None:
    """A checkout with `filter` has only HEAD's files. Counting changed lines makes git fetch the others in one go."""
    if git.ask("config", "--get", "remote.origin.promisor"):
        for commit in dict.fromkeys(commits):
            _with_token(git, token, "diff", "--shortstat", "--no-ext-diff", "--no-textconv", commit, "HEAD", "--")


def _object_name(name: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name):
        raise Failure(f"the event names no commit: {name!r}")
    return name


def _with_token(git: Git, token: str, *args: str) -> None:
    """Unlike our other uses of git, this one needs the checkout's configuration. The workflow wrote that, and a
    pull request cannot."""
    settings = [("core.hooksPath", os.devnull), ("core.fsmonitor", "")]
    if token:
        header = f"http.{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/.extraheader"
        credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # The empty value drops a header that the checkout left, as GitHub refuses two.
        settings += [(header, ""), (header, f"Authorization: Basic {credentials}")]
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings):  # not on the command line, where other processes could read it
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    command = [program(), "-c", f"safe.directory={git.root.as_posix()}", *args]
    try:
        done = subprocess.run(command, cwd=git.root, env=environment, capture_output=True, timeout=_FETCH_SECONDS)
        if done.returncode == 0:
            return
        cause = done.stderr.decode(errors="replace").strip() or "git failed"
    except subprocess.TimeoutExpired:
        cause = f"no answer within {_FETCH_SECONDS} s"
    raise Failure(f"cannot fetch the base: {cause}\nGrant `contents: read`, or check out with `fetch-depth: 0`.")
