"""Sets, adds and removes whole values in a data file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from agentposture.core.model import Route
from agentposture.syntax import Document, Node, Syntax, parse
from agentposture.syntax.edits import Edit, splice
from agentposture.syntax.spelling import spell

REMOVED: Any = object()
Changes = Mapping[Route, object]  # a route may end in a new key, or in the index after a list's last

_COMMA = re.compile(r"(?>\s++|//[^\r\n]*+|/\*.*?\*/)*+(,)", re.DOTALL)  # after any space and comments
_COMMENT = re.compile(r"[ \t]*//[^\r\n]*")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,17})?")


def restructure(document: Document, syntax: Syntax, changes: Changes) -> str:
    """JSON is edited in place, since a comment or a stray comma decides which agents accept the file.
    Layout decides nothing in TOML and YAML, so there the changed part is written afresh."""
    if not changes or not document.root:
        return document.text
    if syntax == "jsonc":
        return splice(document.text, _json_edits(document, changes))
    if syntax == "dotenv":
        return splice(document.text, _dotenv_edits(document, changes))
    wanted = _changed(document.root, (), _by_parent(changes))
    if syntax == "toml":
        return "".join(f"{spell(key, syntax)} = {spell(value, syntax)}\n" for key, value in wanted.items())
    return _yaml(document, syntax, wanted)


def _by_parent(changes: Changes) -> dict[Route, dict[str | int, object]]:
    grouped: dict[Route, dict[str | int, object]] = defaultdict(dict)
    for route, value in changes.items():
        grouped[route[:-1]][route[-1]] = value
    return grouped


def _changed(node: Node, route: Route, changes: Mapping[Route, Mapping[str | int, object]]) -> Any:
    """The node's plain value, with the changes made. `changes` are grouped by the route to their parent."""
    if not (node.is_object or node.is_list):
        return _scalar(node)
    members = {child.key: _changed(child, (*route, child.key), changes) for child in node}
    members.update(changes.get(route, {}))
    kept = {key: value for key, value in members.items() if value is not REMOVED}
    return kept if node.is_object else list(kept.values())


def _unchanged(node: Node) -> Any:
    return _changed(node, (), {})


def _scalar(node: Node) -> object:
    """Our YAML parser leaves a number as text, which would be written back in quotes."""
    bare = isinstance(node.value, str) and node.end - node.start == len(node.value)
    return yaml.safe_load(node.value) if bare and _NUMBER.fullmatch(node.value) else node.value


def _json_edits(document: Document, changes: Changes) -> Iterator[Edit]:
    shadowed = defaultdict(list)
    for node in document.shadowed:
        shadowed[node.parent].append(node)
    for route, values in _by_parent(changes).items():
        parent = document.root.at(route)
        if parent.is_object or parent.is_list:
            members = sorted([*parent, *shadowed[parent]], key=lambda member: member.start)
            yield from _json_members(parent, members, values)


def _json_members(parent: Node, members: list[Node], values: Mapping[str | int, object]) -> Iterator[Edit]:
    """Replaces, removes and adds the members of one object or list."""
    text = parent.document.text
    commas = {member: _COMMA.match(text, member.end) for member in members}
    kept = [member for member in members if values.get(member.key) is not REMOVED]
    # The member that ends up last loses its comma, unless the file had a trailing comma before.
    loses_comma = kept[-1] if kept and not commas[members[-1]] else None
    for member in members:
        is_removed = values.get(member.key) is REMOVED
        if is_removed:
            yield Edit(member.key_start, member.end, "")
        elif member.key in values:
            yield Edit(member.start, member.end, spell(values[member.key], "jsonc"))
        comma = commas[member]
        if comma and (is_removed or member is loses_comma):
            yield Edit(*comma.span(1), "")

    present = {member.key for member in members}
    added = []
    for key, value in values.items():
        if key not in present and value is not REMOVED:
            added.append(_label(parent, key) + spell(value, "jsonc"))
    if added:
        separator = ", " if kept else ""
        yield _at_front(parent, ", ".join(added) + separator)  # even a file that is cut short has a front


def _label(parent: Node, key: str | int) -> str:
    """What stands before a member's value: `"key": ` in an object, and nothing in a list."""
    return f"{spell(key, 'jsonc')}: " if parent.is_object else ""


def _at_front(parent: Node, text: str) -> Edit:
    """Inserts `text` just after the opening bracket."""
    return Edit(parent.start + 1, parent.start + 1, text)


def _dotenv_edits(document: Document, changes: Changes) -> Iterator[Edit]:
    for node in (*document.root, *document.shadowed):
        route = (node.key,)
        if route in changes:
            value = changes[route]
            line = "" if value is REMOVED else f"{node.key}={spell(value, 'dotenv')}"
            yield Edit(node.key_start, node.end, line)


def _yaml(document: Document, syntax: Syntax, wanted: Any) -> str:
    """Entry by entry, so that loose front matter stays loose. If aliases tie the entries together, all at once."""
    root = document.root
    if root.is_object and wanted.keys() <= root.value.keys():
        edits = []
        for entry in root:
            if wanted.get(entry.key, REMOVED) != _unchanged(entry):
                written = _dump({entry.key: wanted[entry.key]}) if entry.key in wanted else ""
                edits.append(Edit(entry.key_start, entry.end, written))
        text = splice(document.text, edits)
        read_back = _unchanged(parse(document.path, text, syntax).root) or {}
        if read_back == wanted:
            return text
    whole = _dump(wanted) + "\n"
    if syntax == "markdown":
        return f"---\n{whole}---\n{document.text[document.body_start :]}"
    return whole


def _dump(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1 << 30).rstrip("\n")


def amend(document: Document, syntax: Syntax, route: Route, value: object, *, first: bool = False) -> str:
    """Sets or adds one value in a JSON or TOML file that a person keeps, with its comments and layout.

    The value's parent exists. A new member goes last, or in JSON `first`.
    """
    if syntax == "toml":
        return _amended_toml(document.text, route, value)
    parent = document.root.at(route[:-1])
    if present := parent[route[-1]]:
        return splice(document.text, [Edit(present.start, present.end, spell(value, "jsonc"))])
    return splice(document.text, [_json_addition(parent, route[-1], value, first)])


def _amended_toml(text: str, route: Route, value: object) -> str:
    import tomlkit

    root = tomlkit.parse(text)
    parent: Any = root
    for key in route[:-1]:
        parent = parent[key]
    if isinstance(parent, list):
        parent.append(value)
    else:
        parent[route[-1]] = value
    return _with_line_ends_of(text, tomlkit.dumps(root))


def _with_line_ends_of(original: str, text: str) -> str:
    return re.sub(r"\r?\n", "\r\n", text) if "\r\n" in original else text


def _json_addition(parent: Node, key: str | int, value: object, first: bool) -> Edit:
    """Adds a member in the layout of its siblings: on their line, or on a line of its own."""
    text = parent.document.text
    label = _label(parent, key)
    inline = label + spell(value, "jsonc")
    members = sorted(parent, key=lambda member: member.start)
    if not members and parent.parent is None:
        return _at_front(parent, _on_new_line(text, "  ", label, value) + _newline(text))
    if not members:
        return _at_front(parent, inline)

    start = members[0].key_start if parent.is_object else members[0].start
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    is_inline = bool(indent.strip())
    added = f" {inline}" if is_inline else _on_new_line(text, indent, label, value)
    if first:
        return _at_front(parent, f"{added.lstrip()}, " if is_inline else f"{added},")

    trailing_comma = _COMMA.match(text, members[-1].end)
    end = trailing_comma.end() if trailing_comma else members[-1].end
    # A comment on the last member's line stays with that member.
    comment = None if is_inline else _COMMENT.match(text, end)
    remark = comment[0] if comment else ""
    replacement = f"{remark}{added}," if trailing_comma else f",{remark}{added}"
    return Edit(end, end + len(remark), replacement)


def _on_new_line(text: str, indent: str, label: str, value: object) -> str:
    first_indented = re.search(r"\n([ \t]+)\S", text)
    step = first_indented[1] if first_indented else "  "
    lines = (label + json.dumps(value, indent=step, ensure_ascii=False)).split("\n")
    return "".join(f"{_newline(text)}{indent}{line}" for line in lines)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
