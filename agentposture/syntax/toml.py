"""TOML. tomli decides what is valid and what it means; a scanner of our own finds where each value is written."""

import re
from typing import Any

import tomli

from agentposture.syntax.nodes import Document, Malformed, Node, OverLimit, check_nesting

_TOKEN = r'''(?xs)
    (?> \s++ | \#[^\n]*+ )*+                            # space and comments are skipped
    (   """ (?> [^"\\]++ | \\. | "(?!"") )*+ "{0,5}     # a string of several lines, which may end in quotes
      | \'\'\' (?> [^']++ | '(?!\'\') )*+ '{0,5}        # the same without escapes
      | " (?> [^"\\\n]++ | \\. )*+ "?                   # "a string"
      | ' [^'\n]*+ '?                                   # 'a string'
      | [\w-]++                                         # a bare key
      | .
      | \Z
    )
'''
_BARE_VALUE = r"[^,\]}#\r\n]*+"


def parse(document: Document) -> None:
    try:
        layout = _Scanner(document).scan()  # first, so that the limits protect tomli too
    except OverLimit:
        raise
    except Malformed:
        layout = None  # tomli words the cause better
    try:
        values = tomli.loads(document.text)
    except tomli.TOMLDecodeError as error:
        raise Malformed(f"invalid TOML: {error.msg}", _offset(document.text, error.lineno, error.colno)) from None
    except (ValueError, RecursionError):
        raise Malformed("invalid TOML: a value is too large or too deeply nested", 0) from None
    if layout is None:
        raise Malformed("TOML in a form that is not supported", 0)
    _fill(layout, values)
    document.root = layout


def _offset(text: str, line: int, column: int) -> int:
    """tomli's own offset counts a CRLF as one character."""
    earlier_lines = text.split("\n", line)[: line - 1]
    line_start = sum(len(earlier) + 1 for earlier in earlier_lines)
    return min(len(text), line_start + column - 1)


def _fill(node: Node, value: Any) -> None:
    if isinstance(value, dict | list):
        for child in node:
            _fill(child, value[child.key])  # type: ignore[index]
    else:
        node.value = value


class _Scanner:
    """Builds the tree with its positions, and leaves the scalars empty."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.match = re.compile(_TOKEN).match
        self.token = ""
        self.start = self.end = 0

    def scan(self) -> Node:
        table = root = self.document.node({}, 0, len(self.document.text))
        depth = 0
        self.advance()
        while self.token:
            if self.token == "[":
                table = self.header(root)
                depth = len(table.route)
            else:
                value = self.pair(table, depth)
                table.end = max(table.end, value.end)
        return root

    def advance(self) -> None:
        match = self.match(self.document.text, self.end)
        assert match  # the pattern matches anywhere
        self.token, (self.start, self.end) = match[1], match.span(1)

    def expect(self, token: str) -> int:
        """Steps over the token, and returns where it ends."""
        self.require(self.token == token)
        end = self.end
        self.advance()
        return end

    def require(self, condition: object) -> None:
        if not condition:
            raise Malformed("invalid TOML", self.start)

    def header(self, root: Node) -> Node:
        """The table that `[name]` opens, or that `[[name]]` adds to a list."""
        start = self.start
        self.advance()
        repeated = self.token == "["
        if repeated:
            self.advance()
        parent, key, key_start, key_end = self.dotted_key(root, 0)
        end = self.expect("]")
        if key not in parent.value:
            parent.put(key, self.document.node([] if repeated else {}, start, end), key_start, key_end)
        table = parent[key]
        self.require(table.is_list if repeated else table.is_object)
        if repeated:
            table.append(self.document.node({}, start, self.expect("]")))
            return table[len(table.value) - 1]
        table.start, table.end = start, end
        return table

    def dotted_key(self, table: Node, depth: int) -> tuple[Node, str, int, int]:
        """The table that the key's last part belongs to, that part, and its place."""
        while True:
            key, start, end = self.key(), self.start, self.end
            self.advance()
            if self.token != ".":
                return table, key, start, end
            self.advance()
            depth += 1
            check_nesting(depth, start)
            if key not in table.value:
                table.put(key, self.document.node({}, start, end), start, end)
            table = table[key]
            if table.is_list and table.value:
                table = table.value[-1]
            self.require(table.is_object)

    def key(self) -> str:
        self.require(self.token)
        if self.token[0] not in "\"'":
            return self.token
        try:
            return str(tomli.loads(f"key = {self.token}")["key"])
        except tomli.TOMLDecodeError:
            raise Malformed("invalid TOML", self.start) from None

    def pair(self, table: Node, depth: int) -> Node:
        parent, key, start, end = self.dotted_key(table, depth)
        self.expect("=")
        if parent is not table:  # the key is dotted
            depth += len(parent.route)
        value = self.value(depth + 1)
        parent.put(key, value, start, end)
        return value

    def value(self, depth: int) -> Node:
        self.require(self.token)
        node = self.document.node(None, self.start, self.end, depth)
        if closer := {"[": "]", "{": "}"}.get(self.token):
            node.value = [] if closer == "]" else {}
            self.advance()
            while self.token != closer:
                if node.is_list:
                    node.append(self.value(depth + 1))
                else:
                    self.pair(node, depth)
                if self.token != closer:
                    self.expect(",")
            node.end = self.end
        elif self.token[0] not in "\"'":  # a number, a date or a boolean
            bare = re.compile(_BARE_VALUE).match(self.document.text, self.start)
            written = bare[0] if bare else ""
            self.require(written)
            node.end = self.end = self.start + len(written.rstrip())
        self.advance()
        return node
