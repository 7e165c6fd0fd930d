"""One cause is one finding, even if both the static rules and a lab found it."""

from collections.abc import Sequence
from dataclasses import replace

from agentposture.core.model import Finding
from agentposture.rules import RULES

_GRAVITY = ("note", "warning", "error")


def folded(findings: Sequence[Finding]) -> list[Finding]:
    """What a lab saw joins the static finding on the same line, whose fingerprint does not depend on a lab.

    If what it saw is graver, that takes the static finding's place.
    """
    findings = _once(findings)
    result = list(findings)
    static = {}  # the index of each static finding, by its rule and its line
    for index, finding in enumerate(findings):
        if finding.stage == "scan":
            for place in finding.places:
                static[finding.rule, place.span.path, place.span.line] = index
    absorbed = set()
    for index, seen in enumerate(findings):
        if seen.stage == "scan":
            continue
        lead = seen.places[0]
        spans = [lead.shown.span, lead.span] if lead.shown else [lead.span]
        keys = [(rule, span.path, span.line) for rule in (seen.rule, *RULES[seen.rule].folds_into) for span in spans]
        into = next((static[key] for key in keys if key in static), None)
        if into is None:
            continue
        scanned = result[into]
        if _can_speak_for(scanned, seen):
            result[into] = _including(_with_evidence(scanned, seen), seen)
            absorbed.add(index)
        elif len(scanned.places) == 1 and scanned.new is not False and _can_speak_for(seen, scanned):
            result[index] = _including(result[index], scanned)
            absorbed.add(into)
    return [finding for index, finding in enumerate(result) if index not in absorbed]


def _once(findings: Sequence[Finding]) -> list[Finding]:
    """A server's script runs in both `trace` and `mcp`, which may see the same."""
    seen_by_mcp = set()
    for finding in findings:
        if finding.stage == "mcp":
            seen_by_mcp |= {(finding.rule, finding.level, place.span, place.identity) for place in finding.places}

    def is_repeat(finding: Finding) -> bool:
        facts = {(finding.rule, finding.level, place.span, place.identity) for place in finding.places}
        return finding.stage == "trace" and facts <= seen_by_mcp

    return [finding for finding in findings if not is_repeat(finding)]


def _with_evidence(scanned: Finding, seen: Finding) -> Finding:
    details = [scanned.detail] if scanned.detail else []
    if seen.message != scanned.message:
        details.append(seen.message[0].upper() + seen.message[1:])
    return replace(scanned, detail="\n".join(details), transcript=scanned.transcript or seen.transcript)


def _including(finding: Finding, other: Finding) -> Finding:
    return replace(finding, includes=(*finding.includes, *other.includes, replace(other, includes=())))


def _can_speak_for(one: Finding, other: Finding) -> bool:
    """Folding must never make a change pass."""
    if one.new is False and other.new:
        return False
    return _GRAVITY.index(one.level) >= _GRAVITY.index(other.level)
