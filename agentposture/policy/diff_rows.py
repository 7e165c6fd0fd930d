"""Lays out a card's diff, with the *telling* lines first: those that have powers, such as starting a program."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from agentposture.repo.diff import Diff, Hunk

_SHORT_DIFF = 8  # lines, which every format shows

Line = tuple[str, int]  # a path, and a line's number in the new file


class _Run(NamedTuple):
    """Added lines that follow one another, and that are all telling or all not."""

    line: int
    added: list[str]
    is_telling: bool


def split(files: Iterable[str], diff: Diff, telling: Collection[Line]) -> tuple[list[str], list[str]]:
    """The rows of the files' diff, in two parts: those with the `telling` lines, and all the others.

    A card shows only the start of a long diff, so the telling lines must come first. A short diff is not split.
    """
    hunks = [(path, hunk) for path in files for hunk in diff.hunks(path)]
    length = sum(1 + len(hunk.removed) + len(hunk.added) for _, hunk in hunks)  # each hunk has a heading
    if length <= _SHORT_DIFF:
        telling = ()

    telling_rows: list[str] = []
    other_rows: list[str] = []
    for path, hunk in hunks:
        runs = _runs(path, hunk, telling)
        if not runs:  # it only removes lines
            other_rows += _rows(path, hunk.line, hunk.removed, [])
            continue
        # The removed lines are shown once: with the first run that is not telling, or else with the only run.
        shows_removed = next((run for run in runs if not run.is_telling), runs[0])
        for run in runs:
            removed = hunk.removed if run is shows_removed else []
            rows = _rows(path, run.line, removed, run.added)
            if run.is_telling:
                telling_rows += rows
            else:
                other_rows += rows
    return telling_rows, other_rows


def _runs(path: str, hunk: Hunk, telling: Collection[Line]) -> list[_Run]:
    """Cuts a hunk's added lines wherever a telling one meets one that is not."""
    runs: list[_Run] = []
    for number, text in enumerate(hunk.added, hunk.line):
        is_telling = (path, number) in telling
        if not runs or runs[-1].is_telling != is_telling:
            runs.append(_Run(number, [], is_telling))
        runs[-1].added.append(text)
    return runs


def _rows(path: str, number: int, removed: list[str], added: list[str]) -> list[str]:
    rows = [f"@@ {path}:{number}"]
    rows += [f"-{text}" for text in removed]
    rows += [f"+{text}" for text in added]
    return rows
