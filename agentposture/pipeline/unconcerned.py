"""The hook's short cut: most commits touch nothing that an agent reads or runs.

Which files those are is learned by finding the config, and remembered until one of them changes or a file is added.
"""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from agentposture.core import cache
from agentposture.pipeline.request import Request
from agentposture.repo import open_index
from agentposture.repo.git import Git, locate

_OURS = ("agentposture", "pyproject.toml")  # in the names of the policy and the lock


def is_unconcerned(request: Request) -> bool:
    if request.config or not request.path.is_dir():
        return False
    folder = request.path.resolve()
    git = locate(folder)
    if not git:
        return False
    staged = _staged(git, "HEAD")
    if not staged:
        return False
    memo = _memo(folder)
    with suppress(OSError, ValueError):
        if _is_remembered_apart(git, folder, staged, memo):
            return True
    return _discovers_nothing(git, request.path, staged, memo)


def _is_remembered_apart(git: Git, folder: Path, staged: dict[str, str], memo: Path) -> bool:
    written_for, commit, *asked = memo.read_text(encoding="utf-8", errors="surrogateescape").split("\0")
    if written_for != str(folder) or not commit.isalnum():
        return False
    since = _staged(git, commit)
    if not since or "A" in (*staged.values(), *since.values()):  # an added file may be config
        return False
    return _is_apart({*staged, *since}, asked)


def _staged(git: Git, commit: str) -> dict[str, str] | None:
    """`A` or `M` for each regular file that the index adds or edits. None if it does anything else."""
    listing = git.ask("diff-index", "--cached", "--raw", "-z", "--no-renames", commit, "--") or ""
    # Each file gives two rows: `:100644 100644 OLD NEW M`, and its path.
    rows = listing.split("\0")[:-1]
    states, paths = rows[::2], rows[1::2]
    if not all(re.fullmatch(r":(?:000000|100\d+) 100\d+ \w+ \w+ [AM]", state) for state in states):
        return None
    return {path: state[-1] for state, path in zip(states, paths, strict=True)}


def _is_apart(changed: set[str], asked: list[str]) -> bool:
    ours = any(name in path for path in changed for name in _OURS)
    return not ours and {path.lower() for path in changed}.isdisjoint(asked)


def _discovers_nothing(git: Git, folder: Path, staged: dict[str, str], memo: Path) -> bool:
    """With no policy, so that nothing is left out."""
    from agentposture import surfaces
    from agentposture.repo import saving
    from agentposture.repo.asked import AskedTree
    from agentposture.syntax import limits

    index = AskedTree(open_index(folder))
    inventory = surfaces.discover(index, as_installed=True)
    asked = sorted({path.lower() for path in (*index.read_paths, *index.seen_paths)})
    # Where a limit cut in, some files were never asked for.
    if any(surface.status == "unreadable" and not surface.text for surface in inventory.surfaces):
        return False
    if any(len(declaration.behind) >= limits.BEHIND for declaration in inventory.declarations):
        return False
    if not _is_apart(set(staged), asked):
        return False
    with suppress(OSError):
        text = "\0".join([str(folder.resolve()), git.commit("HEAD") or "", *asked])
        saving.replace(memo, [text.encode(errors="surrogateescape")])
    return True


def _memo(folder: Path) -> Path:
    """Another copy of agentposture may ask about other files."""
    copy = os.stat(__file__)
    return cache.results() / "hook" / f"{zlib.crc32(os.fsencode(folder))}-{copy.st_ino}-{copy.st_mtime_ns}"
