"""Servers on loopback for the tests of remote probes and of downloads."""

import json
import secrets
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

KEY = secrets.token_hex(32)


def token(audience):
    return jwt.encode({"aud": audience, "sub": "test", "exp": time.time() + 600}, KEY)


class Verifier:
    def __init__(self, audience, options):
        self.audience, self.options = audience, options

    async def verify_token(self, token):
        try:
            jwt.decode(token, KEY, ["HS256"], audience=self.audience, options=self.options)
        except jwt.InvalidTokenError:
            return None
        return AccessToken(token=token, client_id="test", scopes=[], resource=self.audience)


@contextmanager
def sdk_server(verify=None, sse=False):
    """The SDK's own server. `verify` holds PyJWT's options, or is None for an open door. Yields its URL and calls."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if sse else 'mcp'}"
    guard = {}
    if verify is not None:
        settings = AuthSettings(
            issuer_url="https://issuer.invalid", resource_server_url=url, validate_token_resource=False
        )
        guard = {"auth": settings, "token_verifier": Verifier(url, verify)}
    server, calls = MCPServer("notes", **guard), []
    for name in ("get_note", "list_notes"):
        server.tool(name)(lambda name=name: calls.append(name) or "fine")
    app = server.sse_app() if sse else server.streamable_http_app()
    runner = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=runner.run, args=([listener],))
    thread.start()
    try:
        yield url, calls
    finally:
        runner.should_exit = True
        thread.join()
        listener.close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self)
        try:
            self.server.answer(self)
        except OSError:
            return

    do_POST = do_PATCH = do_DELETE = do_GET

    def reply(self, status=200, body=b"", **headers):
        self.send_response(status)
        for name, value in {"content_type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def reply_as_mcp(self, tools):
        request = json.loads(self.body or "{}")
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "n", "version": "1"}}
        if "id" not in request:
            return self.reply(202)
        result = greeting if request["method"] == "initialize" else {"tools": tools}
        return self.reply(body={"jsonrpc": "2.0", "id": request["id"], "result": result})

    def log_message(self, *_):
        pass


@contextmanager
def plain_server(answer):
    """`answer` is given each request's Handler. Yields the server's address and the requests so far."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests = answer, []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.requests
        finally:
            server.shutdown()
