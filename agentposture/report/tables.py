"""Tables that the terminal, Markdown and HTML all draw from the same rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from agentposture.report.hosts import hosts_of
from agentposture.report.plain import clip, plural, some
from agentposture.report.summary import in_use, is_inventory, within

if TYPE_CHECKING:
    from agentposture.report.schema import Difference, Document


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    empty: str = ""  # what to say if it has no rows; without that it is left out
    limit: int | None = None  # rows for the terminal


def leading(document: Document) -> Iterator[Table]:
    """Those that a report opens with."""
    if document.get("scope") == "installed" and "question" not in document:
        from agentposture.report import installed

        yield from installed.tables(document)
    if "since" in document:
        rows = list(map(_difference, document["since"]))
        yield Table("Since the old reports", ("where", "change", "value"), rows, "nothing added, removed or fixed", 60)


def _difference(row: Difference) -> list[str]:
    values = " → ".join(f"`{clip(value.replace('`', ''), 75)}`" for value in (row["before"], row["after"]) if value)
    if row["before"] == row["after"] and "edited" in row:
        values = f"edited: its {' and '.join(row['edited'])}"
    return [within(row, row["path"]).rstrip("/"), f"{row['change']} {row['kind']} `{row['name']}`", values]


def matches(document: Document) -> Table:
    rows = [
        [
            f"{within(each, each['path'])}:{each['line']}",
            f"{each['kind']} `{each['name']}`",
            each.get("runs") or each.get("url", ""),
        ]
        for each in document["declarations"]
    ]
    return Table("Matches", ("where", "what", "value"), rows)


def remote_hosts(document: Document) -> Table:
    """For an inventory, and for merged reports. The most widely used first."""
    asked = document.get("question", {})
    uses: dict[str, dict[str, list[str]]] = {}
    for each in filter(in_use, document["declarations"]) if is_inventory(document) or "packages" in document else ():
        for host in hosts_of(each):
            repository = each.get("repository", document.get("repository", "")) or "."
            uses.setdefault(host, {}).setdefault(repository, []).append(f"`{each['path']}:{each['line']}`")
    ranked = sorted(uses, key=lambda host: (-len(uses[host]), host))
    if "host" in asked:
        from agentposture.report.question import fits

        wanted = (host for host in ranked if fits([host], asked["host"]))
        rows = [[host, name, some(places, 3)] for host in wanted for name, places in uses[host].items()]
        return Table("Remote hosts", ("host", "repository", "where"), rows)
    rows = [[host, plural(len(uses[host]), "repository", "repositories"), some([*uses[host]], 3)] for host in ranked]
    return Table("Remote hosts", ("host", "used in", "which"), rows, limit=20)
