"""Tells what a change adds from what its base already had."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from agentposture.core.model import Finding, Level, Place
from agentposture.policy.excuse import with_places

Fingerprint = tuple[str, str, str]  # rule, path, identity

_RANK = {"note": 0, "warning": 1, "error": 2}


def fingerprints(findings: Iterable[Finding]) -> dict[Fingerprint, Level]:
    """Each with the gravest level that it has."""
    levels = {}
    for finding in sorted(findings, key=lambda finding: _RANK[finding.level]):  # a graver one overwrites a milder
        for place in finding.places:
            levels[_fingerprint(finding, place)] = finding.level
    return levels


def mark_new(findings: Iterable[Finding], known: Mapping[Fingerprint, Level]) -> list[Finding]:
    """A finding is new if any of its places is, and that place then leads."""
    marked = []
    for finding in findings:
        places = [replace(place, new=not _is_old(finding, place, known)) for place in finding.places]
        places.sort(key=lambda place: not place.new)
        marked.append(replace(with_places(finding, places), new=places[0].new))
    return marked


def _is_old(finding: Finding, place: Place, known: Mapping[Fingerprint, Level]) -> bool:
    """A note on a plugin that nothing loaded becomes an error once a change enables it, and that is new."""
    level = known.get(_fingerprint(finding, place))
    return level is not None and _RANK[level] >= _RANK[finding.level]


def _fingerprint(finding: Finding, place: Place) -> Fingerprint:
    return finding.rule, place.span.path, place.identity
