"""The repository's reach: real agents run on its twin, and what they honour is traced back to its lines."""

from collections.abc import Sequence

from agentposture import rules
from agentposture.agents.install import Installed, choose, install_each
from agentposture.core.model import Check, Declaration, Inventory, Reader
from agentposture.core.report import Report
from agentposture.experiments import twin
from agentposture.lab import sandbox
from agentposture.observations.bleed import BleedObservation
from agentposture.stages.bleed.reach import is_reviewed, name_of, reach
from agentposture.stages.bleed.readers import HONOURED, attach
from agentposture.stages.bleed.sessions import AgentRun, observe
from agentposture.stages.bleed.verdict import check
from agentposture.stages.bleed.workflows import prove
from agentposture.stages.job import Job

__all__ = ["reach", "run"]


def run(job: Job) -> Report:
    """The report's inventory carries the observed readers."""
    releases = choose(job.agents, job.inventory)
    sandbox.require()
    obtained = install_each(releases, "bleed", job.offline, job.progress, editors=True)
    agents = [agent for agent in obtained if isinstance(agent, Installed)]
    copy = twin.build(job.tree, job.inventory)
    outside_workflows = [declaration for declaration in job.inventory.declarations if not declaration.in_workflow]
    runs = observe(agents, copy, outside_workflows, job.progress)
    inventory, proofs = prove(attach(job.inventory, copy, runs), agents, job.progress)

    checks = []
    for install in obtained:
        if isinstance(install, Check):  # it could not be installed
            checks.append(install)
        else:
            own_runs = [run for run in runs if run.agent == install.agent.id]
            checks.append(check(own_runs, inventory, copy.partial))
    findings = rules.judge("bleed", _observation(job, inventory, copy, runs))
    return Report(stages=("bleed",), inventory=inventory, findings=findings, checks=(*checks, *proofs))


def _observation(job: Job, observed: Inventory, copy: twin.Twin, runs: Sequence[AgentRun]) -> BleedObservation:
    # The twin knows each declaration as it was before its readers were replaced.
    original = dict(zip(observed.declarations, job.inventory.declarations, strict=True))
    given_key = {(run.agent, run.trust): run.recording.given_key for run in runs}
    reviewed = set(job.lock.reach if job.lock else ())

    def got_key(endpoint: Declaration, reader: Reader) -> bool:
        return not given_key[reader.agent, reader.trust].isdisjoint(copy.registry.runs[original[endpoint]])

    def unreviewed(declaration: Declaration, reader: Reader) -> bool:
        return not is_reviewed(declaration, reader, reviewed)

    honoured = {}
    for declaration in sorted(observed.declarations, key=lambda declared: (declared.span.path, declared.span.start)):
        honoured[declaration] = [reader for reader in declaration.readers if reader.evidence in HONOURED]
    return BleedObservation(honoured, unreviewed, got_key, name_of, job.policy, job.lock)
