"""Reads a command or a script with the front end for its language."""

from collections.abc import Mapping
from functools import lru_cache

from agentposture.code import commands
from agentposture.code.flow import Flow, Reading
from agentposture.code.languages import JAVASCRIPT, PYTHON, SHELL, Language, language_of
from agentposture.code.modules import candidates
from agentposture.code.values import Labels
from agentposture.core.model import Command, Text
from agentposture.shell import parse
from agentposture.shell.calls import MAX_SCRIPT, TooComplex, Word

_KEPT = 4096  # readings: discovery and several rules ask about the same code, and so does the base


@lru_cache(maxsize=_KEPT)
def of_command(command: Command) -> Reading:
    flow = Flow(_interpret, {}, sum(len(word.value) for word in command.words))
    _read_calls(flow, parse.parse(command))
    return flow.reading


def of_script(script: Text, modules: Mapping[str, Text] | None = None) -> Reading:
    """`modules` are the local files that it may import, by path."""
    alone = _of_script(script, ())
    if not modules:
        return alone
    for imported in alone.imports:
        if any(path in modules for path in candidates(imported)):
            return _of_script(script, tuple(modules.values()))
    return alone


def of_block(block: Word, language: Language) -> Reading:
    """Code within a text."""
    flow = Flow(_interpret, {}, len(block.value))
    flow.interpret(language, block)
    return flow.reading


@lru_cache(maxsize=_KEPT)
def _of_script(script: Text, modules: tuple[Text, ...]) -> Reading:
    flow = Flow(_interpret, {module.span.path: module for module in modules}, len(script.value))
    if parse.script_dialect(script):
        _read_calls(flow, parse.parse_script(script))
    for language in _other_languages(script):
        flow.interpret(language, Word.of(script))
    return flow.reading


def _read_calls(flow: Flow, parsed: parse.Parsed) -> None:
    try:
        commands.read(flow, parsed.calls)
    except TooComplex as limit:
        flow.reading.problem = str(limit)


def _other_languages(script: Text) -> list[Language]:
    """Those to read it in, beside a shell's."""
    language = language_of(script.span.path, script.value)
    is_shell = bool(parse.script_dialect(script))
    if language:
        return [] if is_shell else [language]
    if not is_shell or "(" not in script.value or len(script.value) > MAX_SCRIPT:
        return []
    # Without `#!` or a telling name, it may be a program for any interpreter that can parse it.
    return [language for language in (PYTHON, JAVASCRIPT) if parses(language, script.value)]


def parses(language: Language, code: str) -> bool:
    from agentposture.shell import trees

    try:
        return not trees.parsed(language, code).has_error
    except TooComplex:
        return False


def _interpret(flow: Flow, language: Language, code: Word, given: Labels) -> Labels:
    try:
        return _read(flow, language, code, given)
    except TooComplex as limit:
        flow.reading.problem = str(limit)
    except RecursionError:
        flow.reading.problem = "it nests too deeply"
    flow.power("unresolved", "", code)
    return ()


def _read(flow: Flow, language: Language, code: Word, given: Labels) -> Labels:
    """Each front end is loaded only for a repository that has its language."""
    if language.name in ("shell", "powershell", "cmd"):
        dialect = "posix" if language is SHELL else language.name
        parsed = parse.parse_words([code], dialect)
        printed = commands.read(flow, parsed.calls, given)
        if parsed.problem:
            raise TooComplex(parsed.problem)
        return printed
    if not language.parsed:
        from agentposture.code import unparsed

        unparsed.read(flow, language, code)
        return ()
    from agentposture.code.walker import Program

    if language is PYTHON:
        from agentposture.code.python import PythonWalker

        return PythonWalker(Program(flow, given), language, code).read()
    from agentposture.code.javascript import JavaScriptWalker

    return JavaScriptWalker(Program(flow, given), language, code).read()
