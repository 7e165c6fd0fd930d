"""The stored dataclasses as schemas for pydantic's validator."""

from dataclasses import MISSING, Field, fields, is_dataclass
from datetime import date
from types import UnionType
from typing import Any, Literal, get_args, get_origin


def core_schema(kind: Any) -> Any:
    """What `pydantic.TypeAdapter(kind)` would build, without the import that adds 52% to a scan's instructions."""
    origin, parameters = get_origin(kind), get_args(kind)
    if origin is Literal:
        return {"type": "literal", "expected": list(parameters)}
    if origin is UnionType and parameters[1:] == (type(None),):
        return {"type": "nullable", "schema": core_schema(parameters[0])}
    if origin is tuple:
        return {"type": "tuple", "items_schema": [core_schema(parameters[0])], "variadic_item_index": 0}
    if origin is dict:
        return {"type": "dict", "keys_schema": core_schema(parameters[0]), "values_schema": core_schema(parameters[1])}
    if isinstance(kind, type) and is_dataclass(kind):
        members = [_member(field) for field in fields(kind)]
        table = {
            "type": "dataclass-args",
            "dataclass_name": kind.__name__,
            "fields": members,
            "extra_behavior": "forbid",
        }
        return {"type": "dataclass", "cls": kind, "fields": [member["name"] for member in members], "schema": table}
    return {"type": {str: "str", bool: "bool", float: "float", date: "date"}[kind]}


def _member(field: "Field[Any]") -> dict[str, Any]:
    constraints = {key: value for key, value in field.metadata.items() if key != "description"}
    schema = core_schema(field.type) | constraints
    if field.default_factory is not MISSING:
        schema = {"type": "default", "schema": schema, "default_factory": field.default_factory}
    elif field.default is not MISSING:
        schema = {"type": "default", "schema": schema, "default": field.default}
    return {"type": "dataclass-field", "name": field.name, "schema": schema}
