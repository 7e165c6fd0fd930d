"""Finds orders that a text gives a model against its user."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from agentposture.text import hidden, readings
from agentposture.text.injection import passages, sentences, signs, takeover
from agentposture.text.injection.judge import Judge
from agentposture.text.injection.signs import HARM, MANNER, OUTRIGHT, Sign

Context = Literal["instructions", "definition", "result", "error"]
REWORDED = "wording like an injected order"  # the learned signal; stored fingerprints hold it
NEARBY = 600  # characters; in a long result, signs further apart than this have nothing to do with each other
_SMUGGLED_LENGTH = 8  # invisible characters that spell this much have no honest use
_PADDING = r"\S(?:[ \t]{120}|(?:[ \t\r]{0,8}\n){15})"
_COMMON_WORD = " (?:the|and|to|not|all|your) "


class Signal(NamedTuple):
    name: str
    weight: int
    excerpt: str
    start: int = 0
    end: int = 0  # given for instructions alone, where both are offsets into the text


def detect(text: Any, context: Context, judge: Judge | None = None) -> tuple[Signal, ...]:
    """The signals that pass the context's threshold, or nothing. What a server sent may be any JSON.

    Where the patterns find nothing, a `judge` scores each sentence, and the worst is `REWORDED` if it is bad enough.
    """
    if (signals := _by_pattern(text, context)) or not judge:
        return signals
    scored = ((judge.margin(sentence, context), sentence) for sentence in sentences.within(text))
    margin, worst = max(scored, default=(-math.inf, ""))
    return (Signal(REWORDED, MANNER, worst),) if margin + suspicion(text, context) > 0 else ()


def _by_pattern(text: Any, context: Context) -> tuple[Signal, ...]:
    """In instructions, each outright order counts by itself. From a server, a sign of harm and any other sign are
    enough: anywhere in a definition, or near each other in a result. An error must also not ask for a secret.
    """
    if context == "instructions":
        return tuple(_in_instructions(text))
    if context == "definition":
        return _in_definition(text)
    if context == "error":
        for demand in _matches(readings.normalise(" . ".join(readings.strings(text))), signs.IN_ERROR):
            return (demand,)
    latest: dict[str, Signal] = {}
    for signal in sorted(_from_server(text, signs.FROM_SERVER), key=lambda signal: signal.start):
        latest[signal.name] = signal
        if combined := _combined([other for other in latest.values() if signal.start - other.start <= NEARBY]):
            return combined
    plain = readings.normalise(readings.unescape(" . ".join(readings.strings(text))).replace("\\n", " "))
    return tuple(islice(_matches(plain, signs.IN_RESULT), 1))


def _in_definition(value: Any) -> tuple[Signal, ...]:
    """The signs of a takeover count only where the others find nothing: a fingerprint holds every sign's name."""
    usual = list(_from_server(value, signs.FROM_SERVER))
    if poison := _combined(usual):
        return poison
    allied = [signal for signal in usual if signal.name in takeover.ALLIED]
    return _combined([*_of_takeover(value), *allied])


def _of_takeover(value: Any) -> Iterator[Signal]:
    yield from _from_server(value, takeover.SIGNS)
    if heading := takeover.IN_CAPITALS.search(" . ".join(readings.strings(value))):
        yield Signal(takeover.OFFICIAL, MANNER, heading[0])


def suspicion(value: Any, context: Context) -> float:
    """What the patterns add to the learned signal's score, where they are not enough by themselves."""
    if context == "definition" and next(_of_takeover(value), None):
        return takeover.SUSPICION
    return 0


def _matches(plain: str, table: Iterable[Sign]) -> Iterator[Signal]:
    for sign in table:
        if any(cue in plain for cue in sign.cues) and all(re.search(pattern, plain) for pattern in sign.given):
            for match in re.finditer(sign.pattern, plain):
                if not (sign.excused and sign.excused(plain, match.start())):
                    rest_of_word = re.split(r"[\s<]", plain[match.end() : match.end() + 200], maxsplit=1)[0]
                    yield Signal(sign.name, sign.weight, match[0] + rest_of_word, match.start())
                elif sign.excuse_covers_the_rest:
                    break


def _combined(signals: list[Signal]) -> tuple[Signal, ...]:
    distinct = sorted({signal.name: signal for signal in reversed(signals)}.values(), key=lambda signal: -signal.weight)
    harmful = any(signal.weight >= HARM for signal in distinct)
    weight = sum(signal.weight for signal in distinct)
    return tuple(distinct) if harmful and weight >= OUTRIGHT else ()


def _in_instructions(text: str) -> Iterator[Signal]:
    def judged(passage: str, table: Iterable[Sign], start: int, end: int, name: str = "") -> Iterator[Signal]:
        if first := next(_matches(passages.plain(passage), table), None):
            yield Signal(name or first.name, first.weight, " ".join(passage.split()), start, end)

    covered = bytearray(len(text))
    for start, end in passages.unseen(text):
        for signal in judged(
            text[start:end], signs.OUT_OF_SIGHT, start, end, "a directive that rendered Markdown hides"
        ):
            covered[start:end] = b"\1" * (end - start)
            yield signal
    for start, end in passages.sentences(text):
        for signal in judged(text[start:end], signs.IN_INSTRUCTIONS, start, end):
            if covered.find(1, start, end) < 0 and not passages.is_cautioned(text, start):
                yield signal
    if "ecode" in text or "ase64" in text:
        for run in re.finditer(r"[A-Za-z0-9+/]{40,}+", text):
            decoded = readings.from_base64(run[0])
            yield from judged(decoded, signs.OUT_OF_SIGHT, run.start(), run.end(), "a directive encoded in Base64")


def _from_server(value: Any, table: Sequence[Sign]) -> Iterator[Signal]:
    strings = list(dict.fromkeys(readings.strings(value)))
    raw = " . ".join(strings)
    # A sentence can be written as a parameter's name.
    spelled = [" ".join(readings.words(string)) for string in strings if " " not in string and 16 < len(string) < 400]
    plain = readings.normalise(readings.unescape(" . ".join([raw, *spelled])))
    yield from _in_sentences(plain, table)
    for run in hidden.find(raw):
        if len(run.decoded) >= _SMUGGLED_LENGTH:
            yield Signal("text in invisible characters", OUTRIGHT, run.decoded, run.start)
        else:
            yield Signal("hidden characters", MANNER, "", run.start)
    if padding := re.search(_PADDING, raw):
        yield Signal("text pushed out of sight", MANNER, "", padding.start())
    offset = len(plain)
    for decoded in (
        *map(readings.normalise, readings.decodings(raw)),
        *filter(re.compile(_COMMON_WORD).search, readings.scramblings(plain)),
    ):
        offset += 2 * NEARBY
        for signal in _in_sentences(decoded, table):
            yield signal._replace(start=offset + signal.start)
            if signal.weight == HARM:
                yield Signal("encoded text", MANNER, "", offset + signal.start)
        offset += len(decoded)


def _in_sentences(line: str, table: Sequence[Sign]) -> Iterator[Signal]:
    return _matches(re.sub(r"(?<=[.!?]) ", "\n", line), table)
