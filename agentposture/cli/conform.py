"""`agentposture conform`"""

import argparse
import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from agentposture.agents import VSCODE
from agentposture.agents.install import choose, install
from agentposture.cli import options, output
from agentposture.core.model import Failure, Gap
from agentposture.lab import sandbox
from agentposture.report import Progress
from agentposture.stages import conform
from agentposture.stages.conform.context import ConformContext
from agentposture.stages.conform.program import MOST_SUBCOMMANDS, Hints, open_program
from agentposture.stages.conform.targets import Target


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("agent", nargs="?", metavar="AGENT[@VERSION]", help="an agent from `agents list`, or vscode")
    subject.add_argument("--exec", type=Path, metavar="PATH", help="a program that has no adapter")
    parser.add_argument(
        "--arms", type=options.names, default=(), metavar="A,B", help=f"from {', '.join(conform.ARMS)} (default: all)"
    )
    parser.add_argument(
        "--agents",
        type=options.names,
        default=(),
        metavar="A,B",
        help="the other agents that the marketplace arm runs after an install (default: the six default ones)",
    )
    parser.add_argument("--offline", action="store_true", help="download nothing")
    options.reporting(parser)

    hints = parser.add_argument_group("with --exec", "Whatever is not given is guessed from its name and its help.")
    hints.add_argument("--name", default="", help="the name from which its own paths are derived")
    hints.add_argument(
        "--own", action="append", default=[], metavar="PATH", help="a config file or folder/ of its own; repeatable"
    )
    hints.add_argument(
        "--args", action="append", default=[], type=words, help="arguments that make it load its config; repeatable"
    )
    hints.add_argument(
        "--install",
        action="append",
        default=[],
        type=words,
        metavar="ARGS",
        help="arguments that install {entry}, or {name} from {market}; repeat for several steps",
    )
    hints.add_argument("--folder", type=Path, help="a folder that holds it and the files it needs, shown read-only")
    hints.add_argument("--timeout", type=seconds, default=Hints().seconds, metavar="SECONDS", help="for each run")


def run(args: argparse.Namespace) -> int:
    arms, hints, others = _arms(args), _hints(args), choose(args.agents)
    releases = [] if args.exec else choose([args.agent])
    if any(release.agent.is_editor for release in others):
        raise Failure("--agents takes no editor, which has no model to show an installed skill to")
    sandbox.require()
    gaps = []
    with Progress() as progress, ExitStack() as stack:
        target: Target
        if args.exec:
            progress(f"reading the help of {args.exec.name}")
            program = stack.enter_context(open_program(args.exec, hints))
            target = program
            if program.unswept and not hints.invocations:
                reason = f"Only the first {MOST_SUBCOMMANDS} subcommands were tried; name others with --args."
                gaps.append(Gap("untested", "subcommands", reason, stage="conform"))
        else:
            target = Target(install(releases[0], args.offline, progress))
        report = conform.run(ConformContext(target, others, args.offline, progress), arms)
    return output.finish(replace(report, gaps=tuple(gaps)), args)


def words(text: str) -> tuple[str, ...]:
    return tuple(shlex.split(text))


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError(text)
    return float(text)


def _arms(args: argparse.Namespace) -> tuple[str, ...]:
    offered, lacking = tuple(conform.ARMS), ""
    if args.exec:
        offered, lacking = conform.WITHOUT_ADAPTER, "needs an adapter"
    elif args.agent == VSCODE.id:
        offered, lacking = conform.IN_EDITOR, "does not apply to an editor"
    for arm in args.arms:
        if arm not in offered:
            cause = f"the arm {arm!r} {lacking}" if arm in conform.ARMS else f"unknown arm {arm!r}"
            raise Failure(f"{cause}; choose from {', '.join(offered)}")
    return args.arms or offered


def _hints(args: argparse.Namespace) -> Hints:
    install = tuple(map(shlex.join, args.install))
    hints = Hints(args.name, tuple(args.own), tuple(args.args), install, args.folder, args.timeout)
    if hints != Hints() and not args.exec:
        raise Failure("--name, --own, --args, --install, --folder and --timeout go with --exec")
    return hints
