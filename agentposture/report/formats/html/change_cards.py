"""A change's cards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import cards, describe
from agentposture.report.formats.html import findings
from agentposture.report.formats.html.markup import Markup, folded, prose, tag
from agentposture.report.plain import plural
from agentposture.rules import COMPARING

if TYPE_CHECKING:
    from agentposture.report.schema import Document, Finding

_OPEN = 20
_MAX_CARDS = 500
_OPEN_DIFF = 12


def changes(document: Document) -> Iterator[Markup]:
    change_cards, loose = cards.cards(document)
    loose += (finding for card in change_cards[_OPEN:] for finding in card.findings)
    yield from findings.listed([finding for finding in loose if finding["level"] == "error"])
    yield from map(_card, change_cards[:_OPEN])
    if rest := change_cards[_OPEN:_MAX_CARDS]:
        without_findings = [_card(card._replace(findings=[])) for card in rest]  # those are among the loose ones
        yield folded(plural(len(change_cards) - _OPEN, "more change"), without_findings)
    yield from findings.listed([finding for finding in loose if finding["level"] != "error"])
    if sentences := cards.who_runs(document)[:_MAX_CARDS]:
        yield tag("ul.notices", (tag("li", prose(sentence)) for sentence in sentences))


def _card(card: cards.Card) -> Markup:
    parts = [tag("h3", tag("span", prose(card.title)), tag("code.rule", card.where))]
    if card.values:
        parts.append(findings.diff(card.values))
    parts += _diff(card)
    if facts := [(tag("dt", label), tag("dd", prose(fact))) for label, fact in card.facts()]:
        parts.append(tag("dl", facts))
    parts += findings.listed([finding for finding in card.findings if not _is_calm(finding)], on_card=True)
    parts += (_one_line(finding) for finding in card.findings if _is_calm(finding))
    return tag(f"article.finding.change.{card.level}", parts)


def _diff(card: cards.Card) -> Iterator[Markup]:
    """Its start, and then all of it, folded."""
    excerpt = card.excerpt(_OPEN_DIFF)
    if excerpt:
        yield findings.diff(excerpt)
    if card.diff_length > len(excerpt):
        whole = card.diff
        if hidden := card.diff_length - len(whole):
            whole.append(f"… and {hidden:,} that the report does not hold")
        yield folded(f"With {plural(card.diff_length - len(excerpt), 'more line')}", findings.diff(whole))


def _is_calm(finding: Finding) -> bool:
    """Whether one line is enough for it, beside what the card already shows."""
    return finding["level"] == "note" or finding["rule"] in COMPARING


def _one_line(finding: Finding) -> Markup:
    badge = tag(f"span.badge.{finding['level']}", finding["level"])
    rule = tag("span.quiet", f"{finding['rule']} {describe.acceptance(finding)}".strip())
    return tag("p", badge, " ", prose(finding["message"]), " ", rule)
