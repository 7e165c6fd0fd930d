"""The versions that a repository's lock file names. Its addresses are never used: they would choose the host."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agentposture.core.model import Inconclusive
from agentposture.lab.programs import manifests
from agentposture.lab.programs.packages import Requirement
from agentposture.repo import Tree

# Such as `"dep@^1.0.0":` and below it `version "1.0.1"`, or in later versions of Yarn `version: 1.0.1`.
_YARN_ENTRY = re.compile(r'^"?(@?[^@\s"]+)@.*:\n +version:? "?([\w.+-]+)', re.MULTILINE)
# Such as `  dep@1.0.1:` or `  '/@scope/dep@1.0.1(peer@2.0.0)':`.
_PNPM_ENTRY = re.compile(r"^  '?/?(@?[^@\s']+)@(\d[\w.+-]*)", re.MULTILINE)


class Locked(NamedTuple):
    version: str
    needs: tuple[str, ...] = ()  # on every system
    elsewhere: bool = False  # it is no release in a registry


def pinned(tree: Tree, ecosystem: str, start: str, wanted: list[Requirement]) -> list[Requirement]:
    """`wanted`, and what those need, as the lock file nearest to `start` has them."""
    locked = _npm(tree, start) if ecosystem == "npm" else _python(tree, start)
    chosen: dict[str, Requirement] = {}
    waiting = list(wanted)
    for requirement in waiting:
        name = _canonical(requirement.name) if ecosystem == "pypi" else requirement.name
        if name in chosen:
            continue
        chosen[name] = requirement
        if not (entry := locked.get(name)):
            continue
        if entry.elsewhere:
            raise Inconclusive(f"the lock file takes {name} from outside the registry, which is never fetched")
        _, semicolon, marker = requirement.range.partition(";")
        exact = entry.version if ecosystem == "npm" else f"=={entry.version}{semicolon}{marker}"
        chosen[name] = requirement._replace(range=exact)
        waiting += (Requirement(need) for need in entry.needs)
    return list(chosen.values())


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.partition("[")[0]).lower()


def _npm(tree: Tree, start: str) -> dict[str, Locked]:
    for folder in manifests.upwards(start, ""):
        for name in ("npm-shrinkwrap.json", "package-lock.json"):
            if packages := manifests.at(manifests.parsed(tree, folder + name), "packages"):
                return dict(_in_package_lock(packages))
        for name, entry in (("pnpm-lock.yaml", _PNPM_ENTRY), ("yarn.lock", _YARN_ENTRY)):
            if text := manifests.text(tree, folder + name).replace("\r", ""):
                return {package: Locked(version) for package, version in entry.findall(text)}
    return {}


def _in_package_lock(packages: Any) -> Iterator[tuple[str, Locked]]:
    if not isinstance(packages, dict):
        return
    for path, entry in packages.items():
        name = path.removeprefix("node_modules/")
        if "node_modules/" in name or not isinstance(entry, dict) or "version" not in entry:
            continue
        version, address = str(entry["version"]), str(entry.get("resolved", ""))
        is_release = not address or address.endswith(f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz")
        needs = entry.get("dependencies")
        yield name, Locked(version, tuple(needs) if isinstance(needs, dict) else (), not is_release)


def _python(tree: Tree, start: str) -> dict[str, Locked]:
    nearest = (folder + name for folder in manifests.upwards(start, "") for name in ("uv.lock", "poetry.lock"))
    for path in (f"{start}.lock", *nearest):  # the first is that of a script with inline metadata
        packages = manifests.at(manifests.parsed(tree, path), "package")
        if isinstance(packages, list):
            entries = [entry for entry in packages if manifests.at(entry, "name") and "version" in entry]
            return {_canonical(str(entry["name"])): _in_python_lock(entry) for entry in entries}
    return {}


def _in_python_lock(entry: Mapping[str, Any]) -> Locked:
    needs = entry.get("dependencies")
    if isinstance(needs, list):  # uv's
        names = [str(need["name"]) for need in needs if manifests.at(need, "name") and "marker" not in need]
    elif isinstance(needs, dict):  # Poetry's
        names = [name for name, need in needs.items() if isinstance(need, str)]
    else:
        names = []
    source = entry.get("source")
    elsewhere = any(manifests.at(source, key) for key in ("git", "path")) or manifests.at(source, "type") == "git"
    return Locked(str(entry["version"]), tuple(names), elsewhere)
