"""`agentposture merge`"""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentposture.cli import guard, options, output
from agentposture.core.model import Check, Failure
from agentposture.core.report import Report
from agentposture.report import FORMATS, INVENTORY_FORMATS, to_document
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
    options.reporting(parser, (*FORMATS, *INVENTORY_FORMATS))


def run(args: argparse.Namespace) -> int:
    question = options.question(args)
    if question and args.format in ("sarif", "annotations"):
        raise Failure(f"a filter answers with declarations, and --format {args.format} holds only findings")
    if args.since and args.format in INVENTORY_FORMATS:
        raise Failure(f"--format {args.format} holds an inventory, so it does not go with --since")
    _protect_inputs(args, writes_everything=args.format == "json" and not question)
    problems: list[Check] = []
    old_paths = _paths([args.since], [args.output, *args.reports], problems) if args.since else []
    paths = _paths(args.reports, [args.output, args.since], problems)
    document = merge(_read(paths, args.expect, problems))
    if question:
        narrow(document, question)
    if old_paths:
        before = merge(_read(old_paths, 0, problems))
        if question:
            narrow(before, question)
        compare(before, document)
    # A report that is missing or bad is a check that ended in error, so that no format can look clean.
    document["checks"] += to_document(Report(checks=tuple(problems)))["checks"]
    output.show_document(document, args)
    for problem in problems:
        guard.complain(f"{problem.target}: {problem.reason}")
    return output.document_status(document, args)


def _protect_inputs(args: argparse.Namespace, writes_everything: bool) -> None:
    """The output may take the place of an earlier merge, but never of a report that could not be made again."""
    if not args.output or not args.output.is_file():
        return
    target = _real(args.output)
    given = [_real(path) for path in (*args.reports, args.since) if path]
    is_named = target in given
    if not any(target.is_relative_to(path) for path in given):
        return
    try:
        is_a_merge = _is_a_merge(load(target))
    except Failure:
        if not is_named:
            return  # an earlier output in another format
        is_a_merge = False
    loses_data = is_named and not writes_everything  # a filter or another format would leave some of that merge out
    if loses_data or not is_a_merge:
        raise Failure(f"{args.output} is one of the reports to read; give --output another name")


def _paths(given: Sequence[Path], others: Sequence[Path | None], problems: list[Check]) -> list[Path]:
    """A folder is searched without the `others` in it: the last merge's output would bring back what is mended."""
    paths: dict[Path, Path] = {}
    for path in given:
        files = list(_reports_in(path, others)) if path.is_dir() else [path]
        if not files:
            problems.append(Check("merge", str(path), "error", "no JSON report in this folder"))
        paths |= {_real(file): file for file in files}
    return list(paths.values())


def _reports_in(folder: Path, others: Sequence[Path | None]) -> Iterator[Path]:
    left_out = [_real(other) for other in others if other and _real(folder) in _real(other).parents]
    for file in sorted(folder.rglob("*.json")):
        is_left_out = any(_real(file).is_relative_to(other) for other in left_out)
        if not is_left_out and not file.is_dir():
            yield file


def _is_a_merge(document: Document) -> bool:
    """Only a merged report has the table of packages."""
    return "packages" in document


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read(paths: Sequence[Path], expected: int, problems: list[Check]) -> Iterator[Document]:
    """One report at a time. Each that cannot be used is added to `problems`, and the rest are still read."""
    plain: set[str] = set()  # the repositories that have a report of their own
    merged: list[set[str]] = []  # those of each earlier merge
    for path in paths:
        try:
            document = load(path)
        except Failure as failure:
            problems.append(Check("merge", str(path), "error", str(failure).removeprefix(f"{path}: ")))
            continue
        if _is_a_merge(document):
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
