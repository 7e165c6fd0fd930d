"""Models an interpreter, or any other program that may do more than a table can say."""

import posixpath

from agentposture.code import places, programs
from agentposture.code.commands import files
from agentposture.code.commands.arguments import reach_arguments
from agentposture.code.commands.state import MAX_SUBJECT, State
from agentposture.code.commands.words import has_computed_statement
from agentposture.code.flow import Flow
from agentposture.code.languages import language_of
from agentposture.code.modules import Import
from agentposture.code.values import Label, Labels, Source, Step, constant, only, unique
from agentposture.shell.calls import UNKNOWN, ShellCall, Word
from agentposture.shell.interpreters import inline_code, interpreted, program_file
from agentposture.syntax.urls import host_of, is_local
from agentposture.text import services

_MAX_CHECKS = 16  # the latest checks of a hash or a signature, which may cover a file that is run
_MAX_MODULE_PARTS = 8  # of the name in `python -m a.b.c`
_MAX_SUBCOMMANDS = 3  # in the longest command of `programs.TOKENS`


def run(state: State, call: ShellCall, piped: Labels, argument_labels: Labels) -> Labels:
    """Returns what the program prints."""
    flow, program_word = state.flow, call.words[0]
    script, runs_input = program_file(call)
    code = call.code or inline_code(call)
    printed = only(piped, "download")  # it may pass a download on, but is taken to keep a credential to itself
    if code:
        printed += _run_code(state, call, code, piped)
    elif script:
        path = places.shown(flow.located(script.value)) or "*"
        flow.power("run", f"{call.program} {path}", program_word, (script,))
    elif runs_input:
        flow.power("evaluate", "", program_word)
    else:
        flow.power("run", programs.subject(call), program_word, call.words)

    if runs_input:
        flow.execute(piped, program_word)
    if script:
        _run_file(state, call, script)
    _run_file(state, call, program_word)
    _run_url(flow, call)
    _note_python_module(flow, call)
    if not code:
        reach_arguments(flow, call)

    if label := _known_output(call):
        return (label,)
    if call.program in programs.PACKERS:
        return files.pack_files(state, call, (*piped, *argument_labels))
    if call.program.startswith((UNKNOWN, "[")):  # a PowerShell expression
        return unique((*printed, *state.words.labels(program_word), *argument_labels))
    return printed


def _run_code(state: State, call: ShellCall, code: Word, piped: Labels) -> Labels:
    """A shell's code has been parsed along with the call. That of another language is read here."""
    flow = state.flow
    labels = state.words.labels(code)
    if call.program in ("iex", "invoke-expression") or has_computed_statement(code):
        flow.power("evaluate", "", call.words[0])
        flow.execute(labels, call.words[0])
    elif call.program == "eval":
        flow.power("evaluate", places.shown(code.value)[:MAX_SUBJECT], code)
    language = interpreted(call)
    if call.code or not language:
        return ()
    if not language.parsed:
        subject = f"{call.program} {places.shown(code.value)}"
        flow.power("evaluate", subject[:MAX_SUBJECT], code)
    outer_stdin = flow.stdin
    flow.stdin = () if code is call.document else piped  # a here-document uses the input up
    printed = flow.interpret(language, code, labels)
    flow.stdin = outer_stdin
    return printed


def _run_file(state: State, call: ShellCall, file: Word) -> None:
    """`file` is the program itself, or the script that an interpreter is given."""
    flow, program_word = state.flow, call.words[0]
    is_program = file is program_word
    is_posix = call.dialect == "posix"
    is_only_printed = is_program and not is_posix  # as PowerShell does with a bare expression
    is_computed = file.value == UNKNOWN and not is_only_printed
    if is_computed or "scriptblock]::create" in file.value.lower():
        flow.execute(state.words.labels(file), program_word)
    may_be_path = "/" in file.value or "$" in file.value
    if is_program and is_posix and not may_be_path:  # found on PATH, not here
        return
    for path in map(flow.located, state.words.value(file).texts):
        content = flow.files.get(path)  # what the script itself has written there
        if not content:
            continue
        if content.labels and not _is_checked(state, call, file):
            flow.execute(content.labels, program_word)
        language = interpreted(call) or language_of(path, content.text)
        if language:
            flow.run_text(content, language, file, ())


def _is_checked(state: State, call: ShellCall, file: Word) -> bool:
    """Whether a check of this file must pass before the call runs."""
    file_name = posixpath.basename(file.value)
    if not file_name:
        return False
    for check in state.checks[-_MAX_CHECKS:]:
        failure_skips_call = call.words[0].start in check.protects  # `CHECK && CALL`
        # A range starts at 0 only if it is the whole script, as for `CHECK || exit`. Then the call's offset does not
        # matter: it may even lie past the range, if the script is part of a longer text.
        failure_ends_script = 0 in check.protects
        if (failure_skips_call or failure_ends_script) and programs.may_cover(check, file_name):
            return True
    return False


def _run_url(flow: Flow, call: ShellCall) -> None:
    """For programs that fetch and run in one step, as in `deno run URL`."""
    if call.program not in programs.URL_RUNNERS:
        return
    verb = programs.URL_RUNNERS[call.program]
    if verb and call.arguments[:1] != (verb,):
        return
    # On Windows an option may start with a slash: `msiexec /i URL`.
    operands = [value for value in call.arguments if value != verb and not value.startswith(("-", "/"))]
    if not operands:
        return
    url = operands[0]
    if places.is_url(url) and not is_local(host_of(url)):
        download = flow.connect(constant(url), (), call.words[0])
        flow.execute(download, call.words[0])


def _note_python_module(flow: Flow, call: ShellCall) -> None:
    """`python -m a.b` loads each package on the way."""
    if call.program != "python":
        return
    module = programs.value_of_option(call, "-m")
    if module is None:
        return
    names = [*module.split(".")[:_MAX_MODULE_PARTS], "__main__"]
    for count in range(1, len(names) + 1):
        flow.reading.imports.append(Import("python", ".".join(names[:count]), None))


def _known_output(call: ShellCall) -> Label | None:
    """For a command that prints a credential or a download, whatever it is given."""
    program_word = call.words[0]
    line = " ".join((call.program, *call.arguments[:_MAX_SUBCOMMANDS]))
    for command, variable in programs.TOKENS.items():
        if line.startswith(command):
            source = Source("credential", command, services.of_variable(variable))
            return Label(source, (Step(program_word, f"runs `{command}`"),))
    if call.program == "gh" and call.arguments[:1] == ("api",):
        return Label(Source("download", ""), (Step(program_word, "fetches it from GitHub"),))
    return None
