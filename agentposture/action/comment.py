"""Keeps one comment on the pull request up to date."""

import hashlib
import http.client
import itertools
import json
import os
import time
import urllib.error
import urllib.request
from email.message import Message
from typing import Any

from agentposture.action import runner

_LONGEST_WAIT = 60  # seconds. A comment is not worth holding a job up for longer
_TRIES = 3


class Refused(Exception):
    """The comment could not be written. The job goes on."""


def pull_request() -> int | None:
    number = runner.event().get("pull_request", {}).get("number")
    return number if isinstance(number, int) else None


def keep(number: int, text: str, token: str, *, topic: str, is_news: bool) -> None:
    """Each `topic` has a comment of its own. Text that is no news only replaces an earlier one, which is now wrong."""
    marker = f"<!-- agentposture {hashlib.sha256(ascii(topic).encode()).hexdigest()[:16]} -->\n"
    body = f"{marker}{text}{_link_to_the_run()}"
    issues = f"{os.environ.get('GITHUB_API_URL')}/repos/{os.environ.get('GITHUB_REPOSITORY')}/issues"
    try:
        earlier = _own_comment(f"{issues}/{number}/comments", marker, token)
        if earlier and earlier["body"] != body:
            _ask("PATCH", f"{issues}/comments/{int(earlier['id'])}", token, {"body": body})
        elif not earlier and is_news:
            _ask("POST", f"{issues}/{number}/comments", token, {"body": body})
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise Refused(f"GitHub gave no usable answer ({type(error).__name__})") from None


def _link_to_the_run() -> str:
    server, repository, run = (os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    return f"\n[The details]({server}/{repository}/actions/runs/{run})" if server and run else ""


def _own_comment(url: str, marker: str, token: str) -> Any:
    """Anyone can copy the marker, so the author must be the token's owner too."""
    owner = None
    for page in itertools.count(1):
        comments, headers = _ask("GET", f"{url}?per_page=100&page={page}", token)
        for comment in comments:
            if not (comment.get("body") or "").startswith(marker):
                continue
            owner = owner or _owner(token)
            author = (comment["user"] or {}).get("login")  # a deleted account has none
            if author in (owner, f"{owner}[bot]"):
                return comment
        if 'rel="next"' not in headers.get("link", ""):
            break
    return None


def _owner(token: str) -> str:
    """The REST API does not tell a workflow's token, or an app's, whose it is."""
    answer, _ = _ask("POST", os.environ["GITHUB_GRAPHQL_URL"], token, {"query": "{ viewer { login } }"})
    return str(answer["data"]["viewer"]["login"])


def _ask(method: str, url: str, token: str, content: object = None) -> tuple[Any, Message]:
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(content).encode() if content else None, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    for tries_left in reversed(range(_TRIES)):
        try:
            with urllib.request.urlopen(request, timeout=20) as response:
                return json.load(response), response.headers
        except urllib.error.HTTPError as error:
            wait = _seconds_to_wait(error)
            if wait is None:
                raise Refused(_cause(error.code)) from None
            if wait > _LONGEST_WAIT or not tries_left:
                break
            time.sleep(wait)
    raise Refused("GitHub's rate limit was reached")


def _seconds_to_wait(error: urllib.error.HTTPError) -> float | None:
    """As GitHub's docs ask of a client that meets a rate limit. None for any other refusal."""
    if error.code not in (403, 429):
        return None
    if "retry-after" in error.headers:
        return float(error.headers["retry-after"])
    if error.headers.get("x-ratelimit-remaining") == "0":
        return max(0.0, float(error.headers["x-ratelimit-reset"]) - time.time())
    if error.code == 429 or b"rate limit" in error.read(1000):
        return 60
    return None


def _cause(status: int) -> str:
    if status in (403, 404):
        return "it needs `pull-requests: write`, which a pull request from a fork never gets"
    return f"GitHub answered with status {status}"
