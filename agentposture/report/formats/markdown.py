"""GitHub's step summary: the verdict, one row for each change, the cards, then the other tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from agentposture.report import acceptable, cards, contents, describe, overview, summary, tables
from agentposture.report.plain import capitalised, clip, no_command, plural, quotations, visible, visible_lines
from agentposture.report.table import Cell, Table
from agentposture.rules import COMPARING

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Document, Finding, Step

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
        yield from _findings(contents.new_findings(document), "### Findings\n\n")
        yield from _earlier(document)
        yield from _tables(document)
    yield from _within_budget([f"- {notice}\n" for notice in _notices(document)], _LIST_BYTES // 5)


def _notices(document: Document) -> Iterator[str]:
    for reason in contents.gaps(document):
        command = acceptable.for_gaps(document, reason)
        yield f"**Not examined:** {prose(reason)}{_to_accept(command)}"
    for notice in contents.notices(document):
        yield prose(notice)
    for surface in contents.unread_files(document):
        problem = surface.get("problem", surface["status"])
        yield f"Not read: {code(describe.full_path(surface))}: {prose(problem)}"


def drawn(table: Table) -> Iterator[str]:
    if not table.rows:
        if table.empty:
            yield f"**{table.title}:** {table.empty}\n\n"
        return
    if table.title:
        yield f"### {table.title}\n\n"
    header = [prose(capitalised(title)) for title in table.columns]
    rows = [_row(row, len(header)) for row in table.rows]
    yield from _table(header, rows[:_OPEN_ROWS], _LIST_BYTES // 4)
    if rest := rows[_OPEN_ROWS:]:
        yield from _folded(plural(len(rest), "more row"), _table(header, rest, _LIST_BYTES // 2))
    if table.captions:
        yield f"<sub>{prose(' · '.join(table.captions))}</sub>\n\n"


def _row(cells: Sequence[Cell], columns: int) -> list[str]:
    if len(cells) == 1:
        blanks = [""] * (columns - 1)
        return [f"**{_cell(cells[0])}**", *blanks]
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
    for note in cell.notes:
        text += f"<br><sub>{prose(note)}</sub>"
    return text + _to_accept(cell.command)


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
    icon = ICONS.get(card.level, "🔹")
    heading = f"### {icon} {prose(capitalised(card.title))} at {code(card.where)}"
    facts = "\n".join(f"- **{label.capitalize()}:** {prose(fact)}" for label, fact in card.facts())
    grave, calm = [], []
    for finding in card.findings[:_IN_FULL]:
        if finding["level"] == "note" or finding["rule"] in COMPARING:
            said = f"{prose(finding['message'])} {describe.acceptance(finding)}".rstrip()
            calm.append(f"- {ICONS[finding['level']]} {code(finding['rule'])} {said}")
        else:
            grave.append(_in_full(finding, on_card=True))
    paragraphs = [heading, _card_diff(card), facts, "".join(grave).rstrip(), "\n".join(calm)]
    text = "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)
    return text + "".join(_in_brief("more finding", card.findings[_IN_FULL:]))


def _card_diff(card: cards.Card) -> str:
    lines = [*card.values[:_BLOCK_LINES], *card.excerpt(_CARD_LINES)]
    hidden = len(card.values) + card.diff_length - len(lines)
    if hidden:
        lines.append(f"… {plural(hidden, 'more line')}")
    return _block(lines, "diff", most=len(lines)) if lines else ""


def _findings(findings: list[Finding], heading: str = "") -> Iterator[str]:
    if findings:
        yield heading
    severe = [finding for finding in findings if finding["level"] != "note"]
    yield from _within_budget([_in_full(finding) for finding in severe[:_IN_FULL]], _LIST_BYTES // 2)
    yield from _in_brief("more finding", severe[_IN_FULL:])
    yield from _in_brief("note", [finding for finding in findings if finding["level"] == "note"])


def _earlier(document: Document) -> Iterator[str]:
    yield from _in_brief("earlier finding", contents.old_findings(document))
    excused = tables.excused(document)
    if excused.rows:
        yield from _folded(f"{len(excused.rows):,} ignored", drawn(excused._replace(title="")))


def _in_brief(noun: str, findings: list[Finding]) -> Iterator[str]:
    if not findings:
        return
    rows = []
    for finding in findings:
        rule = f"{ICONS[finding['level']]} {code(finding['rule'])}"
        rows.append([rule, _place(finding), prose(clip(finding["message"], 300))])
    yield from _folded(plural(len(findings), noun), _table(["Rule", "Where", "What"], rows, _LIST_BYTES // 2))


def _place(finding: Finding) -> str:
    return code(f"{describe.full_path(finding)}:{finding['line']}")


def _in_full(finding: Finding, on_card: bool = False) -> str:
    """On a card the readers are left out, since the report names them once, below all the cards."""
    title = f"{ICONS[finding['level']]} **{finding['level']}** {code(finding['rule'])} at {_place(finding)}"
    parts = [title, prose(finding["message"])]
    if excerpt := describe.places(finding)[0].get("excerpt"):
        parts.append(_block([excerpt["text"]]))
    if finding.get("detail"):
        parts.append(_block(visible_lines(finding["detail"]), "diff"))
    notes = [describe.acceptance(finding)] if finding.get("accepted") else []
    if also := describe.other_places(finding, 10):
        notes.append(f"Also at {code(also)}.")
    readers = "" if on_card else describe.read_by(finding, 8)
    if readers:
        notes.append(f"Read by {prose(readers)}.")
    if rule := describe.rule_of(finding):
        notes.append(f"**Fix:** {rule.fix}")
    if footer := " ".join(notes) + _to_accept(acceptable.for_finding(finding)):
        parts.append(footer)
    if steps := finding.get("transcript"):
        parts.append(_transcript(steps))
    return "\n\n".join(parts) + "\n\n"


def _transcript(steps: list[Step]) -> str:
    lines = []
    for step in steps:
        mark = ">" if step["cited"] else "-"
        lines.append(f"{mark} {step['actor']}: {step['text']}")
    return "".join(_folded("Transcript", [_block(lines), "\n\n"])).rstrip()


def _table(header: list[str], rows: Iterable[list[str]], budget: int = _LIST_BYTES) -> Iterator[str]:
    rule = "|---" * len(header) + "|\n"
    return _within_budget([_table_line(header) + rule, *map(_table_line, rows)], budget)


def _table_line(cells: list[str]) -> str:
    escaped = (cell.replace("|", r"\|") for cell in cells)
    return "| " + " | ".join(escaped) + " |\n"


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
    """More backticks than any run of them in the text."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(least, longest_run + 1)


def prose(text: str) -> str:
    """Inert text. What a message quotes in backticks stays code, as does any word that GitHub would make a link."""
    inert = ""
    # Neighbours are joined first: two code spans that touch would read as one longer fence.
    for is_code, words in groupby(_words(clip(text, 1500).strip()), key=itemgetter(0)):
        stretch = "".join(word for _, word in words)
        inert += code(stretch) if is_code else _escaped(stretch)
    # Nor may it open a list, a rule or a workflow command.
    return re.sub(r"^(\d*)([-+=.):])", r"\1\\\2", inert)


def _words(text: str) -> Iterator[tuple[bool, str]]:
    """Each quotation, word and space, marked if it must be shown as code."""
    for is_quoted, part in quotations(text):
        if is_quoted:
            yield True, part
            continue
        for word in re.split("( )", part):
            if word:
                yield bool(_LINKED.search(word)), word


def _escaped(text: str) -> str:
    """With a backslash before each character that means something in Markdown."""
    return re.sub(r"[\\`*_\[\]<>&~$#!]", r"\\\g<0>", visible(text))
