"""Path patterns, as in `.gitignore` but without negation."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern matches `path` or a folder that holds it.

    `*` stays within one name and `**` spans any number. A pattern with no slash, except at its end, matches at
    any depth; any other starts at the root.
    """
    return any(_matches(path.split("/"), pattern) for pattern in patterns)


def ignores(path: str, lines: Iterable[str]) -> bool:
    """By the lines of a `.gitignore`, of which the last that matches decides."""
    ignored = False
    for line in map(str.strip, lines):
        if not line.startswith("#") and _matches(path.split("/"), line.removeprefix("!")):
            ignored = not line.startswith("!")
    return ignored


def rebased(pattern: str, folder: str) -> str:
    """A pattern that was written in `folder` (empty, or ending in a slash), as seen from the root."""
    if not folder:
        return pattern
    literal = "".join(f"[{character}]" if character in "*?[" else character for character in folder)
    return literal + "/".join(_parts(pattern))


def _parts(pattern: str) -> list[str]:
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    starts_at_root = "/" in pattern.rstrip("/")
    return parts if starts_at_root else ["**", *parts]


def _matches(names: list[str], pattern: str) -> bool:
    reached = {0}  # how many names the parts so far can have consumed; a set, so nothing backtracks
    for part in _parts(pattern):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(names) and fnmatchcase(names[count], part)}
        if not reached:
            return False
    return bool(pattern)
