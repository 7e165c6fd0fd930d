"""Findings on the terminal, as a compiler shows its errors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import acceptable, describe
from agentposture.report.plain import clip, plural, visible, visible_lines, width
from agentposture.report.terminal import WIDTH, Pen, wrap

if TYPE_CHECKING:
    from agentposture.report.schema import Finding, Place

LEVEL_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_DIFF_STYLES = {"+": "green", "-": "red"}
# How many findings of one rule are shown in full, and how many more get a line each.
_IN_FULL = {"error": 5, "warning": 3}
_IN_BRIEF = {"error": 50, "warning": 10, "note": 2}
MAX_LINES = 12  # of a detail or a transcript
MAX_MESSAGE = 1500


def findings(raised: list[Finding], pen: Pen) -> Iterator[list[str]]:
    """Rule by rule, so that one rule that fires everywhere cannot push the others off the screen."""
    rules: dict[tuple[str, str], list[Finding]] = {}
    for finding in raised:
        rules.setdefault((finding["level"], finding["rule"]), []).append(finding)
    notes = []
    for (level, _), members in rules.items():
        if level == "note":
            notes += list(in_brief(members, pen))
        else:
            for finding in members[: _IN_FULL[level]]:
                yield list(in_full(finding, pen))
            yield list(in_brief(members[_IN_FULL[level] :], pen))
    yield notes


def in_brief(findings: list[Finding], pen: Pen) -> Iterator[str]:
    for index, finding in enumerate(findings):
        title = _title(finding, pen)
        remaining = len(findings) - index
        if index == _IN_BRIEF[finding["level"]] and remaining > 1:
            yield f"{title} {pen(f'and {remaining:,} more; --format json lists them', 'dim')}"
            break
        place = f"{describe.full_path(finding)}:{finding['line']}:{finding['column']}"
        yield f"{title} {pen(place, 'blue')}: {pen(clip(finding['message'], 200))}"


def heading(finding: Finding, pen: Pen) -> str:
    """The message stays on one line, where editors and grep expect it."""
    message = f": {clip(finding['message'], MAX_MESSAGE)} {describe.acceptance(finding)}".rstrip()
    return _title(finding, pen) + pen(message, "dim" if finding["level"] == "note" else "bold")


def _title(finding: Finding, pen: Pen) -> str:
    return pen(f"{finding['level']}[{finding['rule']}]", LEVEL_STYLES[finding["level"]])


def in_full(finding: Finding, pen: Pen, on_card: bool = False) -> Iterator[str]:
    """On a card the readers are left out, since the report names them once, below all the cards."""
    place = describe.places(finding)[0]
    margin = " " * len(str(place["line"]))
    bar = f"{margin} {pen('|', 'blue')}"
    equals = f"{margin} {pen('=', 'blue')}"

    yield heading(finding, pen)
    yield f"{margin}{pen('-->', 'blue')} {pen(describe.full_path(finding))}:{place['line']}:{place['column']}"
    if excerpt := place.get("excerpt"):
        yield pen(f"{place['line']} |", "blue") + " " + pen(excerpt["text"])
        yield f"{bar} {_underline(finding, place, pen)}"
    for aside in _asides(finding, on_card):
        first, *rest = wrap(aside, WIDTH - 6)
        yield f"{equals} {pen(first, 'dim')}"
        for line in rest:
            yield f"{margin}     {pen(line, 'dim')}"
    detail = _elided(list(_detail(finding, pen)), pen)
    transcript = _elided(list(_transcript(finding, pen)), pen)
    for line in detail + transcript:
        yield f"{bar} {line}".rstrip()
    if command := acceptable.for_finding(finding):
        yield f"{equals} " + pen(f"to accept it: {command}", "dim")


def _underline(finding: Finding, place: Place, pen: Pen) -> str:
    """Carets below the fault in the place's excerpt, and then its label."""
    text, start, end = place["excerpt"]["text"], place["excerpt"]["start"], place["excerpt"]["end"]
    indent = " " * width(visible(text[:start]))
    carets = "^" * max(width(visible(text[start:end])), 1)
    label = place.get("label", "")
    if _adds_nothing(label, already_said=f"{finding['message']} {text} {place['path']}"):
        label = ""
    return f"{indent}{pen(carets, LEVEL_STYLES[finding['level']])} {pen(clip(label, WIDTH), 'dim')}".rstrip()


def _adds_nothing(label: str, already_said: str) -> bool:
    words = label.split()
    if len(words) > 1:
        words = words[1:]  # the first is only a kind, as in `hook SessionStart`
    return all(word.strip("`:") in already_said for word in words)


def _asides(finding: Finding, on_card: bool) -> Iterator[str]:
    if others := describe.other_places(finding, 4):
        yield f"also at: {others}"
    readers = "" if on_card else describe.read_by(finding, 4)
    if readers:
        yield f"read by: {readers}"


def _detail(finding: Finding, pen: Pen) -> Iterator[str]:
    if finding.get("detail"):
        for line in visible_lines(finding["detail"]):
            yield pen(clip(line, 300), _DIFF_STYLES.get(line[:1], ""))


def _transcript(finding: Finding, pen: Pen) -> Iterator[str]:
    steps = list(enumerate(finding.get("transcript", []), 1))
    if len(steps) > MAX_LINES:
        steps = [(number, step) for number, step in steps if step["cited"]] or steps
    for number, step in steps:
        line = clip(f"{number}. {step['actor']}: {' '.join(step['text'].split())}", WIDTH - 8)
        yield pen(f"> {line}") if step["cited"] else pen(f"  {line}", "dim")


def _elided(lines: list[str], pen: Pen) -> list[str]:
    if len(lines) <= MAX_LINES:
        return lines
    return [*lines[:MAX_LINES], pen(f"… {plural(len(lines) - MAX_LINES, 'more line')}; see --format html", "dim")]
