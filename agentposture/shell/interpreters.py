"""What an interpreter is told to run: code among its arguments, a file, or its standard input."""

import re
from collections.abc import Sequence

from agentposture.code.languages import Language, language_run_by
from agentposture.shell.calls import ShellCall, Word, split_options
from agentposture.shell.wrappers import POWERSHELLS, SHELLS, shell_options

STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
_VALUED = ("-m", "-W", "-X", "-r", "--require", "--import", "--loader")  # options that take a value


def interpreted(call: ShellCall) -> Language | None:
    """The language of an interpreter that is no shell."""
    language = language_run_by(call.program)
    if not language or not language.inline or call.program in ("uv", "pipx"):
        return None
    return language


def inline_code(call: ShellCall) -> Word | None:
    """The program in `python -c PROGRAM`, or in a here-document."""
    language = interpreted(call)
    if not language:
        return None
    if call.program == "deno" and call.arguments[:1] == ("eval",):
        return call.words[-1]
    options, operands = split_options(call.words[1:], (*language.inline, *_VALUED))
    for name, word in options:
        if name in language.inline:
            return word
    return call.document if _reads_stdin(operands) else None


def _reads_stdin(operands: Sequence[Word]) -> bool:
    return not operands or operands[0].value in STDIN


def program_file(call: ShellCall) -> tuple[Word | None, bool]:
    """The file that an interpreter runs, and whether it runs its standard input instead."""
    program, words = call.program, call.words[1:]
    if program in SHELLS:
        options, operands = shell_options(words)
        if "-n" in options or (call.code and call.code in call.words):
            return None, False
        if any(re.fullmatch("-[a-z]*+", option) and "s" in option for option in options):  # `sh -s` or `sh -es`
            return None, True
    elif program in ("uv", "deno", "bun") and call.arguments[:1] == ("run",):
        _, operands = split_options(words[1:], ())
        if not operands:
            return None, False
    elif language := interpreted(call):
        named, operands = split_options(words, (*language.inline, *_VALUED))
        # In a cluster such as perl's `-ne`, the operand is the code.
        if any(name in (*language.inline, "-m") for name, _ in named):
            return None, False
    elif program in POWERSHELLS:
        scripts = [word for word in words if word.value.lower().endswith(".ps1")]
        if scripts:
            return scripts[0], False
        return None, not call.code
    elif program in ("iex", "invoke-expression", "cmd"):
        return None, not call.code
    elif program in ("source", ".", "start", "start-process") and words:
        _, operands = split_options(words, ())
    else:
        return None, False
    if _reads_stdin(operands):
        return None, True
    return operands[0], False
