"""The JSON schemas of the policy and the report, from their types."""

from typing import Any

from pydantic import TypeAdapter

from agentposture.core.policy_types import Policy
from agentposture.report.schema import Document
from agentposture.rules import RULES


def of_policy() -> dict[str, Any]:
    schema = TypeAdapter(Policy).json_schema()
    schema["properties"]["rules"]["propertyNames"] = {"enum": sorted(RULES)}
    schema["$defs"]["Ignore"]["properties"]["rule"]["enum"] = sorted(RULES)
    excuse = schema["$defs"]["Ignore"]
    excuse["properties"]["fingerprint"]["type"] = ["string", "array"]
    excuse |= {"required": ["reason"], "anyOf": [{"required": ["fingerprint"]}, {"required": ["rule", "path"]}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def of_report() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(Document).json_schema()}
