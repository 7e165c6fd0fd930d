"""YAML, built from the parser's events, so that nesting and aliases are counted before they cost anything."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import yaml

from agentposture.syntax import limits
from agentposture.syntax.nodes import Document, Malformed, Node, OverLimit, check_nesting, well_formed
from agentposture.syntax.scalars import plain_scalar

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# An anchor or a tag is not part of the value that follows it, which after an anchor needs no space.
_PROPERTIES = r"""(?x)
    (?> (?: &[\w-]*+ | !\S*+ )      # `&anchor` or `!tag`
        (?> \s++ | \#.*+ )*+        # and the space and comments after it
    )*+
"""


def parse(document: Document) -> None:
    source = document.text
    if "recipes/" in document.path:  # a recipe is a template, whose statements are gone before it is parsed
        statements = r"\{%[^%]*+%\}|\{#[^#]*+#\}"  # `{% if x %}` and `{# a comment #}`
        source = re.sub(statements, lambda match: re.sub(r".", " ", match[0]), source)
        source = re.sub(r"(?<=: )\{\{|(?<=- )\{\{", "__", source)  # `key: {{ x }}` would read as an object
    document.root = _read(document, 0, source)
    if source != document.text and any(node.is_list or node.is_object for node in document.shadowed):
        document.complain("the template chooses between several values of one key", document.shadowed[0].key_start)


def read(document: Document, start: int, end: int, *, tabs: bool = False) -> Node:
    """The first YAML document in a stretch of the text. With `tabs`, a tab that indents may stand for two spaces."""
    source = document.text[start:end]
    try:
        return _read(document, start, source)
    except Malformed:
        if not tabs or "\t" not in source:
            raise
    indent = re.compile(r"(?m)^\t++")
    added: list[int] = []
    for run in indent.finditer(source):
        for tab in range(run.start(), run.end()):
            added.append(tab + len(added))  # each earlier tab has grown by one character
    with_spaces = indent.sub(lambda run: "  " * len(run[0]), source)
    return _read(document, start, with_spaces, added)


def _read(document: Document, start: int, source: str, added: Sequence[int] = ()) -> Node:
    """`added` holds the places in `source` of characters that the document does not have."""
    end = start + len(source) - len(added)
    marks = len(source) - len(source.lstrip("\ufeff"))  # the parser skips a byte order mark without counting it

    def offset(index: int) -> int:
        """From the parser's index to the document's."""
        return min(start + marks + index - bisect_left(added, marks + index), end)

    try:
        return _Builder(document, offset, yaml.parse(source[marks:], _LOADER)).build()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # the parser looks ahead, and can reach its own limit first
            check_nesting(limits.NESTING + 1, start)
        index = error.problem_mark.index if error.problem_mark else 0
        raise Malformed(f"invalid YAML: {error.problem}", offset(index)) from None
    except (yaml.YAMLError, ValueError):
        control = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]", source)
        index = control.start() - marks if control else 0
        raise Malformed("invalid YAML: a character is not allowed", offset(index)) from None


class _Builder:
    def __init__(self, document: Document, offset: Callable[[int], int], events: Iterator[Any]) -> None:
        self.document = document
        self.offset = offset
        self.events = events
        self.anchors: dict[str, Node] = {}
        self.copied = 0

    def build(self) -> Node:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                root = self.node(event, 0)
                # Reading past the document's end makes the parser object to text that is left over.
                next(self.events)
                next(self.events)
                return root
        return self.document.node(None, self.offset(0), self.offset(0))

    def node(self, event: Any, depth: int) -> Node:
        start, end = self.offset(event.start_mark.index), self.offset(event.end_mark.index)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Malformed("invalid YAML: an alias names no complete value before it", start)
            return self.copy(self.anchors[event.anchor], depth, start)
        if isinstance(event, yaml.ScalarEvent):
            node = self.scalar(event, start, end, depth)
        else:
            node = self.document.node({} if isinstance(event, yaml.MappingStartEvent) else [], start, end, depth)
            self.fill(node, depth + 1, bool(event.flow_style))
        if event.anchor:
            self.anchors[event.anchor] = node
        if event.anchor or event.tag:
            properties = re.compile(_PROPERTIES).match(self.document.text, start, node.end)
            if properties:
                node.start = properties.end()
        return node

    def scalar(self, event: Any, start: int, end: int, depth: int) -> Node:
        if event.style in ("|", ">"):
            end = start + len(self.document.text[start:end].rstrip())
        is_string = event.style or event.tag  # quoted, a block, or tagged
        value = well_formed(event.value) if is_string else plain_scalar(event.value)
        return self.document.node(value, start, end, depth)

    def fill(self, node: Node, depth: int, flow: bool) -> None:
        """Reads the members of a list or an object. A `flow` one is written in brackets."""
        merges = []  # the objects that `<<: *anchor` brings in
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            if node.is_list:
                child = self.node(event, depth)
                node.append(child)
            else:
                key = self.node(event, depth)
                child = self.node(next(self.events), depth)
                if key.value == "<<":
                    merges += child.as_list
                else:
                    node.put(key.string, child, key.start, key.end)
            node.end = max(node.end, child.end)
        if flow and event.end_mark:
            node.end = max(node.end, self.offset(event.end_mark.index))
        for merged in merges:
            for member in merged.members:
                if member.key not in node.value:
                    node.put(str(member.key), member, member.key_start, member.key_end)

    def copy(self, original: Node, depth: int, alias: int) -> Node:
        """An alias stands for a copy, which keeps the place of the original."""
        self.copied += 1 + (original.end - original.start) // 1000  # a long string counts as many
        if self.copied > limits.ALIAS_VALUES:
            raise OverLimit(f"YAML aliases expand to more than the limit of {limits.ALIAS_VALUES:,} values", alias)
        value = original.value
        if original.is_object:
            value = {}
        elif original.is_list:
            value = []
        node = self.document.node(value, original.start, original.end, depth)
        for member in original:
            if node.is_list:
                node.append(self.copy(member, depth + 1, alias))
            else:
                node.put(str(member.key), self.copy(member, depth + 1, alias), member.key_start, member.key_end)
        return node
