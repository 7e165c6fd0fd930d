"""The command line. A command is a module with `configure(parser)` and `run(args) -> int`."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from agentposture import __version__
from agentposture.cli.guard import guarded
from agentposture.core.model import Failure
from agentposture.stages.table import STAGES

_GROUPS = {
    "everyday commands": {
        "init": "add the workflow, the commit hook and a policy",
        "audit": "run every stage, and report what agents will run and what it does",
        "accept": "record in the policy that a finding or a skipped check is accepted",
        "scan": STAGES["scan"].summary,
        "vet": "judge a plugin, marketplace, extension or skill as if it were installed",
        "explain": "say what a rule finds, why it matters and how to fix it",
        "lock": "record the reviewed reach and tools in agentposture.lock",
        "doctor": "check what this machine lacks",
    },
    "across repositories": {
        "inventory": "list every declaration and the agents that read it",
        "merge": "join JSON reports into one",
    },
    "one stage of an audit": {stage.id: stage.summary for stage in STAGES.values() if stage.id != "scan"},
    "for those who make or compare agents": {
        "conform": "test an agent itself, with no repository",
        "agents": "list, install, compare or prune the agents",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}


def start() -> int:
    """The process's entry point. A scan is so short that collecting garbage would be a tenth of it."""
    gc.set_threshold(100_000)
    try:
        return main(sys.argv[1:])
    finally:
        gc.freeze()  # spares the last collection, at exit


def main(argv: Sequence[str]) -> int:
    def run() -> int:
        args = parse(argv)
        if args.subcommand != "merge":  # which may bring its own earlier output up to date
            _protect_inputs(args)
        return int(_command(args.subcommand).run(args))

    return guarded(run)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Imports only the chosen command, so that `scan` never pays for the lab."""
    if not argv or argv[0] not in COMMANDS:
        _overview(argv)
    name, summary = argv[0], COMMANDS[argv[0]]
    parser = argparse.ArgumentParser(f"agentposture {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(subcommand=name)
    _command(name).configure(parser)
    return parser.parse_args(argv[1:])


def _protect_inputs(args: argparse.Namespace) -> None:
    output = getattr(args, "output", None)
    if not output or not output.is_file():
        return
    for name, given in vars(args).items():
        if name == "output" or not isinstance(given, Path):
            continue
        if given.is_file() and given.samefile(output):
            raise Failure(f"{output} is a file that this command reads; give --output another name")


def _command(name: str) -> ModuleType:
    """A stage that has no module of its own is run by `cli.stage`."""
    own = f"{__name__}.{name}"
    return import_module(own if find_spec(own) else f"{__name__}.stage")


def _overview(argv: Sequence[str]) -> NoReturn:
    parser = argparse.ArgumentParser(
        "agentposture",
        usage="%(prog)s [--version] COMMAND ...",
        description=_description(),
        epilog="Exit status: 0 nothing at or above --fail-on, 1 findings, 2 the job could not be done.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"agentposture {__version__}")
    parser.add_argument("command", nargs="?", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.parse_args(argv)
    parser.exit(2, parser.format_help())


def _description() -> str:
    lines = ["Shows which AI coding agents will run what from a repository."]
    for title, commands in _GROUPS.items():
        lines += ["", f"{title}:"]
        lines += (f"  {name:11}{summary}" for name, summary in commands.items())
    return "\n".join(lines)
