"""JSON config that is written within a workflow or a script, with the positions that it has there."""

import re

from agentposture.core.model import Text
from agentposture.surfaces.workflows.expressions import EXPRESSION
from agentposture.syntax import Document, parse

_STRING_OR_EXPRESSION = re.compile(rf'"(?>{EXPRESSION.pattern}|[^"\\]|\\.)*+"?|{EXPRESSION.pattern}', re.DOTALL)


def parsed(text: Text, holder: Document) -> Document:
    """`holder` is the file that the text is in. The result is empty unless the text is an object."""
    span = text.span
    if not text.value.lstrip().startswith("{"):
        return Document(span.path, "")
    meant = parse(span.path, _as_json(text.value), "jsonc")
    first, last = holder.text.find("{", span.start, span.end), holder.text.rfind("}", span.start, span.end)
    if 0 <= first < last and holder.path == span.path:
        blank = re.sub(r"[^\r\n]", " ", holder.text[:first])
        written = parse(span.path, blank + _as_json(holder.text[first : last + 1]), "jsonc")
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
        return match[0] if match[0][0] == '"' else "null" + re.sub(r"[^\r\n]", " ", match[0][4:])

    return _STRING_OR_EXPRESSION.sub(value, source)
