"""What the terminal shows around the findings of a whole report: its tables, the inventory and a server's tools."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from agentposture.core.model import Trust
from agentposture.report import agent_runs, summary, tables
from agentposture.report.formats.text_table import drawn
from agentposture.report.plain import clip, plural, some
from agentposture.report.reach import MARKS
from agentposture.report.terminal import WIDTH, Pen, Styled, wrap
from agentposture.surfaces.consent import TRUST_WORDS

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document

_MAX_TOOLS = 200  # of one kind


def opening(document: Document, pen: Pen) -> Iterator[list[str]]:
    yield from (list(drawn(table, pen)) for table in tables.leading(document))
    if "repositories" in document and not summary.is_inventory(document):
        yield list(drawn(tables.repositories(document, only_troubled=True), pen))


def closing(document: Document, pen: Pen) -> Iterator[list[str]]:
    stages, is_inventory = document.get("stages", []), summary.is_inventory(document)
    if "since" in document or "question" in document:
        if "since" not in document:
            yield from _answer(document, pen)
        yield list(drawn(tables.not_examined(document), pen))
        return
    if is_inventory:
        yield from _inventory(document, pen)
    if is_inventory or "bleed" in stages:
        yield list(drawn(tables.reach(document), pen))
    yield from (list(drawn(table, pen)) for table in tables.following(document))
    if stages == ["mcp"] and "repositories" not in document:
        yield list(_tools(document, pen))
    yield list(drawn(tables.checks(document["checks"], brief=len(stages) > 1 or "repositories" in document), pen))


def _answer(document: Document, pen: Pen) -> Iterator[list[str]]:
    """Each match once: in the table that was asked for, or else in the list."""
    asked, matches = document["question"], document["declarations"]
    if "package" in asked:
        yield list(drawn(tables.packages(document), pen))
        matches = [match for match in matches if summary.why_unloaded(match)]
    elif "host" in asked:
        yield list(drawn(tables.remote_hosts(document), pen))
        matches = [match for match in matches if not summary.in_use(match)]
    else:
        yield list(drawn(agent_runs.table(document), pen))
        matches = [match for match in matches if "run" not in match]
    yield from _inventory({**document, "declarations": matches}, pen)


def _inventory(document: Document, pen: Pen) -> Iterator[list[str]]:
    """Every declaration. Neighbours with the same readers name them once."""
    ordered = sorted(document["declarations"], key=lambda row: (summary.full_path(row), row["line"]))
    for readers, group in groupby(ordered, key=_readers):
        rows: list[list[Styled]] = [
            [
                (f"{summary.full_path(row)}:{row['line']}", "blue"),
                (row["kind"], ""),
                (clip(row["name"], 50), "bold"),
                (clip(row.get("runs") or row.get("url", ""), 70), "dim"),
            ]
            for row in group
        ]
        lines = (line for clause in readers for line in wrap(clause, WIDTH - 4))
        yield [*pen.table(rows), *(f"  {pen('|', 'blue')} {pen(line, 'dim')}" for line in lines)]


def _readers(declaration: Declaration) -> list[str]:
    """For example: `○ cursor, zed: once the folder is trusted (documented)`."""
    fresh = {
        (reader["agent"], reader["evidence"]) for reader in declaration["readers"] if reader["trust"] == "first-seen"
    }
    alike: dict[tuple[Trust, str, str], list[str]] = {}
    for reader in declaration["readers"]:
        trust, evidence = reader["trust"], reader["evidence"]
        if trust == "first-seen" or (reader["agent"], evidence) not in fresh:
            condition = reader.get("condition", TRUST_WORDS[trust])
            if "terminal" in reader:
                condition = condition.replace("the folder is trusted", "trusted")  # so that both fit on a line
                condition += f"; on a terminal {reader['terminal']}"
            alike.setdefault((trust, condition, evidence), []).append(reader["agent"])
    clauses = (f"{MARKS[key[0]]} {', '.join(agents)}: {key[1]} ({key[2]})" for key, agents in sorted(alike.items()))
    return list(filter(None, [summary.why_unloaded(declaration), *clauses]))


def _tools(document: Document, pen: Pen) -> Iterator[str]:
    servers = {(row["name"], str(row["tools"])): row for row in document["declarations"] if row.get("tools")}
    for server in servers.values():
        tools = server["tools"]
        yield pen(f"{clip(server['name'], 50)}: {plural(len(tools), 'tool')}", "bold")
        kinds = {kind: [tool for tool in tools if tool["access"] == kind] for kind in ("read", "write", "unknown")}
        kinds["outside text"] = [tool for tool in tools if tool.get("outside_text")]
        for kind, members in kinds.items():
            names = some([clip(tool["name"], 64) for tool in members], _MAX_TOOLS) if members else ""
            for index, line in enumerate(wrap(names, WIDTH - 16) if names else ()):
                yield pen(f"  {'' if index else kind:14}", "dim") + pen(line)
