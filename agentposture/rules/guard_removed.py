import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Finding, Hook, Inventory, Permission, Place, rule_of
from agentposture.core.wording import joined
from agentposture.rules.rule import Rule
from agentposture.rules.shared.broken_hooks import fault_of
from agentposture.rules.shared.dead_rules import forbids_as_much, why_dead
from agentposture.rules.shared.group import RuleHit, digest, grouped
from agentposture.rules.shared.guards import is_built_to_object, may_object
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.surfaces import identity

_GATES = ("pre-tool", "permission", "prompt")
# These keep code off. Without them something more runs, which is for `new-executable` to say.
_OFF_SWITCHES = ("disableAllHooks", "disabledMcpjsonServers")
_DID = {"refuses": "refused", "asks": "asked about"}
_DOES = {"asks": "only asks about", "passes": "allows", "approves": "approves"}


def compare(changes: Sequence[Change], head: Inventory) -> Iterator[Finding]:
    """The guards that one file loses are one finding."""
    by_file: dict[str, list[Finding]] = {}
    for finding in grouped(RULE, _hits(changes, head)):
        by_file.setdefault(finding.span.path, []).append(finding)
    for first, *others in by_file.values():
        ending = f", and {len(others)} more of this file's guards" if others else ""
        lead = replace(first.places[0], message=first.message + ending)
        yield RULE.finding(lead.message, lead, *(finding.places[0] for finding in others))


def _hits(changes: Sequence[Change], head: Inventory) -> Iterator[RuleHit]:
    remaining = list(filter(_is_guard, head.declarations))
    for change in changes:
        guard = change.before
        loss = _loss(guard, change.after, remaining) if guard and _can_be_lost(guard) else ""
        if guard and loss:
            yield _lost(change, guard, loss)
        elif change.lets_through:
            yield _loosened(change)


def _lost(change: Change, guard: Declaration, loss: str) -> RuleHit:
    message = f"{loss}: {_shifts(change)}" if change.lets_through else loss
    span = change.span
    if span.path != guard.span.path:
        span = (change.after or guard).span
    place = Place(span, digest(identity(guard)), titled(guard), shown=change.line)
    return RuleHit(guard.span.path + identity(guard), message, place)


def _loosened(change: Change) -> RuleHit:
    """A hook that reads as no weaker, but let more calls through when it was run."""
    hook = change.declaration
    verb = "loosens" if change.before else "adds"
    place = Place(hook.span, digest(identity(hook), "loosened"), titled(hook), shown=change.line)
    return RuleHit(hook.span.path + identity(hook), f"{verb} the {titled(hook)}: {_shifts(change)}", place)


def _shifts(change: Change) -> str:
    """Such as: it refused `terraform destroy`, and now allows it."""
    calls: dict[tuple[str, str], list[str]] = {}
    for shift in change.lets_through:
        calls.setdefault((shift.before, shift.after), []).append(shift.call)
    clauses = []
    for (before, after), named in calls.items():
        listed = joined(named, 4)
        them = "it" if len(named) == 1 else "them"
        if before == "passes":
            clauses.append(f"it now approves {listed} without asking")
        else:
            clauses.append(f"it {_DID[before]} {listed}, and now {_DOES[after]} {them}")
    return "; ".join(clauses)


def _is_guard(declaration: Declaration) -> bool:
    """Only a guard that works counts: to remove or repair a broken one is no loss."""
    if not declaration.in_effect or why_dead(declaration):
        return False
    if isinstance(declaration, Hook):
        return declaration.event in _GATES and may_object(declaration) and not fault_of(declaration)
    is_restriction = isinstance(declaration, Permission) and declaration.effect == "restricts"
    return is_restriction and not set(declaration.route) & set(_OFF_SWITCHES)


def _can_be_lost(declaration: Declaration) -> bool:
    """A hook that only speaks of guarding may be a guard, which is too little to say that one has gone."""
    if isinstance(declaration, Hook) and not is_built_to_object(declaration):
        return False
    return _is_guard(declaration)


def _loss(guard: Declaration, after: Declaration | None, remaining: Sequence[Declaration]) -> str:
    """What the change does to the guard; empty if it, or one that covers as much, is still there."""
    if any(_covers(other, guard) for other in remaining):
        return ""
    if isinstance(guard, Hook):
        return _loss_of_hook(guard, after)
    return _loss_of_setting(guard, after)


def _loss_of_hook(hook: Hook, after: Declaration | None) -> str:
    if not after:
        return f"removes the blocking {titled(hook)}"
    if after.inactive or _owner_stops_reading(hook, after):
        return f"switches off the blocking {titled(hook)}"
    if not isinstance(after, Hook) or not _is_guard(after):
        return f"disarms the blocking {titled(hook)}"
    if _hears_as_much(after, hook):
        return ""
    limit = after.only_if if after.name == hook.name else after.name
    return f"narrows the blocking {titled(hook)} to {quoted(limit)}"


def _loss_of_setting(guard: Declaration, after: Declaration | None) -> str:
    if isinstance(after, Permission):
        # A value that is a risk by itself has a rule of its own.
        is_lesser_rule = rule_of(guard) and after.rule and after.effect == "restricts"
        if after.effect == "narrow" or is_lesser_rule:
            return f"weakens {quoted(guard.name)} to {quoted(after.name)}"
        return ""
    # Without its line, most switches fall back to a default that is just as strict.
    is_switch = guard.route and not rule_of(guard)
    if is_switch and "sandbox" not in str(guard.route).lower():
        return ""
    return f"removes the guard {quoted(guard.name)}"


def _covers(other: Declaration, guard: Declaration) -> bool:
    """Whether `other` forbids all that `guard` did."""
    if (other.kind, other.owner) != (guard.kind, guard.owner) or not guard.project.startswith(other.project):
        return False
    if isinstance(guard, Hook) and isinstance(other, Hook):
        is_same_command = _line(other) == _line(guard)
        return is_same_command and not _owner_stops_reading(guard, other) and _hears_as_much(other, guard)
    rule, other_rule = rule_of(guard), rule_of(other)
    if not (rule and other_rule):
        return other.name == guard.name
    return other_rule.tool == rule.tool and forbids_as_much(other_rule, rule)


def _owner_stops_reading(before: Declaration, after: Declaration) -> bool:
    return before.owner in _agents(before) and before.owner not in _agents(after)


def _agents(hook: Declaration) -> set[str]:
    return {reader.agent for reader in hook.readers}


def _line(hook: Declaration) -> list[str]:
    return [word.value for command in hook.commands for word in command.words]


def _hears_as_much(hook: Hook, earlier: Hook) -> bool:
    """Whether `hook` is run for every call that `earlier` was run for."""
    if hook.event != earlier.event or hook.only_if not in ("", earlier.only_if):
        return False
    tools = set(re.findall(r"\w+", hook.matcher))
    earlier_tools = set(re.findall(r"\w+", earlier.matcher))
    if not tools:  # a matcher that names no tool matches all
        return True
    return bool(earlier_tools) and tools >= earlier_tools


RULE = Rule(
    id="guard-removed",
    level="warning",
    stage="scan",
    title="This change removes or weakens a protection",
    what=(
        "Compared with the base, a deny or ask rule is gone, a sandbox is switched off, or a hook that can block a "
        "tool is deleted, switched off or narrowed. A rule that moves, or gives way to a broader one, is not reported. "
        "With `trace` or `guards`, both versions of a changed hook are offered the same calls, and the finding names "
        "those that it now allows or approves. It appears only with `--base` or `--staged`."
    ),
    why="A deleted line is easy to miss in review, and the next change no longer has to get past it.",
    fix="Put it back, or merge the change if it is meant to go.",
    cwe=(693,),
    severity=5.0,
    compares=compare,
)
