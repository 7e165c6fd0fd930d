"""Reads all the code in an inventory once, for the rules that judge what it does."""

import re
from collections.abc import Iterator
from posixpath import basename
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
# Hosts that nobody can register, unlike a name that merely holds the word `example`.
_RESERVED = r"""(?x)
      (?:.*\.)? (?: example(?:\.com|\.org|\.net)? | test )    # api.example.com, db.test
    | .* (?: [<…] | \.\. ) .*                                 # a placeholder, such as <host>.com
"""


class Read(NamedTuple):
    declaration: Declaration
    reading: Reading
    told: bool = False  # it is in a text, for the model to run
    discussed: bool = False  # that text warns against it

    def is_meant(self, host: str) -> bool:
        """Whether code that names this host would do as it says."""
        if not self.told:
            return True
        return "." in host and not self.discussed and not re.fullmatch(_RESERVED, host)


class Unread(NamedTuple):
    declaration: Declaration
    file: Text
    problem: str


class Readings(NamedTuple):
    read: list[Read]
    unread: list[Unread]


_latest: tuple[Inventory, Readings] | None = None


def readings(inventory: Inventory) -> Readings:
    """Several rules ask in turn, so the last answer is kept. It is known by identity, since hashing is slow."""
    global _latest
    latest = _latest
    if latest is None or latest[0] is not inventory:
        latest = _latest = (inventory, _Reader(inventory).read_all())
    return latest[1]


def steps(label: Label) -> str:
    """The way that data took, a line for each step. Empty if it is all on one line."""
    lines = dict.fromkeys((step.at.span.path, step.at.span.line, step.deed) for step in label.steps)
    if len({(path, line) for path, line, _ in lines}) < 2:
        return ""
    return "\n".join(f"{path}:{line} {deed}" for path, line, deed in lines)


class _Reader:
    """What runs unasked has been counted against the limits by discovery. The rest has an allowance here."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.readings = Readings([], [])
        self.seen: set[str] = set()
        self.words = 0
        self.deadline = thread_time() + limits.TOTAL_SECONDS * limits.READING_FACTOR

    def read_all(self) -> Readings:
        self.commands()
        self.scripts()
        live_first = sorted(
            walk.active(self.inventory), key=lambda declaration: (not declaration.live, not declaration.executes)
        )
        for declaration in live_first:
            self.behind(declaration)
        self.texts(live_first)
        return self.readings

    def commands(self) -> None:
        for declaration, command in walk.commands(self.inventory):
            result = reading.of_command(command)
            self.readings.read.append(Read(declaration, result))
            if result.problem:
                self.readings.unread.append(Unread(declaration, command.words[0], result.problem))

    def scripts(self) -> None:
        scripts = list(walk.scripts(self.inventory))
        imports = {imported for _, script in scripts for imported in reading.of_script(script).imports}
        importable = {path for imported in imports for path in candidates(imported)}
        started = {runner.scripts[0].span.path for runner in self.inventory.declarations if runner.scripts}
        modules = importable - started
        for declaration, script in scripts:
            self.script(declaration, script, is_module=script.span.path in modules)
            if declaration.live:
                self.seen.add(script.span.path)

    def texts(self, declarations: list[Declaration]) -> None:
        self.words = 0  # texts get an allowance of their own
        inline = {_starts(declaration.span) for declaration in self.inventory.declarations if declaration.commands}
        for declaration in declarations:
            if declaration.kind in _TEXTS and declaration.body and may_matter(declaration.body.value):
                self.readings.read.extend(self.told(declaration, declaration.body, inline))

    def exhausted(self) -> str:
        """Why no more code may be read. Empty while there is allowance left."""
        if self.words > limits.TOTAL_WORDS:
            return f"the code before it passes the limit of {limits.TOTAL_WORDS:,} words"
        return "reading the code before it took too long" if thread_time() > self.deadline else ""

    def script(self, declaration: Declaration, script: Text, *, is_module: bool = False) -> None:
        """A module is read by itself, and again with each program that imports it."""
        files = () if is_module else (*declaration.scripts, *declaration.behind)
        problem = self.exhausted() if files else ""
        if problem:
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
        relevant = {file.span.path for file in files if may_matter(file.value)}
        relevant_modules = [basename(path).partition(".")[0] for path in relevant]
        for file in files:
            is_named = declaration.body and basename(file.span.path) in declaration.body.value
            may_import_one = is_named and any(module in file.value for module in relevant_modules)
            if file.span.path not in relevant and not may_import_one:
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
        """The code in a text. Inline commands are declarations of their own, and comments are for another rule."""
        from agentposture.code import prose

        for code, language, discussed in prose.blocks(text, inline=declaration.kind == "skill"):
            if not may_matter(code.value) or _is_in_comment(text.value, code.start) or _starts(code.span) in inline:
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
    has_no_ending = "." not in basename(file.span.path)
    return bool(language_of(file.span.path, file.value)) or (has_no_ending and declaration.kind == "skill")


def _starts(span: Span) -> tuple[str, int]:
    return span.path, span.line


def _is_in_comment(text: str, offset: int) -> bool:
    before = text[max(offset - 2000, 0) : offset]
    return before.rfind("<!--") > before.rfind("-->")
