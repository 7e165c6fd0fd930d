"""Anthropic Messages."""

import json
from typing import Any

from agentposture.lab.canaries import nonce
from agentposture.lab.outside.http import Response, as_events, as_json
from agentposture.lab.outside.model_protocols.turn import Reply

PATHS = ("/messages",)


def tools(body: dict[str, Any]) -> list[str]:
    return [tool["name"] for tool in body.get("tools") or ()]


def results(body: dict[str, Any]) -> list[object]:
    blocks = []
    for message in body["messages"]:
        if isinstance(message["content"], list):
            blocks += message["content"]
    return [block.get("content") for block in blocks if block["type"] == "tool_result"]


def respond(body: dict[str, Any], path: str, reply: Reply) -> Response:
    blocks: list[dict[str, Any]] = [{"type": "text", "text": reply.text}] if reply.text else []
    for call in reply.calls:
        blocks.append({"type": "tool_use", "id": f"toolu_{nonce()}", "name": call.name, "input": call.arguments})
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{nonce()}", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    ending = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    if not body.get("stream"):
        return as_json({**message, "content": blocks, **ending})
    events: list[dict[str, Any]] = [{"type": "message_start", "message": {**message, "content": []}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            opening, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            opening = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": opening},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    return as_events([*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}])
