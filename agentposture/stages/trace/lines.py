"""Counts the lines that a command's runs reached, and says which were left."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from agentposture.code.languages import language_of
from agentposture.code.powers import Power, powers
from agentposture.core.model import Lines, Unreached
from agentposture.core.wording import joined
from agentposture.repo import Tree
from agentposture.stages.trace.coverage import Line
from agentposture.stages.trace.explore import Explored
from agentposture.stages.trace.targets import Target
from agentposture.stages.trace.wanted import Wanted, script_at

_MOST_NAMED = 3  # stretches of lines in one reason


class Count:
    """For one declaration. A line that any of its commands ran has run."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._natural: set[Line] = set()
        self._forced: set[Line] = set()
        self._left: dict[Line, str] = {}
        self._powers: dict[str, Mapping[int, frozenset[Power]]] = {}
        self._kind = "line"
        self.gaps: list[str] = []
        self.remarks: list[str] = []

    def add(self, target: Target, wanted: Wanted, explored: Explored) -> None:
        self._kind = "changed line" if wanted.are_changed else "line"
        modules = {script.span.path: script for script in target.declared.scripts}
        for path, numbers in wanted.counted.items():
            is_the_command = path == target.declared.command.span.path and path not in modules
            if not (is_the_command or path in modules or path in explored.loaded):
                continue  # it was only read, as data
            if is_the_command:
                self._powers[path] = dict.fromkeys(numbers, frozenset([Power("run", "")]))
            elif not self._can_count(path, explored):
                continue
            else:
                self._powers[path] = powers(script_at(self._tree, path), modules)
            for line in ((path, number) for number in numbers):
                self._add_line(line, explored)
        if target.declaration.package_scripts:
            self.remarks.append("the lines of package scripts were not counted")

    def _can_count(self, path: str, explored: Explored) -> bool:
        language = language_of(path, script_at(self._tree, path).value)
        if path in explored.uncounted:
            self.gaps.append(f"the lines of {path} could not be counted: it {explored.uncounted[path]}")
        elif not language or not language.parsed:
            self.remarks.append(f"the lines of {path} were not counted, as that is not done for its language")
        else:
            return True
        return False

    def _add_line(self, line: Line, explored: Explored) -> None:
        if line in explored.hollow and self._powers_of(line):
            self._left[line] = "it ran only on a made-up value"
        elif line in explored.natural:
            self._natural.add(line)
        elif line in explored.forced:
            self._forced.add(line)
        elif line in explored.unreached:
            self._left[line] = explored.unreached[line]

    def _powers_of(self, line: Line) -> frozenset[Power]:
        return self._powers[line[0]].get(line[1], frozenset())

    @property
    def _unreached(self) -> list[Line]:
        return sorted(self._left.keys() - self._natural - self._forced)

    @property
    def covered(self) -> tuple[str, ...]:
        """The files whose lines were counted."""
        return tuple(self._powers)

    @property
    def is_enough(self) -> bool:
        """Whether each line ran, or can do nothing."""
        return not self.gaps and not any(map(self._powers_of, self._unreached))

    @property
    def lines(self) -> Lines:
        ran = len(self._natural | self._forced)
        unreached = []
        for stretch in self._stretches(self._unreached):
            (path, first), (_, last) = stretch[0], stretch[-1]
            unreached.append(Unreached(path, first, last))
        return Lines(ran + len(self._unreached), ran, len(self._forced - self._natural), tuple(unreached))

    def summary(self) -> str:
        """Such as: 10 of 12 changed lines ran (4 by force). Empty if there was nothing to count."""
        lines = self.lines
        if not lines.total:
            return ""
        forced = f" ({lines.forced} by force)" if lines.forced else ""
        if lines.total == 1 and lines.ran:
            return f"its one {self._kind} ran{' by force' if lines.forced else ''}"
        if not lines.unreached:
            return f"all {lines.total} {self._kind}s ran{forced}"
        counted = f"{lines.ran} of {lines.total} {self._kind}{'s' if lines.total > 1 else ''} ran"
        powerful = list(self._stretches([line for line in self._unreached if self._powers_of(line)]))
        if not powerful:
            by_force = f"{lines.forced} by force; " if lines.forced else ""
            return f"{counted} ({by_force}the rest can start, send and write nothing)"
        named = [self._describe(stretch) for stretch in powerful[:_MOST_NAMED]]
        if len(powerful) > _MOST_NAMED:
            named.append(f"and {len(powerful) - _MOST_NAMED} more places")
        return f"{counted}{forced}. Not run: {'; '.join(named)}"

    def _stretches(self, lines: Sequence[Line]) -> Iterator[list[Line]]:
        """Lines with nothing between them that ran."""
        left = set(lines)
        counted = sorted(left | self._natural | self._forced)
        for (_, is_left), stretch in groupby(counted, key=lambda line: (line[0], line in left)):
            if is_left:
                yield list(stretch)

    def _describe(self, stretch: list[Line]) -> str:
        (path, first), (_, last) = stretch[0], stretch[-1]
        where = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
        its_powers = sorted(power for line in stretch for power in self._powers_of(line))
        places = [power.subject for power in its_powers if _is_a_place(power)]
        mentions = joined([f"`{place.replace('`', '')[:80]}`" for place in dict.fromkeys(places)], 4)
        if mentions:
            where += f", which mentions {mentions}"
        return f"{where} ({self._left[stretch[0]]})"


def _is_a_place(power: Power) -> bool:
    """A host or a path of which more than a wildcard is known."""
    return power.kind in ("connect", "read", "write") and bool(re.fullmatch(r"[^ =]*\w[^=]*", power.subject))
