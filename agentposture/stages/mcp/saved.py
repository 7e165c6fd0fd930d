"""A saved list of tools, judged without any server."""

import json

from agentposture.core.model import Text
from agentposture.observations.mcp.recording import Broken, Definition, Listing, ServerRecording
from agentposture.stages.mcp.limits import MAX_DEFINITIONS, MAX_DEPTH
from agentposture.text.readings import nodes

_KINDS = {"tools": "tool", "prompts": "prompt", "resources": "resource", "resourceTemplates": "resource"}


def probe(saved: Text, seen: ServerRecording) -> None:
    """The file holds an array of tools, a `tools/list` result, or the whole reply."""
    path = saved.span.path
    too_deep = Broken(f"{path} is nested deeper than the limit of {MAX_DEPTH} levels")
    try:
        value = json.loads(saved.value)
    except ValueError as error:
        raise Broken(f"{path} is not JSON: {error}") from None
    except RecursionError:
        raise too_deep from None
    if any(depth > MAX_DEPTH for depth, _ in nodes(value)):
        raise too_deep
    result = value.get("result", value) if isinstance(value, dict) else {"tools": value}
    if not isinstance(result, dict):
        result = {}
    lists = {key: result[key] for key in _KINDS if isinstance(result.get(key), list)}
    if not lists:
        raise Broken(f"{path} holds no list of tools")
    definitions = [Definition.of(_KINDS[key], entry) for key, entries in lists.items() for entry in entries]
    if len(definitions) > MAX_DEFINITIONS:
        raise Broken(f"{path} lists more than the limit of {MAX_DEFINITIONS} definitions")
    if instructions := result.get("instructions"):
        definitions.append(Definition("instructions", "", instructions))
    seen.listings.append(Listing("", definitions, complete=True))
    if result.get("nextCursor"):  # older servers end with an empty one
        seen.gaps.append("the list has further pages, which were not saved")
