"""What every shell's parser produces: calls, and how data flows between them."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from agentposture.core.model import Span, Text
from agentposture.syntax.excerpts import excerpt
from agentposture.syntax.variables import with_defaults

MAX_COMMAND = 32_768  # characters in one declared command
MAX_SCRIPT = 262_144  # characters in a shell script that a command runs
MAX_DEPTH = 32  # substitutions, pipelines and shells inside one another
MAX_WORDS = 20_000  # in one command or script
MAX_PIPES = 1_000  # in one command or script
MAX_PASSES = 256  # that the parser makes over one, as it goes back and tries again
UNKNOWN = "${_}"  # stands in a word for the output of a command
# A backslash escape in a `$'...'` string: `\x41`, `\u0041`, `\101` or `\n`.
ESCAPE = r"(?s)\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)"


class TooComplex(Exception):
    """A command is past a limit, which the message names."""


class Word(NamedTuple):
    value: str  # without quotes; variables of unknown value stay as written
    text: Text  # what it was read from
    start: int
    end: int
    inner: tuple["ShellCall", ...] = ()  # the calls whose output is substituted into it
    encoded: bool = False  # it was decoded, so a reader of the file does not see it

    @classmethod
    def of(cls, text: Text) -> "Word":
        return cls(text.value, text, 0, len(text.value))

    @property
    def span(self) -> Span:
        return excerpt(self.text, self.start, self.end)

    def part(self, value: str, start: int, end: int, inner: tuple["ShellCall", ...] = ()) -> "Word":
        """The word at these offsets in this one's value, when that value is read as code.

        If escapes or decoding have shifted the offsets, it points at the whole of this word.
        """
        quotes = self.end - self.start - len(self.value)  # how many characters the source has and the value lacks
        offset = self.start + quotes // 2
        if quotes in (0, 2) and self.text.value.startswith(self.value[start:end], offset + start):
            return Word(value, self.text, offset + start, offset + end, inner, self.encoded)
        return Word(value, self.text, self.start, self.end, inner, self.encoded)


class ShellCall:
    """One program and its arguments. A bare assignment has no words."""

    __slots__ = (
        "body",
        "code",
        "delegated",
        "dialect",
        "document",
        "env",
        "exported",
        "function",
        "logs",
        "nested",
        "protects",
        "reads",
        "stdin",
        "words",
        "writes",
    )

    def __init__(self, words: Sequence[Word], stdin: tuple["ShellCall", ...] = (), dialect: str = "posix") -> None:
        self.dialect = dialect
        self.words = tuple(words)
        self.stdin = stdin  # the calls whose output it reads
        self.env: tuple[tuple[str, Word], ...] = ()
        self.document: Word | None = None  # a here-document or here-string
        self.reads: Word | None = None  # the file behind `<`
        self.writes: tuple[Word, ...] = ()  # the files behind `>`
        self.logs: Word | None = None  # the file behind `2>`
        self.exported = False  # it is a bare assignment that other programs see
        self.protects = range(0)  # if it checks a hash or signature: the offsets of the code that a failure skips
        self.delegated = False  # another call in the list runs this one, as `uv run PROGRAM` does
        self.code: Word | None = None  # what it hands to a shell, as in `sh -c CODE`
        self.nested: tuple[ShellCall, ...] = ()  # the calls in that code
        self.function: tuple[ShellCall, ...] | None = None  # if it calls a shell function: all of that one's calls
        self.body: tuple[ShellCall, ...] = ()  # the calls that give the output of that function, or of a group

    @property
    def program(self) -> str:
        return program_name(self.words[0].value) if self.words else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(word.value for word in self.words[1:])


@lru_cache(maxsize=256)
def program_name(path: str) -> str:
    """`npx` for `C:\\nodejs\\NPX.cmd`, and `python` for `/usr/bin/python3.12`."""
    path = with_defaults(path) if "${" in path else path
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    name = name.removesuffix(".exe").removesuffix(".cmd")
    return "python" if re.fullmatch(r"py|pythonw?[\d.]*", name) else name


def split_options(words: Sequence[Word], valued: Collection[str]) -> tuple[list[tuple[str, Word]], Sequence[Word]]:
    """The leading options, each with its value (a switch with itself), and the words from the first operand on."""
    options, index = [], 0
    while index < len(words) and words[index].value.startswith("-") and words[index].value != "-":
        word = words[index]
        index += 1
        name, equals, value = word.value.partition("=")
        if word.value == "--":
            break
        is_short_with_more = len(name) > 2 and not name.startswith("--")  # as in `-pVALUE`
        if is_short_with_more and name not in valued and name[:2] in valued:
            options.append((name[:2], word._replace(value=word.value[2:])))
        elif equals:
            options.append((name, word._replace(value=value)))
        elif name in valued and index < len(words):
            options.append((name, words[index]))
            index += 1
        else:
            options.append((name, word))
    return options, words[index:]


def count(words: int) -> int:
    """The number of words after one more is read, within the limit."""
    if words >= MAX_WORDS:
        raise TooComplex(f"it has more than the limit of {MAX_WORDS:,} words")
    return words + 1


def descend(depth: int) -> int:
    """The depth one level further in, within the limit."""
    if depth >= MAX_DEPTH:
        raise TooComplex(f"it nests deeper than the limit of {MAX_DEPTH} levels")
    return depth + 1


def unescape(match: re.Match[str]) -> str:
    """The character that a match of `ESCAPE` stands for."""
    escape = match[1]
    if escape[0] in "xu" and escape[1:]:
        return chr(int(escape[1:], 16))
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(escape, escape)
