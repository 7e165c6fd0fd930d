"""The table that a report opens with: one row for each change, worst first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentposture.report import cards, describe
from agentposture.report.plain import clip, clip_start
from agentposture.report.table import Cell, Table, code

if TYPE_CHECKING:
    from agentposture.report.schema import Document

_LONGEST_CELL = 140


def table(document: Document) -> Table:
    """A row for each card, and one for each new error or warning that belongs to none."""
    change_cards, loose = cards.cards(document)
    ranked = []
    for card in change_cards:
        row = _row(card.level, card.title, card.where, _seen(card))
        ranked.append((cards.gravity(card.findings), row))
    for finding in loose:
        if finding["level"] != "note":
            where = f"{describe.full_path(finding)}:{finding['line']}"
            row = _row(finding["level"], f"`{finding['rule']}`", where, finding["message"])
            ranked.append((cards.gravity([finding]), row))
    ranked.sort(key=lambda pair: pair[0])
    columns = ("", "change" if "changes" in document else "finding", "where", "what was seen")
    return Table("", columns, [row for _, row in ranked], limit=15)


def _row(level: str, change: str, where: str, seen: str) -> list[Cell]:
    return [Cell(level, "mark", level), Cell(_clipped(change)), code(clip_start(where, 80)), Cell(_clipped(seen))]


def _seen(card: cards.Card) -> str:
    """The worst finding. If that only says that the thing is new: what it did in the lab, or else its new text."""
    for finding in card.findings:
        is_aside = finding["level"] == "note" and finding.get("stage") == "bleed"  # it only says who runs it
        if finding["rule"] != "new-executable" and not is_aside:
            return finding["message"]
    if in_the_lab := dict(card.facts()).get("in the lab"):
        label = "Not fully examined" if card.is_unfinished else "In the lab"
        return f"{label}: {in_the_lab}"
    for line in (*card.values, *card.diff):
        text = line[1:].replace("`", "'").strip()
        if line.startswith("+") and text:
            return f"`{text}`"
    return ""


def _clipped(text: str) -> str:
    text = clip(text, _LONGEST_CELL)
    if text.endswith("…") and text.count("`") % 2 == 1:  # the cut fell inside a quotation
        text += "`"
    return text
