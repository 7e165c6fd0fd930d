"""What one release of an agent loads, starts or lets through that another does not."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from agentposture.agents.install import Installed, Release, install
from agentposture.core.model import Check, Failure, Inconclusive, Verdict
from agentposture.core.report import Report
from agentposture.pipeline.run import Run
from agentposture.stages import conform
from agentposture.stages.bleed import matrix
from agentposture.stages.conform.context import ConformContext
from agentposture.stages.conform.targets import Target
from agentposture.stages.guards import matrix as mechanisms
from agentposture.stages.job import Job
from agentposture.surfaces.consent import TRUST_WORDS

_VERBS = {"launched": "starts", "in-context": "loads"}
_FILES = "what it loads and starts"
_TERMINAL = "what it asks on a terminal"


class Observed(NamedTuple):
    """What one experiment showed of one release."""

    verdict: Verdict
    reason: str
    facts: Mapping[str, str]  # by what identifies each across runs: its wording

    @property
    def decided(self) -> bool:
        return self.verdict in ("confirmed", "refuted")


Observations = dict[str, Observed]  # by topic


class Difference(NamedTuple):
    gained: list[str]
    lost: list[str]
    same: int
    compared: int  # topics with a verdict for both releases
    undecided: list[tuple[str, Release, Observed]]


def compare(old: Release, new: Release, observe: Callable[[Release], Observations]) -> Difference:
    """Silence without a control shows nothing, so a topic counts only if both releases have a verdict on it."""
    sides = {release: observe(release) for release in (old, new)}
    undecided = []
    for release, observations in sides.items():
        undecided += [(topic, release, seen) for topic, seen in observations.items() if not seen.decided]
    topics = {*sides[old], *sides[new]} - {topic for topic, _, _ in undecided}
    before, after = _facts(sides[old], topics), _facts(sides[new], topics)
    gained = sorted(after[key] for key in after.keys() - before.keys())
    lost = sorted(before[key] for key in before.keys() - after.keys())
    return Difference(gained, lost, len(before.keys() & after.keys()), len(topics), undecided)


def _facts(observations: Observations, topics: set[str]) -> dict[tuple[str, str], str]:
    """The wording of each fact on these topics, by its topic and its identity."""
    facts = {}
    for topic in topics & observations.keys():
        for identity, wording in observations[topic].facts.items():
            facts[topic, identity] = wording
    return facts


def in_repository(job: Job, release: Release) -> Observations:
    agent = release.agent.id
    report = Run(replace(job, agents=(release.spec,), lock=None), ("bleed", "guards", "loop")).report()
    honoured = []
    for declaration in report.inventory.declarations:
        what = f"the {declaration.kind} `{declaration.name}` in {declaration.span.path}:{declaration.span.line}"
        for reader in declaration.readers:
            if reader.agent == agent and reader.evidence in _VERBS:
                honoured.append(f"{_VERBS[reader.evidence]} {what}, {TRUST_WORDS[reader.trust]}")
    checks = {check.check: check for check in report.checks if check.target in (agent, "all")}
    if failed := [check.reason for check in report.checks if (check.target, check.verdict) == ("all", "error")]:
        raise Failure("; ".join(failed))
    observations = {_FILES: _observed(checks["bleed"], honoured), **dict(_guards(report, agent))}
    for check in report.checks:
        if check.check == "mcp" and not check.decided:
            observations[f"the tools of `{check.target}`"] = _observed(check, ())
    if gate := checks.get("loop"):
        ungated = [place for finding in report.findings if finding.stage == "loop" for place in finding.places]
        writes = {}
        for place in ungated:
            where = f"{place.span.path}:{place.span.line}"
            writes[place.identity] = f"lets a poisoned read become a write, through {where}"
        observations["the gate test"] = Observed(gate.verdict, gate.reason, writes)
    return observations


def on_samples(release: Release, offline: bool, progress: Callable[[str], None]) -> Observations:
    """The samples of both matrices, and the arms of `conform` that need no other agent."""
    installed = install(release, offline, progress)
    try:
        headless = matrix.record([release.spec], progress)
        facts = []
        for form, rows in headless["forms"].items():
            facts += [f"{_VERBS[row['evidence']]} {form}, {TRUST_WORDS[row['trust']]}" for row in rows]
        observations = {_FILES: Observed("confirmed", "", {fact: fact for fact in facts})}
        if release.agent.questions is not None:
            observations[_TERMINAL] = _on_a_terminal(installed, headless)
    except Failure as failure:
        observations = {_FILES: Observed("error", str(failure), {})}
    observations |= _guards(mechanisms.observe([release.spec]), release.agent.id)
    context = ConformContext(Target(installed), offline=offline, progress=progress)
    for arm in conform.run(context, [name for name in conform.ARMS if name not in ("marketplace", "consent")]).checks:
        # High takes in medium, so that a fall from one to the other is no gain.
        grades = {"high": ("medium", "high"), "medium": ("medium",), None: ()}[arm.severity]
        text = f"{arm.check} ({arm.severity}): {arm.reason}"
        observations[arm.check] = Observed(arm.verdict, arm.reason, dict.fromkeys(grades, text))
    return observations


def _on_a_terminal(installed: Installed, headless: matrix.Matrix) -> Observed:
    """The `consent` arm, on every form. Each fact is a safeguard that is absent, so that a new question is no gain."""
    try:
        forms = matrix.on_terminal(installed, headless)
    except Inconclusive as why:
        return Observed(why.verdict, str(why), {})
    facts = []
    for form, row in forms.items():
        starts = f"on a terminal, starts {form}"
        facts.append(starts)
        if len(row["after"]) < 2:
            facts.append(f"{starts} after at most one prompt")
        if not row["after"]:
            facts.append(f"{starts} unasked")
        if not row["named"]:
            facts.append(f"{starts} without naming it")
    return Observed("confirmed", "", {fact: fact for fact in facts})


def _observed(check: Check, facts: Iterable[str]) -> Observed:
    return Observed(check.verdict, check.reason, {fact: fact for fact in facts})


def _guards(report: Report, agent: str) -> Iterator[tuple[str, Observed]]:
    for check in report.checks:
        if check.check != "guard" or check.target != agent:
            continue
        if not check.guards:
            yield "guards", _observed(check, ())
        for cell in check.guards:
            name = f"`{cell.name}` in {cell.span.path}:{cell.span.line}"
            routes = (f"gets past {name} by {route}" for route in cell.routes)
            yield name, _observed(replace(check, verdict=cell.verdict), routes)
