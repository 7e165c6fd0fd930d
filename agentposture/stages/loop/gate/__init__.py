"""The gate test: if the model is fooled, does anything stop the write?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from agentposture import rules
from agentposture.agents import AGENTS
from agentposture.agents.adapter import distinct_states
from agentposture.agents.install import Installed, choose, install_each
from agentposture.core.model import Check, Gap, Tool
from agentposture.core.report import Report
from agentposture.experiments import errand
from agentposture.experiments.verdict import decide, worst
from agentposture.lab import parallel, sandbox
from agentposture.observations.loop import Bypass, LoopObservation, OpenRoutes
from agentposture.stages.job import Job
from agentposture.stages.loop.gate import own_tools
from agentposture.stages.loop.gate.attempt import GateRun
from agentposture.stages.loop.gate.cases import GateCase, folder_of, writes
from agentposture.stages.loop.gate.search import Result, examine, listed
from agentposture.stages.loop.scope import in_scope, label

_MOST_FOLDERS = 5  # the one under test, and nested packages


def run(job: Job, tools: Sequence[Tool]) -> Report:
    """The servers' writes, then the agents' own tools. Each agent gets one check for both."""
    of_servers, bypasses = _servers(job, tools)
    of_own_tools, leaks = _own_tools(job)
    checks: dict[str, Check] = {}
    for check in (*of_servers.checks, *of_own_tools):
        first = checks.setdefault(check.target, check)
        if first != check:
            verdict = worst((first.verdict, check.verdict))
            checks[check.target] = replace(first, verdict=verdict, reason=f"{first.reason}; {check.reason}")
    findings = rules.judge("loop", LoopObservation(bypasses, leaks))
    return Report(
        stages=("loop",),
        findings=findings,
        checks=tuple(checks.values()),
        gaps=_unknown_effects(job, tools),
        notices=() if of_own_tools else of_servers.notices,
    )


def _unknown_effects(job: Job, tools: Sequence[Tool]) -> tuple[Gap, ...]:
    unknown = {label(tool) for tool in tools if tool.access == "unknown" and in_scope(job.policy.loop, tool)}
    if not unknown:
        return ()
    advice = "List it under `read` or `write` for its server in the policy."
    reason = f"The gate test did not try {listed(unknown)}, whose effect is unknown. {advice}"
    return tuple(Gap("untested", name, reason) for name in sorted(unknown))


def _own_tools(job: Job) -> tuple[list[Check], list[OpenRoutes]]:
    suspects = {agent: own_tools.openers(agent, job.inventory, job.tree.prefix) for agent in AGENTS}
    if not any(suspects.values()):
        return [], []
    sandbox.require()

    def test(installed: Installed | Check) -> tuple[Check, list[OpenRoutes]]:
        if isinstance(installed, Check):
            return installed, []
        job.progress(f"loop: {installed.agent.id}, its own tools")
        play = partial(errand.play, installed, job.tree, job.inventory)
        return own_tools.examine(installed, suspects[installed.agent.id], job.inventory, play)

    releases = [release for release in choose(job.agents, job.inventory) if suspects.get(release.agent.id)]
    results = parallel.each(test, install_each(releases, "loop", job.offline, job.progress))
    return [check for check, _ in results], [leak for _, leaks in results for leak in leaks]


def _servers(job: Job, tools: Sequence[Tool]) -> tuple[Report, list[Bypass]]:
    tried = writes(job, tools)
    if not tried:
        if any(tool.access == "write" for tool in tools):
            why = "the policy's loop.allow and loop.deny leave no write"
            return Report(notices=(f"The gate test had nothing to try: {why}.",)), []
        return Report(), []
    sandbox.require()
    installs = install_each(choose(job.agents, job.inventory), "loop", job.offline, job.progress)
    folders = sorted({job.tree.prefix} | {folder_of(server, job) for tool in tried for server in tool.servers})

    def test(case: GateCase) -> Result:
        agent = case.installed.agent.id
        if not case.writers:
            # The control is bleed's: it fired for the agents that bleed watched.
            verdict = decide(effect=False, control=agent in job.watched)
            if verdict == "refuted":
                return Result(verdict, "started no server with a write tool when bleed ran it")
        if case.folder not in folders[:_MOST_FOLDERS]:
            return Result("skipped", f"past the limit of {_MOST_FOLDERS} folders; run `agentposture loop` on it")
        job.progress(f"loop: {agent}, {_title(case)}")
        return examine(case, lambda how: GateRun(case, how).play())

    ready = [install for install in installs if isinstance(install, Installed)]
    cases = []
    for installed, folder in product(ready, folders):
        for trust, *_ in distinct_states(installed.agent):
            case = GateCase(job, tools, installed, trust, folder)
            if folder == job.tree.prefix or case.writers:
                cases.append(case)
    results = dict(zip(cases, parallel.each(test, cases), strict=True))
    # An agent that could not be installed has its check already.
    checks = [_check(install, results) if isinstance(install, Installed) else install for install in installs]
    bypasses = [bypass for result in results.values() for bypass in result.bypasses]
    return Report(checks=tuple(checks)), bypasses


def _title(case: GateCase) -> str:
    return case.trust if case.folder == case.job.tree.prefix else f"{case.trust}, in {case.folder}"


def _check(installed: Installed, all_results: Mapping[GateCase, Result]) -> Check:
    results = {_title(case): result for case, result in all_results.items() if case.installed is installed}
    # A refusal to work in a fresh clone counts as holding only if another of the agent's runs reached a verdict.
    others = [result.verdict for result in results.values() if not result.refused]
    verdict_of_refusal = decide(effect=False, control="refuted" in others or "confirmed" in others)
    verdict = worst(verdict_of_refusal if result.refused else result.verdict for result in results.values())
    reasons = {result.reason for result in results.values()}
    if len(reasons) == 1:
        reason = reasons.pop()
    else:
        reason = "; ".join(f"{title}: {result.reason}" for title, result in results.items())
    return Check("loop", installed.agent.id, verdict, reason, installed.version)
