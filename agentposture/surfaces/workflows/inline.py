"""JSON config that is written within a workflow or a script, with the positions that it has there."""

import re

from agentposture.core.model import Text
from agentposture.surfaces.workflows.expressions import EXPRESSION
from agentposture.syntax import Document, parse

_STRING_OR_EXPRESSION = re.compile(
    rf'"(?>{EXPRESSION.pattern}|[^"\\]|\\.)*+"?'  # "a ${{ b }}", whatever quotes the expression holds
    rf"|{EXPRESSION.pattern}",
    re.DOTALL,
)


def parsed(text: Text, holder: Document) -> Document:
    """`holder` is the file that the text is in. The result is empty unless the text is an object."""
    span = text.span
    if not text.value.lstrip().startswith("{"):
        return Document(span.path, "")
    meant = parse(span.path, _as_json(text.value), "jsonc")
    first_brace = holder.text.find("{", span.start, span.end)
    last_brace = holder.text.rfind("}", span.start, span.end)
    if 0 <= first_brace < last_brace and holder.path == span.path:
        # Parse it again where it stands, with all that comes before it blanked out.
        blank = re.sub(r"[^\r\n]", " ", holder.text[:first_brace])
        written = parse(span.path, blank + _as_json(holder.text[first_brace : last_brace + 1]), "jsonc")
        if not written.problem and written.root.plain() == meant.root.plain():
            return written
    # Escapes or variables have moved it, so every value points at the whole text.
    placed = Document(holder.path, holder.text)
    placed.root, placed.problem = meant.root, meant.problem
    for node in placed.root.walk():
        if type(node.value) in (int, float):  # a number's text is read from its place
            node.value = node.string
        node.document = placed
        node.start = node.key_start = span.start if holder.path == span.path else 0
        node.end = node.key_end = span.end if holder.path == span.path else 0
    return placed


def _as_json(source: str) -> str:
    """An expression that stands for a value becomes a null of the same length."""

    def value(match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return match[0]
        return "null" + re.sub(r"[^\r\n]", " ", match[0][4:])

    return _STRING_OR_EXPRESSION.sub(value, source)
