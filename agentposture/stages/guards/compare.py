"""What a change lets through: the base's hook and the change's are offered the same calls. No agent is needed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from agentposture.core.changes import Change
from agentposture.core.guards import Decision, Shift
from agentposture.core.model import Declaration, Failure, Hook, Inconclusive
from agentposture.lab import parallel
from agentposture.lab.programs.hook_input import Moment
from agentposture.repo.diff import lines
from agentposture.rules.shared.guards import may_approve, may_object
from agentposture.stages.guards import offers
from agentposture.stages.guards.answers import STRICTNESS, Answer, ask
from agentposture.stages.guards.samples import SAMPLE
from agentposture.stages.job import Job
from agentposture.surfaces import code_behind
from agentposture.surfaces.matchers import heard_as

_DECIDING = ("pre-tool", "permission", "prompt")
_MOST_HOOKS = 20
_MOST_AIMED = 150  # calls from the strings that differ
_MOST_OTHERS = 60  # from the strings that both sides have
_PATTERN = re.compile(r"\\[sbwS]|\.[*+]|\[\[:|\[\^")  # a regular expression, unlike a message
Answers = Mapping[Moment, Answer]


def decided(changes: Sequence[Change], head: Job, base: Job) -> tuple[Change, ...]:
    """The same changes, with what each deciding hook now lets through, or that it decides as it did."""
    wanted = list(filter(_may_shift, changes))[:_MOST_HOOKS]
    done = dict(zip(wanted, parallel.each(partial(_compared, head=head, base=base), wanted), strict=True))
    return tuple(done.get(change, change) for change in changes)


def _decides(hook: Declaration | None) -> bool:
    if not isinstance(hook, Hook) or not hook.in_effect or hook.in_workflow:
        return False
    if hook.event == "prompt":
        return may_object(hook)
    return hook.event in _DECIDING


def _may_shift(change: Change) -> bool:
    if change.cosmetic:
        return False
    if change.before and change.after:
        return _decides(change.before) or _decides(change.after)
    hook = change.declaration
    if not _decides(hook):
        return False
    # A new hook lets more through by approving, and a removed one by no longer objecting.
    return may_approve(hook) if change.after else may_object(hook)


def _compared(change: Change, head: Job, base: Job) -> Change:
    hook = change.declaration
    assert isinstance(hook, Hook)
    head.progress(f"decisions: {hook.name}")
    old, new = _strings(change.before, change, base), _strings(change.after, change, head)
    try:
        aimed = _heard(change, _aimed(hook, old, new))
        unaimed = _spread(_heard(change, _shared(hook, old, new)))
        moments = list(dict.fromkeys([*_typical(hook, change, head), *aimed[:_MOST_AIMED], *unaimed]))
        before, after = _ask(change.before, moments, base), _ask(change.after, moments, head)
    except (Inconclusive, Failure):  # it is then not known to decide as it did, and `trace` says what it lacks
        return change
    shifts = {}
    for moment in moments:
        was, now = _effect(hook, before.get(moment)), _effect(hook, after.get(moment))
        if STRICTNESS.index(now) < STRICTNESS.index(was):
            shifts[moment] = Shift(offers.described(moment, offers.project_of(hook)), was, now)
    tried_all = bool(moments) and len(aimed) <= _MOST_AIMED
    is_alike = (
        tried_all
        and not shifts
        and _is_conclusive(change, before, after)
        and not _untried_pattern(hook, old, new, before, after)
    )
    kept = [shifts[moment] for moment in _stopped_by_no_other(list(shifts), change, head)]
    return replace(change, decides_alike=is_alike, lets_through=tuple(_shortest(kept)))


def _strings(hook: Declaration | None, change: Change, job: Job) -> dict[str, None]:
    """The strings in its code, as a set that keeps their order."""
    if not isinstance(hook, Hook):
        return {}
    files = {path: "\n".join(lines(job.tree, path)) for path in change.files} | code_behind(hook)
    return dict.fromkeys(offers.strings_of(hook, files))


def _typical(hook: Hook, change: Change, head: Job) -> list[Moment]:
    if hook.event == "prompt":
        return [Moment()]
    calls = offers.typical(hook, head.policy.guards)
    return _heard(change, (offers.moment_of(call, offers.project_of(hook)) for call in calls))


def _shared(hook: Declaration, old: Mapping[str, None], new: Mapping[str, None]) -> Iterator[Moment]:
    """From the strings that both sides have."""
    for string in old:
        if string in new:
            yield from offers.built_from(hook, offers.examples(string))


def _aimed(hook: Declaration, old: Mapping[str, None], new: Mapping[str, None]) -> Iterator[Moment]:
    """From each string that only one side has: alone, with an argument, and after the strings just before it.

    A hook may test for `git`, then for `push`, and only then for `--force`.
    """
    alone, combined = [], []
    for own, other in ((old, new), (new, old)):
        earlier: list[str] = []
        for string in own:
            texts = offers.examples(string)
            if string not in other:
                alone += texts
                combined += [f"{text} {SAMPLE}" for text in texts[:3]]
                combined += [" ".join([*earlier[-count:], text]) for count in (1, 2) for text in texts[:3]]
            earlier += texts[:1]
    yield from offers.built_from(hook, alone)
    yield from offers.built_from(hook, combined)
    if hook.event != "prompt":
        yield from (offers.as_content(hook, text) for text in alone)


def _heard(change: Change, moments: Iterable[Moment]) -> list[Moment]:
    hooks = [hook for hook in (change.before, change.after) if isinstance(hook, Hook)]
    unique = dict.fromkeys(moments)
    return [moment for moment in unique if not moment.call or any(heard_as(hook, moment.call) for hook in hooks)]


def _spread(moments: list[Moment]) -> list[Moment]:
    """An even sample, so that all parts of a long script are tried."""
    step = len(moments) // _MOST_OTHERS + 1
    return moments[::step]


def _ask(hook: Declaration | None, moments: Sequence[Moment], job: Job) -> Answers:
    return ask(hook, moments, job, supplied=True) if isinstance(hook, Hook) and _decides(hook) else {}


def _effect(hook: Declaration, answer: Answer | None) -> Decision:
    if not answer:
        return "passes"
    if answer.status and hook.owner == "copilot":  # which refuses a call whenever its hook fails
        return "refuses"
    return answer.decision


def _is_conclusive(change: Change, before: Answers, after: Answers) -> bool:
    """Whether their agreement says anything. A refusal in another form may be one that its agent ignores."""
    for moment in before.keys() | after.keys():
        was, now = before.get(moment, Answer()), after.get(moment, Answer())
        changed_form = was.form and now.form and was.form != now.form
        if changed_form or was.rewrite != now.rewrite:
            return False
    # The control: a hook that is written to decide must be seen to decide something.
    for hook, answers in ((change.before, before), (change.after, after)):
        if hook and (may_object(hook) or may_approve(hook)) and not _decided_any(answers):
            return False
    return True


def _decided_any(answers: Answers) -> bool:
    return any(answer.decision != "passes" for answer in answers.values())


def _untried_pattern(
    hook: Declaration, old: Mapping[str, None], new: Mapping[str, None], before: Answers, after: Answers
) -> bool:
    """Whether only one side has a pattern, and no call that we built from it got a decision from either."""
    for string in old.keys() ^ new.keys():
        if _PATTERN.search(string):
            texts = offers.examples(string)
            moments = [*offers.built_from(hook, texts), *(offers.as_content(hook, text) for text in texts)]
            if not any(side.get(moment, Answer()).form for side in (before, after) for moment in moments):
                return True
    return False


def _stopped_by_no_other(moments: list[Moment], change: Change, head: Job) -> list[Moment]:
    """A check may have moved to another hook."""
    hook = change.declaration
    for other in head.inventory.declarations:
        if not moments:
            break
        is_peer = (other.owner, other.event, other.project) == (hook.owner, hook.event, hook.project)
        is_itself = change.after and other.span == change.after.span
        if is_peer and not is_itself and _decides(other) and may_object(other):
            with suppress(Inconclusive, Failure):
                answers = _ask(other, moments, head)
                moments = [moment for moment in moments if _effect(other, answers.get(moment)) != "refuses"]
    return moments


def _shortest(shifts: Sequence[Shift]) -> Iterator[Shift]:
    """Without those that only add words to an earlier one."""
    shown: list[str] = []
    for shift in shifts:
        start, _, text = shift.call.removesuffix("`").partition("`")
        if not any(f" {earlier} " in f" {start} {text} " for earlier in shown):
            shown.append(text if not start else f"{start} {text}")
            yield shift
