"""The static rules."""

from dataclasses import replace

from agentposture import rules
from agentposture.core.report import Report
from agentposture.stages.job import Job


def run(job: Job) -> Report:
    return Report(stages=("scan",), findings=rules.check(replace(job.inventory, resolved=job.resolved), job.policy))
