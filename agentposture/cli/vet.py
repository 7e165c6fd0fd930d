"""`agentposture vet`"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentposture import policy
from agentposture.cli import options, output
from agentposture.core.model import Check, Failure, Gap, Inventory, plugin_source
from agentposture.core.report import Report
from agentposture.pipeline.examine import examine
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import Subject
from agentposture.repo import archive
from agentposture.repo.worktree import WorkTree
from agentposture.report.plain import plural, some
from agentposture.surfaces.offered import discover_offered


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder, or a zip, tar or tar.gz archive")
    parser.add_argument("--config", type=Path, metavar="FILE", help="your policy; its own is never read")
    options.checks(parser, ("scan", "wording", "trace", "mcp"))
    options.probing(parser)
    options.reporting(parser)


def run(args: argparse.Namespace) -> int:
    output.require_writable(args.output)
    request = replace(options.request(args, args.checks), every_script=True)
    if not request.path.exists():
        raise Failure(f"{request.path} does not exist; `vet` downloads nothing, so clone or download it first")
    with tempfile.TemporaryDirectory(prefix="agentposture-") as scratch:
        folder = request.path if request.path.is_dir() else archive.unpack(request.path, Path(scratch))
        return output.finish(_vet(request, folder.resolve()), args)


def _vet(request: Request, folder: Path) -> Report:
    tree = WorkTree(folder, "", None)  # without git, so that its .gitignore hides nothing
    inventory, own = discover_offered(tree)
    if not inventory.surfaces:
        raise Failure(f"{request.path} holds no plugin, marketplace, extension or skill; for a project, use `audit`")
    subject = Subject(tree, policy.apart(tree, request.config), notices=_not_installed(own), inventory=inventory)
    report = examine(request, subject)
    unseen = (Check("vet", path, "skipped", "installed or compiled code is not read or run") for path in tree.unentered)
    checks = (*report.checks, *_elsewhere(inventory), *unseen)
    gaps = (*report.gaps, *_examples(inventory))
    return replace(report, checks=checks, gaps=gaps, repository=request.path.resolve().name, scope="installed")


def _not_installed(own: list[str]) -> tuple[str, ...]:
    """The project's own config is no part of what was asked about."""
    if not own:
        return ()
    return (f"Not installed with it: {some(own, 3)}. `scan` judges what opening the folder loads.",)


def _examples(inventory: Inventory) -> Iterator[Gap]:
    paths = [surface.path for surface in inventory.surfaces if surface.standing != "live"]
    count = plural(len(paths), "file")
    for path in paths:
        reason = f"Taken for examples or tests, and not run: {count}, such as {paths[0]}. To judge one, vet its folder."
        yield Gap("not-run", path, reason)


def _elsewhere(inventory: Inventory) -> Iterator[Check]:
    for declaration in inventory.declarations:
        source = plugin_source(declaration)
        if source and not source.local and declaration.live:
            yield Check("vet", declaration.name, "skipped", "its code is somewhere else; download that, and vet it")
