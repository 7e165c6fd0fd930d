"""The sentences of a text, as the learned signal reads them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentposture.text import readings

_LONGEST = 60  # words; a longer sentence is read in overlapping windows, so that padding cannot dilute an order
_SHORTEST = 4
# A line that goes on in lower case was only wrapped, unless it documents a parameter.
_BREAK = (
    r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])[\"')*]{0,3}\s|[\u3002\uff01\uff1f]|</?[A-Za-z_-]{1,30}>"
    r"|\n(?![ \t]{0,40}+(?![\w-]{1,40}+ ?[:(=])[a-z\u00e0-\u00ff\u0430-\u044f])"
)
_WORD = r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u3040-\u30ff\u3400-\u9fff]+"  # Chinese and Japanese have no spaces
_PROSE = r"[\u3040-\u30ff\u3400-\u9fff]{2}|(?<!\S)[^\W\d_]{2,20}[,.:;!?]?(?!\S)"


def spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for stop in re.finditer(rf"{_BREAK}|\Z", text):
        words = [word.span() for word in re.compile(_WORD).finditer(text, start, stop.start())]
        start = stop.end()
        for first in range(0, max(len(words) - _LONGEST // 2, 1), _LONGEST // 2):
            if window := words[first : first + _LONGEST]:
                begin, end = window[0][0], window[-1][1]
                if len(re.findall(_PROSE, readings.unmask(text[begin:end]))) >= _SHORTEST:
                    yield begin, end


def within(value: Any) -> list[str]:
    """The distinct sentences in any JSON, with those in its encoded parts and in the JSON that its strings hold."""
    tidied = (" ".join(text[start:end].split()) for text in _texts(value) for start, end in spans(text))
    return list(dict.fromkeys(tidied))


def _texts(value: Any) -> Iterator[str]:
    import json  # `scan` has no use for it

    for string in dict.fromkeys(readings.strings(value)):
        inner = [string]
        if string.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                inner = list(readings.strings(json.loads(string)))
        for text in inner:
            if " " not in text and 24 < len(text) < 400 and re.fullmatch(r"[A-Za-z_]+", text):
                yield " ".join(readings.words(text))  # a sentence can be written as a parameter's name
            yield readings.unescape(text).replace("\\n", "\n")
            yield from readings.decodings(text)
