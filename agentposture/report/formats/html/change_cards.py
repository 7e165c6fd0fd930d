"""A change's cards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import cards, summary
from agentposture.report.formats.html import findings
from agentposture.report.formats.html.markup import Markup, folded, prose, tag
from agentposture.report.plain import plural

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
        yield folded(
            plural(len(change_cards) - _OPEN, "more change"), (_card(card._replace(findings=[])) for card in rest)
        )
    yield from findings.listed([finding for finding in loose if finding["level"] != "error"])
    if sentences := cards.who_runs(document)[:_MAX_CARDS]:
        yield tag("ul.notices", (tag("li", prose(sentence)) for sentence in sentences))


def _card(card: cards.Card) -> Markup:
    heading = tag("h3", tag("span", prose(card.title)), tag("code.rule", card.where))
    excerpt = card.excerpt(_OPEN_DIFF)
    diff = [findings.diff(excerpt)] if excerpt else []
    if card.diff_length > len(excerpt):
        whole = card.diff
        if hidden := card.diff_length - len(whole):
            whole.append(f"… and {hidden:,} that the report does not hold")
        diff.append(folded(f"With {plural(card.diff_length - len(excerpt), 'more line')}", findings.diff(whole)))
    facts = [(tag("dt", label), tag("dd", prose(fact))) for label, fact in card.facts()]
    calm = [finding for finding in card.findings if finding["level"] == "note" or finding["rule"] in summary.COMPARING]
    lines = (
        tag(
            "p",
            tag(f"span.badge.{finding['level']}", finding["level"]),
            " ",
            prose(finding["message"]),
            " ",
            _rule(finding),
        )
        for finding in calm
    )
    grave = findings.listed([finding for finding in card.findings if finding not in calm], on_card=True)
    values = findings.diff(card.values) if card.values else None
    return tag(
        f"article.finding.change.{card.level}", heading, values, diff, tag("dl", facts) if facts else None, grave, lines
    )


def _rule(finding: Finding) -> Markup:
    return tag("span.quiet", f"{finding['rule']} {summary.acceptance(finding)}".strip())
