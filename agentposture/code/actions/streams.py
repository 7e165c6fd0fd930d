"""Calls that put data into a file, a connection or a process."""

from agentposture.code import commands
from agentposture.code.actions.calls import ARCHIVE, CONNECTION, ENVIRONMENT, FILE, PROCESS, Call, target_of
from agentposture.code.values import NOTHING, SOMETHING, Value, derived, joined, labels_in, listed


def pipeline(call: Call) -> Value:
    streams = [value for value in call.arguments if not value.functions]
    if streams:
        send(call, streams[-1], streams[0])
    call.call_back(SOMETHING)
    return SOMETHING


def send(call: Call, destination: Value, data: Value) -> None:
    """Puts data into a handle, or into a buffer."""
    target, labels = target_of(destination), labels_in(data)
    if FILE in destination.names or ARCHIVE in destination.names:
        call.flow.write(target, data, call.at)
    elif CONNECTION in destination.names:
        call.flow.connect(target, labels, call.at)
    elif PROCESS in destination.names:
        commands.start(call.flow, target, data, call.at)
    elif destination.names:  # any other stream of a library is taken for the output
        call.walker.program.printed = labels_in(Value(labels=call.walker.program.printed), data)
    elif labels:
        call.walker.append(destination, Value(labels=labels))


def write(call: Call) -> Value:
    data = call.argument(0, "input", "data") if len(call.arguments) < 2 else derived(*call.values)
    send(call, call.subject, data)
    call.call_back(call.subject)
    if call.name == "communicate":  # it returns the output and the errors
        return listed((call.subject, SOMETHING))
    return call.subject


def dump(call: Call) -> Value:
    send(call, call.argument(1, "fp"), derived(call.argument(0)))
    return SOMETHING


def pipe(call: Call) -> Value:
    destination = call.argument(0)
    send(call, destination, call.subject)
    return destination if destination.names else call.subject


def show(call: Call) -> Value:
    destination = call.keywords.get("file") or Value(names=("stdout",))
    if any(ENVIRONMENT in value.names for value in call.arguments):
        call.flow.note_any_variable_read(call.at)
    # The text itself matters only where it goes into a file, a process or the like.
    data = joined(call.arguments, " ") if destination.fields else derived(*call.arguments)
    send(call, destination, data)
    return NOTHING


def standard_input(call: Call) -> Value:
    return Value(labels=call.flow.stdin)
