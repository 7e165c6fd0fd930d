"""Findings with their source, and transcripts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import acceptable, contents, describe
from agentposture.report.formats.html.markup import Markup, folded, lines, prose, tag
from agentposture.report.plain import clip, plural, visible_lines

if TYPE_CHECKING:
    from agentposture.report.schema import Document, Finding, Place, Step

MAX_FINDINGS = 1000  # of each sort; a browser slows down long before a merged report runs out
_OPEN_PER_RULE = 3
_MAX_TEXT = 20_000


def findings(document: Document) -> Iterator[Markup]:
    if len(document["findings"]) > _OPEN_PER_RULE:
        hint = "Filter by repository, rule, level or any word"
        box = tag("input", type="search", id="filter", placeholder=hint, aria_label=hint)
        yield tag("p.filter", box, tag("span.quiet", id="shown", role="status"))
    yield from listed(contents.new_findings(document))
    yield from earlier(document)


def earlier(document: Document) -> Iterator[Markup]:
    return _more("earlier finding", contents.old_findings(document))


def listed(current: list[Finding], on_card: bool = False) -> Iterator[Markup]:
    rules: dict[str, list[Finding]] = {}
    for finding in current:
        if finding["level"] != "note":
            rules.setdefault(finding["rule"], []).append(finding)
    for rule, members in rules.items():
        yield from (_card(finding, on_card) for finding in members[:_OPEN_PER_RULE])
        yield from _more(f"more {rule} finding", members[_OPEN_PER_RULE:])
    yield from _more("note", [finding for finding in current if finding["level"] == "note"])


def _more(noun: str, rest: list[Finding]) -> Iterator[Markup]:
    if rest:
        left_out = len(rest) - MAX_FINDINGS
        note = tag("p.quiet", f"The JSON report has {left_out:,} more.") if left_out > 0 else None
        yield folded(plural(len(rest), noun), map(_card, rest[:MAX_FINDINGS]), note)


def _card(finding: Finding, on_card: bool = False) -> Markup:
    first, *others = describe.places(finding)
    rule = describe.rule_of(finding)
    heading = tag(
        "h3",
        tag(f"span.badge.{finding['level']}", finding["level"]),
        tag("span.badge.new", "new") if finding.get("new") else None,
        tag("span", prose(rule.title)) if rule else None,
        tag("code.rule", finding["rule"]),
    )
    parts = [heading, tag("p", prose(clip(finding["message"], _MAX_TEXT))), _source(finding, first)]
    if finding.get("detail"):
        parts.append(diff(visible_lines(clip(finding["detail"], _MAX_TEXT))))
    if finding.get("accepted"):
        parts.append(tag("p.quiet", describe.acceptance(finding)))
    readers = "" if on_card else describe.read_by(finding, 30)
    if readers:
        parts.append(tag("p.quiet", f"Read by {readers}."))
    if others:
        parts.append(folded(plural(len(others), "other place"), (_source(finding, place) for place in others[:100])))
    if finding.get("transcript"):
        parts.append(folded("Transcript", transcript(finding["transcript"]), shown=finding["level"] == "error"))
    if rule:
        parts.append(folded("Why it matters, and the fix", tag("p", prose(rule.why)), tag("p", prose(rule.fix))))
    if command := acceptable.for_finding(finding):
        parts.append(tag("p.quiet", "To accept it: ", tag("code.command", command)))
    return tag(f"article.finding.{finding['level']}", parts)


def diff(rows: list[str]) -> Markup:
    styles = {"+": "added", "-": "removed", "@": "quiet"}
    spans = []
    for row in rows:
        style = styles.get(row[:1], "")
        spans.append(tag(f"span.{style}", row or " "))
    return tag("pre.detail", spans)


def _source(finding: Finding, place: Place) -> Markup:
    where = f"{describe.full_path(finding, place['path'])}:{place['line']}:{place['column']}"
    code = None
    if excerpt := place.get("excerpt"):
        text, start, end = excerpt["text"], excerpt["start"], excerpt["end"]
        fault = tag("mark", text[start:end]) if end > start else None
        code = tag("pre", tag("span.number", str(place["line"])), tag("span", text[:start], fault, text[end:]))
    label = tag("span", prose(place.get("label", "")))
    return tag("div.source", tag("div.where", tag("code", where), label), code)


def transcript(steps: list[Step]) -> Markup:
    return tag("ol.transcript", map(_step, steps))


def _step(step: Step) -> Markup:
    text = tag("pre", lines(clip(step["text"], _MAX_TEXT)))
    if step["cited"]:
        return tag("li.cited", tag("div.actor", step["actor"], tag("span.badge.error", "evidence")), text)
    return tag("li", tag("div.actor", step["actor"]), text)
