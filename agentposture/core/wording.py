"""Phrases that the messages of several layers share."""

from collections.abc import Iterable


def joined(items: Iterable[str], most: int | None = None) -> str:
    """`a, b and c`, without repeats. With `most=3`, five items give `a, b and 3 more`."""
    words = list(dict.fromkeys(items))
    if most is not None and len(words) > most:
        shown = words[: most - 1]
        words = [*shown, f"{len(words) - most + 1} more"]
    if not words:
        return ""
    leading, last = ", ".join(words[:-1]), words[-1]
    if leading and last:
        return f"{leading} and {last}"
    return leading or last
