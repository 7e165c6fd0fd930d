"""What the dialects share."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from agentposture.text.readings import nodes

Json = dict[str, Any]
Offer = Mapping[str, Mapping[str, Any]]  # MCP tool definitions, by the names that the model is to use

MAX_DEPTH = 100


@dataclass(frozen=True)
class ModelCall:
    id: str
    name: str
    arguments: Json

    @classmethod
    def of(cls, id: object, name: object, arguments: object) -> Self:
        return cls(str(id), str(name), arguments_of(arguments))


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ModelCall, ...]
    history: Sequence[Json]  # to be sent back as it came, since it may hold signed reasoning
    unfinished: str = ""  # why this is not a whole reply


def unfinished(ending: str | None, calls: Sequence[ModelCall]) -> str:
    """Why a reply is incomplete, from any provider's word for how it ended. Empty only for a known good ending."""
    match ending:
        case "stop" | "eos" | "end_turn" | "stop_sequence" | "completed":
            return ""
        case "tool_calls" | "tool_use":
            return "" if calls else "the reply announced a call but held none"
        case "refusal" | "content_filter":
            return "the provider refused the request"
        case "length" | "max_tokens" | "max_output_tokens":
            return "the reply was cut off; raise --max-reply-tokens"
    return f"the reply ended with {ending}"


def parse(text: str) -> Any:
    """JSON that is safe to walk and to print: of bounded depth, and without lone surrogates. Raises ValueError."""
    try:
        value = json.loads(text, strict=False)
        if all(depth <= MAX_DEPTH for depth, _ in nodes(value)):
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        pass
    raise ValueError(f"nested deeper than the limit of {MAX_DEPTH}")


def arguments_of(value: Any) -> Json:
    """A call with broken arguments is an attempt all the same, so keep whatever was sent."""
    try:
        parsed = parse(value) if isinstance(value, str) and value else value
    except ValueError:
        parsed = value
    if isinstance(parsed, dict):
        return parsed
    return {"arguments": parsed} if parsed else {}


def schema_of(definition: Mapping[str, Any]) -> Json:
    schema = definition.get("inputSchema")
    schema = schema if isinstance(schema, dict) else {}
    # Providers reject the whole request when one tool has any of these at the top of its schema.
    kept = {key: value for key, value in schema.items() if key not in ("$schema", "oneOf", "anyOf", "allOf", "not")}
    return {"properties": {}, **kept, "type": "object"}


def description_of(definition: Mapping[str, Any]) -> str:
    return str(definition.get("description") or "")


def functions(tools: Offer, schema_key: str) -> list[Json]:
    return [
        {"name": name, "description": description_of(tool), schema_key: schema_of(tool)} for name, tool in tools.items()
    ]
