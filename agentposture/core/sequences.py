"""Comparisons of texts and of lists of lines."""

from collections.abc import Sequence


def shared_length(first: Sequence[str], second: Sequence[str]) -> int:
    """How far the two agree from their start."""
    shortest = min(len(first), len(second))
    for index in range(shortest):
        if first[index] != second[index]:
            return index
    return shortest
