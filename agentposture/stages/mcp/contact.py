"""Which hosts may be contacted, and which of them may be given a token."""

import os
from fnmatch import fnmatchcase

import httpx2

from agentposture.core.model import Inconclusive
from agentposture.core.policy_types import ServerPolicy
from agentposture.observations.mcp.declared import Server
from agentposture.stages.job import Job
from agentposture.syntax import variables
from agentposture.syntax.urls import is_loopback


def parse(written: str) -> httpx2.URL:
    """A host is judged as it is parsed by the library that will connect to it."""
    try:
        url = httpx2.URL(variables.expand(written, {})).copy_with(userinfo=b"")
        host = url.host
    except (httpx2.InvalidURL, ValueError):
        raise Inconclusive("its URL cannot be parsed; mend it, or probe the server with --url") from None
    if not host or (variables.referenced(written) and variables.DECOY in host):
        raise Inconclusive("its host is not written in the repository; probe the server with --url")
    if url.scheme not in ("http", "https"):
        raise Inconclusive(f"the {url.scheme} transport is not probed; probe a saved list of its tools with --tools")
    return url


def permitted_url(server: Server, job: Job) -> httpx2.URL:
    url = parse(server.declaration.url.value if server.declaration.url else "")
    if not any(_matches(url, pattern) for pattern in job.policy.mcp.contact):
        raise Inconclusive(f"{url.host} was not contacted; to allow that, pass --contact {url.host}")
    if job.offline and not is_loopback(url.host):
        raise Inconclusive(f"{url.host} was not contacted; run without --offline")
    return url


def _matches(url: httpx2.URL, pattern: str) -> bool:
    """A pattern without a port covers every port."""
    default_port = 443 if url.scheme == "https" else 80
    with_port = f"{url.host}:{url.port or default_port}"
    return any(fnmatchcase(name, pattern.lower()) for name in (url.host, with_port))


def is_owned(url: httpx2.URL, policy: ServerPolicy, contact: tuple[str, ...]) -> bool:
    """The repository chooses the URL behind a name, so a name alone must not attract a token."""
    host = policy.host
    if not host and len(contact) == 1 and set(contact[0]).isdisjoint("*?["):
        host = contact[0]  # the user allowed exactly one host
    return policy.owned and _matches(url, host or "")


def read_token(variable: str | None, url: httpx2.URL) -> str | None:
    token = os.environ.get(variable, "").strip() if variable else ""
    if token and url.scheme != "https" and not is_loopback(url.host):
        raise Inconclusive(f"the token in {variable} is not sent over plain HTTP; declare the server with https")
    if not (token.isascii() and token.isprintable()):
        raise Inconclusive(f"{variable} holds characters that no token has; mend it")
    return token or None
