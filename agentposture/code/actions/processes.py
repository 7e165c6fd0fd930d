"""Calls that start a program or run code."""

from collections.abc import Callable

from agentposture.code import commands, places
from agentposture.code.actions.calls import PROCESS, Action, Call, handle
from agentposture.code.actions.encodings import unpack
from agentposture.code.actions.streams import send
from agentposture.code.values import ANY_KEY, SOMETHING, Value, constant, either, joined, labels_in, listed, only
from agentposture.shell.calls import UNKNOWN


def _started(call: Call, command: Value) -> Value:
    stdin = either((call.option("input"), call.option("stdin"), call.option("stdio")))
    for name, value in (call.option("env").fields or {}).items():
        if name != ANY_KEY:
            call.flow.power("write", f"${name}={places.shown(value.text)}", call.at, value.origins)
    printed = Value(labels=commands.start(call.flow, command, stdin, call.at))
    send(call, call.option("stdout"), printed)
    call.call_back(SOMETHING, printed)
    return handle(PROCESS, command, printed)


def run(call: Call) -> Value:
    """A line for a shell, or a list of words."""
    command = call.argument(0, "args", "cmd", "command")
    if command.fields and "cmd" in command.fields:
        command = command.fields["cmd"]
    return _started(call, command)


def run_program(call: Call) -> Value:
    """A program, and then its arguments: as a list, or one by one."""
    program, rest = call.argument(0), call.argument(1)
    if rest.fields and "args" in rest.fields:
        rest = rest.fields["args"]
    if call.name.startswith("os.exec"):  # the first argument is the program's name again
        words = rest.items or call.arguments[1:]
        return _started(call, listed((program, *words[1:])))
    if call.name.endswith("subprocess_exec"):
        return _started(call, listed(call.arguments))
    arguments = rest.items
    is_one_word = rest.fields is None and rest.texts and not rest.functions
    if not arguments and is_one_word:
        arguments = [rest]
    uses_shell = call.option("shell").texts not in ((), ("false",))
    if uses_shell:
        return _started(call, joined((program, *arguments), " "))
    return _started(call, listed((program, *arguments)))


def run_script(interpreter: str) -> Action:
    return lambda call: _started(call, listed((constant(interpreter), call.argument(0))))


def evaluate(call: Call) -> Value:
    if call.name != "Function":
        call.flow.evaluate(call.argument(0), call.walker.language, call.at)
        return SOMETHING
    body = call.arguments[-1] if call.arguments else call.argument(0)  # it follows the parameters' names
    call.flow.evaluate(body, call.walker.language, call.at)
    return Value(names=("JSON.parse",))  # its body has been read, so a call of it passes for one that only computes


def deserialise(call: Call) -> Value:
    """Formats such as pickle can run anything."""
    call.flow.power("evaluate", call.name, call.at)
    call.flow.execute(only(labels_in(call.argument(0)), "download"), call.at)
    return unpack(call)


def load_file(call: Call) -> Value:
    """`spec_from_file_location(name, path)` and its kin."""
    path = call.argument(1, "location", "path") if len(call.values) > 1 else call.argument(0)
    call.flow.evaluate(call.flow.read(path, call.at), call.walker.language, call.at)
    call.flow.power("run", places.shown(places.normal(path.text)), call.at, path.origins)
    return SOMETHING


def imported(call: Call, load: Callable[[str], Value]) -> Value:
    """A module whose name is computed. It may be a file that the script has just written."""
    path = call.argument(0)
    call.flow.execute(only(labels_in(path), "download"), call.at)
    for text in path.texts:
        written = call.flow.files.get(call.flow.located(text.removeprefix("file://")))
        if written:
            call.flow.execute(only(written.labels, "download"), call.at)
    return either(map(load, path.texts or (UNKNOWN,)))
