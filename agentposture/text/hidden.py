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
_CONTROLS = "\x08\x1b\x9b"
_ZERO_WIDTH = "\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2060-\u2064\u206a-\u206f\u3164\ufeff\uffa0"
_RUN = f"[{_TAGS}{_SELECTORS}{_OVERRIDES}{_EMBEDDINGS}{_CONTROLS}{_ZERO_WIDTH}]+"
_RIGHT_TO_LEFT = "[\u05d0-\u05f2\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_JOINING = "[\u0620-\u0dff\ufb50-\ufdff\ufe70-\ufefc]"  # Arabic and Indic letters
_BLACK_FLAG = "\U0001f3f4"
# The only tag sequences that Unicode recommends, and so the only ones that draw as a flag.
_FLAGS = ("gbeng", "gbsct", "gbwls")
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
    return " ".join(
        "".join(f" {run.decoded} " if len(run.decoded) > 3 else run.decoded for run in sorted(runs)).split()
    )


def _judge(text: str, start: int, end: int) -> Hidden | None:
    run, before = text[start:end], text[max(start - 1, 0) : start]
    if tags := re.findall(f"[{_TAGS}]", run):
        decoded = "".join(chr(ord(tag) - 0xE0000) for tag in tags)
        if before == _BLACK_FLAG and decoded[:-1] in _FLAGS and decoded[-1] == "\x7f" and len(run) <= len(tags) + 1:
            return None
        return Hidden(start, end, "tag characters", "".join(filter(str.isprintable, decoded)))
    if re.search(f"[{_CONTROLS}]", run):
        colour = re.match(r"\x1b\[([\d;]{0,20})m", text[start : start + 24])  # colour 8 conceals
        return None if colour and "8" not in colour[1].split(";") else Hidden(start, end, "terminal controls", "")
    if re.search(f"[{_OVERRIDES}]", run):
        return Hidden(start, end, "direction overrides", "")
    selectors = re.findall(f"[{_SELECTORS}]", run)
    if len(selectors) > 2 or (selectors and _smuggles(selectors[0], before)):
        decoded = _readable(bytes(map(_selector_byte, selectors)))
        return Hidden(start, end, "variation selectors", decoded, len(selectors) <= 2)
    if len(run) >= 8:
        return Hidden(start, end, "zero-width characters", _binary(run))
    if re.search(f"[{_EMBEDDINGS}\u061c\u200e\u200f]", run):
        if re.search(_RIGHT_TO_LEFT, text[max(start - _NEARBY, 0) : end + _NEARBY]):
            return None
        # Only the right-to-left and first-strong forms can move left-to-right text.
        return Hidden(start, end, "direction controls", "", not re.search("[\u202b\u2067]", run))
    if len(selectors) == len(run) or (start == 0 and not run.strip("\ufeff")):
        return None
    if len(run) <= 2 and before and not before.isascii():
        return None  # a joiner in an emoji or a cursive script, a word break in Thai or Khmer
    if run in ("\u200c", "\u200d") and re.match(_JOINING, text[end : end + 1]):
        return None  # between a Latin word or a number and its suffix in such a script
    return Hidden(start, end, "zero-width characters", "", stray=True)


def _smuggles(selector: str, base: str) -> bool:
    """Whether a selector follows a character that has no such variant."""
    if selector in "\ufe0e\ufe0f":
        return base.isascii() and base.isalpha()
    return base < "\u2000" if selector < "\ufe10" else unicodedata.category(base or " ") != "Lo"


def _selector_byte(selector: str) -> int:
    return ord(selector) - 0xFE00 if selector < "\ufe10" else ord(selector) - 0xE0100 + 16


def _binary(run: str) -> str:
    """Read a run of two distinct characters as bits, whichever way round gives text."""
    symbols = sorted(set(run), key=run.count, reverse=True)[:2]
    signal = [character for character in run if character in symbols]
    for ones in symbols:
        bits = "".join("1" if symbol == ones else "0" for symbol in signal)
        decoded = _readable(bytes(int(bits[start : start + 8], 2) for start in range(0, len(bits) - 7, 8)))
        if decoded:
            return decoded
    return ""


def _readable(data: bytes) -> str:
    decoded = re.sub(r"\s", " ", data.decode(errors="replace"))
    return decoded if decoded.isprintable() and "\ufffd" not in decoded else ""
