"""From a tree to its inventory: find the files that agents read, explore them, and add the code that they run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from agentposture.core.model import SHARED, Command, Declaration, Gap, Hook, Inventory, Surface
from agentposture.repo import Tree, globs, resolve
from agentposture.surfaces import pins, workflows
from agentposture.surfaces.behind import Behind, with_variables
from agentposture.surfaces.explorer import IGNORING_CASE, MANIFEST, SCRIPT, Explorer, Visit
from agentposture.surfaces.imports import Imports
from agentposture.surfaces.patterns import Index, Match
from agentposture.surfaces.scripts import Scripts
from agentposture.surfaces.standing import lowest, standing_of
from agentposture.surfaces.table import alternatives
from agentposture.surfaces.vendors import VENDORS, unknown
from agentposture.syntax import TEMPLATE_WORDS, limits

_INDEX = Index(VENDORS.values())
_OFFERED = {file.patterns for vendor in VENDORS.values() for file in vendor.files if file.catalogue and file.readers}

# The folders of agents that have run in a lab. What the table leaves out of those, no agent was seen to read.
_SURVEYED = {
    pattern.partition("/")[0]
    for vendor in VENDORS.values()
    if vendor.observed
    for file in vendor.files
    for pattern in alternatives(file.patterns)
} - {".agents"}  # which is everyone's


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


class Discovery(Explorer):
    """Chooses the files to explore, and makes an inventory of what they declare. A subclass may `enter` others."""

    def __init__(self, tree: Tree, exclude: Sequence[str], as_installed: bool = False) -> None:
        super().__init__(tree, exclude)
        self.as_installed = as_installed  # a plugin or skill that is on offer counts as live
        imports = Imports(self.is_file, self.peek, self.listing)
        self.scripts = Scripts(self.exists, self.listing, imports)
        self.behind = Behind(tree, self.listing, imports, as_installed)
        self.gaps: list[Gap] = []

    def candidates(self) -> list[str]:
        return list(self.listing.through_links(self.tree.sift(_INDEX.candidates), _INDEX.folder_match))

    def matches(self, paths: Sequence[str]) -> list[tuple[str, Match]]:
        """Each path with each file of the table that it may be, in the order in which to read them."""
        matches = [(path, match) for path in paths for match in _INDEX.matches(path)]
        return sorted(matches, key=self.order)

    def note_broken_folders(self, paths: Sequence[str], matches: Sequence[tuple[str, Match]]) -> None:
        """A link in place of an agent's folder, such as `.claude`, has no files to match if it leads nowhere."""
        matched = {path for path, _ in matches}
        for path in paths:
            if path not in matched and (folder := _INDEX.folder_match(path)):
                self.locate_or_note(self.visit_of(path, folder))

    def enter(self) -> None:
        """Reads each file that agents find by its name, and all that those lead to."""
        paths = self.candidates()
        matches = self.matches(paths)
        self.note_broken_folders(paths, matches)
        for path, match in matches:
            # A plugin's `.mcp.json` has been read as a part of it by now, and is not a package's.
            was_read_with_plugin = path in self.files and self.in_plugin(match.root)
            if match.file.catalogue or not was_read_with_plugin:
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
        return Inventory(tuple(surfaces), declarations, gaps=(*self.gaps, *self.case_collisions(declarations)))

    def case_collisions(self, declarations: Sequence[Declaration]) -> Iterator[Gap]:
        """Where case is ignored, a checkout writes `Hook.sh` and `hook.sh` to one file, and the unread one may win."""
        runners = (declaration for declaration in declarations if declaration.live)
        code = {file.span.path for runner in runners for file in (*runner.scripts, *runner.behind)}
        for path in sorted(code):
            for rival in self.listing.glob_in_any_case(path, ""):
                if rival not in code and self.is_file(rival):
                    risk = f"{rival} was not read, but on macOS and Windows it may replace {path}."
                    yield Gap("letter-case", rival, f"{risk} Rename one of them.", (rival, path))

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

    def visit_of(self, path: str, match: Match) -> Visit:
        nested = match.root.removeprefix(self.tree.prefix)
        standing = standing_of(nested)
        conditions = []
        if nested and not match.file.catalogue:
            conditions.append(f"when working in {nested}")
        if not match.exact:
            conditions.append(IGNORING_CASE)
        if match.template:
            conditions.append("once copied to its real name")
            standing = lowest(standing, "template")
        elif match.file.catalogue and match.file.readers and self.as_installed:
            around = standing_of(_parent(nested))  # its own name, such as `e2e`, says nothing
            standing = "live" if around == "catalogue" else around
        elif match.file.catalogue or self.in_plugin(match.root):
            standing = lowest(standing, "catalogue")
        return Visit(
            path=path,
            file=match.file,
            pattern=match.pattern,
            root=match.root,
            owner=match.owner,
            standing=standing,
            readers=match.file.readers,
            condition="; ".join(conditions),
            nested=nested,
            project=match.root,
            miscased=not match.exact,
        )

    def in_plugin(self, folder: str) -> bool:
        """The folder under test is a project even when it is a plugin too."""
        return not self.plugin_roots.isdisjoint(_folders_down_to(folder, below=self.tree.prefix))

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
        open_script = partial(self.open_code, declaration, SCRIPT)
        open_manifest = partial(self.open_code, declaration, MANIFEST)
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


def _parent(folder: str) -> str:
    """`a/b` for `a/b/c/`."""
    return folder.removesuffix("/").rpartition("/")[0]


def _folders_down_to(folder: str, below: str) -> Iterator[str]:
    """`a/b/` and `a/b/c/`, for `a/b/c/` below `a/`."""
    path = ""
    for name in folder.split("/")[:-1]:
        path += f"{name}/"
        if len(path) > len(below):
            yield path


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
