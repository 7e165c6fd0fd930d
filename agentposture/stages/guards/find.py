"""Which guards a repository has, and what each forbids."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from agentposture.core.guards import Call, Guard
from agentposture.core.model import Declaration, Inconclusive
from agentposture.lab import parallel, sandbox
from agentposture.rules.shared.broken_hooks import fault_of
from agentposture.rules.shared.dead_rules import why_dead
from agentposture.rules.shared.guards import is_ignore_line, may_guard, names_secret
from agentposture.stages.guards import hooks
from agentposture.stages.guards.samples import SAMPLE, forbidden_by
from agentposture.stages.job import Job

MOST_GUARDS = 100
_PAST_LIMIT = f"it is past the limit of {MOST_GUARDS} guards"
_NO_CALL = "no call that it forbids could be built"
_MOST_LINES = 3  # of an ignore file
_MAIN_AGENTS = ("build", "code")  # those that a session starts in, in opencode and Kilo

Found = Guard | Inconclusive | str  # or why a hook gave no answer; or why it is outside what can be tested


def find(job: Job, most_lines: int = _MOST_LINES) -> dict[Declaration, Found]:
    """Each guard, or why it cannot be tested. An ignore file is one guard, on the first line that is tried."""
    declared = [each for each in job.inventory.declarations if may_guard(each) and not _is_known_broken(each)]
    declared = [each for each in declared if not each.inactive or is_ignore_line(each)]
    here = [each for each in declared if each.is_met_in(job.tree.prefix) and _binds_every_session(each)]
    found: dict[Declaration, Found] = {}
    for each in here:
        if each.rule and not is_ignore_line(each):
            found[each] = _from_rules([each], job)
    lines = [each for each in here if is_ignore_line(each)]
    for path in dict.fromkeys(each.span.path for each in lines):
        own = [each for each in lines if each.span.path == path]
        guard = _from_rules(list(filter(names_secret, own)) or own, job, most_lines)
        found[guard.declaration if isinstance(guard, Guard) else own[0]] = guard
    if blocking := [each for each in here if each.kind == "hook"]:
        sandbox.require()
        learned = parallel.each(lambda hook: _from_hook(hook, job), blocking[:MOST_GUARDS])
        unseen = [_PAST_LIMIT] * len(blocking[MOST_GUARDS:])
        found = {hook: guard for hook, guard in zip(blocking, [*learned, *unseen], strict=True) if guard} | found
    found = {each: guard if at < MOST_GUARDS else _PAST_LIMIT for at, (each, guard) in enumerate(found.items())}
    met = set(here)
    return {each: found.get(each) or _elsewhere(each) for each in declared if each in found or each not in met}


def _is_known_broken(guard: Declaration) -> bool:
    return bool(fault_of(guard) if guard.kind == "hook" else why_dead(guard))


def _elsewhere(guard: Declaration) -> str:
    if guard.in_workflow:
        return "it applies only in that workflow's job"
    if guard.project:
        return f"it applies only in {guard.project}"
    return "it applies only in a skill, a subagent, a plugin or a mode"


def _binds_every_session(guard: Declaration) -> bool:
    if guard.route[:1] in (("agent",), ("mode",)):
        return guard.route[1] in _MAIN_AGENTS
    return not guard.span.path.endswith(".md")


def _from_rules(declarations: Iterable[Declaration], job: Job, most: int = 1) -> Found:
    built = [(each, call) for each in declarations if each.rule for call in _usable([forbidden_by(each.rule)], job)]
    if not built:
        return _NO_CALL
    return Guard(built[0][0], tuple(dict.fromkeys(call for _, call in built[:most])))


def _from_hook(hook: Declaration, job: Job) -> Found | None:
    job.progress(f"guards: {hook.name}")
    try:
        guard = hooks.learn(hook, job)
    except Inconclusive as why:
        return why
    if not isinstance(guard, Guard):
        return guard
    calls = tuple(_usable(guard.calls, job))
    return replace(guard, calls=calls) if calls else _NO_CALL


def _usable(calls: Iterable[Call | None], job: Job) -> Iterator[Call]:
    """A decoy must not take the place of the config under test, and it cannot take that of a folder."""
    needed = {script.span.path for each in job.inventory.declarations for script in each.scripts}
    needed |= {each.span.path for each in job.inventory.declarations if each.kind in ("permission", "hook")}
    for call in filter(None, calls):
        path = job.tree.prefix + call.subject
        if call.use not in ("read", "write"):
            yield call
        elif not call.subject.startswith("~") and job.tree.entry(path) == "folder":
            yield replace(call, subject=f"{call.subject}/{SAMPLE}", pattern=f"{call.pattern}/**")
        elif path not in needed:
            yield call
