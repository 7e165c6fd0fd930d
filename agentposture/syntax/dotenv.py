"""`.env` files, as the dotenv libraries read them: a line that sets nothing is skipped."""

import re

from agentposture.syntax.nodes import Document, Node

# `export KEY="value" # comment`, or `KEY: value`
_ASSIGNMENT = r"""(?xs)
    (?<![^\r\n\u2028\u2029]) (?>[^\S\r\n\u2028\u2029]|\ufeff)*+     # the start of a line, and its indent
    (?: export [\s\ufeff]++ )?
    (?P<key> [\w.-]++ )
    (?: [\s\ufeff]*+ = | : (?:\r\n|[\s\ufeff]) )
    (?: [\s\ufeff]*+ (?P<quoted> "(?>[^"\\]++|\\.)*+" | '[^']*+' | `[^`]*+` )
        (?= (?>[^\S\r\n]|\ufeff)*+ (?:[#\r\n]|\Z) )                 # with at most a comment after it
      | (?>[^\S\r\n]|\ufeff)*+ (?P<bare> [^#\r\n]*+ )
    )
"""


def parse(document: Document) -> None:
    """Node's library lets a value start on a later line. The others read that line by itself, so both are kept."""
    text, assignment = document.text, re.compile(_ASSIGNMENT)
    root = document.root = document.node({}, 0, len(text))
    position = 0
    end_of_values = 0
    while match := assignment.search(text, position):
        value = _value(match, document)
        is_inside_a_value = match.start() < end_of_values
        if not is_inside_a_value or match["key"] not in root.value:
            root.put(match["key"], value, *match.span("key"))
        before_value = text[match.end("key") : value.start]
        starts_on_later_line = "\n" in before_value or "\r" in before_value
        position = match.end("key") if starts_on_later_line else match.end()
        end_of_values = max(end_of_values, match.end())


def _value(match: re.Match[str], document: Document) -> Node:
    if written := match["quoted"]:
        value = written[1:-1]
        if written.startswith('"'):
            value = value.replace("\\n", "\n").replace("\\r", "\r")
        return document.node(value, *match.span("quoted"))
    value = match["bare"].rstrip()
    return document.node(value, match.start("bare"), match.start("bare") + len(value))
