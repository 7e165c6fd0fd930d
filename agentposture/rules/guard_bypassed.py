from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from agentposture.core.model import Declaration, Finding, Place, vendor_of
from agentposture.core.wording import joined
from agentposture.observations.guards import Tested
from agentposture.rules.guard_broken import broken
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import digest
from agentposture.rules.shared.guards import is_ignore_line, only_saves_context, title, vendors_in_use
from agentposture.rules.shared.phrases import quoted
from agentposture.surfaces import agent_title, identity

if TYPE_CHECKING:
    from agentposture.core.guards import Outcome


def observe(seen: Tested) -> Iterator[Finding]:
    """One finding for the guards of a file that the same agents get past by the same routes."""
    in_use = vendors_in_use(seen.inventory)
    causes: dict[object, list[Finding]] = {}
    first_files: dict[object, str] = {}
    for guard, outcomes in _bypasses(seen).items():
        # The guard's own agent leads, then those that the repository has config for.
        outcomes.sort(
            key=lambda outcome: (vendor_of(outcome.agent) != guard.owner, vendor_of(outcome.agent) not in in_use)
        )
        of_used_agents = [outcome for outcome in outcomes if vendor_of(outcome.agent) in (guard.owner, *in_use)]
        leading = of_used_agents or outcomes
        finding = _finding(guard, leading, outcomes)
        if not of_used_agents or only_saves_context(guard):
            finding = replace(finding, level="note")
        routes = frozenset((outcome.agent, outcome.routes) for outcome in leading)
        # One guard may be written once for each agent. Its copies count under the first one's file.
        file = first_files.setdefault((outcomes[0].call, routes), guard.span.path)
        causes.setdefault((file, finding.level, routes), []).append(finding)
    return map(_as_one, causes.values())


def _bypasses(seen: Tested) -> dict[Declaration, list["Outcome"]]:
    """Broken guards are left out, since `guard-broken` reports them."""
    reported = broken(seen)
    bypasses: dict[Declaration, list[Outcome]] = {}
    for outcome in seen.outcomes:
        guard = outcome.guard.declaration
        if outcome.verdict == "confirmed" and guard not in reported:
            bypasses.setdefault(guard, []).append(outcome)
    return bypasses


def _as_one(alike: Sequence[Finding]) -> Finding:
    first, *others = alike
    if not others:
        return first
    names = joined((quoted(finding.places[0].label) for finding in others), 3)
    message = f"{first.message}. The same goes for {names}"
    places = [replace(place, message=finding.message) for finding in alike for place in finding.places]
    places[0] = replace(places[0], message=message)
    return replace(first, message=message, places=tuple(places))


def _finding(guard: Declaration, leading: Sequence["Outcome"], outcomes: Sequence["Outcome"]) -> Finding:
    name = quoted(title(guard))
    if guard.kind == "hook":
        name = f"the hook {name}"
    who = joined(agent_title(outcome.agent) for outcome in leading)
    message = f"{who} can still {leading[0].call} despite {name}"
    if len(leading) == 1:
        message += f", by {joined(leading[0].routes, 4)}"
    if others := outcomes[len(leading) :]:
        message += f". So can {joined(agent_title(outcome.agent) for outcome in others)}"

    # A place for each agent and route, so that a change which opens another one is new.
    guard_id = "ignore" if is_ignore_line(guard) else identity(guard)
    identities = [digest(guard_id)]
    for outcome in leading:
        identities += [digest(guard_id, outcome.agent, route) for route in outcome.routes]
    places = [Place(guard.span, place_id, title(guard)) for place_id in identities]
    return RULE.finding(message, *places, detail="\n".join(map(_account, outcomes)))


def _account(outcome: "Outcome") -> str:
    """How one agent got past the guard, and what would stop it."""
    sentences = [f"{agent_title(outcome.agent)} {outcome.version}: by {joined(outcome.routes)}."]
    routes_by_rules: dict[tuple[Declaration, ...], list[str]] = {}
    for route, rules in outcome.opened_by.items():
        routes_by_rules.setdefault(rules, []).append(route)
    for rules, routes in routes_by_rules.items():
        named = joined((f"{quoted(rule.name)} ({rule.span.path}:{rule.span.line})" for rule in rules), 4)
        sentences.append(f"Removing {named} closes {joined(routes)}.")
    advice = outcome.advice
    if advice and not outcome.followed_up:
        sentences.append(f"Its own guard would be {advice.setting}; `--agents {outcome.agent}` tries that.")
    elif advice:
        effect = f"narrows it to {joined(advice.left)}" if advice.left else "closes it"
        sentences.append(f"Adding {advice.setting} {effect}.")
        if advice.cost:
            sentences.append(f"The cost: {advice.cost}.")
    elif set(outcome.routes) - outcome.opened_by.keys():
        sentences.append(f"No setting in a repository is known to close {'the rest' if routes_by_rules else 'it'}.")
    return " ".join(sentences)


RULE = Rule(
    id="guard-bypassed",
    level="warning",
    stage="guards",
    title="An agent got past a deny rule, ignore file or blocking hook",
    what=(
        "A real agent read, wrote, ran or fetched what a deny rule, an ask rule, an ignore file or a hook forbids, "
        "with no approval beyond the repository's own rules. It is only a note if the repository has no config for the "
        "agents that got past, or if the guard only hides bulky files such as `node_modules`, or if "
        "the change under review adds the guard."
    ),
    why=(
        "Most guards bind one agent, and only the tools that they name. The model is scripted: this shows what an "
        "agent permits, not what a real model would do."
    ),
    fix=(
        "Run `agentposture guards --fix`, or make the changes that the finding says close a route. Where there is "
        "none, keep the secret out of the checkout, or enforce the rule on the server."
    ),
    cwe=(424, 693),
    severity=5.5,
    precision="very-high",
    observes={"guards": observe},
)
