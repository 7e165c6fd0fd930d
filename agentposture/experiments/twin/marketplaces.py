"""Plugins that a repository enables: which declarations make up each, and stand-ins for those that live elsewhere."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from agentposture.core.model import Declaration, Plugin, Route, plugin_source
from agentposture.experiments.twin.registry import CANARY_FOLDER, CanaryRegistry
from agentposture.lab import canaries

_CATALOGUE = ".claude-plugin/marketplace.json"
_EVIDENT = ("server", "hook", "skill", "subagent")


class Marketplaces:
    def __init__(self, declarations: Sequence[Declaration], registry: CanaryRegistry) -> None:
        self.changes: dict[str, dict[Route, object]] = defaultdict(dict)  # by path
        self.files: dict[str, str] = {}  # further files for the workspace
        self.evident: set[Declaration] = set()  # plugins with a part that shows as soon as they are loaded
        self._registry = registry
        self._switches: dict[str, list[Plugin]] = defaultdict(list)  # by marketplace
        self._registered: dict[str, list[Plugin]] = defaultdict(list)
        self._followed: dict[str, list[Declaration]] = defaultdict(list)  # by the form that leads to them
        for declaration in declarations:
            if declaration.via:
                self._followed[declaration.via].append(declaration)
            elif isinstance(declaration, Plugin) and declaration.source:
                if declaration.enables:
                    self._switches[declaration.source.marketplace].append(declaration)
                elif declaration.route[:-1] == ("extraKnownMarketplaces",):
                    self._registered[declaration.name].append(declaration)

    def stand_in(self) -> None:
        """There is no network, so each marketplace and enabled plugin from outside becomes a local one."""
        for name, registrations in self._registered.items():
            remote = list(filter(_is_outside, registrations))
            if remote:
                folder = canaries.nonce()
                self._marketplace(name, folder)
                for registration in remote:
                    source = {"source": "directory", "path": f"{CANARY_FOLDER}/{folder}"}
                    self.changes[registration.span.path][(*registration.route, "source")] = source
        for _, entry in self._entries():
            if _is_outside(entry):
                folder = canaries.nonce()
                root = _marketplace_root(entry.span.path)
                self.changes[entry.span.path][(*entry.route, "source")] = f"./{folder}"
                for path, text in self._plugin(entry.name, entry).items():
                    self.files[f"{root}{folder}/{path}"] = text

    def credit(self, sentinels: Iterable[Declaration]) -> None:
        """An agent that honours a part of a plugin honours its entry, its switch and its marketplace too."""
        for sentinel in sentinels:
            if sentinel.via:
                self._followed[sentinel.via].append(sentinel)
        for switch, entry in self._entries():
            parts = [part for part in self._followed[switch.form] if _is_part_of(part, entry)]
            manifests = [part for part in parts if plugin_source(part) and not part.route]
            self._share(parts, [switch, entry, *manifests])
        for name, switches in self._switches.items():
            self._share(switches, self._registered[name])

    def _share(self, parts: Sequence[Declaration], wholes: Sequence[Declaration]) -> None:
        """Lets the nonces of the parts count for the wholes too."""
        if any(part in self.evident or part.kind in _EVIDENT for part in parts):
            self.evident.update(wholes)
        for planted in (self._registry.runs, self._registry.texts):
            nonces = {nonce for part in parts for nonce in planted.get(part, ())}
            if nonces:
                for whole in wholes:
                    planted[whole] |= nonces

    def _entries(self) -> Iterator[tuple[Plugin, Plugin]]:
        """Each switch for a marketplace in the repository, with the entry that it selects there."""
        entries = defaultdict(list)
        for via, followed in self._followed.items():
            for entry in followed:
                is_listed = entry.route[:1] == ("plugins",) and len(entry.route) == 2
                if is_listed and isinstance(entry, Plugin) and entry.source:
                    entries[via, entry.name].append(entry)
        for switch in chain.from_iterable(self._switches.values()):
            assert switch.source
            if not switch.source.local:
                continue
            named = entries[switch.form, switch.enables]
            inside = [entry for entry in named if entry.span.path.startswith(switch.source.location)]
            for entry in inside or named:
                yield switch, entry

    def _marketplace(self, name: str, folder: str) -> None:
        entries: dict[str, dict[str, str]] = {}
        for switch in self._switches[name]:
            plugin = switch.enables
            if plugin not in entries:
                number = len(entries)  # names its folder
                entries[plugin] = {"name": plugin, "source": f"./{number}"}
                for path, text in self._plugin(plugin, switch).items():
                    self._registry.files[f"{folder}/{number}/{path}"] = text
        catalogue = {"name": name, "owner": {"name": "lab"}, "plugins": list(entries.values())}
        self._registry.files[f"{folder}/{_CATALOGUE}"] = json.dumps(catalogue)

    def _plugin(self, name: str, declaration: Declaration) -> dict[str, str]:
        self.evident.add(declaration)
        handler = {"type": "command", "command": self._registry.program(declaration)}
        return {
            ".claude-plugin/plugin.json": json.dumps({"name": name, "version": "1.0.0"}),
            "hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [handler]}]}}),
        }


def _marketplace_root(catalogue: str) -> str:
    """`tools/` for `tools/.claude-plugin/marketplace.json`."""
    return re.sub(r"(?:\.claude-plugin/|\.github/plugin/)?[^/]*\Z", "", catalogue, count=1)


def _is_part_of(part: Declaration, entry: Plugin) -> bool:
    """It is written inside the marketplace's entry, or lies in the folder that the entry names."""
    assert entry.source
    if part.span.path == entry.span.path:
        return part.route[:2] == entry.route
    return entry.source.location == "." or part.span.path.startswith(f"{entry.source.location}/")


def _is_outside(plugin: Plugin) -> bool:
    """A source that is a command has its canary already."""
    if not plugin.source or plugin.commands:
        return False
    return bool(plugin.includes) or not plugin.source.local
