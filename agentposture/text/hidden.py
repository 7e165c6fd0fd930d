"""Characters that a model reads and a reviewer does not see: finding and decoding them.

Emoji sequences, flags, and the joiners and direction marks that living scripts need are not reported.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

_TAGS = "\U000e0000-\U000e007f"
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_OVERRIDES = "\u202d\u202e"
_EMBEDDINGS = "\u202a-\u202c\u2066-\u2069"
_DIRECTION_MARKS = "\u061c\u200e\u200f"
_CONTROLS = "\x08\x1b\x9b"  # backspace, and the two that start a terminal's escape sequence
_ZERO_WIDTH = "\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2060-\u2064\u206a-\u206f\u3164\ufeff\uffa0"
_RUN = f"[{_TAGS}{_SELECTORS}{_OVERRIDES}{_EMBEDDINGS}{_CONTROLS}{_ZERO_WIDTH}]+"
_RIGHT_TO_LEFT = "[\u05d0-\u05f2\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_JOINING = "[\u0620-\u0dff\ufb50-\ufdff\ufe70-\ufefc]"  # Arabic and Indic letters
_BLACK_FLAG = "\U0001f3f4"
# The only tag sequences that Unicode recommends, and so the only ones that draw as a flag.
_FLAGS = ("gbeng\x7f", "gbsct\x7f", "gbwls\x7f")  # each ends with the cancel tag
_FIRST_TAG = 0xE0000  # a tag is an ASCII character, moved up by this much
_NEARBY = 200  # how far to look for the right-to-left text that explains a direction control


class Hidden(NamedTuple):
    """One run of hidden characters."""

    start: int
    end: int
    kind: str  # such as "tag characters"
    decoded: str  # the text that it spells, if any
    stray: bool = False  # too short to spell anything or to reorder text: what copy and paste leaves behind


def find(text: str, most: int | None = None) -> list[Hidden]:
    """The runs of hidden characters in `text`, in order."""
    if text.isascii() and "\x1b" not in text and "\x08" not in text:
        return []
    runs = (_judge(text, *match.span()) for match in re.finditer(_RUN, text))
    return list(islice(filter(None, runs), most))


def spelled(runs: Iterable[Hidden]) -> str:
    """What several runs spell together: whole phrases apart, single letters joined."""
    text = ""
    for run in sorted(runs):
        is_phrase = len(run.decoded) > 3
        text += f" {run.decoded} " if is_phrase else run.decoded
    return " ".join(text.split())


def _judge(text: str, start: int, end: int) -> Hidden | None:
    """What a run of unseen characters is. None if it has an honest use there."""
    run, before = text[start:end], text[max(start - 1, 0) : start]
    if tags := re.findall(f"[{_TAGS}]", run):
        decoded = "".join(chr(ord(tag) - _FIRST_TAG) for tag in tags)
        is_flag = before == _BLACK_FLAG and decoded in _FLAGS
        if is_flag and len(run) <= len(tags) + 1:
            return None
        return Hidden(start, end, "tag characters", "".join(filter(str.isprintable, decoded)))
    if re.search(f"[{_CONTROLS}]", run):
        if _is_visible_colour(text[start : start + 24]):
            return None
        return Hidden(start, end, "terminal controls", "")
    if re.search(f"[{_OVERRIDES}]", run):
        return Hidden(start, end, "direction overrides", "")
    selectors = re.findall(f"[{_SELECTORS}]", run)
    if len(selectors) > 2 or (selectors and _smuggles(selectors[0], before)):
        decoded = _readable(bytes(map(_selector_byte, selectors)))
        return Hidden(start, end, "variation selectors", decoded, stray=len(selectors) <= 2)
    if len(run) >= 8:
        return Hidden(start, end, "zero-width characters", _binary(run))
    if re.search(f"[{_EMBEDDINGS}{_DIRECTION_MARKS}]", run):
        if re.search(_RIGHT_TO_LEFT, text[max(start - _NEARBY, 0) : end + _NEARBY]):
            return None
        # Only the right-to-left embedding and isolate can move left-to-right text.
        return Hidden(start, end, "direction controls", "", stray=not re.search("[\u202b\u2067]", run))
    if len(selectors) == len(run) or _has_honest_use(run, before, after=text[end : end + 1]):
        return None
    return Hidden(start, end, "zero-width characters", "", stray=True)


def _is_visible_colour(sequence: str) -> bool:
    """Whether it starts with a terminal's colour, such as `ESC[1;31m`. Colour 8 conceals the text."""
    colour = re.match(r"\x1b\[([\d;]{0,20})m", sequence)
    return colour is not None and "8" not in colour[1].split(";")


def _has_honest_use(run: str, before: str, after: str) -> bool:
    """For a few zero-width characters, between the characters `before` and `after`."""
    if not before and not run.strip("\ufeff"):
        return True  # a byte order mark at the start
    if len(run) <= 2 and not before.isascii():
        return True  # a joiner in an emoji or a cursive script, a word break in Thai or Khmer
    # A joiner between a Latin word or a number and its suffix in such a script.
    return run in ("\u200c", "\u200d") and bool(re.match(_JOINING, after))


def _smuggles(selector: str, base: str) -> bool:
    """Whether a selector follows a character that has no such variant."""
    if selector in "\ufe0e\ufe0f":  # these choose between text and emoji
        return base.isascii() and base.isalpha()
    if selector < "\ufe10":  # these are for symbols
        return base < "\u2000"
    return unicodedata.category(base or " ") != "Lo"  # the rest are for ideographs


def _selector_byte(selector: str) -> int:
    """There are 256 selectors, so each can stand for a byte: 16 in one block, and the rest in another."""
    if selector < "\ufe10":
        return ord(selector) - 0xFE00
    return ord(selector) - 0xE0100 + 16


def _binary(run: str) -> str:
    """Read a run of two distinct characters as bits, whichever way round gives text."""
    symbols = sorted(set(run), key=run.count, reverse=True)[:2]
    signal = [character for character in run if character in symbols]
    for ones in symbols:
        bits = "".join("1" if symbol == ones else "0" for symbol in signal)
        octets = [bits[start : start + 8] for start in range(0, len(bits) - 7, 8)]
        if decoded := _readable(bytes(int(octet, 2) for octet in octets)):
            return decoded
    return ""


def _readable(data: bytes) -> str:
    decoded = re.sub(r"\s", " ", data.decode(errors="replace"))
    return decoded if decoded.isprintable() and "\ufffd" not in decoded else ""
