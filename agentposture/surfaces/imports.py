"""Which of the repository's files an import loads."""

import posixpath
from collections.abc import Callable, Iterable, Iterator

from agentposture.code.modules import Import, candidates, files_for, is_standard, upwards
from agentposture.shell.calls import UNKNOWN
from agentposture.surfaces.listing import Listing
from agentposture.syntax import Node, limits

_COMPILED = (".pyc", ".so", ".pyd")


class Imports:
    def __init__(self, is_file: Callable[[str], bool], peek: Callable[[str], Node], listing: Listing) -> None:
        self._is_file, self._peek, self._listing = is_file, peek, listing
        self._files: dict[Import, list[str]] = {}
        self._shadows: dict[str, list[str]] = {}

    def files(self, imports: Iterable[Import], directory: str) -> list[str]:
        """Sources, data and compiled modules. `directory` is the working one."""
        paths: dict[str, None] = {}
        for imported in list(dict.fromkeys(imports))[: limits.BEHIND]:
            if imported.folder is None and imported.language == "python":
                paths.update(dict.fromkeys(self.shadows(directory.rstrip("/"))))
            paths.update(dict.fromkeys(self._of(imported, directory)))
        return list(paths)

    def packages(self, imports: Iterable[Import], directory: str) -> Iterator[tuple[str, str]]:
        """The language and the name of each package that must be installed."""
        for imported in list(dict.fromkeys(imports))[: limits.BEHIND]:
            name = imported.name
            if imported.language == "python":
                name = name.partition(".")[0]
            else:
                name = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
            if not name or name[0] in "./#$" or ":" in name or (imported.language == "python" and is_standard(name)):
                continue
            if not self._of(imported._replace(name=name), directory):
                yield imported.language, name

    def shadows(self, folder: str) -> list[str]:
        """Python looks beside the program first, even for what its own modules import."""
        if folder not in self._shadows:
            start = len(folder) + 1 if folder else 0
            self._shadows[folder] = [path for path in self._listing.under(folder) if _is_shadow(path[start:])]
        return self._shadows[folder]

    def _of(self, imported: Import, directory: str) -> list[str]:
        if imported.folder is None:
            imported = imported._replace(folder=directory.rstrip("/"))
        if imported not in self._files:
            self._files[imported] = list(dict.fromkeys(self._find(imported)))
        return self._files[imported]

    def _find(self, imported: Import) -> Iterator[str]:
        if UNKNOWN in imported.name:
            yield from self._matching(imported)
        for path in candidates(imported):
            if imported.language == "python":
                yield from self._compiled(path)
            if self._is_file(path):
                yield path
        if imported.language == "javascript" and not imported.name.startswith((".", "$", "/")):
            for target in self._aliased(imported.name, imported.folder or ""):
                yield from filter(self._is_file, files_for(posixpath.normpath(target)))

    def _matching(self, imported: Import) -> Iterator[str]:
        """For a name with a computed part, such as `./checks/${name}.js`. One that is all computed is a gap."""
        if imported.name.strip("./") != UNKNOWN or imported.name.startswith("./"):
            for pattern in candidates(imported._replace(name=imported.name.replace(UNKNOWN, "*"))):
                if "/" in pattern.partition("*")[0]:
                    yield from filter(self._is_file, self._listing.glob("", pattern))

    def _compiled(self, source: str) -> Iterator[str]:
        """Python may load bytecode without looking at its source."""
        folder, name = posixpath.split(source.removesuffix("py"))
        for start in (posixpath.join(folder, name), posixpath.join(folder, "__pycache__", name)):
            yield from (path for path in self._listing.starting(start) if path.endswith(_COMPILED))

    def _aliased(self, name: str, folder: str) -> Iterator[str]:
        """What a bare name may mean: an alias in package.json or tsconfig.json, or a package that is committed."""
        for above in upwards(folder):
            package = posixpath.join(above, "node_modules", name)
            if self._listing.starting(package):
                main = self._peek(f"{package}/package.json").first("main", "exports").string
                yield from (package, posixpath.join(package, main), f"{package}/package.json")
            aliases = [self._peek(posixpath.join(above, "package.json"))["imports"]] if name[0] == "#" else []
            base = above
            for config in ("tsconfig.json", "jsconfig.json"):
                options = self._peek(posixpath.join(above, config))["compilerOptions"]
                aliases.append(options["paths"])
                if options["baseUrl"].string:
                    base = posixpath.join(above, options["baseUrl"].string)
                    yield posixpath.join(base, name)
            for alias in (alias for table in aliases for alias in table):
                yield from (posixpath.join(base, target) for target in _targets(alias, name))
            if name.startswith(("@/", "~/")):  # the usual meaning, where the alias is set in some other file
                yield from (posixpath.join(above, root, name[2:]) for root in ("src", ""))


def _targets(alias: Node, name: str) -> Iterator[str]:
    """For `"@/*": ["src/*"]`, or `"#a": {"node": "./a.js"}`."""
    start, star, end = str(alias.key).partition("*")
    if name == alias.key or (star and name.startswith(start) and name.endswith(end)):
        middle = name[len(start) : len(name) - len(end)]
        for target in (alias, *alias):
            if target.string:
                yield target.string.replace("*", middle)


def _is_shadow(path: str) -> bool:
    name, _, rest = path.partition("/")
    if rest:
        return rest == "__init__.py" and "." not in name and is_standard(name)
    return name.endswith((".py", *_COMPILED)) and is_standard(name)
