"""The document itself, one row to a line: easy to grep and to diff, and written without a second copy."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Document


def dumps(value: object, indent: int | None = None) -> str:
    """ASCII only, and with no `##[`, which GitHub's runner would obey anywhere in a log."""
    return json.dumps(value, indent=indent).replace("##[", "##\\u005b")


def write(document: Document, options: Options) -> Iterator[str]:
    separator = "{"
    for key, value in document.items():
        yield f"{separator}\n  {dumps(key)}: "
        separator = ","
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from _table(value)
        else:
            yield dumps(value)
    yield "\n}\n"


def _table(rows: Iterable[object]) -> Iterator[str]:
    separator = "["
    for row in rows:
        yield f"{separator}\n    {dumps(row)}"
        separator = ","
    yield "\n  ]"
