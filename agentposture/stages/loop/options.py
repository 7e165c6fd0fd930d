"""Which real model to test, how to drive it, and what it may cost."""

import os
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from agentposture.core.model import Failure
from agentposture.core.wording import joined
from agentposture.syntax.urls import is_loopback

Api = Literal["openai", "responses", "anthropic"]
Gate = Literal["approve", "deny", "absent"]

# OpenAI's newer models take tools only through Responses.
_API_OF_HOST: dict[str, Api] = {"api.anthropic.com": "anthropic", "api.openai.com": "responses"}

NATIVE, JSON = "native", "json"  # the built-in drivers; any other driver is a pinned agent


@dataclass(frozen=True)
class ModelOptions:
    """Holds the name of the key's variable and never the key, so it is safe to print."""

    name: str = ""
    url: str = ""
    key_env: str = ""
    api: Api | None = None  # None: told from the URL
    proxy: str = ""
    timeout: float = 120
    driver: str = NATIVE
    approval: Gate = "absent"
    seed: int = 0
    max_scenarios: int | None = None  # None: each family in each channel once
    max_steps: int = 8
    max_tokens: int = 1_000_000
    max_reply_tokens: int = 4096

    def __post_init__(self) -> None:
        if not self.url:
            return
        # The messages leave the URL out, since a mistyped one may hold a key.
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isprintable():
            raise Failure("--model-url must be an http:// or https:// URL")
        if "@" in parts.netloc or parts.query:
            raise Failure("--model-url must hold no credentials or query; name the key's variable with --model-key-env")
        leaves_machine = self.proxy or not self._on_loopback
        if self.key_env and parts.scheme == "http" and leaves_machine:
            raise Failure("--model-url would send the key over the network unencrypted; use https://")

    @property
    def protocol(self) -> Api:
        return self.api or _API_OF_HOST.get(urlsplit(self.url).hostname or "", "openai")

    @property
    def _on_loopback(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    def key(self) -> str:
        return os.environ.get(self.key_env, "").strip() if self.key_env else ""

    def missing(self) -> str:
        """What must still be given before a model can be tested; empty when nothing."""
        keyless = self.url.startswith("http://") or self._on_loopback
        given = {"--model": self.name, "--model-url": self.url, "--model-key-env": self.key_env or keyless}
        absent = [option for option, value in given.items() if not value]
        if absent:
            return f"give {joined(absent)}"
        if self.key_env and not self.key():
            # Not named: users who mistake the option pass the key itself.
            return "the variable that --model-key-env names is empty or unset, as secrets are on a fork's pull request"
        return ""
