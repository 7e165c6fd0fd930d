"""What a user's own config declares, with the plugins and skills that are installed."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentposture.core.model import Declaration, Gap, Inventory, Span, Text
from agentposture.repo import Unreadable
from agentposture.repo.home import HomeTree
from agentposture.surfaces import home_files, home_scripts
from agentposture.surfaces.discovery import Discovery, Visit
from agentposture.surfaces.patterns import fits
from agentposture.surfaces.shapes import plugins
from agentposture.surfaces.table import File, alternatives, fresh
from agentposture.syntax import decode

_MANIFEST = File(
    ".{claude,codex}-plugin/plugin.json .github/plugin/plugin.json plugin.json {gemini,qwen}-extension.json",
    (),
    plugins.MANIFEST,
)
_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")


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
            readers = fresh(owner, "installed for this user")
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
        if declaration.live and not declaration.inactive:
            for word, cause in named.unread.items():
                runner = f"the {declaration.kind} `{declaration.name}` in {declaration.span.path}"
                self.gaps.append(Gap("unfollowed", word, f"{word}, which {runner} runs, was not read: {cause}."))
        return complete

    def _plugin_folders(self, pattern: str) -> list[str]:
        """Claude Code keeps a replaced version for a while, and marks it."""
        depth = pattern.count("/") + 1
        heads = {"/".join(path.split("/")[:depth]) for path in self.listing.under(pattern.partition("/*")[0])}
        return [f"{head}/" for head in sorted(heads) if fits(head, pattern) and not self.exists(f"{head}/.orphaned_at")]

    def as_meant(self, declaration: Declaration) -> Declaration:
        if not declaration.via:  # a relative path starts in whichever project is open
            declaration = replace(declaration, missing_script="")
        if declaration.form == "~/.claude.json#projects.*.mcpServers":
            condition = f"for this user, when working in {declaration.route[1]}"
            return replace(declaration, readers=tuple(replace(r, condition=condition) for r in declaration.readers))
        if cached := re.match(r"\.claude/plugins/cache/([^/]+)/([^/]+)/", declaration.span.path):
            marketplace, plugin = cached.groups()
            if self.peek(".claude/settings.json")["enabledPlugins"][f"{plugin}@{marketplace}"].value is False:
                return replace(declaration, inactive="its plugin is switched off")
        return declaration


def _only_servers(data: bytes) -> bytes:
    """`~/.claude.json` also holds the account and past prompts. Only its servers are kept, on their lines."""
    text = decode(data).text
    try:
        return "".join(_kept(text, text.index("{"), ("projects", "*"))).encode(errors="replace")
    except (ValueError, IndexError, RecursionError):
        raise Unreadable("it is not valid JSON") from None


def _kept(text: str, start: int, entered: tuple[str, ...]) -> Iterator[str]:
    """The object at `start`, with 0 for each value that is neither `mcpServers` nor on the way to one."""
    done, at = 0 if len(entered) == 2 else start, start + 1
    while text[at := _after_gap(text, at)] != "}":
        key, at = _DECODER.raw_decode(text, at)
        begin = _after_gap(text, at)
        _, at = _DECODER.raw_decode(text, begin)
        yield text[done:begin]
        if entered and entered[0] in (key, "*") and text[begin] == "{":
            yield from _kept(text, begin, entered[1:])
        else:
            yield text[begin:at] if key == "mcpServers" else "0" + "\n" * text.count("\n", begin, at)
        done = at
    yield text[done : at + 1]


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
