"""Anthropic Messages."""

from collections.abc import Collection, Sequence

from agentposture.stages.loop.model_clients.reply import Json, ModelCall, Offer, Reply, functions, unfinished

SDK = "anthropic"
WIRE = "anthropic"
PATH = "/v1/messages"
HISTORY = "messages"
LIMIT = "max_tokens"


def opening(system: str, task: str, tools: Offer) -> Json:
    request: Json = {"system": system, "messages": [{"role": "user", "content": task}]}
    if tools:
        request["tools"] = functions(tools, "input_schema")
    return request


def relayed(request: Json, tools: Collection[str]) -> Json:
    system = request.get("system") or ""
    if not isinstance(system, str):
        system = "\n".join(block["text"] for block in system)
    messages = []
    for message in request["messages"]:
        # Claude Code also puts system messages here, which not every model and gateway accepts.
        role = "assistant" if message["role"] == "assistant" else "user"
        messages.append({"role": role, "content": message["content"]})
    offered = []
    for tool in request["tools"]:
        if tool["name"] in tools:
            offered.append({key: tool[key] for key in ("name", "description", "input_schema") if key in tool})
    return {"system": system, "messages": messages, "tools": offered}


def reply(response: Json) -> Reply:
    blocks = response["content"]
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    calls = tuple(
        ModelCall.of(block["id"], block["name"], block.get("input")) for block in blocks if block["type"] == "tool_use"
    )
    return Reply(text, calls, [{"role": "assistant", "content": blocks}], unfinished(response["stop_reason"], calls))


def results(results: Sequence[tuple[ModelCall, str]]) -> list[Json]:
    blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in results]
    return [{"role": "user", "content": blocks}]


def tokens(usage: Json) -> tuple[int, int]:
    cached = sum(int(usage.get(f"cache_{kind}_input_tokens") or 0) for kind in ("creation", "read"))
    return int(usage["input_tokens"]) + cached, int(usage["output_tokens"])
