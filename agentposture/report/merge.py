"""Joins documents: shards of one repository into one report, and repositories side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agentposture import __version__
from agentposture.report.document import LEVELS, finding_order, strongest
from agentposture.report.plain import some
from agentposture.report.reach import is_loaded
from agentposture.report.summary import agents_that_ran, general_notices
from agentposture.stages.table import in_order

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document, Finding, PackageUses, Reader, Repository, Surface, Use

_TABLES = ("surfaces", "declarations", "findings", "checks", "trials")
_OPTIONAL = ("changes", "excused", "gaps")  # tables that only some reports have
_Row = TypeVar("_Row")
# A row as one shard gave it, with the agents that really ran in that shard.
_Copy = tuple[_Row, frozenset[str]]


def merge(documents: Iterable[Document]) -> Document:
    """Documents that name the same repository are shards of it. Takes the documents over, and changes them."""
    shards: dict[str, list[Document]] = {}
    readers = _ReaderPool()
    notices: dict[str, None] = {}
    for document in documents:
        readers.share(document)
        if "repositories" in document:
            notices |= dict.fromkeys(general_notices(document))
        for shard in _split(document):
            siblings = shards.setdefault(shard.get("repository", ""), [])
            # The same report given twice must not count its trials twice.
            if not (shard.get("trials") and shard in siblings):
                siblings.append(shard)
    _part_commits(shards)
    joined = [_join(name, shards.pop(name), readers) for name in sorted(shards)]
    merged = joined[0] if len(joined) == 1 else _side_by_side(joined)
    merged["notices"] = list(notices | dict.fromkeys(merged["notices"]))
    merged["packages"] = packages_in(merged)
    return merged


def _part_commits(shards: dict[str, list[Document]]) -> None:
    """Two states of a repository are no shards of one report. Each is shown by itself, and neither is trusted."""
    for name in sorted(shards):
        commits = sorted({shard["commit"] for shard in shards[name] if "commit" in shard})
        if len(commits) < 2:
            continue
        listed = some([commit[:12] for commit in commits], 5)
        reason = f"{name} has reports of different commits ({listed}), shown apart. Remove one, or use --since."
        for shard in shards.pop(name):
            shard.setdefault("gaps", []).append({"kind": "conflict", "subject": name, "reason": reason})
            shards.setdefault(f"{name}@{shard.get('commit', 'unknown')[:12]}", []).append(shard)


class _ReaderPool:
    """Thousands of declarations have the same few lists of readers, which would otherwise be most of the memory."""

    def __init__(self) -> None:
        self._lists: dict[Hashable, list[Reader]] = {}

    def one(self, readers: list[Reader]) -> list[Reader]:
        return self._lists.setdefault(tuple(tuple(reader.items()) for reader in readers), readers)

    def share(self, document: Document) -> None:
        rows: list[Declaration | Finding] = [*document["declarations"], *document["findings"]]
        for row in rows:
            if "readers" in row:
                row["readers"] = self.one(row["readers"])


def _empty(**fields: object) -> Any:
    head = {"schema": 1, "version": __version__, "repository": "", "base": None, "stages": [], "ignored": 0}
    return head | {"notices": []} | {table: [] for table in _TABLES} | fields


def _rows(document: Document, table: str) -> list[Any]:
    return cast("dict[str, list[Any]]", document).get(table, [])


def _commit(source: Document | Repository) -> dict[str, str]:
    return {"commit": source["commit"]} if "commit" in source else {}


def _blind_spots(sources: Sequence[Document | Repository]) -> dict[str, list[str]]:
    """What the policy kept any of them from seeing."""
    fields = {
        "rules_off": sorted({rule for source in sources for rule in source.get("rules_off", [])}),
        "exclude": list(dict.fromkeys(pattern for source in sources for pattern in source.get("exclude", []))),
    }
    return {name: values for name, values in fields.items() if values}


def _split(document: Document) -> Iterable[Document]:
    """Undoes an earlier merge, so that merged reports can be merged again."""
    if "repositories" not in document:
        return [document]
    parts = {
        entry["name"]: _empty(
            repository=entry["name"],
            base=entry["base"],
            stages=entry["stages"],
            ignored=entry["ignored"],
            notices=entry.get("notices", []),
        )
        | _commit(entry)
        | _blind_spots([entry])
        for entry in document["repositories"]
    }
    for table in (*_TABLES, *_OPTIONAL):
        for row in _rows(document, table):
            name = row.pop("repository", "")
            if name not in parts:
                parts[name] = _empty(repository=name)
            parts[name].setdefault(table, []).append(row)
    return parts.values()


def _join(name: str, shards: list[Document], pool: _ReaderPool) -> Document:
    def copies(table: str, key: Callable[[Any], Hashable]) -> Iterator[list[_Copy[Any]]]:
        groups: dict[Hashable, list[_Copy[Any]]] = {}
        for shard in shards:
            ran = agents_that_ran(shard["checks"])
            seen: Counter[Hashable] = Counter()  # equal rows within one shard are distinct things
            for row in _rows(shard, table):
                identity = key(row)
                seen[identity] += 1
                groups.setdefault((identity, seen[identity]), []).append((row, ran))
        return iter(groups.values())

    def fields(*names: str) -> Callable[[Any], Hashable]:
        return lambda row: tuple(map(row.get, names))

    declarations = []
    for group in copies("declarations", fields("path", "line", "column", "kind", "name", "runs", "url")):
        declarations.append(group[0][0])
        if len(group) > 1:
            declarations[-1]["readers"] = pool.one(_readers(group))
    findings = map(_finding, copies("findings", fields("rule", "path", "line", "column", "fingerprint")))
    joined: Document = _empty(
        repository=name,
        base=next((shard["base"] for shard in shards if shard.get("base")), None),
        stages=in_order(stage for shard in shards for stage in shard.get("stages", ["scan"])),
        ignored=max(shard.get("ignored", 0) for shard in shards),  # each shard counts the same static findings
        notices=list(dict.fromkeys(notice for shard in shards for notice in shard.get("notices", []))),
        surfaces=[_surface(group) for group in copies("surfaces", fields("path"))],
        declarations=declarations,
        findings=sorted(findings, key=finding_order),
        # Only equal checks are folded: one shard's verdict never hides another's error.
        checks=[group[0][0] for group in copies("checks", fields("check", "target", "version", "verdict", "reason"))],
        trials=[trial for shard in shards for trial in shard.get("trials", [])],
        **_blind_spots(shards),
    )
    if commit := next((shard["commit"] for shard in shards if "commit" in shard), None):
        joined["commit"] = commit
    if (scope := shards[0].get("scope")) and all(shard.get("scope") == scope for shard in shards):
        joined["scope"] = scope
    if unaffected := {stage for shard in shards for stage in shard.get("unaffected", [])} - set(joined["stages"]):
        joined["unaffected"] = in_order(unaffected)
    gaps = [group[0][0] for group in copies("gaps", fields("kind", "subject", "reason"))]
    if paths := _disputed(shards):
        reason = f"The reports disagree about {some(paths, 3)}, so one is stale. Both are listed."
        gaps += ({"kind": "conflict", "subject": path, "reason": reason} for path in paths)
    if gaps:
        joined["gaps"] = gaps
    if any("changes" in shard for shard in shards):
        joined["changes"] = list(map(_change, copies("changes", fields("change", "kind", "name", "path", "line"))))
    if excused := [group[0][0] for group in copies("excused", fields("rule", "path", "line", "reason"))]:
        joined["excused"] = excused
    return joined


def _disputed(shards: list[Document]) -> list[str]:
    """Files of which two shards say different things: one has edits that are in no commit, or names no commit."""
    versions: dict[str, set[frozenset[Hashable]]] = {}
    if len(shards) > 1:
        for shard in shards:
            said: dict[str, set[Hashable]] = {}
            for row in shard["declarations"]:
                said.setdefault(row["path"], set()).add((row["kind"], row["name"], row.get("runs"), row.get("url")))
            for path, rows in said.items():
                versions.setdefault(path, set()).add(frozenset(rows))
    return sorted(path for path in versions if len(versions[path]) > 1)


def _change(copies: list[_Copy[Any]]) -> Any:
    """Each shard knows what its own stages saw of it."""
    whole = {key: value for row, _ in copies for key, value in row.items()}
    if "findings" in whole:
        whole["findings"] = list(
            dict.fromkeys(fingerprint for row, _ in copies for fingerprint in row.get("findings", []))
        )
    return whole


def _readers(copies: list[_Copy[Any]]) -> list[Reader]:
    """For an agent that ran, only the shards in which it ran are believed."""
    ran_anywhere = frozenset().union(*(ran for _, ran in copies))
    believed = []
    for row, ran in copies:
        ran_only_elsewhere = ran_anywhere - ran
        believed += [reader for reader in row.get("readers", []) if reader["agent"] not in ran_only_elsewhere]
    return strongest(believed)


def _surface(copies: list[_Copy[Surface]]) -> Surface:
    return min((row for row, _ in copies), key=lambda row: row["status"] == "read")


def _finding(copies: list[_Copy[Finding]]) -> Finding:
    """One cause, as several shards saw it: each names the agents that it ran."""
    rows = [row for row, _ in copies]
    if len(rows) == 1:
        return rows[0]
    finding = min(rows, key=lambda row: (LEVELS.index(row["level"]), "transcript" not in row)).copy()
    *earlier, last = dict.fromkeys(row["message"] for row in rows)
    finding["message"] = " ".join([*(message.removesuffix(".") + "." for message in earlier), last])
    if details := dict.fromkeys(row["detail"] for row in rows if "detail" in row):
        finding["detail"] = "\n".join(details)
    if places := {(at["path"], at["line"], at["column"]): at for row in rows for at in row.get("places", [])}:
        finding["places"] = list(places.values())
    if any("readers" in row for row in rows):
        finding["readers"] = _readers(copies)
    if "new" in finding:
        finding["new"] = any(row.get("new", True) for row in rows)
    return finding


def _side_by_side(documents: list[Document]) -> Document:
    merged = _empty(repositories=[])
    for document in documents:
        name = document["repository"]
        if name:
            entry = {
                "name": name,
                **_commit(document),
                "stages": document["stages"],
                "base": document["base"],
                "ignored": document["ignored"],
                **_blind_spots([document]),
            }
            if document["notices"]:
                entry["notices"] = document["notices"]
            merged["repositories"].append(entry)
        merged["ignored"] += document["ignored"]
        merged["notices"] += (f"{name}: {notice}" for notice in document["notices"])
        for table in (*_TABLES, *_OPTIONAL):
            for row in _rows(document, table):
                row["repository"] = name
                merged.setdefault(table, []).append(row)
    merged["stages"] = in_order(stage for document in documents for stage in document["stages"])
    merged["findings"].sort(key=finding_order)
    return cast("Document", merged)


def packages_in(document: Document) -> list[PackageUses]:
    """The most widely used first. A template or a disabled server runs nothing, so it does not count."""
    by_package: dict[tuple[str, str], dict[str, Use]] = {}
    for declaration in filter(is_loaded, document["declarations"]):
        name = declaration.get("repository", document["repository"])
        for package in declaration.get("packages", []):
            uses = by_package.setdefault((package["ecosystem"], package["name"]), {})
            use = uses.setdefault(name, {"repository": name, "versions": [], "pinned": True, "agents": [], "paths": []})
            use["versions"].append(package["version"])
            use["pinned"] &= package["pinned"]
            use["agents"] += (reader["agent"] for reader in declaration["readers"])
            use["paths"].append(declaration["path"])
    for uses in by_package.values():
        for use in uses.values():
            for key in ("versions", "agents", "paths"):
                use[key] = sorted(set(use[key]))
    ranked = sorted(by_package.items(), key=lambda item: (-len(item[1]), item[0]))
    return [{"ecosystem": ecosystem, "name": name, "uses": list(uses.values())} for (ecosystem, name), uses in ranked]
