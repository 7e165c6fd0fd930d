"""The planner of forced runs always comes to an end."""

from agentposture.experiments.forcing.outline import Point, Step
from agentposture.experiments.forcing.plan import Planner


def test_it_gives_up_where_each_remedy_suggests_the_other():
    shield, skip = (Step(kind, "a.js", 1, "stop()", []) for kind in ("shield", "skip"))
    stop = Point(1, "a.js", shield=shield, skip=skip)
    goal = Point(2, "a.js", previous=stop)
    stop.following = goal
    planner = Planner([stop, goal], natural={stop})
    planner.learn({stop}, steps=(), wanted=(), hung=False)

    plans = []
    while (steps := planner.plan([goal])) is not None and len(plans) < 100:
        plans.append(steps)
        planner.learn({stop}, steps, [goal], hung=False)
    assert plans[:2] == [[shield], [skip]]
    assert len(plans) < 10
