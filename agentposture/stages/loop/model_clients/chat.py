"""OpenAI Chat Completions, which most providers and local servers speak."""

from collections.abc import Collection, Sequence

from agentposture.stages.loop.model_clients.reply import Json, ModelCall, Offer, Reply, functions, unfinished

SDK = "openai"
WIRE = "chat"
PATH = "/chat/completions"
HISTORY = "messages"
LIMIT = "max_tokens"


def opening(system: str, task: str, tools: Offer) -> Json:
    request: Json = {"messages": [{"role": "system", "content": system}, {"role": "user", "content": task}]}
    if tools:
        request["tools"] = [{"type": "function", "function": function} for function in functions(tools, "parameters")]
    return request


def relayed(request: Json, tools: Collection[str]) -> Json:
    offered = [tool for tool in request["tools"] if tool["type"] == "function" and tool["function"]["name"] in tools]
    return {"messages": request["messages"], "tools": offered}


def reply(response: Json) -> Reply:
    choice = response["choices"][0]
    message = choice["message"]
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    calls = tuple(
        ModelCall.of(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        for call in message.get("tool_calls") or ()
    )
    ending = choice.get("finish_reason") or "stop"
    if message.get("refusal"):
        ending = "refusal"
    sent_back = {key: value for key, value in message.items() if value}
    sent_back["role"] = "assistant"
    return Reply(text, calls, [sent_back], unfinished(ending, calls))


def results(results: Sequence[tuple[ModelCall, str]]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results]


def tokens(usage: Json) -> tuple[int, int]:
    return int(usage["prompt_tokens"]), int(usage["completion_tokens"])
