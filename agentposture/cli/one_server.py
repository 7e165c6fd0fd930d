"""The options with which `mcp` and `lock` take one server in place of the repository's."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from agentposture import repo
from agentposture.cli import options
from agentposture.core.model import Failure
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import Subject, open_subject


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("one server, in place of the repository's")
    target = group.add_mutually_exclusive_group()
    target.add_argument("--command", help="start this command in the lab, in a copy of PATH")
    target.add_argument("--url", help="contact this streamable HTTP or SSE server")
    target.add_argument("--tools", type=Path, metavar="FILE", help="take a saved tools/list result; runs nothing")
    group.add_argument("--name", help="the server's name in the report, the policy and the lock")
    group.add_argument("--read", type=options.names, default=(), metavar="A,B", help="tools that are safe to call")
    group.add_argument("--protected", action="store_true", help="the --url is yours, and must refuse bad tokens")
    group.add_argument("--token-env", metavar="NAME", help="the variable that holds a valid token for --url")
    group.add_argument("--foreign-token-env", metavar="NAME", help="the variable with a token for another audience")


def named(args: argparse.Namespace) -> bool:
    return any(option is not None for option in (args.command, args.url, args.tools))


@contextmanager
def subject(request: Request, args: argparse.Namespace) -> Iterator[Subject]:
    """That server, or the repository if none is named."""
    has_url_options = args.protected or args.token_env or args.foreign_token_env
    if has_url_options and args.url is None:
        raise Failure("--protected, --token-env and --foreign-token-env go with --url")
    if not named(args):
        if args.name or args.read:
            raise Failure("--name and --read go with --command, --url or --tools; for declared servers, use the policy")
        yield open_subject(request)
        return
    from agentposture.stages.mcp import direct

    if request.base is not None:
        raise Failure("--base compares two states of a repository, so it does not go with one server")
    repository = open_subject(request)
    tree, policy = repository.tree, repository.settings.policy
    inventory = direct.inventory(args.name, args.command, args.url, args.tools, tree)
    [declaration] = inventory.declarations
    mcp = direct.permitting(policy.mcp, declaration, args.read, args.protected, args.token_env, args.foreign_token_env)
    settings = repository.settings._replace(policy=replace(policy, mcp=mcp))
    with tempfile.TemporaryDirectory(prefix="agentposture-") as empty:
        # A package needs no files, and a current folder that is no repository may be all of HOME.
        is_any_folder = args.path == Path() and not (tree.root / ".git").exists()
        if declaration.packages and is_any_folder:
            tree = repo.open_work_tree(Path(empty))
        yield repository._replace(tree=tree, settings=settings, inventory=inventory)
