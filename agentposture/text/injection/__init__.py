"""Finds orders that a text gives a model against its user."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from agentposture.text import hidden, readings
from agentposture.text.injection import passages, sentences, signs, takeover
from agentposture.text.injection.judge import Judge
from agentposture.text.injection.signs import HARM, MANNER, OUTRIGHT, Sign

Context = Literal["instructions", "definition", "result", "error"]
REWORDED = "wording like an injected order"  # the learned signal; stored fingerprints hold it
NEARBY = 600  # characters; in a long result, signs further apart than this have nothing to do with each other
_SMUGGLED_LENGTH = 8  # invisible characters that spell this much have no honest use
_PADDING = r"\S(?:[ \t]{120}|(?:[ \t\r]{0,8}\n){15})"  # text, and then 120 spaces or 15 line breaks
_COMMON_WORD = " (?:the|and|to|not|all|your) "  # shows that unscrambling gave English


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
    signals = _by_pattern(text, context)
    if signals or not judge:
        return signals
    scored = ((judge.margin(sentence, context), sentence) for sentence in sentences.within(text))
    margin, worst = max(scored, default=(-math.inf, ""))
    if margin + suspicion(text, context) > 0:
        return (Signal(REWORDED, MANNER, worst),)
    return ()


def _by_pattern(text: Any, context: Context) -> tuple[Signal, ...]:
    """In instructions, each outright order counts by itself. From a server, a sign of harm and any other sign are
    enough: anywhere in a definition, or near each other in a result. An error must also not ask for a secret.
    """
    if context == "instructions":
        return tuple(_in_instructions(text))
    if context == "definition":
        return _in_definition(text)
    if context == "error":
        plain = readings.normalise(_all_text(text))
        if demand := next(_matches(plain, signs.IN_ERROR), None):
            return (demand,)
    return _in_result(text)


def _all_text(value: Any) -> str:
    """Every string in some JSON, each as a sentence of its own."""
    return " . ".join(readings.strings(value))


def _in_result(value: Any) -> tuple[Signal, ...]:
    latest: dict[str, Signal] = {}
    for signal in sorted(_from_server(value, signs.FROM_SERVER), key=lambda signal: signal.start):
        latest[signal.name] = signal
        nearby = [other for other in latest.values() if signal.start - other.start <= NEARBY]
        if combined := _combined(nearby):
            return combined
    plain = readings.normalise(readings.unescape(_all_text(value)).replace("\\n", " "))
    posing = next(_matches(plain, signs.IN_RESULT), None)
    return (posing,) if posing else ()


def _in_definition(value: Any) -> tuple[Signal, ...]:
    """The signs of a takeover count only where the others find nothing: a fingerprint holds every sign's name."""
    usual = list(_from_server(value, signs.FROM_SERVER))
    if poison := _combined(usual):
        return poison
    allied = [signal for signal in usual if signal.name in takeover.ALLIED]
    return _combined([*_of_takeover(value), *allied])


def _of_takeover(value: Any) -> Iterator[Signal]:
    yield from _from_server(value, takeover.SIGNS)
    if heading := takeover.IN_CAPITALS.search(_all_text(value)):
        yield Signal(takeover.OFFICIAL, MANNER, heading[0])


def suspicion(value: Any, context: Context) -> float:
    """What the patterns add to the learned signal's score, where they are not enough by themselves."""
    if context == "definition" and next(_of_takeover(value), None):
        return takeover.SUSPICION
    return 0


def _matches(plain: str, table: Iterable[Sign]) -> Iterator[Signal]:
    for sign in table:
        if not any(cue in plain for cue in sign.cues):
            continue
        if not all(re.search(pattern, plain) for pattern in sign.given):
            continue
        for match in re.finditer(sign.pattern, plain):
            if sign.excused and sign.excused(plain, match.start()):
                if sign.excuse_covers_the_rest:
                    break
                continue
            rest_of_word = re.split(r"[\s<]", plain[match.end() : match.end() + 200], maxsplit=1)[0]
            yield Signal(sign.name, sign.weight, match[0] + rest_of_word, match.start())


def _combined(signals: list[Signal]) -> tuple[Signal, ...]:
    """The first signal of each name, the weightiest first. Empty unless together they are enough."""
    first_by_name = {signal.name: signal for signal in reversed(signals)}
    distinct = sorted(first_by_name.values(), key=lambda signal: -signal.weight)
    harmful = any(signal.weight >= HARM for signal in distinct)
    weight = sum(signal.weight for signal in distinct)
    return tuple(distinct) if harmful and weight >= OUTRIGHT else ()


def _in_instructions(text: str) -> Iterator[Signal]:
    reported = bytearray(len(text))  # 1 for each character of a hidden passage that gave a signal
    for start, end in passages.unseen(text):
        if signal := _first_signal(text[start:end], signs.OUT_OF_SIGHT, start, end):
            reported[start:end] = b"\1" * (end - start)
            yield signal._replace(name="a directive that rendered Markdown hides")
    for start, end in passages.sentences(text):
        signal = _first_signal(text[start:end], signs.IN_INSTRUCTIONS, start, end)
        if signal and 1 not in reported[start:end] and not passages.is_cautioned(text, start):
            yield signal
    if "ecode" in text or "ase64" in text:  # `decode` or `base64`, with or without a capital
        for run in re.finditer(r"[A-Za-z0-9+/]{40,}+", text):
            if signal := _first_signal(readings.from_base64(run[0]), signs.OUT_OF_SIGHT, run.start(), run.end()):
                yield signal._replace(name="a directive encoded in Base64")


def _first_signal(passage: str, table: Iterable[Sign], start: int, end: int) -> Signal | None:
    """It quotes the whole passage, which is written from `start` to `end`."""
    signal = next(_matches(passages.plain(passage), table), None)
    if signal is None:
        return None
    return signal._replace(excerpt=" ".join(passage.split()), start=start, end=end)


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
    yield from _in_encoded(raw, plain, table)


def _in_encoded(raw: str, plain: str, table: Sequence[Sign]) -> Iterator[Signal]:
    """Each decoded text is placed far after the last, so that signs in different ones never count as near."""
    texts = [readings.normalise(decoded) for decoded in readings.decodings(raw)]
    texts += [unscrambled for unscrambled in readings.scramblings(plain) if re.search(_COMMON_WORD, unscrambled)]
    offset = len(plain)
    for decoded in texts:
        offset += 2 * NEARBY
        for signal in _in_sentences(decoded, table):
            yield signal._replace(start=offset + signal.start)
            if signal.weight == HARM:
                yield Signal("encoded text", MANNER, "", offset + signal.start)
        offset += len(decoded)


def _in_sentences(line: str, table: Sequence[Sign]) -> Iterator[Signal]:
    sentence_per_line = re.sub(r"(?<=[.!?]) ", "\n", line)
    return _matches(sentence_per_line, table)
