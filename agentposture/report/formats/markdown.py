"""GitHub's step summary: the verdict, what this change adds, the reach table, then the checks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agentposture.report import agent_runs, cards, summary
from agentposture.report.formats import guard_tables
from agentposture.report.plain import clip, clip_start, no_command, plural, some, visible, visible_lines
from agentposture.report.rates import rates
from agentposture.report.reach import Cell, reach
from agentposture.report.repositories import COLUMNS, tallies
from agentposture.report.tables import Table, leading, matches, remote_hosts

if TYPE_CHECKING:
    from agentposture.report import Options
    from agentposture.report.schema import Check, Document, Finding, PackageUses, Trial

# GitHub refuses a summary over 1 MiB. No list may take more than this, so none can push another out.
_LIST_BYTES = 100_000
_IN_FULL = 10
_OPEN_ROWS = 25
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
    if cards.leads(document):
        yield from _cards(document)
        yield from _earlier(document)
        yield from _folded(cards.unchanged(document), _tables(document))
    else:
        for table in leading(document):
            yield from _drawn(table)
        if "repositories" in document and "question" not in document:
            yield "### Repositories\n\n"
            rows = [[code(name), *map(str, counts), prose(worst)] for name, *counts, worst in tallies(document)]
            yield from _long_table(COLUMNS, rows)
        yield from _findings(summary.current(document), "### Findings\n\n")
        yield from _earlier(document)
        yield from _tables(document)
    notices = [f"**Not examined:** {prose(reason)}" for reason in summary.gaps(document)]
    notices += map(prose, summary.notices(document))
    notices += (
        f"Not read: {code(summary.full_path(surface))}: {prose(surface.get('problem', surface['status']))}"
        for surface in summary.unread_files(document)
    )
    yield from _within_budget([f"- {notice}\n" for notice in notices], _LIST_BYTES // 5)


def _drawn(table: Table) -> Iterator[str]:
    if table.rows:
        yield f"### {table.title}\n\n"
        rows = [[code(first), *map(prose, rest)] for first, *rest in table.rows]
        yield from _long_table([title.capitalize() for title in table.columns], rows)
    elif table.empty:
        yield f"**{table.title}:** {table.empty}\n\n"


def _tables(document: Document) -> Iterator[str]:
    if "repositories" not in document:
        yield from _reach(document)
    if runs := [[code(where), *map(prose, rest)] for where, *rest in agent_runs.rows(document)]:
        yield from _folded(plural(len(runs), "agent run"), _table(list(agent_runs.COLUMNS), runs))
    yield from guard_tables.markdown(document, code, _long_table)
    if document.get("packages"):
        yield from _packages(document["packages"])
    yield from _drawn(remote_hosts(document))
    if "question" in document:
        yield from _drawn(matches(document))
    if document["checks"]:
        yield from _checks(document["checks"])
    if document.get("trials"):
        yield from _rates(document["trials"])


def _cards(document: Document) -> Iterator[str]:
    found, loose = cards.cards(document)
    loose += (finding for card in found[_OPEN_ROWS:] for finding in card.findings)
    yield from _findings([finding for finding in loose if finding["level"] == "error"])
    yield from _within_budget(list(map(_card, found[:_OPEN_ROWS])), _LIST_BYTES * 2)
    if rest := found[_OPEN_ROWS:]:
        rows = ([prose(card.title), code(card.where)] for card in rest)
        yield from _folded(plural(len(rest), "more change"), _table(["Change", "Where"], rows, _LIST_BYTES // 2))
    yield from _findings([finding for finding in loose if finding["level"] != "error"])
    if gaps := [check for check in document["checks"] if check["verdict"] in ("skipped", "error")]:
        yield from _checks(gaps, "Not examined")


def _card(card: cards.Card) -> str:
    parts = [f"### {ICONS.get(card.level, '🔹')} {prose(card.title[0].upper() + card.title[1:])} at {code(card.where)}"]
    if lines := [*card.values, *card.diff]:
        parts.append(_block(lines, "diff"))
    parts.append("\n".join(f"- **{label.capitalize()}:** {prose(fact)}" for label, fact in card.facts()))
    items, grave = [], []
    for each in card.findings[:_IN_FULL]:
        if each["level"] == "note" or each["rule"] in summary.COMPARING:
            said = f"{prose(each['message'])} {summary.acceptance(each)}".rstrip()
            items.append(f"- {ICONS[each['level']]} {code(each['rule'])} {said}")
        else:
            grave.append(_in_full(each))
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
    yield from _in_brief("earlier finding", [each for each in document["findings"] if not each.get("new", True)])
    if excused := document.get("excused"):
        rows = (
            [code(each["rule"]), code(f"{summary.within(each, each['path'])}:{each['line']}"), prose(each["reason"])]
            for each in excused
        )
        yield from _folded(f"{len(excused):,} ignored", _table(["Rule", "Where", "Why"], rows, _LIST_BYTES // 5))


def _in_brief(noun: str, findings: list[Finding]) -> Iterator[str]:
    rows = (
        [f"{ICONS[each['level']]} {code(each['rule'])}", _place(each), prose(clip(each["message"], 300))]
        for each in findings
    )
    if findings:
        yield from _folded(plural(len(findings), noun), _table(["Rule", "Where", "What"], rows, _LIST_BYTES // 2))


def _place(finding: Finding) -> str:
    return code(f"{summary.full_path(finding)}:{finding['line']}")


def _in_full(finding: Finding) -> str:
    title = f"{ICONS[finding['level']]} **{finding['level']}** {code(finding['rule'])} at {_place(finding)}"
    parts = [title, prose(finding["message"])]
    if excerpt := summary.places(finding)[0].get("excerpt"):
        parts.append(_block([excerpt["text"]]))
    if finding.get("detail"):
        parts.append(_block(visible_lines(finding["detail"]), "diff"))
    notes = [summary.acceptance(finding)] if finding.get("accepted") else []
    if also := summary.other_places(finding, 10):
        notes.append(f"Also at {code(also)}.")
    if readers := summary.read_by(finding, 8):
        notes.append(f"Read by {prose(readers)}.")
    if rule := summary.rule_of(finding):
        notes.append(f"**Fix:** {rule.fix}")
    parts += filter(None, [" ".join(notes)])
    if steps := finding.get("transcript"):
        lines = [f"{'>' if step['cited'] else '-'} {step['actor']}: {step['text']}" for step in steps]
        parts.append("".join(_folded("Transcript", [_block(lines), "\n\n"])).rstrip())
    if entry := summary.ignore_entry(finding):
        parts.append("".join(_folded("To accept it", [_block(entry, "toml", 6000), "\n\n"])).rstrip())
    return "\n\n".join(parts) + "\n\n"


def _reach(document: Document) -> Iterator[str]:
    table = reach(document)
    if not table.rows:
        return
    agents, others = table.columns(6)
    rows = [
        [
            f"{code(clip_start(row.path, 60))}<br>{prose(clip(row.label, 70))}",
            *(_cell(row.cells.get(agent)) for agent in agents),
            *([prose(some([agent for agent in others if agent in row.cells], 3))] if others else []),
        ]
        for row in table.rows
    ]
    yield "### Reach\n\n"
    yield from _long_table(["Declaration", *map(prose, agents), *(["others"] if others else [])], rows)
    marks, words = table.legend(table.rows, agents)
    yield f"<sub>{prose(' · '.join(marks + words))}</sub>\n\n"


def _cell(cell: Cell | None) -> str:
    text = str(cell or "").replace(" ", "&nbsp;").replace("*", "\\*")
    return f"**{text}**" if cell and cell.bleed and cell.evidence == "launched" else text


def _packages(packages: list[PackageUses]) -> Iterator[str]:
    rows = [
        [
            code(f"{package['ecosystem']}:{package['name']}"),
            code(use["repository"] or "."),
            code(", ".join(version or "any" for version in use["versions"])) + ("" if use["pinned"] else " unpinned"),
            prose(", ".join(use["agents"])),
        ]
        for package in packages
        for use in package["uses"]
    ]
    yield "### Packages\n\n"
    yield from _long_table(["Package", "Repository", "Version", "Agents"], rows)


def _checks(checks: list[Check], title: str = "Checks") -> Iterator[str]:
    rows = []
    for check in summary.worst_first(checks):
        verdict = f"**{check['verdict']}**" if check["verdict"] in ("error", "skipped") else summary.happened(check)
        verdict += " (reused)" if check.get("reused") else ""
        nonces = f"nonces: {code(some(check['nonces'], 6))}" if check.get("nonces") and summary.rating(check) else ""
        reason = "<br>".join(filter(None, (prose(check["reason"]), summary.rating(check), nonces)))
        rows.append([prose(check["check"]), code(summary.target(check)), verdict, reason])
    yield f"### {title}\n\n"
    yield from _long_table(["Check", "Target", "Result", "Reason"], rows)


def _rates(trials: list[Trial]) -> Iterator[str]:
    table = rates(trials)
    rows = (
        [prose(family), *(f"{rate.fraction}<br><sub>{rate.estimate}</sub>" for rate in row)]
        for family, row in table.families
    )
    yield "### Injections followed\n\n"
    yield from _table(["Family", *map(prose, table.channels)], rows)
    yield f"<sub>{table.caption}</sub>\n\n"


def _long_table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    yield from _table(header, rows[:_OPEN_ROWS], _LIST_BYTES // 4)
    if rest := rows[_OPEN_ROWS:]:
        yield from _folded(plural(len(rest), "more row"), _table(header, rest, _LIST_BYTES * 3 // 4))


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


def code(text: str) -> str:
    text = visible(clip(text, 500))
    fence = _fence(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _block(lines: list[str], language: str = "text", width: int = 300) -> str:
    shown = [no_command(visible(clip(line, width))) for line in lines[:20]] + ["…"] * (len(lines) > 20)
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
