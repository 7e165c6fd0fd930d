"""Which points of a command's code its runs have reached, and which of the wanted ones are left."""

import itertools
from collections.abc import Collection, Mapping

from agentposture.code.languages import SHELL, language_of
from agentposture.experiments import forcing
from agentposture.experiments.command import Run
from agentposture.experiments.forcing.outline import Outline, Point
from agentposture.lab.programs.recipe import Recipe
from agentposture.repo import Tree, Unreadable
from agentposture.stages.trace.marks import Marks
from agentposture.stages.trace.targets import Target

Line = tuple[str, int]  # a path and a number
_POINTS_OF_A_PLAIN_COMMAND = 2  # its being loaded, and its one statement


class Coverage:
    def __init__(self, target: Target, recipe: Recipe, wanted: Mapping[str, Collection[int]]) -> None:
        self._target = target
        self._wanted = wanted
        self._numbers = itertools.count(1)  # each point has its own, across all the files
        self.uncounted: dict[str, str] = {}  # scripts that could not be rewritten, with the reason

        self.command = self._outline_of_the_command(recipe.argv)
        self.scripts: list[Outline] = []
        for path in dict.fromkeys([*target.own_code, *wanted]):
            if outline := self._outline_of_a_script(recipe.tree, path):
                self.scripts.append(outline)
        self.outlines = [self.command, *self.scripts] if self.command else self.scripts
        self.points = {point.number: point for outline in self.outlines for point in outline.points}

        self.natural: set[Point] = set()  # they ran with nothing forced
        self.forced: set[Point] = set()  # they ran in a forced run
        self.solid: set[Point] = set()  # they ran at least once with no made-up value
        self.errors: dict[Point, str] = {}  # why a point that started does not count as run

    @property
    def is_one_plain_command(self) -> bool:
        """Such as `npm test`, with no script behind it and no branch in it."""
        return self.command is not None and not self.scripts and len(self.points) <= _POINTS_OF_A_PLAIN_COMMAND

    def take_all_as_run(self) -> None:
        self.natural.update(self.points.values())
        self.solid.update(self.points.values())

    def add(self, run: Run, marks: Marks, forced: bool) -> None:
        if run.was_cut:  # its record is not whole, so it vouches for no line
            self.errors |= dict.fromkeys(marks.started, f"the run {run.ended.problem}")
            return
        if forced:
            self.forced |= marks.ran
        else:
            self.natural |= marks.ran
        self.solid |= marks.ran - marks.hollow
        self.errors |= marks.broke

    def has_run(self, point: Point) -> bool:
        return point in self.natural or point in self.forced

    def loaded(self) -> set[str]:
        """The files that ran as code."""
        return {outline.path for outline in self.outlines if self.has_run(outline.loading)}

    def is_wanted(self, line: Line) -> bool:
        path, number = line
        return number in self._wanted.get(path, ())

    def wanted(self) -> list[Point]:
        points: list[Point] = []
        for outline in filter(self._is_code, self.outlines):
            for point in outline.points:
                if any(self.is_wanted((outline.path, number)) for number in point.lines):
                    points.append(point)
        return points

    def left(self) -> list[Point]:
        return [point for point in self.wanted() if not self.has_run(point)]

    def by_line(self) -> dict[Line, list[Point]]:
        by_line: dict[Line, list[Point]] = {}
        for point in self.points.values():
            for number in point.lines:
                by_line.setdefault((point.path, number), []).append(point)
        return by_line

    def _is_code(self, outline: Outline) -> bool:
        """A file that was opened and never loaded is only data to this command, unless its scripts name it."""
        return outline is self.command or outline.path in self._target.own_code or self.has_run(outline.loading)

    def _outline_of_the_command(self, argv: list[str]) -> Outline | None:
        """The command as it is declared, unless we made it up to start a skill's script or a plugin."""
        if argv[:2] != ["bash", "-c"] or not self._target.declaration.commands:
            return None
        span = self._target.declared.command.span
        try:
            return forcing.outline_of(span.path, argv[2].encode(errors="replace"), SHELL, self._numbers, span.line)
        except forcing.Unreadable as why:
            self.uncounted[span.path] = str(why)
            return None

    def _outline_of_a_script(self, tree: Tree, path: str) -> Outline | None:
        try:
            code = tree.read(path)
            language = language_of(path, code[:200].decode(errors="replace"))
            if language and language.parsed:
                return forcing.outline_of(path, code, language, self._numbers)
        except (Unreadable, forcing.Unreadable) as why:
            self.uncounted[path] = str(why)
        return None
