"""When an edit to a known command's code needs no reviewer: running it and reading it must both show nothing new."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agentposture.code.powers import Power, powers
from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Finding
from agentposture.core.policy_types import Policy
from agentposture.repo.diff import Diff
from agentposture.stages.trace.wanted import all_powers, script_at

_RULE = "new-executable"
_DECIDES = re.compile(r"(?i)exit[ (]+2|decision|continue['\"]? *:")
_EARNED = (
    "Its changed lines ran in the lab or can do nothing, and neither running nor reading them showed anything new."
)


def quietened(findings: Sequence[Finding], changes: Iterable[Change], diff: Diff, policy: Policy) -> list[Finding]:
    """The news of such an edit is a note, unless the policy gives its rule a level."""
    if _RULE in policy.rules:
        return list(findings)
    objected: set[str] = set()
    for finding in findings:
        if finding.rule != _RULE and finding.new and finding.level != "note":
            objected.update(place.span.path for place in finding.places)
            objected.update(place.shown.span.path for place in finding.places if place.shown)
    quiet = set()
    for change in changes:
        if (
            change.check
            and objected.isdisjoint([change.declaration.span.path, *change.files])
            and _has_earned_it(change, diff)
        ):
            quiet.add(change.declaration.span)

    def judged(finding: Finding) -> Finding:
        if (
            finding.rule == _RULE
            and finding.level == "warning"
            and all(place.span in quiet for place in finding.places)
        ):
            return replace(finding, level="note", detail=_EARNED)
        return finding

    return [judged(finding) for finding in findings]


def _has_earned_it(change: Change, diff: Diff) -> bool:
    before, after, check = change.before, change.after, change.check
    if not (before and after and check) or change.restated or change.armed or change.acts is None:
        return False
    if not change.files or not set(change.files) <= set(check.covered):
        return False
    if change.tools_added or change.does_more:
        return False
    if (_decides(before) or _decides(after)) and not change.decides_alike:
        return False
    return not _new_powers(change, before, after, diff)


def _decides(hook: Declaration) -> bool:
    """Whether it may block or approve."""
    if hook.event in ("pre-tool", "permission") or hook.kind == "plugin":
        return True
    return hook.event == "prompt" and any(_DECIDES.search(script.value) for script in hook.scripts)


def _new_powers(change: Change, before: Declaration, after: Declaration, diff: Diff) -> set[Power]:
    """Those that the old code lacked. On a changed line, one whose subject cannot be told is always new."""
    old = {text.span.path: text for text in before.scripts} | {
        path: script_at(diff.base, path) for path in change.files
    }
    new = {text.span.path: text for text in after.scripts} | {path: script_at(diff.head, path) for path in change.files}
    had = {power for script in old.values() for power in all_powers(powers(script, old))}
    gained = set()
    for path, script in new.items():
        by_line = powers(script, new)
        gained |= all_powers(by_line) - had
        moved = {line.strip() for hunk in diff.hunks(path) for line in hunk.removed}
        for hunk in diff.hunks(path):
            for number, line in enumerate(hunk.added, hunk.line):
                if line.strip() not in moved:
                    gained |= {power for power in by_line.get(number, ()) if _is_unknown(power)}
    return gained


def _is_unknown(power: Power) -> bool:
    return power.kind == "unresolved" or not power.subject
