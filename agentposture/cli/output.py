"""Delivers a report, and turns it into an exit status."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentposture.cli.guard import abandon, complain
from agentposture.core.model import Failure, Level, Verdict
from agentposture.core.report import Report
from agentposture.repo.saving import replace
from agentposture.report import Options, stream, to_document, wants_colour

if TYPE_CHECKING:
    from agentposture.report.schema import Document

_LEVELS: dict[str, Level] = {"high": "error", "medium": "warning"}
_FAILING = {"error": ("error",), "warning": ("error", "warning"), "never": ()}


def finish(report: Report, args: argparse.Namespace, root: Path | None = None) -> int:
    """For a command with `options.reporting`. `root` is the checkout in which its findings may be accepted."""
    document = to_document(report)
    is_plain_scan = report.stages == ("scan",) and not report.base  # which `accept` can do again by itself
    if root and not is_plain_scan:
        from agentposture.report import acceptable

        acceptable.remember(document, root)
    show_document(document, args)
    if args.output or args.format != "text":  # nobody is looking at the report, so say why the job was not done
        for check in report.checks:
            if leaves_undone(check.verdict, args.strict) and not check.excuse:
                complain(f"{check.check} {check.target}: {check.verdict}: {check.reason}")
        if args.strict:
            for reason in dict.fromkeys(gap.reason for gap in report.gaps if not gap.excuse):
                complain(f"not examined: {reason}")
    return exit_status(report, args.fail_on, args.strict)


def finish_hook(report: Report, args: argparse.Namespace, edits_policy: bool) -> int:
    """A commit that is not the hook's business gets the verdict and no more."""
    status = exit_status(report, args.fail_on, args.strict)
    if status or not report.base:
        show(report, args)
    elif not edits_policy and not _has_news(report):
        pieces = stream(to_document(report), "text", Options(wants_colour(sys.stdout)))
        verdict = next(iter(pieces))
        write(verdict)
    else:
        was_shown = _show_on_terminal(report) if os.environ.get("PRE_COMMIT") else False
        if not was_shown:
            show(report, args)
    return status


def _has_news(report: Report) -> bool:
    if report.changes:
        return True
    if any(finding.new is not False for finding in report.findings):
        return True
    return any(gap.paths and not gap.excuse for gap in report.gaps)


def _show_on_terminal(report: Report) -> bool:
    """pre-commit hides what a hook that passes has printed, and a warning passes. False if there is no terminal."""
    try:
        with open("CONOUT$" if os.name == "nt" else "/dev/tty", "w", encoding="utf-8") as terminal:
            terminal.write("\n")  # pre-commit has begun its own line
            terminal.writelines(stream(to_document(report), "text", Options(wants_colour(terminal))))
    except OSError:
        return False
    return True


def require_writable(path: Path | None) -> None:
    """Before the labs run, so that their result is not lost."""
    if path is None or str(path) == "-" or path.exists():
        return
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise Failure(f"cannot write {path}: {folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise Failure(f"cannot write {path}: no permission to write in {folder}")


def show(report: Report, args: argparse.Namespace) -> None:
    show_document(to_document(report), args)


def show_document(document: "Document", args: argparse.Namespace) -> None:
    options = Options(not args.output and wants_colour(sys.stdout), getattr(args, "category", ""))
    write(stream(document, args.format, options), args.output)


def document_status(document: "Document", args: argparse.Namespace) -> int:
    if args.strict and any("excuse" not in gap for gap in document.get("gaps", [])):
        return 2
    levels = {finding["level"] for finding in document["findings"] if finding.get("new", True)}
    checks = [(check["verdict"], check.get("severity")) for check in document["checks"] if "excuse" not in check]
    return status_of(levels, checks, args.fail_on, args.strict)


def exit_status(report: Report, fail_on: str, strict: bool) -> int:
    if strict and any(not gap.excuse for gap in report.gaps):
        return 2
    levels = {finding.level for finding in report.findings if finding.new is not False}
    checks = [(check.verdict, check.severity) for check in report.checks if not check.excuse]
    return status_of(levels, checks, fail_on, strict)


def status_of(levels: set[Level], checks: Sequence[tuple[Verdict, str | None]], fail_on: str, strict: bool) -> int:
    """`checks` are verdicts with their severities. A conformance arm has a severity in place of a finding."""
    if any(leaves_undone(verdict, strict) for verdict, _ in checks):
        return 2
    arm_levels = {_LEVELS[severity] for verdict, severity in checks if verdict == "confirmed" and severity}
    failing = (levels | arm_levels).intersection(_FAILING[fail_on])
    return 1 if failing else 0


def leaves_undone(verdict: Verdict, strict: bool) -> bool:
    return verdict == "error" or (strict and verdict == "skipped")


def write(text: str | Iterable[str], path: Path | None = None) -> None:
    """To stdout, or to a file that is never seen half-written."""
    pieces = [text] if isinstance(text, str) else text
    content = (piece.encode("utf-8", "backslashreplace") for piece in pieces)
    require_writable(path)
    try:
        if path is None or str(path) == "-":
            _write_stdout(content)
        elif _is_pipe_or_device(path):  # it cannot be replaced
            with open(path, "ab") as file:
                file.writelines(content)
        else:
            replace(path, content)
    except OSError as error:
        raise Failure(f"cannot write {path or 'to stdout'}: {error.strerror}") from None


def _is_pipe_or_device(path: Path) -> bool:
    if str(path).startswith("/dev/"):
        return True
    return path.exists() and not path.is_file()


def _write_stdout(content: Iterable[bytes]) -> None:
    try:
        for piece in content:
            rest = memoryview(piece)
            while rest:  # an unbuffered stdout may take only a part
                rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        abandon(1)
        if not isinstance(error, BrokenPipeError):  # `| head` has seen enough, and the verdict stands
            raise
