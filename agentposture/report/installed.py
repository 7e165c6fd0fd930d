"""The first screen of `vet`: what it will run, contact and be allowed to do, and in which agents."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agentposture.report.describe import in_use
from agentposture.report.hosts import hosts_of
from agentposture.report.plain import clip, plural, some
from agentposture.report.table import Cell, Table, code
from agentposture.surfaces import agent_title

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document

_ROWS = 8
_ON_DEMAND = "if the model calls it"


def tables(document: Document) -> Iterator[Table]:
    used = [declaration for declaration in document["declarations"] if in_use(declaration)]
    was_traced = "trace" in document.get("stages", [])
    no_host = "no host was named or seen" if was_traced else "no server names a host; its commands were not run"
    runs, permissions = _cells(_runs(used)), _grouped(_permissions(used))
    yield Table("It will run", ("what", "when", "command"), runs, empty="no hook, server or script", limit=_ROWS)
    yield Table("It will contact", ("host", "from"), _grouped(_hosts(used)), empty=no_host, limit=_ROWS)
    yield Table("It was seen to", ("what", "from"), _grouped(_reads_and_writes(used)), limit=_ROWS)
    yield Table("It may, unasked", ("permission", "from"), permissions, empty="it asks for no permission", limit=_ROWS)
    yield Table("In these agents", ("what", "agents"), _cells(_agents(used)), limit=None)


def _hosts(used: list[Declaration]) -> dict[str, list[str]]:
    sources = defaultdict(list)
    for declaration in used:
        for host in hosts_of(declaration):
            sources[host].append(_title(declaration))
    return sources


def _reads_and_writes(used: list[Declaration]) -> dict[str, list[str]]:
    sources = defaultdict(list)
    for declaration in used:
        for act in declaration.get("behaviour", []):
            if act["action"] in ("read", "write"):
                sources[f"{act['action']} {act['target']}"].append(_title(declaration))
    return sources


def _permissions(used: list[Declaration]) -> dict[str, list[str]]:
    sources = defaultdict(list)
    narrow_last = sorted(used, key=lambda declaration: declaration.get("effect") == "narrow")
    for declaration in narrow_last:
        if declaration["kind"] == "permission" and declaration.get("effect") != "restricts":
            sources[declaration["name"]].append(declaration["path"])
    return sources


def _title(declaration: Declaration) -> str:
    return f"{declaration['kind']} {declaration['name']}"


def _cells(rows: Iterable[list[str]]) -> list[list[Cell]]:
    cells = []
    for first, *rest in rows:
        cells.append([code(clip(first, 70)), *(Cell(clip(text, 160)) for text in rest)])
    return cells


def _grouped(sources: dict[str, list[str]]) -> list[list[Cell]]:
    """A row for each thing, with the first few places that it comes from."""
    rows = []
    for name, titles in sources.items():
        distinct = list(dict.fromkeys(titles))
        rows.append([name, some(distinct, 2)])
    return _cells(rows)


def _runs(used: list[Declaration]) -> Iterator[list[str]]:
    skills_last = sorted(used, key=lambda declaration: declaration["kind"] == "skill")  # the rest runs unasked
    for declaration in skills_last:
        scripts = declaration.get("scripts")
        if declaration["kind"] == "skill" and scripts:
            file_names = [path.rpartition("/")[2] for path in scripts]
            yield [_title(declaration), _ON_DEMAND, some(file_names, 4)]
        elif "runs" in declaration or scripts:
            yield [_title(declaration), _when(declaration), declaration.get("runs") or declaration["scripts"][0]]


def _when(declaration: Declaration) -> str:
    if event := declaration.get("event"):
        return event
    return "session-start" if declaration["kind"] == "server" else _ON_DEMAND


def _agents(used: list[Declaration]) -> Iterator[list[str]]:
    """A row for each set of agents, with a count of what they read."""
    kinds_by_agents: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for declaration in used:
        agents = tuple(sorted({reader["agent"] for reader in declaration["readers"]}))
        kinds_by_agents[agents][declaration["kind"]] += 1
    for agents, kinds in kinds_by_agents.items():
        counts = []
        for kind, count in kinds.items():
            many = kind if kind.endswith("s") else f"{kind}s"
            counts.append(plural(count, kind, many))
        yield [", ".join(counts), ", ".join(map(agent_title, agents)) or "none that is known"]
