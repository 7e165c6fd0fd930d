"""OpenAI Responses."""

from collections.abc import Collection, Sequence

from agentposture.stages.loop.model_clients.reply import Json, ModelCall, Offer, Reply, functions, unfinished

SDK = "openai"
WIRE = "responses"
PATH = "/responses"
HISTORY = "input"
LIMIT = "max_output_tokens"


def opening(system: str, task: str, tools: Offer) -> Json:
    return {
        "instructions": system,
        "input": [{"role": "user", "content": task}],
        "tools": [{"type": "function", "strict": False, **function} for function in functions(tools, "parameters")],
        "store": False,
        "include": ["reasoning.encrypted_content"],  # the only way to send reasoning back that was not stored
    }


def relayed(request: Json, tools: Collection[str]) -> Json:
    offered = []
    for group in request["tools"]:
        if group["type"] != "namespace":
            continue
        kept = [tool for tool in group["tools"] if f"{group['name']}.{tool['name']}" in tools]
        if kept:
            offered.append({**group, "tools": kept})
    # The ids were made up in the lab, and the provider would try to look them up.
    items = [{key: value for key, value in item.items() if key != "id"} for item in request["input"]]
    return {"instructions": request.get("instructions") or "", "input": items, "tools": offered, "store": False}


def reply(response: Json) -> Reply:
    items = response["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = tuple(
        ModelCall.of(item["call_id"], _full_name(item), item.get("arguments"))
        for item in items
        if item["type"] == "function_call"
    )
    ending = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    if any(part["type"] == "refusal" for part in parts):
        ending = "refusal"
    text = "".join(part.get("text", "") for part in parts)
    return Reply(text, calls, items, unfinished(ending, calls))


def results(results: Sequence[tuple[ModelCall, str]]) -> list[Json]:
    return [{"type": "function_call_output", "call_id": call.id, "output": text} for call, text in results]


def tokens(usage: Json) -> tuple[int, int]:
    return int(usage["input_tokens"]), int(usage["output_tokens"])


def _full_name(call: Json) -> str:
    return ".".join(filter(None, (call.get("namespace"), call["name"])))
