"""A pull request's comment: the verdict, and one row for each change, worst first."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from agentposture.report import cards, summary
from agentposture.report.document import LEVELS
from agentposture.report.formats.markdown import ICONS, code, prose
from agentposture.report.plain import clip, clip_start

if TYPE_CHECKING:
    from agentposture.report.schema import Document, Finding

_MOST_ROWS = 15
_LONGEST_CELL = 200


class Row(NamedTuple):
    """Its texts are the repository's own, and not yet escaped."""

    level: str  # of its worst finding; empty if it has none
    change: str
    where: str
    seen: str


def rows(document: Document) -> list[Row]:
    """One for each card, and one for each new error or warning that belongs to none."""
    changed, loose = cards.cards(document)
    table = [Row(card.level, card.title, card.where, _seen(card)) for card in changed]
    for finding in loose:
        if finding["level"] != "note":
            where = f"{summary.full_path(finding)}:{finding['line']}"
            table.append(Row(finding["level"], f"`{finding['rule']}`", where, finding["message"]))
    return sorted(table, key=lambda row: (*LEVELS, "").index(row.level))


def comment(document: Document) -> str:
    state, headline, _ = summary.outcome(document)
    lines = [f"### {ICONS[state]} agentposture: {headline}"]
    if table := rows(document):
        lines += ["", "| | Change | Where | What was seen |", "|---|---|---|---|"]
        lines += map(_line, table[:_MOST_ROWS])
    if len(table) > _MOST_ROWS:
        lines += ["", f"And {len(table) - _MOST_ROWS:,} more."]
    return "\n".join(lines) + "\n"


def _seen(card: cards.Card) -> str:
    """The worst finding. If that only says that the thing is new: what it did in the lab, or else its new text."""
    telling: list[Finding] = [finding for finding in card.findings if finding["rule"] != "new-executable"]
    in_the_lab = dict(card.facts()).get("in the lab")
    if telling:
        return telling[0]["message"]
    if in_the_lab:
        return f"In the lab: {in_the_lab}"
    added = [line[1:].replace("`", "'").strip() for line in (*card.values, *card.diff) if line.startswith("+")]
    return next((f"`{line}`" for line in added if line), "")


def _line(row: Row) -> str:
    cells = (ICONS.get(row.level, "🔹"), _cell(row.change), code(clip_start(row.where, 80)), _cell(row.seen))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _cell(text: str) -> str:
    text = clip(text, _LONGEST_CELL)
    if text.endswith("…") and text.count("`") % 2:  # the cut fell inside a quotation
        text += "`"
    return prose(text)
