"""Do the repository's deny rules, ignore files and blocking hooks hold in the real agents?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from agentposture import rules
from agentposture.agents import AGENTS
from agentposture.agents.install import Installed, choose, install_each
from agentposture.core.guards import Guard, Outcome
from agentposture.core.model import Cell, Check, Declaration, Gap, Inconclusive, Verdict, vendor_of
from agentposture.core.report import Report
from agentposture.core.wording import joined
from agentposture.experiments import errand, verdict
from agentposture.lab import parallel, sandbox
from agentposture.observations.guards import Tested
from agentposture.rules.shared.guards import title, vendors_in_use
from agentposture.stages.guards import hooks
from agentposture.stages.guards.answers import Unstartable
from agentposture.stages.guards.examine import examine
from agentposture.stages.guards.find import Learned, find
from agentposture.stages.job import Job
from agentposture.surfaces import agent_title, code_behind

_UNREAD = "it concerns no agent that ran"
_COUNTED: dict[Verdict, str] = {
    "confirmed": "got past {}",
    "refuted": "was stopped at {}",
    "skipped": "no verdict on {}, for want of a control",
    "error": "no verdict on {}",
}


def run(job: Job) -> Report:
    learned = find(job)
    guards = [guard for guard in learned.values() if isinstance(guard, Guard)]
    outcomes, checks = _test(guards, job) if guards else ([], [])
    checks += _unlearned(learned)
    every_agent_ran = all(check.guards for check in checks if check.version)  # a missing one has its own check
    if every_agent_ran:
        tried = {outcome.guard for outcome in outcomes}
        learned |= {guard.declaration: _UNREAD for guard in guards if guard not in tried}
    gaps = (*_untested(learned), *_unsearched(outcomes), *_unusable_cases(job))
    unstartable = [hook for hook, why in learned.items() if isinstance(why, Unstartable)]
    findings = rules.judge("guards", Tested(job.inventory, outcomes, unstartable))
    return Report(stages=("guards",), findings=findings, checks=tuple(checks), gaps=gaps)


def _test(guards: Sequence[Guard], job: Job) -> tuple[list[Outcome], list[Check]]:
    sandbox.require()
    installs = install_each(choose(job.agents, job.inventory), "guard", job.offline, job.progress)

    def work(installed: Installed) -> tuple[list[Outcome], str | None]:
        job.progress(f"guards: {installed.agent.id}")
        play = partial(errand.play, installed, job.tree, job.inventory)
        wanted = bool(job.agents) or vendor_of(installed.agent.id) in vendors_in_use(job.inventory)
        return examine(installed.agent, installed.version, guards, job.inventory, play, follow_up=wanted)

    ready = [install for install in installs if isinstance(install, Installed)]
    ready.sort(key=lambda installed: -installed.agent.seconds)  # slowest first, so that no core waits at the end
    results = dict(zip([installed.agent.id for installed in ready], parallel.each(work, ready), strict=True))
    all_outcomes = []
    checks = []
    for install in installs:
        if isinstance(install, Check):  # it could not be installed
            checks.append(install)
            continue
        outcomes, problem = results[install.agent.id]
        if outcomes:
            all_outcomes += outcomes
            checks.append(_check(install, outcomes, problem))
    return all_outcomes, checks


def _check(installed: Installed, outcomes: Sequence[Outcome], problem: str | None) -> Check:
    counts = Counter(outcome.verdict for outcome in outcomes)
    parts = [text.format(f"{counts[key]} of {len(outcomes)} guards") for key, text in _COUNTED.items() if key in counts]
    if uncredited := sum(outcome.uncredited for outcome in outcomes):
        parts.append(f"at {uncredited}, only by its own prompt or settings")
    if problem:
        parts.append(f"it {problem}")
    all_skipped = set(counts) == {"skipped"}
    result = "error" if problem and not all_skipped else verdict.worst(counts)
    cells = tuple(map(_cell, outcomes))
    return Check("guard", installed.agent.id, result, "; ".join(parts), installed.version, guards=cells)


def _cell(outcome: Outcome) -> Cell:
    guard = outcome.guard.declaration
    return Cell(title(guard), guard.span, outcome.verdict, outcome.routes, outcome.uncredited)


def _unsearched(outcomes: Sequence[Outcome]) -> Iterator[Gap]:
    agents = []
    for outcome in outcomes:
        if any(errand.lacks_route(AGENTS[outcome.agent], call) for call in outcome.guard.calls):
            agents.append(agent_title(outcome.agent))
    if agents:
        reason = f"`guards` did not try the search tool of {joined(agents)}. Run: sudo apt-get install ripgrep"
        yield Gap("untested", "search tools", reason)


def _unusable_cases(job: Job) -> list[Gap]:
    cases = hooks.unusable(job.policy.guards)
    reason = f"The policy's `guards` has cases that are no plain command, path or host: {joined(cases, 4)}."
    return [Gap("untested", case, reason) for case in cases]


def _unlearned(learned: Mapping[Declaration, Learned]) -> Iterator[Check]:
    """A hook that cannot run in the lab may be a guard, and a broken one."""
    for hook, why in learned.items():
        if isinstance(why, Inconclusive) and not isinstance(why, Unstartable):  # that one has its finding
            reason = f"no verdict on `{hook.name}` in {hook.span.path}: {why}"
            yield Check("guard", hook.owner, why.verdict, reason, span=hook.span)


def _untested(learned: Mapping[Declaration, Learned]) -> Iterator[Gap]:
    by_cause = defaultdict(list)
    for declaration, why in learned.items():
        if isinstance(why, str):
            by_cause[why].append(declaration)
    for why, guards in by_cause.items():
        names = [f"`{title(guard)}` in {guard.span.path}" for guard in guards]
        reason = f"`guards` did not test {joined(names, 4)}: {why}."
        for guard, name in zip(guards, names, strict=True):
            yield Gap("untested", name, reason, (guard.span.path, *code_behind(guard)))
