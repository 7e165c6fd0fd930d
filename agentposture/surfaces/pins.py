"""Versions that are chosen outside a command: in the project's package.json, or in a script's inline metadata."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from agentposture import syntax
from agentposture.code.modules import upwards
from agentposture.core.model import Command, Package, Text
from agentposture.shell import launchers, parse, specs
from agentposture.shell.calls import Word
from agentposture.syntax import Node
from agentposture.syntax.excerpts import excerpt

_TAKE_THE_LOCAL_COPY = ("npx", "npm", "bunx", "bun")  # unlike `pnpm dlx` and `yarn dlx`
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
_INLINE = re.compile(r"^# /// script\r?$(.{0,20000}?)^# ///\r?$", re.MULTILINE | re.DOTALL)  # PEP 723


def packages_of(command: Command, peek: Callable[[str], Node], exists: Callable[[str], bool]) -> Iterator[Package]:
    """Those that it fetches and runs. One with no version is pinned if it is the project's own, and pinned there."""
    packages = list(launchers.packages(command))
    is_local = packages and any(call.program in _TAKE_THE_LOCAL_COPY for call in parse.parse(command).calls)
    for package in packages:
        if is_local and package.ecosystem == "npm" and not package.version:
            yield replace(package, pinned=_is_pinned_by_project(package, command.directory, peek, exists))
        else:
            yield package


def _is_pinned_by_project(
    package: Package, directory: str, peek: Callable[[str], Node], exists: Callable[[str], bool]
) -> bool:
    folders = list(upwards(directory.rstrip("/")))
    for folder in folders:
        manifest = peek(posixpath.join(folder, "package.json"))
        for table in ("dependencies", "devDependencies", "optionalDependencies"):
            if version := manifest[table][package.name].string:
                is_locked = any(exists(posixpath.join(above, name)) for above in folders for name in _LOCKS)
                return is_locked or specs.is_exact(version)
    return False


def inline_metadata(script: str) -> dict[str, Any]:
    """The TOML in a Python script's `# /// script` comment."""
    block = _INLINE.search(script[:40000])
    if not block:
        return {}
    root = syntax.parse("", re.sub(r"(?m)^# ?", "", block[1]), "toml").root
    return dict(root.plain()) if root.is_object else {}


def inline_sources(script: Text) -> Iterator[Package]:
    """The dependencies in that metadata that come from a git repository or an address, and not from the registry."""
    if "# /// script" not in script.value:
        return
    metadata = inline_metadata(script.value)
    dependencies = metadata.get("dependencies")
    written: dict[str, str] = {}  # the text to point at -> the requirement
    if isinstance(dependencies, list):
        written = {str(line): str(line) for line in dependencies}
    for source in _uv_sources(metadata):
        revision = source.get("rev") or source.get("tag") or source.get("branch") or ""
        written[source["git"]] = f"git+{source['git'].removeprefix('git+')}@{revision}"
    for text, spec in written.items():
        start = max(script.value.find(text), 0)
        where = Text(spec, excerpt(script, start, start + len(text)))
        package = specs.pypi(Word(spec, where, 0, len(spec)))
        if package and package.ecosystem in ("git", "url"):
            yield replace(package, span=where.span)


def _uv_sources(metadata: dict[str, Any]) -> list[dict[str, Any]]:
    table: Any = metadata
    for key in ("tool", "uv", "sources"):
        table = table.get(key) if isinstance(table, dict) else None
    sources = table.values() if isinstance(table, dict) else ()
    return [source for source in sources if isinstance(source, dict) and isinstance(source.get("git"), str)]
