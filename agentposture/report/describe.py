"""What every readable format says about one row of a document: a finding, a declaration or a check."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentposture.report.plain import plural, some
from agentposture.rules import RULES
from agentposture.rules.rule import Rule
from agentposture.stages.table import STAGES
from agentposture.surfaces import agent_title
from agentposture.surfaces.consent import TRUST_WORDS, occasions
from agentposture.surfaces.table import FOR_THIS_USER, IS_INSTALLED

if TYPE_CHECKING:
    from agentposture.report.schema import Check, Declaration, Finding, Place, Reader, Row, Surface


def full_path(row: Surface | Declaration | Finding, path: str = "") -> str:
    return within(row, path or row["path"])


def within(row: Row, name: str) -> str:
    """In a merged report, a name is put after that of the row's repository."""
    return f"{row['repository']}/{name}" if row.get("repository") else name


def places(finding: Finding) -> list[Place]:
    column = finding["column"]
    bare: Place = {"path": finding["path"], "line": finding["line"], "column": column, "end_column": column + 1}
    return finding.get("places") or [bare]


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


def rule_of(finding: Finding) -> Rule | None:
    """None for a rule from another version."""
    return RULES.get(finding["rule"])


def acceptance(finding: Finding) -> str:
    return "This change's own lock accepts it, so it ends with the merge." if finding.get("accepted") else ""


def read_by(finding: Finding, limit: int) -> str:
    """Who reads the finding's places. Empty if its own message or detail already names the agents."""
    names_them = finding.get("stage", "scan") != "scan" or finding["rule"] == "new-executable"
    return "" if names_them else who_reads(finding.get("readers", []), limit)


def who_reads(readers: list[Reader], limit: int) -> str:
    """For example: `Claude Code in a fresh clone; Copilot CLI once trusted`."""
    # Those that were seen to do it come before those that are only said to.
    seen = {reader["agent"] for reader in readers if reader["evidence"] != "documented"}
    ranked = sorted(readers, key=lambda reader: (reader["agent"] not in seen, reader["agent"]))
    conditions = [reader.get("condition", "") for reader in readers]
    usual = dict(TRUST_WORDS)
    if all(FOR_THIS_USER in condition for condition in conditions):
        usual["first-seen"] = FOR_THIS_USER
    if all(condition.endswith(IS_INSTALLED) for condition in conditions):
        usual["trusted"] = "once installed"
    facts = [(reader["agent"], reader["trust"], reader.get("terminal", "")) for reader in ranked]
    clauses = []
    for words, agents in occasions(facts, usual).items():
        clauses.append(f"{some([agent_title(agent) for agent in agents], limit)} {words}")
    return "; ".join(clauses)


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


def target(check: Check) -> str:
    return within(check, f"{check['target']} {check.get('version', '')}".rstrip())


def verdict_words(check: Check) -> str:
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


def rating(check: Check) -> str:
    """A conformance check's severity, confidence and weaknesses."""
    parts = [f"severity {check['severity']}"] if "severity" in check else []
    if "confidence" in check:
        parts.append(f"confidence {check['confidence']}")
    return ", ".join(parts + [f"CWE-{number}" for number in check.get("cwe", [])])
