"""The values that a script gives its variables, and a call gives a function's parameters."""

import re

from agentposture.code.values import Value
from agentposture.shell.calls import Word

_EXPANSION = r"""(?x)
    \$\{ (\w++|[@*]) (?::?-[^{}]*+)? \}   # ${name} or ${name:-default}
  | \$ ([A-Za-z_]\w*+|[\d@*])             # $name, $1 or $@
"""
_MAX_EARLIER_VALUES = 16  # that are kept of one variable, beside its latest


class Variables:
    def __init__(self) -> None:
        self.assigned: dict[str, list[Word]] = {}  # the values of each variable so far, oldest first
        self.parameters: dict[str, Value] = {}  # `$1`, `$@` and so on, while a function is read for a call

    def assign(self, name: str, value: Word) -> None:
        """Earlier values are kept, since this assignment may be in a branch that is not taken."""
        earlier = self.assigned.get(name, [])
        self.assigned[name] = [*earlier[-_MAX_EARLIER_VALUES:], value]

    def overwrite(self, name: str, value: Word) -> None:
        self.assigned[name] = [value]

    def latest(self, name: str) -> Word:
        return self.assigned[name][-1]

    def expand(self, text: str) -> str:
        """A variable of unknown value stays as it is written."""
        return re.sub(_EXPANSION, self._text_for, text)

    def _text_for(self, expansion: re.Match[str]) -> str:
        name = expansion[1] or expansion[2]
        if name in self.parameters:
            return self.parameters[name].text
        if name in self.assigned:
            return self.latest(name).value
        return expansion[0]
