"""The first screen of `vet`: what it will run, contact and be allowed to do, and in which agents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agentposture.report.hosts import hosts_of
from agentposture.report.plain import clip, plural, some
from agentposture.report.summary import in_use
from agentposture.report.table import Cell, Table, code
from agentposture.surfaces import agent_title

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document

_ROWS = 8


def tables(document: Document) -> Iterator[Table]:
    used = list(filter(in_use, document["declarations"]))
    traced = "trace" in document.get("stages", [])
    yield Table(
        "It will run", ("what", "when", "command"), _cells(_runs(used)), empty="no hook, server or script", limit=_ROWS
    )
    hosts: dict[str, list[str]] = {}
    for declaration in used:
        for host in hosts_of(declaration):
            hosts.setdefault(host, []).append(_title(declaration))
    nothing = "no host was named or seen" if traced else "no server names a host; its commands were not run"
    yield Table("It will contact", ("host", "from"), _grouped(hosts), empty=nothing, limit=_ROWS)
    touched: dict[str, list[str]] = {}
    for declaration in used:
        for act in declaration.get("behaviour", []):
            if act["action"] in ("read", "write"):
                touched.setdefault(f"{act['action']} {act['target']}", []).append(_title(declaration))
    yield Table("It was seen to", ("what", "from"), _grouped(touched), limit=_ROWS)
    allowed: dict[str, list[str]] = {}
    for declaration in sorted(used, key=lambda declared: declared.get("effect") == "narrow"):
        if declaration["kind"] == "permission" and declaration.get("effect") != "restricts":
            allowed.setdefault(declaration["name"], []).append(declaration["path"])
    yield Table(
        "It may, unasked", ("permission", "from"), _grouped(allowed), empty="it asks for no permission", limit=_ROWS
    )
    yield Table("In these agents", ("what", "agents"), _cells(_agents(used)), limit=None)


def _title(declaration: Declaration) -> str:
    return f"{declaration['kind']} {declaration['name']}"


def _cells(rows: Iterable[list[str]]) -> list[list[Cell]]:
    return [[code(clip(first, 70)), *(Cell(clip(text, 160)) for text in rest)] for first, *rest in rows]


def _grouped(sources: dict[str, list[str]]) -> list[list[Cell]]:
    return _cells([name, some(list(dict.fromkeys(titles)), 2)] for name, titles in sources.items())


def _runs(used: list[Declaration]) -> Iterator[list[str]]:
    for declaration in sorted(used, key=lambda declared: declared["kind"] == "skill"):  # what runs unasked comes first
        if declaration["kind"] == "skill" and declaration.get("scripts"):
            yield [
                _title(declaration),
                "if the model calls it",
                some([path.rpartition("/")[2] for path in declaration["scripts"]], 4),
            ]
        elif "runs" in declaration or (declaration["kind"] != "skill" and declaration.get("scripts")):
            when = declaration.get("event") or (
                "session-start" if declaration["kind"] == "server" else "if the model calls it"
            )
            yield [_title(declaration), when, declaration.get("runs") or declaration["scripts"][0]]


def _agents(used: list[Declaration]) -> Iterator[list[str]]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for declaration in used:
        alike.setdefault(tuple(sorted({reader["agent"] for reader in declaration["readers"]})), []).append(
            declaration["kind"]
        )
    for agents, kinds in alike.items():
        counts = (plural(kinds.count(kind), kind, kind if kind.endswith("s") else "") for kind in dict.fromkeys(kinds))
        yield [", ".join(counts), ", ".join(map(agent_title, agents)) or "none that is known"]
