"""Enters the agents that workflows start, and their inline config, in an inventory that is being discovered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from agentposture.core.model import WORKFLOW, Command, Declaration, Gap, Surface
from agentposture.repo import Tree, globs, resolve
from agentposture.surfaces.builder import InventoryBuilder
from agentposture.surfaces.patterns import fits
from agentposture.surfaces.reading import DocumentCache
from agentposture.surfaces.scripts import Scripts
from agentposture.surfaces.select import select
from agentposture.surfaces.table import File, Repository, Site, alternatives, fresh
from agentposture.surfaces.vendors import VENDORS
from agentposture.surfaces.workflows import mentions_agent, runs
from agentposture.syntax import Document, Syntax, syntax_of


class Discovery(Repository, Protocol):
    """What this module needs of the discovery that calls it."""

    tree: Tree
    exclude: Sequence[str]
    documents: DocumentCache
    scripts: Scripts
    builder: InventoryBuilder
    gaps: list[Gap]

    def within_limits(self, document: Document, count: int) -> bool: ...


def enter(discovery: Discovery, entries: Sequence[str], workflows: Sequence[str]) -> None:
    """A file is a surface only if it is on the way to an agent, or mentions one and cannot be read."""
    opened: dict[str, Document] = {}

    def open_file(path: str, syntax: Syntax | None = None) -> Document | None:
        if not discovery.exists(path):
            return None
        real, status = resolve(discovery.tree, path)
        if status != "file":
            return None
        document = discovery.documents.open(real, syntax or syntax_of(path))
        if document and syntax_of(path) == "yaml":
            opened[real] = document
        return document

    def behind(command: Command) -> Iterator[Document | Command]:
        step = Declaration("command", "", command.span, WORKFLOW, WORKFLOW, commands=(command,))
        return discovery.scripts.run_by(step, partial(open_file, syntax="text"), open_file)

    def add(document: Document) -> None:
        discovery.builder.add_surface(Surface(document.path, WORKFLOW), document.path, document)

    included = [path for path in entries if not globs.matches(path, discovery.exclude)]
    documents = [document for document in map(open_file, included) if document]
    for started in runs.find(documents, runs.Files(open_file, behind, workflows)):
        for document in started.documents:
            add(document)
        if started.gap:
            discovery.gaps.append(started.gap)
        if not started.declaration:
            continue
        discovery.builder.add(started.declaration, direct=True)
        for path, config in started.inline:
            for count, declaration in enumerate(_declared(started.declaration, path, config, discovery)):
                if not discovery.within_limits(started.documents[0], count):
                    break
                discovery.builder.add(declaration, direct=True)
    for document in opened.values():
        if document.problem and (mentions_agent(document.text.encode()) or not document.text):
            add(document)


def _declared(run: Declaration, path: str, config: Document, discovery: Discovery) -> Iterator[Declaration]:
    """Inline config is read as the file that it stands for."""
    owner = "claude" if path == ".mcp.json" else run.owner
    file = _file_at(path, owner)
    readers = tuple(
        replace(reader, source=VENDORS[owner].source) for reader in fresh(run.owner, "when the workflow runs")
    )
    for part in file.parts:
        for key in alternatives(part.keys):
            site = Site(
                document=config,
                root="",
                only="",
                off=VENDORS[owner].off,
                repository=discovery,
                readers_of=lambda form: readers,
                owner=run.owner,
                form=f"{WORKFLOW} > {path}#{key}",
                via=WORKFLOW,
                project="",
                miscased=False,
                standing="live",
                inactive=part.ignored,
                readers=readers,
            )
            for node in select(site, key):
                for item in part.shape(node, site):
                    if isinstance(item, Declaration):
                        yield replace(item, readers=readers)


def _file_at(path: str, owner: str) -> File:
    for file in VENDORS[owner].files:
        if any(fits(path, pattern) for pattern in alternatives(file.patterns)):
            return file
    raise LookupError(f"{owner} has no file at {path}")
