"""The stdio transport, over the pipes of a process in the lab. The SDK's own would start it on the host."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import INTERNAL_ERROR, jsonrpc_message_adapter

from agentposture.lab.layout import disguised, plain
from agentposture.lab.process import Process
from agentposture.observations.mcp.recording import OverLimit, ServerRecording
from agentposture.stages.mcp.limits import MAX_DEPTH, MAX_MESSAGES, Meter


@asynccontextmanager
async def transport(process: Process, meter: Meter, seen: ServerRecording) -> AsyncIterator[tuple[Any, Any]]:
    parsed, reads = anyio.create_memory_object_stream[SessionMessage]()
    writes, unsent = anyio.create_memory_object_stream[SessionMessage]()
    with parsed, reads, writes, unsent:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_read, process.stdout.fileno(), parsed, meter, seen)
            tasks.start_soon(_write, process.stdin.fileno(), unsent)
            yield reads, writes
            tasks.cancel_scope.cancel()


async def _read(pipe: int, sink: Any, meter: Meter, seen: ServerRecording) -> None:
    pending, lines = bytearray(), 0
    async with sink:
        while True:
            await anyio.wait_readable(pipe)
            chunk = os.read(pipe, 64 * 1024)
            if not chunk:
                return
            meter.count(len(chunk))
            pending += chunk
            if b"\n" not in chunk:
                continue
            *complete, pending = pending.split(b"\n")
            lines += len(complete)
            if lines > MAX_MESSAGES:
                raise OverLimit(f"it sent more than the limit of {MAX_MESSAGES} messages")
            for line in complete:
                if message := _parse(line):
                    await sink.send(message)
                elif line.strip():
                    seen.junk = line[:200].decode(errors="replace").strip()


def _parse(line: bytearray) -> SessionMessage | None:
    """As lenient as the agents: they pass over log lines, and accept the lone surrogates that pydantic rejects."""
    try:
        value = json.loads(plain(line.decode(errors="replace")))
        return SessionMessage(jsonrpc_message_adapter.validate_python(_as_error_if_malformed(value)))
    except RecursionError:
        raise OverLimit(f"it nested a message deeper than the limit of {MAX_DEPTH} levels") from None
    except ValueError:
        return None


def _as_error_if_malformed(value: Any) -> Any:
    """Dropping such a reply would leave its request to wait for the time limit."""
    if isinstance(value, dict) and "error" not in value and not isinstance(value.get("result", {}), dict):
        said = f"its result is {json.dumps(value['result'])[:40]}, where an object is due"
        error = {"code": INTERNAL_ERROR, "message": said, "data": value["result"]}
        return {"jsonrpc": "2.0", "id": value.get("id"), "error": error}
    return value


async def _write(pipe: int, source: Any) -> None:
    os.set_blocking(pipe, False)  # a server that never reads must not hold us past the deadline
    async for item in source:
        message = item.message.model_dump(by_alias=True, exclude_unset=True)
        data = disguised(json.dumps(message)).encode() + b"\n"
        with suppress(BrokenPipeError):
            while data:
                await anyio.wait_writable(pipe)
                with suppress(BlockingIOError):
                    written = os.write(pipe, data)
                    data = data[written:]
