"""Goes through the calls in order, and does the shell's own part: pipes, redirections, assignments and functions."""

import re
from collections.abc import Sequence

from agentposture.code import places, programs
from agentposture.code.commands import blame, files, network
from agentposture.code.commands.simulate import simulate
from agentposture.code.commands.state import State
from agentposture.code.commands.words import has_computed_statement, names_socket
from agentposture.code.flow import Flow
from agentposture.code.values import NOTHING, Labels, Value, labels_in, unique, without
from agentposture.shell.calls import ShellCall

# They steer the shell or other programs, exported or not.
_STEERING_VARIABLE = r"""(?x)
    PATH | HOME | ENV | PS4 | PROMPT_COMMAND
  | (?:BASH|LD|DYLD|GIT|NODE|PYTHON|XDG)_\w+   # LD_PRELOAD
  | \w+_(?i:PROXY)                             # https_proxy
"""
_STREAM = r"""(?x)
    \d            # >&2
  | /dev/std\w+   # >/dev/stderr
"""
_MAX_PRINTING_CALLS = 16  # the last of a script or of `sh -c CODE`, which are taken to give its output
_MAX_PIPED_CALLS = 256  # the last of those that print into one pipe
_MAX_PARAMETERS = 9  # $1 to $9
_MAX_DEPTH = 4  # functions within functions
_MAX_SKIMMED_CALLS = 200  # that are looked at in a function that is past a limit
# A function is read again for each call of it. In all, this many calls may be reread:
_REREADS_PER_CALL = 4  # for each call in the script
_EXTRA_REREADS = 200  # on top, so that a short script has room too


class Walk:
    def __init__(self, flow: Flow, calls: Sequence[ShellCall], outer_labels: Labels, stdin: Labels) -> None:
        self.flow = flow
        self.calls = calls
        self.state = State(flow, outer_labels)
        self.words = self.state.words
        self.variables = self.state.variables
        self.stdin = stdin  # of the script, or of the function that is being read
        self.pipes: dict[int, Labels] = {}  # by `id(call.stdin)`: many calls can share one long tuple of inputs
        self.rereads_left = _REREADS_PER_CALL * len(calls) + _EXTRA_REREADS
        self.function_depth = 0

    def read(self) -> Labels:
        """Returns what the calls print."""
        for call in self.calls:
            self._visit(call)
        return self.words.output_of(self.calls[-_MAX_PRINTING_CALLS:])

    def _visit(self, call: ShellCall, original: ShellCall | None = None) -> None:
        """`original` is the call in a function's body that this one was expanded from."""
        flow = self.flow
        first_use = len(flow.reading.uses)
        flow.check_clock()
        flow.reading.calls.append(call)
        printed = self._output(call, self._input(call))
        self._redirect(call, printed)
        if call.protects:
            self.state.checks.append(call)
        if _prints_to_file(call):
            printed = ()
        self.words.record_output(original or call, printed)
        self._assign(call, has_powers=len(flow.reading.uses) > first_use)
        blame.blame_variables(flow, self.variables, call, first_use)

    def _input(self, call: ShellCall) -> Labels:
        if call.reads:
            return self.words.content(call.reads)
        if call.document:
            labels = self.words.labels(call.document)
            if has_computed_statement(call.document):
                return labels
            return without(labels, "download", "file")  # a value inside a statement is not run
        if not call.stdin:
            return self.stdin
        pipe = id(call.stdin)
        # In a function, the same inputs print something else for each call.
        if self.function_depth or pipe not in self.pipes:
            self.pipes[pipe] = self.words.output_of(call.stdin[-_MAX_PIPED_CALLS:])
        return self.pipes[pipe]

    def _output(self, call: ShellCall, piped: Labels) -> Labels:
        """Records what the call does, and returns what it prints."""
        printed = self.words.output_of((*call.nested[-_MAX_PRINTING_CALLS:], *call.body))
        if call.words and call.function is not None:
            printed += self._call_function(call, call.function, piped)
        elif call.words:
            printed += simulate(self.state, call, piped)
        return unique(printed)

    def _redirect(self, call: ShellCall, printed: Labels) -> None:
        for target in (*call.writes, call.reads):
            if target and network.leads_to_socket(self.state, target):
                network.use_socket(self.state, call, target, printed)
        for target in call.writes:
            if not names_socket(target):
                files.save_output(self.state, call, target, printed)
        if call.logs:
            self.flow.write(self.words.value(call.logs), NOTHING, call.logs)

    def _assign(self, call: ShellCall, has_powers: bool) -> None:
        for name, word in call.env:
            self.words.labels(word)  # records the secrets that it reads
            if not call.words:  # in `A=b PROGRAM`, only the program gets the value
                self.variables.assign(name, word)
            reaches_program = bool(call.words) and has_powers
            if _is_steering(name, call) or call.exported or reaches_program:
                self.flow.power("write", f"${name}={places.shown(word.value)}", word)

    def _call_function(self, call: ShellCall, body: Sequence[ShellCall], piped: Labels) -> Labels:
        """Its body has been read where it is defined. It is read again with what this call gives it."""
        name, *words = call.words
        arguments = [Value((word.value,), self.words.labels(word)) for word in words[:_MAX_PARAMETERS]]
        if len(body) > self.rereads_left or self.function_depth > _MAX_DEPTH:
            if any(inner.words and not programs.is_harmless(inner) for inner in body[:_MAX_SKIMMED_CALLS]):
                self.flow.power("unresolved", name.value, name)
            return ()
        if all(programs.is_harmless(inner) for inner in body) and not labels_in(*arguments):
            return ()
        first_use = len(self.flow.reading.uses)
        self._reread(body, _parameters(call, arguments), piped)
        blame.blame_arguments(self.flow, call, first_use)
        return self.words.output_of(call.body)

    def _reread(self, body: Sequence[ShellCall], parameters: dict[str, Value], stdin: Labels) -> None:
        self.rereads_left -= len(body)
        outer_parameters, outer_stdin = self.variables.parameters, self.stdin
        self.variables.parameters, self.stdin = parameters, stdin
        self.function_depth += 1
        for call in body:
            self._visit(self.words.expand_call(call), original=call)
        self.function_depth -= 1
        self.variables.parameters, self.stdin = outer_parameters, outer_stdin


def _parameters(call: ShellCall, arguments: Sequence[Value]) -> dict[str, Value]:
    parameters = {str(number): value for number, value in enumerate(arguments, 1)}
    all_arguments = Value((" ".join(call.arguments),), labels_in(*arguments))
    parameters["@"] = all_arguments
    parameters["*"] = all_arguments
    return parameters


def _is_steering(variable: str, call: ShellCall) -> bool:
    # `path` is an ordinary variable in a POSIX shell, but Windows ignores the case of names.
    if call.dialect != "posix":
        variable = variable.upper()
    return bool(re.fullmatch(_STEERING_VARIABLE, variable))


def _prints_to_file(call: ShellCall) -> bool:
    return any(not re.fullmatch(_STREAM, word.value) for word in call.writes)
