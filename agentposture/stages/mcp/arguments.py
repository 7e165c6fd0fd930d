"""Harmless arguments for a read, built from a schema that may be malformed or hostile."""

import math
from typing import Any

from agentposture.text.readings import words

SAMPLE_FILE = "agentposture-sample.txt"  # reading one of the repository's own files would judge it, not the server
_MAX_VALUES = 200
_MAX_DEPTH = 12
_MAX_LENGTH = 256
_URL = "https://example.invalid/"
_BY_FORMAT = {
    "uri": _URL,
    "url": _URL,
    "email": "someone@example.invalid",
    "date": "2024-01-02",
    "time": "12:00:00Z",
    "date-time": "2024-01-02T12:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "hostname": "example.invalid",
}
_BY_WORD = {**_BY_FORMAT, "time": "12:00", "timezone": "UTC", "revision": "HEAD", "branch": "main", "id": "1"}
_FOLDERS = {"dir", "directory", "folder", "repo", "repository", "root", "cwd", "project", "workspace"}
_FILES = {"path", "paths", "file", "files", "filename", "filepath"}


def arguments_for(tool: str, schema: Any, workspace: str) -> dict[str, Any]:
    """A value for each required parameter."""
    value = _Builder(schema, tool, workspace).build(schema, "", 0)
    return value if isinstance(value, dict) else {}


class _Builder:
    def __init__(self, root: Any, tool: str, workspace: str) -> None:
        self.root = root
        self.workspace = workspace
        self.lists_folders = bool({*_FOLDERS, "list", "search", "tree"} & set(words(tool)))
        self.budget = _MAX_VALUES

    def build(self, schema: Any, name: str, depth: int) -> Any:
        self.budget -= 1
        if self.budget < 0 or depth > _MAX_DEPTH:
            return None
        if not isinstance(schema, dict):
            return self._string({}, name)
        if "const" in schema:
            return schema["const"]
        if choices := _field(schema, "enum", list):
            return choices[0]
        if simpler := self._simplified(schema):
            return self.build(simpler, name, depth + 1)
        match _type_of(schema):
            case "object":
                properties = _field(schema, "properties", dict)
                required = [key for key in _field(schema, "required", list)[:_MAX_VALUES] if isinstance(key, str)]
                return {key: self.build(properties.get(key), key, depth + 1) for key in required}
            case "array":
                count = min(max(int(_number(schema, "minItems", 1)), 1), 10)
                return [self.build(schema.get("items"), name, depth + 1) for _ in range(count)]
            case "integer":
                return int(_number_within(schema))
            case "number":
                return _number_within(schema)
            case "boolean":
                return False
            case "null":
                return None
        return self._string(schema, name)

    def _simplified(self, schema: dict[str, Any]) -> dict[str, Any]:
        """The schema with one reference or choice resolved; empty if it has none."""
        rest = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")}
        reference = _field(schema, "$ref", str)
        if reference.startswith("#"):
            target = self.root
            for key in reference.split("/")[1:]:
                target = _field(target, key, dict)
            return {**rest, **target}
        for keyword in ("anyOf", "oneOf", "allOf"):
            for option in _field(schema, keyword, list):
                if isinstance(option, dict) and option.get("type") != "null":
                    return {**rest, **option}
        return {}

    def _string(self, schema: dict[str, Any], name: str) -> str:
        # Defaults and examples are not used: the server could name a decoy there, and be blamed for reading it.
        parts = words(name)
        if known := _BY_FORMAT.get(_field(schema, "format", str)):
            return known
        for word in reversed(parts):
            if word in _BY_WORD:
                return _BY_WORD[word]
        if _FOLDERS.intersection(parts) or (_FILES.intersection(parts) and self.lists_folders):
            return self.workspace
        if _FILES.intersection(parts):
            return f"{self.workspace}/{SAMPLE_FILE}"
        shortest = int(min(_number(schema, "minLength", 0), _MAX_LENGTH))
        longest = int(_number(schema, "maxLength", _MAX_LENGTH))
        return "agentposture".ljust(shortest, "x")[:longest]


def _type_of(schema: dict[str, Any]) -> Any:
    """Of several types, the first that is not null."""
    if alternatives := _field(schema, "type", list):
        return next((kind for kind in alternatives if kind != "null"), "null")
    implied = "object" if "properties" in schema else "string"
    return schema.get("type", implied)


def _number_within(schema: dict[str, Any]) -> float:
    """1, or the nearest number that the bounds allow."""
    lowest = _number(schema, "minimum", _number(schema, "exclusiveMinimum", 0) + 1)
    highest = _number(schema, "maximum", _number(schema, "exclusiveMaximum", math.inf) - 1)
    return min(max(lowest, 1), highest)


def _field(schema: Any, key: str, kind: type) -> Any:
    """The value under `key` if it is of that type, or else an empty one."""
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else kind()


def _number(schema: dict[str, Any], key: str, default: float) -> float:
    value = schema.get(key)
    return value if isinstance(value, int | float) and abs(value) < 1e15 else default
