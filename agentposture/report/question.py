"""Cuts a document down to the declarations that somebody asked about."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from agentposture.report.describe import full_path
from agentposture.report.hosts import hosts_of
from agentposture.report.merge import packages_in

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document, Package, PackageUses


def narrow(document: Document, question: Mapping[str, list[str]]) -> None:
    """A declaration must fit every filter, by any one of its patterns. Gaps that may hide a match are kept."""
    declarations = [declaration for declaration in document["declarations"] if _answers(declaration, question)]
    paths = set(map(full_path, declarations))
    document["question"] = dict(question)
    document["declarations"] = declarations
    document["surfaces"] = [
        surface for surface in document["surfaces"] if surface["status"] == "unreadable" or full_path(surface) in paths
    ]
    document["checks"] = [check for check in document["checks"] if check["check"] in ("merge", "home", "vet")]
    document["findings"], document["trials"] = [], []
    # A stage's gap is in what it tested, and hides no declaration.
    document["gaps"] = [gap for gap in document.get("gaps", []) if "stage" not in gap and gap["kind"] != "not-run"]
    document["notices"] = []
    for entry in document.get("repositories", []):
        entry.pop("notices", None)
    document.pop("excused", None)
    document.pop("changes", None)
    wanted = question.get("package", ["*"])
    document["packages"] = [package for package in packages_in(document) if fits(_spellings(package), wanted)]
    if "package" in question and not document["packages"]:
        document["notices"].append(f"No repository in these reports runs a package named {', '.join(wanted)}.")


def _answers(declaration: Declaration, question: Mapping[str, list[str]]) -> bool:
    return all(fits(_names(declaration, key), patterns) for key, patterns in question.items())


def fits(names: Iterable[str], patterns: list[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)


def _spellings(package: Package | PackageUses) -> list[str]:
    return [package["name"], f"{package['ecosystem']}:{package['name']}"]


def _names(declaration: Declaration, key: str) -> list[str]:
    if key == "kind":
        return [declaration["kind"]]
    if key == "agent":
        return [reader["agent"] for reader in declaration["readers"]]
    if key == "host":
        return hosts_of(declaration)
    return [name for package in declaration.get("packages", []) for name in _spellings(package)]
