"""The sentences of a text, as the learned signal reads them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentposture.text import readings

_LONGEST = 60  # words; a longer sentence is read in overlapping windows, so that padding cannot dilute an order
_SHORTEST = 4

_BREAK = r"""(?x)
      (?<!e\.g\.) (?<!i\.e\.) (?<=[.!?]) [\"')*]{0,3} \s    # after a full stop, and any closing quote
    | [\u3002\uff01\uff1f]                                  # a Chinese or Japanese stop
    | </?[A-Za-z_-]{1,30}>                                  # a tag, such as <important>
    | \n (?! [ \t]{0,40}+                                   # a line break, unless the line was only wrapped:
        (?! [\w-]{1,40}+ \ ? [:(=] )                        # the next documents no parameter, as `path: ...` does,
        [a-z\u00e0-\u00ff\u0430-\u044f] )                   # and goes on in lower case
"""
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese have no spaces, so two characters count as a word
_WORD = rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+"
# A word of letters alone, such as `file,` and unlike `file_name` or `v2`.
_PROSE = rf"[{_UNSPACED}]{{2}}|(?<!\S)[^\W\d_]{{2,20}}[,.:;!?]?(?!\S)"


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. One with too few real words, such as code, is left out."""
    position = 0
    for stop in re.finditer(rf"{_BREAK}|\Z", text):
        words = list(re.compile(_WORD).finditer(text, position, stop.start()))
        position = stop.end()
        for window in _windows(words):
            start, end = window[0].start(), window[-1].end()
            prose = re.findall(_PROSE, readings.unmask(text[start:end]))
            if len(prose) >= _SHORTEST:
                yield start, end


def _windows(words: list[re.Match[str]]) -> Iterator[list[re.Match[str]]]:
    """Each overlaps the next by half."""
    if not words:
        return
    step = _LONGEST // 2
    for first in range(0, max(len(words) - step, 1), step):
        yield words[first : first + _LONGEST]


def within(value: Any) -> list[str]:
    """The distinct sentences in any JSON, with those in its encoded parts and in the JSON that its strings hold."""
    sentences = []
    for text in _texts(value):
        for start, end in spans(text):
            sentences.append(" ".join(text[start:end].split()))
    return list(dict.fromkeys(sentences))


def _texts(value: Any) -> Iterator[str]:
    import json  # `scan` has no use for it

    for string in dict.fromkeys(readings.strings(value)):
        inner = [string]
        if string.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                inner = list(readings.strings(json.loads(string)))
        for text in inner:
            if 24 < len(text) < 400 and re.fullmatch(r"[A-Za-z_]+", text):
                yield " ".join(readings.words(text))  # a sentence can be written as a parameter's name
            yield readings.unescape(text).replace("\\n", "\n")
            yield from readings.decodings(text)
