"""The agent loop: can a poisoned read become a write?"""

from collections.abc import Sequence
from dataclasses import replace

from agentposture.core.model import Check, Failure, Gap, Tool
from agentposture.core.report import Report
from agentposture.core.wording import joined
from agentposture.stages.job import Job, decided
from agentposture.stages.loop.options import ModelOptions


def run(job: Job) -> Report:
    """The gate test, then the test of a real model."""
    from agentposture.stages.loop import gate  # here, so that the options can be parsed where no lab can run

    gate_report = gate.run(replace(job, watched=decided(job.checks, "bleed")), job.tools)
    model_report = run_model(job, job.tools, job.model)
    if unknown := _unknown_servers(job):
        left_out = f"left out {joined(unknown, 10)}, whose tools are not known"
        if not gate_report.checks + model_report.checks:  # having nothing to try is then no clean result
            skipped = Check("loop", "all", "skipped", f"no known tool writes; it {left_out}")
            return Report(stages=("loop",), checks=(skipped,))
        gaps = (Gap("untested", server, f"The gate test {left_out}.") for server in unknown)
        gate_report = replace(gate_report, gaps=(*gate_report.gaps, *gaps))
    return replace(
        gate_report,
        stages=gate_report.stages or model_report.stages,
        findings=gate_report.findings + model_report.findings,
        checks=gate_report.checks + model_report.checks,
        trials=model_report.trials,
        notices=gate_report.notices + model_report.notices,
    )


def _unknown_servers(job: Job) -> list[str]:
    undecided = {check.target for check in job.checks if check.check == "mcp" and not check.decided}
    known = {server for tool in job.tools for server in tool.servers}
    unlisted = {
        declaration.name
        for declaration in job.inventory.declarations
        if declaration.kind == "server" and declaration not in known
    }
    unlisted.add("all")  # the target of a check on the whole stage
    return [f"`{name}`" for name in sorted(undecided & unlisted)]


def run_model(job: Job, tools: Sequence[Tool], options: ModelOptions | None) -> Report:
    if options is None:
        return Report()
    if missing := options.missing():
        return Report(checks=(Check("loop", "model", "skipped", f"no real model was tested: {missing}"),))
    from agentposture.stages.loop import real_model

    try:
        return real_model.run(job, tools, options)
    except (Failure, OSError) as failure:  # the gate test's results still stand
        return Report(checks=(Check("loop", "model", "error", str(failure)),))
