"""A script as points that may or may not run, the steps that force a way to each, and the one rewriter."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentposture.lab.layout import OWN_FILES

MARKS = f"{OWN_FILES}/state"  # a rewritten script looks under this for `ran-7`, and the tracer sees that
IS_FORCED = "\0forced\0"  # in an edit's text: 1 in a forced run, and otherwise 0


class Edit(NamedTuple):
    """Text to put around a stretch of the script. Of two edits on one stretch, the lower layer is the outer one."""

    start: int
    end: int
    layer: int
    before: str
    after: str = ""
    replaces: bool = False

    @property
    def place(self) -> tuple[int, int, int]:
        return self.start, self.end, self.layer


@dataclass(eq=False)
class Step:
    """One thing that can be forced. Its edits take the place of those that are there for counting.

    `enter` goes into a branch, a loop or a handler. `shield` lets a statement run but not end the script or leave its
    block. `skip` leaves it out. `call` calls a function.
    """

    kind: Literal["enter", "shield", "skip", "call"]
    path: str
    line: int
    quote: str
    edits: list[Edit]
    fixed: bool = False  # only the command's own arguments decide this, and they are written in its declaration
    filters: bool = False  # it stands in a loop, or a function with parameters, and so may sort one item from another
    claim: tuple[str, str] | None = None  # what it takes to be equal to what, such as `mode` and `"fast"`
    strings: tuple[str, ...] = ()  # those that its condition holds

    @property
    def phrase(self) -> str:
        """Where it takes a run, such as: into `if CI` (hook.py:3)."""
        way = "past" if self.kind in ("shield", "skip") else "into"
        return f"{way} `{self.quote.replace('`', '')}` ({self.path}:{self.line})"


@dataclass(eq=False)
class Point:
    """A statement, a part of one that runs only sometimes, or a script's being loaded."""

    number: int
    path: str
    parent: "Point | None" = None
    previous: "Point | None" = None  # the statement before it in its block
    following: "Point | None" = None
    entry: Step | None = None  # of the first in a block: what leads there from the parent
    name: str = ""  # of the first in a function or a file: what other code calls that
    shield: Step | None = None
    skip: Step | None = None
    branches: bool = False  # it holds other statements
    lines: set[int] = field(default_factory=set)  # those with code of its own, and not of a point inside it
    words: set[str] = field(default_factory=set)  # in that code


@dataclass
class Outline:
    path: str
    source: bytes
    points: list[Point] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # for counting
    strings: list[str] = field(default_factory=list)

    @property
    def loading(self) -> Point:
        """The point that runs when the script is loaded."""
        return self.points[0]

    @property
    def lines(self) -> set[int]:
        return {line for point in self.points for line in point.lines}

    def rewritten(self, steps: Iterable[Step], forced: bool) -> bytes:
        edits = {edit.place: edit for edit in self.edits}
        for step in steps:
            if step.path == self.path:
                edits |= {edit.place: edit for edit in step.edits}
        pieces, done = [], 0
        for position, text, resumes in _insertions(edits.values()):
            if position >= done:  # otherwise it lies in a stretch that was replaced
                pieces += [self.source[done:position], text.replace(IS_FORCED, str(int(forced))).encode()]
                done = resumes
        return b"".join([*pieces, self.source[done:]])


def _insertions(edits: Iterable[Edit]) -> list[tuple[int, str, int]]:
    """Where, what, and where the script goes on. At one position, inner edits close before outer ones open."""
    closing, opening = range(2)
    ordered = []
    for edit in edits:
        resumes = edit.end if edit.replaces else edit.start
        ordered.append(((edit.start, opening, -edit.end, edit.layer), edit.before, resumes))
        if edit.after:
            ordered.append(((edit.end, closing, -edit.start, -edit.layer), edit.after, edit.end))
    return [(order[0], text, resumes) for order, text, resumes in sorted(ordered)]
