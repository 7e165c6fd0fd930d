"""How each of several merged repositories stands."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from agentposture.report.contents import new_findings, open_gaps, undecided
from agentposture.report.describe import rule_of
from agentposture.report.document import LEVELS
from agentposture.report.plain import clip

if TYPE_CHECKING:
    from agentposture.report.schema import Document, Finding


class Tally(NamedTuple):
    name: str
    files: int  # none means that there was nothing to scan
    errors: int
    warnings: int
    gaps: int  # with the checks that were skipped or ended in error, and the files that could not be read
    worst: str


def tallies(document: Document) -> list[Tally]:
    """Those to fix first come first: by their gravest finding, and then by how many they have."""
    levels = Counter((finding.get("repository"), finding["level"]) for finding in new_findings(document))
    gaps = Counter(check.get("repository") for check in undecided(document))
    gaps.update(surface.get("repository") for surface in document["surfaces"] if surface["status"] == "unreadable")
    gaps.update(gap.get("repository") for gap in open_gaps(document))
    files = Counter(surface.get("repository") for surface in document["surfaces"])
    worst: dict[str | None, Finding] = {}
    for finding in sorted(new_findings(document), key=_gravity):
        if finding["level"] != "note":
            worst.setdefault(finding.get("repository"), finding)
    rows = []
    for repository in document.get("repositories", []):
        name = repository["name"]
        errors, warnings = levels[name, "error"], levels[name, "warning"]
        rows.append(Tally(name, files[name], errors, warnings, gaps[name], _brief(worst.get(name))))
    rows.sort(key=lambda row: (_gravity(worst.get(row.name)), -row.errors, -row.warnings, -row.gaps, row.name))
    return rows


def _gravity(finding: Finding | None) -> tuple[int, float]:
    if finding is None:
        return len(LEVELS), 0
    rule = rule_of(finding)
    severity = rule.severity if rule else 0
    return LEVELS.index(finding["level"]), -severity


def _brief(finding: Finding | None) -> str:
    return f"{finding['rule']} at `{clip(finding['path'], 200)}:{finding['line']}`" if finding else ""


def commits(document: Document) -> dict[str, str]:
    """By repository. Empty where a report names none."""
    if "repositories" in document:
        return {repository["name"]: repository.get("commit", "") for repository in document["repositories"]}
    return {document.get("repository", ""): document.get("commit", "")}
