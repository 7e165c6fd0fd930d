"""The steps of action.yml. The threshold comes last, so that findings never keep the SARIF from being uploaded."""

import json
import os
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from agentposture.action import inputs, runner, sandbox, saved
from agentposture.cli import options, output
from agentposture.core.model import Check, Report
from agentposture.pipeline.examine import examine
from agentposture.pipeline.failures import describe
from agentposture.pipeline.subject import open_subject
from agentposture.report import render_document, to_document
from agentposture.report.formats.sarif import failed_stages
from agentposture.report.load import load
from agentposture.stages.table import STAGES

_REPORTS = {"sarif": "sarif", "json": "json", "html": "html", "markdown": "md"}


def prepare() -> int:
    checks = options.names(runner.given("checks"))
    runner.set_outputs({"checkout": checks != ("none",) and not any(runner.workspace().iterdir())})
    if checks != ("scan",) and not sandbox.refusal():
        sandbox.make_ready()
        key = sandbox.cache_key(checks, options.names(runner.given("agents")))
        runner.set_outputs({"cache-path": sandbox.cache_path(), "cache-key": key})
        shutil.rmtree(saved.folder(), ignore_errors=True)
        runner.set_outputs({"results-path": saved.folder(), "results-key": saved.key_prefix()})
    return 0


def audit() -> int:
    """Fails only if there is no report at all."""
    os.environ["AGENTPOSTURE_RESULTS"] = str(saved.folder())
    os.environ["AGENTPOSTURE_KEEP_DOWNLOADS"] = "1"  # they are what the Action caches
    try:
        with runner.commands_stopped():
            asked = inputs.read()
            _publish(_examine(asked), asked)
    except Exception as error:
        runner.set_outputs({"status": 2})
        runner.summarise("## agentposture: the audit could not be done\n\nThe step's log gives the cause.\n")
        runner.annotate("error", describe(error))
        return 2
    return 0


def conclude() -> int:
    document, status = load(Path(os.environ["REPORT"])), int(os.environ["STATUS"])
    if os.environ["UPLOAD"] == "failure":
        runner.annotate(
            "warning",
            "The SARIF upload failed, so findings are shown as annotations. That step's log gives the cause. Uploading "
            "needs `security-events: write`, and in a private repository code scanning and `actions: read`. Set "
            "`upload: false` to stop trying.",
        )
    if os.environ["UPLOAD"] != "success" or failed_stages(document):  # the SARIF leaves such a stage out
        output.write(render_document(document, "annotations"))
    elif status:
        cause = "Findings reached the threshold." if status == 1 else "Something was not examined."
        runner.annotate("error", f"{cause} The job's summary has the details.")
    return status


def _examine(asked: inputs.Inputs) -> Report:
    request, refusal = asked.request, sandbox.refusal()
    refused = [stage for stage in request.stages if refusal and STAGES[stage].lab]
    if refused:
        request = replace(request, stages=tuple(each for each in request.stages if each not in refused) or ("scan",))
    report = examine(request, open_subject(request))
    skipped = [Check(stage, "all", "skipped", refusal, stage=stage) for stage in refused]
    return replace(
        report,
        checks=(*report.checks, *skipped),
        gaps=(*asked.gaps, *report.gaps),
        notices=(*asked.notices, *report.notices),
    )


def _publish(report: Report, asked: inputs.Inputs) -> None:
    document = to_document(report)
    folder = Path(tempfile.mkdtemp(prefix="agentposture-", dir=os.environ["RUNNER_TEMP"]))
    texts = {format: render_document(document, format, category=asked.category) for format in _REPORTS}
    for format, ending in _REPORTS.items():
        output.write(texts[format], folder / f"agentposture.{ending}")
        runner.set_outputs({f"{format}-file": folder / f"agentposture.{ending}"})
    output.write(render_document(document, "text"))
    runner.summarise(texts["markdown"])

    status = output.exit_status(report, asked.request.fail_on, asked.request.strict)
    levels = Counter(found.level for found in report.findings if found.new is not False)
    used_labs = any(check.decided for check in report.checks)
    runner.set_outputs(
        {
            "status": status,
            "findings": levels.total(),
            "errors": levels["error"],
            "warnings": levels["warning"],
            "open": len(report.findings),
            "ignored": len(report.excused),
            "skipped": sum(check.verdict == "skipped" for check in report.checks),
            "root": asked.root,
            "upload": asked.upload and bool(json.loads(texts["sarif"])["runs"]),
            # A key is written only once, so a run that may have missed a download must not take it.
            "save-cache": used_labs and status != 2 and sandbox.cache_path().is_dir(),
            "save-results": runner.event_name() in runner.OWN_EVENTS and saved.folder().is_dir(),
        }
    )
