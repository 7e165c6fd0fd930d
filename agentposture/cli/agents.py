"""`agentposture agents`"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agentposture.agents.install import choose, install_each, prune
from agentposture.cli import guard, options, output
from agentposture.core.model import Check, Failure
from agentposture.core.wording import joined
from agentposture.lab import cache, sandbox
from agentposture.report import Progress
from agentposture.report.plain import no_command, plural, visible
from agentposture.text.credentials import redact

if TYPE_CHECKING:
    from agentposture.pipeline.upgrade import Difference


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    _add_agents(actions.add_parser("list", help="show which agents are in the cache"), "all")
    _add_agents(actions.add_parser("install", help="put agents in the cache"), "the six that run by default")
    diff = actions.add_parser("diff", help="show what another version newly loads, starts or lets through")
    diff.add_argument("old", metavar="AGENT@OLD")
    diff.add_argument("new", metavar="AGENT@NEW")
    diff.add_argument("path", nargs="?", type=Path, metavar="PATH", help="a repository (default: sample files)")
    options.config(diff)
    diff.add_argument("--offline", action="store_true", help="download nothing")
    diff.add_argument("--strict", action="store_true", help="exit 2 if anything could not be compared")
    pruning = actions.add_parser("prune", help="empty the cache of all but the pinned agents")
    pruning.add_argument("--all", action="store_true", help="remove the pinned agents too")


def _add_agents(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "agents", nargs="*", default=(), metavar="AGENT[@VERSION]", help=f"or `all` (default: {default})"
    )


def run(args: argparse.Namespace) -> int:
    if args.action == "diff":
        return _diff(args)
    if args.action == "prune":
        output.write(f"Freed {prune(args.all) / 1e6:.0f} MB in {cache.root()}.\n")
        return 0
    default = ["all"] if args.action == "list" else []
    releases = choose(args.agents or default)
    if any(release.agent.is_editor for release in releases):
        raise Failure("vscode is not kept in the cache; `agentposture doctor` says what it needs")
    with Progress() as progress:
        attempts = install_each(releases, "install", False, progress) if args.action == "install" else []
    failures = [attempt.reason for attempt in attempts if isinstance(attempt, Check)]
    for release in releases:
        state = "installed" if cache.intact(release.cache_name) else "not installed"
        output.write(f"{release.agent.id:<13} {release.version:<9} {release.agent.package:<27} {state}\n")
    for failure in failures:
        guard.complain(failure)
    return 2 if failures else 0


def _diff(args: argparse.Namespace) -> int:
    from agentposture.pipeline import upgrade
    from agentposture.pipeline.examine import job_for
    from agentposture.pipeline.subject import open_subject

    releases = [*choose([args.old]), *choose([args.new])]
    old, new = releases[:2]
    if len(releases) > 2 or old.agent != new.agent or old.agent.is_editor:
        raise Failure("name two versions of one agent, such as codex@0.22.0 codex@latest")
    sandbox.require()
    with Progress() as progress:
        observe = partial(upgrade.on_samples, offline=args.offline, progress=progress)
        if args.path:
            request = options.request(args, ["bleed"])
            job = job_for(request, open_subject(request), progress)
            observe = partial(upgrade.in_repository, job)
        difference = upgrade.compare(old, new, observe)

    where = f"headless, on {args.path}" if args.path else "on the sample files"
    lines = [f"{old} to {new.version}, {where}", *_described(difference)]
    output.write("".join(f"{no_command(visible(redact(line)))}\n" for line in lines))
    is_undone = any(output.leaves_undone(seen.verdict, args.strict) for _, _, seen in difference.undecided)
    if is_undone or not difference.compared:
        return 2
    return 1 if difference.gained else 0


def _described(difference: "Difference") -> list[str]:
    lines = [f"+ {fact}" for fact in dict.fromkeys(difference.gained)]
    lines += [f"- {fact}" for fact in dict.fromkeys(difference.lost)]
    causes = defaultdict(list)
    for topic, release, seen in difference.undecided:
        causes[f"{seen.verdict}: {seen.reason}"].append((topic, release.version))
    for cause, cases in causes.items():
        topics, versions = zip(*cases, strict=True)
        lines.append(f"? Not compared: {joined(topics, 2)}. In {joined(versions)}, {cause}")
    if difference.compared:
        result = "New reach" if difference.gained else "No new reach was seen"
        lines.append(f"{result}. Unchanged: {plural(difference.same, 'fact')}.")
    return lines
