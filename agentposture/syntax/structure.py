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
    if not (node.is_object or node.is_list):
        return _scalar(node)
    members = {child.key: _changed(child, (*route, child.key), changes) for child in node}
    kept = {key: value for key, value in {**members, **changes.get(route, {})}.items() if value is not REMOVED}
    return kept if node.is_object else list(kept.values())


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
    text = parent.document.text
    commas = {member: _COMMA.match(text, member.end) for member in members}
    kept = [member for member in members if values.get(member.key) is not REMOVED]
    for member in members:
        if values.get(member.key) is REMOVED:
            yield Edit(member.key_start, member.end, "")
        elif member.key in values:
            yield Edit(member.start, member.end, spell(values[member.key], "jsonc"))
        newly_last = kept and member is kept[-1] and not commas[members[-1]]
        if (comma := commas[member]) and (newly_last or values.get(member.key) is REMOVED):
            yield Edit(*comma.span(1), "")
    present = {member.key for member in members}
    added = []
    for key, value in values.items():
        if key not in present and value is not REMOVED:
            label = f"{spell(key, 'jsonc')}: " if parent.is_object else ""
            added.append(label + spell(value, "jsonc"))
    if added:  # at the front, which even a file that is cut short has
        yield Edit(parent.start + 1, parent.start + 1, ", ".join(added) + (", " if kept else ""))


def _dotenv_edits(document: Document, changes: Changes) -> Iterator[Edit]:
    for node in (*document.root, *document.shadowed):
        if (node.key,) in changes:
            value = changes[node.key,]
            line = "" if value is REMOVED else f"{node.key}={spell(value, 'dotenv')}"
            yield Edit(node.key_start, node.end, line)


def _yaml(document: Document, syntax: Syntax, wanted: Any) -> str:
    """Entry by entry, so that loose front matter stays loose. If aliases tie the entries together, all at once."""
    root = document.root
    if root.is_object and wanted.keys() <= root.value.keys():
        edits = []
        for entry in root:
            if wanted.get(entry.key, REMOVED) != _changed(entry, (), {}):
                written = _dump({entry.key: wanted[entry.key]}) if entry.key in wanted else ""
                edits.append(Edit(entry.key_start, entry.end, written))
        text = splice(document.text, edits)
        if (_changed(parse(document.path, text, syntax).root, (), {}) or {}) == wanted:
            return text
    whole = _dump(wanted) + "\n"
    return f"---\n{whole}---\n{document.text[document.body_start :]}" if syntax == "markdown" else whole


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
    return splice(document.text, _json_addition(parent, route[-1], value, first))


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


def _json_addition(parent: Node, key: str | int, value: object, first: bool) -> Iterator[Edit]:
    text = parent.document.text
    label = f"{spell(key, 'jsonc')}: " if parent.is_object else ""
    members = sorted(parent, key=lambda member: member.start)
    if not members and parent.parent is None:
        yield Edit(parent.start + 1, parent.start + 1, _on_new_line(text, "  ", label, value) + _newline(text))
        return
    if not members:
        yield Edit(parent.start + 1, parent.start + 1, label + spell(value, "jsonc"))
        return
    start = members[0].key_start if parent.is_object else members[0].start
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    is_inline = bool(indent.strip())
    added = " " + label + spell(value, "jsonc") if is_inline else _on_new_line(text, indent, label, value)
    if first:
        yield Edit(parent.start + 1, parent.start + 1, f"{added.lstrip()}, " if is_inline else f"{added},")
        return
    end = members[-1].end
    comma = _COMMA.match(text, end)
    # A comment on the last member's line stays with that member.
    after = comma.end() if comma else end
    comment = None if is_inline else _COMMENT.match(text, after)
    remark = comment[0] if comment else ""
    yield Edit(after, after + len(remark), f"{remark}{added}," if comma else f",{remark}{added}")


def _on_new_line(text: str, indent: str, label: str, value: object) -> str:
    step = re.search(r"\n([ \t]+)\S", text)
    lines = f"{label}{json.dumps(value, indent=step[1] if step else 2, ensure_ascii=False)}".split("\n")
    return "".join(f"{_newline(text)}{indent}{line}" for line in lines)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
