"""The inventory as CycloneDX 1.6. A repository depends on what it declares, and that on packages and hosts.

The library writes each entry. The lists around them are streamed, since its whole model would not fit the memory limit.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from agentposture import __version__
from agentposture.core.model import Failure
from agentposture.report.describe import in_use
from agentposture.report.formats.json import dumps
from agentposture.report.hosts import hosts_of
from agentposture.report.repositories import commits

try:
    from cyclonedx.model import Property
    from cyclonedx.model.component import Component, ComponentType
    from cyclonedx.model.service import Service
    from cyclonedx.schema.schema import SchemaVersion1Dot6
    from packageurl import PackageURL
except ImportError:
    raise Failure("--format cyclonedx needs an extra: pip install 'agentposture[cyclonedx]'") from None

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Declaration, Document

_KINDS = ("server", "hook", "command", "plugin", "skill", "subagent", "endpoint", "agent-run")
_PURL_TYPES = {"npm": "npm", "pypi": "pypi", "oci": "docker", "go": "golang"}
# Names one entry, and is hashed for its `bom-ref`. It has one of four forms:
#   ("repository", name, commit)
#   ("package", ecosystem, name, version, "pinned" or "")
#   ("host", name)
#   (the kind of a declaration, name, command, URL)
_Key = tuple[str, ...]


def write(document: Document, options: Options) -> Iterator[str]:
    needs, agents = _graph(document)
    tool = _plain(Component(name="agentposture", version=__version__, type=ComponentType.APPLICATION, bom_ref="tool"))
    head = {"bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1, "metadata": {"tools": {"components": [tool]}}}
    components = (_plain(_component(key, agents)) for key in needs if not _is_host(key))
    services = (_plain(_service(key)) for key in needs if _is_host(key))
    dependencies = ({"ref": _ref(key), "dependsOn": sorted(map(_ref, needed))} for key, needed in needs.items())

    yield dumps(head).removesuffix("}")
    yield from _listed("components", components)
    yield from _listed("services", services)
    yield from _listed("dependencies", dependencies)
    if _may_lack_entries(document):
        yield from _listed("compositions", [{"aggregate": "incomplete"}])
    yield "\n}\n"


def _graph(document: Document) -> tuple[dict[_Key, set[_Key]], dict[_Key, set[str]]]:
    """What each entry depends on, and the agents that read each declaration."""
    commit_of = commits(document)
    needs: dict[_Key, set[_Key]] = {("repository", name, commit): set() for name, commit in commit_of.items()}
    agents: dict[_Key, set[str]] = {}
    for declaration in document["declarations"]:
        if declaration["kind"] not in _KINDS or not in_use(declaration):
            continue
        key = (declaration["kind"], declaration["name"], declaration.get("runs", ""), declaration.get("url", ""))
        name = declaration.get("repository", document.get("repository", ""))
        repository = ("repository", name, commit_of.get(name, ""))
        needs.setdefault(repository, set()).add(key)
        agents.setdefault(key, set()).update(reader["agent"] for reader in declaration["readers"])
        used = _hosts_and_packages(declaration)
        needs.setdefault(key, set()).update(used)
        for leaf in used:
            needs[leaf] = set()
    return needs, agents


def _hosts_and_packages(declaration: Declaration) -> list[_Key]:
    keys: list[_Key] = [("host", host) for host in hosts_of(declaration)]
    for package in declaration.get("packages", []):
        pinned = "pinned" if package["pinned"] else ""
        keys.append(("package", package["ecosystem"], package["name"], package["version"], pinned))
    return keys


def _is_host(key: _Key) -> bool:
    return key[0] == "host"


def _service(key: _Key) -> Service:
    _, host = key
    return Service(name=host, bom_ref=_ref(key))


def _may_lack_entries(document: Document) -> bool:
    if "question" in document or document.get("gaps"):
        return True
    if any(check["check"] in ("merge", "home", "vet") for check in document["checks"]):
        return True
    return any(surface["status"] == "unreadable" for surface in document["surfaces"])


def _listed(name: str, rows: Iterable[object]) -> Iterator[str]:
    yield f',\n  "{name}": ['
    separator = ""
    for row in rows:
        yield f"{separator}\n    {dumps(row)}"
        separator = ","
    yield "\n  ]"


def _plain(entry: Any) -> object:
    return json.loads(entry.as_json(view_=SchemaVersion1Dot6))


def _ref(key: _Key) -> str:
    return f"{key[0]}:{sha256(ascii(key).encode()).hexdigest()[:20]}"


def _component(key: _Key, agents: dict[_Key, set[str]]) -> Component:
    kind = key[0]
    version = ""
    purl = None
    sort = ComponentType.APPLICATION
    if kind == "repository":
        _, name, version = key
        facts = {"kind": kind}
    elif kind == "package":
        _, ecosystem, name, written, pinned = key
        version = written if pinned else ""  # a range or a tag names no one release
        sort = ComponentType.CONTAINER if ecosystem == "oci" else ComponentType.LIBRARY
        purl = _purl(ecosystem, name, version)
        facts = {"kind": kind, "ecosystem": ecosystem, "requested": written, "pinned": "true" if pinned else "false"}
    else:
        _, name, runs, url = key
        facts = {"kind": kind, "runs": runs, "url": url, "agents": " ".join(sorted(agents[key]))}
    properties = [Property(name=f"agentposture:{fact}", value=value) for fact, value in facts.items() if value]
    return Component(
        name=name or ".", version=version[:1024] or None, type=sort, bom_ref=_ref(key), purl=purl, properties=properties
    )


def _purl(ecosystem: str, name: str, version: str) -> PackageURL | None:
    namespace, _, last = name.rpartition("/")
    try:
        return PackageURL(_PURL_TYPES[ecosystem], namespace or None, last, version or None)
    except (KeyError, ValueError):
        return None
