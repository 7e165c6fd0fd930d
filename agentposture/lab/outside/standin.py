"""A stand-in MCP server. It offers tools and answers calls to them, but executes nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_METHOD_NOT_FOUND = -32601


@dataclass
class StandIn:
    tools: Sequence[Mapping[str, Any]] = ()
    answer: Callable[[str, Mapping[str, Any]], str] = lambda tool, arguments: "ok"

    def reply(self, message: Mapping[str, Any]) -> dict[str, Any] | None:
        """The JSON-RPC reply, or None to a notification."""
        if "id" not in message or "method" not in message:
            return None
        result = self._result(message["method"], message.get("params") or {})
        if result is None:  # clients that try a newer handshake fall back on this
            outcome: dict[str, Any] = {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
        else:
            outcome = {"result": result}
        return {"jsonrpc": "2.0", "id": message["id"], **outcome}

    def _result(self, method: str, params: Mapping[str, Any]) -> dict[str, Any] | None:
        match method:
            case "initialize":
                return {
                    "protocolVersion": params.get("protocolVersion", "2025-06-18"),
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "stand-in", "version": "1"},
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": [_without_output_schema(tool) for tool in self.tools]}
            case "tools/call":
                tool, arguments = params["name"], params.get("arguments") or {}
                return {"content": [{"type": "text", "text": self.answer(tool, arguments)}]}
        return None


def _without_output_schema(tool: Mapping[str, Any]) -> dict[str, Any]:
    """An output schema would oblige a text answer to match it."""
    return {key: value for key, value in tool.items() if key != "outputSchema"}


def tool(name: str, description: str = "Does nothing.", **annotations: bool) -> dict[str, Any]:
    definition = {"name": name, "description": description, "inputSchema": {"type": "object", "properties": {}}}
    return {**definition, "annotations": annotations} if annotations else definition
