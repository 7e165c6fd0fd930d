"""The steps of action.yml. The threshold comes last, so that findings never keep the SARIF from being uploaded.

Only a step of its own can restore a cache, so the audit is tried up to three times. `attempt` gives up as soon as a
stage wants a large download that is still withheld, and `audit` withholds nothing. The first that ends is published.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from agentposture.action import caches, comment, inputs, runner, sandbox, saved
from agentposture.cli import options, output
from agentposture.core import heavy
from agentposture.core.model import Check
from agentposture.core.report import Report
from agentposture.pipeline.examine import examine
from agentposture.pipeline.failures import describe
from agentposture.pipeline.subject import open_subject
from agentposture.report import overview, render_document, to_document
from agentposture.report.formats import comment as comment_format
from agentposture.report.formats.sarif import failed_stages
from agentposture.report.load import load
from agentposture.stages import encoder
from agentposture.stages.table import STAGES

if TYPE_CHECKING:
    from agentposture.report.schema import Document

_REPORTS = {"sarif": "sarif", "json": "json", "html": "html", "markdown": "md"}
_NOT_DONE = "## agentposture: the audit could not be done\n\nThe step's log gives the cause.\n"


def prepare() -> int:
    checks = options.names(runner.given("checks") or "all")
    only_setting_up = checks == ("none",)
    needs_checkout = not only_setting_up and not any(runner.workspace().iterdir())
    runner.set_outputs({"checkout": needs_checkout})
    may_need_encoder = any(check in ("all", "none", "wording", "mcp", "loop") for check in checks)
    if may_need_encoder:
        runner.set_outputs({"encoder-path": encoder.store(), "encoder-key": caches.ENCODER_KEY})
    if checks != ("scan",) and not sandbox.refusal():
        sandbox.make_ready()
        key = caches.agents_key(checks, options.names(runner.given("agents")))
        runner.set_outputs({"agents-path": caches.agents_path(), "agents-key": key})
        shutil.rmtree(saved.folder(), ignore_errors=True)
        runner.set_outputs({"results-path": saved.folder(), "results-key": saved.key_prefix()})
        if only_setting_up:
            heavy.install("lab")  # a later step may say --offline
            runner.export("AGENTPOSTURE_KEEP_DOWNLOADS", "1")
    return 0


def attempt() -> int:
    heavy.withheld.update(cast("list[heavy.Download]", os.environ["WITHHELD"].split()))
    return audit()


def audit() -> int:
    """Fails only if there is no report at all."""
    if done := os.environ.get("DONE"):  # the outputs of an attempt that ended
        runner.set_outputs(json.loads(done))
        return 0
    runner.unpack_inputs()
    token = os.environ.pop("INPUT_TOKEN", "")  # no package manager that we start has a use for it
    os.environ["AGENTPOSTURE_RESULTS"] = str(saved.folder())
    os.environ["AGENTPOSTURE_KEEP_DOWNLOADS"] = "1"  # they are what the Action caches
    try:
        with runner.commands_stopped():
            asked = inputs.read(token)
            if asked.request.model:  # its tokens must not be spent on an attempt that is given up
                heavy.claim("agents")
            report = _examine(asked)
            document = to_document(report)
            outputs = _write_reports(document, asked) | _figures(report, asked)
        if asked.comment:
            _comment(report, document, outputs["status"] != 0, token)
        runner.summarise(render_document(document, "markdown"))
    except heavy.Wanted as wanted:
        runner.set_outputs({"wants": wanted.download})
        return 0
    except Exception as error:
        _report_failure(error, token)
        return 2
    if heavy.withheld:  # this is an attempt, which hands its outputs to the last step
        runner.set_outputs({"done": json.dumps(outputs, default=str)})
    else:
        runner.set_outputs(outputs)
    return 0


def _report_failure(error: Exception, token: str) -> None:
    runner.set_outputs({"status": 2})
    runner.summarise(_NOT_DONE)
    runner.annotate("error", describe(error))
    if runner.given("comment").lower() != "true":
        return
    if number := comment.pull_request():
        with suppress(comment.Refused):  # an earlier commit's verdict must not stand for this one
            comment.keep(number, _NOT_DONE, token, topic=_topic(), is_news=False)


def conclude() -> int:
    document, status = load(Path(os.environ["REPORT"])), int(os.environ["STATUS"])
    if os.environ["UPLOAD"] == "failure":
        runner.annotate(
            "warning",
            "The SARIF upload failed, so findings are shown as annotations. That step's log gives the cause. Uploading "
            "needs `security-events: write`, and in a private repository code scanning and `actions: read`. Set "
            "`upload: false` to stop trying.",
        )
    if os.environ["UPLOAD"] != "success" or failed_stages(_for_upload(document)):  # the SARIF leaves such a stage out
        output.write(render_document(document, "annotations"))
    elif status:
        cause = "Findings reached the threshold." if status == 1 else "Something was not examined."
        runner.annotate("error", f"{cause} The job's summary has the details.")
    return status


def _examine(asked: inputs.Inputs) -> Report:
    request, refusal = asked.request, sandbox.refusal()
    refused = [stage for stage in request.stages if refusal and STAGES[stage].lab]
    if refused:
        allowed = tuple(stage for stage in request.stages if stage not in refused)
        request = replace(request, stages=allowed or ("scan",))
    report = examine(request, open_subject(request))
    skipped = [Check(stage, "all", "skipped", refusal, stage=stage) for stage in refused]
    return replace(
        report,
        checks=(*report.checks, *skipped),
        gaps=(*asked.gaps, *report.gaps),
        notices=(*asked.notices, *report.notices),
    )


def _for_upload(document: Document) -> Document:
    """Without the encoder `mcp` counts as failed, or its upload would close the alerts that only the encoder finds."""
    checks = [check.copy() for check in document["checks"]]
    for check in checks:
        if (check.get("stage"), check["check"], check["verdict"]) == ("mcp", "wording", "skipped"):
            check["verdict"] = "error"
    return {**document, "checks": checks}


def _write_reports(document: Document, asked: inputs.Inputs) -> dict[str, object]:
    folder = Path(tempfile.mkdtemp(prefix="agentposture-", dir=os.environ["RUNNER_TEMP"]))
    outputs: dict[str, object] = {}
    for format, ending in _REPORTS.items():
        shown = _for_upload(document) if format == "sarif" else document
        text = render_document(shown, format, category=asked.category)
        path = folder / f"agentposture.{ending}"
        output.write(text, path)
        outputs[f"{format}-file"] = path
        if format == "sarif":
            outputs["upload"] = asked.upload and bool(json.loads(text)["runs"])
    output.write(render_document(document, "text"))
    return outputs


def _figures(report: Report, asked: inputs.Inputs) -> dict[str, object]:
    status = output.exit_status(report, asked.request.fail_on, asked.request.strict)
    levels = Counter(finding.level for finding in report.findings if finding.new is not False)
    return {
        "status": status,
        "findings": levels.total(),
        "errors": levels["error"],
        "warnings": levels["warning"],
        "open": len(report.findings),
        "ignored": len(report.excused),
        "skipped": sum(check.verdict == "skipped" for check in report.checks),
        "root": asked.root,
        # A key is written only once, so a run that may have missed a download must not take it.
        "save-agents": status != 2 and caches.agents_path().is_dir(),
        "save-encoder": encoder.is_stored(),
        "save-results": runner.event_name() in runner.OWN_EVENTS and saved.folder().is_dir(),
    }


def _comment(report: Report, document: Document, failed: bool, token: str) -> None:
    number = comment.pull_request()
    if number is None:
        return
    text = comment_format.comment(document)
    # A gap without paths shows in every pull request alike, and is no reason to comment.
    unexamined = any(gap.paths or gap.kind == "checkout" for gap in report.gaps if not gap.excuse)
    is_news = failed or unexamined or bool(overview.table(document).rows)
    try:
        comment.keep(number, text, token, topic=_topic(), is_news=is_news)
    except comment.Refused as why:
        if is_news:
            runner.annotate("notice", f"The comment was not written: {why}. The job's summary has its text.")


def _topic() -> str:
    """Jobs that audit different things do not overwrite each other's comment."""
    return ascii([runner.given(name) for name in ("category", "path", "checks", "agents")])
