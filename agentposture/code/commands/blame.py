"""Shares a call's powers with the assignments and arguments that steer it: to edit those is to change what it does.

`first_use` is the index, in the reading's uses, of the first that belongs to the call.
"""

import re
from collections import deque

from agentposture.code import places, programs
from agentposture.code.commands.state import MAX_SUBJECT
from agentposture.code.commands.variables import Variables
from agentposture.code.commands.words import as_written
from agentposture.code.flow import Flow
from agentposture.shell.calls import ShellCall, Word

_VARIABLE_NAME = r"\$\{?(\w++)"  # $name or ${name}
_MAX_WORDS = 32  # of a call, in which variables are looked for
_MAX_LENGTH = 512  # characters of each of those words
_MAX_VARIABLES = 16  # that are blamed for one call
_MAX_ARGUMENTS = 2  # that are blamed for what a function does


def blame_variables(flow: Flow, variables: Variables, call: ShellCall, first_use: int) -> None:
    """An assignment has the powers of the calls that use it."""
    uses = flow.reading.uses
    if len(uses) == first_use or not variables.assigned:
        return
    names = _variables_behind(variables, call)
    if not names:
        return
    flow.share_powers(first_use, *map(variables.latest, names))
    # The call may still get a value that was replaced, since the later assignment may be in a branch.
    kind = uses[first_use].power.kind
    for name in names:
        for replaced in variables.assigned[name][:-1]:
            if replaced.value:
                flow.power(kind, places.shown(replaced.value)[:MAX_SUBJECT], replaced)


def blame_arguments(flow: Flow, call: ShellCall, first_use: int) -> None:
    """A function's first arguments have those of its powers that a variable steers."""
    arguments = call.words[1:][:_MAX_ARGUMENTS]
    uses = flow.reading.uses
    for index in range(first_use, len(uses)):
        use = uses[index]
        if any("$" in as_written(word) for word in (use.at, *use.origins)):
            uses[index] = use._replace(origins=(*use.origins, *arguments))


def _variables_behind(variables: Variables, call: ShellCall) -> list[str]:
    """Those that steer a call, and those that their values are made of."""
    names: list[str] = []
    pending = deque(_steering_words(call)[:_MAX_WORDS])
    while pending:
        written = as_written(pending.popleft())
        for name in re.findall(_VARIABLE_NAME, written[:_MAX_LENGTH]):
            if name not in variables.assigned or name in names:
                continue
            names.append(name)
            if len(names) == _MAX_VARIABLES:
                return names
            pending.append(variables.latest(name))
    return names


def _steering_words(call: ShellCall) -> list[Word]:
    words: list[Word] = []
    if call.program not in programs.PRINTERS:  # what is printed does not choose the file
        words += call.words
    words += call.writes
    if call.reads:
        words.append(call.reads)
    return words
