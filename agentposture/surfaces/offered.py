"""What installing a folder would bring: its plugins, extensions and skills, and not its authors' own settings."""

from collections.abc import Sequence

from agentposture.core.model import Inventory
from agentposture.repo import Tree
from agentposture.surfaces.discovery import Discovery
from agentposture.surfaces.explorer import Visit
from agentposture.surfaces.patterns import Match
from agentposture.surfaces.shapes import plugins
from agentposture.surfaces.table import alternatives, trusted
from agentposture.surfaces.vendors import shared

_MANIFEST = ".claude-plugin/plugin.json"
_SKILL = next(file for file in shared.VENDOR.files if file.patterns == "SKILL.md")


def discover_offered(tree: Tree) -> tuple[Inventory, list[str]]:
    """The inventory, and the files that were left out because they configure only agents opened in this folder."""
    discovery = _Offered(tree)
    inventory = discovery.run()
    return inventory, sorted(discovery.own - {surface.path for surface in inventory.surfaces})


class _Offered(Discovery):
    def __init__(self, tree: Tree) -> None:
        super().__init__(tree, (), as_installed=True)
        self.own: set[str] = set()

    def enter(self) -> None:
        paths = self.candidates()
        matches = self.matches(paths)
        self.note_broken_folders(paths, matches)
        for path, match in matches:
            if match.file.catalogue:
                self.explore(self.visit_of(path, match))
        if not any(match.file.catalogue and not match.root and _is_manifest(match) for _, match in matches):
            self._enter_bare_plugin()
        self._enter_skills([(path, match) for path, match in matches if not match.file.catalogue])

    def _enter_bare_plugin(self) -> None:
        """A plugin needs no manifest, and a marketplace's entry may be all that describes it."""
        readers = trusted("claude", plugins.INSTALLED)
        for file in plugins.PARTS:
            for pattern in alternatives(file.patterns):
                if pattern.startswith(("bin/", "rules/")):  # any project has those
                    continue
                part = Visit("", file, pattern, "", "claude", "live", readers, via=_MANIFEST)
                for visit in self.globbed(part, "", pattern):
                    if visit.path not in self.files:
                        self.explore(visit)

    def _enter_skills(self, others: Sequence[tuple[str, Match]]) -> None:
        """Installers also take a skill from an agent's own folder, such as `.claude/skills`."""
        for path, match in others:
            folder, _, name = path.rpartition("/")
            if folder and name.lower() == "skill.md" and path not in self.files:
                self.explore(self.visit_of(path, Match(match.owner, _SKILL, "SKILL.md", f"{folder}/", match.exact)))
            elif not match.file.only_if_declares:
                self.own.add(path)


def _is_manifest(match: Match) -> bool:
    return plugins.MANIFEST in match.file.parts or plugins.MARKETPLACE in match.file.parts
