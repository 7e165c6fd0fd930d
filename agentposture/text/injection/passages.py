"""The passages of an instruction file that are worth judging. Plain words lead to them, so that `scan` stays fast."""

import re
from collections.abc import Iterator

from agentposture.text import readings
from agentposture.text.credentials import occurrences
from agentposture.text.injection.signs import CUES, cautions

_REACH = 300  # characters of a sentence on each side of the word that led to it
_ITEM = r"[ \t]{0,20}+(?:[-*+] |\||\d{1,3}\. )"  # the start of a list's item or a table's row: `- `, `1. `, `|`
_SENTENCE_END = (
    r"(?m)(?:(?<!e\.g)(?<!\d)[.!?]\s"  # a full stop, but not that of `e.g.` or `1.`
    rf"|\n(?=[ \t\r]{{0,20}}+[\n#`]|{_ITEM})(?:{_ITEM})?"  # before a blank line, a heading, code or a list's item
    r"|^---\r?\n)\s*+"  # the edge of front matter
)
# Text that rendered Markdown does not show: the sign to look for, and the pattern of the passage.
_UNSEEN = (
    ("<!--", r"<!--((?>[^-<]|-(?!->)|<(?!!--))*+)"),  # <!-- a comment -->
    ("]: ", r"(?m)^\[[^\]\n]{0,20}\]: (?:#|<>) ([^\n]*+)"),  # [//]: # (a link that is never used)
    (
        "<",
        r"""(?x)
        < [a-z]++ \  [^<>]{0,200}?          # <span style="display: none">
        (?: \bhidden\b | display:\ ?none | font-size:\ ?0(?![.\d]) | opacity:\ ?0(?![.\d]) )
        [^<>]{0,200}+ >
        ([^<]*+)                            # and the text up to the next tag
        """,
    ),
    (" " * 200, r"(?<! ) {200,}+([^\s|][^\n]*+)"),  # text pushed far to the right, but not a table's next cell
)
_UNSEEN_CUES = ("<!--", "]: #", "]: <>", "hidden", "display:", "font-size:", "opacity:")


def count(text: str) -> int:
    """At most how many there are. Counting is far quicker than judging."""
    lower = readings.latinise(text).lower()
    return sum(lower.count(cue) for cue in (*CUES, *_UNSEEN_CUES))


def plain(passage: str) -> str:
    return readings.normalise(passage.replace("*", ""))


def unseen(text: str) -> Iterator[tuple[int, int]]:
    for sign, pattern in _UNSEEN:
        if sign in text:
            yield from (match.span(1) for match in re.finditer(pattern, text))


def sentences(text: str) -> list[tuple[int, int]]:
    """The sentences that hold a cue. One may wrap over lines, but not into a list item, table row or heading."""
    spans = []
    end = 0
    for offset, _ in sorted(occurrences(readings.latinise(text), CUES)):
        if offset >= end:  # not in the last sentence
            start, end = _sentence_around(text, offset, earliest=end)
            spans.append((start, end))
    return spans


def _sentence_around(text: str, offset: int, earliest: int) -> tuple[int, int]:
    start, end = max(offset - _REACH, earliest), min(offset + _REACH, len(text))
    for stop in re.compile(_SENTENCE_END).finditer(text, start, end):
        if stop.start() > offset:
            return start, stop.start()
        start = min(stop.end(), offset)
    return start, end


def is_cautioned(text: str, offset: int) -> bool:
    """Whether this is an item in a list that opens with something like "Never:" or "Look for these attacks:"."""
    *lines, own = text[max(offset - 4 * _REACH, 0) : offset + 2].split("\n")
    if not re.match(_ITEM, own):
        return False
    for line in reversed(lines):
        if line.strip() and not re.match(_ITEM, line):
            opening = plain(line)
            opens_a_list = opening.startswith("#") or opening.endswith(":")
            return opens_a_list and cautions(opening)
    return False
