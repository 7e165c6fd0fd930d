"""`agentposture merge`"""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentposture.cli import guard, options, output
from agentposture.core.model import Check, Failure
from agentposture.core.report import Report
from agentposture.report import INVENTORY_FORMATS, to_document
from agentposture.report.load import load
from agentposture.report.merge import merge
from agentposture.report.question import narrow
from agentposture.report.repositories import commits
from agentposture.report.schema import Document
from agentposture.report.since import compare


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reports", nargs="+", type=Path, metavar="REPORT", help="a JSON report, or a folder that holds some"
    )
    parser.add_argument("--expect", type=int, default=0, metavar="N", help="exit 2 if there are fewer than N reports")
    parser.add_argument("--since", type=Path, metavar="OLD", help="show what changed since this report, or folder")
    parser.add_argument("--category", default="", metavar="PREFIX", help="for SARIF (default: agentposture)")
    options.filters(parser)
    options.reporting(parser, (*options.FORMATS, *INVENTORY_FORMATS))


def run(args: argparse.Namespace) -> int:
    question = options.question(args)
    if question and args.format in ("sarif", "annotations"):
        raise Failure(f"a filter answers with declarations, and --format {args.format} holds only findings")
    if args.since and args.format in INVENTORY_FORMATS:
        raise Failure(f"--format {args.format} holds an inventory, so it does not go with --since")
    _protect_inputs(args, whole=args.format == "json" and not question)
    problems: list[Check] = []
    old = _paths([args.since], [args.output, *args.reports], problems) if args.since else []
    document = merge(_read(_paths(args.reports, [args.output, args.since], problems), args.expect, problems))
    if question:
        narrow(document, question)
    if old:
        before = merge(_read(old, 0, problems))
        if question:
            narrow(before, question)
        compare(before, document)
    # A report that is missing or bad is a check that ended in error, so that no format can look clean.
    document["checks"] += to_document(Report(checks=tuple(problems)))["checks"]
    output.show_document(document, args)
    for problem in problems:
        guard.complain(f"{problem.target}: {problem.reason}")
    return output.document_status(document, args)


def _protect_inputs(args: argparse.Namespace, whole: bool) -> None:
    """The output may take the place of an earlier merge, but never of a report that could not be made again."""
    if not args.output or not args.output.is_file():
        return
    target = _real(args.output)
    given = [_real(path) for path in (*args.reports, args.since) if path]
    named = target in given
    if not named and not any(target.is_relative_to(folder) for folder in given):
        return
    try:
        merged = "packages" in load(target)
    except Failure:
        if not named:
            return  # an earlier output in another format
        merged = False
    if not merged or (named and not whole):
        raise Failure(f"{args.output} is one of the reports to read; give --output another name")


def _paths(given: Sequence[Path], others: Sequence[Path | None], problems: list[Check]) -> list[Path]:
    """A folder is searched without the `others` in it: the last merge's output would bring back what is mended."""
    paths: dict[Path, Path] = {}
    for path in given:
        files = [path]
        if path.is_dir():
            inner = [_real(other) for other in others if other and _real(path) in _real(other).parents]
            files = [file for file in sorted(path.rglob("*.json")) if not file.is_dir()]
            files = [file for file in files if not any(map(_real(file).is_relative_to, inner))]
        if not files:
            problems.append(Check("merge", str(path), "error", "no JSON report in this folder"))
        paths |= {_real(file): file for file in files}
    return list(paths.values())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read(paths: Sequence[Path], expected: int, problems: list[Check]) -> Iterator[Document]:
    """One report at a time. Each that cannot be used is added to `problems`, and the rest are still read."""
    plain: set[str] = set()
    merged: list[set[str]] = []
    for path in paths:
        try:
            document = load(path)
        except Failure as failure:
            problems.append(Check("merge", str(path), "error", str(failure).removeprefix(f"{path}: ")))
            continue
        if "packages" in document:
            merged.append(set(commits(document)))
        else:
            plain.update(commits(document))
        yield document
    repeats = [names for names in merged if names & plain]
    count = len(paths) - len(repeats)
    if count < expected:
        reason = f"expected {expected} reports, but found {count}"
        if repeats:
            reason += "; an earlier merge of the same repositories does not count"
        problems.append(Check("merge", "reports", "error", reason))
