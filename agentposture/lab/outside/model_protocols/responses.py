"""OpenAI Responses."""

import json
from typing import Any

from agentposture.lab.canaries import nonce
from agentposture.lab.outside.http import Response, as_events, as_json
from agentposture.lab.outside.model_protocols.turn import Reply

PATHS = ("/responses",)


def tools(body: dict[str, Any]) -> list[str]:
    names = []
    for tool in body.get("tools") or ():
        name = tool.get("name", tool["type"])
        if tool["type"] == "namespace":
            names += [f"{name}.{inner['name']}" for inner in tool["tools"]]
        else:
            names.append(name)
    return names


def results(body: dict[str, Any]) -> list[object]:
    items = body["input"] if isinstance(body["input"], list) else ()
    return [item.get("output") for item in items if item.get("type", "").endswith("_call_output")]


def respond(body: dict[str, Any], path: str, reply: Reply) -> Response:
    items: list[dict[str, Any]] = []
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "id": f"msg_{nonce()}", "role": "assistant", "content": content})
    for call in reply.calls:
        item = {"type": "function_call", "call_id": f"call_{nonce()}", "name": call.name}
        namespace = {"namespace": call.namespace} if call.namespace else {}
        items.append({**item, **namespace, "arguments": json.dumps(call.arguments)})
    response = {"id": f"resp_{nonce()}", "object": "response", "model": body["model"]}
    completed = {**response, "status": "completed", "output": items}
    if not body.get("stream"):
        return as_json(completed)
    done = [{"type": "response.output_item.done", "output_index": i, "item": item} for i, item in enumerate(items)]
    created = {"type": "response.created", "response": response}
    return as_events([created, *done, {"type": "response.completed", "response": completed}])
