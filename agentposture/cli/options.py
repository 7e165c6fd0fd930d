"""Options that several commands share."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from agentposture.cli.guard import complain
from agentposture.core.model import Failure, Kind, vendor_of
from agentposture.core.report import FORMATS
from agentposture.pipeline.request import Request
from agentposture.stages import table

if TYPE_CHECKING:
    from agentposture.stages.loop.options import ModelOptions

FAIL_ON = ("error", "warning", "never")
OWN_HOME = Path("~")


def request(args: argparse.Namespace, stages: Sequence[str], model: "ModelOptions | None" = None) -> Request:
    """An option that the command lacks keeps the request's default."""
    given = {field.name: getattr(args, field.name) for field in fields(Request) if hasattr(args, field.name)}
    return Request(**given, stages=tuple(stages), model=model)


def repository(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), metavar="PATH", help="a folder (default: here)")
    config(parser)


def repositories(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="folders (default: here)")
    parser.add_argument(
        "--home", nargs="?", type=Path, const=OWN_HOME, metavar="DIR", help="read a user's own config (default: yours)"
    )
    config(parser)


def paths(args: argparse.Namespace) -> list[Path]:
    if args.home and args.paths:
        raise Failure("--home takes the place of PATH; run the two apart, and `merge` their reports")
    named = list(args.paths) or [Path()]
    home = os.path.realpath(os.path.expanduser("~"))
    if not args.home and any(os.path.realpath(path) == home for path in named):
        complain("your home folder is being read as a repository; for your own config, pass --home")
    return named


def filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("print only what matches; each takes several values, with commas")
    group.add_argument("--kind", type=names, metavar="KIND", help=f"of {', '.join(get_args(Kind))}")
    group.add_argument("--agent", type=names, metavar="AGENT", help="what this agent reads")
    group.add_argument("--host", type=names, metavar="HOST", help="what talks to this host; '*.acme.com' works too")
    group.add_argument("--package", type=names, metavar="NAME", help="what runs this package; '@acme/*' works too")


def question(args: argparse.Namespace) -> dict[str, list[str]]:
    """The filters that were given. A misspelt one is refused, since its empty answer would read as "none"."""
    from agentposture.surfaces.vendors import VENDORS

    asked = {key: list(getattr(args, key)) for key in ("kind", "agent", "host", "package") if getattr(args, key)}
    for kind in asked.get("kind", []):
        if kind not in get_args(Kind):
            raise Failure(f"--kind: choose from {', '.join(get_args(Kind))}, not {kind!r}")
    for agent in asked.get("agent", []):
        if agent not in VENDORS and vendor_of(agent) not in VENDORS:
            raise Failure(f"--agent: choose from {', '.join(VENDORS)}, not {agent!r}")
    hosts(" ".join(asked.get("host", [])))  # only to refuse a URL
    return asked


def config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="use this policy in place of the repository's")


def base(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REF", help="judge only what is new since REF, by REF's policy and lock")


def checks(parser: argparse.ArgumentParser, stages: tuple[str, ...]) -> None:
    def chosen(text: str) -> tuple[str, ...]:
        try:
            return table.chosen(names(text), stages)
        except Failure as failure:
            raise argparse.ArgumentTypeError(str(failure)) from None

    parser.add_argument(
        "--checks", type=chosen, default=stages, metavar="A,B", help=f"of {', '.join(stages)} (default: all)"
    )


def lab(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agents",
        type=names,
        default=(),
        metavar="A,B",
        help="each AGENT or AGENT@VERSION, or `all` (default: six, and any with files of its own here)",
    )
    probing(parser)
    parser.add_argument(
        "--trust-policy",
        action="store_true",
        help="let the repository's own policy name hosts to contact and variables that hold tokens",
    )


def probing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="download nothing")
    parser.add_argument("--fresh", action="store_true", help="run everything again, reusing no saved result")
    parser.add_argument(
        "--program",
        dest="programs",
        action=_AddPrograms,
        default=(),
        metavar="NAME",
        help="lend this installed program to the lab, read-only; give several with commas, or repeat it",
    )
    parser.add_argument(
        "--contact",
        action=_AddHosts,
        default=(),
        metavar="HOST",
        help="probe the remote MCP servers on this host; give several with commas, or repeat it",
    )


def output(parser: argparse.ArgumentParser, formats: Sequence[str] = FORMATS) -> None:
    parser.add_argument("--format", choices=formats, default="text", help="default: text")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="write the report here, not to stdout")


def reporting(parser: argparse.ArgumentParser, formats: Sequence[str] = FORMATS) -> None:
    output(parser, formats)
    parser.add_argument(
        "--fail-on",
        choices=FAIL_ON,
        default="error",
        help="the lowest level that exits 1 (default: error)",
    )
    parser.add_argument("--strict", action="store_true", help="exit 2 if something was skipped or left out")


class _AddPrograms(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, text: object, *_: object) -> None:
        args.programs += names(str(text))


class _AddHosts(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, text: object, *_: object) -> None:
        try:
            args.contact += hosts(str(text))
        except Failure as failure:
            raise argparse.ArgumentError(self, str(failure)) from None


def hosts(text: str) -> tuple[str, ...]:
    if any("/" in host or "@" in host for host in names(text)):
        raise Failure("give a host such as mcp.example.com, not a URL")
    return names(text)


def names(text: str) -> tuple[str, ...]:
    """The distinct words of `a,b` or `a b`."""
    return tuple(dict.fromkeys(text.replace(",", " ").split()))
