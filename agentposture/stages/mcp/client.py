"""A connection through the official SDK, with a tap: the SDK's typed results drop keys and reject whole pages."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import mcp_types as types
from mcp import ClientSession, MCPError
from mcp.client import Transport
from mcp.client.subscriptions import listen
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map
from mcp.shared.message import SessionMessage
from pydantic import TypeAdapter, ValidationError

from agentposture import __version__
from agentposture.lab.layout import PLAIN_WORKSPACE
from agentposture.observations.mcp.recording import Broken, Message, OverLimit
from agentposture.stages.mcp.limits import MAX_DEPTH, MAX_MESSAGES
from agentposture.text.credentials import redact
from agentposture.text.readings import nodes, rewrite

# The SDK logs what a server sent, unescaped.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())

_RAW: TypeAdapter[Any] = TypeAdapter(dict[str, Any])


class Closed(Broken):
    """The server's end of the connection went away."""


class Wire:
    """One request at a time. Every reply is taken from the tap, whatever the SDK made of it."""

    session: ClientSession

    def __init__(self, received: list[Message], token: str | None) -> None:
        self.received = received
        self.greeting: Message = {}
        self.changes_announced = 0
        self._token = token
        self._replies: dict[str, Message] = {}
        self._last_id = ""

    async def ask(self, method: str, params: Message, patience: float | None = None) -> Message | None:
        """The reply, be it a result or an error; None if the patience ran out."""
        request = types.Request[Message | None, str](method=method, params=params or None)
        self._last_id = ""
        with anyio.move_on_after(patience):
            try:
                await self.session.send_request(request, _RAW)
            except ConnectionClosedError as error:
                raise Closed(f"it closed the connection during {method}") from error
            except (MCPError, ValidationError):
                pass
        return self._replies.get(self._last_id)

    def mirror_headers(self, tool: str, schema: Any) -> None:
        """Arguments marked `x-mcp-header` go in headers too. The SDK learns that only from its own typed listing."""
        if isinstance(schema, dict) and find_invalid_x_mcp_header(schema) is None:
            self.session._x_mcp_header_maps[tool] = x_mcp_header_map(schema)

    async def greet(self) -> None:
        """The handshake comes first, as today's agents use it. A stateless server refuses it."""
        try:
            try:
                await self.session.initialize()
            except ConnectionClosedError:
                raise
            except MCPError as refusal:
                try:
                    await self.session.discover()
                except MCPError:
                    raise refusal from None
        except ConnectionClosedError as error:
            raise Closed("it closed the connection during the handshake") from error
        except MCPError as error:
            raise Broken(f"its handshake failed: {error}") from error
        except (ValidationError, RuntimeError) as error:
            raise Broken("its handshake is malformed, or in an unknown version of the protocol") from error
        self.greeting = next(reply["result"] for reply in reversed(self._replies.values()) if "result" in reply)

    async def inbound(self, source: Any, sink: Any) -> None:
        async with sink:
            async for item in source:
                if isinstance(item, SessionMessage):
                    self._record(item.message)
                await sink.send(item)

    async def outbound(self, source: Any, sink: Any) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in source:
                if isinstance(item.message, types.JSONRPCRequest) and item.message.method != "subscriptions/listen":
                    self._last_id = str(item.message.id)
                await sink.send(item)

    async def subscribe(self) -> None:
        """A stateless server announces changes only to those who ask. The tap sees them."""
        with suppress(MCPError, RuntimeError, ValidationError):
            async with listen(self.session, tools_list_changed=True, prompts_list_changed=True) as events:
                async for _ in events:
                    pass

    def _record(self, typed: types.JSONRPCMessage) -> None:
        message: Message = {key: value for key, value in typed if value is not None}
        if "error" in message:
            message["error"] = dict(message["error"])
        if len(self.received) >= MAX_MESSAGES:
            raise OverLimit(f"it sent more than the limit of {MAX_MESSAGES} messages")
        if any(depth > MAX_DEPTH for depth, _ in nodes(message)):
            raise OverLimit(f"it nested a message deeper than the limit of {MAX_DEPTH} levels")
        if self._token:
            message = rewrite(message, lambda string: redact(string, [self._token or ""]))
        self.received.append(message)
        if "method" not in message:
            self._replies.setdefault(str(message.get("id")), message)
        elif message["method"].endswith("/list_changed"):
            self.changes_announced += 1


@asynccontextmanager
async def connect(transport: Transport, received: list[Message], token: str | None = None) -> AsyncIterator[Wire]:
    wire = Wire(received, token)
    tapped, session_reads = anyio.create_memory_object_stream[SessionMessage | Exception]()
    session_writes, to_send = anyio.create_memory_object_stream[SessionMessage]()
    with tapped, session_reads, session_writes, to_send:
        async with transport as (reads, writes), anyio.create_task_group() as tasks:
            tasks.start_soon(wire.inbound, reads, tapped)
            tasks.start_soon(wire.outbound, to_send, writes)
            async with ClientSession(
                session_reads,
                session_writes,
                sampling_callback=_decline_sampling,
                list_roots_callback=_roots,
                client_info=types.Implementation(name="agentposture", version=__version__),
                log_level="debug",
            ) as wire.session:
                await wire.greet()
                if wire.session.discover_result:
                    tasks.start_soon(wire.subscribe)
                try:
                    yield wire
                finally:
                    tasks.cancel_scope.cancel()


async def _decline_sampling(context: object, params: object) -> types.ErrorData:
    """Sampling is offered, or a server would never show that it wants it."""
    return types.ErrorData(code=-1, message="The user declined")


async def _roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult.model_validate({"roots": [{"uri": f"file://{PLAIN_WORKSPACE}"}]})
