"""`agentposture inventory`"""

import argparse
from dataclasses import replace
from pathlib import Path

from agentposture import policy, repo, surfaces
from agentposture.cli import options, output, several
from agentposture.core.report import Report
from agentposture.report import FORMATS, INVENTORY_FORMATS, to_document
from agentposture.report.merge import merge
from agentposture.report.question import narrow


def configure(parser: argparse.ArgumentParser) -> None:
    options.repositories(parser)
    options.filters(parser)
    formats = [name for name in FORMATS if name not in ("sarif", "annotations")]  # those hold findings
    options.output(parser, (*formats, *INVENTORY_FORMATS))


def run(args: argparse.Namespace) -> int:
    paths = options.paths(args)
    covers_all = True
    if args.home:
        from agentposture.cli import home

        document = to_document(home.inventory(args.home))
    elif len(paths) == 1:
        document = to_document(_inventory(paths[0], args))
    else:
        document, covers_all = several.merged(
            paths, lambda path: replace(_inventory(path, args), repository=path.as_posix())
        )
    if question := options.question(args):
        document = merge([document])
        narrow(document, question)
    output.show_document(document, args)
    return 0 if covers_all else 2


def _inventory(path: Path, args: argparse.Namespace) -> Report:
    tree = repo.open_work_tree(path)
    settings = policy.load(tree, args.config)
    inventory = surfaces.discover(tree, settings.exclude, settings.as_installed)
    return Report(
        inventory=inventory,
        gaps=inventory.gaps,
        repository=repo.name(tree),
        commit=repo.head(tree),
        exclude=tuple(settings.exclude),
    )
