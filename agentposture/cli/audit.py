"""`agentposture audit`"""

import argparse
from dataclasses import replace

from agentposture.cli import guard, loop, options, output, scan, stage
from agentposture.core.model import Check
from agentposture.pipeline.examine import examine
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import open_subject
from agentposture.stages.table import STAGES


def configure(parser: argparse.ArgumentParser) -> None:
    stage.configure(parser)
    options.checks(parser, tuple(STAGES))
    parser.add_argument("--fix", action="store_true", help="make the safe edits, and pin what the labs fetched")
    loop.add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    request = options.request(args, args.checks, loop.model_options(args))
    if args.fix:
        scan.fix(request)
        _pin(request)
    output.require_writable(args.output)
    subject = open_subject(request)
    report = examine(request, subject)
    names_wording = "wording" in args.checks and args.checks != tuple(STAGES)
    if names_wording and args.base is None:
        reason = "it judges what a change adds, so it needs --base"
        skipped = Check("wording", "all", "skipped", reason, stage="wording")
        report = replace(report, checks=(*report.checks, skipped))
    return output.finish(report, args, subject.tree.root)


def _pin(request: Request) -> None:
    from agentposture.rules import fixes

    # Only these stages fetch packages. Pinning comes first, so that the report is about the files as they are left.
    stages = [stage for stage in request.stages if stage in ("trace", "mcp")]
    fetching = replace(request, base=None, stages=("scan", *stages))
    subject = open_subject(fetching)
    report = examine(fetching, subject)
    for edit in fixes.pin(subject.tree, replace(report.inventory, resolved=report.resolved), report.findings):
        guard.complain(edit)
