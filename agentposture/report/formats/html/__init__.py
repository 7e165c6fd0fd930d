"""One self-contained page. Its policy lets it load nothing, and run only its own script."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import TYPE_CHECKING

from agentposture import __version__
from agentposture.report import acceptable, cards, overview, summary, tables
from agentposture.report.formats.html.change_cards import changes
from agentposture.report.formats.html.findings import earlier, findings
from agentposture.report.formats.html.grid import drawn, transcripts
from agentposture.report.formats.html.markup import Markup, folded, prose, tag
from agentposture.report.formats.html.picture import picture
from agentposture.report.plain import plural
from agentposture.report.reach import reach
from agentposture.report.repositories import tallies

if TYPE_CHECKING:
    from agentposture.report import Options
    from agentposture.report.schema import Declaration, Document

_MAX_PICTURES = 50


def write(document: Document, options: Options) -> Iterator[str]:
    style, script = (files(__name__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; base-uri 'none'"
    state, headline, facts = summary.outcome(document)
    name = document.get("repository", "")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", " · ".join(filter(None, (headline, name, "agentposture")))),
        tag("link", rel="icon", href="data:,"),  # or the browser asks a server for one
        tag("style", Markup(style)),
    )
    sections = [(title, title.lower().replace(" ", "-"), body) for title, body in _sections(document) if body]
    shown = [tag("section", tag("h2", title), body, id=id) for title, id, body in sections]
    if cards.leads(document):  # the change and its picture stay open
        ahead = len([title for title, _, _ in sections if title in ("What changed", "Not examined", "Blast radius")])
        sections, shown = sections[:ahead], [*shown[:ahead], folded(cards.unchanged(document), shown[ahead:])]
    bar = tag(
        "div.bar",
        tag("strong", "agentposture"),
        tag("nav", (tag("a", title, href=f"#{id}") for title, id, _ in sections), aria_label="Sections"),
        tag("button", "Light / dark", type="button", id="theme"),
    )
    subject = [tag("code", name) if name else None]
    if base := document.get("base"):
        subject.append(tag("span", "compared with ", tag("code", base)))
    subject += (tag("span.stage", stage) for stage in document.get("stages", []))
    verdict = tag(f"div.verdict.{state}", tag("p.subject", subject), tag("h1", headline), tag("p", " · ".join(facts)))
    opening = None if "repositories" in document or "scope" in document else drawn(overview.table(document))
    main = tag("main", verdict, tag("div.overview", opening), shown, _notices(document))
    footer = tag("footer", f"agentposture {document.get('version', __version__)}", _caveat(document))
    yield "<!doctype html>\n"
    yield tag("html", head, tag("body", tag("header", bar), main, footer, tag("script", Markup(script))), lang="en")
    yield "\n"


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _sections(document: Document) -> Iterator[tuple[str, list[Markup]]]:
    several = "repositories" in document
    table = None if several else reach(document)
    yield from ((opening.title, list(drawn(opening))) for opening in tables.leading(document))
    if several and "question" not in document:
        yield "Repositories", list(drawn(tables.repositories(document)))
    if leads := cards.leads(document):
        yield "What changed", list(changes(document))
        yield "Not examined", list(drawn(tables.not_examined(document)))
    if table and table.rows and not (leads and not document["changes"]):
        yield "Blast radius", [picture(table)]
    yield "Findings", list(earlier(document) if leads else findings(document))
    yield "Ignored", list(drawn(tables.excused(document)))
    yield "Reach", list(drawn(tables.reach(document)))
    if several:
        yield "Blast radius", list(_pictures(document))
    yield from ((further.title, list(drawn(further))) for further in tables.following(document))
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
        if (name := declaration.get("repository", "")) in worst:
            worst[name].append({**declaration, "repository": ""})
    for name, declarations in worst.items():
        checks = [check for check in document["checks"] if check.get("repository") == name]
        table = reach({**document, "declarations": declarations, "checks": checks})
        if table.rows:
            yield folded(tag("code", name), picture(table))
    if len(ranked) > _MAX_PICTURES:
        yield tag("p.quiet", f"These are the {_MAX_PICTURES} repositories with the most findings.")


def _notices(document: Document) -> Iterable[Markup]:
    items = []
    for reason in summary.gaps(document):
        command = acceptable.for_gaps(document, reason)
        to_accept = [" To accept it: ", tag("code.command", command)] if command else None
        items.append(tag("li", tag("strong", "Not examined: "), prose(reason), to_accept))
    items += (tag("li", prose(notice)) for notice in summary.notices(document))
    items += (
        tag("li", "Not read: ", tag("code", summary.full_path(file)), ": ", file.get("problem", file["status"]))
        for file in summary.unread_files(document)
    )
    if items:
        yield tag("ul.notices", items[:5])
    if items[5:]:
        yield folded(f"{len(items) - 5:,} more", tag("ul.notices", items[5:]))


def _caveat(document: Document) -> str | None:
    if "bleed" not in document.get("stages", []):
        return None
    return " · Agents ran headless, as in CI. On a terminal, the same agent may stop at a trust dialog first."
