"""Chooses the policy that judges a tree, and loads it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agentposture.core.model import Failure, Route
from agentposture.core.policy_types import Lock, Policy
from agentposture.policy import files
from agentposture.policy.files import MAX_EXTENDS, Stored
from agentposture.repo import Tree, globs
from agentposture.repo.tree import folders_above
from agentposture.rules import RULES

_NEGATED = "starts with `!`, but patterns cannot be negated"


class Settings(NamedTuple):
    policy: Policy
    source: Tree  # the tree whose lock applies
    notices: tuple[str, ...] = ()
    proposed: Tree | None = None  # a change that edits the lock
    has_say: bool = True  # False: its own lock counts for nothing

    def lock(self) -> Lock | None:
        """Read only on demand: `scan` has no use for it."""
        from agentposture.policy import lock

        self.proposed_lock()  # once merged, a broken lock would stop every other change
        stored = files.find_lock(self.source) if self.has_say else None
        try:
            return lock.loads(stored) if stored else None
        except Failure:
            if self.proposed is None:
                raise
            return None  # otherwise the change that mends it could never pass

    def proposed_lock(self) -> Lock | None:
        from agentposture.policy import lock

        edited = files.find_lock(self.proposed) if self.proposed else None
        return lock.loads(edited) if edited else None


def load(tree: Tree, config: Path | None = None) -> Policy:
    return settings(tree, config).policy


def settings(tree: Tree, config: Path | None = None) -> Settings:
    notices: list[str] = []
    if config is None:
        policy = _own(files.find_policy(tree), tree, notices)
    else:
        policy = _named(files.find_policy(tree, config) or files.read_outside(config), tree, notices)
    return Settings(policy, tree, tuple(notices))


def of_text(stored: Stored, tree: Tree) -> Policy:
    """What a policy would say if it were saved."""
    return _named(stored, tree, [])


def apart(tree: Tree, config: Path | None) -> Settings:
    """For what has no say in how it is judged: only the user's policy applies, and no lock."""
    notices: list[str] = []
    policy = _named(files.read_outside(config), None, notices) if config else Policy()
    return Settings(policy, tree, tuple(notices), has_say=False)


def load_from_base(base: Tree, fork: Tree, head: Tree, config: Path | None = None) -> Settings:
    """The change from `fork` to `head` cannot loosen what judges it, but must not leave a broken policy either."""
    changed = files.edited_files(fork, head, config)
    notices = [f"This change edits {path}. The base's version judges it; review the edit." for path in changed]
    policy_changed = any(not path.endswith(files.LOCK) for path in changed)
    lock_changed = any(path.endswith(files.LOCK) for path in changed)
    proposed = head if lock_changed else None
    if policy_changed:
        load(head, config)  # only to fail if it is broken
    stored = files.find_policy(base, config)
    if config and stored is None:
        path = files.within(head, config)
        if path and _is_committed(head, path):
            raise Failure(f"{path} is not in the base, and a change cannot bring its own policy; merge that file first")
        return Settings(_named(files.read_outside(config), base, notices), base, tuple(notices), proposed)
    try:
        policy = _named(stored, base, notices) if config and stored else _own(stored, base, notices)
        return Settings(policy, base, tuple(notices), proposed)
    except Failure as cause:
        if not policy_changed:
            raise Failure(f"the base's policy is invalid:\n{cause}") from None
        # Otherwise the change that mends it could never pass.
        return Settings(Policy(), base, (*notices, "The base's policy is invalid, so the defaults apply."), proposed)


def _is_committed(tree: Tree, path: str) -> bool:
    """A committed link on the way counts."""
    return tree.tracked(path) or any(tree.link(folder) for folder in folders_above(path))


def _own(stored: Stored | None, tree: Tree, notices: list[str]) -> Policy:
    """Loads the repository's own policy. One in a subfolder speaks of paths from there."""
    if stored is None:
        return Policy()
    policy, folder = _parse(stored), stored.folder
    exclude = [globs.rebased(pattern, folder) for pattern in policy.exclude]
    if folder != tree.prefix:
        # A folder that is asked for by name is scanned, though the policy excludes it from wider scans.
        exclude = [pattern for pattern in exclude if not globs.matches(tree.prefix[:-1], [pattern])]
    ignore = [
        replace(entry, path=globs.rebased(entry.path, folder)) if entry.path else entry for entry in policy.ignore
    ]
    scenarios = tuple(folder + _relative(stored, path) for path in policy.loop.scenarios)
    loop = replace(policy.loop, scenarios=scenarios)
    policy = replace(policy, exclude=tuple(exclude), ignore=tuple(ignore), loop=loop)
    return _joined(policy, stored, tree, notices, 0)


def _named(stored: Stored, tree: Tree | None, notices: list[str], depth: int = 0) -> Policy:
    """Loads a policy that `--config` or `extends` names, such as an organisation's.

    It speaks of paths from each repository's root, but brings its own scenarios.
    """
    policy = _parse(stored)
    scenarios = tuple(Path(stored.folder, path).as_posix() for path in policy.loop.scenarios)
    return _joined(replace(policy, loop=replace(policy.loop, scenarios=scenarios)), stored, tree, notices, depth)


def _joined(policy: Policy, stored: Stored, tree: Tree | None, notices: list[str], depth: int) -> Policy:
    """The policy, joined to all those that it extends."""
    if not policy.extends:
        return policy
    from agentposture.policy.extending import extended

    if depth == MAX_EXTENDS:
        raise Failure(f"{stored.path}: extends leads through more than {MAX_EXTENDS} policies, or in a circle")
    parent = files.find_extended(stored, policy.extends, tree)
    try:
        inherited = _named(parent, tree, notices, depth + 1)
    except Failure:
        if not Path(parent.path).is_absolute() or Path(stored.path).is_absolute():
            raise
        # A repository chose this file of the user's, so nothing in it may be quoted.
        raise Failure(f"{stored.path} extends {policy.extends}, which is no valid policy; --config says why") from None
    joined, dropped = extended(inherited, policy)
    notices += (f"{stored.path} cannot loosen {policy.extends}, so {setting} was dropped." for setting in dropped)
    return joined


def _relative(stored: Stored, path: str) -> str:
    if Path(path).anchor:
        raise Failure(f"{stored.path}: loop.scenarios must name files in the repository, not {path}")
    return path


def _parse(stored: Stored) -> Policy:
    table = stored.table()
    if not table:
        raise Failure(f"{stored.path} has no [tool.agentposture] table")
    if table.value == {}:  # as `init` writes it: all comments, and not worth loading pydantic for
        return Policy()
    from agentposture.policy import validation

    data = table.plain()
    if table["ignore"].is_list:
        for index, entry in enumerate(table["ignore"]):
            if single := entry["fingerprint"].string:  # one fingerprint may stand for a list
                data["ignore"][index]["fingerprint"] = [single]
    policy = validation.validate(Policy, data, lambda: table)
    if problems := list(_problems(policy)):
        raise validation.failure(table, problems)
    return policy


def _problems(policy: Policy) -> Iterator[tuple[Route, str]]:
    """What the schema cannot check: where each fault is, and the end of a sentence about it."""
    for rule in policy.rules:
        if rule not in RULES:
            yield ("rules", rule), _no_such_rule(rule)
    for index, pattern in enumerate(policy.exclude):
        if pattern.startswith("!"):
            yield ("exclude", index), _NEGATED
    for index, entry in enumerate(policy.ignore):
        needed = ("fingerprint", "reason") if entry.fingerprint or entry.skipped else ("rule", "path", "reason")
        for key in needed:
            if not getattr(entry, key):
                yield ("ignore", index, key), "is required"
        if entry.rule and entry.rule not in RULES:
            yield ("ignore", index, "rule"), _no_such_rule(entry.rule)
        if entry.path.startswith("!"):
            yield ("ignore", index, "path"), _NEGATED


def _no_such_rule(name: str) -> str:
    from difflib import get_close_matches

    near = get_close_matches(name[:100], list(RULES), 1)
    advice = f"did you mean {near[0]}?" if near else "`agentposture explain` lists them"
    return f"names no rule; {advice}"
