"""Picks the model for a call's program, by the tables in `programs.py`. The models of the shell's builtins are here."""

from agentposture.code import programs
from agentposture.code.commands import files, network, running
from agentposture.code.commands.state import State
from agentposture.code.values import Labels, constant, unique, without
from agentposture.shell.calls import UNKNOWN, ShellCall


def simulate(state: State, call: ShellCall, piped: Labels) -> Labels:
    """Tells the flow what the program does, and returns what it prints."""
    # The project's own `./curl` is taken to fetch too. Its `./cat` is not taken to do as little as `cat`.
    if call.program in programs.CLIENTS or programs.is_method_that_fetches(call):
        return network.fetch(state, call, piped)
    if not programs.is_installed(call.words[0]):
        return running.run(state, call, piped, _labels_of_arguments(state, call))
    return _simulate_installed(state, call, piped)


def _simulate_installed(state: State, call: ShellCall, piped: Labels) -> Labels:
    """The order matters, since some programs are in several tables."""
    program = call.program
    if program in programs.UPLOADERS:
        return network.fetch(state, call, piped)
    argument_labels = _labels_of_arguments(state, call)
    if program in ("printenv", "env", "set", "export"):
        return _print_environment(state, call)
    if program == "jq" and programs.prints_environment(call):
        return _print_environment(state, call)
    if program == "read":
        _read_into_variables(state, call, unique((*argument_labels, *piped)))
        return ()
    if program == "tr":
        return unique((*argument_labels, *piped))
    if program in programs.PRINTERS or program == "local":
        return argument_labels
    if program == "type" and call.dialect == "posix":  # only on Windows does it print a file
        return ()
    if program in programs.FILTERS:
        return files.filter_files(state, call, (*piped, *without(argument_labels, "download", "file")))
    if program in programs.INERT:
        return ()
    if program in ("cd", "pushd"):
        folder = state.words.value(call.words[-1]) if call.arguments else constant("~")
        state.flow.enter(folder, call.words[0])
        return ()
    if program in programs.MEASURERS:
        state.words.content_of_all(programs.operands(call))  # it reads them, but prints none of their content
        return ()
    if program in programs.SAVERS:
        for target in programs.operands(call):
            files.save_output(state, call, target, piped)
        return piped
    if program in programs.COPIERS:
        files.copy_files(state, call)
        return ()
    if program in programs.CHANGERS:
        files.change_files(state, call)
        return ()
    if program == "mktemp":
        state.flow.power("write", "/tmp/*", call.words[0])
        return ()
    return running.run(state, call, piped, argument_labels)


def _labels_of_arguments(state: State, call: ShellCall) -> Labels:
    return unique(label for word in call.words[1:] for label in state.words.labels(word))


def _print_environment(state: State, call: ShellCall) -> Labels:
    flow, program_word = state.flow, call.words[0]
    names = [word.value for word in programs.operands(call)]
    if call.program == "printenv" and names:
        return tuple(label for name in names for label in flow.variable(name, program_word))
    if call.arguments and call.program in ("set", "export"):  # `set -e` prints nothing
        return ()
    flow.note_any_variable_read(program_word)
    return flow.environment(program_word)


def _read_into_variables(state: State, call: ShellCall, labels: Labels) -> None:
    """`read NAME` is treated as `NAME=$(...)`."""
    printer = state.words.call_that_prints(labels)
    for name in programs.operands(call):
        state.variables.overwrite(name.value, name._replace(value=UNKNOWN, inner=(printer,)))
