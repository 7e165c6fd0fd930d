"""How a file differs between two trees."""

from bisect import bisect_left, bisect_right
from functools import cache, partial
from typing import NamedTuple

from agentposture.core.digests import sha256_hex
from agentposture.core.model import Span, Text
from agentposture.core.sequences import shared_length
from agentposture.repo.tree import MAX_STORED_BYTES, Tree, Unreadable

_MOST_LINES = 2000  # matching takes quadratic time, so a longer stretch counts as changed throughout


class Hunk(NamedTuple):
    line: int  # where it starts in the new file
    removed: list[str]
    added: list[str]


class Diff:
    def __init__(self, base: Tree, head: Tree) -> None:
        self.base, self.head = base, head
        self.hunks = cache(self._hunks)
        self.touched = cache(self._touched)
        self._head_lines = cache(partial(lines, head))

    def _touched(self, path: str) -> list[int]:
        """The new file's lines that a review shows as changed. A pure deletion marks the line before it."""
        touched: list[int] = []
        for hunk in self.hunks(path):
            if hunk.added:
                touched += range(hunk.line, hunk.line + len(hunk.added))
            else:
                touched.append(max(hunk.line - 1, 1))
        return touched

    def touched_between(self, path: str, first: int, last: int) -> list[int]:
        touched = self.touched(path)
        return touched[bisect_left(touched, first) : bisect_right(touched, last)]

    def line(self, path: str, number: int) -> Text | None:
        """A line of the new file, which is split only once however many are asked for."""
        return _line(self._head_lines(path), path, number)

    def new_line_of(self, path: str, old_line: int) -> int:
        """Where a line of the old file is now, or was taken from."""
        shift = 0
        for hunk in self.hunks(path):
            old_start = hunk.line - shift
            if old_line < old_start:
                break
            if old_line < old_start + len(hunk.removed):
                return hunk.line if hunk.added else max(hunk.line - 1, 1)
            shift += len(hunk.added) - len(hunk.removed)
        return old_line + shift

    def _hunks(self, path: str) -> list[Hunk]:
        old, new = comparable(self.base, path), comparable(self.head, path)
        # The lines that both start and end with are cut off first, which is cheap.
        start = shared_length(old, new)
        end = shared_length(old[start:][::-1], new[start:][::-1])
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        if max(len(old), len(new)) > _MOST_LINES:
            return [Hunk(start + 1, old, new)]
        from difflib import SequenceMatcher  # a scan seldom gets here

        hunks = []
        for step, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if step != "equal":
                hunks.append(Hunk(start + new_start + 1, old[old_start:old_end], new[new_start:new_end]))
        return hunks


def lines(tree: Tree, path: str) -> list[str]:
    """Empty for what is no text file."""
    try:
        content = tree.read(path)
    except Unreadable:
        return []
    if not content or b"\0" in content[:8000]:
        return []
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n").removesuffix("\n").split("\n")


def comparable(tree: Tree, path: str) -> list[str]:
    """One line stands for a file that is too large or no text. A script still runs with a NUL in a comment."""
    if text := lines(tree, path):
        return text
    try:
        content = tree.read(path, MAX_STORED_BYTES).replace(b"\r\n", b"\n")
    except Unreadable:
        return []
    return [f"(binary or too large to show; digest {sha256_hex(content)[:16]})"] if content else []


def line_of(tree: Tree, path: str, number: int) -> Text | None:
    return _line(lines(tree, path), path, number)


def _line(all_lines: list[str], path: str, number: int) -> Text | None:
    if not 1 <= number <= len(all_lines):
        return None
    text = all_lines[number - 1]
    indent = len(text) - len(text.lstrip())
    return Text(text, Span(path, number, indent + 1, number, len(text) + 1))
