"""`agentposture mcp`"""

import argparse

from agentposture.cli import one_server, options, output, stage
from agentposture.pipeline.examine import examine


def configure(parser: argparse.ArgumentParser) -> None:
    stage.configure(parser)
    one_server.configure(parser)


def run(args: argparse.Namespace) -> int:
    request = options.request(args, ["mcp"])
    with one_server.subject(request, args) as subject:
        return output.finish(examine(request, subject), args, subject.settings.source.root)
