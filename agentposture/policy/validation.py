"""Checks stored data with pydantic, and words its complaints with the line at fault."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic_core import SchemaValidator, ValidationError

from agentposture.core.model import Failure, Route
from agentposture.policy.schemas import core_schema
from agentposture.syntax import Node

T = TypeVar("T")
MAX_PROBLEMS = 20

_WORDING = {
    "missing": "is required",
    "unexpected_keyword_argument": "is not a known key",
    "string_pattern_mismatch": "must not be empty",
    "tuple_type": "should be a list",
    "dataclass_type": "should be a table",
    "dict_type": "should be a table",
    "date_parsing": "should be a date, such as 2027-01-31",
    "date_type": "should be a date, such as 2027-01-31",
}


def validate(kind: type[T], data: Any, root: Callable[[], Node]) -> T:
    """`root` gives the parsed file, and is asked only when there is a line to name."""
    try:
        # As JSON, strict validation takes a list for a tuple and a table for a dataclass, but not "no" for false.
        checked: T = SchemaValidator(core_schema(kind)).validate_json(json.dumps(data, default=str), strict=True)
    except ValidationError as error:
        problems = [(problem["loc"], _word(problem["type"], problem["msg"])) for problem in error.errors()]
        raise failure(root(), problems) from None
    return checked


def failure(root: Node, problems: Iterable[tuple[Route, str]]) -> Failure:
    located = sorted((_line(root, route), _name(route), cause) for route, cause in problems)
    lines = [f"{root.document.path}:{line}: {name} {cause}" for line, name, cause in located]
    if len(lines) > MAX_PROBLEMS:
        lines[MAX_PROBLEMS:] = [f"and {len(lines) - MAX_PROBLEMS} more"]
    return Failure("\n".join(lines))


def _word(kind: str, message: str) -> str:
    return _WORDING.get(kind) or message.removeprefix("Input ")


def _line(root: Node, route: Route) -> int:
    """A missing key is blamed on the table that lacks it."""
    while route and not root.at(route):
        route = route[:-1]
    return root.at(route).key_span.line


def _name(route: Route) -> str:
    steps = [f"[{key}]" if isinstance(key, int) else f".{key}" for key in route]
    return "".join(steps).removeprefix(".") or "the file"
