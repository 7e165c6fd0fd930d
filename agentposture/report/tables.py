"""The tables of a report, for every format."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from agentposture.report import acceptable, agent_runs, contents, describe, guards, rates
from agentposture.report.describe import in_use, within
from agentposture.report.hosts import hosts_of
from agentposture.report.plain import clip, clip_start, first_and_count, plural, some
from agentposture.report.reach import Reach, Row
from agentposture.report.reach import reach as reach_of
from agentposture.report.repositories import tallies
from agentposture.report.summary import is_inventory
from agentposture.report.table import Cell, Table, code, word

if TYPE_CHECKING:
    from agentposture.report.schema import Check, Difference, Document

_MOST_CHECKS = 40  # rows for the terminal
_MOST_ALIKE = 12  # checks in one row


def leading(document: Document) -> Iterator[Table]:
    """Those that a report opens with, unless it is on one change."""
    if document.get("scope") == "installed" and "question" not in document:
        from agentposture.report import installed

        yield from installed.tables(document)
    if "since" in document:
        rows = list(map(_difference, document["since"]))
        empty = "nothing added, removed or fixed"
        yield Table("Since the old reports", ("where", "change", "value"), rows, empty=empty, limit=60)


def following(document: Document) -> Iterator[Table]:
    """Those that come between the findings and the checks, but for the reach."""
    yield guards.table(document)
    yield agent_runs.table(document)
    yield packages(document)
    yield remote_hosts(document)
    yield rates.table(document.get("trials", []))


def _difference(row: Difference) -> list[Cell]:
    if row["before"] == row["after"] and "edited" in row:
        values = f"edited: its {' and '.join(row['edited'])}"
    else:
        shown = [clip(value.replace("`", ""), 75) for value in (row["before"], row["after"]) if value]
        values = " → ".join(f"`{value}`" for value in shown)
    where = within(row, row["path"]).rstrip("/")
    return [code(where), Cell(f"{row['change']} {row['kind']} `{row['name']}`"), Cell(values)]


def repositories(document: Document, only_troubled: bool = False) -> Table:
    rows = []
    for tally in tallies(document):
        counts = {"error": tally.errors, "warning": tally.warnings, "skipped": tally.gaps}
        if any(counts.values()) or not only_troubled:
            cells = [word(f"{count:,}", tone if count else "") for tone, count in counts.items()]
            rows.append([code(tally.name), word(f"{tally.files:,}"), *cells, Cell(tally.worst)])
    columns = ("repository", "files", "errors", "warnings", "not examined", "worst finding")
    return Table("Fix first" if only_troubled else "Repositories", columns, rows)


def matches(document: Document) -> Table:
    rows = [
        [
            code(f"{describe.full_path(match)}:{match['line']}"),
            Cell(f"{match['kind']} `{match['name']}`"),
            Cell(match.get("runs") or match.get("url", "")),
        ]
        for match in document["declarations"]
    ]
    return Table("Matches", ("where", "what", "value"), rows, limit=None)


def declarations(document: Document) -> Table:
    rows = []
    for declaration in document["declarations"]:
        runs = declaration.get("runs") or declaration.get("url", "")
        rows.append(
            [
                code(f"{describe.full_path(declaration)}:{declaration['line']}"),
                word(declaration["kind"]),
                Cell(clip(declaration["name"], 200), notes=[f"`{runs}`"] if runs else []),
                Cell(describe.why_unloaded(declaration) or describe.who_reads(declaration["readers"], 30)),
            ]
        )
    return Table("Declarations", ("where", "kind", "name", "read by"), rows)


def reach(document: Document) -> Table:
    """Empty for a merged report, which has too many declarations for one table."""
    grid = Reach([], []) if "repositories" in document else reach_of(document)
    agents, others = grid.columns(6)
    rows = []
    for path, group in groupby(grid.rows, key=lambda row: row.path):
        rows.append([code(clip_start(path, 100))])
        for row in group:
            rows.append(_reach_row(row, agents, others))
    columns = ["declaration", *(clip(agent, 12) for agent in agents)]
    if others:
        columns.append("others")
    marks, words = grid.legend(grid.rows, agents)
    captions = [" · ".join(marks)]
    for start in range(0, len(words), 3):  # three to a line
        captions.append(" · ".join(words[start : start + 3]))
    return Table("Reach", columns, rows, captions, limit=30)


def _reach_row(row: Row, agents: list[str], others: list[str]) -> list[Cell]:
    cells = [Cell(clip(row.label, 34))]
    for agent in agents:
        seen = row.cells.get(agent)
        cells.append(word(str(seen), seen.evidence) if seen else word(""))
    if others:
        readers = [clip(agent, 14) for agent in others if agent in row.cells]
        cells.append(Cell(first_and_count(readers)))
    return cells


def packages(document: Document) -> Table:
    rows = []
    for package in document.get("packages", []):
        count = plural(len(package["uses"]), "repository", "repositories")
        rows.append([Cell(f"`{package['ecosystem']}:{package['name']}` in {count}")])
        for use in package["uses"]:
            versions = clip(", ".join(version or "any" for version in use["versions"]), 24)
            version = word(versions) if use["pinned"] else word(f"{versions} (unpinned)", "warning")
            paths = some([f"`{path}`" for path in use["paths"]], 3)
            rows.append([code(use["repository"] or "."), version, Cell(some(use["agents"], 8)), Cell(paths)])
    is_asked_for = "package" in document.get("question", {})  # a question gets its whole answer
    return Table("Packages", ("repository", "version", "agents", "files"), rows, limit=None if is_asked_for else 60)


def remote_hosts(document: Document) -> Table:
    """For an inventory, and for merged reports. The most widely used first."""
    is_merged = "packages" in document
    uses = _uses_of_hosts(document) if is_merged or is_inventory(document) else {}
    ranked = sorted(uses, key=lambda host: (-len(uses[host]), host))
    rows = []
    if asked := document.get("question", {}).get("host"):
        from agentposture.report.question import fits

        for host in ranked:
            if fits([host], asked):
                rows += [[code(host), Cell(name), Cell(some(places, 3))] for name, places in uses[host].items()]
        return Table("Remote hosts", ("host", "repository", "where"), rows, limit=None)
    for host in ranked:
        count = plural(len(uses[host]), "repository", "repositories")
        rows.append([code(host), Cell(count), Cell(some(list(uses[host]), 3))])
    return Table("Remote hosts", ("host", "used in", "which"), rows)


def _uses_of_hosts(document: Document) -> dict[str, dict[str, list[str]]]:
    """By host and then by repository, the places that name it."""
    uses: dict[str, dict[str, list[str]]] = {}
    for declaration in filter(in_use, document["declarations"]):
        repository = declaration.get("repository", document.get("repository", "")) or "."
        for host in hosts_of(declaration):
            places = uses.setdefault(host, {}).setdefault(repository, [])
            places.append(f"`{declaration['path']}:{declaration['line']}`")
    return uses


def excused(document: Document) -> Table:
    rows = [[word(name), code(where), Cell(reason)] for name, where, reason in contents.excused(document)]
    return Table("Ignored", ("rule or skip", "where", "why"), rows)


def not_examined(document: Document) -> Table:
    return checks(contents.undecided(document))._replace(title="Not examined")


def checks(results: list[Check], brief: bool = False) -> Table:
    """Those that say the same share a row. If `brief`, only one that gave no verdict keeps its reason."""
    ordered = contents.worst_first(results)
    if len(results) <= _MOST_CHECKS:  # none will be cut, so each stage's can stay together
        names = [check["check"] for check in results]
        ordered.sort(key=lambda check: names.index(check["check"]))
    groups: dict[tuple[str, str, str, str], list[Check]] = {}
    for check in ordered:
        rating = describe.rating(check)
        is_plain = check["verdict"] in ("confirmed", "refuted") and not rating
        reason = "" if brief and is_plain else check["reason"]
        groups.setdefault((check["check"], describe.verdict_words(check), reason, rating), []).append(check)
    rows = []
    for (name, happened, reason, rating), alike in groups.items():
        per_row = len(alike) if brief and not reason else _MOST_ALIKE
        for start in range(0, len(alike), per_row):
            details = _details(alike[start : start + per_row], reason, rating)
            rows.append([Cell(name), word(happened, alike[0]["verdict"]), details])
    return Table("Checks", ("check", "result", "details"), rows, limit=_MOST_CHECKS)


def _details(alike: list[Check], reason: str, rating: str) -> Cell:
    names = dict.fromkeys(clip(describe.target(check), 80) for check in alike)
    targets = some(list(names), _MOST_ALIKE)
    if all(check.get("reused") for check in alike):
        targets += " (reused)"
    notes = [rating] if rating else []
    nonces = [nonce for check in alike for nonce in check.get("nonces", [])]
    if rating and nonces:
        notes.append(f"nonces: {some(nonces, 4)}")
    command = acceptable.command(check for check in alike if acceptable.is_open(check))
    return Cell(clip(reason, 1000), subject=targets, notes=notes, command=command)
