"""What the terminal shows around the findings of a whole report: its tables, the inventory and a server's tools."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from agentposture.core.model import Trust
from agentposture.report import agent_runs, describe, summary, tables
from agentposture.report.formats.text_table import drawn
from agentposture.report.plain import clip, plural, some
from agentposture.report.reach import MARKS
from agentposture.report.terminal import WIDTH, Pen, Styled, wrap
from agentposture.surfaces.consent import TRUST_WORDS

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document, Reader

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
    brief = len(stages) > 1 or "repositories" in document
    yield list(drawn(tables.checks(document["checks"], brief), pen))


def _answer(document: Document, pen: Pen) -> Iterator[list[str]]:
    """Each match once: in the table that was asked for, or else in the list."""
    asked, matches = document["question"], document["declarations"]
    if "package" in asked:
        yield list(drawn(tables.packages(document), pen))
        matches = [match for match in matches if describe.why_unloaded(match)]
    elif "host" in asked:
        yield list(drawn(tables.remote_hosts(document), pen))
        matches = [match for match in matches if not describe.in_use(match)]
    else:
        yield list(drawn(agent_runs.table(document), pen))
        matches = [match for match in matches if "run" not in match]
    yield from _inventory({**document, "declarations": matches}, pen)


def _inventory(document: Document, pen: Pen) -> Iterator[list[str]]:
    """Every declaration. Neighbours with the same readers name them once."""
    ordered = sorted(document["declarations"], key=lambda row: (describe.full_path(row), row["line"]))
    for readers, group in groupby(ordered, key=_readers):
        block = list(pen.table([_inventory_row(declaration) for declaration in group]))
        for clause in readers:
            block += (f"  {pen('|', 'blue')} {pen(line, 'dim')}" for line in wrap(clause, WIDTH - 4))
        yield block


def _inventory_row(declaration: Declaration) -> list[Styled]:
    return [
        (f"{describe.full_path(declaration)}:{declaration['line']}", "blue"),
        (declaration["kind"], ""),
        (clip(declaration["name"], 50), "bold"),
        (clip(declaration.get("runs") or declaration.get("url", ""), 70), "dim"),
    ]


def _readers(declaration: Declaration) -> list[str]:
    """For example: `○ cursor, zed: once the folder is trusted (documented)`."""
    readers = declaration["readers"]
    in_fresh_clone = {(reader["agent"], reader["evidence"]) for reader in readers if reader["trust"] == "first-seen"}
    alike: dict[tuple[Trust, str, str], list[str]] = {}
    for reader in readers:
        agent, trust, evidence = reader["agent"], reader["trust"], reader["evidence"]
        if trust == "trusted" and (agent, evidence) in in_fresh_clone:  # that says it already
            continue
        alike.setdefault((trust, _condition(reader), evidence), []).append(agent)
    clauses = []
    if why_unloaded := describe.why_unloaded(declaration):
        clauses.append(why_unloaded)
    for (trust, condition, how_known), agents in sorted(alike.items()):
        clauses.append(f"{MARKS[trust]} {', '.join(agents)}: {condition} ({how_known})")
    return clauses


def _condition(reader: Reader) -> str:
    condition = reader.get("condition", TRUST_WORDS[reader["trust"]])
    if "terminal" not in reader:
        return condition
    shorter = condition.replace("the folder is trusted", "trusted")  # so that both fit on a line
    return f"{shorter}; on a terminal {reader['terminal']}"


def _tools(document: Document, pen: Pen) -> Iterator[str]:
    # A server that several files declare is listed once.
    servers = {(row["name"], str(row["tools"])): row for row in document["declarations"] if row.get("tools")}
    for server in servers.values():
        tools = server["tools"]
        yield pen(f"{clip(server['name'], 50)}: {plural(len(tools), 'tool')}", "bold")
        kinds = {kind: [tool for tool in tools if tool["access"] == kind] for kind in ("read", "write", "unknown")}
        kinds["outside text"] = [tool for tool in tools if tool.get("outside_text")]
        for kind, members in kinds.items():
            names = some([clip(tool["name"], 64) for tool in members], _MAX_TOOLS)
            if not names:
                continue
            for index, line in enumerate(wrap(names, WIDTH - 16)):
                label = kind if index == 0 else ""
                yield pen(f"  {label:14}", "dim") + pen(line)
