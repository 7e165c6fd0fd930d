"""For the terminal: findings as a compiler shows them, then the tables, then the verdict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.report import acceptable, contents, describe, summary
from agentposture.report.formats.text_findings import MAX_MESSAGE, findings
from agentposture.report.plain import clip, no_command, plural, some
from agentposture.report.terminal import WIDTH, Pen
from agentposture.rules import COMPARING

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Document

_STATES = {
    "error": ("✖", "bold red"),
    "warning": ("▲", "bold yellow"),
    "incomplete": ("?", "bold magenta"),
    "unreadable": ("?", "bold magenta"),
    "empty": ("-", "bold"),
    "inventory": ("=", "bold"),
    "clean": ("✔", "bold green"),
}
_MAX_NOTICES = 20
_MAX_EXCUSED = 10


def write(document: Document, options: Options) -> Iterator[str]:
    pen = Pen(options.colour)
    is_on_one_change = "changes" in document and "repositories" not in document
    blocks = _blocks_on_a_change(document, pen) if is_on_one_change else _blocks(document, pen)
    separator = ""
    for block in blocks:
        if block:
            # Checked again on whole lines, since two harmless pieces can meet to form a command.
            yield separator + "".join(no_command(line.replace("##[", "##\\x5b")) + "\n" for line in block)
            separator = "\n"


def _blocks_on_a_change(document: Document, pen: Pen) -> list[list[str]]:
    """Here the verdict comes first."""
    from agentposture.report.formats import text_cards

    verdict, *advice = _verdict(document, pen)
    return [
        [verdict],
        *text_cards.blocks(document, pen),
        [*advice, *_notices(document, pen)],
        list(_excused(contents.accepted_skips(document), pen)),
    ]


def _blocks(document: Document, pen: Pen) -> list[list[str]]:
    blocks = list(findings(contents.new_findings(document), pen))
    if not _is_plain_scan(document):  # which has no tables, and is quicker without loading them
        from agentposture.report.formats.text_sections import closing, opening

        blocks = [*opening(document, pen), *blocks, *closing(document, pen)]
    blocks.append(list(_excused(contents.excused(document), pen)))
    blocks.append(list(_notices(document, pen)))
    blocks.append(list(_verdict(document, pen)))
    return blocks


def _is_plain_scan(document: Document) -> bool:
    if "packages" in document or "scope" in document:
        return False
    return document.get("stages") == ["scan"] and not document["checks"]


def _excused(excused: list[tuple[str, str, str]], pen: Pen) -> Iterator[str]:
    for name, where, reason in excused[:_MAX_EXCUSED]:
        yield pen(clip(f"ignored[{name}] {where}: {reason}", WIDTH * 2), "dim")
    if len(excused) > _MAX_EXCUSED:
        yield pen(f"and {len(excused) - _MAX_EXCUSED:,} more ignored; --format json lists them", "dim")


def _notices(document: Document, pen: Pen) -> Iterator[str]:
    notices = list(_labelled_notices(document))
    for label, text in notices[:_MAX_NOTICES]:
        yield f"{pen(label, 'cyan')}: {pen(clip(text, MAX_MESSAGE))}"
        if command := acceptable.for_gaps(document, text):
            yield pen(f"  to accept it: {command}", "dim")
    if len(notices) > _MAX_NOTICES:
        yield pen(f"and {plural(len(notices) - _MAX_NOTICES, 'more notice')}; --format json lists them", "dim")


def _labelled_notices(document: Document) -> Iterator[tuple[str, str]]:
    for reason in contents.gaps(document):
        yield "not examined", reason
    for notice in contents.notices(document):
        yield "notice", notice
    if summary.is_inventory(document):
        for surface in document["surfaces"]:
            if surface["status"] == "read" and "problem" in surface:
                yield "notice", f"{describe.full_path(surface)}: {surface['problem']}"
    dangling = []
    for surface in contents.unread_files(document):
        if surface["status"] == "dangling":
            dangling.append(describe.full_path(surface))
        else:
            yield "not read", f"{describe.full_path(surface)}: {surface.get('problem', surface['status'])}"
    if dangling:
        label = "dangling links" if len(dangling) > 1 else "dangling link"
        yield label, some(dangling, 2)


def _verdict(document: Document, pen: Pen) -> Iterator[str]:
    state, headline, facts = summary.outcome(document)
    mark, style = _STATES[state]
    yield pen(f"{mark} {headline}", style) + " " + pen(f"({', '.join(facts)})", "dim")
    for finding in contents.new_findings(document):
        if finding["level"] != "note" and finding["rule"] not in COMPARING:
            yield pen(f"  Why, and the fix: agentposture explain {finding['rule']}", "dim")
            break
    if command := acceptable.for_all(document):
        yield pen(f"  To accept every warning and skip above: {command}", "dim")
