"""What a request asks to have judged: which tree, against which base, by which policy."""

import os
from dataclasses import replace
from typing import NamedTuple

from agentposture import policy, repo
from agentposture.core.model import Failure, Inventory
from agentposture.pipeline.request import Request
from agentposture.repo import Tree


class Subject(NamedTuple):
    tree: Tree
    settings: policy.Settings
    bases: tuple[Tree, ...] = ()  # a finding is old if any of them has it
    base_name: str | None = None
    notices: tuple[str, ...] = ()
    inventory: Inventory | None = None  # stands in for what the tree declares


def open_subject(request: Request) -> Subject:
    if request.base is not None:
        tree = repo.open_index(request.path) if request.staged else repo.open_work_tree(request.path, eager=True)
        return _since(request, tree, request.base)
    if request.staged:
        return _for_hook(request)
    return _whole(request, repo.open_work_tree(request.path, eager=True))


def _for_hook(request: Request) -> Subject:
    """pre-commit passes the same arguments whatever it was asked, so the environment has to tell."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        return _since(request, repo.open_ref(request.path, end), start, end)
    if pushed := os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):  # a push with a root commit has no range
        return _whole(request, repo.open_ref(request.path, pushed))
    committing = "GIT_INDEX_FILE" in os.environ  # git sets it for the hooks of a commit
    if os.environ.get("PRE_COMMIT") and not committing:
        return _whole(request, repo.open_work_tree(request.path, eager=True))
    index = repo.open_index(request.path)
    if not committing and not repo.has_staged_changes(request.path):
        return _whole(request, index)._replace(notices=("Nothing is staged, so everything in the index was judged.",))
    commits: list[str | None] = [*repo.parents_of_next_commit(request.path)]
    parents = tuple(repo.open_ref(request.path, commit) for commit in commits or [None])
    # The staged policy applies, so that one commit can add both a finding and the reason to accept it.
    notices = tuple(f"This commit changes {path}." for path in policy.edited_files(parents[0], index, request.config))
    return _whole(request, index)._replace(bases=parents, base_name="HEAD", notices=notices)


def _since(request: Request, tree: Tree, ref: str, head: str = "HEAD") -> Subject:
    if not ref:
        raise Failure("--base is empty; give a branch, a tag or a commit")
    fork = repo.open_ref(request.path, repo.merge_base(request.path, ref, head))
    # The policy is the base's newest, or a branch could pick a looser one by starting from an old commit.
    settings = policy.load_from_base(repo.open_ref(request.path, ref), fork, tree, request.config)
    return Subject(tree, _confined(settings, request), (fork,), ref)


def _whole(request: Request, tree: Tree) -> Subject:
    return Subject(tree, _confined(policy.settings(tree, request.config), request))


def _confined(settings: policy.Settings, request: Request) -> policy.Settings:
    """A stranger's repository must not choose a variable of yours and the host that receives it, in any branch."""
    mcp = settings.policy.mcp
    servers = {
        name: replace(server_policy, token_env=None, foreign_token_env=None)
        for name, server_policy in mcp.servers.items()
    }
    confined = replace(settings.policy, mcp=replace(mcp, contact=(), servers=servers))
    if request.config or request.trust_policy or confined == settings.policy:
        return settings
    if not request.uses_lab:
        return settings._replace(policy=confined)
    notice = "The policy's hosts to contact and token variables were not used; if you trust it, pass --trust-policy."
    return settings._replace(policy=confined, notices=(*settings.notices, notice))
