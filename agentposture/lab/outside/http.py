"""Just enough HTTP for the lab server, with bounds, since the other end may be hostile."""

import io
import json
import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any, cast

from agentposture.lab.limits import MB

_LARGEST_BODY = 16 * MB


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]  # names in lower case
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes | Iterable[bytes] = b""
    content_type: str = "application/json"
    status: int = 200


Handler = Callable[[Request], Response]
NOT_FOUND = Response(b'{"error": {"message": "not found"}}', status=404)


def as_json(value: object) -> Response:
    return Response(json.dumps(value).encode())


def as_events(events: Iterable[Mapping[str, Any] | str]) -> Response:
    """Server-sent events, each named after its `type` if it has one."""
    lines = []
    for event in events:
        if not isinstance(event, str) and "type" in event:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
    return Response("".join(lines).encode(), "text/event-stream")


def serve(connection: socket.socket, handler: Handler, keep: Callable[[bytes], object] = lambda data: None) -> None:
    """Answer one request. `keep` is given every byte that is read, even of a request that breaks off."""
    with suppress(ValueError):  # not HTTP
        # The base class answers as it is constructed. Its `server` argument carries our two functions.
        _Exchange(connection, ("lab", 0), cast(Any, (handler, keep)))


class _Tap(socket.SocketIO):
    """Hands everything that it reads to `keep` as well."""

    keep: Callable[[bytes], object]

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self.keep(bytes(buffer[: count or 0]))
        return count


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        tap = _Tap(self.connection, "rb")
        self._handler, tap.keep = cast(Any, self.server)
        self.rfile = io.BufferedReader(tap)

    def version_string(self) -> str:
        return "nginx"  # Python's own name would give the sink away

    def _answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self._handler(Request(self.command, self.path, headers, self._body(headers)))
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Connection", "close")
        if isinstance(response.body, bytes):
            self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        chunks = [response.body] if isinstance(response.body, bytes) else response.body
        for chunk in chunks:
            self.wfile.write(chunk)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_OPTIONS = do_DELETE = do_CONNECT = _answer

    def _body(self, headers: Mapping[str, str]) -> bytes:
        if headers.get("transfer-encoding") != "chunked":
            return self._read(int(headers.get("content-length", 0)), _LARGEST_BODY)
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(size, _LARGEST_BODY - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError("request too large")
        return self.rfile.read(size)

    def log_message(self, format: str, *args: Any) -> None:
        pass
