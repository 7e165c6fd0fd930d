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
        for imported in _distinct(imports):
            if imported.folder is None and imported.language == "python":
                paths.update(dict.fromkeys(self.shadows(directory.rstrip("/"))))
            paths.update(dict.fromkeys(self._of(imported, directory)))
        return list(paths)

    def packages(self, imports: Iterable[Import], directory: str) -> Iterator[tuple[str, str]]:
        """The language and the name of each package that must be installed."""
        for imported in _distinct(imports):
            name = _package_name(imported)
            if name and not self._of(imported._replace(name=name), directory):
                yield imported.language, name

    def shadows(self, folder: str) -> list[str]:
        """Files that take the place of a standard module. Python looks beside the program first, for every import."""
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
        is_all_computed = imported.name.strip("./") == UNKNOWN and not imported.name.startswith("./")
        if is_all_computed:
            return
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
            yield from self._by_config(name, above)
            if name.startswith(("@/", "~/")):  # the usual meaning, where the alias is set in some other file
                yield posixpath.join(above, "src", name[2:])
                yield posixpath.join(above, name[2:])

    def _by_config(self, name: str, folder: str) -> Iterator[str]:
        tables = []
        if name.startswith("#"):
            tables.append(self._peek(posixpath.join(folder, "package.json"))["imports"])
        base = folder
        for config in ("tsconfig.json", "jsconfig.json"):
            options = self._peek(posixpath.join(folder, config))["compilerOptions"]
            tables.append(options["paths"])
            if options["baseUrl"].string:
                base = posixpath.join(folder, options["baseUrl"].string)
                yield posixpath.join(base, name)
        for table in tables:
            for alias in table:
                yield from (posixpath.join(base, target) for target in _targets(alias, name))


def _distinct(imports: Iterable[Import]) -> list[Import]:
    return list(dict.fromkeys(imports))[: limits.BEHIND]


def _package_name(imported: Import) -> str:
    """`yaml` for `yaml.nodes`, and `@a/b` for `@a/b/c`. Empty for a path, an alias or a standard module."""
    if imported.language == "python":
        name = imported.name.partition(".")[0]
        if name and is_standard(name):
            return ""
    elif imported.name.startswith("@"):
        name = "/".join(imported.name.split("/")[:2])
    else:
        name = imported.name.partition("/")[0]
    return "" if name.startswith((".", "/", "#", "$")) or ":" in name else name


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
