"""One self-contained page. Its policy lets it load nothing, and run only its own script."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from agentposture import __version__
from agentposture.report import acceptable, cards, contents, describe, overview, summary, tables
from agentposture.report.formats.html.change_cards import changes
from agentposture.report.formats.html.findings import earlier, findings
from agentposture.report.formats.html.grid import drawn, transcripts
from agentposture.report.formats.html.markup import Markup, folded, prose, tag
from agentposture.report.formats.html.picture import picture
from agentposture.report.plain import plural
from agentposture.report.reach import reach
from agentposture.report.repositories import tallies

if TYPE_CHECKING:
    from agentposture.report.formats import Options
    from agentposture.report.schema import Declaration, Document

_MAX_PICTURES = 50
_OPEN_NOTICES = 5
_OPEN_ON_A_CHANGE = ("What changed", "Not examined", "Blast radius")  # the other sections are folded away


class _Section(NamedTuple):
    title: str
    body: list[Markup]

    @property
    def id(self) -> str:
        return self.title.lower().replace(" ", "-")

    def markup(self) -> Markup:
        return tag("section", tag("h2", self.title), self.body, id=self.id)


def write(document: Document, options: Options) -> Iterator[str]:
    style, script = _asset("page.css"), _asset("page.js")
    outcome = summary.outcome(document)
    sections = [_Section(title, body) for title, body in _sections(document) if body]
    if cards.leads(document):
        count = len([section for section in sections if section.title in _OPEN_ON_A_CHANGE])
        in_view, rest = sections[:count], sections[count:]
        fold = folded(cards.unchanged(document), [section.markup() for section in rest])
    else:
        in_view, fold = sections, None
    has_overview = "repositories" not in document and "scope" not in document
    main = tag(
        "main",
        _verdict(document, outcome),
        tag("div.overview", drawn(overview.table(document)) if has_overview else None),
        [section.markup() for section in in_view],
        fold,
        _notices(document),
    )
    footer = tag("footer", f"agentposture {document.get('version', __version__)}", _caveat(document))
    body = tag("body", _header(in_view), main, footer, tag("script", Markup(script)))
    yield "<!doctype html>\n"
    yield tag("html", _head(document, outcome.headline, style, script), body, lang="en")
    yield "\n"


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _head(document: Document, headline: str, style: str, script: str) -> Markup:
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; base-uri 'none'"
    title = " · ".join(part for part in (headline, document.get("repository"), "agentposture") if part)
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),  # or the browser asks a server for one
        tag("style", Markup(style)),
    )


def _header(sections: list[_Section]) -> Markup:
    links = [tag("a", section.title, href=f"#{section.id}") for section in sections]
    bar = tag(
        "div.bar",
        tag("strong", "agentposture"),
        tag("nav", links, aria_label="Sections"),
        tag("button", "Light / dark", type="button", id="theme"),
    )
    return tag("header", bar)


def _verdict(document: Document, outcome: summary.Outcome) -> Markup:
    subject = []
    if name := document.get("repository"):
        subject.append(tag("code", name))
    if base := document.get("base"):
        subject.append(tag("span", "compared with ", tag("code", base)))
    subject += (tag("span.stage", stage) for stage in document.get("stages", []))
    facts = tag("p", " · ".join(outcome.facts))
    return tag(f"div.verdict.{outcome.state}", tag("p.subject", subject), tag("h1", outcome.headline), facts)


def _hash(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _sections(document: Document) -> Iterator[tuple[str, list[Markup]]]:
    """Each title with its content, which may be empty."""
    several = "repositories" in document
    is_on_a_change = cards.leads(document)
    for table in tables.leading(document):
        yield table.title, list(drawn(table))
    if several and "question" not in document:
        yield "Repositories", list(drawn(tables.repositories(document)))
    if is_on_a_change:
        yield "What changed", list(changes(document))
        yield "Not examined", list(drawn(tables.not_examined(document)))
    changes_nothing = is_on_a_change and not document["changes"]
    if not several and not changes_nothing:
        grid = reach(document)
        if grid.rows:
            yield "Blast radius", [picture(grid)]
    yield "Findings", list(earlier(document) if is_on_a_change else findings(document))
    yield "Ignored", list(drawn(tables.excused(document)))
    yield "Reach", list(drawn(tables.reach(document)))
    if several:
        yield "Blast radius", list(_pictures(document))
    for table in tables.following(document):
        yield table.title, list(drawn(table))
    if document.get("trials"):
        yield "Transcripts", [transcripts(document["trials"])]
    yield "Checks", list(drawn(tables.checks(document["checks"])))
    if document["declarations"]:
        title = plural(len(document["declarations"]), "declaration")
        listing = drawn(tables.declarations(document))
        yield "Inventory", [folded(title, listing, shown=summary.is_inventory(document))]


def _pictures(document: Document) -> Iterator[Markup]:
    ranked = tallies(document)
    worst: dict[str, list[Declaration]] = {tally.name: [] for tally in ranked[:_MAX_PICTURES]}
    for declaration in document["declarations"]:
        name = declaration.get("repository", "")
        if name in worst:
            worst[name].append({**declaration, "repository": ""})  # so that paths are shown without that name
    for name, declarations in worst.items():
        checks = [check for check in document["checks"] if check.get("repository") == name]
        table = reach({**document, "declarations": declarations, "checks": checks})
        if table.rows:
            yield folded(tag("code", name), picture(table))
    if len(ranked) > _MAX_PICTURES:
        yield tag("p.quiet", f"These are the {_MAX_PICTURES} repositories with the most findings.")


def _notices(document: Document) -> Iterable[Markup]:
    items = []
    for reason in contents.gaps(document):
        command = acceptable.for_gaps(document, reason)
        to_accept = [" To accept it: ", tag("code.command", command)] if command else None
        items.append(tag("li", tag("strong", "Not examined: "), prose(reason), to_accept))
    items += (tag("li", prose(notice)) for notice in contents.notices(document))
    for surface in contents.unread_files(document):
        problem = surface.get("problem", surface["status"])
        items.append(tag("li", "Not read: ", tag("code", describe.full_path(surface)), ": ", problem))
    if items:
        yield tag("ul.notices", items[:_OPEN_NOTICES])
    if rest := items[_OPEN_NOTICES:]:
        yield folded(f"{len(rest):,} more", tag("ul.notices", rest))


def _caveat(document: Document) -> str | None:
    if "bleed" not in document.get("stages", []):
        return None
    return " · Agents ran headless, as in CI. On a terminal, the same agent may stop at a trust dialog first."
