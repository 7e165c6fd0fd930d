"""Path patterns, as in `.gitignore`."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern matches `path` or a folder that holds it.

    `*` stays within one name and `**` spans any number. A pattern with no slash, except at its end, matches at
    any depth; any other starts at the root.
    """
    return any(_depths_matched(path.split("/"), pattern) for pattern in patterns)


def ignores(path: str, gitignores: Mapping[str, Sequence[str]]) -> bool:
    """Whether git ignores a file. `gitignores` has the lines of each folder's `.gitignore`; the root's folder is ""."""
    names = path.split("/")
    is_ignored: dict[int, bool] = {}  # of the file and each of its folders, by how many names lead to it
    for start in range(len(names)):
        # The last line that matches decides, and a deeper file's lines come later.
        for line in gitignores.get("/".join(names[:start]), ()):
            for depth in _depths_for_line(names[start:], line):
                is_ignored[start + depth] = not line.startswith("!")
    # Git never looks into an ignored folder, so no line brings back what is in one.
    return any(is_ignored.values())


def _depths_for_line(names: list[str], line: str) -> set[int]:
    """Each number of leading `names` that a line of a `.gitignore` is about. The last name is a file's."""
    if line.startswith("#"):
        return set()
    pattern = line.rstrip().removeprefix("!")
    if pattern.endswith("/**"):  # all that is in a folder, but not the folder
        pattern += "/*"
    depths = _depths_matched(names, pattern)
    depths.discard(0)  # the folder of the `.gitignore` itself
    if pattern.endswith("/"):  # only folders
        depths.discard(len(names))
    return depths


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


def _depths_matched(names: list[str], pattern: str) -> set[int]:
    """Each number of leading `names` that the pattern matches."""
    if not pattern:
        return set()
    reached = {0}  # how many names the parts so far can have consumed; a set, so nothing backtracks
    for part in _parts(pattern):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(names) and fnmatchcase(names[count], part)}
        if not reached:
            break
    return reached
