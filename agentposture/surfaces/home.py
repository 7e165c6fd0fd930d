"""What a user's own config declares, with the plugins and skills that are installed."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentposture.core.model import Declaration, Gap, Hook, Inventory, Span, Text
from agentposture.repo import Unreadable
from agentposture.repo.home import HomeTree
from agentposture.surfaces import home_files, home_scripts
from agentposture.surfaces.discovery import Discovery
from agentposture.surfaces.explorer import Visit
from agentposture.surfaces.patterns import fits
from agentposture.surfaces.shapes import plugins
from agentposture.surfaces.table import FOR_THIS_USER, File, alternatives, fresh
from agentposture.syntax import decode

_MANIFEST = File(
    ".{claude,codex}-plugin/plugin.json .github/plugin/plugin.json plugin.json {gemini,qwen}-extension.json",
    (),
    plugins.MANIFEST,
)
_DECODER = json.JSONDecoder()
_SEPARATORS = re.compile(r"[\s,:]*")  # between the keys and values of a JSON object


def open_home(folder: Path) -> HomeTree:
    patterns = [re.sub(r"\*\*/.*", "**", pattern) for _, pattern, _ in home_files.files()]
    patterns += (f"{root}/**" for root in home_files.PLUGINS)
    return HomeTree(folder, dict.fromkeys(patterns), {".claude.json": _only_servers})


def discover_home(tree: HomeTree) -> Inventory:
    discovery = _Home(tree, ())
    inventory = discovery.run()
    return replace(inventory, declarations=tuple(map(discovery.as_meant, inventory.declarations)))


class _Home(Discovery):
    tree: HomeTree

    def enter(self) -> None:
        # The `~/` keeps these forms apart from a project's, whose readers were recorded.
        for owner, pattern, file in home_files.files():
            for path in filter(self.is_file, self.listing.glob("", pattern)):
                self.explore(Visit(path, file, f"~/{pattern}", "", owner, "live", file.readers))
        for folders, owner in home_files.PLUGINS.items():
            readers = fresh(owner, f"installed {FOR_THIS_USER}")
            for root in self._plugin_folders(folders):
                for file in (_MANIFEST, *plugins.PARTS):
                    for pattern in alternatives(file.patterns):
                        part = Visit("", file, pattern, root, owner, "live", readers, via=f"~/{folders}")
                        for visit in self.globbed(part, root, pattern):
                            self.explore(visit)

    def with_code(self, declaration: Declaration) -> Declaration:
        """Each script that is read may name further ones."""
        paths: set[str] = set()
        while True:
            own = tuple(Text("", Span(path)) for path in sorted(paths))
            complete = super().with_code(replace(declaration, scripts=(*declaration.scripts, *own)))
            named = home_scripts.named_by(complete, self.tree)
            if named.readable <= paths:
                break
            paths |= named.readable
            self.tree.admit(pattern for path in paths for pattern in home_scripts.with_neighbours(path))
        if declaration.in_effect:
            for word, cause in named.unread.items():
                runner = f"the {declaration.kind} `{declaration.name}` in {declaration.span.path}"
                self.gaps.append(Gap("unfollowed", word, f"{word}, which {runner} runs, was not read: {cause}."))
        return complete

    def _plugin_folders(self, pattern: str) -> list[str]:
        """All but the replaced versions, which Claude Code keeps for a while and marks as orphaned."""
        depth = pattern.count("/") + 1
        heads = {"/".join(path.split("/")[:depth]) for path in self.listing.under(pattern.partition("/*")[0])}
        return [f"{head}/" for head in sorted(heads) if fits(head, pattern) and not self.exists(f"{head}/.orphaned_at")]

    def as_meant(self, declaration: Declaration) -> Declaration:
        """Corrects what reading the home folder as if it were a project gets wrong."""
        if isinstance(declaration, Hook) and not declaration.via:  # a relative path starts in whichever project is open
            declaration = replace(declaration, missing_script="")
        if declaration.form == "~/.claude.json#projects.*.mcpServers":
            condition = f"{FOR_THIS_USER}, when working in {declaration.route[1]}"
            readers = tuple(replace(reader, condition=condition) for reader in declaration.readers)
            return replace(declaration, readers=readers)
        if cached := re.match(r"\.claude/plugins/cache/([^/]+)/([^/]+)/", declaration.span.path):
            marketplace, plugin = cached.groups()
            if self.peek(".claude/settings.json")["enabledPlugins"][f"{plugin}@{marketplace}"].value is False:
                return replace(declaration, inactive="its plugin is switched off")
        return declaration


def _only_servers(data: bytes) -> bytes:
    """`~/.claude.json` also holds the account and past prompts. Only its servers are kept, on their lines."""
    text = decode(data).text
    try:
        start = text.index("{")
        kept = text[:start] + "".join(_kept(text, start, ("projects", "*")))
        return kept.encode(errors="replace")
    except (ValueError, IndexError, RecursionError):
        raise Unreadable("it is not valid JSON") from None


def _kept(text: str, start: int, route: tuple[str, ...]) -> Iterator[str]:
    """The text of the object at `start`, with 0 for each value that is neither `mcpServers` nor along `route`."""
    copied = start
    position = _skip_separators(text, start + 1)
    while text[position] != "}":
        key, key_end = _DECODER.raw_decode(text, position)
        value_start = _skip_separators(text, key_end)
        _, value_end = _DECODER.raw_decode(text, value_start)
        yield text[copied:value_start]
        if route and route[0] in (key, "*") and text[value_start] == "{":
            yield from _kept(text, value_start, route[1:])
        elif key == "mcpServers":
            yield text[value_start:value_end]
        else:
            yield "0" + "\n" * text.count("\n", value_start, value_end)
        copied = value_end
        position = _skip_separators(text, value_end)
    yield text[copied : position + 1]


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position
