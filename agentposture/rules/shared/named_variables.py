"""Codex expands no variables. A server's entry names them instead, in keys of their own, so a fix moves the entry."""

import json
import re

from agentposture import syntax
from agentposture.core.model import Route
from agentposture.syntax import Node


def moved(path: str, text: str, route: Route, name: str, secret: str, variable: str) -> str | None:
    """`text` with a server's variable or header `name` taken from `variable`, or None if that cannot be done."""
    server = syntax.parse(path, text).root.at(route)
    variable_node, header = server["env"][name], server["http_headers"][name]
    value: str | list[str] | dict[str, str]
    if variable_node.string == secret and name == variable:
        old, key, value = variable_node, "env_vars", [name]
    elif name.lower() == "authorization" and header.string == f"Bearer {secret}":
        old, key, value = header, "bearer_token_env_var", variable
    elif header.string == secret:
        old, key, value = header, "env_http_headers", {name: variable}
    else:
        return None

    # The same change is made twice: to the text, and to the data that the text should then stand for.
    expected = server.document.root.plain()
    entry = expected
    for step in route:
        entry = entry[step]
    table = old.route[-2]
    del entry[table][name]
    edits = [(*_extent(old), "")]
    if key == "env_vars" and server[key].is_list:
        entry[key].insert(0, name)
        separator = ", " if server[key].value else ""
        after_bracket = server[key].start + 1
        edits.append((after_bracket, after_bracket, json.dumps(name) + separator))
    else:
        entry[key] = value
        as_toml = json.dumps(value, separators=(", ", " = "))
        edits.append(_line_after(server.first("command", "url"), f"{key} = {as_toml}"))
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]

    # TOML has many ways to write one table. Whichever this was, the result must mean just what was intended.
    result = syntax.parse(path, text)
    if not entry[table] and not result.root.at(route)[table]:  # a table of dotted keys goes with its last one
        del entry[table]
    return text if not result.problem and result.root.plain() == expected else None


def _extent(pair: Node) -> tuple[int, int]:
    """A pair with its line, or with one comma in an inline table. A comment beside it stays."""
    text = pair.document.text
    line_start = text.rfind("\n", 0, pair.key_start) + 1
    before = text[line_start : pair.key_start]
    after = re.compile(r"[ \t]*+(,[ \t]*+)?(\r?\n)?").match(text, pair.end)
    assert after
    if "{" not in before:
        return line_start, after.end()
    if after[1]:
        return pair.key_start, after.end(1)
    return line_start + len(before.rstrip().removesuffix(",")), pair.end


def _line_after(anchor: Node, line: str) -> tuple[int, int, str]:
    """The edit that adds a line below `anchor`, with the same indentation."""
    text = anchor.document.text
    indent = re.compile(r"[ \t]*").match(text, text.rfind("\n", 0, anchor.key_start) + 1)
    rest = re.compile(r"[^\r\n]*").match(text, anchor.end)
    assert indent and rest
    newline = "\r\n" if "\r\n" in text else "\n"
    return rest.end(), rest.end(), newline + indent[0] + line
