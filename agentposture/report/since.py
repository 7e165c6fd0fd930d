"""What was added, removed and fixed between two sets of reports."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentposture.repo import globs
from agentposture.report.contents import agents_that_ran
from agentposture.report.document import LEVELS
from agentposture.report.plain import plural, some
from agentposture.rules import COMPARING

if TYPE_CHECKING:
    from agentposture.report.schema import Check, Declaration, Difference, Document, Finding, Repository, Row

Verb = Literal["added", "removed", "changed", "fixed"]
_Key = tuple[str, str, str, str]  # repository, path, kind and name: lines move
_Identity = tuple[str, str, str]  # repository, rule and fingerprint


class _State(NamedTuple):
    value: str  # what a reader is shown
    digests: tuple[tuple[str, str], ...]  # of each part. Empty if one of the two reports has none


class _Sight:
    """What one repository's report could see. What it could not see is neither removed nor fixed."""

    def __init__(self, head: Document | Repository) -> None:
        self.stages = head.get("stages", [])
        self.rules_off, self.exclude = head.get("rules_off", []), head.get("exclude", [])
        self.checks: list[Check] = []
        self.files: set[str] = set()
        self.unread: set[str] = set()  # files, and folders such as a submodule
        self.unfinished: set[str] = set()  # stages
        self.excused: set[tuple[str, str]] = set()  # each a path and a rule
        self.has_digests = True

    def covers(self, path: str) -> bool:
        if any(path == unread or path.startswith(f"{unread}/") for unread in self.unread):
            return False
        return not globs.matches(path, self.exclude)


def compare(old: Document, new: Document) -> None:
    """Adds `since` to `new`, and marks which of its findings are new."""
    before, after = _sights(old), _sights(new)
    new_repositories = sorted(after.keys() - before.keys())
    rows = [_row("added", (name, "", "repository", name)) for name in new_repositories]
    rows += _declarations(old, new, before, after)
    rows += _fixed(old, new, before, after)
    new["since"] = sorted(rows, key=lambda row: (row["repository"], row["path"]))
    _mark_new(old, new)
    if gone := sorted(before.keys() - after.keys()):
        count = plural(len(gone), "repository", "repositories")
        _add_gaps(new, gone, f"No new report for {count}, so nothing there counts as removed or fixed")
    too_old = [name for name in after if name in before and not _comparable(before[name], after[name])]
    if too_old:
        _add_gaps(new, too_old, "A report from an earlier version cannot show an edited script or a rule that is off")


def _add_gaps(document: Document, names: list[str], cause: str) -> None:
    for name in names:
        reason = f"{cause}: {some(names, 5)}."
        document.setdefault("gaps", []).append({"kind": "no-report", "subject": name, "reason": reason})


def _sights(document: Document) -> dict[str, _Sight]:
    if "repositories" in document:
        sights = {entry["name"]: _Sight(entry) for entry in document["repositories"]}
    else:
        sights = {document.get("repository", ""): _Sight(document)}

    def sight_of(row: Row) -> _Sight:
        return sights.get(_owner(row, document)) or _Sight(document)  # a report that could not be merged has none

    for surface in document["surfaces"]:
        sight_of(surface).files.add(surface["path"])
        if surface["status"] == "unreadable":
            sight_of(surface).unread.add(surface["path"])
    for gap in document.get("gaps", []):
        if "stage" in gap:
            sight_of(gap).unfinished.add(gap["stage"])
        else:
            sight_of(gap).unread.update(gap.get("paths", [gap["subject"]]))
    for check in document["checks"]:
        sight_of(check).checks.append(check)
        if check["verdict"] in ("skipped", "error"):
            sight_of(check).unfinished.add(check.get("stage", check["check"]))
    for excused in document.get("excused", []):
        sight_of(excused).excused.add((excused["path"], excused["rule"]))
    for declaration in document["declarations"]:
        if "digests" not in declaration:
            sight_of(declaration).has_digests = False
    return sights


def _comparable(before: _Sight, after: _Sight) -> bool:
    return before.has_digests and after.has_digests


def _owner(row: Row, document: Document) -> str:
    return row.get("repository", document.get("repository", ""))


def _row(change: Verb, key: _Key, before: str | None = None, after: str | None = None) -> Difference:
    repository, path, kind, name = key
    return {
        "repository": repository,
        "change": change,
        "kind": kind,
        "name": name,
        "path": path,
        "before": before,
        "after": after,
    }


def _value(declaration: Declaration) -> str:
    value = declaration.get("runs") or declaration.get("url", "")
    if run := declaration.get("run"):
        powers = ", ".join([*run["permissions"], *run["secrets"], *run["tools"]])
        value = f"started by {run['started_by']}, with {powers}"
    return f"{value} (inactive)".lstrip() if "inactive" in declaration else value


def _states(document: Document, with_digests: set[str]) -> dict[_Key, Counter[_State]]:
    states: dict[_Key, Counter[_State]] = defaultdict(Counter)
    for declaration in document["declarations"]:
        name = _owner(declaration, document)
        digests = sorted(declaration["digests"].items()) if name in with_digests else []
        key = name, declaration["path"], declaration["kind"], declaration["name"]
        states[key][_State(_value(declaration), tuple(digests))] += 1
    return states


def _declarations(
    old: Document, new: Document, before: Mapping[str, _Sight], after: Mapping[str, _Sight]
) -> Iterator[Difference]:
    in_both = before.keys() & after.keys()
    with_digests = {name for name in in_both if _comparable(before[name], after[name])}
    earlier, later = _states(old, with_digests), _states(new, with_digests)
    for key in earlier | later:
        name, path, _, _ = key
        if name not in in_both:
            continue
        gone = list((earlier[key] - later[key]).elements())
        come = list((later[key] - earlier[key]).elements())
        for row in _differences(key, gone, come):
            if row["change"] != "removed" or after[name].covers(path):
                yield row


def _differences(key: _Key, gone: list[_State], come: list[_State]) -> Iterator[Difference]:
    """Several hooks can share a name. Two that show the same command are one hook, edited."""
    waiting: dict[str, list[_State]] = defaultdict(list)
    for state in gone:
        waiting[state.value].append(state)
    added = []
    for state in come:
        if waiting[state.value]:
            yield _changed(key, waiting[state.value].pop(), state)
        else:
            added.append(state)
    removed = [state for states in waiting.values() for state in states]
    if len(removed) == len(added) == 1:
        yield _changed(key, removed[0], added[0])
    else:
        yield from (_row("removed", key, before=state.value) for state in removed)
        yield from (_row("added", key, after=state.value) for state in added)


def _changed(key: _Key, before: _State, after: _State) -> Difference:
    row = _row("changed", key, before.value, after.value)
    differing = set(before.digests).symmetric_difference(after.digests)
    if differing:
        row["edited"] = sorted({part for part, _ in differing})
    return row


def _identities(finding: Finding, document: Document) -> list[_Identity]:
    stand_in = f"{finding['path']} {finding['message']}"  # the first release's reports have no fingerprints
    fingerprints = finding.get("fingerprints") or [finding.get("fingerprint", stand_in)]
    return [(_owner(finding, document), finding["rule"], fingerprint) for fingerprint in fingerprints]


def _mark_new(old: Document, new: Document) -> None:
    """As against a base, a finding whose level rose is new."""
    known: set[tuple[_Identity, str]] = set()
    for finding in old["findings"]:
        for level in LEVELS[LEVELS.index(finding["level"]) :]:  # its own, and the lower ones
            known.update((identity, level) for identity in _identities(finding, old))
    for finding in new["findings"]:
        finding["new"] = any((identity, finding["level"]) not in known for identity in _identities(finding, new))


def _fixed(
    old: Document, new: Document, before: Mapping[str, _Sight], after: Mapping[str, _Sight]
) -> Iterator[Difference]:
    remaining = {identity for finding in new["findings"] for identity in _identities(finding, new)}
    for finding in old["findings"]:
        name = _owner(finding, old)
        if name not in before or name not in after:
            continue
        is_gone = remaining.isdisjoint(_identities(finding, old))
        if is_gone and _was_sought(finding, before[name], after[name]):
            yield _row("fixed", (name, finding["path"], "finding", finding["rule"]), before=finding["message"])


def _was_sought(finding: Finding, before: _Sight, after: _Sight) -> bool:
    """Whether the new run would have reported it."""
    rule, stage = finding["rule"], finding.get("stage", "scan")
    is_about_added_wording = stage == "wording" and "new" in finding
    if rule in COMPARING or is_about_added_wording:  # only a report on a change has these
        return False
    if stage not in after.stages or stage in after.unfinished or rule in after.rules_off:
        return False
    paths = {finding["path"], *(place["path"] for place in finding.get("places", []))}
    if any(not after.covers(path) or (path, rule) in after.excused for path in paths):
        return False
    if stage in ("bleed", "guards", "loop") and finding["path"] in after.files:
        # It may have been about one agent, so every agent of the old run must have been tried again.
        tried_again = _agents(after, stage) | agents_that_ran(after.checks)
        return tried_again.issuperset(_agents(before, stage))
    return True


def _agents(sight: _Sight, stage: str) -> set[str]:
    return {check["target"] for check in sight.checks if check.get("stage", check["check"]) == stage}
