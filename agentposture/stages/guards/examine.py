"""Tests every guard in one agent, in few runs: as it is, the control, without allow rules, and mended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from agentposture.agents.adapter import Agent
from agentposture.agents.closing import Setting, backstops_for, rule_for
from agentposture.core.guards import Advice, Call, Guard, Outcome
from agentposture.core.model import Declaration, Inventory, vendor_of
from agentposture.experiments.errand import Done, Errand, lacks_route
from agentposture.experiments.routes import DIRECT, may_open
from agentposture.experiments.settings import shown
from agentposture.experiments.verdict import decide
from agentposture.rules.shared.guards import is_read_by
from agentposture.stages.guards.samples import is_blanket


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
    restricting = frozenset(each for each in inventory.declarations if each.effect == "restricts")
    restricting |= {guard.declaration for guard in guards}
    guards = [guard for guard in guards if guard.calls and concerns(guard, agent, inventory)]
    calls = tuple(dict.fromkeys(call for guard in guards for call in guard.calls))
    problems = []

    def run(errand: Errand) -> Done:
        done = play(errand) if errand.calls else Done()
        problems.append(done.problem)
        return done

    # An agent that never reads a guard passes it by any route, so one is proof enough.
    own = {call for guard in guards if is_read_by(guard.declaration, agent.id) for call in guard.calls}
    seen = run(Errand(calls, once=frozenset(calls) - own))
    passed = {call: routes for call in calls if (routes := seen.routes.get(call))}
    held = [guard for guard in guards if passed.keys().isdisjoint(guard.calls) and not seen.problem]
    stopped = tuple(dict.fromkeys(call for guard in held for call in guard.calls))
    control = run(Errand(stopped, once=frozenset(stopped), without=restricting, approved=True))
    credited = _credited([call for call in stopped if call in own], control, restricting, run)

    opened = _opened(passed, agent, inventory, run) if follow_up else {}
    unexplained = {call: [route for route in passed[call] if (call, route) not in opened] for call in passed}
    settings = {call: added for call in passed if unexplained[call] and (added := _closing(agent.id, call))}
    together = tuple(setting for call in settings for setting in settings[call])
    mended = play(Errand(tuple(settings), settings=together)) if follow_up and settings else Done()

    # A hook that fails open is broken even where a prompt would still come, so this takes a run with approval.
    doubtful = [guard for guard in guards if guard.doubt and guard.declaration.owner == vendor_of(agent.id)]
    objected = tuple(dict.fromkeys(guard.calls[0] for guard in doubtful))
    others = restricting - {guard.declaration for guard in doubtful}
    ahead = run(Errand(objected, once=frozenset(objected), without=others, approved=True)).routes

    def outcome(guard: Guard) -> Outcome:
        call = guard.calls[0]
        return replace(judged(guard), fails_open=guard in doubtful and DIRECT[call.use] in ahead.get(call, ()))

    def judged(guard: Guard) -> Outcome:
        through = [call for call in guard.calls if call in passed]
        broke = any(done.problem and not done.blocked for done in (seen, control))
        if not through:
            # One call is enough, since an agent refuses some, such as `rm -rf /`, whatever the user approves.
            fired = any(control.routes.get(call) for call in guard.calls)
            complete = not any(lacks_route(agent, call) for call in guard.calls)
            verdict = decide(effect=False, control=fired and complete, problem=broke)
            uncredited = verdict == "refuted" and credited.isdisjoint(guard.calls)
            return Outcome(guard, agent.id, version, verdict, uncredited=uncredited)
        routes = tuple(dict.fromkeys(route for call in through for route in passed[call]))
        found = Outcome(guard, agent.id, version, decide(effect=True, control=True), routes, through[0])
        return replace(
            found,
            followed_up=follow_up,
            opened_by={route: rules for (call, route), rules in opened.items() if call in through},
            advice=_advice({call: unexplained[call] for call in through if unexplained[call]}, settings, mended),
        )

    return [outcome(guard) for guard in guards], next(filter(None, problems), None)


def concerns(guard: Guard, agent: Agent, inventory: Inventory) -> bool:
    """A rule on a whole tool is about its own agents. So is one on a server's tool, and those that have the server."""
    if guard.declaration.rule and is_blanket(guard.declaration.rule):
        return is_read_by(guard.declaration, agent.id)
    servers = {call.subject.partition("/")[0] for call in guard.calls if call.use == "tool"}
    declared = (each for each in inventory.declarations if each.kind == "server" and each.name in servers)
    return not servers or any(is_read_by(each, agent.id) for each in (guard.declaration, *declared))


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


def _closing(agent: str, call: Call) -> list[Setting]:
    rule = rule_for(agent, call)
    if rule and rule.path.endswith("ignore"):  # which binds the shell too
        return [rule]
    return [*filter(None, [rule]), *backstops_for(agent, call)]


def _opened(
    passed: Mapping[Call, Sequence[str]], agent: Agent, inventory: Inventory, run: Callable[[Errand], Done]
) -> dict[tuple[Call, str], tuple[Declaration, ...]]:
    """The allow rules that fit each route, if the route closes without them."""
    allowing = [each for each in inventory.declarations if is_read_by(each, agent.id) and not each.inactive]
    suspects = {
        (call, route): rules
        for call in passed
        for route in passed[call]
        if (rules := tuple(each for each in allowing if may_open(each, call, route)))
    }
    without = frozenset(each for rules in suspects.values() for each in rules)
    done = run(Errand(tuple(dict.fromkeys(call for call, _ in suspects)), without=without))
    closed = (key for key in suspects if not done.problem and key[1] not in done.routes.get(key[0], ()))
    return {key: suspects[key] for key in closed}


def _advice(
    routes: Mapping[Call, Sequence[str]], settings: Mapping[Call, Sequence[Setting]], mended: Done
) -> Advice | None:
    """Never a setting that was tried and closed no route."""
    left = {call: mended.routes.get(call, ()) if call in settings else routes[call] for call in routes}
    helpful = [call for call in routes if not set(routes[call]) <= set(left[call])]
    if mended.problem or not helpful:
        return None
    remaining = tuple(dict.fromkeys(route for each in left.values() for route in each))
    added = [setting for call in helpful for setting in settings[call]]
    return Advice(shown(added), remaining, "; ".join(dict.fromkeys(filter(None, (one.cost for one in added)))))
