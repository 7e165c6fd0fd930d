"""Joins a policy to the one that it `extends`. It can add to that, and never loosen it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from typing import Literal, TypeVar

from agentposture.core.policy_types import Approved, GuardsPolicy, Ignore, LoopPolicy, McpPolicy, Policy
from agentposture.rules import RULES

_STRICTNESS = ("off", "note", "warning", "error")
_QUIETED_BY_HOSTS = {"credential-theft", "credential-access", "credential-leak", "endpoint-redirect"}
_T = TypeVar("_T")


def extended(parent: Policy, own: Policy) -> tuple[Policy, list[str]]:
    """The joined policy, and what of `own` was dropped."""
    dropped = [f"exclude `{pattern}`" for pattern in own.exclude if pattern not in parent.exclude]
    levels = _raised_levels(parent, own, dropped)
    excuses = tuple(entry for entry in own.ignore if _may_excuse(parent, entry))
    dropped += (f"the excuse for {entry.rule or 'any rule'}" for entry in own.ignore if entry not in excuses)
    parent_allows_all = parent.loop.allow == LoopPolicy().allow
    joined = Policy(
        rules=levels,
        exclude=parent.exclude,
        agents=_union(parent.agents, own.agents) if parent.agents else own.agents,
        as_installed=parent.as_installed or own.as_installed,
        approved=_narrowed(parent, own.approved, dropped),
        ignore=parent.ignore + excuses,
        mcp=McpPolicy(
            contact=_union(parent.mcp.contact, own.mcp.contact),
            timeout=max(parent.mcp.timeout, own.mcp.timeout),
            servers=own.mcp.servers | parent.mcp.servers,
        ),
        loop=LoopPolicy(
            allow=own.loop.allow if parent_allows_all else parent.loop.allow,
            deny=_union(parent.loop.deny, own.loop.deny),
            scenarios=_union(parent.loop.scenarios, own.loop.scenarios),
        ),
        guards=GuardsPolicy(
            commands=_union(parent.guards.commands, own.guards.commands),
            reads=_union(parent.guards.reads, own.guards.reads),
            writes=_union(parent.guards.writes, own.guards.writes),
            hosts=_union(parent.guards.hosts, own.guards.hosts),
        ),
    )
    return joined, dropped


def _raised_levels(
    parent: Policy, own: Policy, dropped: list[str]
) -> dict[str, Literal["error", "warning", "note", "off"]]:
    """The parent's levels, with those of `own` that are at least as strict."""
    levels = dict(parent.rules)
    for rule, level in own.rules.items():
        inherited = parent.rules.get(rule, RULES[rule].level)
        if _STRICTNESS.index(level) >= _STRICTNESS.index(inherited):
            levels[rule] = level
        else:
            dropped.append(f'`{rule} = "{level}"`')
    return levels


def _union(first: Sequence[_T], second: Sequence[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _may_excuse(parent: Policy, entry: Ignore) -> bool:
    """A fingerprint without a rule could be any rule's, unless the entry says that it is a skip's."""
    if entry.skipped:
        return True
    held = set(parent.rules)  # the rules that the parent has a say on
    if parent.approved != Approved():
        held.add("unapproved")
    if entry.rule:
        return entry.rule not in held
    return not held


def _narrowed(parent: Policy, own: Approved, dropped: list[str]) -> Approved:
    """The parent's lists. One of `own` takes a list's place if it approves nothing more."""
    narrower: dict[str, tuple[str, ...]] = {}
    for field in fields(Approved):
        wanted = getattr(own, field.name)
        if wanted is None:
            continue
        allowed = _allowed_by(parent, field.name)
        refused = [] if allowed is None else [pattern for pattern in wanted if not _covers(allowed, pattern)]
        dropped += (f"`{pattern}` in approved.{field.name}" for pattern in refused)
        if not refused:  # otherwise it was meant to add to the list, which then stands as it is
            narrower[field.name] = wanted
    return replace(parent.approved, **narrower)


def _allowed_by(parent: Policy, key: str) -> tuple[str, ...] | None:
    """What a policy below `parent` may list in `approved.<key>`. None for anything."""
    listed: tuple[str, ...] | None = getattr(parent.approved, key)
    if listed is not None:
        return listed
    if key == "commands" and parent.approved.packages is not None:
        return ()  # a list of packages alone approves no command
    if key == "hosts" and not _QUIETED_BY_HOSTS.isdisjoint(parent.rules):
        return ()  # an approved host would silence a rule whose level the parent has set
    return None


def _covers(allowed: Sequence[str], pattern: str) -> bool:
    """Whether all that `pattern` matches is allowed. Only a `*` can stand for another pattern's wildcard."""
    if pattern in allowed:
        return True
    if "[" in pattern:
        return False
    if "*" in pattern or "?" in pattern:
        allowed = [approved for approved in allowed if "?" not in approved and "[" not in approved]
    return any(fnmatchcase(pattern.lower(), approved.lower()) for approved in allowed)
