"""`agentposture guards`"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from agentposture.cli import guard, options, output, stage
from agentposture.core.wording import joined
from agentposture.pipeline.examine import job_for
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import open_subject
from agentposture.report import Progress
from agentposture.surfaces import agent_title

if TYPE_CHECKING:
    from agentposture.stages.guards.repair import Repair


def configure(parser: argparse.ArgumentParser) -> None:
    stage.configure(parser)
    parser.add_argument("--fix", action="store_true", help="first add the settings that are seen to close a route")


def run(args: argparse.Namespace) -> int:
    request = options.request(args, ["guards"])
    if args.fix:
        output.require_writable(args.output)
        _fix(replace(request, base=None))
    return stage.answer(request, args)


def _fix(request: Request) -> None:
    from agentposture.stages.guards.fix import fix

    with Progress() as progress:
        repairs = fix(job_for(request, open_subject(request), progress))
    for repair in repairs:
        for line in account(repair):
            guard.complain(line)
    if not any(repair.kept for repair in repairs):
        guard.complain("--fix changed no file")


def account(repair: "Repair") -> Iterator[str]:
    from agentposture.experiments.settings import shown

    agent = f"{agent_title(repair.agent)} {repair.version}".strip()
    if repair.problem:
        yield f"{agent}: wrote nothing, since it {repair.problem}"
        return
    before = sum(len(routes) for routes in repair.before.values())
    after = sum(len(routes) for routes in repair.after.values())
    yield f"{agent}: routes past a guard: {before} before, {after} after"
    for call, routes in repair.before.items():
        left = f"by {joined(repair.after[call])}" if repair.after[call] else "held"
        reason = f" (no rule written: {repair.unwritten[call]})" if call in repair.unwritten else ""
        yield f"  {call}: was by {joined(routes, 4)}; now {left}{reason}"
    if repair.kept:
        yield f"  added {shown(repair.kept)}"
    if costs := [setting.cost for setting in repair.kept if setting.cost]:
        yield f"  cost: {'; '.join(dict.fromkeys(costs))}"
    if repair.unhindered:
        yield f"  it can still {joined(map(str, repair.unhindered), 4)}"
    if repair.asking:
        yield f"  it asks before it can {joined(map(str, repair.asking), 4)}"
