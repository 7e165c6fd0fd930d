"""Allow rules and approval switches."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from agentposture.core.model import Declaration, Effect, Permission, PermissionRule
from agentposture.surfaces.shapes.reach import is_everywhere, shell_effect
from agentposture.surfaces.shapes.values import strings
from agentposture.surfaces.table import File, Follow, Part, Readers, Shape, Site, dotted
from agentposture.syntax import Node

if TYPE_CHECKING:
    from agentposture.core.guards import Use

IGNORE = "ignore"  # the tool of a rule that is a line of an ignore file
_SHELLS = ("bash", "powershell", "shell", "exec", "execute", "run_shell_command", "shelltool", "execute_bash")
_WRITERS = ("write", "edit", "multiedit", "write_file", "replace", "fs_write")
_READERS = ("read", "read_file", "fs_read", IGNORE)
_RESTRICTING = (False, "ask", "deny", "prompt", "writes", "default", "plan", "untrusted", "on-request", "read-only")
_FETCHERS = ("webfetch", "web_fetch", "fetch")
_RULE_IN_LINE = r"""[^\s,()\[\]"']++(?:\([^)]*+\)?)?"""  # `Read` or `Bash(git add:*)`


def permission_rule(decision: str, tool: str, pattern: str = "") -> PermissionRule:
    """From a vendor's word for the decision. One that neither allows nor refuses leaves it to the user."""
    if decision == "allow":
        return PermissionRule("allow", tool, pattern)
    return PermissionRule("deny" if decision in ("deny", "reject", "forbidden") else "ask", tool, pattern)


def use_of(tool: str) -> "Use | None":
    """What a vendor's built-in tool does, by its name in a rule."""
    uses: dict[Use, tuple[str, ...]] = {"shell": _SHELLS, "read": _READERS, "write": _WRITERS, "fetch": _FETCHERS}
    return next((use for use, names in uses.items() if tool.lower() in names), None)


def call_in(rule: str) -> tuple[str, str]:
    """The tool and the pattern of `Tool(pattern)`."""
    tool, _, pattern = rule.strip().removesuffix(")").partition("(")
    return tool.strip(), pattern


def tool_effect(rule: str, *, prefix: bool = False) -> Effect:
    """A rule such as `Bash(git status:*)`, `WebFetch` or `mcp__docs`. With `prefix`, commands need no `*`."""
    tool, argument = call_in(rule)
    tool = tool.lower()
    if tool in _SHELLS:
        return shell_effect(argument, prefix=prefix)
    if tool == "*":
        return "shell-allowed"
    if tool in _READERS + _WRITERS and argument.startswith(("//", "~")) and is_everywhere(argument):
        return "broad-access"
    is_unlimited = not argument.removeprefix("domain:").strip("*:/. ")
    if is_unlimited and tool in _WRITERS + _FETCHERS:
        return "broad-allow"
    return "broad-allow" if _is_whole_server(tool, argument) else "narrow"


def _is_whole_server(tool: str, argument: str) -> bool:
    if tool.startswith("mcp__"):  # `mcp__docs` or `mcp__docs__*`
        return tool.removesuffix("__*").count("__") == 1
    if tool.startswith("mcp_"):  # `mcp_docs_*`
        return tool.endswith("_*") and "__" not in tool
    if tool.startswith("@"):  # `@docs` or `@docs/*`
        return "/" not in tool.removesuffix("/*")
    return tool == "mcp" and argument.endswith("*")  # `Mcp(docs:*)`


def rules(
    judge: Callable[[str], Effect], *, named: bool = False, tool: str = "", ignored: Mapping[str, str] | None = None
) -> Shape:
    """A list of allow rules, written as `Tool(pattern)`.

    With `named`, an entry means nothing without its key, such as a pattern for `tool`, so its name includes the key.
    `ignored` has the entries that the vendor does not honour, each with the reason.
    """

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        site.expect(node, not node.is_object, "a list", runs=False)
        if node.is_list:
            for item in node:
                site.expect(item, isinstance(item.value, str), "a list of strings", runs=False)
        for item in strings(node):
            if named:
                name = f"{dotted(node)} = {item.string}"
                rule = PermissionRule("allow", tool, item.string) if tool else None
            else:
                name, rule = item.string, PermissionRule("allow", *call_in(item.string))
            inactive = (ignored or {}).get(item.string, "")
            yield Permission(name, effect=judge(item.string), rule=rule, **site.origin(item, inactive=inactive))

    return shape


def each(effect: Effect) -> Shape:
    """A list whose entries all have the same effect."""
    return rules(lambda _: effect, named=True)


def _name_effect(name: str) -> Effect:
    """`*` and `server:*` are broad."""
    is_whole_server = name.endswith("*") and ":" in name
    return "broad-allow" if is_whole_server or not name.strip("*") else "narrow"


tool_rules = rules(tool_effect)
prefix_tool_rules = rules(lambda rule: tool_effect(rule, prefix=True))
command_prefixes = rules(lambda rule: shell_effect(rule, prefix=True), named=True, tool="shell")
tool_patterns = rules(shell_effect, named=True, tool="shell")
folders = rules(lambda path: "broad-access" if is_everywhere(path) else "narrow", named=True)
names_or_all = rules(_name_effect, named=True)
approved_tools = each("auto-approve")


def restrictions(tool: str = "") -> Shape:
    """A list of `Tool(pattern)` rules, or of one `tool`'s patterns. They deny, unless their key is `ask`."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        key = str(node.key).rpartition(".")[2]
        for item in strings(node):
            call = (tool, item.string) if tool else call_in(item.string)
            rule = PermissionRule("ask" if key == "ask" else "deny", *call)
            yield Permission(f"{key} {item.string}", effect="restricts", rule=rule, **site.origin(item))

    return shape


def ignore_file(name: str, readers: Readers, ignored: str = "") -> File:
    """Paths to keep from an agent, written as in `.gitignore`."""
    return File(name, readers, Part("", _ignored_paths, ignored=ignored), syntax="text")


def _ignored_paths(root: Node, site: Site) -> Iterator[Declaration]:
    for line in re.finditer(r"(?m)^[^\s#](?:[^\r\n]*\S)?", site.document.text):  # neither empty nor a comment
        rule = PermissionRule("allow" if line[0].startswith("!") else "deny", IGNORE, line[0].removeprefix("!"))
        effect: Effect = "narrow" if rule.decision == "allow" else "restricts"
        span = site.document.span(*line.span())
        yield Permission(f"ignore {line[0]}", effect=effect, rule=rule, **site.origin(root, span))


def front_matter_tools(node: Node, site: Site) -> Iterator[Declaration]:
    """Tools that need no approval while a skill is in use: a list, or one line with commas or spaces."""
    text = site.document.text
    for item in strings(node):
        position = item.start
        for written in re.findall(_RULE_IN_LINE, item.string):
            span = item.span
            start = text.find(written, position, min(item.end, position + len(written) + 200))
            if start >= 0:
                position = start + len(written)
                span = site.document.slice(start, position).span
            effect = tool_effect(written)
            if effect == "broad-allow" and written.lower() in _WRITERS:  # editing is what most skills are for
                effect = "narrow"
            rule = PermissionRule("allow", *call_in(written))
            yield Permission(written, effect=effect, rule=rule, **site.origin(item, span))


def switch(effects: Mapping[object, Effect], ignored: Mapping[object, str] | None = None) -> Shape:
    """A setting whose value decides its effect."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        if node.string:
            effect = effects.get(node.value, "restricts" if node.value in _RESTRICTING else "narrow")
            inactive = (ignored or {}).get(node.value, "")
            yield Permission(f"{dotted(node)} = {node.string}", effect=effect, **site.origin(node, inactive=inactive))

    return shape


safeguard = switch({True: "restricts", False: "narrow"})


def approving(shape: Shape, server: Callable[[Node], str]) -> Shape:
    """For permissions that let a server start or act unasked. `server` names it, given the permission's value."""

    def approvals(node: Node, site: Site) -> Iterator[Declaration | Follow]:
        for result in shape(node, site):
            if isinstance(result, Permission) and result.effect != "restricts":
                result = replace(result, approves=server(site.document.root.at(result.route)))
            yield result

    return approvals


def when_on(effect: Effect) -> Shape:
    return switch({True: effect})


trusted_server = approving(when_on("auto-approve"), lambda switch: str(switch.route[-2]))
