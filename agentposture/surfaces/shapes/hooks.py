"""Hooks: handlers by event, listed directly or in groups that share a matcher."""

from collections.abc import Iterator
from functools import lru_cache
from typing import get_args

from agentposture.core.model import Declaration, Event, Hook, hyphenated
from agentposture.surfaces.shapes.commands import bare_command, commands_of, outside_folder
from agentposture.surfaces.shapes.values import pairs
from agentposture.surfaces.table import Site
from agentposture.syntax import Node, limits

# Vendors' names for events, in lower case and without separators.
_EVENTS: dict[Event, str] = {
    "session-start": "sessionstart agentspawn taskstart taskresume setup",
    "session-end": "sessionend taskcancel",
    "folder-open": "workspaceopen",
    "prompt": "userpromptsubmit userpromptsubmitted beforesubmitprompt beforeagent preuserprompt promptsubmit",
    "pre-tool": "pretooluse beforetool beforeshellexecution beforemcpexecution beforereadfile beforetabfileread "
    "prereadcode prewritecode preruncommand premcptooluse",
    "post-tool": "posttooluse posttoolusefailure aftertool aftershellexecution aftermcpexecution afterfileedit "
    "aftertabfileedit postreadcode postwritecode postruncommand postmcptooluse",
    "permission": "permissionrequest permissiondenied",
    "stop": "stop stopfailure agentstop afteragent afteragentresponse postcascaderesponse taskcomplete postagentturn",
    "compact": "precompact postcompact precompress",
    "subagent": "subagentstart subagentstop",
    "file-change": "filechanged fileedited filecreated filedeleted filesave postfilesave postfilecreate postfiledelete",
    "worktree-setup": "worktreecreate postsetupworktree",
}
_NEUTRAL = {name: event for event, names in _EVENTS.items() for name in names.split()}


@lru_cache
def neutral_event(name: str) -> Event:
    spelled = hyphenated(name)
    if event := _NEUTRAL.get(spelled.replace("-", "")):
        return event
    return next((event for event in get_args(Event) if event == spelled), "other")


def hooks(node: Node, site: Site) -> Iterator[Declaration]:
    if not site.expect(node, node.is_object, "an object of events"):
        return
    for entries in node:
        event = str(entries.key)
        # Not every key is an event: there are switches, and lists of names to disable.
        known = neutral_event(event) in _EVENTS
        if not (entries.is_list or entries.is_object):
            site.expect(entries, not known, "a list of hooks")
            continue
        for entry in entries.as_list:
            inner = entry["hooks"]
            site.expect(inner, not inner.string, "a list of hooks")
            handlers = (*inner, entry) if inner.is_list else (inner, entry)  # an entry may be a handler itself
            for item in handlers:
                if item.is_object or known:
                    yield from handler(item, event, entry["matcher"].string, site)


def listed_hooks(node: Node, site: Site) -> Iterator[Declaration]:
    """A list of handlers that each name their event."""
    if site.expect(node, node.is_list, "a list of hooks"):
        for entry in node:
            yield from handler(entry, event_of(entry), entry.first("matcher", "match").string, site)


def event_of(entry: Node) -> str:
    return entry.first("event", "type").string[: limits.KEY]


def miscased_hooks(node: Node, site: Site) -> Iterator[Declaration]:
    """Under a key such as `Hooks`, for an agent that matches the names of its settings in any case."""
    if node.key != "hooks" and str(node.key).lower() == "hooks":
        yield from hooks(node, site)


def unwrapped_hooks(root: Node, site: Site) -> Iterator[Declaration]:
    """Events at the top of a file that has no key for them."""
    if not root["hooks"]:
        yield from hooks(root, site)


def handler(node: Node, event: str, matcher: str, site: Site) -> Iterator[Declaration]:
    commands = commands_of(node, site) or bare_command(node, site)
    url, prompt = node["url"], node["prompt"]
    action = url or prompt or node["tool"]
    if not commands and not action:
        return
    yield Hook(
        f"{event}({matcher[: limits.KEY]})" if matcher else event,
        commands=commands,
        event=neutral_event(event),
        vendor_event=event,
        matcher=matcher,
        only_if=node["if"].string[: limits.KEY] if site.owner == "claude" else "",
        delegates=node["type"].string == "agent",
        url=url.text if url.string else None,
        body=prompt.text if prompt.string else None,
        behind=outside_folder(node, site),
        env=pairs(node["env"], site),
        headers=pairs(node["headers"], site),
        **site.origin(node, commands[0].span if commands else action.span),
    )
