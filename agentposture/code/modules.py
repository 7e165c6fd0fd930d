"""The files that an import may load."""

import posixpath
import sys
from collections.abc import Iterator
from typing import NamedTuple

from agentposture.code.languages import JAVASCRIPT, TSX, TYPESCRIPT

_NODE_ENDINGS = (*JAVASCRIPT.endings, *TYPESCRIPT.endings, *TSX.endings, ".json", ".node")
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".mjs": (".mts",), ".cjs": (".cts",), ".jsx": (".tsx",)}


class Import(NamedTuple):
    language: str  # python or javascript
    name: str  # as written, with `UNKNOWN` for a computed part
    folder: str | None  # of the file that imports it; None for code that starts from the working directory
    search: tuple[str, ...] = ()  # folders that the program has added to its search path


def is_standard(name: str) -> bool:
    """Whether a Python module comes with the interpreter."""
    return name.partition(".")[0] in sys.stdlib_module_names


def candidates(imported: Import) -> list[str]:
    """Paths from the repository's root, likeliest first. The caller keeps those that exist."""
    paths = _python(imported) if imported.language == "python" else _javascript(imported)
    normal = dict.fromkeys(map(posixpath.normpath, paths))
    return [path for path in normal if not path.startswith(("../", "/")) and "$" not in path]


def upwards(folder: str) -> Iterator[str]:
    """A folder, and each one above it as far as the root."""
    while folder not in ("", ".", "/"):
        yield folder
        folder = posixpath.dirname(folder)
    yield ""


def _python(imported: Import) -> Iterator[str]:
    name = imported.name.lstrip(".")
    for root in _python_roots(imported):
        module = posixpath.join(root, *name.split("."))
        yield posixpath.join(module, "__init__.py")
        if name:
            yield f"{module.rstrip('/')}.py"


def _python_roots(imported: Import) -> list[str]:
    """The folders in which the module is looked for."""
    folder = imported.folder or ""
    dots = len(imported.name) - len(imported.name.lstrip("."))
    if dots:  # each one after the first goes up a folder
        steps_up = [".."] * (dots - 1)
        return [posixpath.join(folder, *steps_up)]
    roots = []
    for added in imported.search:
        if "$" in added:  # a computed start is taken for any folder above the importer
            rest = added.rpartition("}")[2].lstrip("/")
            roots += [posixpath.join(above, rest) for above in upwards(folder)]
        else:
            roots.append(added)
    if is_standard(imported.name):
        return [*roots, folder]
    # The program that was started may be further up, and the project itself may be installed.
    return [*roots, *upwards(folder), "src"]


def _javascript(imported: Import) -> Iterator[str]:
    name = imported.name.removeprefix("file://")
    if name.startswith("${") and "/" in name:  # from the project's root
        return files_for(name.partition("/")[2])
    if name.startswith("."):
        return files_for(posixpath.join(imported.folder or "", name))
    return iter(())


def files_for(module: str) -> Iterator[str]:
    """What Node, Bun or a TypeScript loader takes a path to mean."""
    stem, ending = posixpath.splitext(module)
    yield module
    yield from (stem + source for source in _COMPILED_FROM.get(ending, ()))
    if ending not in _NODE_ENDINGS:
        yield from (module + ending for ending in _NODE_ENDINGS)
        yield from (posixpath.join(module, f"index{ending}") for ending in _NODE_ENDINGS)
