"""File contents from the work tree, the index or a ref."""

import re
from pathlib import Path

from agentposture.core.model import Failure
from agentposture.repo.git import Git, locate
from agentposture.repo.snapshot import Snapshot
from agentposture.repo.tree import MAX_FILE_BYTES, MAX_STORED_BYTES, Missing, Resolved, Tree, Unreadable, resolve
from agentposture.repo.worktree import WorkTree

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_STORED_BYTES",
    "Missing",
    "Resolved",
    "Tree",
    "Unreadable",
    "changed",
    "has_staged_changes",
    "head",
    "merge_base",
    "name",
    "open_index",
    "open_ref",
    "open_work_tree",
    "parents_of_next_commit",
    "resolve",
    "submodules",
]


def open_work_tree(path: Path, *, eager: bool = False) -> Tree:
    """An `eager` tree starts to list its files at once, while the caller does something else."""
    folder = _folder(path)
    git = locate(folder)
    if git is None:
        return WorkTree(folder, "", None)
    if git.is_sparse():
        from agentposture.repo.sparse import SparseTree

        return SparseTree(git, _prefix(git, folder))
    return WorkTree(git.root, _prefix(git, folder), git, eager)


def open_index(path: Path) -> Tree:
    git = _repository(path)
    return Snapshot(git, _prefix(git, _folder(path)), git.run("ls-files", "--stage", "-z"))


def open_ref(path: Path, ref: str | None) -> Tree:
    """With no ref, the empty tree that precedes the first commit."""
    git = _repository(path)
    commit = "" if ref is None else _commit(git, ref)
    listing = git.run("ls-tree", "-r", "-z", "--full-tree", commit) if commit else ""
    return Snapshot(git, _prefix(git, _folder(path)), listing, commit)


def changed(base: Tree, head: Tree) -> list[str]:
    """What `head` adds or alters. An edit that is not staged is missed: looking for it could run git's filters."""
    git = _repository(head.root)
    if not (isinstance(base, Snapshot) and base.commit):
        return list(head.paths())
    options = ("--name-only", "-z", "--no-renames", "--no-ext-diff", "--diff-filter=d", base.commit)
    if isinstance(head, Snapshot) and head.commit:
        names = git.run("diff-tree", "-r", *options, head.commit, "--").split("\0")
    else:
        names = git.run("diff-index", "--cached", *options, "--").split("\0")
    if isinstance(head, WorkTree):
        names += head.untracked
    return [path for path in names if path and path.startswith(head.prefix)]


def merge_base(path: Path, ref: str, head: str = "HEAD") -> str:
    git = _repository(path)
    _require_one_meaning(git, ref)
    if common := git.ask("merge-base", _commit(git, ref), _commit(git, head)):
        return common
    raise Failure(f"{ref} and {head} share no commit here. {_remedy(git)}")


def parents_of_next_commit(path: Path) -> list[str]:
    """None before the first commit, and two during a merge."""
    git = _repository(path)
    parents = [git.commit("HEAD"), git.commit("MERGE_HEAD")]
    return [commit for commit in parents if commit]


def has_staged_changes(path: Path) -> bool:
    git = _repository(path)
    return git.ask("diff-index", "--cached", "--quiet", "--no-ext-diff", "--no-textconv", "HEAD", "--") is None


def name(tree: Tree) -> str:
    """`owner/name` as the origin has it, so that two owners' `api` stay apart; otherwise the folder's name."""
    git = locate(tree.root)
    url = git.ask("config", "--get", "remote.origin.url") if git else None
    if not url:
        return tree.root.name
    scheme, _, rest = url.partition("://")
    path = ""
    if rest and scheme != "file":
        path = rest.partition("/")[2]
    elif "@" in scheme:  # as in `git@github.com:owner/name`
        path = url.partition(":")[2]
    return path.partition("?")[0].strip("/").removesuffix(".git") or tree.root.name


def head(tree: Tree) -> str:
    """The commit that is checked out, if there is one."""
    git = locate(tree.root)
    if git is None:
        return ""
    return git.commit("HEAD") or ""


def submodules(tree: Tree) -> list[str]:
    """Those under the prefix. Each is a repository of its own, and is never entered."""
    try:
        text = tree.read(".gitmodules").decode(errors="replace")
    except Unreadable:
        return []
    paths = (path.strip().strip('"') for path in re.findall(r"(?mi)^[ \t]*+path[ \t]*+=(.*)", text))
    return [path for path in paths if path.startswith(tree.prefix) and tree.tracked(path)]


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise Failure(f"{path} is not a folder" if path.exists() else f"{path} does not exist")
    return path.resolve()


def _prefix(git: Git, folder: Path) -> str:
    return "".join(f"{name}/" for name in folder.relative_to(git.root).parts)


def _repository(path: Path) -> Git:
    if git := locate(_folder(path)):
        return git
    raise Failure(f"{path} is not in a git repository, so it has no index and no base to compare with")


def _commit(git: Git, ref: str) -> str:
    if commit := git.commit(ref):
        return commit
    raise Failure(f"cannot find {ref} in this repository. {_remedy(git)}")


def _require_one_meaning(git: Git, ref: str) -> None:
    """Git prefers a tag to a branch of the same name, and whoever can push a tag can point it at their own change."""
    name = re.split(r"[~^]|@\{", ref)[0]  # `main` of `main~2`
    if name == "HEAD" or len(name) >= 40:  # as long as a commit's hash
        return
    tagged = git.commit(f"refs/tags/{name}")
    if not tagged:
        return
    for branch in (f"refs/heads/{name}", f"refs/remotes/{name}"):
        if git.commit(branch) not in (None, tagged):
            raise Failure(f"{name} names both a tag and a branch, which differ. Write {branch} or refs/tags/{name}.")


def _remedy(git: Git) -> str:
    if git.run("rev-parse", "--is-shallow-repository").strip() == "true":
        return (
            "This is a shallow clone: run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, "
            "or check out with `fetch-depth: 0`."
        )
    return "Check the name, or fetch it with `git fetch origin`."
