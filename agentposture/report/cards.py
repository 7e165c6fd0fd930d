"""One card for each thing that a change adds, removes or alters, in the words that every format uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core.behaviour import NO_HARM, is_plumbing
from agentposture.report import contents, describe
from agentposture.report.document import LEVELS
from agentposture.report.plain import clip, plural, some

if TYPE_CHECKING:
    from agentposture.report.schema import Change, Document, Finding

_VERBS = {"connect": "reaches", "read": "reads", "write": "writes", "run": "starts"}
_MOST_NAMES = 12  # in a fact that is nothing but a list of them
_DOES_NOTHING = "it reached no host, read no credential and wrote nothing outside"


class Card(NamedTuple):
    changes: list[Change]  # several, where they are one plugin, one tool or one edit, or differ only in name or file
    findings: list[Finding]

    @property
    def is_shared_edit(self) -> bool:
        return len(self.changes) > 1 and _is_edit_behind(self.changes[0])

    @property
    def is_unfinished(self) -> bool:
        """Whether the lab skipped one of its changes, or failed on one."""
        return any(change["lab"]["verdict"] in ("skipped", "error") for change in self.changes if "lab" in change)

    @property
    def level(self) -> str:
        return min((finding["level"] for finding in self.findings), key=LEVELS.index, default="")

    @property
    def title(self) -> str:
        first = self.changes[0]
        if "part_of" in first:
            parts = [change for change in self.changes if not _is_the_whole(change)]
            return f"{first['change']} {first['part_of']}: {_counted(parts or self.changes)}"
        if self.is_shared_edit:
            return f"{first['change']} the code behind {_counted(self.changes)}"
        if len(self.names) > 1:
            return f"{first['change']} {_counted(self.changes)}"
        return f"{first['change']} {first['kind']} {_quoted(self.names)}"

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(change["name"] for change in self.changes))

    @property
    def where(self) -> str:
        first = self.changes[0]
        place = first.get("touched") or first
        return f"{describe.within(first, place['path'])}:{place['line']}"

    @property
    def diff(self) -> list[str]:
        """Without the line that says how much the report left out."""
        return [line for change in self._with_diffs() for line in change["diff"] if not line.startswith("…")]

    def excerpt(self, most: int) -> list[str]:
        """Of a long new script, only the lines with powers. Its first lines would be a docstring and imports."""
        lines: list[str] = []
        for change in self._with_diffs():
            is_new_code = change["change"] == "added" and change["kind"] != "skill"
            # The lines with powers lead the diff, and `diff_powers` counts them.
            length = change.get("diff_powers", most) if is_new_code else most
            lines += change["diff"][:length]
        return lines[:most]

    @property
    def diff_length(self) -> int:
        return sum(change.get("diff_lines", len(change["diff"])) for change in self._with_diffs())

    def _with_diffs(self) -> list[Change]:
        """One change for each distinct diff."""
        by_diff = {tuple(change["diff"]): change for change in self.changes if "diff" in change}
        return list(by_diff.values())

    @property
    def values(self) -> list[str]:
        """The old and the new, as the lines of a diff. A value that did not change has no sign."""
        first = self.changes[0]
        before, after = first.get("before"), first.get("after")
        sign = "+" if first["change"] == "added" else "-"
        if "part_of" in first:
            return list(dict.fromkeys(sign + _described(change) for change in self.changes))
        if _is_only_a_name(first):
            return [sign + name for name in self.names] if len(self.names) > 1 else []
        if self.is_shared_edit:
            return []
        if before == after:
            return [f" {after}"] if after else []
        lines = []
        if before:
            lines.append(f"-{before}")
        if after:
            lines.append(f"+{after}")
        return lines

    def facts(self) -> Iterator[tuple[str, str]]:
        """Each with its label. Text from the repository stands between backticks."""
        first = self.changes[0]
        names_are_in_values = "part_of" in first or _is_only_a_name(first)
        if self.is_shared_edit:
            yield "behind", _quoted(self.names)
        elif len(self.names) > 1 and not names_are_in_values:
            yield "as", _quoted(self.names, limit=_MOST_NAMES)
        other_files = [change["path"] for change in self.changes if change["path"] != first["path"]]
        if other_files and not self.is_shared_edit:
            yield "also in", _quoted(other_files)
        if "standing" in first:
            yield "not loaded", f"it is in a {first['standing']}"
        if any("behaviour" in change or "lab" in change for change in self.changes):
            yield "in the lab", self._in_the_lab()
        if said := [line for change in self.changes for line in change.get("says", [])]:
            label = "tells the model" if first["change"] == "added" else "newly tells the model"
            yield label, _quoted(said, limit=3)
        if added := [name for change in self.changes for name in change.get("tools_added", [])]:
            yield "tools added", _quoted(added, limit=_MOST_NAMES)
        if removed := [name for change in self.changes for name in change.get("tools_removed", [])]:
            yield "tools removed", _quoted(removed, limit=_MOST_NAMES)

    def _in_the_lab(self) -> str:
        """What was seen, and how far the lab got. Of several commands, one that did not finish gives the reason."""
        results = [change["lab"] for change in self.changes if "lab" in change]
        unfinished = [result for result in results if result["verdict"] in ("skipped", "error")]
        clauses = []
        if behaviour := self._behaviour():
            clauses.append(behaviour)
        elif not unfinished:  # a run that did not finish cannot show that nothing happens
            is_added = self.changes[0]["change"] == "added"
            clauses.append(_DOES_NOTHING if is_added else "nothing new was seen")
        if results:
            result = unfinished[0] if unfinished else results[0]
            clauses.append(result["reason"].replace(NO_HARM, ""))
        return "; ".join(clauses)

    def _behaviour(self) -> str:
        acts = [act for change in self.changes for act in change.get("behaviour", [])]
        clauses = []
        for action, verb in _VERBS.items():
            targets = [act["target"] for act in acts if act["action"] == action and not is_plumbing(act["target"])]
            if targets:
                clauses.append(f"{verb} {_quoted(targets)}")
        if self.changes[0]["change"] == "added":
            return "; ".join(clauses)
        return f"newly {', and '.join(clauses)}" if clauses else ""


def _is_edit_behind(change: Change) -> bool:
    """Whether the declaration reads as before, and only the files behind it differ."""
    return change["change"] == "changed" and change.get("before") == change.get("after") and "diff" in change


def _is_only_a_name(change: Change) -> bool:
    """Such as a permission rule that was added or removed."""
    value = change.get("before") or change.get("after")
    return change["change"] != "changed" and value == change["name"]


def _likeness(change: Change) -> str | None:
    """What the changes on one card have in common. None for a change that gets a card of its own."""
    if "part_of" in change:
        return ascii([change["change"], change["part_of"], change.get("standing")])
    if _is_edit_behind(change):
        return ascii([change["kind"], change["diff"]])
    if _is_only_a_name(change) and "diff" not in change:
        return ascii([change["change"], change["kind"], change["path"]])
    if change.get("before") or change.get("after"):
        shown = ("change", "kind", "before", "after", "diff", "standing", "tools_added", "tools_removed")
        return ascii([change.get(key) for key in shown])
    return None


def _is_the_whole(change: Change) -> bool:
    """The skill or subagent that the others on its card are parts of."""
    return change["kind"] != "plugin" and change.get("part_of") == f"{change['kind']} {_quoted([change['name']])}"


def _described(change: Change) -> str:
    value = change.get("after") or change.get("before")
    title = f"{change['kind']} {change['name']}"
    return f"{title}: {value}" if value and value != change["name"] else title


def _counted(changes: Sequence[Change]) -> str:
    """For example: 5 hooks, 1 server."""
    nouns = {"instructions": "instruction file", "environment": "variable", "plugin": "plugin setting"}
    kinds = Counter(change["kind"] for change in changes)
    return ", ".join(plural(count, nouns.get(kind, kind)) for kind, count in kinds.items())


def _quoted(names: list[str], limit: int = 6) -> str:
    quoted = [f"`{name.replace('`', '')}`" for name in dict.fromkeys(names)]
    return some(quoted, limit)


def leads(document: Document) -> bool:
    """Whether the report is about one change, and so opens with it."""
    return "changes" in document and "repositories" not in document


def cards(document: Document) -> tuple[list[Card], list[Finding]]:
    """The gravest first; and the new findings that belong to no card."""
    groups: dict[object, list[Change]] = {}
    for index, change in enumerate(document.get("changes", [])):
        card_key = _likeness(change) or index  # no other change has this index
        groups.setdefault(card_key, []).append(change)
    waiting = {finding.get("fingerprint"): finding for finding in contents.new_findings(document)}
    change_cards = []
    for changes in groups.values():
        findings = []
        for change in changes:
            for fingerprint in change.get("findings", []):
                if fingerprint in waiting:  # a finding goes on the first card that it is about
                    findings.append(waiting.pop(fingerprint))
        findings.sort(key=lambda finding: LEVELS.index(finding["level"]))
        change_cards.append(Card(changes, findings))
    taken = {id(finding) for card in change_cards for finding in card.findings}
    change_cards.sort(key=_rank)
    loose = [finding for finding in contents.new_findings(document) if id(finding) not in taken]
    return change_cards, loose


def gravity(findings: Sequence[Finding]) -> tuple[int, float]:
    """Sorts the worst first: by level, and then by the rule's severity."""
    ranks = [(len(LEVELS), 0.0)]  # no finding at all sorts last
    for finding in findings:
        rule = describe.rule_of(finding)
        severity = rule.severity if rule and finding["level"] != "note" else 0.0
        ranks.append((LEVELS.index(finding["level"]), -severity))
    return min(ranks)


def _rank(card: Card) -> tuple[tuple[int, float], int]:
    """Among those that are equally grave: what reached out or read a secret, then what did not run, then the rest."""
    actions = {act["action"] for change in card.changes for act in change.get("behaviour", [])}
    if "connect" in actions or "read" in actions:
        concern = 0
    elif card.is_unfinished:
        concern = 1
    elif "write" in actions:
        concern = 2
    else:
        concern = 3
    return gravity(card.findings), concern


def who_runs(document: Document) -> list[str]:
    """Each sentence once, however many cards it is true of."""
    alike: dict[str, list[Change]] = {}
    for change in document.get("changes", []):
        if change["change"] == "removed":
            continue
        if readers := describe.who_reads(change.get("readers", []), limit=4):
            alike.setdefault(readers, []).append(change)
    sentences = []
    for readers, changes in alike.items():
        verb = "run" if all(change["kind"] in ("hook", "server", "command") for change in changes) else "read"
        names = _quoted([clip(change["name"], 40) for change in changes], limit=3)
        path = changes[0]["path"]
        is_one_file = all(change["path"] == path for change in changes)
        # Declarations in different files may share a name, so the file is given unless the name already is the file's.
        if len(alike) > 1 and is_one_file and not path.endswith(changes[0]["name"]):
            names += f" in {_quoted([path])}"
        sentences.append(f"{names}: {verb} by {readers}")
    return sentences


def unchanged(document: Document) -> str:
    """One line for all that is folded away."""
    touched = [change for change in document.get("changes", []) if change["change"] != "removed"]
    rest = len(document["declarations"]) - len(touched)
    parts = [f"{plural(rest, 'declaration')} unchanged" if rest else "No other declaration"]
    if checks := [check for check in document["checks"] if check["verdict"] in ("confirmed", "refuted")]:
        done = f"{plural(len(checks), 'check')} done"
        if reused := [check for check in checks if "reused" in check]:
            done += f", {len(reused):,} of them reused"
        parts.append(done)
    if unaffected := document.get("unaffected"):
        parts.append(f"the change cannot affect {', '.join(unaffected)}")
    return "; ".join(parts)
