"""GitHub's step summary: the verdict, one row for each change, the cards, then the other tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from agentposture.report import acceptable, cards, overview, summary, tables
from agentposture.report.plain import clip, no_command, plural, visible, visible_lines
from agentposture.report.table import Cell, Table

if TYPE_CHECKING:
    from agentposture.report import Options
    from agentposture.report.schema import Document, Finding

# GitHub refuses a summary over 1 MiB. No list may take more than this, so none can push another out.
_LIST_BYTES = 100_000
_IN_FULL = 10
_OPEN_ROWS = 25
_BLOCK_LINES = 20
_CARD_LINES = 12
_STRESSED = ("error", "skipped", "launched", "followed")
_LINKED = re.compile(
    r"""(?xi) :// | www\. | @   # an address or a mention
    | \#\d | \bGH-\d           # an issue
    | \b[0-9a-f]{7,40}\b       # a commit
    | :\w+:                    # an emoji"""
)
ICONS = {
    "error": "❌",
    "warning": "⚠️",
    "note": "📝",
    "incomplete": "❔",
    "unreadable": "❔",
    "empty": "📭",
    "inventory": "📋",
    "clean": "✅",
}


def write(document: Document, options: Options) -> Iterator[str]:
    state, headline, facts = summary.outcome(document)
    yield f"## {ICONS[state]} agentposture: {headline}\n\n{' · '.join(facts)}\n\n"
    if "repositories" not in document and "scope" not in document:
        yield from drawn(overview.table(document))
    if cards.leads(document):
        yield from _cards(document)
        yield from _earlier(document)
        yield from _folded(cards.unchanged(document), _tables(document))
    else:
        for table in tables.leading(document):
            yield from drawn(table)
        if "repositories" in document and "question" not in document:
            yield from drawn(tables.repositories(document))
        yield from _findings(summary.current(document), "### Findings\n\n")
        yield from _earlier(document)
        yield from _tables(document)
    notices = [
        f"**Not examined:** {prose(reason)}{_to_accept(acceptable.for_gaps(document, reason))}"
        for reason in summary.gaps(document)
    ]
    notices += map(prose, summary.notices(document))
    notices += (
        f"Not read: {code(summary.full_path(surface))}: {prose(surface.get('problem', surface['status']))}"
        for surface in summary.unread_files(document)
    )
    yield from _within_budget([f"- {notice}\n" for notice in notices], _LIST_BYTES // 5)


def drawn(table: Table) -> Iterator[str]:
    if not table.rows:
        if table.empty:
            yield f"**{table.title}:** {table.empty}\n\n"
        return
    if table.title:
        yield f"### {table.title}\n\n"
    header = [prose(title[:1].upper() + title[1:]) for title in table.columns]
    rows = [_row(row, len(header)) for row in table.rows]
    yield from _table(header, rows[:_OPEN_ROWS], _LIST_BYTES // 4)
    if rest := rows[_OPEN_ROWS:]:
        yield from _folded(plural(len(rest), "more row"), _table(header, rest, _LIST_BYTES // 2))
    if table.captions:
        yield f"<sub>{prose(' · '.join(table.captions))}</sub>\n\n"


def _row(cells: Sequence[Cell], columns: int) -> list[str]:
    if len(cells) == 1:
        return [f"**{_cell(cells[0])}**", *[""] * (columns - 1)]
    return list(map(_cell, cells))


def _cell(cell: Cell) -> str:
    if cell.form == "mark":
        return ICONS.get(cell.tone, "🔹")
    text = code(cell.text) if cell.form == "code" else prose(cell.text)
    if cell.form == "word" and "`" not in text:
        text = text.replace(" ", "&nbsp;")
    if cell.tone in _STRESSED:
        text = f"**{text}**"
    if cell.subject:
        text = f"{code(cell.subject)}: {text}".removesuffix(": ")
    return text + "".join(f"<br><sub>{prose(note)}</sub>" for note in cell.notes) + _to_accept(cell.command)


def _to_accept(command: str) -> str:
    return f"<br>To accept it: {code(command, 2000)}" if command else ""


def _tables(document: Document) -> Iterator[str]:
    yield from drawn(tables.reach(document))
    for table in tables.following(document):
        yield from drawn(table)
    if "question" in document:
        yield from drawn(tables.matches(document))
    yield from drawn(tables.checks(document["checks"]))


def _cards(document: Document) -> Iterator[str]:
    change_cards, loose = cards.cards(document)
    loose += (finding for card in change_cards[_OPEN_ROWS:] for finding in card.findings)
    yield from _findings([finding for finding in loose if finding["level"] == "error"])
    yield from _within_budget(list(map(_card, change_cards[:_OPEN_ROWS])), _LIST_BYTES * 2)
    yield from _findings([finding for finding in loose if finding["level"] != "error"])
    yield from _within_budget([f"- {prose(sentence)}\n" for sentence in cards.who_runs(document)], _LIST_BYTES // 10)
    yield from drawn(tables.not_examined(document))


def _card(card: cards.Card) -> str:
    parts = [f"### {ICONS.get(card.level, '🔹')} {prose(card.title[0].upper() + card.title[1:])} at {code(card.where)}"]
    values, diff = card.values[:_BLOCK_LINES], card.excerpt(_CARD_LINES)
    lines = [*values, *diff]
    if hidden := len(card.values) + card.diff_length - len(lines):
        lines.append(f"… {plural(hidden, 'more line')}")
    if lines:
        parts.append(_block(lines, "diff", len(lines)))
    parts.append("\n".join(f"- **{label.capitalize()}:** {prose(fact)}" for label, fact in card.facts()))
    items, grave = [], []
    for finding in card.findings[:_IN_FULL]:
        if finding["level"] == "note" or finding["rule"] in summary.COMPARING:
            said = f"{prose(finding['message'])} {summary.acceptance(finding)}".rstrip()
            items.append(f"- {ICONS[finding['level']]} {code(finding['rule'])} {said}")
        else:
            grave.append(_in_full(finding, on_card=True))
    rest = "".join(_in_brief("more finding", card.findings[_IN_FULL:]))
    return "\n\n".join([*filter(None, [*parts, "".join(grave).rstrip(), "\n".join(items)]), rest])


def _findings(findings: list[Finding], heading: str = "") -> Iterator[str]:
    if findings:
        yield heading
    severe = [finding for finding in findings if finding["level"] != "note"]
    yield from _within_budget([_in_full(finding) for finding in severe[:_IN_FULL]], _LIST_BYTES // 2)
    yield from _in_brief("more finding", severe[_IN_FULL:])
    yield from _in_brief("note", [finding for finding in findings if finding["level"] == "note"])


def _earlier(document: Document) -> Iterator[str]:
    yield from _in_brief(
        "earlier finding", [finding for finding in document["findings"] if not finding.get("new", True)]
    )
    excused = tables.excused(document)
    if excused.rows:
        yield from _folded(f"{len(excused.rows):,} ignored", drawn(excused._replace(title="")))


def _in_brief(noun: str, findings: list[Finding]) -> Iterator[str]:
    rows = (
        [f"{ICONS[finding['level']]} {code(finding['rule'])}", _place(finding), prose(clip(finding["message"], 300))]
        for finding in findings
    )
    if findings:
        yield from _folded(plural(len(findings), noun), _table(["Rule", "Where", "What"], rows, _LIST_BYTES // 2))


def _place(finding: Finding) -> str:
    return code(f"{summary.full_path(finding)}:{finding['line']}")


def _in_full(finding: Finding, on_card: bool = False) -> str:
    """A report of cards says once, below them, who reads what."""
    title = f"{ICONS[finding['level']]} **{finding['level']}** {code(finding['rule'])} at {_place(finding)}"
    parts = [title, prose(finding["message"])]
    if excerpt := summary.places(finding)[0].get("excerpt"):
        parts.append(_block([excerpt["text"]]))
    if finding.get("detail"):
        parts.append(_block(visible_lines(finding["detail"]), "diff"))
    notes = [summary.acceptance(finding)] if finding.get("accepted") else []
    if also := summary.other_places(finding, 10):
        notes.append(f"Also at {code(also)}.")
    if not on_card and (readers := summary.read_by(finding, 8)):
        notes.append(f"Read by {prose(readers)}.")
    if rule := summary.rule_of(finding):
        notes.append(f"**Fix:** {rule.fix}")
    parts += filter(None, [" ".join(notes) + _to_accept(acceptable.for_finding(finding))])
    if steps := finding.get("transcript"):
        lines = [f"{'>' if step['cited'] else '-'} {step['actor']}: {step['text']}" for step in steps]
        parts.append("".join(_folded("Transcript", [_block(lines), "\n\n"])).rstrip())
    return "\n\n".join(parts) + "\n\n"


def _table(header: list[str], rows: Iterable[list[str]], budget: int = _LIST_BYTES) -> Iterator[str]:
    lines = [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |\n" for row in (header, *rows)]
    lines[0] += "|---" * len(header) + "|\n"
    return _within_budget(lines, budget)


def _within_budget(items: list[str], budget: int = _LIST_BYTES) -> Iterator[str]:
    """Whole items only, so that no table or code block is left open."""
    for index, item in enumerate(items):
        budget -= len(item.encode())
        if budget < 0:
            yield f"\n*{len(items) - index:,} more left out for size; the JSON report has them all.*\n"
            break
        yield item
    if items:
        yield "\n"


def _folded(title: str, body: Iterable[str]) -> Iterator[str]:
    yield f"<details><summary>{title}</summary>\n\n"
    yield from body
    yield "</details>\n\n"


def code(text: str, longest: int = 500) -> str:
    text = visible(clip(text, longest))
    fence = _fence(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _block(lines: list[str], language: str = "text", most: int = _BLOCK_LINES) -> str:
    shown = [no_command(visible(clip(line, 300))) for line in lines[:most]]
    if len(lines) > most:
        shown.append("…")
    fence = _fence("\n".join(shown), 3)
    return "\n".join([fence + language, *shown, fence])


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def prose(text: str) -> str:
    """Inert text. What a message quotes in backticks stays code, as does any word that GitHub would make a link."""
    pieces: list[tuple[bool, str]] = []
    for quoted, part in summary.quotations(clip(text, 1500).strip()):
        for word in [part] if quoted else re.split("( )", part):
            is_code = quoted or bool(_LINKED.search(word))
            if pieces and pieces[-1][0] == is_code:  # two code spans that touch would read as one longer fence
                pieces[-1] = is_code, pieces[-1][1] + word
            elif word:
                pieces.append((is_code, word))
    inert = "".join(
        code(part) if is_code else re.sub(r"[\\`*_\[\]<>&~$#!]", r"\\\g<0>", visible(part)) for is_code, part in pieces
    )
    # Nor may it open a list, a rule or a workflow command.
    return re.sub(r"^(\d*)([-+=.):])", r"\1\\\2", inert)
