"""Reads JSON reports back."""

import json
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agentposture.core.model import Failure
from agentposture.report.schema import Document

MAX_REPORT_BYTES = 128 * 2**20


@cache
def _adapter() -> TypeAdapter[Document]:
    return TypeAdapter(Document)


def load(path: Path) -> Document:
    """Raises Failure, naming the file and the cause. Keys that a later version added are dropped."""
    try:
        if path.exists() and not path.is_file():
            raise ValueError("not a regular file")
        if path.stat().st_size > MAX_REPORT_BYTES:
            raise ValueError(f"larger than the limit of {MAX_REPORT_BYTES // 2**20} MiB")
        data = path.read_bytes()
        if not data.strip():
            raise ValueError("empty, so the run that should have written it did not finish")
        # PowerShell's `>` writes UTF-16.
        return _adapter().validate_json(data.decode(json.detect_encoding(data)), strict=True)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"]))
        problem = f"{where}: {first['msg']}" if where else first["msg"]
        cause = f"not an agentposture JSON report of schema 1 ({problem})"
    except OSError as error:
        cause = error.strerror or str(error)
    except ValueError as error:
        cause = str(error)
    raise Failure(f"{path}: {cause}")
