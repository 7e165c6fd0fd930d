"""What a program that lives in the repository needs from a registry."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from packaging import requirements

from agentposture.lab.programs.packages import Requirement
from agentposture.repo import Tree, Unreadable
from agentposture.surfaces.pins import inline_metadata


def dependencies(tree: Tree, ecosystem: str, start: str) -> list[Requirement]:
    """From the manifest that is nearest to `start`, a script or a folder."""
    if ecosystem == "npm":
        for path in upwards(start, "package.json"):
            if manifest := parsed(tree, path):
                return list(_npm_requirements(manifest))
        return []
    for lines in _python_lists(tree, start):
        if lines and isinstance(lines, list):
            return list(_python_requirements(map(str, lines)))
    return []


def _npm_requirements(manifest: Any) -> Iterator[Requirement]:
    for key in ("dependencies", "devDependencies"):
        table = at(manifest, key)
        if isinstance(table, dict):
            yield from (Requirement(name, str(versions)) for name, versions in table.items())


def _python_requirements(lines: Iterable[str]) -> Iterator[Requirement]:
    for line in lines:
        with suppress(ValueError, RecursionError):
            if not (requirement := requirements.Requirement(line)).url:
                extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
                marker = f"; {requirement.marker}" if requirement.marker else ""
                yield Requirement(requirement.name + extras, f"{requirement.specifier}{marker}")


def console_script(tree: Tree, folder: str, name: str) -> str | None:
    """Python code that does what the project's own command of this name does."""
    for path in upwards(folder, "pyproject.toml"):
        if target := re.fullmatch(r"([\w.]+):(\w+)", str(at(parsed(tree, path), "project", "scripts", name))):
            return f"import sys; sys.path.append('src'); from {target[1]} import {target[2]} as main; sys.exit(main())"
    return None


def names_a_registry(tree: Tree, folder: str, package: str) -> bool:
    """Whether an .npmrc would have npx take this package from somewhere else."""
    scope = re.escape(package.partition("/")[0])
    setting = rf"(?m)^ {{0,40}}(?:{scope}:)?registry *+= *+(?!https://registry\.npmjs\.org/?\s*$)"
    return any(re.search(setting, text(tree, path)) for path in upwards(folder, ".npmrc"))


def _python_lists(tree: Tree, start: str) -> Iterator[Any]:
    yield inline_metadata(text(tree, start)).get("dependencies")
    for project, plain in zip(upwards(start, "pyproject.toml"), upwards(start, "requirements.txt"), strict=True):
        yield at(parsed(tree, project), "project", "dependencies")
        lines = (line.partition("#")[0].strip(" \\") for line in text(tree, plain).splitlines())
        yield [line for line in lines if line and not line.startswith("-")]


def upwards(start: str, name: str) -> Iterator[str]:
    parts = [part for part in start.split("/") if part not in ("", ".")]
    return (posixpath.join(*parts[:length], name) for length in range(len(parts), -1, -1))


def text(tree: Tree, path: str) -> str:
    try:
        return tree.read(path).decode("utf-8-sig", errors="replace")
    except Unreadable:
        return ""


def parsed(tree: Tree, path: str) -> Any:
    with suppress(ValueError, RecursionError):
        return (json.loads if path.endswith(".json") else tomllib.loads)(text(tree, path))
    return None


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
