"""Knocks on an owned, protected server with credentials that it must refuse."""

import base64
import json
import secrets
import time

import httpx2

from agentposture import __version__
from agentposture.observations.mcp.recording import Broken, Message, ServerRecording

_CLIENT = {"name": "agentposture", "version": __version__}
_STATELESS_VERSION = "2026-07-28"
_HANDSHAKE: Message = {
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": _CLIENT},
}
_DISCOVERY: Message = {
    "method": "server/discover",
    "params": {
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": _STATELESS_VERSION,
            "io.modelcontextprotocol/clientInfo": _CLIENT,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    },
}


async def probe(
    client: httpx2.AsyncClient,
    url: httpx2.URL,
    sse: bool,
    valid: str | None,
    foreign: str | None,
    seen: ServerRecording,
) -> None:
    """The same request each time, so that only the token can explain a different answer."""
    hello = None if sse else _HANDSHAKE
    control = await _knock(client, url, hello, valid)
    if control == 400 and hello:
        hello = _DISCOVERY  # a stateless server refuses the handshake
        control = await _knock(client, url, hello, valid)
    controlled = bool(valid) and control < 300
    credentials = {"no token": None, "an invalid token": secrets.token_urlsafe(32)}
    if foreign:
        credentials["a token for another audience"] = foreign
    else:
        credentials["a forged token for another audience"] = _forged()
    for credential, token in credentials.items():
        status = await _knock(client, url, hello, token)
        if status < 300 or (controlled and status in (400, 403)):
            seen.admitted[credential] = status
        elif controlled and status != 401:
            raise Broken(f"it answered {status} to a request with {credential}")
    if not controlled:
        seen.gaps.append("no valid token served as the control for authentication (set token_env, and that variable)")
    elif not seen.admitted:
        seen.remarks.append("a valid token was accepted, and three bad credentials got 401")
    if not foreign:
        seen.remarks.append("the audience check was not tried with a real token (set foreign_token_env)")


async def _knock(client: httpx2.AsyncClient, url: httpx2.URL, hello: Message | None, token: str | None) -> int:
    headers = {"Accept": "application/json, text/event-stream" if hello else "text/event-stream"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if hello is _DISCOVERY:
        headers |= {"MCP-Protocol-Version": _STATELESS_VERSION, "Mcp-Method": hello["method"]}
    body = {"jsonrpc": "2.0", "id": 1, **hello} if hello else None
    for _ in range(3):  # follows redirects within the origin
        client.cookies.clear()  # or the control's cookie could open the door for the others
        async with client.stream("POST" if hello else "GET", url, json=body, headers=headers) as response:
            moved = response.next_request
        if not moved or response.status_code not in (307, 308) or moved.url.origin != url.origin:
            break
        url = moved.url
    if session := response.headers.get("mcp-session-id"):
        await client.delete(url, headers={**headers, "Mcp-Session-Id": session})
    return response.status_code


def _forged() -> str:
    """Well formed, with a signature that nobody made."""
    claims = {
        "iss": "https://issuer.invalid",
        "aud": "https://other.invalid",
        "sub": "probe",
        "exp": int(time.time()) + 300,
    }
    parts = (json.dumps({"alg": "HS256", "typ": "JWT"}).encode(), json.dumps(claims).encode(), secrets.token_bytes(32))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
