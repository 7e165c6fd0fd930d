"""When an edit to a known command's code needs no reviewer: running it and reading it must both show nothing new."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from agentposture.code.languages import language_of
from agentposture.code.powers import Power, powers
from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Finding, Span, Text
from agentposture.core.policy_types import Policy
from agentposture.core.wording import joined
from agentposture.repo import Tree
from agentposture.repo.diff import Diff
from agentposture.rules.shared.phrases import quoted
from agentposture.stages.trace.wanted import all_powers, script_at
from agentposture.surfaces import behaviour

_RULE = "new-executable"
_DECIDES = re.compile(r"(?i)exit[ (]+2|decision|continue['\"]? *:")
_EARNED = "Neither running nor reading its changed lines showed anything new."
# For each kind of power: the verb, and what to say if its subject is not known.
_WORDS = {
    "run": ("start", "a program that is computed"),
    "connect": ("reach", "a host that is computed"),
    "write": ("write", "a path that is computed"),
    "read": ("read", "a path that is computed"),
    "evaluate": ("evaluate", "text"),
    "unresolved": ("use", "a call that cannot be resolved"),
}


def quietened(findings: Sequence[Finding], changes: Iterable[Change], diff: Diff, policy: Policy) -> list[Finding]:
    """The news of such an edit is a note, unless the policy gives its rule a level. Otherwise it says why not."""
    objected = list(_places_of_other_news(findings))
    objections: dict[Span, str] = {}
    for change in filter(_ran_and_did_nothing_new, changes):
        if not any(_is_part_of(span, change) for span in objected):
            objections[change.declaration.span] = _objection(change, diff)

    def judged(finding: Finding) -> Finding:
        if finding.rule != _RULE or finding.level != "warning":
            return finding
        reasons = [objections.get(place.span) for place in finding.places]
        for reason in reasons:
            if reason:
                return replace(finding, detail=reason)
        if None in reasons or _RULE in policy.rules:  # None: the lab did not vouch for that place
            return finding
        return replace(finding, level="note", detail=_EARNED)

    return [judged(finding) for finding in findings]


def _places_of_other_news(findings: Iterable[Finding]) -> Iterator[Span]:
    for finding in findings:
        if finding.rule != _RULE and finding.new and finding.level != "note":
            yield from (place.span for place in finding.places)
            yield from (place.shown.span for place in finding.places if place.shown)


def _is_part_of(span: Span, change: Change) -> bool:
    """A settings file holds many declarations, and a finding on one says nothing of the others."""
    own = change.declaration.span
    if span.path == own.path:
        return span.line <= own.end_line and own.line <= span.end_line
    return span.path in change.files


def _ran_and_did_nothing_new(change: Change) -> bool:
    if not change.before or not change.after or not change.check:
        return False
    if change.armed or change.does_more or change.tools_added:
        return False
    if change.before.name != change.after.name or list(behaviour(change.before)) != list(behaviour(change.after)):
        return False
    return any(path in change.check.covered for path in _code_in(change))


def _code_in(change: Change) -> list[str]:
    """Its changed files, but for those that a run only read as data."""
    assert change.check
    code = []
    for path in change.files:
        language = language_of(path)
        # In a language whose lines are counted, a file that ran as code would be among the covered ones.
        may_be_data = path in change.opened and (language is None or language.parsed)
        if path in change.check.covered or not may_be_data:
            code.append(path)
    return code


def _objection(change: Change, diff: Diff) -> str:
    """Empty if there is none."""
    assert change.before and change.after and change.check
    if uncounted := [quoted(path, 60) for path in _code_in(change) if path not in change.check.covered]:
        return f"It also depends on {joined(uncounted, 4)}, of which no line was counted."
    if gained := sorted(_new_powers(change, diff)):
        abilities = list(dict.fromkeys(map(_in_words, gained)))
        return f"As written, it can newly {joined(abilities, 4)}."
    if (_decides(change.before) or _decides(change.after)) and not change.decides_alike:
        return "It may block or approve a call, and is not known to decide as it did."
    return ""


def _in_words(power: Power) -> str:
    verb, unknown = _WORDS[power.kind]
    if power.kind == "evaluate" and power.subject.startswith("#"):  # `#!/bin/sh`, or a script's dependencies
        verb = "run under"
    return f"{verb} {quoted(power.subject, 60) if power.subject else unknown}"


def _decides(hook: Declaration) -> bool:
    if hook.event in ("pre-tool", "permission") or hook.kind == "plugin":
        return True
    return hook.event == "prompt" and any(_DECIDES.search(script.value) for script in hook.scripts)


def _new_powers(change: Change, diff: Diff) -> set[Power]:
    """Those that the old code lacked. On a changed line, one whose subject cannot be told is always new."""
    assert change.before and change.after
    code = _code_in(change)
    old, new = _scripts(change.before, code, diff.base), _scripts(change.after, code, diff.head)
    had = {power for script in old.values() for power in all_powers(powers(script, old))}
    gained = set()
    for path, script in new.items():
        by_line = powers(script, new)
        gained |= all_powers(by_line) - had
        moved = {line.strip() for hunk in diff.hunks(path) for line in hunk.removed}
        for hunk in diff.hunks(path):
            for number, line in enumerate(hunk.added, hunk.line):
                if line.strip() not in moved:
                    gained.update(filter(_is_unknown, by_line.get(number, ())))
    return gained


def _scripts(declaration: Declaration, files: Iterable[str], tree: Tree) -> dict[str, Text]:
    known = {script.span.path: script for script in declaration.scripts}
    return known | {path: script_at(tree, path) for path in files}


def _is_unknown(power: Power) -> bool:
    return power.kind == "unresolved" or not power.subject
