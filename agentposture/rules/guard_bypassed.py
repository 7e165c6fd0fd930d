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
    """One for the guards of a file that the same agents get past alike. A broken guard has its own finding."""
    reported = broken(seen)
    in_use = vendors_in_use(seen.inventory)
    passed: dict[Declaration, list[Outcome]] = {}
    for each in seen.outcomes:
        if each.verdict == "confirmed" and each.guard.declaration not in reported:
            passed.setdefault(each.guard.declaration, []).append(each)
    causes: dict[object, list[Finding]] = {}
    files: dict[object, str] = {}
    for guard, outcomes in passed.items():
        outcomes.sort(key=lambda each: (vendor_of(each.agent) != guard.owner, vendor_of(each.agent) not in in_use))
        used = [each for each in outcomes if vendor_of(each.agent) in (guard.owner, *in_use)]
        finding = _finding(guard, used or outcomes, outcomes)
        if not used or only_saves_context(guard):
            finding = replace(finding, level="note")
        routes = frozenset((outcome.agent, outcome.routes) for outcome in used or outcomes)
        # One guard may be written once for each agent.
        file = files.setdefault((outcomes[0].call, routes), guard.span.path)
        causes.setdefault((file, finding.level, routes), []).append(finding)
    return map(_as_one, causes.values())


def _as_one(alike: Sequence[Finding]) -> Finding:
    first = alike[0]
    if len(alike) == 1:
        return first
    more = f". The same goes for {joined((quoted(finding.places[0].label) for finding in alike[1:]), 3)}"
    places = [replace(place, message=finding.message) for finding in alike for place in finding.places]
    places[0] = replace(places[0], message=first.message + more)
    return replace(first, message=first.message + more, places=tuple(places))


def _finding(guard: Declaration, leading: Sequence["Outcome"], outcomes: Sequence["Outcome"]) -> Finding:
    first, name = leading[0], quoted(title(guard))
    who = joined(agent_title(each.agent) for each in leading)
    how = f", by {joined(first.routes, 4)}" if len(leading) == 1 else ""
    message = f"{who} can still {first.call} despite {'the hook ' if guard.kind == 'hook' else ''}{name}{how}"
    if others := [agent_title(each.agent) for each in outcomes[len(leading) :]]:
        message += f". So can {joined(others)}"
    # A place for each agent and route, so that a change which opens another one is new.
    own = "ignore" if is_ignore_line(guard) else identity(guard)
    keys = [(), *((each.agent, route) for each in leading for route in each.routes)]
    places = [Place(guard.span, digest(own, *key), title(guard)) for key in keys]
    return RULE.finding(message, *places, detail="\n".join(map(_account, outcomes)))


def _account(outcome: "Outcome") -> str:
    sentences = [f"{agent_title(outcome.agent)} {outcome.version}: by {joined(outcome.routes)}."]
    opening: dict[tuple[Declaration, ...], list[str]] = {}
    for route, rules in outcome.opened_by.items():
        opening.setdefault(rules, []).append(route)
    for rules, routes in opening.items():
        named = joined((f"{quoted(each.name)} ({each.span.path}:{each.span.line})" for each in rules), 4)
        sentences.append(f"Removing {named} closes {joined(routes)}.")
    advice = outcome.advice
    if advice and not outcome.followed_up:
        sentences.append(f"Its own guard would be {advice.setting}; `--agents {outcome.agent}` tries that.")
    elif advice:
        effect = f"narrows it to {joined(advice.left)}" if advice.left else "closes it"
        sentences.append(f"Adding {advice.setting} {effect}.")
        sentences += [f"The cost: {advice.cost}."] if advice.cost else []
    elif set(outcome.routes) - outcome.opened_by.keys():
        sentences.append(f"No setting in a repository is known to close {'the rest' if opening else 'it'}.")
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
