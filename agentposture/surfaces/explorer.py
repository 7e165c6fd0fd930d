"""Reads a file by its entry in the table, and follows where its declarations lead."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agentposture.core.model import SHARED, Declaration, Span, Standing, Surface, Text
from agentposture.repo import Tree, globs, resolve
from agentposture.surfaces import readers
from agentposture.surfaces.builder import InventoryBuilder
from agentposture.surfaces.listing import Listing
from agentposture.surfaces.reading import DocumentCache, unreadable
from agentposture.surfaces.select import select
from agentposture.surfaces.table import File, Follow, Part, Readers, Site, alternatives
from agentposture.surfaces.vendors import VENDORS
from agentposture.syntax import Document, Node, limits, syntax_of

IGNORING_CASE = "on a file system that ignores case"
# For reading what a command runs. They are in no vendor's table.
SCRIPT = File("", (), syntax="text")
MANIFEST = File("", (), syntax="jsonc")
_BAD_LINKS = {"escapes": "outside the repository", "missing": "which is not there", "loop": "in a loop"}


class Visit(NamedTuple):
    """One way in which agents come to read a path."""

    path: str
    file: File  # its entry in the table
    pattern: str  # the one of that entry's patterns that led here
    root: str  # the project's or plugin's folder: empty, or ending in a slash
    owner: str
    standing: Standing
    readers: Readers
    condition: str = ""
    nested: str = ""  # the package that the condition names
    via: str = ""  # the form of the declaration that first led here
    only: str = ""  # the one entry that is wanted from the file
    project: str = ""  # the root of the first visit
    miscased: bool = False  # the path matches only where case is ignored


class Explorer:
    """Collects surfaces and declarations in its `builder`, within the limits for one repository."""

    def __init__(self, tree: Tree, exclude: Sequence[str]) -> None:
        self.tree = tree
        self.exclude = exclude  # the policy's patterns
        self.listing = Listing(tree)
        self.documents = DocumentCache(tree)
        self.builder = InventoryBuilder()
        self.followed: set[tuple[object, ...]] = set()  # so that files which name each other are not read for ever
        self.plugin_roots: set[str] = set()  # the folders that some declaration named as a plugin's
        self.files: set[str] = set()  # the real paths of those that were opened
        self.too_many_files = False  # that limit has been reported
        self.declared = 0  # how many declarations were counted so far

    def explore(self, first: Visit) -> None:
        pending = deque([first])
        while pending:
            pending += self.read(pending.popleft())

    def locate_or_note(self, visit: Visit) -> str | None:
        """The real file behind a visit. A link that leads nowhere, or out of the repository, is noted instead."""
        is_code = visit.file in (SCRIPT, MANIFEST)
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
        real = self.locate_or_note(visit)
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
            real = self.locate_or_note(visit)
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
            document=document,
            root=visit.root,
            only=visit.only,
            off=VENDORS[owner].off,
            repository=self,
            readers_of=readers_of,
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
        visit = Visit(
            path="",  # `globbed` fills it in
            file=follow.file,
            pattern=patterns[0],
            root=follow.root,
            owner=site.owner,
            standing=origin.standing,
            readers=who,
            via=via,
            only=follow.only,
            project=origin.project,
            miscased=origin.miscased,
        )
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
                yield visit._replace(path=path, condition=IGNORING_CASE, miscased=True)

    def give_up(self, path: str, cause: str) -> None:
        """Reports a limit. The surface counts as live, since what is left unread may be."""
        self.builder.add_surface(Surface(path, SHARED), path, unreadable(path, cause))

    def open_code(self, runner: Declaration, file: File, path: str) -> Document | None:
        visit = Visit(
            path, file, pattern="", root="", owner=runner.owner, standing=runner.standing, readers=runner.readers
        )
        return self.open(visit)


def _apply(part: Part, site: Site, key: str) -> Iterator[Declaration | Follow]:
    for node in select(site, key):
        yield from part.shape(node, site)


def _dangling(visit: Visit, link: str, problem: str) -> Surface:
    who = readers.for_form(visit.pattern, visit.readers)
    return Surface(link, visit.owner, "dangling", visit.standing, problem=Text(problem, Span(link)), readers=who)
