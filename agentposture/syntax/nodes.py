"""The tree that every syntax is parsed into: values that know where they are written."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from agentposture.core.model import Route, Span, Text
from agentposture.syntax import limits

# What one agent accepts and another rejects the whole file for.
Quirk = Literal[
    "a comment", "a matcher that is an object", "a trailing comma", "a byte order mark", "UTF-16", "a syntax error"
]


class Malformed(Exception):
    """Ends a parse. What was read before it is kept."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


class OverLimit(Malformed):
    """The file may be valid, and agents may load it, but it is more than we read."""


class Document:
    """A parsed file. Parsing never raises: `problem` says what is wrong, and `root` holds what could be read."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.root = Node(self, None, 0, 0)
        self.problem: Text | None = None
        self.inert = False  # the only problem is a value of the wrong type, in a key that runs nothing
        self.quirks: dict[Quirk, int] = {}  # where each first occurs
        self.shadowed: list[Node] = []  # values that a later duplicate key replaces
        self.body_start = 0  # where the text after any front matter begins
        self.values = 0  # how many nodes it has

    def node(self, value: Any, start: int, end: int, depth: int = 0) -> "Node":
        """A new node, counted against the limits."""
        self.values += 1
        if self.values > limits.VALUES:
            raise OverLimit(f"more than the limit of {limits.VALUES:,} values in one file", start)
        check_nesting(depth, start)
        return Node(self, value, start, end)

    def complain(self, cause: str, offset: int, inert: bool = False) -> None:
        """The first problem is kept, unless it is inert and this one is not."""
        if self.problem is None or (self.inert and not inert):
            self.inert = inert
            self.problem = Text(cause, self.span(offset, min(offset + 1, len(self.text))))

    def fail(self, error: Malformed) -> None:
        if not isinstance(error, OverLimit):
            self.quirks.setdefault("a syntax error", error.offset)
        self.complain(str(error), error.offset)

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        line, end_line = bisect_right(starts, start), bisect_right(starts, end)
        column = start - starts[line - 1] + 1
        end_column = end - starts[end_line - 1] + 1
        return Span(self.path, line, column, end_line, end_column, start, end)

    def slice(self, start: int, end: int) -> Text:
        return Text(self.text[start:end], self.span(start, end))

    @cached_property
    def whole(self) -> Text:
        # Counted, not indexed: most Markdown files and scripts need no other span.
        end_line = self.text.count(self._newline) + 1
        end_column = len(self.text) - self.text.rfind(self._newline)
        return Text(self.text, Span(self.path, end_line=end_line, end_column=end_column, end=len(self.text)))

    @cached_property
    def _newline(self) -> str:
        return "\n" if "\n" in self.text else "\r"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(self._newline, self.text))]


def check_nesting(depth: int, offset: int) -> None:
    if depth > limits.NESTING:
        raise OverLimit(f"nested deeper than the limit of {limits.NESTING} levels", offset)


class Node:
    """A value: a dict or list of nodes, or a scalar. Looking up what is not there gives a node that is false."""

    __slots__ = ("document", "end", "key", "key_end", "key_start", "parent", "start", "value")

    def __init__(self, document: Document, value: Any, start: int, end: int) -> None:
        self.document = document
        self.value = value
        self.start = self.key_start = start
        self.end = self.key_end = end
        self.parent: Node | None = None
        self.key: str | int = ""

    def put(self, key: str, child: "Node", key_start: int, key_end: int) -> None:
        """The last of duplicate keys wins, as it does in the agents' own parsers."""
        if len(key) > limits.KEY:
            raise OverLimit(f"a key is longer than the limit of {limits.KEY:,} characters", key_start)
        if key == "__proto__":  # no one reading fits all: it could bring in a hook, or seem to switch one off
            self.document.complain("some agents inherit the keys under `__proto__`, and others do not", key_start)
        if key in self.value:
            self.document.shadowed.append(self.value[key])
        child.parent, child.key, child.key_start, child.key_end = self, key, key_start, key_end
        self.value[key] = child

    def append(self, child: "Node") -> None:
        child.parent, child.key = self, len(self.value)
        self.value.append(child)

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str | int) -> "Node":
        node: Node | None = None
        if isinstance(self.value, dict):
            node = self.value.get(key)
        elif isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            node = self.value[key]
        return Node(self.document, None, self.start, self.start) if node is None else node

    def __iter__(self) -> Iterator["Node"]:
        """The members of an object or a list."""
        if isinstance(self.value, dict):
            return iter(self.value.values())
        return iter(self.value if isinstance(self.value, list) else ())

    @property
    def members(self) -> list["Node"]:
        """Those of an object. Anything else has none."""
        return list(self) if self.is_object else []

    @property
    def as_list(self) -> list["Node"]:
        """The items of a list, or the one value that stands in for a list."""
        return list(self) if self.is_list else [self]

    def at(self, route: Route) -> "Node":
        node = self
        for key in route:
            node = node[key]
        return node

    def first(self, *keys: str) -> "Node":
        """The value of the first of `keys` that is set."""
        for key in keys:
            if node := self[key]:
                return node
        return self[keys[0]]

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self:
            yield from child.walk()

    @property
    def is_object(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    @property
    def route(self) -> Route:
        return () if self.parent is None else (*self.parent.route, self.key)

    @property
    def span(self) -> Span:
        return self.document.span(self.start, self.end)

    @property
    def key_span(self) -> Span:
        return self.document.span(self.key_start, self.key_end)

    @property
    def string(self) -> str:
        """A scalar as text, and anything else as nothing."""
        if isinstance(self.value, bool):
            return str(self.value).lower()
        if self.value is None or isinstance(self.value, dict | list):
            return ""
        return self.value if isinstance(self.value, str) else self.document.text[self.start : self.end]

    @property
    def text(self) -> Text:
        is_block = self.document.text.startswith(("|", ">"), self.start)
        return Text(self.string, self.span, self._block_lines() if is_block else ())

    def _block_lines(self) -> tuple[tuple[int, Span], ...]:
        """For each line of a YAML block: its offset in the value, and where it is written.

        YAML changes only the space around a line, so the line's own text can be searched for in the value.
        """
        value, offset, placed = self.string, 0, []
        stripped_lines = re.compile(r"\S(?:[^\r\n]*\S)?").finditer(self.document.text, self.start, self.end)
        for line in islice(stripped_lines, 1, limits.BLOCK_LINES):  # the first is the header, such as `|`
            offset = value.find(line[0], offset)
            if offset < 0:
                return ()
            placed.append((offset, self.document.span(*line.span())))
            offset += len(line[0])
        return tuple(placed)

    def plain(self) -> Any:
        """The value without its positions."""
        if self.is_object:
            return {child.key: child.plain() for child in self}
        return [child.plain() for child in self] if self.is_list else self.value


def well_formed(string: str) -> str:
    """An escape can name half of a surrogate pair, which no output could encode."""
    return string if string.isascii() else string.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
