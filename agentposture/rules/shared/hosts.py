"""Which host a URL leads to, and whether that host is one to expect."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from agentposture.core.model import Declaration, Text
from agentposture.core.policy_types import Policy
from agentposture.rules.shared.walk import own_calls
from agentposture.surfaces.providers import is_provider
from agentposture.syntax.urls import host_of, is_own_machine

_REGISTRY_VARIABLE = r"(?i)npm_config_registry|(?:pip|uv)_(?:extra_)?index(?:_url)?|uv_default_index"
_URL_ARGUMENT = r"(?i)(?:--[\w-]+=)?((?:git\+)?(?:https?|wss?)://\S+)"  # `https://…` or `--url=https://…`


def recognised(url: str, owner: str, policy: Policy, name: str = "") -> bool:
    """Whether the setting `name` leads to loopback, a provider or an approved host, or is left to the user."""
    host = host_of(url)
    if not host or is_own_machine(host) or is_approved(host, policy):
        return True
    return is_provider(host, owner, name)


def is_approved(host: str, policy: Policy) -> bool:
    return matches(host, policy.approved.hosts or ())


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def addresses(declaration: Declaration) -> Iterator[Text]:
    """The URLs that a server or hook talks to or installs from: its own, a bridge's, or another registry's."""
    if declaration.url:
        yield declaration.url
    for name, value in declaration.env:
        if re.fullmatch(_REGISTRY_VARIABLE, name):
            yield value
    if declaration.kind != "server":
        return
    for call in own_calls(declaration):
        for word in call.words:
            if "://" not in word.value:
                continue
            if url := re.fullmatch(_URL_ARGUMENT, word.value):
                yield Text(url[1], word.span)
