"""Which agents honour a declaration: as the vendors' table says, unless the recorded matrix has a row for it."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from agentposture.core.model import Reader, Text
from agentposture.surfaces.consent import Consent
from agentposture.surfaces.table import OBSERVED, Readers
from agentposture.surfaces.vendors import VENDORS
from agentposture.syntax import Document

_MATRIX = "the recorded matrix"


@cache
def recorded() -> dict[str, Any]:
    try:
        with open(os.path.join(os.path.dirname(__file__), "recorded.json"), encoding="utf-8") as file:
            return dict(json.load(file))
    except FileNotFoundError:  # only while it is being generated
        return {"versions": {}, "forms": {}, "terminal": {}, "vscode": {"forms": {}}}


def for_form(form: str, documented: Readers) -> Readers:
    versions = recorded()["versions"]
    rows = recorded()["forms"].get(form)
    if started := recorded()["vscode"]["forms"].get(form):
        documented = tuple(_in_vscode(reader, started) if reader.agent == "vscode" else reader for reader in documented)
    if rows is None:
        return tuple(map(_with_source, documented))
    conditions = {(reader.agent, reader.trust): reader.condition for reader in documented}
    seen = []
    for row in rows:
        if row["evidence"] == "listed":  # a printed name does not show that it was honoured
            continue
        agent, trust = row["agent"], row["trust"]
        condition = row["condition"] or conditions.get((agent, trust)) or "in a headless run"
        terminal = on_terminal(form, agent, versions[agent])
        seen.append(Reader(agent, trust, "recorded", versions[agent], condition, _MATRIX, terminal=terminal))
    return (*seen, *(_with_source(reader) for reader in documented if reader.agent not in versions))


def on_terminal(form: str, agent: str, version: str) -> str:
    """When that version started it for a person at a terminal. Empty if that is not known."""
    row = recorded()["terminal"].get(agent, {}).get(form)
    if not row or recorded()["versions"][agent] != version:
        return ""
    return str(Consent(tuple(row["after"]), row["named"]))


def _in_vscode(documented: Reader, started: dict[str, Any]) -> Reader:
    """Only what that version started is recorded. A later one, or one with an account, may read more."""
    conditions = [documented.condition]
    if "start" in started["named"]:
        conditions.append("when the user starts it")
    version, source = recorded()["vscode"]["version"], f"{_MATRIX}, with the open-source build"
    return replace(documented, evidence="recorded", version=version, condition=", ".join(conditions), source=source)


@cache
def _with_source(reader: Reader) -> Reader:
    vendor = VENDORS[reader.agent]
    if reader.source == OBSERVED:
        return replace(reader, source=f"observed with {vendor.title} {vendor.observed}")
    return reader if reader.source else replace(reader, source=vendor.source)


def accepting(readers: Readers, document: Document) -> Readers:
    """Those whose own parser takes the file as it is written."""
    if not document.quirks:
        return readers
    return tuple(reader for reader in readers if document.quirks.keys().isdisjoint(VENDORS[reader.agent].rejects))


def rejection(readers: Readers, document: Document) -> Text | None:
    """Why some of `readers` do not load a file that we can read."""
    for quirk, offset in document.quirks.items():
        vendors = [VENDORS[reader.agent] for reader in readers]
        titles = dict.fromkeys(vendor.title for vendor in vendors if quirk in vendor.rejects)
        if titles:
            return Text(f"not loaded by {', '.join(titles)}, because of {quirk}", document.span(offset, offset))
    return None


def union(readers: Iterable[Reader]) -> Readers:
    """One for each agent and trust state."""
    first: dict[tuple[str, str], Reader] = {}
    for reader in readers:
        first.setdefault((reader.agent, reader.trust), reader)
    return tuple(first.values())
