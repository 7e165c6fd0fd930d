"""The repository's reach: real agents run on its twin, and what they honour is traced back to its lines."""

from agentposture import rules
from agentposture.agents.install import Installed, choose, install_each
from agentposture.core.model import Check, Declaration, Reader
from agentposture.core.report import Report
from agentposture.experiments import twin
from agentposture.lab import sandbox
from agentposture.observations.bleed import BleedObservation
from agentposture.stages.bleed.reach import is_reviewed, name_of, reach
from agentposture.stages.bleed.readers import HONOURED, attach
from agentposture.stages.bleed.sessions import observe
from agentposture.stages.bleed.verdict import check
from agentposture.stages.bleed.workflows import prove
from agentposture.stages.job import Job

__all__ = ["reach", "run"]


def run(job: Job) -> Report:
    """The report's inventory carries the observed readers."""
    releases = choose(job.agents, job.inventory)
    sandbox.require()
    obtained = install_each(releases, "bleed", job.offline, job.progress, editors=True)
    copy = twin.build(job.tree, job.inventory)
    agents = [agent for agent in obtained if isinstance(agent, Installed)]
    runs = observe(agents, copy, [d for d in job.inventory.declarations if not d.in_workflow], job.progress)
    inventory, proofs = prove(attach(job.inventory, copy, runs), agents, job.progress)
    declared = dict(zip(inventory.declarations, job.inventory.declarations, strict=True))
    given_key = {(run.agent, run.trust): run.recording.given_key for run in runs}

    def got_key(endpoint: Declaration, reader: Reader) -> bool:
        return not given_key[reader.agent, reader.trust].isdisjoint(copy.registry.runs[declared[endpoint]])

    def check_of(installed: Installed) -> Check:
        return check([run for run in runs if run.agent == installed.agent.id], inventory, copy.partial)

    in_order = sorted(inventory.declarations, key=lambda d: (d.span.path, d.span.start))
    honoured = {d: [reader for reader in d.readers if reader.evidence in HONOURED] for d in in_order}
    reviewed = set(job.lock.reach if job.lock else ())
    observation = BleedObservation(
        honoured, lambda d, r: not is_reviewed(d, r, reviewed), got_key, name_of, job.policy, job.lock
    )
    checks = tuple(each if isinstance(each, Check) else check_of(each) for each in obtained) + tuple(proofs)
    return Report(stages=("bleed",), inventory=inventory, findings=rules.judge("bleed", observation), checks=checks)
