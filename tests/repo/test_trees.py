import os
import shutil

import pytest

from agentposture import repo
from agentposture.core.model import Failure
from agentposture.repo import globs
from tests.support.repos import Link, commit, git, make_repo, write

OPENERS = {"work tree": repo.open_work_tree, "index": repo.open_index, "ref": lambda path: repo.open_ref(path, "HEAD")}
every_tree = pytest.mark.parametrize("open_tree", OPENERS.values(), ids=OPENERS)
ODD_NAMES = ["-rf", "a b", "new\nline", "tab\there", 'quote"', "日本語", os.fsdecode(b"latin-\xe9"), ":(glob)*"]


def test_each_tree_has_its_own_content(tmp_path):
    make_repo(tmp_path, {"file": "committed"})
    git(write(tmp_path, {"file": "staged"}), "add", "file")
    write(tmp_path, {"file": "edited"})
    assert [open_tree(tmp_path).read("file") for open_tree in OPENERS.values()] == [b"edited", b"staged", b"committed"]


def test_the_work_tree_lists_what_git_tracks_or_would_add(tmp_path):
    make_repo(tmp_path, {".gitignore": "*.log\n", "forced.log": "", "z": ""})
    tree = repo.open_work_tree(write(tmp_path, {"new/file": "", "ignored.log": ""}))
    assert tree.paths() == [".gitignore", "forced.log", "new/file", "z"]
    assert [path for path in tree.paths() if not tree.tracked(path)] == ["new/file"]


def test_a_deleted_file_is_missing(tmp_path):
    tree = repo.open_work_tree(write(make_repo(tmp_path, {"gone": ""}), {"gone": None}))
    assert tree.entry("gone") == "missing"
    with pytest.raises(repo.Missing):
        tree.read("gone")


@every_tree
def test_odd_names_survive(tmp_path, open_tree):
    tree = open_tree(make_repo(tmp_path, {name: os.fsencode(name) for name in ODD_NAMES}))
    assert tree.paths() == sorted(ODD_NAMES)
    assert [tree.read(name) for name in ODD_NAMES] == list(map(os.fsencode, ODD_NAMES))


@every_tree
def test_a_subfolder_keeps_paths_from_the_root(tmp_path, open_tree):
    make_repo(tmp_path, {"top": "x", "p[k]g/a/file": "", "pkg/a/other": "", "p[k]g/ab": ""})
    tree = open_tree(tmp_path / "p[k]g/a")
    assert (tree.root, tree.prefix, tree.paths()) == (tmp_path, "p[k]g/a/", ["p[k]g/a/file"])
    assert tree.read("top") == b"x"
    assert tree.tracked("top")
    assert not tree.tracked("pkg")


@every_tree
def test_a_linked_worktree(tmp_path, open_tree):
    git(make_repo(tmp_path / "main", {"a": ""}), "worktree", "add", "--quiet", tmp_path / "linked")
    assert open_tree(commit(tmp_path / "linked", {"b": ""})).paths() == ["a", "b"]


@every_tree
def test_a_submodule_is_not_entered(tmp_path, open_tree):
    make_repo(tmp_path / "sub", {".mcp.json": "{}"})
    tree = open_tree(make_repo(tmp_path, {".gitmodules": '[submodule "s"]\n\tpath = sub\n'}))
    assert (tree.paths(), tree.entry("sub"), repo.submodules(tree)) == ([".gitmodules", "sub"], "folder", ["sub"])


def test_a_folder_that_is_no_repository(tmp_path):
    write(tmp_path, {"a/b": "", "node_modules/x/.mcp.json": "", "loop": Link(".")})
    assert repo.open_work_tree(tmp_path).paths() == ["a/b", "loop"]
    with pytest.raises(Failure, match="not in a git repository"):
        repo.open_index(tmp_path)


def test_an_ignored_folder_is_listed_when_asked_for_by_name(tmp_path):
    write(make_repo(tmp_path, {".gitignore": "scratch/\n"}), {"scratch/.mcp.json": "{}"})
    assert repo.open_work_tree(tmp_path / "scratch").paths() == ["scratch/.mcp.json"]


@every_tree
def test_the_size_limit_spoils_no_later_read(tmp_path, open_tree):
    most = b"x" * repo.MAX_FILE_BYTES
    tree = open_tree(make_repo(tmp_path, {"most": most, "more": most + b"x"}))
    with pytest.raises(repo.Unreadable, match="limit of 4 MiB"):
        tree.read("more")
    assert tree.read("most") == most


@pytest.mark.parametrize(
    ("path", "resolved"),
    [
        ("to-file", ("real/file", "file")),
        ("to-folder/file", ("real/file", "file")),
        ("to-folder", ("real", "folder")),
        ("to-deep/../file", ("real/file", "file")),  # `..` applies to where the link leads
        ("dangling", ("nowhere", "missing")),
        ("up/secret", ("up", "escapes")),
        ("absolute", ("absolute", "escapes")),
        ("to-git", ("to-git", "escapes")),
        ("../secret", ("../secret", "escapes")),
        ("self", ("self", "loop")),
    ],
)
def test_links_are_followed_only_inside(linked, path, resolved):
    assert [repo.resolve(open_tree(linked), path) for open_tree in OPENERS.values()] == [resolved] * 3


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("linked"), {"secret": "secret"})
    links = {"to-file": "real/file", "to-folder": "real", "to-deep": "real/deep", "dangling": "nowhere", "up": ".."}
    links |= {"absolute": str(outside / "secret"), "to-git": ".git/config", "self": "self"}
    files = {"real/file": "", "real/deep/run": "#!/bin/sh\n"}
    return make_repo(outside / "repo", files | {name: Link(target) for name, target in links.items()})


@every_tree
@pytest.mark.parametrize("path", ["absolute", "up/secret", "../secret", "real/../../secret", ".git/config", "a\0b"])
def test_read_never_leaves(linked, open_tree, path):
    with pytest.raises(repo.Unreadable):
        open_tree(linked).read(path)


@every_tree
def test_a_copy_keeps_links_and_modes(linked, tmp_path, open_tree):
    open_tree(linked).copy_to(tmp_path)
    assert os.readlink(tmp_path / "up") == ".."
    assert os.access(tmp_path / "real/deep/run", os.X_OK)
    assert not os.access(tmp_path / "real/file", os.X_OK)
    assert not (tmp_path / ".git").exists()


def test_a_tracked_folder_swapped_for_a_link_is_not_followed(tmp_path):
    folder = make_repo(write(tmp_path, {"outside/file": "secret"}) / "repo", {"dir/file": ""})
    shutil.rmtree(folder / "dir")
    tree = repo.open_work_tree(write(folder, {"dir": Link("../outside")}))
    with pytest.raises(repo.Missing):
        tree.read("dir/file")
    tree.copy_to(tmp_path / "copy")
    assert (tmp_path / "copy/dir").is_symlink()


def test_a_named_pipe_is_never_opened(tmp_path):
    folder = write(make_repo(tmp_path / "repo", {"pipe": ""}), {"pipe": None})
    os.mkfifo(folder / "pipe")
    tree = repo.open_work_tree(folder)
    with pytest.raises(repo.Unreadable, match="not a regular file"):
        tree.read("pipe")
    tree.copy_to(tmp_path / "copy")
    assert os.listdir(tmp_path / "copy") == []


def test_a_shallow_clone_is_told_how_to_get_its_base(tmp_path):
    origin = make_repo(tmp_path / "origin", {})
    git(origin, "switch", "--quiet", "--create", "topic")
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{commit(origin, {'a': ''})}", "clone")
    with pytest.raises(Failure, match="shallow clone") as failure:
        repo.merge_base(tmp_path / "clone", "origin/main")
    git(tmp_path / "clone", *str(failure.value).split("`")[1].replace("'", "").split()[1:])
    assert repo.merge_base(tmp_path / "clone", "origin/main") == git(origin, "rev-parse", "main").strip()


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://user:word@git.invalid/team/api.git", "team/api"),
        ("git@git.invalid:team/api.git", "team/api"),
        ("ssh://git@git.invalid:22/team/group/api", "team/group/api"),
        ("/elsewhere/api", "folder"),
        ("file:///elsewhere/a@b", "folder"),
    ],
)
def test_a_repository_is_named_after_its_origin(tmp_path, url, name):
    git(make_repo(tmp_path / "folder", {}), "remote", "add", "origin", url)
    assert repo.name(repo.open_work_tree(tmp_path / "folder")) == name


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (".mcp.json", "a/b/.mcp.json", "a.mcp.json"),
        ("/.mcp.json", ".mcp.json", "a/.mcp.json"),
        ("./a", "a/b", "b/a"),
        ("vendor/", "x/vendor/y", "vendors/y"),
        ("a/*.json", "a/b.json", "a/b/c.json"),
        ("a/**/c", "a/c", "b/a/c"),
        ("**/a/**/a/**/a/**/a/**/a/**/b", "a/" * 60 + "b", "a/" * 60 + "c"),
        (globs.rebased("x", "p[k]g/"), "p[k]g/a/x", "pkg/x"),
    ],
)
def test_patterns(pattern, matching, other):
    assert globs.matches(matching, [pattern])
    assert not globs.matches(other, [pattern])


@pytest.mark.parametrize(
    ("root", "inner"),
    [
        ("*.sh !hooks/", ""),
        ("hooks/ !hooks/a.sh", ""),
        ("hooks/* !hooks/a.sh", ""),
        ("hooks/** !hooks/a.sh", ""),
        ("a.sh/ b.sh", ""),
        ("*.sh", "!a.sh"),
        ("hooks", "!a.sh"),
        ("/a.sh #b.sh", "/b.sh"),
        ("* !*/ !a.sh", ""),
    ],
)
def test_a_file_is_ignored_where_git_ignores_it(tmp_path, root, inner):
    paths = ["a.sh", "b.sh", "hooks/a.sh", "hooks/b.sh", "hooks/lib/a.sh"]
    make_repo(tmp_path, {"README.md": ""})
    write(tmp_path, {".gitignore": root.replace(" ", "\n"), "hooks/.gitignore": inner} | dict.fromkeys(paths, ""))
    seen_by_git = set(git(tmp_path, "ls-files", "--others", "--exclude-standard", "*.sh").split())
    gitignores = {"": root.split(), "hooks": inner.split()}
    assert {path for path in paths if not globs.ignores(path, gitignores)} == seen_by_git
