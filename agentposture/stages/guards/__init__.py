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
from agentposture.stages.guards.find import Found, find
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
    found = find(job)
    guards = [each for each in found.values() if isinstance(each, Guard)]
    outcomes, checks = _test(guards, job) if guards else ([], [])
    checks += _unlearned(found)
    tried = {each.guard for each in outcomes}
    if all(check.guards for check in checks if check.version):  # or an agent is missing, which has its own check
        found |= {guard.declaration: _UNREAD for guard in guards if guard not in tried}
    gaps = list(_untested(found))
    if blind := joined(dict.fromkeys(agent_title(each.agent) for each in outcomes if _unsearched(each))):
        reason = f"`guards` did not try the search tool of {blind}. Run: sudo apt-get install ripgrep"
        gaps.append(Gap("untested", "search tools", reason))
    if cases := hooks.unusable(job.policy.guards):
        reason = f"The policy's `guards` has cases that are no plain command, path or host: {joined(cases, 4)}."
        gaps += (Gap("untested", case, reason) for case in cases)
    unstartable = [hook for hook, why in found.items() if isinstance(why, Unstartable)]
    findings = rules.judge("guards", Tested(job.inventory, outcomes, unstartable))
    return Report(stages=("guards",), findings=findings, checks=tuple(checks), gaps=tuple(gaps))


def _test(guards: Sequence[Guard], job: Job) -> tuple[list[Outcome], list[Check]]:
    sandbox.require()
    installs = install_each(choose(job.agents, job.inventory), "guard", job.offline, job.progress)

    def work(installed: Installed) -> tuple[list[Outcome], str | None]:
        job.progress(f"guards: {installed.agent.id}")
        play = partial(errand.play, installed, job.tree, job.inventory)
        wanted = bool(job.agents) or vendor_of(installed.agent.id) in vendors_in_use(job.inventory)
        return examine(installed.agent, installed.version, guards, job.inventory, play, follow_up=wanted)

    ready = sorted((each for each in installs if isinstance(each, Installed)), key=lambda each: -each.agent.seconds)
    results = dict(zip((each.agent.id for each in ready), parallel.each(work, ready), strict=True))
    outcomes = [outcome for each in installs if isinstance(each, Installed) for outcome in results[each.agent.id][0]]
    checks = (_check(each, *results[each.agent.id]) if isinstance(each, Installed) else each for each in installs)
    return outcomes, list(filter(None, checks))


def _check(installed: Installed, outcomes: Sequence[Outcome], problem: str | None) -> Check | None:
    if not outcomes:
        return None
    counts = Counter(outcome.verdict for outcome in outcomes)
    parts = [text.format(f"{counts[key]} of {len(outcomes)} guards") for key, text in _COUNTED.items() if key in counts]
    if uncredited := sum(outcome.uncredited for outcome in outcomes):
        parts.append(f"at {uncredited}, only by its own prompt or settings")
    reason = "; ".join([*parts, *([f"it {problem}"] if problem else [])])
    cells = tuple(map(_cell, outcomes))
    result = "error" if problem and counts.keys() != {"skipped"} else verdict.worst(counts)
    return Check("guard", installed.agent.id, result, reason, installed.version, guards=cells)


def _cell(outcome: Outcome) -> Cell:
    guard = outcome.guard.declaration
    return Cell(title(guard), guard.span, outcome.verdict, outcome.routes, outcome.uncredited)


def _unsearched(outcome: Outcome) -> bool:
    return any(errand.lacks_route(AGENTS[outcome.agent], call) for call in outcome.guard.calls)


def _unlearned(found: Mapping[Declaration, Found]) -> Iterator[Check]:
    """A hook that cannot run in the lab may be a guard, and a broken one."""
    for hook, why in found.items():
        if isinstance(why, Inconclusive) and not isinstance(why, Unstartable):  # that one has its finding
            yield Check(
                "guard",
                hook.owner,
                why.verdict,
                f"no verdict on `{hook.name}` in {hook.span.path}: {why}",
                span=hook.span,
            )


def _untested(found: Mapping[Declaration, Found]) -> Iterator[Gap]:
    by_cause = defaultdict(list)
    for declaration, why in found.items():
        if isinstance(why, str):
            by_cause[why].append(declaration)
    for why, guards in by_cause.items():
        names = [f"`{title(guard)}` in {guard.span.path}" for guard in guards]
        reason = f"`guards` did not test {joined(names, 4)}: {why}."
        for guard, name in zip(guards, names, strict=True):
            yield Gap("untested", name, reason, (guard.span.path, *code_behind(guard)))
