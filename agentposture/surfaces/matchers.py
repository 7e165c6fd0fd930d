"""Which calls a hook hears of, by its agent's own rules for events and matchers."""

import re
from fnmatch import fnmatchcase
from string import Template
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core.model import Declaration, Hook, Inconclusive, PermissionRule
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool, Matching
from agentposture.surfaces.shapes.permissions import call_in, use_of
from agentposture.surfaces.vendors import VENDORS

if TYPE_CHECKING:
    from agentposture.core.guards import Use

TOOL_EVENTS = ("pre-tool", "post-tool", "permission", "file-change")
_SECONDS = 0.05  # for one match, since the pattern is the repository's
_LONGEST = 1000


class ToolUse(NamedTuple):
    use: "Use"
    subject: str  # a command line, an absolute path, a URL or `server/tool`
    text: str = ""  # what is written to a file, or asked of a server, if not a sample
    name: str = ""  # the tool to name in place of the agent's own, for one that we have no facts about


class NotUnderstood(Inconclusive):
    """Nobody can tell which calls the matcher selects."""


def protocol_of(runner: Declaration) -> HookProtocol:
    """What its agent gives a hook, and in part any other command that it runs."""
    protocol = VENDORS[runner.owner].hooks
    if protocol.capitalised and isinstance(runner, Hook) and runner.vendor_event[:1].isupper():
        return protocol.capitalised
    return protocol


def tools_for(runner: Declaration, call: ToolUse) -> list[HookTool]:
    """The agent's tools for this call. Empty for a hook whose event does not fire for it."""
    protocol = protocol_of(runner)
    if isinstance(runner, Hook) and protocol.limited.get(runner.vendor_event, call.use) != call.use:
        return []
    server, _, server_tool = call.subject.partition("/")
    tools = []
    for tool in protocol.tools:
        if tool.use == call.use:
            names = [
                Template(name).substitute(server=server, server_tool=server_tool) for name in (tool.name, *tool.aliases)
            ]
            tools.append(tool._replace(name=names[0], aliases=tuple(names[1:])))
    return tools


def heard_as(hook: Hook, call: ToolUse) -> HookTool | None:
    """The tool under whose name the hook hears of this call; None if it does not. Raises NotUnderstood."""
    protocol = protocol_of(hook)
    if not protocol.looks_around and re.search(r"\(\?<?[=!]", hook.matcher):
        return None
    rule = condition_of(hook)
    if rule and not _fits(rule, call):
        return None
    for tool in tools_for(hook, call):
        if hook.vendor_event in protocol.matches_subject:
            if selects(hook.matcher, call.subject, "search"):
                return tool
            continue
        by_alias = any(alias in hook.matcher.split("|") for alias in tool.aliases)
        if by_alias or selects(hook.matcher, tool.name, protocol.matching):
            return tool
    return None


def condition_of(hook: Hook) -> PermissionRule | None:
    """Its `if`, as the rule that would deny the same calls."""
    return PermissionRule("deny", *call_in(hook.only_if)) if hook.only_if else None


def _fits(rule: PermissionRule, call: ToolUse) -> bool:
    if call.use == "tool":
        return fnmatchcase(f"mcp__{call.subject.replace('/', '__')}", f"{rule.tool}*")
    if use_of(rule.tool) != call.use:
        return False
    pattern = rule.pattern.replace("[", "[[]") or "*"
    if call.use == "shell":
        pattern = re.sub(r":\*\Z", " *", pattern)  # `git:*` means `git *`
        commands = (part.strip() for part in re.split("&&|[;|]", call.subject))
        return any(fnmatchcase(line, pattern) or line == pattern.removesuffix(" *") for line in commands)
    if call.use == "fetch":
        return fnmatchcase(call.subject, f"*://{pattern.removeprefix('domain:')}/*")
    relative = re.sub(r"\A[.~]?/+|\*\*/", "", pattern)  # without a leading `./`, `~/` or `/`, and any `**/`
    return fnmatchcase(call.subject, f"*/{relative}")


def selects(matcher: str, name: str, matching: Matching) -> bool:
    if matcher in ("", "*"):
        return True
    if matching == "glob":
        return any(fnmatchcase(name, pattern) for pattern in matcher.split("|"))
    if matching == "names" and re.fullmatch(r"[\w|, -]+", matcher):
        return name in re.split(r" *[|,] *", matcher.strip())
    return _matches(matcher, name, whole=matching == "whole")


def _matches(pattern: str, name: str, whole: bool) -> bool:
    import regex  # unlike `re`, it can be given a time limit

    # A count, as in `a{9999}`, is written out when the pattern is compiled, which no time limit covers.
    if len(pattern) > _LONGEST or re.search(r"\{\d", pattern):
        raise NotUnderstood("its matcher is too large to try")
    match = regex.fullmatch if whole else regex.search
    try:
        return bool(match(pattern, name, timeout=_SECONDS))
    except (regex.error, RecursionError) as error:
        raise NotUnderstood(f"its matcher is no regular expression: {error}") from None
    except TimeoutError:
        raise NotUnderstood("its matcher takes too long to try") from None
