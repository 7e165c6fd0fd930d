"""From a tree to its inventory: match paths, apply the table, and follow where declarations lead."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agentposture.core.model import SHARED, Command, Declaration, Gap, Hook, Inventory, Span, Standing, Surface, Text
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
# For reading what a command runs. They are in no vendor's table.
_SCRIPT = File("", (), syntax="text")
_MANIFEST = File("", (), syntax="jsonc")
_BAD_LINKS = {"escapes": "outside the repository", "missing": "which is not there", "loop": "in a loop"}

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
    only: str = ""  # the one entry that is wanted from the file
    project: str = ""  # the root of the first visit
    miscased: bool = False  # the path matches only where case is ignored


def discover(tree: Tree, exclude: Sequence[str] = (), as_installed: bool = False) -> Inventory:
    """Every surface under the tree's prefix, and what it declares. Nothing is run."""
    return Discovery(tree, exclude, as_installed).run()


def co_owners(kind: str, names: Sequence[str]) -> tuple[str, ...]:
    """The vendors that own a file which links give several names.

    A name that all agents share counts only for instructions and skills.
    """
    owners = {match.owner for name in names for match in _INDEX.matches(name)}
    if kind not in ("instructions", "skill"):
        owners.discard(SHARED)
    return tuple(sorted(owners))


def is_offered(declaration: Declaration) -> bool:
    """Whether it comes with a plugin or skill that is there to be installed."""
    form = declaration.via or declaration.form
    pattern = form.partition("#")[0].partition(" (")[0]  # a form is `pattern#key (label)`
    return pattern in _OFFERED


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
            if entries := _INDEX.matches(path):
                matches += [(path, match) for match in entries]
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
            is_in_table = any(match.file.readers for match in matches)
            was_followed = path in self.files and not matches
            if is_in_table or was_followed:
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
        declarations = _with_co_owners(declarations, surfaces)
        if self.as_installed:
            declarations = tuple(replace(declared, installed=is_offered(declared)) for declared in declarations)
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

    def order(self, matched: tuple[str, Match]) -> tuple[int, int]:
        """The project's own config comes first, in case the rest is past a limit. Catalogues come before nested
        config, since they tell which folders are plugins rather than packages."""
        path, match = matched
        depth = path.count("/")
        if match.file.catalogue:
            return 1, depth
        if match.root == self.tree.prefix:
            return 0, depth
        return 2, depth

    def give_up(self, path: str, cause: str) -> None:
        """Reports a limit. The surface counts as live, since what is left unread may be."""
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
        is_code = visit.file in (_SCRIPT, _MANIFEST)
        # Exclusions spare what live config leads to, or a change could hide its new hook's script in such a folder.
        in_use = visit.standing == "live" and (visit.via or is_code)
        if not self.listing.may_hold(visit.path):
            return None
        if not in_use and globs.matches(visit.path, self.exclude):
            return None
        real, status = resolve(self.tree, visit.path)
        if status == "file":
            return real
        submodule = self.listing.submodule(real) if real != visit.path and not is_code else None
        if submodule:
            folder, commit = submodule
            surface = _dangling(visit, visit.path, f"it links into the submodule {folder}, which was not read")
            self.builder.add_surface(replace(surface, submodule=commit), visit.path)
            return None
        if status == "folder" or visit.file.only_if_declares:
            return None
        link = visit.path if status == "missing" else real
        target = self.tree.link(link)
        if target is not None:
            surface = _dangling(visit, link, f"it links to {target}, {_BAD_LINKS[status]}")
            if status == "escapes":
                surface = replace(surface, status="escapes")
            self.builder.add_surface(surface, link)
        return None

    def open(self, visit: Visit) -> Document | None:
        real = self.locate(visit)
        if real is None:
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
            real = self.locate(visit)
            if real and real not in self.files:
                self.give_up(real, f"past the limit of {limits.TOTAL_DECLARATIONS:,} declarations in one repository")
            return []
        document = self.open(visit)
        if document is None:
            return []
        onward: list[Visit] = []
        direct = not visit.via and visit.path == document.path
        everyone = list(self.readers_of(visit, visit.pattern, visit.readers))
        count = 0
        for part, site, key in self.sites(visit, document):
            for result in _apply(part, site, key):
                count += 1
                if not self.within_limits(document, count):
                    break
                if isinstance(result, Follow):
                    onward += self.follow(result, visit, site)
                else:
                    everyone += result.readers
                    self.builder.add(replace(result, readers=readers.accepting(result.readers, document)), direct)
        may_hide_some = document.problem and not visit.file.catalogue
        if count or may_hide_some or not visit.file.only_if_declares:
            surface = Surface(document.path, visit.owner, standing=visit.standing, readers=readers.union(everyone))
            self.builder.add_surface(surface, visit.path, document, direct)
        return onward

    def within_limits(self, document: Document, count: int) -> bool:
        self.declared += 1
        if count > limits.DECLARATIONS:
            document.complain(f"more than the limit of {limits.DECLARATIONS:,} declarations in one file", 0)
            return False
        if self.declared > limits.TOTAL_DECLARATIONS:
            document.complain(f"past the limit of {limits.TOTAL_DECLARATIONS:,} declarations in one repository", 0)
            return False
        return True

    def sites(self, visit: Visit, document: Document) -> Iterator[tuple[Part, Site, str]]:
        """Each key of the table that the document may hold, with its part and the site to read it at."""
        top_keys = {str(node.key).partition(".")[0] for node in document.root} | {"", "*"}
        is_malformed = bool(document.root) and not document.root.is_object  # then a part must get to report that
        for part in visit.file.parts:
            for key in alternatives(part.keys):
                # Most keys are not there, and finding their readers takes time.
                if is_malformed or key.partition(".")[0] in top_keys:
                    yield part, self.site(visit, document, part, key), key

    def site(self, visit: Visit, document: Document, part: Part, key: str) -> Site:
        form = f"{visit.pattern}#{key}" if key else visit.pattern
        if visit.via:
            form = f"{visit.via} > {form}"
        readers_of = partial(self.readers_of, visit, documented=part.readers or visit.readers)
        who = readers_of(form)
        inactive = part.ignored
        # Only if it is live: a template's copy is meant for the root of another repository.
        if visit.file.root_only and visit.standing == "live" and visit.root not in ("", self.tree.prefix):
            inactive = "only the one at the repository's root is read"
        if part.unless and document.root[part.unless].value is True:
            regardless = tuple(reader for reader in who if reader.agent in part.ignores_switch)
            if regardless:
                who = regardless
            else:
                inactive = f"`{part.unless}` is true"
        owner = part.owner or visit.owner
        return Site(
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
            inactive=inactive,
            readers=who,
        )

    def readers_of(self, visit: Visit, form: str, documented: Readers) -> Readers:
        who = readers.for_form(form, documented)
        for agent, others in visit.file.hidden_by.items():
            if any(self.is_file(visit.root + other) for other in others.split()):
                who = tuple(reader for reader in who if reader.agent != agent)
        if not visit.condition:
            return who
        return tuple(
            replace(reader, condition=f"{reader.condition}; {visit.condition}", folder=visit.nested) for reader in who
        )

    def exists(self, path: str) -> bool:
        return self.listing.may_hold(path) and resolve(self.tree, path).status != "missing"

    def is_file(self, path: str) -> bool:
        return self.listing.may_hold(path) and resolve(self.tree, path).status not in ("missing", "folder")

    def peek(self, path: str) -> Node:
        """The values of another file, which a declaration depends on."""
        real, status = resolve(self.tree, path)
        document = None
        if status == "file" and self.listing.may_hold(path):
            document = self.documents.open(real, syntax_of(path))
        return (document or Document(path, "")).root

    def follow(self, follow: Follow, origin: Visit, site: Site) -> Iterator[Visit]:
        who = readers.accepting(site.readers, site.document)
        if follow.agents:
            who = tuple(reader for reader in who if reader.agent in follow.agents)
        via = origin.via or site.form
        key = (follow, via, origin.standing, frozenset((reader.agent, reader.trust) for reader in who))
        if key in self.followed or site.inactive:
            return
        self.followed.add(key)
        if follow.plugin:
            self.plugin_roots.add(follow.root)
        patterns = alternatives(follow.file.patterns)
        visit = Visit("", follow.file, patterns[0], follow.root, site.owner, origin.standing, who)
        visit = visit._replace(via=via, only=follow.only, project=origin.project, miscased=origin.miscased)
        if follow.path:
            yield from self.globbed(visit, "", follow.path)
        else:
            for pattern in patterns:
                yield from self.globbed(visit._replace(pattern=pattern), follow.root, pattern)

    def globbed(self, visit: Visit, root: str, pattern: str) -> Iterator[Visit]:
        """The same visit to each path that matches, and to each that does so only where case is ignored."""
        exact = dict.fromkeys(self.listing.glob(root, pattern))
        for path in exact:
            yield visit._replace(path=path)
        for path in self.listing.glob_in_any_case(root, pattern):
            if path not in exact:
                yield visit._replace(path=path, condition=_IGNORING_CASE, miscased=True)

    def completed(self, declarations: list[Declaration]) -> tuple[Declaration, ...]:
        """Adds the code behind each. One whose code is past a limit is left out, and its file is reported."""
        done: dict[int, Declaration] = {}
        unchecked: dict[str, str] = {}
        variables = [declaration for declaration in declarations if declaration.kind == "environment"]
        settings = {(variable.owner, variable.project, variable.name): variable for variable in variables}
        for index in sorted(range(len(declarations)), key=lambda index: _precedence(declarations[index])):
            declaration = declarations[index]
            if not (declaration.commands or declaration.scripts):
                done[index] = self.behind.of_skill(declaration) if declaration.kind == "skill" else declaration
            elif limit := self.scripts.exhausted:
                unchecked[declaration.span.path] = limit
            else:
                done[index] = self.with_code(with_variables(declaration, settings))
        for path, limit in unchecked.items():
            self.give_up(path, limit)
        return tuple(done[index] for index in sorted(done))

    def with_code(self, declaration: Declaration) -> Declaration:
        """Adds what it fetches and runs."""
        open_script = partial(self.open_code, declaration, _SCRIPT)
        open_manifest = partial(self.open_code, declaration, _MANIFEST)
        scripts, entries, compiled = [], list(declaration.package_scripts), []
        for code in self.scripts.run_by(declaration, open_script, open_manifest):
            if isinstance(code, Command):
                entries.append(code)
            elif code.problem:
                self.builder.add_script(code, declaration)
            elif code.text:
                scripts.append(code.whole)
            else:
                compiled.append(code.path)
        packages = declaration.packages
        for command in declaration.commands:
            packages += tuple(pins.packages_of(command, self.peek, self.exists))
        if isinstance(declaration, Hook) and not (scripts or compiled):
            declaration = replace(declaration, missing_script=self.scripts.missing(declaration, self.tree))
        declaration = replace(declaration, packages=packages, scripts=tuple(scripts), package_scripts=tuple(entries))
        return self.behind.of_runner(declaration, compiled)

    def open_code(self, runner: Declaration, file: File, path: str) -> Document | None:
        return self.open(Visit(path, file, "", "", runner.owner, runner.standing, runner.readers))


def _apply(part: Part, site: Site, key: str) -> Iterator[Declaration | Follow]:
    for node in select(site, key):
        yield from part.shape(node, site)


def _dangling(visit: Visit, link: str, problem: str) -> Surface:
    who = readers.for_form(visit.pattern, visit.readers)
    return Surface(link, visit.owner, "dangling", visit.standing, problem=Text(problem, Span(link)), readers=who)


def _with_co_owners(declarations: Sequence[Declaration], surfaces: Sequence[Surface]) -> tuple[Declaration, ...]:
    names_of = {surface.path: (surface.path, *surface.aliases) for surface in surfaces if surface.aliases}
    result = []
    for declaration in declarations:
        if names := names_of.get(declaration.span.path):
            declaration = replace(declaration, co_owners=co_owners(declaration.kind, names))
        result.append(declaration)
    return tuple(result)


def _precedence(declaration: Declaration) -> tuple[bool, int]:
    """The project's own config comes first, in case the rest is past a limit."""
    return not declaration.live, declaration.span.path.count("/")
