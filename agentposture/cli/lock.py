"""`agentposture lock`"""

import argparse
from collections.abc import Collection
from dataclasses import replace

from agentposture import policy
from agentposture.cli import guard, one_server, options, output
from agentposture.core.model import Failure
from agentposture.core.policy_types import Lock
from agentposture.core.report import Report
from agentposture.pipeline.examine import job_for
from agentposture.pipeline.run import Run
from agentposture.policy import lock
from agentposture.report import Progress
from agentposture.stages.job import decided

_STAGES = ("bleed", "mcp")


def configure(parser: argparse.ArgumentParser) -> None:
    options.repository(parser)
    options.checks(parser, _STAGES)
    options.lab(parser)
    parser.add_argument("--strict", action="store_true", help="write nothing, and exit 2, if a check was skipped")
    one_server.configure(parser)


def run(args: argparse.Namespace) -> int:
    from agentposture.stages import bleed, mcp

    is_one_server = one_server.named(args)
    request = options.request(args, ["mcp"] if is_one_server else args.checks)
    with one_server.subject(request, args) as subject, Progress() as progress:
        job = job_for(request, subject, progress)
        report = Run(replace(job, lock=None), request.stages).report()  # only what is seen now may be recorded
    _require_whole(report, args.strict)
    if is_one_server and not report.tools:
        raise Failure(f"the server listed no tool, so {policy.LOCK} was not written")
    for notice in subject.settings.notices:
        guard.complain(notice)

    tree = subject.settings.source if is_one_server else subject.tree
    old = job.lock or Lock()
    stored = policy.find_lock(tree)
    path = tree.prefix + policy.LOCK if stored is None else stored.path
    offered = mcp.reviewed(report.tools)
    removed_servers: set[str] = set()
    is_own_lock = path == tree.prefix + policy.LOCK  # one further up has other folders' servers too
    if "mcp" in args.checks and not is_one_server and is_own_lock:
        declared = {declaration.name for declaration in report.inventory.declarations if declaration.kind == "server"}
        removed_servers = {tool.server for tool in old.tools} - declared
    versions = {check.target: check.version or "" for check in report.checks if check.check == "bleed"}
    new = lock.updated(
        old,
        bleed.reach(report.inventory),
        offered,
        agents={agent: versions[agent] for agent in decided(report.checks, "bleed")},
        servers=decided(report.checks, "mcp") | {tool.server for tool in offered} | removed_servers,
        prefix=tree.prefix,
    )
    output.write(lock.dumps(new), tree.root / path)
    reach = _change(old.reach, new.reach)
    tools = _change(_tools(old), _tools(new))
    output.write(f"Wrote {path}. Reach: {reach}. Tools: {tools}.\n")
    return 0


def _require_whole(report: Report, strict: bool) -> None:
    live = (surface for surface in report.inventory.surfaces if surface.standing == "live")
    problems = [f"{surface.path} is unreadable" for surface in live if surface.status == "unreadable"]
    for check in report.checks:
        if output.leaves_undone(check.verdict, strict):
            problems.append(f"{check.check} {check.target}: {check.verdict}: {check.reason}")
        elif check.verdict == "skipped" and check.check != "mcp-results":
            guard.complain(f"{check.check} {check.target} was skipped, so unseen entries stay: {check.reason}")
    if problems:
        raise Failure("\n".join([*problems, f"{policy.LOCK} was not written"]))


def _tools(recorded: Lock) -> list[tuple[str, str]]:
    return [(tool.server, tool.digest) for tool in recorded.tools]


def _change(old: Collection[object], new: Collection[object]) -> str:
    added, removed = set(new) - set(old), set(old) - set(new)
    return f"{len(new)} ({len(added)} added, {len(removed)} removed)"
