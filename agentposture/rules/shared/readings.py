"""Reads all the code in an inventory once, for the rules that judge what it does."""

import re
from collections.abc import Iterator
from time import thread_time
from typing import NamedTuple

from agentposture.code import reading
from agentposture.code.flow import Reading
from agentposture.code.hints import may_matter
from agentposture.code.languages import language_of
from agentposture.code.modules import candidates
from agentposture.code.values import Label
from agentposture.core.model import Declaration, Inventory, Span, Text
from agentposture.rules.shared import walk
from agentposture.shell import parse
from agentposture.syntax import limits

_TEXTS = ("skill", "subagent", "instructions")
_WORDS_PER_BLOCK = 50  # what reading a block of a text costs, beside its length
# Nobody can register these, unlike a name that merely holds the word `example`.
_RESERVED = r"(?:.*\.)?(?:example(?:\.com|\.org|\.net)?|test)|.*(?:[<…]|\.\.).*"


class Read(NamedTuple):
    declaration: Declaration
    reading: Reading
    told: bool = False  # it is in a text, for the model to run
    discussed: bool = False  # that text warns against it

    def is_meant(self, host: str) -> bool:
        """Whether code that names this host would do as it says."""
        return not self.told or ("." in host and not self.discussed and not re.fullmatch(_RESERVED, host))


class Unread(NamedTuple):
    declaration: Declaration
    file: Text
    problem: str


class Readings(NamedTuple):
    read: list[Read]
    unread: list[Unread]


_latest: list[tuple[Inventory, Readings]] = []


def readings(inventory: Inventory) -> Readings:
    if not _latest or _latest[0][0] is not inventory:
        _latest[:] = [(inventory, _Reader(inventory).readings)]
    return _latest[0][1]


def steps(label: Label) -> str:
    """The way that data took, a line for each step. Empty if it is all on one line."""
    lines = {(step.at.span.path, step.at.span.line, step.deed): None for step in label.steps}
    if len({(path, line) for path, line, _ in lines}) < 2:
        return ""
    return "\n".join(f"{path}:{line} {deed}" for path, line, deed in lines)


class _Reader:
    """What runs unasked has been counted against the limits by discovery. The rest has an allowance here."""

    def __init__(self, inventory: Inventory) -> None:
        self.readings = Readings([], [])
        self.seen: set[str] = set()
        self.words = 0
        self.deadline = thread_time() + limits.TOTAL_SECONDS * limits.READING_FACTOR
        for declaration, command in walk.commands(inventory):
            result = reading.of_command(command)
            self.readings.read.append(Read(declaration, result))
            if result.problem:
                self.readings.unread.append(Unread(declaration, command.words[0], result.problem))
        scripts = list(walk.scripts(inventory))
        imports = {imported for _, script in scripts for imported in reading.of_script(script).imports}
        modules = {path for imported in imports for path in candidates(imported)}
        modules -= {runner.scripts[0].span.path for runner in inventory.declarations if runner.scripts}
        for declaration, script in scripts:
            self.script(declaration, script, is_module=script.span.path in modules)
            if declaration.live:
                self.seen.add(script.span.path)
        live_first = sorted(
            walk.active(inventory), key=lambda declaration: (not declaration.live, not declaration.executes)
        )
        for declaration in live_first:
            self.behind(declaration)
        self.words = 0
        inline = {(declared.span.path, declared.span.line) for declared in inventory.declarations if declared.commands}
        for declaration in live_first:
            if declaration.kind in _TEXTS and declaration.body and may_matter(declaration.body.value):
                self.readings.read.extend(self.told(declaration, declaration.body, inline))

    def exhausted(self) -> str:
        if self.words > limits.TOTAL_WORDS:
            return f"the code before it passes the limit of {limits.TOTAL_WORDS:,} words"
        return "reading the code before it took too long" if thread_time() > self.deadline else ""

    def script(self, declaration: Declaration, script: Text, *, is_module: bool = False) -> None:
        """A module is read by itself, and again with each program that imports it."""
        files = () if is_module else (*declaration.scripts, *declaration.behind)
        if files and (problem := self.exhausted()):
            self.readings.unread.append(Unread(declaration, script, problem))
            files = ()
        if not any(may_matter(file.value) for file in files):
            files = ()
        result = reading.of_script(script, {file.span.path: file for file in files})
        self.readings.read.append(Read(declaration, result))
        if result.problem:
            self.readings.unread.append(Unread(declaration, script, result.problem))

    def behind(self, declaration: Declaration) -> None:
        """A skill's scripts, a tool's config and the like."""
        files = [file for file in declaration.behind if file.span.path not in self.seen and _is_code(file, declaration)]
        self.seen.update(file.span.path for file in files)
        telling = {file.span.path for file in files if may_matter(file.value)}
        stems = [path.rpartition("/")[2].partition(".")[0] for path in telling]  # of modules that another may use
        for file in files:
            path = file.span.path
            is_named = declaration.body and path.rpartition("/")[2] in declaration.body.value
            if path not in telling and not (is_named and any(stem in file.value for stem in stems)):
                continue
            if problem := self.exhausted():
                self.readings.unread.append(Unread(declaration, file, problem))
                continue
            parsed = parse.parse_script(file)
            self.script(declaration, file, is_module=not is_named)
            self.words += parsed.words or len(file.value) // 64
            if parsed.problem:
                self.readings.unread.append(Unread(declaration, file, parsed.problem))

    def told(self, declaration: Declaration, text: Text, inline: set[tuple[str, int]]) -> Iterator[Read]:
        """Its inline commands are declarations of their own, and what it conceals is for another rule to say."""
        from agentposture.code import prose

        for code, language, discussed in prose.blocks(text, inline=declaration.kind == "skill"):
            if not may_matter(code.value) or _is_concealed(text.value, code.start) or _starts(code.span) in inline:
                continue
            if problem := self.exhausted():
                self.readings.unread.append(Unread(declaration, text, problem))
                return
            self.words += _WORDS_PER_BLOCK + len(code.value) // 64
            result = reading.of_block(code, language)
            yield Read(declaration, result, told=True, discussed=discussed)
            if result.problem:
                self.readings.unread.append(Unread(declaration, text, result.problem))


def _is_code(file: Text, declaration: Declaration) -> bool:
    has_no_ending = "." not in file.span.path.rpartition("/")[2]
    return bool(language_of(file.span.path, file.value)) or (has_no_ending and declaration.kind == "skill")


def _starts(span: Span) -> tuple[str, int]:
    return span.path, span.line


def _is_concealed(text: str, offset: int) -> bool:
    before = text[max(offset - 2000, 0) : offset]
    return before.rfind("<!--") > before.rfind("-->")
