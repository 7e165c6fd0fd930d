"""The verdict on a whole document, in the words that every readable format uses."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentposture.report.contents import (
    new_findings,
    old_findings,
    open_gaps,
    stages_run,
    undecided,
)
from agentposture.report.plain import plural

if TYPE_CHECKING:
    from agentposture.report.schema import Check, Document

State = Literal["error", "warning", "incomplete", "unreadable", "empty", "inventory", "clean"]


class Outcome(NamedTuple):
    state: State
    headline: str  # never holds text from the repository
    facts: list[str]


def outcome(document: Document) -> Outcome:
    """The verdict. It is `clean` only if something was examined and nothing was left unexamined."""
    levels: Counter[str] = Counter(finding["level"] for finding in new_findings(document))
    state, headline = _state_and_headline(document, levels)
    return Outcome(state, headline, _facts(document, levels["note"]))


def _state_and_headline(document: Document, levels: Counter[str]) -> tuple[State, str]:
    new = "new " if is_compared(document) else ""
    nothing = f"no {new}errors or warnings" if levels["note"] else f"no {new}findings"
    unread = [surface["status"] for surface in document["surfaces"]].count("unreadable")
    missing = _unexamined(document, unread)

    raised = [plural(levels[level], new + level) for level in ("error", "warning") if levels[level]]
    if weaknesses := _weaknesses(document):
        raised.append(f"{plural(len(weaknesses), 'weakness', 'weaknesses')} seen")
    if raised:
        is_severe = levels["error"] > 0 or any(check.get("severity") == "high" for check in weaknesses)
        headline = "; ".join([", ".join(raised), *missing])
        if "changes" in document:
            headline = f"Stop: {headline}" if is_severe else f"Review: {headline}"
        state: State = "error" if is_severe else "warning"
        return state, headline

    if unread and len(missing) == 1:  # nothing else is missing
        rest = "" if is_inventory(document) else f"; {nothing} in the rest"
        return "unreadable", f"Could not read {plural(unread, 'file')}{rest}"
    if missing:
        return "incomplete", f"Incomplete: {', '.join(missing)}; {nothing} in the rest"
    if "question" in document:
        return "inventory", plural(len(document["declarations"]), "match", "matches")
    differences = [row for row in document.get("since", []) if row["change"] != "fixed"]
    if changes := document.get("changes") or differences:
        return "clean", f"No objection: {plural(len(changes), 'change')}, {nothing}"
    if not document["surfaces"] and not document["checks"]:
        return "empty", "Nothing to scan: no agent configuration found"
    if is_inventory(document):
        return "inventory", "Inventory"
    if document.get("scope") == "installed":  # code can notice a sandbox, so this is no promise
        return "clean", f"Nothing harmful was seen: {nothing}"
    if new:
        return "clean", f"Nothing new: {nothing}"
    return "clean", f"Clean: {nothing}"


def _weaknesses(document: Document) -> list[Check]:
    """The confirmed checks that have a severity. In a run of `conform` that rates none, all that were confirmed."""
    confirmed = [check for check in document["checks"] if check["verdict"] == "confirmed"]
    rated = [check for check in confirmed if "severity" in check]
    if not rated and document.get("stages") == ["conform"]:
        return [check for check in confirmed if "excuse" not in check]
    return rated


def _unexamined(document: Document, unread_count: int) -> list[str]:
    """A phrase for each sort of thing that was left out."""
    verdicts = Counter(check["verdict"] for check in undecided(document))
    failed_trials = [trial["verdict"] for trial in document.get("trials", [])].count("error")
    phrases = []
    if verdicts["error"]:
        phrases.append(f"{plural(verdicts['error'], 'check')} ended in error")
    if failed_trials:
        phrases.append(f"{plural(failed_trials, 'trial')} ended in error")
    if verdicts["skipped"]:
        phrases.append(f"{plural(verdicts['skipped'], 'check')} skipped")
    if left_out := open_gaps(document):
        phrases.append(f"{plural(len(left_out), 'thing')} not examined")
    if unread_count:
        phrases.append(f"could not read {plural(unread_count, 'file')}")
    return phrases


def _facts(document: Document, notes: int) -> list[str]:
    stages = document.get("stages", [])
    facts = []
    if "repositories" in document:
        facts.append(plural(len(document["repositories"]), "repository", "repositories"))
    if stages != ["conform"]:
        facts += [plural(len(document["surfaces"]), "file"), plural(len(document["declarations"]), "declaration")]
    if document["checks"]:
        facts.append(plural(len(document["checks"]), "check"))
    accepted = [skip for skip in (*document["checks"], *document.get("gaps", [])) if "excuse" in skip]
    if accepted:
        facts.append(f"{plural(len(accepted), 'skip')} accepted")
    if notes:
        facts.append(plural(notes, "note"))
    if old := old_findings(document):
        facts.append(f"{plural(len(old), 'earlier finding')} not shown")
    if stages != ["conform"] and not is_inventory(document):
        facts.append(f"{document.get('ignored', 0):,} ignored")
    return facts


def is_inventory(document: Document) -> bool:
    """Whether it only lists what is there, and judges nothing."""
    if "question" in document:
        return True
    if stages_run(document) or document.get("unaffected"):
        return False
    # A stage that failed to start is missing from `stages` too, but it leaves a check.
    return all(check["check"] in ("merge", "home") for check in document["checks"])


def is_compared(document: Document) -> bool:
    """Whether every finding was compared with a base."""
    if document["findings"]:
        return all("new" in finding for finding in document["findings"])
    return bool(document.get("base")) or "since" in document
