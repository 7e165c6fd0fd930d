"""Deny and ask rules that Claude Code never applies as their author meant. Tests confirm each in the real agent."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from agentposture.core.model import Declaration, Inventory, Permission, PermissionRule

# tool -> the tool whose rules its paths are checked against
_CONSULTED = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read"}
_TOOLS = {name.lower(): name for name in ("Bash", "Read", "Edit", "Write", "WebFetch")}
# Folders of a machine, which no project has at its top.
_ABSOLUTE = re.compile(r"/(?:Users|home|etc|root|usr|sys|proc|boot|sbin|System|var/(?:log|lib|run))/")
_MOST_COMPARED = 1000
_MOST_FAULTS = 5  # in one rule


class Dead(NamedTuple):
    reason: str  # follows "Claude Code"
    meant: PermissionRule

    @property
    def correction(self) -> str:
        return f"{self.meant.tool}({self.meant.pattern})" if self.meant.pattern else self.meant.tool


def dead_rules(inventory: Inventory) -> Iterator[tuple[Permission, Dead]]:
    """Those that no working rule of the project makes up for."""
    rules = [(rule, why_dead(rule)) for rule in inventory.permissions if _is_claudes(rule)]
    working = [rule for rule, dead in rules if not dead][:_MOST_COMPARED]
    for rule, dead in rules:
        if dead and not any(_covers(other, dead.meant) for other in working if other.project == rule.project):
            yield rule, dead


def _is_claudes(declaration: Permission) -> bool:
    is_rule = declaration.rule is not None and declaration.rule.decision != "allow"
    return is_rule and declaration.live and ".claude/settings" in declaration.form


def why_dead(declaration: Declaration) -> Dead | None:
    """With every fault of the rule corrected, and the first as the reason."""
    if not isinstance(declaration, Permission) or not declaration.rule or not _is_claudes(declaration):
        return None
    rule = declaration.rule
    reasons: list[str] = []
    for _ in range(_MOST_FAULTS):
        dead = _first_fault(rule)
        if not dead:
            break
        reasons.append(dead.reason)
        rule = dead.meant
    return Dead(reasons[0], rule) if reasons else None


def _first_fault(rule: PermissionRule) -> Dead | None:
    _, tool, pattern = rule
    if tool in _TOOLS:
        return Dead("skips a rule whose tool is in lower case", rule._replace(tool=_TOOLS[tool]))
    field = re.match(r"(?:command|file_path):(?=.)", pattern)
    if field and tool in (*_TOOLS.values(), *_CONSULTED) and pattern != "command:*":
        return Dead(f"takes no `{field[0]}` in a rule", rule._replace(pattern=pattern[field.end() :]))
    if tool in _CONSULTED and pattern.strip("*"):
        return Dead(f"checks paths against `{_CONSULTED[tool]}` rules only", rule._replace(tool=_CONSULTED[tool]))
    if tool in ("Read", "Edit"):
        return _of_path(rule)
    if tool == "Bash":
        return _of_command(rule)
    if tool == "WebFetch" and pattern.strip("*") and not pattern.startswith("domain:"):
        host = re.sub(r"\A[\w*]+://|/.*", "", pattern)
        return Dead("takes only `domain:` in such a rule", rule._replace(pattern=f"domain:{host}"))
    return None


def _of_path(rule: PermissionRule) -> Dead | None:
    if _ABSOLUTE.match(rule.pattern):
        return Dead("starts a path with one `/` at the project", rule._replace(pattern=f"/{rule.pattern}"))
    if home := re.match(r"\$HOME/|\$\{HOME\}/", rule.pattern):
        return Dead("expands no variable in a rule", rule._replace(pattern=f"~/{rule.pattern[home.end() :]}"))
    if rule.pattern.endswith(":*"):
        return Dead("takes `:*` only for commands", rule._replace(pattern=rule.pattern.removesuffix(":*") or "**"))
    return None


def _of_command(rule: PermissionRule) -> Dead | None:
    start = rule.pattern.removesuffix(":*")
    means_typed_star = re.fullmatch(r"[^*]*/\*|rm [^*]*\*", start)  # as in `rm -rf /*:*`
    has_inner_star = rule.pattern.endswith(":*") and "*" in start and start.strip("*")
    if has_inner_star and not means_typed_star:
        means_colon = start.endswith(" *")  # as in `scp * *:*`
        pattern = f"{rule.pattern}*" if means_colon else f"{start.rstrip('*')}*"
        return Dead("reads a `*` before a final `:*` literally", rule._replace(pattern=pattern))
    if early := re.match(r"(\w+|git [\w -]+):\*(?=.)", rule.pattern):  # as in `git push:*--force`
        pattern = f"{early[1]} *{rule.pattern[early.end() :]}"
        return Dead("reads `:*` as a prefix only at the end", rule._replace(pattern=pattern))
    return None


def _covers(other: Permission, meant: PermissionRule) -> bool:
    assert other.rule
    # What may not be read may not be written either.
    is_same_tool = other.rule.tool == meant.tool or (other.rule.tool, meant.tool) == ("Read", "Edit")
    return is_same_tool and forbids_as_much(other.rule, meant)


def forbids_as_much(rule: PermissionRule, other: PermissionRule) -> bool:
    """Whether `rule` is at least as firm as `other`, and its pattern at least as wide. Tools are not compared."""
    if rule.decision not in ("deny", other.decision):
        return False
    glob = re.sub(r"\*+", "*", _plain_pattern(rule))[:200]  # a long or starry one would be slow to match
    return fnmatchcase(_plain_pattern(other), glob)


def _plain_pattern(rule: PermissionRule) -> str:
    """In one spelling: `git push:*` is `git push *`, and `./.env` is `.env`."""
    return rule.pattern.removeprefix("./").replace(":*", " *").replace("**/", "*").replace("[", "(") or "*"
