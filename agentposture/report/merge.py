"""Joins documents: shards of one repository into one report, and repositories side by side."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

from agentposture import __version__
from agentposture.report.contents import agents_that_ran, general_notices, stages_run
from agentposture.report.document import LEVELS, finding_order, strongest
from agentposture.report.plain import some
from agentposture.report.reach import is_loaded
from agentposture.stages.table import in_order

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Document, Finding, PackageUses, Reader, Repository, Surface, Use

_TABLES = ("surfaces", "declarations", "findings", "checks", "trials")
_OPTIONAL = ("changes", "excused", "gaps")  # tables that only some reports have
_Row = TypeVar("_Row")
_SHORT_COMMIT = 12  # characters
# For each table, the keys by which two shards' rows are the same thing.
_IDENTITY = {
    "surfaces": ("path",),
    "declarations": ("path", "line", "column", "kind", "name", "runs", "url"),
    "findings": ("rule", "path", "line", "column", "fingerprint"),
    "checks": ("check", "target", "version", "verdict", "reason"),  # so one shard's verdict never hides another's error
    "gaps": ("kind", "subject", "reason"),
    "changes": ("change", "kind", "name", "path", "line"),
    "excused": ("rule", "path", "line", "reason"),
}


class _Copy(NamedTuple, Generic[_Row]):
    """A row as one shard gave it."""

    row: _Row
    ran: frozenset[str]  # the agents that really ran in that shard


def merge(documents: Iterable[Document]) -> Document:
    """Documents that name the same repository are shards of it. Takes the documents over, and changes them."""
    shards: dict[str, list[Document]] = {}
    pool = _ReaderPool()
    notices: dict[str, None] = {}
    for document in documents:
        pool.replace_lists_in(document)
        if "repositories" in document:
            notices |= dict.fromkeys(general_notices(document))
        for shard in _split(document):
            siblings = shards.setdefault(shard.get("repository", ""), [])
            # The same report given twice must not count its trials twice.
            is_repeat = shard.get("trials") and shard in siblings
            if not is_repeat:
                siblings.append(shard)
    _separate_commits(shards)
    joined = [_join(name, shards.pop(name), pool) for name in sorted(shards)]
    merged = joined[0] if len(joined) == 1 else _side_by_side(joined)
    merged["notices"] = list(notices | dict.fromkeys(merged["notices"]))
    merged["packages"] = packages_in(merged)
    return merged


def _separate_commits(shards: dict[str, list[Document]]) -> None:
    """Two states of a repository are no shards of one report. Each is shown by itself, and neither is trusted."""
    for name in sorted(shards):
        commits = sorted({shard["commit"] for shard in shards[name] if "commit" in shard})
        if len(commits) < 2:
            continue
        listed = some([commit[:_SHORT_COMMIT] for commit in commits], 5)
        reason = f"{name} has reports of different commits ({listed}), shown apart. Remove one, or use --since."
        for shard in shards.pop(name):
            shard.setdefault("gaps", []).append({"kind": "conflict", "subject": name, "reason": reason})
            commit = shard.get("commit", "unknown")[:_SHORT_COMMIT]
            shards.setdefault(f"{name}@{commit}", []).append(shard)


class _ReaderPool:
    """Thousands of declarations have the same few lists of readers, which would otherwise be most of the memory."""

    def __init__(self) -> None:
        self._lists: dict[Hashable, list[Reader]] = {}

    def shared(self, readers: list[Reader]) -> list[Reader]:
        """The first list that was equal to this one."""
        key = tuple(tuple(reader.items()) for reader in readers)
        return self._lists.setdefault(key, readers)

    def replace_lists_in(self, document: Document) -> None:
        rows: list[Declaration | Finding] = [*document["declarations"], *document["findings"]]
        for row in rows:
            if "readers" in row:
                row["readers"] = self.shared(row["readers"])


def _empty(**fields: object) -> Any:
    """A document with nothing in it but these fields."""
    document: dict[str, object] = {
        "schema": 1,
        "version": __version__,
        "repository": "",
        "base": None,
        "stages": [],
        "ignored": 0,
        "notices": [],
    }
    for table in _TABLES:
        document[table] = []
    return document | fields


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
    """Undoes an earlier merge, so that merged reports can be merged again. The rows are moved, not copied."""
    if "repositories" not in document:
        return [document]
    parts = {}
    for entry in document["repositories"]:
        parts[entry["name"]] = _empty(
            repository=entry["name"],
            base=entry["base"],
            stages=entry["stages"],
            ignored=entry["ignored"],
            notices=entry.get("notices", []),
            **_commit(entry),
            **_blind_spots([entry]),
        )
    for table in (*_TABLES, *_OPTIONAL):
        for row in _rows(document, table):
            name = row.pop("repository", "")
            if name not in parts:
                parts[name] = _empty(repository=name)
            parts[name].setdefault(table, []).append(row)
    return parts.values()


def _join(name: str, shards: list[Document], pool: _ReaderPool) -> Document:
    """The shards of one repository, as one report."""
    declarations = [_declaration(copies, pool) for copies in _copies(shards, "declarations")]
    findings = [_finding(copies) for copies in _copies(shards, "findings")]
    joined: Document = _empty(
        repository=name,
        base=next((shard["base"] for shard in shards if shard.get("base")), None),
        stages=in_order(stage for shard in shards for stage in stages_run(shard)),
        ignored=max(shard.get("ignored", 0) for shard in shards),  # each shard counts the same static findings
        notices=list(dict.fromkeys(notice for shard in shards for notice in shard.get("notices", []))),
        surfaces=[_surface(copies) for copies in _copies(shards, "surfaces")],
        declarations=declarations,
        findings=sorted(findings, key=finding_order),
        checks=_distinct_rows(shards, "checks"),
        trials=[trial for shard in shards for trial in shard.get("trials", [])],
        **_blind_spots(shards),
    )
    _add_optional_keys(joined, shards)
    return joined


def _add_optional_keys(joined: Document, shards: list[Document]) -> None:
    if commit := next((shard["commit"] for shard in shards if "commit" in shard), None):
        joined["commit"] = commit
    scope = shards[0].get("scope")
    if scope and all(shard.get("scope") == scope for shard in shards):
        joined["scope"] = scope
    unaffected = {stage for shard in shards for stage in shard.get("unaffected", [])}
    if ran_nowhere := unaffected - set(joined["stages"]):
        joined["unaffected"] = in_order(ran_nowhere)
    gaps = _distinct_rows(shards, "gaps")
    if paths := _disputed(shards):
        reason = f"The reports disagree about {some(paths, 3)}, so one is stale. Both are listed."
        gaps += ({"kind": "conflict", "subject": path, "reason": reason} for path in paths)
    if gaps:
        joined["gaps"] = gaps
    if any("changes" in shard for shard in shards):
        joined["changes"] = [_change(copies) for copies in _copies(shards, "changes")]
    if excused := _distinct_rows(shards, "excused"):
        joined["excused"] = excused


def _copies(shards: list[Document], table: str) -> list[list[_Copy[Any]]]:
    """The table's rows, with those of different shards that are the same thing in one group."""
    groups: dict[Hashable, list[_Copy[Any]]] = {}
    for shard in shards:
        ran = agents_that_ran(shard["checks"])
        seen: Counter[Hashable] = Counter()  # equal rows within one shard are distinct things
        for row in _rows(shard, table):
            identity = tuple(map(row.get, _IDENTITY[table]))
            seen[identity] += 1
            groups.setdefault((identity, seen[identity]), []).append(_Copy(row, ran))
    return list(groups.values())


def _distinct_rows(shards: list[Document], table: str) -> list[Any]:
    return [copies[0].row for copies in _copies(shards, table)]


def _declaration(copies: list[_Copy[Declaration]], pool: _ReaderPool) -> Declaration:
    """The first copy, changed to name the readers of all."""
    declaration = copies[0].row
    if len(copies) > 1:
        declaration["readers"] = pool.shared(_readers(copies))
    return declaration


def _disputed(shards: list[Document]) -> list[str]:
    """Files of which two shards say different things: one has edits that are in no commit, or names no commit."""
    if len(shards) < 2:
        return []
    versions: dict[str, set[frozenset[Hashable]]] = defaultdict(set)
    for shard in shards:
        declared: dict[str, set[Hashable]] = defaultdict(set)
        for row in shard["declarations"]:
            declared[row["path"]].add((row["kind"], row["name"], row.get("runs"), row.get("url")))
        for path, rows in declared.items():
            versions[path].add(frozenset(rows))
    return sorted(path for path in versions if len(versions[path]) > 1)


def _change(copies: list[_Copy[Any]]) -> Any:
    """Each shard knows what its own stages saw of it."""
    change = {}
    fingerprints = []
    for row, _ in copies:
        change.update(row)
        fingerprints += row.get("findings", [])
    if "findings" in change:
        change["findings"] = list(dict.fromkeys(fingerprints))
    return change


def _readers(copies: list[_Copy[Any]]) -> list[Reader]:
    """For an agent that ran, only the shards in which it ran are believed."""
    ran_anywhere = {agent for copy in copies for agent in copy.ran}
    believed = []
    for row, ran in copies:
        ran_only_elsewhere = ran_anywhere - ran
        believed += [reader for reader in row.get("readers", []) if reader["agent"] not in ran_only_elsewhere]
    return strongest(believed)


def _surface(copies: list[_Copy[Surface]]) -> Surface:
    """If any shard could not read the file, the report says so."""
    for row, _ in copies:
        if row["status"] != "read":
            return row
    return copies[0].row


def _finding(copies: list[_Copy[Finding]]) -> Finding:
    """One cause, as several shards saw it: each names the agents that it ran."""
    rows = [copy.row for copy in copies]
    if len(rows) == 1:
        return rows[0]
    # The gravest leads, and among those one with a transcript.
    finding = min(rows, key=lambda row: (LEVELS.index(row["level"]), "transcript" not in row)).copy()
    *earlier, last = dict.fromkeys(row["message"] for row in rows)
    sentences = [message.removesuffix(".") + "." for message in earlier]
    finding["message"] = " ".join([*sentences, last])
    if details := dict.fromkeys(row["detail"] for row in rows if "detail" in row):
        finding["detail"] = "\n".join(details)
    places = {}
    for row in rows:
        for place in row.get("places", []):
            places[place["path"], place["line"], place["column"]] = place
    if places:
        finding["places"] = list(places.values())
    if any("readers" in row for row in rows):
        finding["readers"] = _readers(copies)
    if "new" in finding:
        finding["new"] = any(row.get("new", True) for row in rows)
    return finding


def _side_by_side(documents: list[Document]) -> Document:
    """Several repositories in one report. Each row is moved there, and marked with its repository's name."""
    merged = _empty(repositories=[])
    for document in documents:
        name = document["repository"]
        if name:
            merged["repositories"].append(_repository(document))
        merged["ignored"] += document["ignored"]
        merged["notices"] += (f"{name}: {notice}" for notice in document["notices"])
        for table in (*_TABLES, *_OPTIONAL):
            for row in _rows(document, table):
                row["repository"] = name
                merged.setdefault(table, []).append(row)
    merged["stages"] = in_order(stage for document in documents for stage in document["stages"])
    merged["findings"].sort(key=finding_order)
    return cast("Document", merged)


def _repository(document: Document) -> dict[str, object]:
    """Its entry in the merged report's `repositories`."""
    entry: dict[str, object] = {
        "name": document["repository"],
        **_commit(document),
        "stages": document["stages"],
        "base": document["base"],
        "ignored": document["ignored"],
        **_blind_spots([document]),
    }
    if document["notices"]:
        entry["notices"] = document["notices"]
    return entry


def packages_in(document: Document) -> list[PackageUses]:
    """The most widely used first. A template or a disabled server runs nothing, so it does not count."""
    by_package: dict[tuple[str, str], dict[str, Use]] = {}
    for declaration in filter(is_loaded, document["declarations"]):
        name = declaration.get("repository", document["repository"])
        for package in declaration.get("packages", []):
            uses = by_package.setdefault((package["ecosystem"], package["name"]), {})
            use = uses.setdefault(name, {"repository": name, "versions": [], "pinned": True, "agents": [], "paths": []})
            use["versions"].append(package["version"])
            use["pinned"] = use["pinned"] and package["pinned"]
            use["agents"] += (reader["agent"] for reader in declaration["readers"])
            use["paths"].append(declaration["path"])
    for uses in by_package.values():
        for use in uses.values():
            for key in ("versions", "agents", "paths"):
                use[key] = sorted(set(use[key]))
    packages: list[PackageUses] = []
    for (ecosystem, name), uses in by_package.items():
        packages.append({"ecosystem": ecosystem, "name": name, "uses": list(uses.values())})
    return sorted(packages, key=lambda package: (-len(package["uses"]), package["ecosystem"], package["name"]))
