"""What every readable format says about a document, in the same words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentposture.report.plain import plural, some
from agentposture.rules import RULES
from agentposture.rules.rule import Rule
from agentposture.stages.table import STAGES
from agentposture.surfaces import agent_title
from agentposture.surfaces.consent import TRUST_WORDS, occasions

if TYPE_CHECKING:
    from agentposture.report.schema import Check, Declaration, Document, Finding, Gap, Place, Reader, Row, Surface

State = Literal["error", "warning", "incomplete", "unreadable", "empty", "inventory", "clean"]


class Outcome(NamedTuple):
    state: State
    headline: str  # never holds text from the repository
    facts: list[str]


def outcome(document: Document) -> Outcome:
    """The verdict. It is `clean` only if something was examined and nothing was left unexamined."""
    levels: Counter[str] = Counter(finding["level"] for finding in current(document))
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
    if old := earlier(document):
        facts.append(f"{plural(len(old), 'earlier finding')} not shown")
    if stages != ["conform"] and not is_inventory(document):
        facts.append(f"{document.get('ignored', 0):,} ignored")
    return facts


def is_inventory(document: Document) -> bool:
    """Whether it only lists what is there, and judges nothing."""
    if "question" in document:
        return True
    if document.get("stages", ["scan"]) or document.get("unaffected"):
        return False
    # A stage that failed to start is missing from `stages` too, but it leaves a check.
    return all(check["check"] in ("merge", "home") for check in document["checks"])


def is_compared(document: Document) -> bool:
    """Whether every finding was compared with a base."""
    if document["findings"]:
        return all("new" in finding for finding in document["findings"])
    return bool(document.get("base")) or "since" in document


def current(document: Document) -> list[Finding]:
    """The findings that a base did not already have."""
    return [finding for finding in document["findings"] if finding.get("new", True)]


def earlier(document: Document) -> list[Finding]:
    """The findings that the base had too."""
    return [finding for finding in document["findings"] if not finding.get("new", True)]


def places(finding: Finding) -> list[Place]:
    column = finding["column"]
    bare: Place = {"path": finding["path"], "line": finding["line"], "column": column, "end_column": column + 1}
    return finding.get("places") or [bare]


def full_path(row: Surface | Declaration | Finding, path: str = "") -> str:
    return within(row, path or row["path"])


def within(row: Row, name: str) -> str:
    """In a merged report, a name is put after that of the row's repository."""
    return f"{row['repository']}/{name}" if row.get("repository") else name


def other_places(finding: Finding, limit: int) -> str:
    """The places after the first, file by file: `a.json:3, 9; b.json:4`."""
    lines: dict[str, list[str]] = {}
    for path, line in dict.fromkeys((place["path"], place["line"]) for place in places(finding)[1:]):
        if (path, line) != (finding["path"], finding["line"]):
            lines.setdefault(path, []).append(str(line))
    files = [f"{path}:{some(numbers, 8)}" for path, numbers in lines.items()]
    if len(files) > limit:
        files[limit:] = [plural(len(files) - limit, "more file")]
    return "; ".join(files)


def read_by(finding: Finding, limit: int) -> str:
    """Who reads the finding's places. Empty if its own message or detail already names the agents."""
    names_them = finding.get("stage", "scan") != "scan" or finding["rule"] == "new-executable"
    return "" if names_them else who_reads(finding.get("readers", []), limit)


def who_reads(readers: list[Reader], limit: int) -> str:
    """For example: `Claude Code in a fresh clone; Copilot CLI once trusted`."""
    # Those that were seen to do it come before those that are only said to.
    seen = {reader["agent"] for reader in readers if reader["evidence"] != "documented"}
    ranked = sorted(readers, key=lambda reader: (reader["agent"] not in seen, reader["agent"]))
    usual = dict(TRUST_WORDS)
    if all("for this user" in reader.get("condition", "") for reader in readers):
        usual["first-seen"] = "for this user"
    if all(reader.get("condition", "").endswith(" is installed") for reader in readers):
        usual["trusted"] = "once installed"
    facts = [(reader["agent"], reader["trust"], reader.get("terminal", "")) for reader in ranked]
    clauses = []
    for words, agents in occasions(facts, usual).items():
        clauses.append(f"{some([agent_title(agent) for agent in agents], limit)} {words}")
    return "; ".join(clauses)


def agents_that_ran(checks: list[Check]) -> frozenset[str]:
    conclusive = (check for check in checks if check["verdict"] in ("confirmed", "refuted"))
    return frozenset(check["target"] for check in conclusive if check["check"] == "bleed")


def happened(check: Check) -> str:
    """The verdict in plain words. In JSON, `confirmed` is the bad news and `refuted` the good."""
    if "excuse" in check:
        return "skipped (accepted)"
    if check["verdict"] in ("skipped", "error"):
        return check["verdict"]
    stage = STAGES.get(check.get("stage", check["check"]))
    bad, good = "seen", "not seen"
    if stage and check["check"] not in RULES:
        bad, good = stage.outcomes
    return bad if check["verdict"] == "confirmed" else good


def acceptance(finding: Finding) -> str:
    return "This change's own lock accepts it, so it ends with the merge." if finding.get("accepted") else ""


def excused(document: Document) -> list[tuple[str, str, str]]:
    """What the policy accepts: the rule or the kind of skip, where or what it is, and the reason."""
    findings = [
        (finding["rule"], f"{within(finding, finding['path'])}:{finding['line']}", finding["reason"])
        for finding in document.get("excused", [])
    ]
    return accepted_skips(document) + findings


def accepted_skips(document: Document) -> list[tuple[str, str, str]]:
    checks = (check for check in document["checks"] if "excuse" in check)
    gaps = (gap for gap in document.get("gaps", []) if "excuse" in gap)
    skips = [(f"skipped {check['check']}", target(check), check["excuse"]) for check in checks]
    skips += [(f"gap {gap['kind']}", within(gap, gap["subject"]), gap["excuse"]) for gap in gaps]
    return list(dict.fromkeys(skips))


def target(check: Check) -> str:
    return within(check, f"{check['target']} {check.get('version', '')}".rstrip())


def rating(check: Check) -> str:
    """A conformance check's severity, confidence and weaknesses."""
    parts = [f"severity {check['severity']}"] if "severity" in check else []
    if "confidence" in check:
        parts.append(f"confidence {check['confidence']}")
    return ", ".join(parts + [f"CWE-{number}" for number in check.get("cwe", [])])


def worst_first(checks: list[Check]) -> list[Check]:
    """So that a list that must be cut keeps what went wrong."""
    return sorted(checks, key=lambda check: ("error", "skipped", "confirmed", "refuted").index(check["verdict"]))


def rank_in(order: Sequence[str], value: str) -> int:
    """Its place in `order`. A value that only a later version knows comes last."""
    return order.index(value) if value in order else len(order)


def notices(document: Document) -> list[str]:
    """What several repositories say alike is said once."""
    return [*general_notices(document), *_said_once(_notices_of_repositories(document))]


def _notices_of_repositories(document: Document) -> Iterator[tuple[str, str]]:
    for repository in document.get("repositories", []):
        for notice in repository.get("notices", []):
            yield repository["name"], notice


def general_notices(document: Document) -> list[str]:
    """Those that belong to no one of several merged repositories."""
    own = {f"{name}: {notice}" for name, notice in _notices_of_repositories(document)}
    return [notice for notice in document.get("notices", []) if notice not in own]


def open_gaps(document: Document) -> list[Gap]:
    """Those that the policy has not accepted."""
    return [gap for gap in document.get("gaps", []) if "excuse" not in gap]


def undecided(document: Document) -> list[Check]:
    """The checks that gave no verdict, but for the skips that the policy has accepted."""
    return [check for check in document["checks"] if check["verdict"] in ("skipped", "error") and "excuse" not in check]


def gaps(document: Document) -> list[str]:
    """Why things were left out, each reason once."""
    return _said_once((gap.get("repository", ""), gap["reason"]) for gap in open_gaps(document))


def unread_reasons(document: Document) -> list[str]:
    """For the formats that have no list of files."""
    unread = (surface for surface in unread_files(document) if surface["status"] == "unreadable")
    return [f"{full_path(surface)}: {surface.get('problem', surface['status'])}" for surface in unread]


def _said_once(sentences: Iterable[tuple[str, str]]) -> list[str]:
    """Takes pairs of a repository's name, which may be empty, and a sentence. Gives `api, web: sentence`."""
    repositories: dict[str, list[str]] = {}
    for repository, sentence in dict.fromkeys(sentences):
        names = repositories.setdefault(sentence, [])
        if repository:
            names.append(repository)
    return [f"{some(names, 3)}: {sentence}" if names else sentence for sentence, names in repositories.items()]


def unread_files(document: Document) -> list[Surface]:
    """Files that were not read, and about which no shown finding speaks."""
    reported = {full_path(finding, place["path"]) for finding in current(document) for place in places(finding)}
    return [
        surface
        for surface in document["surfaces"]
        if surface["status"] != "read" and full_path(surface) not in reported
    ]


def rule_of(finding: Finding) -> Rule | None:
    """None for a rule from another version."""
    return RULES.get(finding["rule"])


def quotations(message: str) -> list[tuple[bool, str]]:
    """A message in pieces, each marked if it stood between backticks."""
    parts = message.split("`")
    if len(parts) % 2 == 0:  # a backtick has no partner
        return [(False, message)]
    return [(index % 2 == 1, part) for index, part in enumerate(parts) if part]


def in_use(declaration: Declaration) -> bool:
    return "inactive" not in declaration and declaration.get("standing", "live") == "live"


def why_unloaded(declaration: Declaration) -> str:
    """Empty if opening the repository makes some agent load it."""
    if "run" in declaration:
        return "starts an agent in a workflow"
    if "inactive" in declaration:
        return f"no effect: {declaration['inactive']}"
    standing = declaration.get("standing", "live")
    if standing != "live":
        return f"in a {standing}: not loaded by opening the repository"
    return "" if declaration["readers"] else "no agent reads this"
