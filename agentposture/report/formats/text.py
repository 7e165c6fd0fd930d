"""For the terminal: findings as a compiler shows them, then the tables, then the verdict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import acceptable, summary
from agentposture.report.plain import clip, no_command, plural, some, visible, visible_lines, width
from agentposture.report.terminal import WIDTH, Pen, wrap

if TYPE_CHECKING:
    from agentposture.report import Options
    from agentposture.report.schema import Document, Finding

LEVEL_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_STATES = {
    "error": ("✖", "bold red"),
    "warning": ("▲", "bold yellow"),
    "incomplete": ("?", "bold magenta"),
    "unreadable": ("?", "bold magenta"),
    "empty": ("-", "bold"),
    "inventory": ("=", "bold"),
    "clean": ("✔", "bold green"),
}
# How many findings of one rule are shown in full, and how many more get a line each.
_IN_FULL = {"error": 5, "warning": 3}
_IN_BRIEF = {"error": 50, "warning": 10, "note": 2}
MAX_LINES = 12  # of a detail or a transcript
_MAX_NOTICES = 20
_MAX_EXCUSED = 10
_MAX_MESSAGE = 1500


def write(document: Document, options: Options) -> Iterator[str]:
    pen = Pen(options.colour)
    verdict, notices = list(_verdict(document, pen)), list(_notices(document, pen))
    if "changes" in document and "repositories" not in document:
        from agentposture.report.formats import text_cards

        blocks = [verdict[:1], *text_cards.blocks(document, pen), [*verdict[1:], *notices]]
        blocks.append(list(_excused(summary.accepted_skips(document), pen)))
    else:
        blocks = [*findings(summary.current(document), pen)]
        if document.get("stages") != ["scan"] or document["checks"] or "packages" in document or "scope" in document:
            from agentposture.report.formats.text_sections import closing, opening  # the hook has none

            blocks = [*opening(document, pen), *blocks, *closing(document, pen)]
        blocks += [list(_excused(summary.excused(document), pen)), notices, verdict]
    for index, block in enumerate(filter(None, blocks)):
        # Checked again on whole lines, since two harmless pieces can meet to form a command.
        text = "".join(no_command(line.replace("##[", "##\\x5b")) + "\n" for line in block)
        yield f"\n{text}" if index else text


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
            yield from (list(in_full(finding, pen)) for finding in members[: _IN_FULL[level]])
            yield list(in_brief(members[_IN_FULL[level] :], pen))
    yield notes


def in_brief(findings: list[Finding], pen: Pen) -> Iterator[str]:
    for index, finding in enumerate(findings):
        title = pen(f"{finding['level']}[{finding['rule']}]", LEVEL_STYLES[finding["level"]])
        remaining = len(findings) - index
        if index == _IN_BRIEF[finding["level"]] and remaining > 1:
            yield f"{title} {pen(f'and {remaining:,} more; --format json lists them', 'dim')}"
            break
        place = f"{summary.full_path(finding)}:{finding['line']}:{finding['column']}"
        yield f"{title} {pen(place, 'blue')}: {pen(clip(finding['message'], 200))}"


def heading(finding: Finding, pen: Pen) -> str:
    """The message stays on one line, where editors and grep expect it."""
    message = f": {clip(finding['message'], _MAX_MESSAGE)} {summary.acceptance(finding)}".rstrip()
    title = pen(f"{finding['level']}[{finding['rule']}]", LEVEL_STYLES[finding["level"]])
    return title + pen(message, "dim" if finding["level"] == "note" else "bold")


def in_full(finding: Finding, pen: Pen, on_card: bool = False) -> Iterator[str]:
    """A report of cards says once, below them, who reads what."""
    style, place = LEVEL_STYLES[finding["level"]], summary.places(finding)[0]
    margin = " " * len(str(place["line"]))
    yield heading(finding, pen)
    yield f"{margin}{pen('-->', 'blue')} {pen(summary.full_path(finding))}:{place['line']}:{place['column']}"
    if excerpt := place.get("excerpt"):
        text, start, end = excerpt["text"], excerpt["start"], excerpt["end"]
        carets = "^" * max(width(visible(text[start:end])), 1)
        label = place.get("label", "")
        said = f"{finding['message']} {text} {place['path']}"
        if all(word.strip("`:") in said for word in label.split()[1:] or label.split()):
            label = ""  # after its first word, which is a kind, it would add nothing
        underline = (
            f"{' ' * width(visible(text[:start]))}{pen(carets, style)} {pen(clip(label, WIDTH), 'dim')}".rstrip()
        )
        yield f"{pen(str(place['line']) + ' |', 'blue')} {pen(text)}"
        yield f"{margin} {pen('|', 'blue')} {underline}"

    equals = f"{margin} {pen('=', 'blue')} "
    readers = "" if on_card else summary.read_by(finding, 4)
    for name, text in (("also at", summary.other_places(finding, 4)), ("read by", readers)):
        for index, line in enumerate(wrap(f"{name}: {text}", WIDTH - 6) if text else ()):
            yield (f"{margin}     " if index else equals) + pen(line, "dim")
    for line in _elided(list(_detail(finding, pen)), pen) + _elided(list(_transcript(finding, pen)), pen):
        yield f"{margin} {pen('|', 'blue')} {line}".rstrip()
    if command := acceptable.for_finding(finding):
        yield equals + pen(f"to accept it: {command}", "dim")


def _excused(excused: list[tuple[str, str, str]], pen: Pen) -> Iterator[str]:
    for name, where, reason in excused[:_MAX_EXCUSED]:
        yield pen(clip(f"ignored[{name}] {where}: {reason}", WIDTH * 2), "dim")
    if len(excused) > _MAX_EXCUSED:
        yield pen(f"and {len(excused) - _MAX_EXCUSED:,} more ignored; --format json lists them", "dim")


def _detail(finding: Finding, pen: Pen) -> Iterator[str]:
    if finding.get("detail"):
        for line in visible_lines(finding["detail"]):
            yield pen(clip(line, 300), {"+": "green", "-": "red"}.get(line[:1], ""))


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


def _notices(document: Document, pen: Pen) -> Iterator[str]:
    notices = [("not examined", reason) for reason in summary.gaps(document)]
    notices += (("notice", notice) for notice in summary.notices(document))
    if summary.is_inventory(document):
        for surface in document["surfaces"]:
            if surface["status"] == "read" and "problem" in surface:
                notices.append(("notice", f"{summary.full_path(surface)}: {surface['problem']}"))
    unread = summary.unread_files(document)
    for surface in unread:
        if surface["status"] != "dangling":
            notices.append(("not read", f"{summary.full_path(surface)}: {surface.get('problem', surface['status'])}"))
    if dangling := [summary.full_path(surface) for surface in unread if surface["status"] == "dangling"]:
        notices.append(("dangling links" if len(dangling) > 1 else "dangling link", some(dangling, 2)))
    for name, text in notices[:_MAX_NOTICES]:
        yield f"{pen(name, 'cyan')}: {pen(clip(text, _MAX_MESSAGE))}"
        if command := acceptable.for_gaps(document, text):
            yield pen(f"  to accept it: {command}", "dim")
    if len(notices) > _MAX_NOTICES:
        yield pen(f"and {plural(len(notices) - _MAX_NOTICES, 'more notice')}; --format json lists them", "dim")


def _verdict(document: Document, pen: Pen) -> Iterator[str]:
    state, headline, facts = summary.outcome(document)
    mark, style = _STATES[state]
    yield f"{pen(f'{mark} {headline}', style)} {pen('(' + ', '.join(facts) + ')', 'dim')}"
    unexplained = (finding for finding in summary.current(document) if finding["rule"] not in summary.COMPARING)
    if first := next((finding for finding in unexplained if finding["level"] != "note"), None):
        yield pen(f"  Why, and the fix: agentposture explain {first['rule']}", "dim")
    if command := acceptable.for_all(document):
        yield pen(f"  To accept every warning and skip above: {command}", "dim")
