"""One card for each thing that a change adds, removes or alters, in the words that every format uses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core.behaviour import NO_HARM, is_plumbing
from agentposture.report import summary
from agentposture.report.document import LEVELS
from agentposture.report.plain import plural, some

if TYPE_CHECKING:
    from agentposture.report.schema import Change, Document, Finding

_VERBS = {"connect": "reaches", "read": "reads", "write": "writes", "run": "starts"}


class Card(NamedTuple):
    changes: list[Change]  # several, where one edit lies behind them all, or one server is in several files
    findings: list[Finding]

    @property
    def is_shared_edit(self) -> bool:
        return len(self.changes) > 1 and _is_edit_behind(self.changes[0])

    @property
    def level(self) -> str:
        return min((finding["level"] for finding in self.findings), key=LEVELS.index, default="")

    @property
    def title(self) -> str:
        first = self.changes[0]
        if self.is_shared_edit:
            return f"{first['change']} the code behind {plural(len(self.changes), first['kind'])}"
        return f"{first['change']} {first['kind']} `{first['name'].replace('`', '')}`"

    @property
    def where(self) -> str:
        first = self.changes[0]
        place = first.get("touched") or first
        return f"{summary.within(first, place['path'])}:{place['line']}"

    @property
    def diff(self) -> list[str]:
        return self.changes[0].get("diff", [])

    @property
    def values(self) -> list[str]:
        """The old and the new, as the lines of a diff. A value that did not change has no sign."""
        first = self.changes[0]
        before, after = first.get("before"), first.get("after")
        if self.is_shared_edit:
            return []
        if before == after:
            return [f" {after}"] if after else []
        if not (before and after) and (before or after) == first["name"]:
            return []
        return [f"{sign}{value}" for sign, value in (("-", before), ("+", after)) if value]

    def facts(self) -> Iterator[tuple[str, str]]:
        """Each with its label. Text from the repository stands between backticks."""
        first = self.changes[0]
        if self.is_shared_edit:
            yield "behind", _quoted([change["name"] for change in self.changes])
        elif len(self.changes) > 1:
            yield "also in", _quoted([change["path"] for change in self.changes[1:]])
        if "standing" in first:
            yield "not loaded", f"it is in a {first['standing']}"
        if any("behaviour" in change or "lab" in change for change in self.changes):
            yield "in the lab", self._in_the_lab()
        if said := [line for change in self.changes for line in change.get("says", [])]:
            yield "tells the model" if first["change"] == "added" else "newly tells the model", _quoted(said, 3)
        for label, names in (("tools added", first.get("tools_added")), ("tools removed", first.get("tools_removed"))):
            if names:
                yield label, _quoted(names, 12)
        is_named = any(finding["rule"] == "new-executable" for finding in self.findings)  # which names the agents
        readers = summary.who_reads([reader for change in self.changes for reader in change.get("readers", [])], 4)
        if readers and not is_named and first["change"] != "removed":
            yield "read by", readers

    def _in_the_lab(self) -> str:
        """It vouches for nothing that did not run. Of several commands, the one that got least far speaks."""
        results = [change["lab"] for change in self.changes if "lab" in change]
        unfinished = [result for result in results if result["verdict"] in ("skipped", "error")]
        reasons = [result["reason"].replace(NO_HARM, "") for result in (unfinished or results)[:1]]
        if behaviour := self._behaviour():
            return "; ".join([behaviour, *reasons])
        if unfinished:
            return reasons[0]
        if self.changes[0]["change"] == "added":
            return "; ".join(["it reached no host, read no credential and wrote nothing outside", *reasons])
        return "; ".join(["nothing new was seen", *reasons])

    def _behaviour(self) -> str:
        acts = [act for change in self.changes for act in change.get("behaviour", [])]
        clauses = []
        for action, verb in _VERBS.items():
            targets = [each["target"] for each in acts if each["action"] == action]
            if targets := [target for target in targets if not is_plumbing(target)]:
                clauses.append(f"{verb} {_quoted(targets)}")
        if self.changes[0]["change"] == "added":
            return "; ".join(clauses)
        return f"newly {', and '.join(clauses)}" if clauses else ""


def _is_edit_behind(change: Change) -> bool:
    return change["change"] == "changed" and change.get("before") == change.get("after") and "diff" in change


def _likeness(change: Change) -> str | None:
    """What the changes on one card have in common."""
    if _is_edit_behind(change):
        return ascii([change["kind"], change["diff"]])
    if change["kind"] == "server":
        shown = ("change", "name", "before", "after", "diff", "standing", "tools_added", "tools_removed")
        return ascii([change.get(key) for key in shown])
    return None


def _quoted(names: list[str], limit: int = 6) -> str:
    return some([f"`{name.replace('`', '')}`" for name in dict.fromkeys(names)], limit)


def leads(document: Document) -> bool:
    """Whether the report is about one change, and so opens with it."""
    return "changes" in document and "repositories" not in document


def cards(document: Document) -> tuple[list[Card], list[Finding]]:
    """The gravest first; and the new findings that belong to no card."""
    groups: dict[object, list[Change]] = {}
    for index, change in enumerate(document.get("changes", [])):
        groups.setdefault(_likeness(change) or index, []).append(change)
    waiting = {finding.get("fingerprint"): finding for finding in summary.current(document)}
    found = []
    for changes in groups.values():
        prints = dict.fromkeys(each for change in changes for each in change.get("findings", []))
        findings = [waiting.pop(each) for each in prints if each in waiting]
        found.append(Card(changes, sorted(findings, key=lambda finding: LEVELS.index(finding["level"]))))
    taken = {id(finding) for card in found for finding in card.findings}
    rank = {"error": 0, "warning": 1}
    found.sort(key=lambda card: rank.get(card.level, 2))
    return found, [finding for finding in summary.current(document) if id(finding) not in taken]


def unchanged(document: Document) -> str:
    """One line for all that is folded away."""
    touched = sum(change["change"] != "removed" for change in document.get("changes", []))
    rest = len(document["declarations"]) - touched
    parts = [f"{plural(rest, 'declaration')} unchanged" if rest else "No other declaration"]
    if checks := [check for check in document["checks"] if check["verdict"] in ("confirmed", "refuted")]:
        reused = sum("reused" in check for check in checks)
        parts.append(f"{plural(len(checks), 'check')} done" + (f", {reused:,} of them reused" if reused else ""))
    return "; ".join(parts)
