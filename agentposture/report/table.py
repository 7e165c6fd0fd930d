"""A table as the terminal, Markdown and HTML all take it. Each of them has one function that draws any."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Cell(NamedTuple):
    """Its texts may be the repository's own, and are not yet escaped."""

    text: str = ""
    # `prose` quotes between backticks. A `word` is a short result, and a `mark` is a sign for its tone.
    form: Literal["prose", "code", "word", "mark"] = "prose"
    tone: str = ""  # a level, a verdict or a kind of evidence, for the format to colour
    subject: str = ""  # what the text is about, shown as code before it
    notes: Sequence[str] = ()  # quieter lines below it
    command: str = ""  # to paste, so it is never wrapped


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # a row of one cell heads those below it
    captions: Sequence[str] = ()
    empty: str = ""  # what to say if it has no rows; without that it is left out
    limit: int | None = 20  # rows for the terminal


def code(text: str) -> Cell:
    return Cell(text, "code")


def word(text: str, tone: str = "") -> Cell:
    return Cell(text, "word", tone)


def rank_in(order: Sequence[str], value: str) -> int:
    """Its place in `order`. A value that only a later version knows comes last."""
    return order.index(value) if value in order else len(order)
