"""What the arguments of an unknown program name: hosts, places outside the project, and other commands."""

from agentposture.code import places, programs
from agentposture.code.flow import Flow
from agentposture.code.languages import SHELL
from agentposture.shell.calls import ShellCall, Word

_MAX_VALUES = 8  # that are tried of one option, beside its last


def reach_arguments(flow: Flow, call: ShellCall) -> None:
    """A program may reach whatever it is told of."""
    for word in call.words[1:]:
        for value in _possible_values(word.value):
            before_equals = value.partition("=")[0]
            if " " in value and _is_command(call, word, value):
                flow.interpret(SHELL, word._replace(value=value))
                if " " in before_equals:  # any later `=` is in the command's own arguments
                    break
            elif places.is_url(value):
                flow.power("connect", places.host_in(value), word)
                if "?" in before_equals:  # any later `=` is in its query
                    break
            elif " " not in value and places.normal(value).startswith(("~", "/", "../")):
                flow.power("read", places.shown(places.normal(value)), word)


def _possible_values(argument: str) -> list[str]:
    """`b=c` and `c` for `--a=b=c`. Only the program knows whether `b` is a key, or the start of the value."""
    if not argument.startswith("-") or "=" not in argument:
        return [argument]
    values: list[str] = []
    rest = argument
    while "=" in rest and len(values) < _MAX_VALUES:
        rest = rest.partition("=")[2]
        values.append(rest)
    if "=" in rest:  # no number of keys may hide the value
        values.append(rest.rpartition("=")[2])
    return values


def _is_command(call: ShellCall, word: Word, value: str) -> bool:
    if value == word.value:
        return programs.is_command(call, word, value)
    # Only what stands before a value announces it: the command in `--set=cmd=git push` is not `cmd=git push`.
    option = word._replace(value=word.value.removesuffix(value))
    return programs.is_command(call, option, value)
