"""The terminal's report on a change: a card for each thing, then whatever could not be examined."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import cards, overview
from agentposture.report.formats import text_findings
from agentposture.report.formats.text_table import drawn
from agentposture.report.plain import clip, plural
from agentposture.report.terminal import WIDTH, Pen, wrap

if TYPE_CHECKING:
    from agentposture.report.schema import Document

_MAX_CARDS = 20
_MAX_VALUES = 20
_MAX_DIFF = 12
_MAX_QUIET_DIFF = 4  # on a card with no finding
_SIGNS = {"+": "green", "-": "red", "@": "blue"}


def blocks(document: Document, pen: Pen) -> Iterator[list[str]]:
    yield list(drawn(overview.table(document), pen))
    change_cards, loose = cards.cards(document)
    loose += (finding for card in change_cards[_MAX_CARDS:] for finding in card.findings)
    yield from text_findings.findings([finding for finding in loose if finding["level"] == "error"], pen)
    yield from (list(_card(card, pen)) for card in change_cards[:_MAX_CARDS])
    if len(change_cards) > _MAX_CARDS:
        yield [pen(f"… and {plural(len(change_cards) - _MAX_CARDS, 'more change')}; --format json lists them", "dim")]
    yield from text_findings.findings([finding for finding in loose if finding["level"] != "error"], pen)
    yield [pen(sentence) for sentence in cards.who_runs(document)[:_MAX_CARDS]]
    if document["checks"]:
        from agentposture.report import tables

        yield list(drawn(tables.not_examined(document), pen))
    if document["checks"] or "unaffected" in document:
        yield [pen(cards.unchanged(document), "dim")]


def _card(card: cards.Card, pen: Pen) -> Iterator[str]:
    yield f"{pen(clip(card.title, 200), 'bold')}  {pen(card.where, 'blue')}"
    diff = card.excerpt(_MAX_DIFF if card.level else _MAX_QUIET_DIFF)
    for line in (*card.values[:_MAX_VALUES], *diff):
        sign = line[0]
        spaced = line if sign == "@" else f"{sign} {line[1:]}"
        yield "  " + pen(clip(spaced, WIDTH * 2), _SIGNS.get(sign, "dim"))
    hidden = len(card.values[_MAX_VALUES:]) + card.diff_length - len(diff)
    if hidden:
        yield "  " + pen(f"… {plural(hidden, 'more line')}", "dim")
    for label, fact in card.facts():
        first, *rest = wrap(f"{label}: {clip(fact, 1000)}", WIDTH - 4)
        yield f"  {pen(first)}"
        yield from (f"    {pen(line)}" for line in rest)
    for finding in card.findings[: text_findings.MAX_LINES]:
        if finding["level"] == "note" or finding["rule"] in ("new-executable", "guard-removed"):
            yield f"  {text_findings.heading(finding, pen)}"  # the card has already shown where
        else:
            yield from (f"  {line}" for line in text_findings.in_full(finding, pen, on_card=True))
    yield from (f"  {line}" for line in text_findings.in_brief(card.findings[text_findings.MAX_LINES :], pen))
