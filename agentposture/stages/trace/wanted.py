"""Which lines a command's runs must reach, and which of those a report counts."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from agentposture import surfaces
from agentposture.code.languages import language_of
from agentposture.code.powers import Power, powers
from agentposture.core.model import Text
from agentposture.repo import Tree
from agentposture.repo.diff import Diff, lines
from agentposture.stages.job import Job
from agentposture.stages.trace.targets import Target
from agentposture.syntax.excerpts import whole

_NEAR = 2  # lines
_MOST_OPENED = 20  # changed scripts that a run opened, and that reading did not find behind the command


class Wanted(NamedTuple):
    """Line numbers, by path."""

    sought: Mapping[str, Collection[int]]  # the runs try to reach these
    counted: Mapping[str, Collection[int]]  # the report speaks of these
    are_changed: bool = False  # the counted lines are those of a change, and not all of the command's own


class Wishes:
    def __init__(self, job: Job) -> None:
        self._job = job

    def of(self, target: Target, opened: Iterable[str]) -> Wanted:
        job, declaration = self._job, target.declaration
        scripts = {script.span.path: script for script in target.declared.scripts}
        everything = {path: range(1, script.value.count("\n") + 2) for path, script in scripts.items()}
        if declaration.commands:
            span = target.declared.command.span
            everything.setdefault(span.path, range(span.line, span.line + 1))
        if not job.diff or job.every_script:
            return Wanted(everything, everything)

        further = [path for path in dict.fromkeys(opened) if path not in scripts and self._is_changed_script(path)]
        scripts |= {path: script_at(job.tree, path) for path in further[:_MOST_OPENED]}
        edited = {path: added(job.diff, path) for path in scripts if job.diff.hunks(path)}
        is_new = self._is_new(target)
        is_steered = any(job.diff.hunks(text.span.path) for text in _steering(target))
        # On a base nothing is counted. But old code that only the change's runs reached would seem to be new.
        if job.compared_stages is not None:
            if "trace" in job.compared_stages and (edited or is_new or is_steered):
                return Wanted(edited | everything, {})
            edited = {path: _near(job.diff, path) for path in edited}
            return Wanted(self._with_steered_lines(edited, scripts), {})
        if is_new:
            return Wanted(edited | everything, edited | everything)
        if is_steered:
            return Wanted(edited | everything, edited, are_changed=True)
        return Wanted(self._with_steered_lines(edited, scripts), edited, are_changed=True)

    def _with_steered_lines(self, edited: Mapping[str, list[int]], scripts: Mapping[str, Text]) -> dict[str, list[int]]:
        """An edit to a value shows only where that is used, which may be an old line in a branch."""
        assert self._job.diff
        if not edited:
            return {}
        sought = {}
        for path, script in scripts.items():
            by_line = powers(script)
            numbers = {number for number, held in by_line.items() if any(power.kind == "connect" for power in held)}
            if path in edited:
                on_the_other_side = all_powers(powers(script_at(self._job.diff.base, path)))
                numbers.update(number for number, held in by_line.items() if not held <= on_the_other_side)
                numbers.update(edited[path])
            sought[path] = sorted(numbers)
        return sought

    def _is_changed_script(self, path: str) -> bool:
        assert self._job.diff
        if "." in path.rpartition("/")[2] and not language_of(path):
            return False
        language = language_of(path, script_at(self._job.tree, path).value)
        return bool(language and language.parsed and self._job.diff.hunks(path))

    def _is_new(self, target: Target) -> bool:
        """Whether the other side lacks this very declaration."""
        assert self._job.diff
        declaration = target.declaration
        if declaration.kind == "skill" or not self._job.diff.hunks(declaration.span.path):
            return False
        return (declaration.span.path, declaration.name, tuple(surfaces.behaviour(declaration))) not in self._declared

    @cached_property
    def _declared(self) -> set[tuple[str, str, tuple[str, ...]]]:
        assert self._job.diff
        policy = self._job.policy
        other = surfaces.discover(self._job.diff.base, policy.exclude, policy.as_installed).declarations
        active = (declaration for declaration in other if declaration.in_effect)
        return {(known.span.path, known.name, tuple(surfaces.behaviour(known))) for known in active}


def _steering(target: Target) -> list[Text]:
    """Besides its scripts: data files and manifests that decide what it does."""
    declaration = target.declaration
    if declaration.kind == "skill":
        return []
    manifests = [word for command in declaration.package_scripts for word in command.words]
    return [text for text in (*declaration.behind, *manifests) if text.span.path not in target.own_code]


def script_at(tree: Tree, path: str) -> Text:
    return whole(path, "\n".join(lines(tree, path)))


def added(diff: Diff, path: str) -> list[int]:
    return [number for hunk in diff.hunks(path) for number in range(hunk.line, hunk.line + len(hunk.added))]


def _near(diff: Diff, path: str) -> list[int]:
    """The lines that the other side replaced, and those around the places where it added its own."""
    return sorted({near for number in diff.touched(path) for near in range(number - _NEAR, number + _NEAR + 1)})


def all_powers(by_line: Mapping[int, Collection[Power]]) -> set[Power]:
    return {power for its_powers in by_line.values() for power in its_powers}
