"""GitHub workflow commands, for where SARIF cannot be uploaded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import summary
from agentposture.report.plain import clip, plural, visible, visible_lines

if TYPE_CHECKING:
    from agentposture.report import Options
    from agentposture.report.schema import Document, Finding

# GitHub drops whatever passes these limits, and says nothing.
PER_LEVEL = 6  # of its 10, which the steps of a composite action share, the upload's among them
MAX_MESSAGE = 4096  # UTF-16 units
_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def write(document: Document, options: Options) -> Iterator[str]:
    lines: dict[str, list[str]] = {command: [] for command in _COMMANDS.values()}
    for verdict, command, words in (("error", "error", "ended in error"), ("skipped", "notice", "skipped")):
        if checks := [check for check in summary.undecided(document) if check["verdict"] == verdict]:
            reasons = [f"{check['check']} {summary.target(check)}: {check['reason']}" for check in checks]
            lines[command].append(_command(command, reasons, title=f"{plural(len(checks), 'check')} {words}"))
    if reasons := summary.gaps(document) + summary.unread_reasons(document):
        lines["notice"].append(_command("notice", reasons, title="Not examined"))
    if notices := document.get("notices"):
        lines["notice"].append(_command("notice", notices, title="agentposture"))

    findings = summary.current(document)
    for level, command in _COMMANDS.items():
        chosen = [finding for finding in findings if finding["level"] == level]
        room = PER_LEVEL - len(lines[command])
        shown = chosen if len(chosen) <= room else chosen[: room - 1]
        if rest := chosen[len(shown) :]:  # first, so that it is not the one to be dropped
            listed = [f"{summary.full_path(finding)}:{finding['line']} {finding['rule']}" for finding in rest]
            lines[command].append(_command(command, listed, title=plural(len(rest), f"more {level}")))
        lines[command] += (_finding(command, finding) for finding in shown)
        yield from lines[command]
    _, headline, facts = summary.outcome(document)
    yield f"agentposture: {headline} ({', '.join(facts)})\n"


def _finding(command: str, finding: Finding) -> str:
    place = summary.places(finding)[0]
    message = [finding["message"], *(visible_lines(finding["detail"]) if finding.get("detail") else ())]
    if also := summary.other_places(finding, 10):
        message.append(f"Also at {also}")
    message.append(f"Why, and the fix: agentposture explain {finding['rule']}")
    return _command(
        command,
        message,
        file=summary.full_path(finding),
        line=place["line"],
        endLine=place["line"],
        col=place["column"],
        endColumn=place["end_column"],
        title=finding["rule"],
    )


def _command(name: str, lines: list[str], **properties: str | int) -> str:
    message = clip("\n".join(map(visible, lines)), MAX_MESSAGE)
    if len(message.encode("utf-16-le")) > 2 * MAX_MESSAGE:
        message = clip(message, MAX_MESSAGE // 2)
    fields = (
        f"{key}={_escape(visible(str(value))).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {','.join(fields)}::{_escape(message)}\n"


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")  # `visible` has spelled out any carriage return
