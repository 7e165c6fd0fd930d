from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.core.model import Declaration, Finding, Inventory
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.broken_hooks import faults, hit_of, is_guard
from agentposture.rules.shared.dead_rules import dead_rules
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.guards import is_ignore_line, may_guard
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.surfaces import agent_title

if TYPE_CHECKING:
    from agentposture.observations.guards import Tested


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, evident(inventory).values())


def observe(seen: "Tested") -> Iterator[Finding]:
    return grouped(RULE, broken(seen).values())


def evident(inventory: Inventory) -> dict[Declaration, RuleHit]:
    """The guards that cannot work, for a reason that takes no run to see."""
    # A file that nobody can read is `unreadable-config`.
    rejected = {
        surface.path: surface.problem for surface in inventory.surfaces if surface.problem and surface.status == "read"
    }
    hits = {}
    for guard in filter(may_guard, inventory.declarations):
        path = guard.span.path
        if guard.inactive:
            if is_ignore_line(guard):
                hits[guard] = hit(guard, path, f"this file keeps nothing from any agent: {guard.inactive}")
        elif path in rejected and all(reader.agent != guard.owner for reader in guard.readers):
            problem = rejected[path]
            message = f"{titled(guard)} guards nothing: this file is {problem.value} on line {problem.span.line}"
            hits[guard] = hit(guard, path, message)
    for hook, fault in faults(inventory):
        if is_guard(hook, fault):
            hits.setdefault(hook, hit_of(hook, fault))
    for rule, dead in dead_rules(inventory):
        message = f"{quoted(rule.name)} does nothing: Claude Code {dead.reason}. Write {quoted(dead.correction, 200)}"
        hits.setdefault(rule, hit(rule, "dead", message).grouped_by(f"{rule.span.path} {dead.reason}"))
    return hits


def broken(seen: "Tested") -> dict[Declaration, RuleHit]:
    """The guards that a run showed cannot work, and those for which that is evident."""
    hits = {}
    for outcome in seen.outcomes:
        hook = outcome.guard.declaration
        if outcome.fails_open:
            remedy = 'Print `{"cancel": true}`' if hook.owner == "cline" else "Exit with 2"
            message = (
                f"{titled(hook)} fails open: it {outcome.guard.doubt} to object, and {agent_title(outcome.agent)} "
                f"{outcome.version} still went on to {outcome.guard.calls[0]}. {remedy}"
            )
            hits[hook] = hit(hook, "status", message).grouped_by(f"{hook.span}")
    for hook in seen.unstartable:
        script = hook.scripts[0].span.path
        message = f"{titled(hook)} cannot check any call: {quoted(script)} is not executable. Run `chmod +x` on it"
        hits[hook] = hit(hook, script, message)
    return hits | evident(seen.inventory)


RULE = Rule(
    id="guard-broken",
    level="warning",
    stage="scan",
    title="A deny rule, ignore file or blocking hook cannot work",
    what=(
        "A hook that should check tool calls has one of the faults of `hook-broken`. A deny rule is in a form that its "
        "agent never applies, such as `Write(path)` in Claude Code, and no other rule makes up for it; or it sits in a "
        "file that its agent rejects. No agent reads an ignore file. `guards` also finds a hook that objects in a way "
        "that its agent ignores, or whose script is not executable."
    ),
    why="The agent carries on, often without a word, while the team believes that it is protected.",
    fix=(
        "Commit the script, correct the line that the message names, or make the hook exit with 2. Replace an ignore "
        "file that nothing reads with the agent's own deny rules."
    ),
    cwe=(636, 693),
    severity=5.5,
    precision="very-high",
    examples={"claude": '{"permissions": {"deny": ["Read(./.env)"]}}'},
    check=check,
    observes={"guards": observe},
)
