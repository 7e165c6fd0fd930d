"""A command or a script -> every call that it makes, seen through wrappers and nested shells."""

from collections.abc import Sequence
from typing import NamedTuple

from agentposture.code.languages import language_of
from agentposture.core.model import Command, Text
from agentposture.shell import wrappers
from agentposture.shell.calls import (
    MAX_COMMAND,
    MAX_SCRIPT,
    MAX_WORDS,
    ShellCall,
    TooComplex,
    Word,
    descend,
)
from agentposture.syntax import limits

_DIALECTS = {"shell": "posix", "powershell": "powershell", "cmd": "cmd"}


class Parsed(NamedTuple):
    calls: tuple[ShellCall, ...] = ()  # each comes after those that feed it
    problem: str = ""  # the limit that stopped the parse
    words: int = 0  # a measure of the work and the memory that it took


def parse(command: Command) -> Parsed:
    if sum(len(text.value) for text in command.words) > MAX_COMMAND:
        return Parsed(problem=f"it is longer than the limit of {MAX_COMMAND:,} characters")
    words = [Word.of(text) for text in command.words]
    if command.shell and len(words) > 1:
        words = [words[0]._replace(value=" ".join(word.value for word in words))]
    return _recent.parse(tuple(words), command.shell) if words else Parsed()


def parse_words(words: Sequence[Word], dialect: str | None) -> Parsed:
    """For a command that a program in another language has put together."""
    if sum(len(word.value) for word in words) > MAX_COMMAND:
        return Parsed(problem=f"it is longer than the limit of {MAX_COMMAND:,} characters")
    return _recent.parse(tuple(words), dialect)


def parse_script(script: Text) -> Parsed:
    """The calls of a shell script. A program in another language has none."""
    dialect = script_dialect(script)
    if not dialect:
        return Parsed()
    if len(script.value) > MAX_SCRIPT:
        return Parsed(problem=f"it is longer than the limit of {MAX_SCRIPT:,} characters")
    return _recent.parse((Word.of(script),), dialect)


def script_dialect(script: Text) -> str | None:
    if language := language_of(script.span.path, script.value):
        return _DIALECTS.get(language.name)
    # A shell runs a text file with no `#!` itself, and takes a file of any name.
    is_other = script.value.startswith("#!") or script.span.path.lower().endswith((".go", ".md", ".json"))
    return None if is_other or "\0" in script.value else "posix"


class _Recent:
    """A cache, as discovery and several rules ask about the same code. Without it they take 30 to 80% longer.

    It has room for all that one repository may hold, and for its base.
    """

    def __init__(self) -> None:
        self.results: dict[tuple[tuple[Word, ...], str | None], Parsed] = {}
        self.words = 0

    def parse(self, words: tuple[Word, ...], dialect: str | None) -> Parsed:
        parsed = self.results.get((words, dialect))
        if parsed is None:
            if self.words > 3 * limits.TOTAL_WORDS:
                self.results, self.words = {}, 0
            parsed = self.results[words, dialect] = _parse(words, dialect)
            self.words += parsed.words
        return parsed


_recent = _Recent()


def _parse(words: tuple[Word, ...], dialect: str | None) -> Parsed:
    size = sum(len(word.value) for word in words)
    expansion = _Expansion(size)
    try:
        calls = _read(words[0], dialect, (), 0) if dialect else [ShellCall(words)]
        expansion.add(calls, 0)
    except TooComplex as limit:
        return Parsed(tuple(expansion.calls), str(limit), expansion.words + min(size, MAX_WORDS))
    return Parsed(tuple(expansion.calls), "", expansion.words + size // 64)


class _Expansion:
    """Collects calls, with those that they hand to a shell or to a project's tool."""

    def __init__(self, size: int) -> None:
        self.calls: list[ShellCall] = []
        self.words = 0
        self.budget = 4 * size + MAX_COMMAND  # code that `eval` reads again and again must not multiply the work

    def add(self, calls: list[ShellCall], depth: int) -> None:
        for call in calls:
            wrappers.unwrap(call)
            if handed := wrappers.handed_code(call):
                call.code, dialect = handed
                self.budget -= len(call.code.value)
                if self.budget < 0:
                    raise TooComplex("its nested shells pass the limit of four times its own length")
                # Code that is an argument leaves standard input free. Otherwise the input is the code itself.
                stdin = call.stdin if call.code in call.words else ()
                call.nested = tuple(_read(call.code, dialect, stdin, depth))
                self.add(list(call.nested), descend(depth))
            self.calls.append(call)
            self.words += len(call.words) + len(call.env)
            if inner := wrappers.delegated(call):
                self.add([inner], descend(depth))


def _read(code: Word, dialect: str, stdin: tuple[ShellCall, ...], depth: int) -> list[ShellCall]:
    # The parsers are loaded on demand: most scans need one at most.
    if dialect != "posix":
        from agentposture.shell import windows

        return windows.parse(code, dialect, stdin, depth)
    from agentposture.shell import posix

    return posix.parse(code, stdin, depth)
