"""Joins a policy to the one that it `extends`. It can add to that, and never loosen it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from typing import TypeVar

from agentposture.core.policy_types import Approved, GuardsPolicy, Ignore, LoopPolicy, McpPolicy, Policy
from agentposture.rules import RULES

_STRICTNESS = ("off", "note", "warning", "error")
_QUIETED_BY_HOSTS = {"credential-theft", "credential-access", "credential-leak", "endpoint-redirect"}
_T = TypeVar("_T")


def extended(parent: Policy, own: Policy) -> tuple[Policy, list[str]]:
    """The joined policy, and what of `own` was dropped."""
    dropped = [f"exclude `{pattern}`" for pattern in own.exclude if pattern not in parent.exclude]
    levels = dict(parent.rules)
    for rule, level in own.rules.items():
        if _STRICTNESS.index(level) >= _STRICTNESS.index(parent.rules.get(rule, RULES[rule].level)):
            levels[rule] = level
        else:
            dropped.append(f'`{rule} = "{level}"`')
    excuses = tuple(entry for entry in own.ignore if _may_excuse(parent, entry))
    dropped += (f"the excuse for {entry.rule or 'any rule'}" for entry in own.ignore if entry not in excuses)
    joined = Policy(
        rules=levels,
        exclude=parent.exclude,
        agents=_union(parent.agents, own.agents) if parent.agents else own.agents,
        as_installed=parent.as_installed or own.as_installed,
        approved=_narrowed(parent, own.approved, dropped),
        ignore=parent.ignore + excuses,
        mcp=McpPolicy(
            _union(parent.mcp.contact, own.mcp.contact),
            max(parent.mcp.timeout, own.mcp.timeout),
            own.mcp.servers | parent.mcp.servers,
        ),
        loop=LoopPolicy(
            own.loop.allow if parent.loop.allow == LoopPolicy().allow else parent.loop.allow,
            _union(parent.loop.deny, own.loop.deny),
            _union(parent.loop.scenarios, own.loop.scenarios),
        ),
        guards=GuardsPolicy(
            *(_union(getattr(parent.guards, key.name), getattr(own.guards, key.name)) for key in fields(GuardsPolicy))
        ),
    )
    return joined, dropped


def _union(first: Sequence[_T], second: Sequence[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _may_excuse(parent: Policy, entry: Ignore) -> bool:
    """A fingerprint without a rule could be any rule's, unless the entry says that it is a skip's."""
    if entry.skipped:
        return True
    held = set(parent.rules)
    if parent.approved != Approved():
        held.add("unapproved")
    if entry.rule:
        return entry.rule not in held
    return not held


def _narrowed(policy: Policy, own: Approved, dropped: list[str]) -> Approved:
    parent = policy.approved
    lists: dict[str, tuple[str, ...]] = {}
    for key in (field.name for field in fields(Approved)):
        allowed, wanted = getattr(parent, key), getattr(own, key)
        if wanted is None:
            continue
        if key == "commands" and allowed is None and parent.packages is not None:
            allowed = ()  # a list of packages alone approves no command
        if key == "hosts" and allowed is None and policy.rules.keys() & _QUIETED_BY_HOSTS:
            allowed = ()
        refused = [pattern for pattern in wanted if allowed is not None and not _covers(allowed, pattern)]
        dropped += (f"`{pattern}` in approved.{key}" for pattern in refused)
        if not refused:  # otherwise it was meant to add to the list, which then stands as it is
            lists[key] = wanted
    return replace(parent, **lists)


def _covers(allowed: Sequence[str], pattern: str) -> bool:
    """Whether all that `pattern` matches is allowed. Only a `*` can stand for another pattern's wildcard."""
    if pattern in allowed:
        return True
    if "[" in pattern:
        return False
    if "*" in pattern or "?" in pattern:
        allowed = [approved for approved in allowed if "?" not in approved and "[" not in approved]
    return any(fnmatchcase(pattern.lower(), approved.lower()) for approved in allowed)
