"""The inventory for a spreadsheet: one row for each declaration."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agentposture.report.hosts import hosts_of
from agentposture.report.plain import visible
from agentposture.report.repositories import commits

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Document, Package

COLUMNS = [
    "repository",
    "commit",
    "path",
    "line",
    "kind",
    "name",
    "standing",
    "inactive",
    "event",
    "runs",
    "url",
    "hosts",
    "packages",
    "pinned",
    "agents",
]
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # the characters that start one, and their full-width forms


def write(document: Document, options: Options) -> Iterator[str]:
    yield _line(COLUMNS)
    commit_of = commits(document)
    for declaration in document["declarations"]:
        repository = declaration.get("repository", document.get("repository", ""))
        packages = declaration.get("packages", [])
        row = {
            **declaration,
            "repository": repository,
            "commit": commit_of.get(repository, ""),
            "hosts": " ".join(hosts_of(declaration)),
            "packages": " ".join(map(_versioned, packages)),
            "agents": " ".join(sorted({reader["agent"] for reader in declaration["readers"]})),
        }
        if packages:
            row["pinned"] = "yes" if all(package["pinned"] for package in packages) else "no"
        yield _line(str(row.get(column, "")) for column in COLUMNS)


def _versioned(package: Package) -> str:
    name = f"{package['ecosystem']}:{package['name']}"
    return f"{name}@{package['version']}" if package["version"] else name


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: str) -> str:
    """An apostrophe keeps a formula text. Some spreadsheets split at semicolons, which starts a cell in mid-field."""
    parts = []
    for part in visible(cell).split(";"):
        is_formula = part.lstrip(' "').startswith(_FORMULA)
        parts.append(f"'{part}" if is_formula else part)
    return ";".join(parts)
