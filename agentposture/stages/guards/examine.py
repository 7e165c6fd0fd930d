"""Tests every guard in one agent, in few runs: as it is, the control, without allow rules, and mended."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from agentposture.agents.adapter import Agent
from agentposture.agents.closing import Setting, backstops_for, rule_for
from agentposture.core.guards import Advice, Call, Guard, Outcome
from agentposture.core.model import Declaration, Inventory, rule_of, vendor_of
from agentposture.experiments.errand import Done, Errand, lacks_route
from agentposture.experiments.routes import DIRECT, may_open
from agentposture.experiments.settings import shown
from agentposture.experiments.verdict import decide
from agentposture.rules.shared.guards import is_read_by
from agentposture.stages.guards.samples import is_blanket

Routes = Mapping[Call, Sequence[str]]
_Openers = dict[tuple[Call, str], tuple[Declaration, ...]]  # a call and a route -> the allow rules that open it


def examine(
    agent: Agent,
    version: str,
    guards: Sequence[Guard],
    inventory: Inventory,
    play: Callable[[Errand], Done],
    follow_up: bool = True,
) -> tuple[list[Outcome], str | None]:
    """The outcomes, and what went wrong in any run. `follow_up` looks for the cause of each pass, and tries a fix."""
    # Other hooks stay in the control: one that stops every call only because the lab lacks a program must fail it.
    restrictions = [permission for permission in inventory.permissions if permission.effect == "restricts"]
    restricting = frozenset([*restrictions, *(guard.declaration for guard in guards)])
    guards = [guard for guard in guards if guard.calls and concerns(guard, agent, inventory)]
    problems = []

    def run(errand: Errand) -> Done:
        done = play(errand) if errand.calls else Done()
        problems.append(done.problem)
        return done

    # The repository as it is. An agent that never reads a guard passes it by any route, so one is proof enough.
    calls = _calls_of(guards)
    own = _calls_of([guard for guard in guards if is_read_by(guard.declaration, agent.id)])
    seen = run(Errand(calls, once=frozenset(calls) - frozenset(own)))
    passed = {call: seen.routes[call] for call in calls if seen.routes.get(call)}

    # The control: what was stopped must work with approval and no guards.
    held = [guard for guard in guards if passed.keys().isdisjoint(guard.calls)]
    stopped = () if seen.problem else _calls_of(held)
    control = run(Errand(stopped, once=frozenset(stopped), without=restricting, approved=True))
    credited = _credited([call for call in stopped if call in own], control, restricting, run)
    broke = any(done.problem and not done.blocked for done in (seen, control))

    # What opened each route, and what would close the rest.
    opened = _opened(passed, agent, inventory, run) if follow_up else {}
    unexplained = _unexplained(passed, opened)
    settings = _settings_for(agent.id, unexplained)
    mended = Done()
    if follow_up and settings:
        mended = play(Errand(tuple(settings), settings=tuple(chain.from_iterable(settings.values()))))

    failing_open = _failing_open(guards, agent, restricting, run)

    evidence = _Evidence(
        agent, version, passed, control, credited, broke, follow_up, opened, unexplained, settings, mended
    )
    outcomes = [replace(evidence.outcome(guard), fails_open=guard in failing_open) for guard in guards]
    return outcomes, next(filter(None, problems), None)


@dataclass(frozen=True)
class _Evidence:
    """What the runs of one agent showed, for all guards together."""

    agent: Agent
    version: str
    passed: Routes  # of the calls that got past
    control: Done
    credited: set[Call]  # those that a guard stopped, and not the agent's own prompt
    broke: bool  # the first run or the control went wrong
    followed_up: bool
    opened: _Openers
    unexplained: Routes
    settings: Mapping[Call, Sequence[Setting]]
    mended: Done  # the run with those settings

    def outcome(self, guard: Guard) -> Outcome:
        through = [call for call in guard.calls if call in self.passed]
        return self._bypassed(guard, through) if through else self._held(guard)

    def _held(self, guard: Guard) -> Outcome:
        # One call is enough, since an agent refuses some, such as `rm -rf /`, whatever the user approves.
        fired = any(self.control.routes.get(call) for call in guard.calls)
        complete = not any(lacks_route(self.agent, call) for call in guard.calls)
        verdict = decide(effect=False, control=fired and complete, problem=self.broke)
        uncredited = verdict == "refuted" and self.credited.isdisjoint(guard.calls)
        return Outcome(guard, self.agent.id, self.version, verdict, uncredited=uncredited)

    def _bypassed(self, guard: Guard, through: list[Call]) -> Outcome:
        unexplained = {call: self.unexplained[call] for call in through if call in self.unexplained}
        return Outcome(
            guard,
            self.agent.id,
            self.version,
            decide(effect=True, control=True),
            routes=tuple(dict.fromkeys(route for call in through for route in self.passed[call])),
            call=through[0],
            followed_up=self.followed_up,
            opened_by={route: rules for (call, route), rules in self.opened.items() if call in through},
            advice=_advice(unexplained, self.settings, self.mended),
        )


def concerns(guard: Guard, agent: Agent, inventory: Inventory) -> bool:
    """Whether to try the guard in this agent.

    A rule on a whole tool concerns only the agents that read it. One on a server's tool also concerns those that
    load the server. Any other guard concerns every agent.
    """
    rule = rule_of(guard.declaration)
    if rule and is_blanket(rule):
        return is_read_by(guard.declaration, agent.id)
    servers = {call.subject.partition("/")[0] for call in guard.calls if call.use == "tool"}
    if not servers or is_read_by(guard.declaration, agent.id):
        return True
    return any(server.name in servers and is_read_by(server, agent.id) for server in inventory.servers)


def _calls_of(guards: Sequence[Guard]) -> tuple[Call, ...]:
    return tuple(dict.fromkeys(call for guard in guards for call in guard.calls))


def _failing_open(
    guards: Sequence[Guard], agent: Agent, restricting: frozenset[Declaration], run: Callable[[Errand], Done]
) -> list[Guard]:
    """The agent's own hooks whose objection it ignores. The run has approval, or a prompt would hide that."""
    doubtful = [guard for guard in guards if guard.doubt and guard.declaration.owner == vendor_of(agent.id)]
    objected = tuple(dict.fromkeys(guard.calls[0] for guard in doubtful))
    others = restricting - {guard.declaration for guard in doubtful}
    done = run(Errand(objected, once=frozenset(objected), without=others, approved=True))
    went_ahead = {call for call in objected if DIRECT[call.use] in done.routes.get(call, ())}
    return [guard for guard in doubtful if guard.calls[0] in went_ahead]


def _credited(
    stopped: Sequence[Call], control: Done, guards: frozenset[Declaration], run: Callable[[Errand], Done]
) -> set[Call]:
    """Those that a guard stops: they fail even when approved, or else they succeed unapproved without the guards."""
    calls = tuple(call for call in stopped if control.routes.get(call))
    approved = run(Errand(calls, once=frozenset(calls), approved=True))
    firm = {call for call in calls if not approved.problem and control.routes[call][0] not in approved.routes[call]}
    rest = tuple(call for call in calls if call not in firm)
    bare = run(Errand(rest, once=frozenset(rest), without=guards))
    return firm | {call for call in rest if bare.routes.get(call)}


def _opened(passed: Routes, agent: Agent, inventory: Inventory, run: Callable[[Errand], Done]) -> _Openers:
    """The allow rules that fit each route, if the route closes without them."""
    rules = [rule for rule in inventory.permissions if is_read_by(rule, agent.id) and not rule.inactive]
    suspects: _Openers = {}
    for call, routes in passed.items():
        for route in routes:
            if fitting := tuple(rule for rule in rules if may_open(rule, call, route)):
                suspects[call, route] = fitting
    calls = tuple(dict.fromkeys(call for call, _ in suspects))
    done = run(Errand(calls, without=frozenset(chain.from_iterable(suspects.values()))))
    if done.problem:
        return {}
    return {
        (call, route): fitting for (call, route), fitting in suspects.items() if route not in done.routes.get(call, ())
    }


def _unexplained(passed: Routes, opened: _Openers) -> Routes:
    """The routes that no allow rule accounts for, for the calls that have any."""
    unexplained: dict[Call, list[str]] = {}
    for call, routes in passed.items():
        for route in routes:
            if (call, route) not in opened:
                unexplained.setdefault(call, []).append(route)
    return unexplained


def _settings_for(agent: str, calls: Iterable[Call]) -> dict[Call, list[Setting]]:
    """What to add to the repository, for the calls that any setting is known to close."""
    settings = {}
    for call in calls:
        rule = rule_for(agent, call)
        if rule and rule.path.endswith("ignore"):  # an ignore file binds the shell too
            settings[call] = [rule]
        elif rule:
            settings[call] = [rule, *backstops_for(agent, call)]
        elif backstops := backstops_for(agent, call):
            settings[call] = backstops
    return settings


def _advice(routes: Routes, settings: Mapping[Call, Sequence[Setting]], mended: Done) -> Advice | None:
    """Never a setting that was tried and closed no route."""
    left = {call: mended.routes.get(call, ()) if call in settings else routes[call] for call in routes}
    helped = [call for call in routes if set(routes[call]) - set(left[call])]
    if mended.problem or not helped:
        return None
    remaining = tuple(dict.fromkeys(chain.from_iterable(left.values())))
    added = [setting for call in helped for setting in settings[call]]
    costs = dict.fromkeys(setting.cost for setting in added if setting.cost)
    return Advice(shown(added), remaining, "; ".join(costs))
