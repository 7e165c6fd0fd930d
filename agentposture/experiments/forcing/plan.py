"""Chooses what to force next, from what the runs so far have reached.

It forces as little as it can. A condition is forced only on the way to a point that is wanted, and an early exit is
passed only once it was seen to be in the way.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from agentposture.experiments.forcing.outline import Edit, Point, Step

_TRIES = 4  # for one point, that taught nothing
_CALLERS = 2  # that are tried, before a function is called directly


class Planner:
    """`natural` holds the points that run when nothing is forced, with the input that the forced runs get."""

    def __init__(self, points: Iterable[Point], natural: Collection[Point]) -> None:
        self._natural = natural
        self._stops: dict[Point, Step | None] = {}  # statements after which the next did not run, with the remedy
        self._failures: Counter[Point] = Counter()
        self._routes: dict[Point, list[Step]] = {}  # of the plan under way
        self._tried: dict[Point, list[list[Step] | None]] = {}  # the routes that did not lead there
        self._mentions: dict[str, list[Point]] = {}
        for point in points:
            for word in point.words:
                self._mentions.setdefault(word, []).append(point)

    def plan(self, wanted: Iterable[Point]) -> list[Step] | None:
        """Steps towards as many of them as fit in one run. None once there is nothing more to try."""
        self._routes = {}
        edits: dict[tuple[str, tuple[int, int, int]], Edit] = {}
        for point in sorted(wanted, key=lambda point: self._failures[point]):
            failures = self._failures[point]
            if failures >= _TRIES:
                continue
            route = self._route(point, failures)
            if route is None:
                continue
            if any(failures > self._failures[planned] for planned in self._routes):
                break  # a point that failed in a shared run gets a later one, with fewer others
            its_edits = {(step.path, edit.place): edit for step in route for edit in step.edits}
            if all(edits.get(place, edit) == edit for place, edit in its_edits.items()):
                edits |= its_edits
                self._routes[point] = route
        if not self._routes:
            return None
        return list(dict.fromkeys(step for route in self._routes.values() for step in route))

    def learn(self, started: Collection[Point], steps: Collection[Step], wanted: Iterable[Point], hung: bool) -> None:
        """From one run, in which these points started. What `hung` in a statement needs more than a shield."""
        for point in started:
            following = point.following
            if following and following not in started and following.skip not in steps:
                self._stops[point] = point.skip if hung or point.shield in steps else point.shield
        for point in wanted:
            if point not in self._routes:
                continue
            # Two routes can each suggest the other, so only one that was never tried is progress.
            tried = self._tried.setdefault(point, [])
            tried.append(self._routes[point])
            if self._route(point, self._failures[point]) in tried:
                self._failures[point] += 1

    def unnatural(self, points: Iterable[Point]) -> list[Point]:
        return [point for point in points if point not in self._natural]

    def distance(self, wanted: Iterable[Point]) -> int:
        """How many steps they need, in all."""
        return sum(len(self._route(point, 0) or ()) for point in wanted)

    def is_precaution(self, step: Step) -> bool:
        """Whether it only keeps a forced branch from ending the run, which no real run would go on after."""
        return step.kind == "shield" and step not in self._stops.values()

    def obstacle(self, point: Point) -> Step | None:
        """The first thing in its way."""
        route = self._route(point, _CALLERS) or []
        return next((step for step in route if not self.is_precaution(step)), None)

    def _route(self, goal: Point, failures: int, inside: Sequence[Point] = ()) -> list[Step] | None:
        """From the script's start to the goal. None if it is in a file that nothing is known to load.

        It walks backwards: to the statement before, to a caller, or to the enclosing statement. Each failure moves
        on to the next caller. `inside` holds the functions on the way, so that recursion ends.
        """
        steps: list[Step] = []
        point: Point | None = goal
        while point and point not in self._natural:
            if point.previous:
                point = point.previous
                if remedy := self._stops.get(point):
                    steps.append(remedy)
                continue
            if point.name and point not in inside:
                for caller in self._callers(point)[failures:_CALLERS]:
                    if (route := self._route(caller, 0, (*inside, point))) is not None:
                        return route + steps[::-1]
            if point.parent is None:
                return None
            steps += self._entering(point, point.parent)
            point = point.parent
        return steps[::-1]

    def _entering(self, point: Point, parent: Point) -> Iterator[Step]:
        if point.entry:
            if point.entry.kind == "enter" and parent.branches and parent.shield:
                yield parent.shield
            yield point.entry

    def _callers(self, first: Point) -> list[Point]:
        return [point for point in self._mentions.get(first.name, ()) if point not in self._natural]


def contradict(steps: Iterable[Step]) -> bool:
    """Whether they take one thing to be equal to two."""
    claims = {step.claim for step in steps if step.claim}
    return len(claims) > len(dict(claims))
