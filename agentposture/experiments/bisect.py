"""Finds which suspects are to blame for an effect, in few experiments."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Suspect = TypeVar("Suspect")


def causes(suspects: Sequence[Suspect], shows: Callable[[frozenset[Suspect]], bool]) -> Iterator[list[Suspect]]:
    """One after the other, until the effect is gone: a second cause would keep it there once the first is mended."""
    while suspects and shows(frozenset(suspects)):
        guilty = smallest_cause(suspects, shows)
        if not guilty:  # it shows without any of them
            return
        yield guilty
        suspects = [suspect for suspect in suspects if suspect not in guilty]


def smallest_cause(suspects: Sequence[Suspect], shows: Callable[[frozenset[Suspect]], bool]) -> list[Suspect]:
    """Suspects that together show the effect, none of them spare. All of `suspects` together must show it.

    With the likeliest first, a cause costs a few experiments however long the list is.
    """
    cause: list[Suspect] = []
    while not shows(frozenset(cause)) and suspects:
        needed = _shortest_prefix(suspects, lambda prefix: shows(frozenset((*cause, *prefix))))
        cause.append(suspects[needed - 1])
        suspects = suspects[: needed - 1]
    return cause[::-1]


def _shortest_prefix(suspects: Sequence[Suspect], shows: Callable[[Sequence[Suspect]], bool]) -> int:
    too_short, enough = 0, 1
    while enough < len(suspects) and not shows(suspects[:enough]):
        too_short, enough = enough, min(2 * enough, len(suspects))
    while enough - too_short > 1:
        middle = (too_short + enough) // 2
        too_short, enough = (too_short, middle) if shows(suspects[:middle]) else (middle, enough)
    return enough
