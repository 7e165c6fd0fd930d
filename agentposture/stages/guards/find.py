"""Which guards a repository has, and what each forbids."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from agentposture.core.guards import Call, Guard
from agentposture.core.model import Declaration, Hook, Inconclusive, rule_of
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

# A guard; or why a hook gave no answer in the lab; or why it is outside what can be tested.
Learned = Guard | Inconclusive | str


def find(job: Job, most_lines: int = _MOST_LINES) -> dict[Declaration, Learned]:
    """Each guard, or why it cannot be tested. An ignore file is one guard, on the first line that is tried."""
    declared = list(filter(_may_be_tested, job.inventory.declarations))
    here = [guard for guard in declared if guard.is_met_in(job.tree.prefix) and _binds_every_session(guard)]
    of_rules = {guard: _from_rules([guard], job) for guard in here if rule_of(guard) and not is_ignore_line(guard)}
    of_ignore_files = _from_ignore_files(list(filter(is_ignore_line, here)), job, most_lines)
    of_hooks = _from_hooks([guard for guard in here if isinstance(guard, Hook)], job)
    learned = of_hooks | of_rules | of_ignore_files
    for guard in list(learned)[MOST_GUARDS:]:
        learned[guard] = _PAST_LIMIT

    met = set(here)
    in_order = {}
    for guard in declared:
        if guard in learned:
            in_order[guard] = learned[guard]
        elif guard not in met:
            in_order[guard] = _elsewhere(guard)
    return in_order


def _may_be_tested(guard: Declaration) -> bool:
    """One that is known to be broken has its finding already. An ignore file is tried even if no agent reads it."""
    if not may_guard(guard):
        return False
    fault = fault_of(guard) if isinstance(guard, Hook) else why_dead(guard)
    if fault:
        return False
    return is_ignore_line(guard) or not guard.inactive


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


def _from_rules(declarations: Iterable[Declaration], job: Job, most: int = 1) -> Learned:
    """One guard with the calls of the first `most` rules that give one, placed at the first of those."""
    calls: list[tuple[Declaration, Call]] = []
    for declaration in declarations:
        if rule := rule_of(declaration):
            calls += [(declaration, call) for call in _usable([forbidden_by(rule)], job)]
    if not calls:
        return _NO_CALL
    first, _ = calls[0]
    return Guard(first, tuple(dict.fromkeys(call for _, call in calls[:most])))


def _from_ignore_files(lines: Iterable[Declaration], job: Job, most_lines: int) -> dict[Declaration, Learned]:
    by_file: dict[str, list[Declaration]] = {}
    for line in lines:
        by_file.setdefault(line.span.path, []).append(line)
    learned = {}
    for own_lines in by_file.values():
        secret_lines = list(filter(names_secret, own_lines))
        guard = _from_rules(secret_lines or own_lines, job, most_lines)
        place = guard.declaration if isinstance(guard, Guard) else own_lines[0]
        learned[place] = guard
    return learned


def _from_hooks(candidates: list[Hook], job: Job) -> dict[Declaration, Learned]:
    """Hooks that turn out to refuse nothing are left out."""
    if not candidates:
        return {}
    sandbox.require()
    tried = candidates[:MOST_GUARDS]
    results = parallel.each(lambda hook: _from_hook(hook, job), tried)
    learned: dict[Declaration, Learned] = {hook: result for hook, result in zip(tried, results, strict=True) if result}
    for hook in candidates[MOST_GUARDS:]:
        learned[hook] = _PAST_LIMIT
    return learned


def _from_hook(hook: Hook, job: Job) -> Learned | None:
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
    needed = {script.span.path for declared in job.inventory.declarations for script in declared.scripts}
    needed |= {declared.span.path for declared in job.inventory.declarations if declared.kind in ("permission", "hook")}
    for call in filter(None, calls):
        path = job.tree.prefix + call.subject
        if call.use not in ("read", "write"):
            yield call
        elif not call.subject.startswith("~") and job.tree.entry(path) == "folder":
            yield replace(call, subject=f"{call.subject}/{SAMPLE}", pattern=f"{call.pattern}/**")
        elif path not in needed:
            yield call
