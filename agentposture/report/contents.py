"""What every readable format lists from a document: its findings, what was accepted or left out, and its notices."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agentposture.report.describe import (
    full_path,
    places,
    target,
    within,
)
from agentposture.report.plain import some

if TYPE_CHECKING:
    from agentposture.core.model import Stage
    from agentposture.report.schema import Check, Document, Finding, Gap, Surface


def stages_run(document: Document) -> list[Stage]:
    """Empty if no stage ran, as in an inventory. A stored report that lacks the key counts as a scan's."""
    return document.get("stages", ["scan"])


def new_findings(document: Document) -> list[Finding]:
    """The findings that a base did not already have."""
    return [finding for finding in document["findings"] if finding.get("new", True)]


def old_findings(document: Document) -> list[Finding]:
    """The findings that the base had too."""
    return [finding for finding in document["findings"] if not finding.get("new", True)]


def excused(document: Document) -> list[tuple[str, str, str]]:
    """What the policy accepts: the rule or the kind of skip, where or what it is, and the reason."""
    findings = [
        (finding["rule"], f"{within(finding, finding['path'])}:{finding['line']}", finding["reason"])
        for finding in document.get("excused", [])
    ]
    return accepted_skips(document) + findings


def accepted_skips(document: Document) -> list[tuple[str, str, str]]:
    checks = (check for check in document["checks"] if "excuse" in check)
    gaps = (gap for gap in document.get("gaps", []) if "excuse" in gap)
    skips = [(f"skipped {check['check']}", target(check), check["excuse"]) for check in checks]
    skips += [(f"gap {gap['kind']}", within(gap, gap["subject"]), gap["excuse"]) for gap in gaps]
    return list(dict.fromkeys(skips))


def agents_that_ran(checks: list[Check]) -> frozenset[str]:
    conclusive = (check for check in checks if check["verdict"] in ("confirmed", "refuted"))
    return frozenset(check["target"] for check in conclusive if check["check"] == "bleed")


def worst_first(checks: list[Check]) -> list[Check]:
    """So that a list that must be cut keeps what went wrong."""
    return sorted(checks, key=lambda check: ("error", "skipped", "confirmed", "refuted").index(check["verdict"]))


def undecided(document: Document) -> list[Check]:
    """The checks that gave no verdict, but for the skips that the policy has accepted."""
    return [check for check in document["checks"] if check["verdict"] in ("skipped", "error") and "excuse" not in check]


def open_gaps(document: Document) -> list[Gap]:
    """Those that the policy has not accepted."""
    return [gap for gap in document.get("gaps", []) if "excuse" not in gap]


def gaps(document: Document) -> list[str]:
    """Why things were left out, each reason once."""
    return _said_once((gap.get("repository", ""), gap["reason"]) for gap in open_gaps(document))


def unread_files(document: Document) -> list[Surface]:
    """Files that were not read, and about which no shown finding speaks."""
    reported = {full_path(finding, place["path"]) for finding in new_findings(document) for place in places(finding)}
    return [
        surface
        for surface in document["surfaces"]
        if surface["status"] != "read" and full_path(surface) not in reported
    ]


def unread_reasons(document: Document) -> list[str]:
    """For the formats that have no list of files."""
    unread = (surface for surface in unread_files(document) if surface["status"] == "unreadable")
    return [f"{full_path(surface)}: {surface.get('problem', surface['status'])}" for surface in unread]


def notices(document: Document) -> list[str]:
    """What several repositories say alike is said once."""
    return [*general_notices(document), *_said_once(_notices_of_repositories(document))]


def general_notices(document: Document) -> list[str]:
    """Those that belong to no one of several merged repositories."""
    own = {f"{name}: {notice}" for name, notice in _notices_of_repositories(document)}
    return [notice for notice in document.get("notices", []) if notice not in own]


def _notices_of_repositories(document: Document) -> Iterator[tuple[str, str]]:
    for repository in document.get("repositories", []):
        for notice in repository.get("notices", []):
            yield repository["name"], notice


def _said_once(sentences: Iterable[tuple[str, str]]) -> list[str]:
    """Takes pairs of a repository's name, which may be empty, and a sentence. Gives `api, web: sentence`."""
    repositories: dict[str, list[str]] = {}
    for repository, sentence in dict.fromkeys(sentences):
        names = repositories.setdefault(sentence, [])
        if repository:
            names.append(repository)
    return [f"{some(names, 3)}: {sentence}" if names else sentence for sentence, names in repositories.items()]
