"""The one table of languages: what counts as a script, what runs it, and what parses it."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import tree_sitter


def _bash() -> object:
    import tree_sitter_bash

    return tree_sitter_bash.language()


def _python() -> object:
    import tree_sitter_python

    return tree_sitter_python.language()


def _javascript() -> object:
    import tree_sitter_javascript

    return tree_sitter_javascript.language()


def _typescript() -> object:
    import tree_sitter_typescript

    return tree_sitter_typescript.language_typescript()


def _tsx() -> object:
    import tree_sitter_typescript

    return tree_sitter_typescript.language_tsx()


class Language(NamedTuple):
    name: str
    endings: tuple[str, ...]
    interpreter: str  # the program that runs such a file when nothing names another
    programs: tuple[str, ...] = ()  # all that may stand in its `#!` line
    inline: tuple[str, ...] = ()  # their options that are followed by code, as in `python -c CODE`
    fences: tuple[str, ...] = ()  # what Markdown calls it, beside its name and its endings
    grammar: Callable[[], object] | None = None

    @property
    def parsed(self) -> bool:
        return self.grammar is not None

    def parser(self) -> "tree_sitter.Parser":
        from tree_sitter import Parser

        if self.grammar is None:
            raise ValueError(f"there is no grammar for {self.name}")
        return Parser(_loaded(self.grammar))

    def parse(self, source: bytes) -> "tree_sitter.Tree":
        return self.parser().parse(source)


@cache
def _loaded(grammar: Callable[[], object]) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(grammar())


SHELL = Language(
    "shell",
    (".sh", ".bash", ".zsh", ".ksh"),
    "bash",
    programs=("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"),
    fences=("console", "shell-session", "terminal"),
    grammar=_bash,
)
PYTHON = Language(
    "python",
    (".py", ".pyw"),
    "python3",
    programs=("python", "pypy", "uv", "pipx"),
    inline=("-c",),
    fences=("python3",),
    grammar=_python,
)
JAVASCRIPT = Language(
    "javascript",
    (".js", ".cjs", ".mjs", ".jsx"),
    "node",
    programs=("node", "nodejs", "zx"),
    inline=("-e", "-p", "--eval", "--print"),
    fences=("node",),
    grammar=_javascript,
)
TYPESCRIPT = Language(
    "typescript",
    (".ts", ".cts", ".mts"),
    "node",
    programs=("bun", "deno", "tsx", "ts-node"),
    inline=("-e", "--eval"),
    grammar=_typescript,
)
TSX = Language("typescript", (".tsx",), "node", grammar=_tsx)  # `<T>value` is a cast in one and a tag in the other
POWERSHELL = Language("powershell", (".ps1",), "pwsh", programs=("pwsh", "powershell"), fences=("pwsh",))
CMD = Language("cmd", (".cmd", ".bat"), "cmd", fences=("batch",))

LANGUAGES = (
    SHELL,
    PYTHON,
    JAVASCRIPT,
    TYPESCRIPT,
    TSX,
    POWERSHELL,
    CMD,
    Language("ruby", (".rb",), "ruby", programs=("ruby",), inline=("-e",)),
    Language("perl", (".pl",), "perl", programs=("perl",), inline=("-e", "-E")),
    Language("php", (".php",), "php", programs=("php",), inline=("-r",)),
    Language("lua", (".lua",), "lua", programs=("lua",), inline=("-e",)),
    Language("applescript", (".applescript",), "osascript", programs=("osascript",), inline=("-e",)),
)
_BY_ENDING = {ending: language for language in LANGUAGES for ending in language.endings}
_BY_PROGRAM = {program: language for language in LANGUAGES for program in language.programs}
ENDINGS = tuple(_BY_ENDING)


def language_of(path: str, text: str = "") -> Language | None:
    """By the file's ending, or else by its `#!` line."""
    stem, dot, ending = path.rpartition("/")[2].lower().rpartition(".")
    if stem and dot + ending in _BY_ENDING:
        return _BY_ENDING[dot + ending]
    first_line = text[:200].removeprefix("\ufeff").partition("\n")[0]
    if not first_line.startswith("#!"):
        return None
    for word in first_line[2:].split():
        if language := language_run_by(word):
            return language
    return None


def language_run_by(program: str) -> Language | None:
    """Python for `/usr/bin/python3.12`."""
    name = re.sub(r"(?<=[a-z])[\d.]+\Z", "", program.rpartition("/")[2])
    return _BY_PROGRAM.get(name)


def language_of_fence(label: str) -> Language | None:
    """For the word after the backticks that open a block of Markdown."""
    label = label.lower()
    for language in LANGUAGES:
        if label == language.name or label in language.fences:
            return language
    return _BY_ENDING.get(f".{label}")
