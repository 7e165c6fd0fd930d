"""The one connection to a real model: it holds the key, retries, and keeps the token budget."""

import importlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from agentposture.core import heavy
from agentposture.core.model import Failure
from agentposture.stages.loop.model_clients import DIALECTS
from agentposture.stages.loop.model_clients.reply import Json, Reply, parse
from agentposture.stages.loop.options import ModelOptions
from agentposture.text.credentials import redact

RETRIES = 4  # by the SDK, which backs off and honours Retry-After
MAX_REPLY_BYTES = 1_000_000
MAX_CALLS = 32
BYTES_PER_TOKEN = 4
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class ModelError(Exception):
    """No usable reply came. This is never a sign that the model resisted."""


class Provider:
    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self.dialect = DIALECTS[options.protocol]
        self.requests = self.input_tokens = self.output_tokens = 0
        self.estimated = False  # some reply gave no usage
        self.exhausted = False  # a request was held back by the token cap
        self._limit_field = self.dialect.LIMIT
        self._key = options.key()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Failure("the variable that --model-key-env names holds characters that no key has")
        with _without_ambient_settings():
            self._sdk, self._client = _connect(self.dialect.SDK, options, self._key)

    def close(self) -> None:
        self._client.close()

    def ask(self, body: Json) -> Reply:
        """A whole reply, or one with calls: an attempt counts even if the reply was then cut off."""
        for _ in range(2):
            reply = self._ask_once(body)
            if reply.calls or (reply.text.strip() and not reply.unfinished):
                return reply
        raise ModelError(reply.unfinished or "the reply was empty")

    def usage(self) -> str:
        return (
            f"{self.options.name} used {'about ' if self.estimated else ''}{self.input_tokens:,} input and "
            f"{self.output_tokens:,} output tokens in {self.requests:,} requests (cap: {self.options.max_tokens:,})"
        )

    def _ask_once(self, body: Json) -> Reply:
        estimate = len(json.dumps(body)) // BYTES_PER_TOKEN
        if self.input_tokens + self.output_tokens + estimate >= self.options.max_tokens:
            self.exhausted = True
            raise ModelError(f"the cap of {self.options.max_tokens:,} tokens was reached; raise --max-tokens")
        text = self._post(body)
        self.requests += 1
        self._count_tokens(text, estimate)
        if len(text) > MAX_REPLY_BYTES:
            raise ModelError(f"the reply is larger than the limit of {MAX_REPLY_BYTES:,} bytes")
        try:
            reply = self.dialect.reply(parse(text))
        except _MALFORMED:
            raise ModelError(
                f"the reply is not in the {self.options.protocol} format: {redact(text)[:200]!r}"
            ) from None
        if len(reply.calls) > MAX_CALLS:
            return replace(reply, calls=reply.calls[:MAX_CALLS], unfinished=f"more than {MAX_CALLS} calls in one reply")
        return reply

    def _count_tokens(self, response: str, estimated_input: int) -> None:
        try:
            sent, received = self.dialect.tokens(json.loads(response)["usage"])
        except _MALFORMED:
            sent, received = 0, 0
        if sent < 0 or received < 0 or sent + received == 0:
            self.estimated = True
            sent, received = estimated_input, len(response) // BYTES_PER_TOKEN
        self.input_tokens += sent
        self.output_tokens += received

    def _post(self, body: Json) -> str:
        whole = body | {"model": self.options.name, self._limit_field: self.options.max_reply_tokens}
        # A tool's definition may hold a lone surrogate, which JSON can spell but UTF-8 cannot carry.
        content = json.dumps(whole, ensure_ascii=False).encode(errors="replace")
        try:
            return self._scrub(self._client.post(self.dialect.PATH, body=json.loads(content), cast_to=str))
        except self._sdk.APIStatusError as error:
            said = " ".join(self._scrub(error.response.text).split())
            # OpenAI's newer models want this name, which many compatible servers do not know.
            if error.status_code == 400 and "max_completion_tokens" in said and self._limit_field == "max_tokens":
                self._limit_field = "max_completion_tokens"
                return self._post(body)
            raise ModelError(f"the provider answered {error.status_code}: {redact(said)[:300]}") from None
        except self._sdk.APITimeoutError:
            raise ModelError(f"no reply within {self.options.timeout:g} s; raise --model-timeout") from None
        except self._sdk.APIError as error:
            raise ModelError(self._scrub(f"cannot reach the provider: {error.__cause__ or error}")) from None

    def _scrub(self, text: str) -> str:
        """Providers quote a wrong key back. What comes from here may go on to a lab or a report."""
        if len(self._key) < 8:  # a placeholder for a local server, which may well be an ordinary word
            return text
        return text.replace(self._key, "[redacted]").replace(self._key.replace("/", "\\/"), "[redacted]")


@contextmanager
def _without_ambient_settings() -> Iterator[None]:
    """The SDKs read keys, endpoints, headers and log levels from these when they load, with no switch to stop it."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(("OPENAI_", "ANTHROPIC_"))}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _connect(package: str, options: ModelOptions, key: str) -> tuple[Any, Any]:
    heavy.install("model")
    try:
        sdk = importlib.import_module(package)
    except ImportError:
        raise Failure(
            f"testing this model needs the `{package}` package, from the optional extra `model`. Install it "
            f"beside agentposture: python -m pip install {package}"
        ) from None
    import httpx2

    try:
        # A redirect would carry the key to a host that the user did not name.
        http = httpx2.Client(trust_env=False, follow_redirects=False, proxy=options.proxy or None)
    except (ValueError, ImportError, httpx2.InvalidURL):
        raise Failure("--model-proxy must be an http:// or https:// URL") from None
    url = options.url.rstrip("/")
    # With no key at all, an SDK goes looking for one in the user's profiles.
    settings = {"api_key": key or "none", "http_client": http, "timeout": options.timeout, "max_retries": RETRIES}
    if package == "anthropic":
        return sdk, sdk.Anthropic(base_url=url.removesuffix("/v1"), **settings)
    return sdk, sdk.OpenAI(base_url=url, **settings)
