"""Turns the hits of one cause into one finding."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from agentposture.core.digests import sha256_hex
from agentposture.core.model import (
    Declaration,
    Effect,
    Finding,
    Inventory,
    Level,
    Permission,
    Place,
    Span,
    Standing,
)
from agentposture.rules.rule import Rule
from agentposture.rules.shared.phrases import quoted, titled, who
from agentposture.rules.shared.walk import active
from agentposture.surfaces import agent_title, identity
from agentposture.syntax import limits

_ENDINGS = {
    "live": "",
    "catalogue": " (in a catalogue entry)",
    "template": " (in a template)",
    "fixture": " (in a test fixture)",
}


class RuleHit(NamedTuple):
    cause: str  # hits of one cause and level become one finding, which takes the first one's message
    message: str
    place: Place
    standing: Standing = "live"
    level: Level | None = None  # where the rule's own would be wrong
    detail: str = ""

    def grouped_by(self, cause: str) -> "RuleHit":
        """The same hit, in the finding of another cause. Its fingerprint stays, since that comes from its place."""
        return self._replace(cause=cause)


def grouped(rule: Rule, hits: Iterable[RuleHit]) -> Iterator[Finding]:
    """One finding per cause. What no agent loads from here is a note, and is kept apart from live config."""
    groups: dict[tuple[str, Level], list[RuleHit]] = {}
    seen: set[tuple[str, Span]] = set()
    kept = list(islice(hits, limits.PLACES + 1))
    if len(kept) > limits.PLACES:
        yield stopped(rule, kept.pop().place.span, f"{limits.PLACES:,} places")
    for rule_hit in sorted(kept, key=_live_first):
        if (rule_hit.cause, rule_hit.place.span) in seen:
            continue
        seen.add((rule_hit.cause, rule_hit.place.span))
        usual_level = rule.level if rule_hit.standing == "live" else "note"
        groups.setdefault((rule_hit.cause, rule_hit.level or usual_level), []).append(rule_hit)
    for (_, level), group in groups.items():
        places = tuple(
            replace(rule_hit.place, message=rule_hit.message + _ENDINGS[rule_hit.standing]) for rule_hit in group
        )
        unloaded = level == "note" and _stays_a_note(rule, group[0])
        yield Finding(rule.id, level, places[0].message, places, group[0].detail, unloaded=unloaded)


def _stays_a_note(rule: Rule, note: RuleHit) -> bool:
    """Whether the policy's level for the rule is kept from raising this note.

    A rule that compares gives a note for a harmless edit to live config, and a strict policy may want to stop any edit.
    """
    is_about_a_live_change = rule.compares is not None and note.standing == "live"
    return not is_about_a_live_change


def _live_first(rule_hit: RuleHit) -> tuple[bool, str, int]:
    return rule_hit.standing != "live", rule_hit.place.span.path, rule_hit.place.span.start


def stopped(rule: Rule, span: Span, limit: str) -> Finding:
    message = f"`{rule.id}` stopped here, past the limit of {limit}"
    return Finding("unreadable-config", "error", message, (Place(span, rule.id),))


def hit(declaration: Declaration, cause: str, message: str, span: Span | None = None, *, mild: bool = False) -> RuleHit:
    """A cause that shows in a declaration or in a script behind it. A `mild` one is only a warning."""
    span = span or declaration.span
    holder = identity(declaration) if span.path == declaration.span.path else ""
    place = Place(span, digest(holder, cause), titled(declaration))
    return RuleHit(cause, message, place, declaration.standing, "warning" if mild and declaration.live else None)


def permissions(inventory: Inventory, effect: Effect, consequence: str) -> Iterator[RuleHit]:
    """The permissions with one effect. `consequence` has a `{}` for the agents that honour them.

    Those of one settings file are one finding, and so is one permission that many skills or subagents repeat.
    """
    for declaration in active(inventory):
        if not isinstance(declaration, Permission) or declaration.effect != effect:
            continue
        agents = who(declaration.readers) or agent_title(declaration.owner)
        message = f"{quoted(declaration.name)} {consequence.format(agents)}"
        path = declaration.span.path
        is_in_front_matter = path.endswith(".md")  # of a skill or a subagent
        is_in_subagent_config = "agents/" in path  # such as `.codex/agents/review.toml`
        if is_in_front_matter:
            message += ", while this skill or subagent is in use"
            yield hit(declaration, declaration.name, message, mild=True)
        elif is_in_subagent_config:
            yield hit(declaration, declaration.name, message)
        else:
            # Each permission has a fingerprint of its own, so that accepting one does not accept the file's others.
            yield hit(declaration, declaration.name, message).grouped_by(path)


def digest(*parts: str) -> str:
    """Identities are digests, so none can carry a secret into a report."""
    return sha256_hex(ascii(parts).encode())[:24]
