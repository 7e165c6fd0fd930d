"""Joins what several visits found in one file, so that each thing is listed once, at its real path."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from agentposture.core.model import Declaration, Standing, Surface
from agentposture.surfaces import readers
from agentposture.surfaces.standing import RANK
from agentposture.syntax import Document


class _SurfaceVisit(NamedTuple):
    surface: Surface
    path: str  # as the agent names it
    document: Document | None
    direct: bool  # it was found under its own name


class InventoryBuilder:
    def __init__(self) -> None:
        self._surfaces: dict[str, list[_SurfaceVisit]] = {}
        self._scripts: set[tuple[str, Standing]] = set()
        # Each comes with whether it was found under its file's own name, rather than through a link or another file.
        self._declarations: dict[tuple[object, ...], list[tuple[Declaration, bool]]] = {}

    def add(self, declaration: Declaration, direct: bool) -> None:
        span = declaration.span
        # Commands that are embedded in one string can share its place.
        words = declaration.commands[0].words[0].value if declaration.commands else ""
        key = (span.path, span.start, declaration.kind, declaration.name, declaration.route, words)
        self._declarations.setdefault(key, []).append((declaration, direct))

    def add_surface(self, surface: Surface, path: str, document: Document | None = None, direct: bool = False) -> None:
        self._surfaces.setdefault(surface.path, []).append(_SurfaceVisit(surface, path, document, direct))

    def add_script(self, script: Document, runner: Declaration) -> None:
        """A script is listed as a surface only if it could not be checked."""
        if (script.path, runner.standing) not in self._scripts:
            self._scripts.add((script.path, runner.standing))
            surface = Surface(script.path, runner.owner, standing=runner.standing, readers=runner.readers)
            self.add_surface(surface, script.path, script)

    def declarations(self) -> Iterator[Declaration]:
        for key in sorted(self._declarations, key=lambda key: key[:2]):
            sightings = sorted(self._declarations[key], key=_sighting_order)
            best, _ = sightings[0]
            if len(sightings) > 1:
                equals = [other for other, _ in sightings if _rank(other) == _rank(best)]
                outermost = min(equals, key=lambda other: (len(other.project), other.miscased))
                everyone = readers.union(reader for other in equals for reader in other.readers)
                best = replace(best, readers=everyone, project=outermost.project, miscased=outermost.miscased)
            yield best

    def surfaces(self) -> tuple[Surface, ...]:
        return tuple(_joined(self._surfaces[path]) for path in sorted(self._surfaces))


def _rank(declaration: Declaration) -> tuple[int, bool]:
    return RANK.index(declaration.standing), bool(declaration.inactive)


def _sighting_order(sighting: tuple[Declaration, bool]) -> tuple[tuple[int, bool], bool]:
    declaration, direct = sighting
    return _rank(declaration), not direct


def _joined(visits: list[_SurfaceVisit]) -> Surface:
    visits.sort(key=lambda visit: (RANK.index(visit.surface.standing), not visit.direct))
    best = visits[0].surface
    aliases = tuple(sorted({visit.path for visit in visits} - {best.path}))
    equals = [visit.surface for visit in visits if visit.surface.standing == best.standing]
    everyone = readers.union(reader for surface in equals for reader in surface.readers)
    documents = [visit.document for visit in visits if visit.document]
    if not documents:
        return replace(best, aliases=aliases, readers=everyone)
    # A file may have been parsed in several syntaxes. The one with the worst problem speaks for it.
    document = min(documents, key=lambda parsed: (not parsed.problem, parsed.inert))
    return replace(
        best,
        status="unreadable" if document.problem else "read",
        text=document.text or max((parsed.text for parsed in documents), key=len),
        aliases=aliases,
        inert=document.inert,
        problem=document.problem or readers.rejection(everyone, document),
        readers=readers.accepting(everyone, document),
    )
