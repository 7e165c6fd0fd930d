"""Which entries of the table a path belongs to. Plain string tests, since it sees every path of the repository."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agentposture.surfaces.table import File, Vendor, alternatives
from agentposture.syntax import TEMPLATE_WORDS


class Match(NamedTuple):
    owner: str
    file: File
    pattern: str
    root: str  # the folder that the pattern starts in
    exact: bool = True  # False when it matches only with case ignored
    template: bool = False


class _Entry(NamedTuple):
    owner: str
    file: File
    pattern: str


class Index:
    """The table's patterns by their first name."""

    def __init__(self, vendors: Iterable[Vendor]) -> None:
        self._by_name: dict[str, list[_Entry]] = {}
        self._by_ending: list[_Entry] = []  # such as `*.code-workspace`
        endings = []  # of the paths that match without any name that starts with a dot
        for vendor in vendors:
            for file in vendor.files:
                for pattern in alternatives(file.patterns):
                    entry = _Entry(vendor.id, file, pattern)
                    if pattern.startswith("*"):
                        self._by_ending.append(entry)
                    else:
                        self._by_name.setdefault(pattern.partition("/")[0].lower(), []).append(entry)
                    if not pattern.startswith("."):
                        endings.append(pattern.removeprefix("*"))
        self._endings = tuple(endings)

    def candidates(self, paths: Sequence[str]) -> list[str]:
        """The few paths that are worth a closer look."""
        endings = self._endings
        candidates = []
        for path in paths:
            if path.endswith(endings):
                candidates.append(path)
                continue
            is_dotted_or_at_top = "/." in path or path[0] == "." or "/" not in path
            if is_dotted_or_at_top and self._has_known_name(path):
                candidates.append(path)
        return candidates

    def _has_known_name(self, path: str) -> bool:
        names = path.lower().split("/")
        return not self._by_name.keys().isdisjoint(names) or not TEMPLATE_WORDS.isdisjoint(names[-1].split("."))

    def matches(self, path: str) -> list[Match]:
        """Of each vendor that has one, the first entry that fits."""
        if matches := self._matches(path):
            return matches
        folder, slash, name = path.rpartition("/")
        plain = ".".join(word for word in name.split(".") if word not in TEMPLATE_WORDS)
        if not plain or plain == name:
            return []
        return [match._replace(template=True) for match in self._matches(folder + slash + plain)]

    def folder_match(self, path: str) -> Match | None:
        """The entry that files under `path` could match, if it were a folder."""
        names = path.split("/")
        for entry, depth in self._anchored(names):
            parts = entry.pattern.lower().split("/")
            any_depth = "**" in parts
            folders = parts[: parts.index("**")] if any_depth else parts[:-1]
            below = [name.lower() for name in names[depth:]]
            is_too_deep = not any_depth and len(below) > len(folders)
            if folders and not is_too_deep and all(map(_name_fits, below, folders)):
                return Match(*entry, _folder(names[:depth]))
        return None

    def _matches(self, path: str) -> list[Match]:
        names = path.split("/")
        by_owner: dict[str, Match] = {}
        outermost = 0
        for entry, depth in self._anchored(names):
            if by_owner and depth != outermost:
                break
            rest = "/".join(names[depth:])
            if not fits(rest.lower(), entry.pattern.lower()):
                continue
            exact = fits(rest, entry.pattern)
            # macOS and Windows ignore case, but a nested `agents.md` is far more often a page of a manual.
            if exact or depth == 0 or rest.startswith("."):
                by_owner.setdefault(entry.owner, Match(*entry, _folder(names[:depth]), exact))
                outermost = depth
        return list(by_owner.values())

    def _anchored(self, names: list[str]) -> Iterator[tuple[_Entry, int]]:
        """The entries whose pattern may start at one of a path's names, each with that name's index.

        Outermost first, so that `.claude/CLAUDE.md` is not taken for a `CLAUDE.md` in a package.
        """
        for depth, name in enumerate(names):
            for entry in self._by_name.get(name.lower(), ()):
                yield entry, depth
        for entry in self._by_ending:
            yield entry, len(names) - 1


def fits(path: str, pattern: str) -> bool:
    if "*" not in pattern:
        return path == pattern
    names, parts = path.split("/"), pattern.split("/")
    if "**" in parts:  # it becomes as many `*` as the path has names to spare
        index = parts.index("**")
        parts[index : index + 1] = ["*"] * (len(names) - len(parts) + 1)
    return len(names) == len(parts) and all(map(_name_fits, names, parts))


def _name_fits(name: str, part: str) -> bool:
    head, star, tail = part.partition("*")
    if not star:
        return name == part
    return name.startswith(head) and name[len(head) :].endswith(tail)


def _folder(names: list[str]) -> str:
    return "".join(f"{name}/" for name in names)
