"""`agentposture scan`"""

import argparse
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentposture.cli import guard, options
from agentposture.core.model import Failure
from agentposture.core.report import Report
from agentposture.pipeline.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    options.repositories(parser)
    parser.add_argument("--staged", action="store_true", help="judge only what the next commit adds")
    options.base(parser)
    parser.add_argument("--fix", action="store_true", help="make the safe edits first")
    options.reporting(parser)


def run(args: argparse.Namespace) -> int:
    args.path, *others = options.paths(args)
    request = options.request(args, ["scan"])
    if args.home:
        return _home(args)
    if others:
        return _several(request, args)
    if args.fix:
        fix(request)
    is_hook = request.staged and args.format == "text" and not args.output
    if is_hook and request.base is None and _is_a_commit():
        from agentposture.pipeline.unconcerned import is_unconcerned

        if is_unconcerned(request):
            sys.stdout.buffer.write("✔ Nothing new: this commit touches nothing that agents read or run\n".encode())
            return 0
    from agentposture.pipeline.subject import open_subject

    subject = open_subject(request)
    # Only now, so that they load while git lists the files.
    from agentposture.cli import output
    from agentposture.pipeline.examine import examine

    report = examine(request, subject)
    if is_hook:
        return output.finish_hook(report, args, edits_policy=bool(subject.notices))
    return output.finish(report, args, subject.tree.root)


def _home(args: argparse.Namespace) -> int:
    from agentposture.cli import home, output

    if args.staged or args.fix or args.base is not None:
        raise Failure("--home does not go with --staged, --base or --fix")
    return output.finish(home.scan(args.home, args.config), args)


def _several(request: Request, args: argparse.Namespace) -> int:
    from agentposture.cli import output, several
    from agentposture.pipeline.examine import examine
    from agentposture.pipeline.subject import open_subject

    def report_of(path: Path) -> Report:
        own = replace(request, path=path)
        if args.fix:
            fix(own)
        return examine(own, open_subject(own))

    document, _ = several.merged(args.paths, report_of)
    output.show_document(document, args)
    return output.document_status(document, args)


def _is_a_commit() -> bool:
    """pre-commit also runs the hook on a range of commits, or on all files."""
    return "GIT_INDEX_FILE" in os.environ or not os.environ.get("PRE_COMMIT")


def fix(request: Request) -> None:
    from agentposture import policy, surfaces
    from agentposture.pipeline.subject import open_subject
    from agentposture.rules import fixes

    if request.staged:
        raise Failure("--fix edits the work tree, so it cannot go with --staged; fix first, then stage")
    subject = open_subject(request)
    in_force = subject.settings.policy
    inventory = surfaces.discover(subject.tree, in_force.exclude, in_force.as_installed)
    for edit in fixes.apply(subject.tree, inventory, partial(policy.wanted, in_force)):
        guard.complain(edit)
