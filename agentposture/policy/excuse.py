"""Applies a policy's levels and `[[ignore]]` entries to findings."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

from agentposture.core.model import Finding, Place
from agentposture.core.policy_types import Ignore, Policy
from agentposture.core.report import Report
from agentposture.repo.globs import matches
from agentposture.rules import RULES


class Outcome(NamedTuple):
    kept: list[Finding]
    excused: list[Finding]  # each with only the places that an `[[ignore]]` took out
    notices: list[str]
    used: set[Ignore]


def apply(
    findings: Iterable[Finding],
    policy: Policy,
    today: date | None = None,
    links: Mapping[str, Sequence[str]] | None = None,
    fingerprint: Callable[[str, Place], str] = lambda rule, place: "",
) -> Outcome:
    """An entry takes out only the places that it matches: the same cause elsewhere is still reported.

    A file with `links` is excused only if they are too. `exclude` has no part here: it chose what was read, and a
    finding lies in an excluded file only when a link or live config outside leads there.
    """
    outcome = Outcome([], [], [], set())
    for entry in policy.ignore:
        if _has_ended(entry, today):
            outcome.notices.append(f"The policy's excuse for {_subject(entry)} ended on {entry.expires}.")
    for_findings = [entry for entry in in_force(policy, today) if not entry.skipped]
    for finding in findings:
        level = policy.rules.get(finding.rule, finding.level)
        if level == "off":
            continue
        if finding.unloaded:
            level = "note"
        entries = [entry for entry in for_findings if entry.rule in ("", finding.rule)]
        places_by_excuse: dict[Ignore | None, list[Place]] = {}
        for place in finding.places:
            linked = links.get(place.span.path, ()) if links else ()
            excuse = _excuse(entries, place, linked, partial(fingerprint, finding.rule, place))
            places_by_excuse.setdefault(excuse, []).append(place)
        for excuse, places in places_by_excuse.items():
            part = with_places(finding, places)
            if excuse:
                outcome.excused.append(replace(part, level=level, excuse=excuse.reason))
                outcome.used.add(excuse)
            else:
                outcome.kept.append(replace(part, level=level, excuse=""))
    return outcome


def in_force(policy: Policy, today: date | None = None) -> list[Ignore]:
    return [entry for entry in policy.ignore if not _has_ended(entry, today)]


def excuse_for_skip(policy: Policy, fingerprint: str) -> str:
    """The reason that it is accepted; empty if it is not."""
    return next((entry.reason for entry in in_force(policy) if fingerprint in entry.fingerprint), "")


def _excuse(
    entries: Sequence[Ignore], place: Place, links: Sequence[str], fingerprint: Callable[[], str]
) -> Ignore | None:
    """The entry that excuses this place, if any. One for its fingerprint comes before one for its path."""

    def for_path(path: str) -> Ignore | None:
        for entry in entries:
            if not entry.fingerprint and matches(path, [entry.path]):
                return entry
        return None

    if not all(map(for_path, links)):
        return None
    for entry in entries:
        if entry.fingerprint and fingerprint() in entry.fingerprint:
            return entry
    if excuse := for_path(place.span.path):
        return excuse
    return for_path(place.shown.span.path) if place.shown else None


def unused(policy: Policy, outcome: Outcome, report: Report, is_whole: bool) -> Iterator[str]:
    """A notice for each entry that matched nothing, though every stage that could raise its finding was finished.

    Only a report that `is_whole`, unlike one on a change, lists every skip.
    """
    finished = set(report.stages) - {check.stage for check in report.checks if not check.decided}
    skips = {check.fingerprint for check in report.checks} | {gap.fingerprint for gap in report.gaps}
    for entry in in_force(policy):
        has_matched = entry in outcome.used or not skips.isdisjoint(entry.fingerprint)
        if has_matched or policy.rules.get(entry.rule) == "off":
            continue
        rules = [RULES[entry.rule]] if entry.rule else [rule for rule in RULES.values() if not rule.compares]
        stages = {stage for rule in rules for stage in (rule.stage, *rule.observes)}
        if entry.skipped:
            could_have_matched = is_whole and (stages - {"wording"}).issubset(report.stages)
        else:
            could_have_matched = stages.issubset(finished) and not any(rule.compares for rule in rules)
        if could_have_matched:
            yield f"The policy's excuse for {_subject(entry)} matches nothing, and can go."


def _subject(entry: Ignore) -> str:
    if entry.fingerprint:
        return f"{entry.rule or entry.skipped} {entry.fingerprint[0]}".strip()
    return f"{entry.rule} in {entry.path}"


def wanted(policy: Policy, rule: str, path: str, today: date | None = None) -> bool:
    """Whether the policy lets this rule speak of this file."""
    if policy.rules.get(rule) == "off":
        return False
    excused_paths = [entry.path for entry in in_force(policy, today) if entry.rule == rule and entry.path]
    return not matches(path, excused_paths)


def with_places(finding: Finding, places: Sequence[Place]) -> Finding:
    """The message follows the place that leads."""
    return replace(finding, message=places[0].message or finding.message, places=tuple(places))


def _has_ended(entry: Ignore, today: date | None) -> bool:
    return entry.expires is not None and entry.expires < (today or date.today())
