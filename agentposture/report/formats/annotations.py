"""GitHub workflow commands, for where SARIF cannot be uploaded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import contents, describe, summary
from agentposture.report.plain import clip, plural, visible, visible_lines

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Document, Finding

# GitHub drops whatever passes these limits, and says nothing.
PER_LEVEL = 6  # GitHub allows 10, but all the steps of a composite action share them, the upload too
MAX_MESSAGE = 4096  # UTF-16 units
_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def write(document: Document, options: Options) -> Iterator[str]:
    about_the_run = _about_the_run(document)
    findings = contents.new_findings(document)
    for level, command in _COMMANDS.items():
        yield from about_the_run[command]
        room = PER_LEVEL - len(about_the_run[command])
        of_level = [finding for finding in findings if finding["level"] == level]
        shown = of_level if len(of_level) <= room else of_level[: room - 1]
        if rest := of_level[len(shown) :]:  # their list comes first, so that it is not the one to be dropped
            listed = [f"{describe.full_path(finding)}:{finding['line']} {finding['rule']}" for finding in rest]
            yield _command(command, listed, title=plural(len(rest), f"more {level}"))
        for finding in shown:
            yield _finding(command, finding)
    _, headline, facts = summary.outcome(document)
    yield f"agentposture: {headline} ({', '.join(facts)})\n"


def _about_the_run(document: Document) -> dict[str, list[str]]:
    """By command, the annotations that belong to no finding."""
    lines: dict[str, list[str]] = {command: [] for command in _COMMANDS.values()}
    if failed := _undecided(document, "error"):
        lines["error"].append(_command("error", failed, title=f"{plural(len(failed), 'check')} ended in error"))
    if skipped := _undecided(document, "skipped"):
        lines["notice"].append(_command("notice", skipped, title=f"{plural(len(skipped), 'check')} skipped"))
    if reasons := contents.gaps(document) + contents.unread_reasons(document):
        lines["notice"].append(_command("notice", reasons, title="Not examined"))
    if notices := document.get("notices"):
        lines["notice"].append(_command("notice", notices, title="agentposture"))
    return lines


def _undecided(document: Document, verdict: str) -> list[str]:
    checks = [check for check in contents.undecided(document) if check["verdict"] == verdict]
    return [f"{check['check']} {describe.target(check)}: {check['reason']}" for check in checks]


def _finding(command: str, finding: Finding) -> str:
    place = describe.places(finding)[0]
    message = [finding["message"]]
    if finding.get("detail"):
        message += visible_lines(finding["detail"])
    if also := describe.other_places(finding, 10):
        message.append(f"Also at {also}")
    message.append(f"Why, and the fix: agentposture explain {finding['rule']}")
    return _command(
        command,
        message,
        file=describe.full_path(finding),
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
    fields = ",".join(f"{key}={_escape_property(str(value))}" for key, value in properties.items())
    return f"::{name} {fields}::{_escape(message)}\n"


def _escape_property(text: str) -> str:
    return _escape(visible(text)).replace(":", "%3A").replace(",", "%2C")


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")  # `visible` has spelled out any carriage return
