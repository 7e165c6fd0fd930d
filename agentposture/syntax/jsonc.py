"""JSON, with the comments and trailing commas that some agents accept."""

import json
import re

from agentposture.syntax.nodes import Document, Malformed, Node, well_formed

_TOKEN = r"""(?xs)[ \t\r\n]*+(?:
    (?P<string>"(?>[^"\\\n]++|\\.)*+")
  | (?P<mark>[][{}:,])
  | (?P<scalar> true | false | null
      | -? (?:0|[1-9][0-9]*+) (?:\.[0-9]++)? (?:[eE][-+]?[0-9]++)?      # -12.5e3
    )
  | (?P<comment>//[^\r\n]*+|/\*.*?\*/)
  | (?P<end>\Z)
  | (?P<other>.)
)"""
_WORDS = {"true": True, "false": False, "null": None}
_LONGEST_INTEGER = 4000  # Python refuses to convert much longer ones


def parse(document: Document) -> None:
    _Parser(document).parse()


class _Parser:
    """Reads on after a missing comma, as editors do. Any other error ends the parse."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.tokens = re.finditer(_TOKEN, document.text)
        self.kind = self.token = ""
        self.start = self.end = 0

    def parse(self) -> None:
        self.advance()
        if self.kind == "end":  # an empty file declares nothing
            return
        self.document.root = self.begin(0)
        self.finish(self.document.root, 0)
        if self.kind != "end":
            raise self.unexpected("the end of the file")

    def advance(self) -> None:
        for match in self.tokens:
            self.kind = kind = match.lastgroup or ""
            self.start, self.end = match.span(kind)
            self.token = match[kind]
            if kind != "comment":
                return
            self.document.quirks.setdefault("a comment", self.start)

    def begin(self, depth: int) -> Node:
        """The node that starts here. It joins the tree before its members do, so an error loses nothing before it."""
        value: object
        if self.kind == "string":
            value = self.string()
        elif self.kind == "scalar":
            value = _scalar(self.token)
        elif self.token in ("{", "["):
            value = {} if self.token == "{" else []
        else:
            raise self.unexpected("a value")
        return self.document.node(value, self.start, self.end, depth)

    def finish(self, node: Node, depth: int) -> None:
        """Reads to the end of the node that `begin` returned, with all its members."""
        closer = {"{": "}", "[": "]"}.get(self.token)
        self.advance()
        if closer is None:
            return
        while self.token != closer:
            child = self.member(node, depth + 1)
            self.finish(child, depth + 1)
            if self.token == ",":
                comma = self.start
                self.advance()
                if self.token == closer:
                    self.document.quirks.setdefault("a trailing comma", comma)
            elif self.token != closer:
                self.document.fail(self.unexpected(f"a comma or {closer}"))
        node.end = self.end
        self.advance()

    def member(self, parent: Node, depth: int) -> Node:
        if parent.is_list:
            child = self.begin(depth)
            parent.append(child)
            return child
        if self.kind != "string":
            raise self.unexpected("a key in double quotes")
        key, start, end = self.string(), self.start, self.end
        self.advance()
        if self.token != ":":
            raise self.unexpected("a colon")
        self.advance()
        child = self.begin(depth)
        parent.put(key, child, start, end)
        return child

    def string(self) -> str:
        if "\\" not in self.token and self.token.isprintable():
            return self.token[1:-1]
        try:
            return well_formed(json.loads(self.token))
        except json.JSONDecodeError as error:
            cause = "a control character" if "control" in error.msg else "an invalid escape"
            self.document.fail(Malformed(f"invalid JSON: {cause} in a string", self.start + error.pos))
            return self.token[1:-1]

    def unexpected(self, wanted: str) -> Malformed:
        if self.kind == "end":
            met = "the end of the file"
        elif self.token == '"':
            met = "a string that is not closed"
        elif self.document.text.startswith(("<<<<<<<", "=======", ">>>>>>>"), self.start):
            met = "a merge conflict marker"
        else:
            met = {"string": "a string", "scalar": "a value"}.get(self.kind) or ascii(self.token)
        return Malformed(f"invalid JSON: expected {wanted}, found {met}", self.start)


def _scalar(token: str) -> object:
    if token in _WORDS:
        return _WORDS[token]
    if token.lstrip("-").isdigit() and len(token) < _LONGEST_INTEGER:
        return int(token)
    return float(token)
