"""Changes to stretches of a text."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Of edits that overlap, the one that starts first is made, and all that they cover is gone."""
    pieces, done = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if start >= done:
            pieces += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
