"""`agentposture init`"""

import argparse
import json
import re
import sys
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from agentposture import __version__, cli, policy, repo, surfaces
from agentposture.cli import commit_hook, output
from agentposture.cli.commit_hook import create
from agentposture.core.model import Failure, Inconclusive, Inventory
from agentposture.observations.mcp.declared import servers_in
from agentposture.policy import files
from agentposture.repo import Tree
from agentposture.repo.git import locate
from agentposture.report.plain import visible_lines
from agentposture.stages.mcp import contact
from agentposture.surfaces.discovery import is_offered

WORKFLOW = ".github/workflows/agentposture.yml"
PLACEHOLDER = "OWNER/agentposture"
# `https://github.com/acme/tools.git` or `git@github.com:acme/tools`
_ON_GITHUB = r"""(?x)
    (?: (?: https:// | ssh://git@ ) github\.com/ | git@github\.com: )
    ( [\w.-]+ / [\w.-]+? )      # acme/tools
    (?:\.git)? /?
"""

# What `--source` takes, such as `acme/tools@v1`. Any other `@` would be that of a password in a URL.
_SOURCE = r"""(?x)
    ( (?:git@)? [^@\s]+ | ssh://git@ [^@\s]+ )      # acme/tools, or a URL
    (?: @ (\w[\w./-]*) )?                           # @v1
"""


class Source(NamedTuple):
    """Where agentposture's own repository is."""

    url: str
    revision: str

    @property
    def action(self) -> str:
        """A workflow can only name a repository on GitHub."""
        match = re.fullmatch(_ON_GITHUB, self.url)
        return f"{match[1] if match else PLACEHOLDER}@{self.revision}"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), metavar="PATH", help="a folder (default: here)")
    parser.add_argument(
        "--source",
        metavar="REPOSITORY[@REF]",
        help="agentposture's own repository, as OWNER/NAME or a git URL (default: where this copy came from)",
    )
    parser.add_argument(
        "--lock",
        action=argparse.BooleanOptionalAction,
        help="run `agentposture lock` too, so that what is here now counts as reviewed (default: ask, on a terminal)",
    )


def run(args: argparse.Namespace) -> int:
    tree = repo.open_work_tree(repo.open_work_tree(args.path).root)  # all three files belong at the root
    source = _given(args.source) if args.source else _installed()
    workflow = _template("workflow.yml").replace("BRANCH", json.dumps(_default_branch(tree)))
    wrote_workflow = create(tree, WORKFLOW, workflow.replace("ACTION", source.action))
    hook = commit_hook.add(tree, source.url, source.revision)
    existing = files.find_policy(tree)
    inventory = surfaces.discover(tree)
    said = [wrote_workflow, hook.message, *_add_policy(tree, existing, inventory)]
    kept_both = wrote_workflow.startswith("kept") and hook.message.startswith("kept")
    if source.action.startswith(PLACEHOLDER) and not kept_both:
        said.append(f"\nReplace {PLACEHOLDER} with agentposture's repository on GitHub (--source does it for you).")
    if hook.is_fetched and Path(source.url).is_absolute() and not hook.message.startswith("kept"):
        said.append(
            f"\nThe hook is fetched from {source.url}, which only you have. Give it a git URL before others commit."
        )
    if not hook.is_fetched:
        said.append("\nThe hook runs the agentposture that is on PATH, so everyone who commits needs it installed.")
    if hook.install_command:
        said.append(f"\nGit runs the hook once you have run `{hook.install_command}` in your clone.")
    if hosts := ",".join(_remote_hosts(inventory)):
        said.append(
            "\nRemote MCP servers are probed only if you allow their hosts. To allow those declared here, pass\n"
            f"`--contact {hosts}`, or give the Action `contact: {hosts}`."
        )
    output.write("".join(f"{line}\n" for line in visible_lines("\n".join(said))))
    status = cli.main(["lock", "--", str(tree.root)]) if _wants_lock(tree, inventory, args.lock) else 0
    output.write("\nNext, run `agentposture audit`. Fix or accept what it finds, and commit these files.\n")
    return status


def _add_policy(tree: Tree, existing: files.Stored | None, inventory: Inventory) -> list[str]:
    offers = any(
        is_offered(declaration) and declaration.standing == "catalogue" and not declaration.project
        for declaration in inventory.declarations
    )
    if existing:
        said = [f"kept   {existing.path}"]
        if offers and "as_installed" not in existing.text:
            said.append(
                "       This repository offers plugins or skills; to have them judged, add `as_installed = true`."
            )
        return said
    text = _template("policy.toml")
    if offers:
        text = text.replace("# as_installed", "as_installed")
    return [create(tree, policy.POLICY, text)]


def _wants_lock(tree: Tree, inventory: Inventory, asked: bool | None) -> bool:
    if policy.find_lock(tree) is not None:
        return False
    if asked is not None:
        return asked
    if not any(declaration.live and declaration.executes for declaration in inventory.declarations):
        return False
    output.write(
        "\nA lock records which agents run the hooks and servers that are here now, so that only a change is\n"
        "reported. Writing it downloads the agents and runs them, and the servers, in the lab.\n"
    )
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        output.write("To write it, run `agentposture lock`.\n")
        return False
    try:
        return input("Write it now? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _remote_hosts(inventory: Inventory) -> list[str]:
    """Only plain names, since the repository chose them and the user will paste them into a shell."""
    hosts = set()
    for server in servers_in(inventory):
        if server.remote and server.declaration.url:
            with suppress(Inconclusive):
                hosts.add(contact.parse(server.declaration.url.value).host)
    return sorted(host for host in hosts if re.fullmatch(r"\w[\w.-]*", host, re.ASCII))


def _given(text: str) -> Source:
    match = re.fullmatch(_SOURCE, text)
    if not match:
        raise Failure("--source must be OWNER/NAME or a git URL without credentials, with an optional @REF")
    url, revision = match.groups()
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", url):
        url = f"https://github.com/{url}"
    return Source(url, revision or _installed().revision)


def _installed() -> Source:
    """pip records where it installed from: a git URL, or a folder that may be a clone."""
    try:
        record = json.loads(metadata.distribution("agentposture").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        record = {}
    parts = urlsplit(record.get("url", ""))
    if commit := record.get("vcs_info", {}).get("commit_id"):
        # Any credentials in the URL are dropped.
        host = parts.netloc if parts.netloc.startswith("git@") else parts.netloc.rpartition("@")[2]
        return Source(parts._replace(netloc=host).geturl(), commit)
    if "dir_info" in record:
        folder = Path(url2pathname(parts.path))
        git = locate(folder)
        commit = git.commit("HEAD") if git and git.root == folder else None
        if git and commit:
            origin = git.ask("config", "--get", "remote.origin.url") or ""
            return Source(origin if re.fullmatch(_ON_GITHUB, origin) else folder.as_posix(), commit)
    return Source(f"https://github.com/{PLACEHOLDER}", f"v{__version__}")


def _default_branch(tree: Tree) -> str:
    git = locate(tree.root)
    if git is None:
        return "main"
    if remote := git.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("origin/")
    if git.commit("refs/heads/master") and not git.commit("refs/heads/main"):
        return "master"
    return "main"


def _template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
