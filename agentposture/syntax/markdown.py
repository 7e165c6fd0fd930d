"""Markdown and its front matter. Agents accept front matter that is not valid YAML, so this does too."""

import re
from collections.abc import Iterator

from agentposture.core.model import Text
from agentposture.syntax.nodes import Document, Malformed, Node, OverLimit
from agentposture.syntax.scalars import plain_scalar

_BLANK = r"(?>[^\S\r\n]|\ufeff)*+"
_OPENING = rf"[\s\ufeff]*+---{_BLANK}(\w*+){_BLANK}(?:\r\n?|\n)"  # `---`, or with a language: `---yaml`
_CLOSING = r"(?<=[\r\n])---[ \t]*+(?:\r\n?|\n|\Z)"
_PROGRAMS = ("js", "javascript", "coffee", "coffeescript", "cson")  # as the language of front matter
_ACTING = r"(?i)hooks|mcp.?servers|.*tools|permission.*|shell"  # keys that start or allow something
_UNREAD_COMMAND = r"""(?xims)
    ^ [\s{,?"']{0,80}+ (hooks|mcp.?servers) ["'\s]{0,9} :       # `hooks:`
    .{0,4000}? \b (?:command|url|bash) ["']? \s? :              # and soon after, `command:`
"""
_MENTION_OR_CODE = r"""(?xm)
      ^ [ \t]*+ ``` (?> [^`]++ | `(?!``) )*+ `*+        # a block of code
    | ` [^`\n]*+ `                                      # code within a line
    | (?<!\S) @ ( (?> [^\s\\`] | \\[ ] )++ )            # @docs/my\ notes.md
"""
_INLINE_COMMAND = r"""(?x)
      (?<!\S) !` ( [^`]++ ) `                           # !`git status`
    | ```! \s*+ ( (?> [^`]++ | `(?!``) )++ )            # a block opened with ```!
"""
_KEY = r"""(?<![^\r\n])["']?(\w[\w.-]*+)["']?[ \t]*+:[ \t]*+"""  # `name: `, at the start of a line
# Most front matter is only `key: words`, `key: "words"` and a wrapped description, and needs no YAML parser.
# Loading one for a single skill adds 18% to the instructions of a small scan.
_WORDS = r"\w(?>[^\r\n#]|(?<=\S)\#)*+"  # up to a comment: `C# code`, but not ` # remark`
_WRAPPED = rf"""
    description: (?: \ ++ {_WORDS} | \ ++ >- | \ *+ )   # `description: words`, `description: >-` or `description:`
    (?> \r?\n \ ++ {_WORDS} )++                         # and indented lines
"""
_PLAIN = rf"""(?x)
    (?>
        (?: {_WRAPPED}
          | \w[\w-]*+ : \ ++ (?: {_WORDS} | "[^"\\\r\n]*+" \ *+ )       # `key: words` or `key: "words"`
        )?                                                              # or an empty line
        (?: \r\n? | \n )
    )*+
"""


def parse(document: Document) -> None:
    """Claude Code 2.1 ends front matter at the first `---`, wherever that stands. Others wait for a line of its own."""
    text = document.text
    opening = re.match(_OPENING, text) if "---" in text else None
    if not opening:
        return
    start = opening.end()
    first_dashes = text.find("---", start)
    if first_dashes < 0:
        return
    language = opening[1].lower()
    if language in _PROGRAMS:
        document.complain("its front matter is a program", opening.start(1))
    if language not in ("", "yaml", "yml", "json"):
        return

    closing = re.compile(_CLOSING).search(text, start)
    if not closing:
        document.body_start = first_dashes + len("---")
        document.root = _read(document, start, first_dashes)
        return
    document.body_start = closing.end()
    document.root = _read(document, start, closing.start())
    if closing.start() == start:
        _read_past_empty(document, closing.end())
    elif first_dashes < closing.start():
        _prefer_the_shorter(document, start, first_dashes)


def _read_past_empty(document: Document, start: int) -> None:
    """Qwen Code 0.24 does not take front matter to be empty, and reads on to the next `---`."""
    closing = re.compile(_CLOSING).search(document.text, start)
    if not closing:
        return
    longer = _read(document, start, closing.start())
    if _differing(longer, document.root):
        document.root, document.body_start = longer, closing.end()


def _prefer_the_shorter(document: Document, start: int, end: int) -> None:
    """Ends the front matter at `end` instead, if it then starts or allows something that it otherwise does not."""
    longer, shadowed = document.root, document.shadowed
    document.shadowed = []
    shorter = _read(document, start, end)
    if not _differing(shorter, longer):
        document.shadowed = shadowed
        return
    document.root, document.body_start = shorter, end + 3
    for node in _differing(longer, shorter):
        document.complain(f"agents disagree on whether this `---` ends the front matter, and so on `{node.key}`", end)


def _differing(reading: Node, other: Node) -> list[Node]:
    """The entries of `reading` that start or allow something, and that `other` reads differently."""
    acting = (node for node in reading if node.value and re.fullmatch(_ACTING, str(node.key)))
    return [node for node in acting if node.plain() != other[node.key].plain()]


def _read(document: Document, start: int, end: int) -> Node:
    if re.compile(_PLAIN).fullmatch(document.text, start, end):
        return _read_by_key(document, start, end, plain=True)
    return _yaml(document, start, end) or _read_by_key(document, start, end, plain=False)


def _yaml(document: Document, start: int, end: int) -> Node | None:
    from agentposture.syntax import yaml

    try:
        node = yaml.read(document, start, end, tabs=True)
    except OverLimit:
        raise
    except Malformed:
        return None
    return node if node.is_object else None


def _read_by_key(document: Document, start: int, end: int, plain: bool) -> Node:
    """Each top-level key on its own, so that `description: Use when: x` does not hide the hooks below it."""
    keys = re.compile(_KEY).finditer(document.text, start, end)
    root, key = document.node({}, start, end), next(keys, None)
    _require_inert(document, start, key.start() if key else end)
    while key:
        following = next(keys, None)
        stop = following.start() if following else end
        strict = None if plain else _yaml(document, key.start(), stop)
        if strict and key[1] in strict.value:
            node = strict[key[1]]
            for child in strict.members:  # such as `? key`, which `_KEY` skips
                if child is not node:
                    root.put(str(child.key), child, child.key_start, child.key_end)
        else:
            _require_inert(document, key.start(), stop)
            node = _loose_value(document, key.end(), stop)
        root.put(key[1], node, *key.span(1))
        key = following
    return root


def _loose_value(document: Document, start: int, end: int) -> Node:
    """All that follows a key, as one scalar."""
    rest = document.text[start:end]
    written = rest.strip()
    if written:
        start = end - len(rest.lstrip())
    is_quoted = len(written) > 1 and written[0] == written[-1] and written[0] in "\"'"
    value = written[1:-1] if is_quoted else plain_scalar(_unwrapped(written))
    return document.node(value, start, start + len(written))


def _require_inert(document: Document, start: int, end: int) -> None:
    """An agent's parser may make sense of a stretch that ours cannot."""
    stretch = document.text[start:end]
    if "hooks" not in stretch and "ervers" not in stretch:  # `mcpServers` or `mcp_servers`
        return
    if match := re.search(_UNREAD_COMMAND, stretch):
        document.complain(f"`{match[1]}` in its front matter is not valid YAML", start + match.start(1))


def _unwrapped(written: str) -> str:
    """A value that is wrapped over several lines, as one line."""
    first, *others = (line.strip(" \t\r") for line in written.split("\n"))
    if not others:
        return written
    return " ".join(others if first == ">-" else (first, *others))


def _earliest_text(document: Document) -> int:
    """For Claude Code, the text starts at the second `---`."""
    if not document.body_start:
        return 0
    after_first = document.text.find("---") + 3
    return document.text.find("---", after_first) + 3


def inline_commands(document: Document) -> Iterator[Text]:
    """Commands that run when a skill is used: !`command`, or a fenced block opened with ```!."""
    if "!`" in document.text or "```!" in document.text:
        for match in re.compile(_INLINE_COMMAND).finditer(document.text, _earliest_text(document)):
            group = match.lastindex or 0
            yield document.slice(match.start(group), match.start(group) + len(match[group].rstrip()))


def mentions(document: Document) -> Iterator[Text]:
    """The paths of `@path` imports. Those in code are not imports."""
    if "@" in document.text:
        for match in re.compile(_MENTION_OR_CODE).finditer(document.text, _earliest_text(document)):
            path = (match[1] or "").rstrip(".,;:!?)")
            if path:
                yield document.slice(match.start(1), match.start(1) + len(path))
