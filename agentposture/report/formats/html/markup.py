"""Builds HTML in which a plain string is always text."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from agentposture.report.plain import quotations, visible, visible_lines


class Markup(str):
    """What `tag` built. Any other string is escaped."""


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Markup:
    """`tag("td.count.low", text, data_row=3)`: classes follow the name, and None leaves an attribute out."""
    name, *classes = name.split(".")
    written = ""
    if class_names := " ".join(filter(None, classes)):
        written += _attribute("class", class_names)
    for key, value in attributes.items():
        if value is not None:
            written += _attribute(key.replace("_", "-"), str(value))
    if name in ("meta", "input", "link"):
        return Markup(f"<{name}{written}>")
    return Markup(f"<{name}{written}>{_joined(content)}</{name}>")


def _attribute(name: str, value: str) -> str:
    return f' {name}="{escape(visible(value))}"'


def _joined(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return escape(visible(content), quote=False)
    return "".join(map(_joined, content or ()))


def prose(text: str) -> list[str]:
    return [tag("code", part) if quoted else part for quoted, part in quotations(text)]


def lines(text: str) -> Markup:
    """For a `pre`. Line breaks become entities, so that in a CI log the text cannot start a line with a command."""
    return Markup("&#10;".join(escape(line, quote=False) for line in visible_lines(text)))


def scrollable(label: str, *content: Content) -> Markup:
    """Focusable, so that the arrow keys reach what is too wide for the window."""
    return tag("div.scroll", content, tabindex=0, role="region", aria_label=label)


def folded(title: Content, *content: Content, shown: bool = False) -> Markup:
    return tag("details", tag("summary", title), content, open="" if shown else None)
