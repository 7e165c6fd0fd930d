"""What was added, removed and fixed between two sets of reports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from agentposture.report.plain import plural, some

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration, Difference, Document, Finding, Row

Verb = Literal["added", "removed", "changed", "fixed"]
_Key = tuple[str, str, str, str]  # repository, path, kind and name: lines move


def compare(old: Document, new: Document) -> None:
    """Adds `since` to `new`, and marks which of its findings are new."""
    before, after = _stages(old), _stages(new)
    rows = [_row("added", (name, "", "repository", name)) for name in sorted(after.keys() - before.keys())]
    rows += _declarations(old, new, before.keys() & after.keys())
    rows += _fixed(old, new)
    new["since"] = sorted(rows, key=lambda row: (row["repository"], row["path"]))
    known = {each for finding in old["findings"] for each in _identities(finding, old)}
    for finding in new["findings"]:
        finding["new"] = not known.issuperset(_identities(finding, new))
    if gone := sorted(before.keys() - after.keys()):
        count = plural(len(gone), "repository", "repositories")
        reason = f"No new report for {count}, so nothing there counts as removed or fixed: {some(gone, 5)}."
        new.setdefault("gaps", []).extend({"kind": "no-report", "subject": name, "reason": reason} for name in gone)


def _stages(document: Document) -> dict[str, list[str]]:
    if "repositories" in document:
        return {each["name"]: each["stages"] for each in document["repositories"]}
    return {document.get("repository", ""): document.get("stages", [])}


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
        value = (
            f"started by {run['started_by']}, with {', '.join([*run['permissions'], *run['secrets'], *run['tools']])}"
        )
    return f"{value} (inactive)".lstrip() if "inactive" in declaration else value


def _values(document: Document) -> dict[_Key, list[str]]:
    found: dict[_Key, list[str]] = {}
    for each in document["declarations"]:
        found.setdefault((_owner(each, document), each["path"], each["kind"], each["name"]), []).append(_value(each))
    return found


def _unread(document: Document) -> set[tuple[str, str]]:
    return {(_owner(each, document), each["path"]) for each in document["surfaces"] if each["status"] == "unreadable"}


def _declarations(old: Document, new: Document, in_both: Iterable[str]) -> Iterator[Difference]:
    before, after, repositories, unread = _values(old), _values(new), set(in_both), _unread(new)
    for key in before | after:
        if key[0] not in repositories or key[:2] in unread:
            continue
        gone = [value for value in before.get(key, []) if value not in after.get(key, [])]
        come = [value for value in after.get(key, []) if value not in before.get(key, [])]
        if len(gone) == len(come) == 1:
            yield _row("changed", key, gone[0], come[0])
        else:  # several hooks can share a name
            yield from (_row("removed", key, before=value) for value in gone)
            yield from (_row("added", key, after=value) for value in come)


def _identities(finding: Finding, document: Document) -> list[tuple[str, str, str]]:
    prints = finding.get("fingerprints") or [finding.get("fingerprint", f"{finding['path']} {finding['message']}")]
    return [(_owner(finding, document), finding["rule"], each) for each in prints]


def _fixed(old: Document, new: Document) -> Iterator[Difference]:
    """A finding that the new run could not have seen, or that a policy now excuses, is not fixed."""
    left = {each for finding in new["findings"] for each in _identities(finding, new)}
    undecided = (check for check in new["checks"] if check["verdict"] in ("skipped", "error"))
    blind = {(_owner(check, new), check.get("stage", check["check"])) for check in undecided}
    excused = {(_owner(each, new), each["path"], each["rule"]) for each in new.get("excused", [])}
    stages, unread = _stages(new), _unread(new)
    for finding in old["findings"]:
        name, stage, path = _owner(finding, old), finding.get("stage", "scan"), finding["path"]
        seen = stage in stages.get(name, ()) and (name, stage) not in blind and (name, path) not in unread
        if seen and (name, path, finding["rule"]) not in excused and left.isdisjoint(_identities(finding, old)):
            yield _row("fixed", (name, path, "finding", finding["rule"]), before=finding["message"])
