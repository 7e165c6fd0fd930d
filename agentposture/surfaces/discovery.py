"""From a tree to its inventory: match paths, apply the table, and follow where declarations lead."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agentposture.core.model import SHARED, Command, Declaration, Gap, Inventory, Span, Standing, Surface, Text
from agentposture.repo import Tree, globs, resolve
from agentposture.surfaces import pins, readers, workflows
from agentposture.surfaces.behind import Behind, with_variables
from agentposture.surfaces.builder import InventoryBuilder
from agentposture.surfaces.imports import Imports
from agentposture.surfaces.listing import Listing
from agentposture.surfaces.patterns import Index, Match
from agentposture.surfaces.reading import DocumentCache, unreadable
from agentposture.surfaces.scripts import Scripts
from agentposture.surfaces.select import select
from agentposture.surfaces.standing import lowest, standing_of
from agentposture.surfaces.table import File, Follow, Part, Readers, Site, alternatives
from agentposture.surfaces.vendors import VENDORS, unknown
from agentposture.syntax import TEMPLATE_WORDS, Document, Node, limits, syntax_of

_INDEX = Index(VENDORS.values())
_IGNORING_CASE = "on a file system that ignores case"
_OFFERED = {file.patterns for vendor in VENDORS.values() for file in vendor.files if file.catalogue and file.readers}

# The folders of agents that have run in a lab. What the table leaves out of those, no agent was seen to read.
_SURVEYED = {
    pattern.partition("/")[0]
    for vendor in VENDORS.values()
    if vendor.observed
    for file in vendor.files
    for pattern in alternatives(file.patterns)
} - {".agents"}  # which is everyone's


class Visit(NamedTuple):
    """One way in which agents come to read a path."""

    path: str
    file: File
    pattern: str
    root: str
    owner: str
    standing: Standing
    readers: Readers
    condition: str = ""
    nested: str = ""  # the package that the condition names
    via: str = ""  # the form of the declaration that first led here
    only: str = ""
    project: str = ""  # the root of the first visit
    miscased: bool = False


def discover(tree: Tree, exclude: Sequence[str] = (), as_installed: bool = False) -> Inventory:
    """Every surface under the tree's prefix, and what it declares. Nothing is run."""
    return Discovery(tree, exclude, as_installed).run()


def co_owners(kind: str, names: Sequence[str]) -> tuple[str, ...]:
    """Links make a file the own of each agent whose name for it they give. A shared name does so only for a text."""
    owners = {match.owner for name in names for match in _INDEX.matches(name)}
    if kind not in ("instructions", "skill"):
        owners.discard(SHARED)
    return tuple(sorted(owners))


def is_offered(declaration: Declaration) -> bool:
    """Whether it comes with a plugin or skill that is there to be installed."""
    return (declaration.via or declaration.form).partition("#")[0].partition(" (")[0] in _OFFERED


def owners_of(path: str) -> set[str]:
    """The vendors that have a file or a folder of this name."""
    return {match.owner for match in (*_INDEX.matches(path), _INDEX.folder_match(path)) if match}


class Discovery:
    def __init__(self, tree: Tree, exclude: Sequence[str], as_installed: bool = False) -> None:
        self.tree = tree
        self.as_installed = as_installed
        self.exclude = exclude
        self.listing = Listing(tree)
        self.documents = DocumentCache(tree)
        self.builder = InventoryBuilder()
        imports = Imports(self.is_file, self.peek, self.listing)
        self.scripts = Scripts(self.exists, self.listing, imports)
        self.behind = Behind(tree, self.listing, imports, as_installed)
        self.followed: set[tuple[object, ...]] = set()
        self.plugin_roots: set[str] = set()
        self.files: set[str] = set()
        self.gaps: list[Gap] = []
        self.too_many_files = False
        self.declared = 0

    def candidates(self) -> list[str]:
        return list(self.listing.through_links(self.tree.sift(_INDEX.candidates), _INDEX.folder_match))

    def matches(self, paths: Sequence[str]) -> list[tuple[str, Match]]:
        matches = []
        for path in paths:
            if found := _INDEX.matches(path):
                matches += [(path, match) for match in found]
            elif folder := _INDEX.folder_match(path):
                self.locate(self.visit_of(path, folder))
        return sorted(matches, key=self.order)

    def enter(self) -> None:
        """Reads each file that agents find by its name, and all that those lead to."""
        paths = self.candidates()
        for path, match in self.matches(paths):
            # A plugin's `.mcp.json` has been read as a part of it by now, and is not a package's.
            if match.file.catalogue or path not in self.files or not self.in_plugin(match.root):
                self.explore(self.visit_of(path, match))
        self.enter_unknown()
        own = workflows.of_root(paths)
        if entries := workflows.leading_to_agents(self.tree, own, self.listing.may_hold):
            from agentposture.surfaces.workflows import entering

            entering.enter(self, entries, own)

    def enter_unknown(self) -> None:
        """Config that no entry of the table reads, and that has the shape of an agent's."""
        prefix = self.tree.prefix
        for path in self.listing.in_dot_folders():
            relative = path.removeprefix(prefix)
            folder = relative.partition("/")[0]
            if folder.lower() in _SURVEYED or not unknown.may_be_config(relative):
                continue
            matches = _INDEX.matches(path)
            if any(match.file.readers for match in matches) or (path in self.files and not matches):
                continue
            standing = standing_of(relative.rpartition("/")[0])
            if folder.endswith("-plugin"):  # a manifest, as in `.claude-plugin`
                standing = lowest(standing, "catalogue")
            if TEMPLATE_WORDS.intersection(relative.split(".")):
                standing = lowest(standing, "template")
            file = unknown.FILE
            visit = Visit(path, file, unknown.PATTERN, prefix, unknown.UNKNOWN, standing, file.readers, project=prefix)
            if not globs.matches(path, self.exclude) and self.has_an_agents_shape(path):
                self.explore(visit)

    def has_an_agents_shape(self, path: str) -> bool:
        real, status = resolve(self.tree, path)
        plain = self.documents.open(real, "text") if status == "file" else None
        if not plain or not unknown.is_worth_parsing(path, plain.text):
            return False
        return unknown.declares(self.peek(path))

    def run(self) -> Inventory:
        self.enter()
        if self.listing.overflow is not None:
            cause = f"links and patterns lead to more than the limit of {limits.LISTED_PATHS:,} paths"
            self.give_up(self.listing.overflow or ".", cause)
        declarations = self.completed(list(self.builder.declarations()))
        surfaces = [replace(surface, tracked=self.tree.tracked(surface.path)) for surface in self.builder.surfaces()]
        linked = {surface.path: (surface.path, *surface.aliases) for surface in surfaces if surface.aliases}
        declarations = tuple(
            replace(each, co_owners=co_owners(each.kind, linked[each.span.path])) if each.span.path in linked else each
            for each in declarations
        )
        if self.as_installed:
            declarations = tuple(replace(each, installed=is_offered(each)) for each in declarations)
        return Inventory(tuple(surfaces), declarations, gaps=(*self.gaps, *self.twins(declarations)))

    def twins(self, declarations: Sequence[Declaration]) -> Iterator[Gap]:
        """Where case is ignored, a checkout writes `Hook.sh` and `hook.sh` to one file, and the unread one may win."""
        runners = (declaration for declaration in declarations if declaration.live)
        code = {file.span.path for runner in runners for file in (*runner.scripts, *runner.behind)}
        for path in sorted(code):
            for twin in self.listing.glob_in_any_case(path, ""):
                if twin not in code and self.is_file(twin):
                    reason = f"{twin} was not read, but on macOS and Windows it may replace {path}. Rename one of them."
                    yield Gap("letter-case", twin, reason, (twin, path))

    def order(self, found: tuple[str, Match]) -> tuple[int, int]:
        """The project's own config comes first, in case the rest is past a limit. Catalogues come before nested
        config, since they tell which folders are plugins rather than packages."""
        path, match = found
        if match.file.catalogue:
            return 1, path.count("/")
        return 0 if match.root == self.tree.prefix else 2, path.count("/")

    def give_up(self, path: str, cause: str) -> None:
        """What is left unread may be live, wherever the limit happened to be reached."""
        self.builder.add_surface(Surface(path, SHARED), path, unreadable(path, cause))

    def visit_of(self, path: str, match: Match) -> Visit:
        nested = match.root.removeprefix(self.tree.prefix)
        standing = standing_of(nested)
        conditions = []
        if nested and not match.file.catalogue:
            conditions.append(f"when working in {nested}")
        if not match.exact:
            conditions.append(_IGNORING_CASE)
        if match.template:
            conditions.append("once copied to its real name")
            standing = lowest(standing, "template")
        elif match.file.catalogue and match.file.readers and self.as_installed:
            around = standing_of(nested[:-1].rpartition("/")[0])  # its own name, such as `e2e`, says nothing
            standing = "live" if around == "catalogue" else around
        elif match.file.catalogue or self.in_plugin(match.root):
            standing = lowest(standing, "catalogue")
        visit = Visit(path, match.file, match.pattern, match.root, match.owner, standing, match.file.readers)
        return visit._replace(
            condition="; ".join(conditions), nested=nested, project=match.root, miscased=not match.exact
        )

    def in_plugin(self, folder: str) -> bool:
        """The folder under test is a project even when it is a plugin too."""
        ends = (at + 1 for at in range(len(self.tree.prefix), len(folder)) if folder[at] == "/")
        return any(folder[:end] in self.plugin_roots for end in ends)

    def explore(self, first: Visit) -> None:
        pending = deque([first])
        while pending:
            pending += self.read(pending.popleft())

    def locate(self, visit: Visit) -> str | None:
        """The real file behind a visit. A link that leads nowhere, or out of the repository, is noted instead."""
        # Otherwise a change could hide what its new hook runs by putting it in an excluded folder.
        in_use = visit.standing == "live" and (visit.via or visit.file in (_SCRIPT, _MANIFEST))
        if not self.listing.may_hold(visit.path) or (not in_use and globs.matches(visit.path, self.exclude)):
            return None
        real, status = resolve(self.tree, visit.path)
        if status == "file":
            return real
        if real != visit.path and visit.file not in (_SCRIPT, _MANIFEST) and (inside := self.listing.submodule(real)):
            problem = Text(f"it links into the submodule {inside[0]}, which was not read", Span(visit.path))
            who = readers.for_form(visit.pattern, visit.readers)
            surface = Surface(visit.path, visit.owner, "dangling", visit.standing, problem=problem, readers=who)
            self.builder.add_surface(replace(surface, submodule=inside[1]), visit.path)
            return None
        if status == "folder" or visit.file.only_if_declares:
            return None
        link = visit.path if status == "missing" else real
        if (target := self.tree.link(link)) is not None:
            where = {"escapes": "outside the repository", "missing": "which is not there", "loop": "in a loop"}[status]
            problem = Text(f"it links to {target}, {where}", Span(link))
            who = readers.for_form(visit.pattern, visit.readers)
            surface = Surface(link, visit.owner, "dangling", visit.standing, problem=problem, readers=who)
            self.builder.add_surface(replace(surface, status="escapes") if status == "escapes" else surface, link)
        return None

    def open(self, visit: Visit) -> Document | None:
        if (real := self.locate(visit)) is None:
            return None
        if len(self.files) >= limits.FILES and real not in self.files:
            if not self.too_many_files:
                self.give_up(real, f"it and those after it are past the limit of {limits.FILES:,} agent files")
            self.too_many_files = True
            return None
        self.files.add(real)
        return self.documents.open(real, visit.file.syntax or syntax_of(visit.path))

    def read(self, visit: Visit) -> list[Visit]:
        """Enters what a file declares, and returns the visits that it leads to."""
        if self.declared > limits.TOTAL_DECLARATIONS:  # so it is not worth parsing
            if (real := self.locate(visit)) and real not in self.files:
                self.give_up(real, f"past the limit of {limits.TOTAL_DECLARATIONS:,} declarations in one repository")
            return []
        if (document := self.open(visit)) is None:
            return []
        onward: list[Visit] = []
        direct = not visit.via and visit.path == document.path
        everyone = list(self.readers_of(visit, visit.pattern, visit.readers))
        count = 0
        for part, site, key in self.sites(visit, document):
            for found in (found for node in select(site, key) for found in part.shape(node, site)):
                if not self.within_limits(document, count := count + 1):
                    break
                if isinstance(found, Follow):
                    onward += self.follow(found, visit, site)
                else:
                    everyone += found.readers
                    self.builder.add(replace(found, readers=readers.accepting(found.readers, document)), direct)
        if count or not visit.file.only_if_declares or (document.problem and not visit.file.catalogue):
            surface = Surface(document.path, visit.owner, standing=visit.standing, readers=readers.union(everyone))
            self.builder.add_surface(surface, visit.path, document, direct)
        return onward

    def within_limits(self, document: Document, count: int) -> bool:
        self.declared += 1
        if count > limits.DECLARATIONS:
            document.complain(f"more than the limit of {limits.DECLARATIONS:,} declarations in one file", 0)
        elif self.declared > limits.TOTAL_DECLARATIONS:
            document.complain(f"past the limit of {limits.TOTAL_DECLARATIONS:,} declarations in one repository", 0)
        else:
            return True
        return False

    def sites(self, visit: Visit, document: Document) -> Iterator[tuple[Part, Site, str]]:
        # A template's copy is meant for the root of another repository.
        misplaced = visit.file.root_only and visit.standing == "live" and visit.root not in ("", self.tree.prefix)
        starts = {str(node.key).partition(".")[0] for node in document.root} | {"", "*"}
        for part in visit.file.parts:
            ignored = "only the one at the repository's root is read" if misplaced else part.ignored
            owner = part.owner or visit.owner
            off = part.unless and document.root[part.unless].value is True
            for key in alternatives(part.keys):
                if key.partition(".")[0] not in starts and (document.root.is_object or not document.root):
                    continue  # most keys are not there, and finding their readers takes time
                form = (f"{visit.via} > " if visit.via else "") + visit.pattern + (f"#{key}" if key else "")
                readers_of = partial(self.readers_of, visit, documented=part.readers or visit.readers)
                everyone = readers_of(form)
                left = tuple(reader for reader in everyone if reader.agent in part.ignores_switch) if off else ()
                site = Site(
                    document,
                    visit.root,
                    visit.only,
                    VENDORS[owner].off,
                    self,
                    readers_of,
                    owner=owner,
                    form=form,
                    via=visit.via,
                    project=visit.project,
                    miscased=visit.miscased,
                    standing=visit.standing,
                    inactive=f"`{part.unless}` is true" if off and not left else ignored,
                    readers=left or everyone,
                )
                yield part, site, key

    def readers_of(self, visit: Visit, form: str, documented: Readers) -> Readers:
        found = readers.for_form(form, documented)
        for agent, others in visit.file.hidden_by.items():
            if any(self.is_file(visit.root + other) for other in others.split()):
                found = tuple(reader for reader in found if reader.agent != agent)
        if not visit.condition:
            return found
        return tuple(replace(r, condition=f"{r.condition}; {visit.condition}", folder=visit.nested) for r in found)

    def exists(self, path: str) -> bool:
        return self.listing.may_hold(path) and resolve(self.tree, path).status != "missing"

    def is_file(self, path: str) -> bool:
        return self.listing.may_hold(path) and resolve(self.tree, path).status not in ("missing", "folder")

    def peek(self, path: str) -> Node:
        """The values of another file, which a declaration depends on."""
        real, status = resolve(self.tree, path)
        found = self.documents.open(real, syntax_of(path)) if status == "file" and self.listing.may_hold(path) else None
        return (found or Document(path, "")).root

    def follow(self, follow: Follow, origin: Visit, site: Site) -> Iterator[Visit]:
        who = readers.accepting(site.readers, site.document)
        who = tuple(reader for reader in who if not follow.agents or reader.agent in follow.agents)
        via = origin.via or site.form
        key = (follow, via, origin.standing, frozenset((reader.agent, reader.trust) for reader in who))
        if key in self.followed or site.inactive:
            return
        self.followed.add(key)
        if follow.plugin:
            self.plugin_roots.add(follow.root)
        patterns = alternatives(follow.file.patterns)
        for pattern in patterns[:1] if follow.path else patterns:
            visit = Visit("", follow.file, pattern, follow.root, site.owner, origin.standing, who)
            visit = visit._replace(via=via, only=follow.only, project=origin.project, miscased=origin.miscased)
            if follow.path:
                yield from self.globbed(visit, "", follow.path)
            else:
                yield from self.globbed(visit, follow.root, pattern)

    def globbed(self, visit: Visit, root: str, pattern: str) -> Iterator[Visit]:
        """The same visit to each path that matches, and to each that does so only where case is ignored."""
        exact = dict.fromkeys(self.listing.glob(root, pattern))
        for path in exact:
            yield visit._replace(path=path)
        for path in self.listing.glob_in_any_case(root, pattern):
            if path not in exact:
                yield visit._replace(path=path, condition=_IGNORING_CASE, miscased=True)

    def completed(self, declarations: list[Declaration]) -> tuple[Declaration, ...]:
        """The project's own come first here too. One whose code is past a limit is left out, and its file reported."""
        done: dict[int, Declaration] = {}
        unchecked: dict[str, str] = {}
        settings = {(each.owner, each.project, each.name): each for each in declarations if each.kind == "environment"}
        for at, each in sorted(enumerate(declarations), key=lambda found: _precedence(found[1])):
            if not (each.commands or each.scripts):
                done[at] = self.behind.of_skill(each) if each.kind == "skill" else each
            elif limit := self.scripts.exhausted:
                unchecked[each.span.path] = limit
            else:
                done[at] = self.with_code(with_variables(each, settings))
        for path, limit in unchecked.items():
            self.give_up(path, limit)
        return tuple(done[at] for at in sorted(done))

    def with_code(self, declaration: Declaration) -> Declaration:
        """Adds what it fetches and runs."""
        script, manifest = (partial(self.open_code, declaration, file) for file in (_SCRIPT, _MANIFEST))
        scripts, entries, compiled = [], list(declaration.package_scripts), []
        for found in self.scripts.run_by(declaration, script, manifest):
            if isinstance(found, Command):
                entries.append(found)
            elif found.problem:
                self.builder.add_script(found, declaration)
            elif found.text:
                scripts.append(found.whole)
            else:
                compiled.append(found.path)
        packages = declaration.packages
        for command in declaration.commands:
            packages += tuple(pins.packages_of(command, self.peek, self.exists))
        if declaration.kind == "hook" and not (scripts or compiled):
            declaration = replace(declaration, missing_script=self.scripts.missing(declaration, self.tree))
        declaration = replace(declaration, packages=packages, scripts=tuple(scripts), package_scripts=tuple(entries))
        return self.behind.of_runner(declaration, compiled)

    def open_code(self, runner: Declaration, file: File, path: str) -> Document | None:
        return self.open(Visit(path, file, "", "", runner.owner, runner.standing, runner.readers))


def _precedence(declaration: Declaration) -> tuple[bool, int]:
    return not declaration.live, declaration.span.path.count("/")


_SCRIPT = File("", (), syntax="text")
_MANIFEST = File("", (), syntax="jsonc")
