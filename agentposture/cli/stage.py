"""The command of any stage that has no options of its own."""

import argparse

from agentposture.cli import options, output
from agentposture.pipeline.examine import examine
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import open_subject


def configure(parser: argparse.ArgumentParser) -> None:
    options.repository(parser)
    options.base(parser)
    options.lab(parser)
    options.reporting(parser)


def run(args: argparse.Namespace) -> int:
    return answer(options.request(args, [args.subcommand]), args)


def answer(request: Request, args: argparse.Namespace) -> int:
    output.require_writable(args.output)
    subject = open_subject(request)
    return output.finish(examine(request, subject), args, subject.tree.root)
