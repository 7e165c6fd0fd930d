"""Reads from a traced run which of a rewritten script's points ran."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from agentposture.experiments.command import Run
from agentposture.experiments.forcing.outline import MARKS, Point
from agentposture.lab.layout import plain

# As in `ran-7`, or `broke-7-` and an error's text in hex.
_MARK = re.compile(rf"{re.escape(MARKS)}/(ran|done|broke|hollow)-(\d{{1,9}})(?:-((?:[0-9a-f]{{2}})*))?")


@dataclass
class Marks:
    started: set[Point] = field(default_factory=set)
    broke: dict[Point, str] = field(default_factory=dict)  # each time that it ran, with this error
    hollow: set[Point] = field(default_factory=set)  # it called a made-up value, in place of the real one
    missing: set[str] = field(default_factory=set)  # the files for want of which a point broke
    hung: bool = False

    @property
    def ran(self) -> set[Point]:
        return self.started - self.broke.keys()


def marks_in(run: Run, points: Mapping[int, Point]) -> Marks:
    marks = Marks(hung=run.ended.timed_out)
    done = set()
    last_missing = ""  # the latest file that was not found, which an error that follows may be about
    for call in run.calls:
        if call.error == "ENOENT" and call.action in ("read", "write"):
            last_missing = call.target
        mark = _MARK.fullmatch(call.target)
        if not mark:
            continue
        kind, number, error_in_hex = mark.groups("")
        point = points.get(int(number))
        if not point:
            continue
        if kind == "ran":
            marks.started.add(point)
            last_missing = ""
        elif kind == "done":
            done.add(point)
        elif kind == "hollow":
            marks.hollow.add(point)
        else:
            error = plain(bytes.fromhex(error_in_hex).decode(errors="replace"))
            marks.broke[point] = error
            if last_missing and re.search("FileNotFoundError|ENOENT", error):
                marks.missing.add(last_missing)
    marks.broke = {point: error for point, error in marks.broke.items() if point not in done}
    return marks
