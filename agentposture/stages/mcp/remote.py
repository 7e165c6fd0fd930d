"""Probes a server on the network. Of its declaration only the URL is used, never a header."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import cast

import httpx2
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from agentposture.core.model import Inconclusive
from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.recording import Broken, ServerRecording
from agentposture.stages.job import Job
from agentposture.stages.mcp import auth
from agentposture.stages.mcp.client import connect
from agentposture.stages.mcp.contact import is_owned, read_token
from agentposture.stages.mcp.conversation import Conversation
from agentposture.stages.mcp.limits import Meter
from agentposture.syntax.urls import is_loopback

_NOT_STREAMABLE = (400, 404, 405)  # the protocol's cue to try the older transport


def probe(server: Server, url: httpx2.URL, job: Job, seen: ServerRecording) -> None:
    policy = server.policy(job.policy.mcp)
    owned = is_owned(url, policy, job.policy.mcp.contact)
    if policy.protected and not owned:
        seen.gaps.append(
            f'authentication was not tested: that needs owned = true and host = "{url.host}" in its policy'
        )
    token = read_token(policy.token_env, url) if owned else None
    foreign = read_token(policy.foreign_token_env, url) if owned else None
    endpoint = _Endpoint(url, token, sse=server.declaration.transport == "sse")
    conversation = Conversation(seen, policy, job.policy.mcp.timeout, None)

    async def connected() -> None:
        async with endpoint.client() as client, connect(endpoint.transport(client), seen.received, token) as wire:
            await conversation.examine(wire)

    async def knock() -> None:
        async with endpoint.client(authorised=False) as client:
            await auth.probe(client, url, endpoint.sse, token, foreign, seen)

    job.progress(f"Probing {server.name} at {url.host}")
    try:
        _hold_on_either_transport(conversation, connected, endpoint)
    except (Broken, httpx2.HTTPError, httpx2.StreamError, ValueError) as error:
        endpoint.check()
        if seen.listings or endpoint.last_status not in (401, 403):
            raise Broken(_cause(error, endpoint.last_status)) from None
        seen.stopped = _refusal(endpoint.last_status, policy.token_env if token else None)
    if owned and policy.protected:
        try:
            conversation.hold(knock)
        except httpx2.HTTPError as error:
            raise Broken(_cause(error, None)) from None


class _Endpoint:
    """Makes HTTP clients whose responses count against one limit."""

    def __init__(self, url: httpx2.URL, token: str | None, sse: bool) -> None:
        self._url, self._token, self.sse = url, token, sse
        self._meter = Meter()
        self._compressed = False
        self.first_status: int | None = None
        self.last_status: int | None = None

    def client(self, authorised: bool = True) -> httpx2.AsyncClient:
        headers = {"Accept-Encoding": "identity"}
        if authorised and self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        return httpx2.AsyncClient(
            headers=headers,
            timeout=None,  # the conversation has one deadline for everything
            trust_env=not is_loopback(self._url.host),
            event_hooks={"response": [self._admit]},
        )

    def transport(self, client: httpx2.AsyncClient) -> Transport:
        url = str(self._url)
        if self.sse:
            return sse_client(url, httpx_client_factory=lambda *_, **__: self.client(), max_sse_event_size=None)
        return streamable_http_client(url, http_client=client, max_sse_event_size=None)

    def check(self) -> None:
        """The SDK turns what a response raises into an ordinary error, so the cause is kept here."""
        self._meter.check()
        if self._compressed:
            raise Broken("it compressed a response unasked, which would get past the output limit")

    async def _admit(self, response: httpx2.Response) -> None:
        if not response.is_redirect:
            self.first_status = self.first_status or response.status_code
        self.last_status = response.status_code
        self._compressed |= response.headers.get("content-encoding", "identity") != "identity"
        self.check()
        response.stream = _Metered(cast(httpx2.AsyncByteStream, response.stream), self._meter)


class _Metered(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, meter: Meter) -> None:
        self._stream, self._meter = stream, meter

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._meter.count(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _hold_on_either_transport(
    conversation: Conversation, talk: Callable[[], Awaitable[None]], endpoint: _Endpoint
) -> None:
    try:
        conversation.hold(talk)
    except Broken:
        if endpoint.sse or conversation.seen.listings or endpoint.first_status not in _NOT_STREAMABLE:
            raise
        endpoint.sse = True
        conversation.hold(talk)


def _refusal(status: int | None, token_variable: str | None) -> Inconclusive:
    if token_variable:
        return Inconclusive(f"it refused the token in {token_variable} with {status}; supply a valid one")
    return Inconclusive(
        f"it wants a login ({status}); record its tools with `agentposture lock --tools`, "
        "or if it is yours, give it owned and token_env in the policy"
    )


def _cause(error: BaseException, status: int | None) -> str:
    """The HTTP library's own messages quote the URL, which may hold a key."""
    if status and status >= 400:
        return f"it answered {status}"
    if status and status >= 300:
        return f"it answered {status}, and a redirect to another origin is not followed"
    if isinstance(error, Broken):
        return str(error)
    return f"the connection failed ({type(error).__name__})"
