import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Finding, Inventory, Place
from agentposture.core.wording import joined
from agentposture.rules.rule import Rule
from agentposture.rules.shared.broken_hooks import fault_of
from agentposture.rules.shared.dead_rules import plain_pattern, why_dead
from agentposture.rules.shared.group import RuleHit, digest, grouped
from agentposture.rules.shared.guards import may_object
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.surfaces import identity

_GATES = ("pre-tool", "permission", "prompt")
# These keep code off. Without them something more runs, which is for `new-executable` to say.
_OFF_SWITCHES = ("disableAllHooks", "disabledMcpjsonServers")
_DID = {"refuses": "refused", "asks": "asked about"}
_DOES = {"asks": "only asks about", "passes": "allows", "approves": "approves"}


def compare(changes: Sequence[Change], head: Inventory) -> Iterator[Finding]:
    """The guards that one file loses are one decision."""
    guards = [each for each in head.declarations if _is_guard(each)]
    hits = []
    for change in changes:
        guard = change.before
        loss = _loss(guard, change.after, guards) if guard and _is_guard(guard) else ""
        if change.lets_through and not loss:
            subject = change.declaration
            place = Place(subject.span, digest(identity(subject), "loosened"), titled(subject), shown=change.line)
            message = f"{'loosens' if guard else 'adds'} the {titled(subject)}: {_shifts(change)}"
            hits.append(RuleHit(subject.span.path + identity(subject), message, place))
        elif guard and loss:
            if change.lets_through:
                loss += f": {_shifts(change)}"
            span = change.span if change.span.path == guard.span.path else (change.after or guard).span
            place = Place(span, digest(identity(guard)), titled(guard), shown=change.line)
            hits.append(RuleHit(guard.span.path + identity(guard), loss, place))
    files: dict[str, list[Finding]] = {}
    for found in grouped(RULE, hits):
        files.setdefault(found.span.path, []).append(found)
    for first, *others in files.values():
        ending = f", and {len(others)} more of this file's guards" if others else ""
        lead = replace(first.places[0], message=first.message + ending)
        yield RULE.finding(lead.message, lead, *(found.places[0] for found in others))


def _shifts(change: Change) -> str:
    """Such as: it refused `terraform destroy`, and now allows it."""
    calls: dict[tuple[str, str], list[str]] = {}
    for shift in change.lets_through:
        calls.setdefault((shift.before, shift.after), []).append(shift.call)
    clauses = []
    for (before, after), named in calls.items():
        listed, them = joined(named, 4), "it" if len(named) == 1 else "them"
        if before == "passes":
            clauses.append(f"it now approves {listed} without asking")
        else:
            clauses.append(f"it {_DID[before]} {listed}, and now {_DOES[after]} {them}")
    return "; ".join(clauses)


def _is_guard(each: Declaration) -> bool:
    """To remove or repair one that never worked is no loss."""
    if not each.live or each.inactive or why_dead(each):
        return False
    if each.kind == "hook":
        return each.event in _GATES and may_object(each) and not fault_of(each)
    return each.effect == "restricts" and not set(each.route) & set(_OFF_SWITCHES)


def _loss(guard: Declaration, after: Declaration | None, guards: Sequence[Declaration]) -> str:
    """What the change does to the guard; empty if it, or one that covers as much, is still there."""
    if any(_covers(other, guard) for other in guards):
        return ""
    if guard.kind == "hook":
        if after and (after.inactive or guard.owner in _agents(guard) - _agents(after)):
            return f"switches off the blocking {titled(guard)}"
        if after and _is_guard(after):
            if _hears_as_much(after, guard):
                return ""
            limit = after.only_if if after.name == guard.name else after.name
            return f"narrows the blocking {titled(guard)} to {quoted(limit)}"
        return f"{'disarms' if after else 'removes'} the blocking {titled(guard)}"
    if after:
        # A value that is a risk by itself has a rule of its own.
        weaker = after.effect == "narrow" or bool(guard.rule and after.rule and after.effect == "restricts")
        return f"weakens {quoted(guard.name)} to {quoted(after.name)}" if weaker else ""
    # Without its line, most switches fall back to a default that is just as strict.
    counts = guard.rule or not guard.route or "sandbox" in str(guard.route).lower()
    return f"removes the guard {quoted(guard.name)}" if counts else ""


def _covers(other: Declaration, guard: Declaration) -> bool:
    if (other.kind, other.owner) != (guard.kind, guard.owner) or not guard.project.startswith(other.project):
        return False
    if guard.kind == "hook":
        heeded = guard.owner not in _agents(guard) - _agents(other)
        return heeded and _line(other) == _line(guard) and _hears_as_much(other, guard)
    if not (guard.rule and other.rule):
        return other.name == guard.name
    as_firm = other.rule.decision in ("deny", guard.rule.decision) and other.rule.tool == guard.rule.tool
    return as_firm and fnmatchcase(plain_pattern(guard.rule), re.sub(r"\*+", "*", plain_pattern(other.rule))[:200])


def _agents(hook: Declaration) -> set[str]:
    return {reader.agent for reader in hook.readers}


def _line(hook: Declaration) -> list[str]:
    return [word.value for command in hook.commands for word in command.words]


def _hears_as_much(hook: Declaration, earlier: Declaration) -> bool:
    tools, before = (set(re.findall(r"\w+", each.matcher)) for each in (hook, earlier))
    if hook.only_if not in ("", earlier.only_if):
        return False
    return hook.event == earlier.event and (not tools or bool(before and tools >= before))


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
