"""Saved results between runs. Only the repository's own branches write them, and a pull request only reads."""

import hashlib
import json
import os
import shutil
import urllib.parse
import urllib.request
from pathlib import Path

from agentposture.action import runner


def folder() -> Path:
    """Emptied for each job, so that on a self-hosted runner nothing is left from a pull request."""
    return Path(os.environ["RUNNER_TEMP"], "agentposture-results")


def key_prefix() -> str:
    """A cache entry is never rewritten, so each run saves under a key of its own, and the newest is restored."""
    job = [runner.given(name) for name in ("path", "checks", "agents", "programs")]
    return f"agentposture-results-{hashlib.sha256(ascii(job).encode()).hexdigest()[:16]}-"


def is_fresh() -> bool:
    """A package or a host can change without any commit, which is what the weekly run is for."""
    return runner.event_name() == "schedule" or runner.given("fresh").lower() == "true"


def discard_unless_trusted(token: str) -> list[str]:
    """Returns a notice if what was restored had to go.

    A pull request can edit the workflow, save an entry under our key, and take the edit back. GitHub would prefer
    that entry for the same pull request, so we ask it who wrote the one that was restored.
    """
    key = os.environ.get("RESTORED_RESULTS", "")
    if not key or runner.event_name() in runner.OWN_EVENTS or _only_branches_wrote(key, token):
        return []
    shutil.rmtree(folder(), ignore_errors=True)
    return ["No saved result was reused: GitHub did not confirm who saved it. Asking needs `actions: read`."]


def _only_branches_wrote(key: str, token: str) -> bool:
    """Whether every cache entry under `key` was saved by the base branch or the default branch."""
    names = [name for name in (_base_branch(), _default_branch()) if name]
    branches = {"refs/heads/" + name.removeprefix("refs/heads/") for name in names}
    query = urllib.parse.urlencode({"key": key, "per_page": 100})
    url = f"{os.environ.get('GITHUB_API_URL')}/repos/{os.environ.get('GITHUB_REPOSITORY')}/actions/caches?{query}"
    try:
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request, timeout=20) as response:
            listing = json.load(response)
        writers = [entry["ref"] for entry in listing["actions_caches"]]
        if not writers or len(writers) != listing["total_count"]:
            return False
        return branches.issuperset(writers)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _base_branch() -> str:
    event = runner.event()
    of_pull_request = event.get("pull_request", {}).get("base", {}).get("ref")
    return str(of_pull_request or event.get("merge_group", {}).get("base_ref") or "")


def _default_branch() -> str:
    return str(runner.event().get("repository", {}).get("default_branch", ""))
