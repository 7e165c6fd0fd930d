"""The plugins, marketplaces and extensions that a step installs for an agent."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentposture.core.model import Source, Text
from agentposture.shell.calls import ShellCall, split_options
from agentposture.surfaces.workflows.launchers import ACTIONS, Launcher
from agentposture.surfaces.workflows.routes import PlacedStep
from agentposture.syntax.excerpts import excerpt

# program -> the words that come before what it installs
_VERBS = {
    "claude": ("plugin marketplace add", "plugin install"),
    "codex": ("plugin marketplace add",),
    "copilot": ("plugin marketplace add", "plugin install"),
    "gemini": ("extensions install",),
    "qwen": ("extensions install",),
}
_VALUED = ("--ref", "--scope", "-s", "--sparse")
_ITEM = re.compile(r"""(?>\$\{\{.*?\}\}|[^\s"',\[\]])++""")  # of a JSON array, or on a line of its own
_COMMIT = re.compile(r"(?:\A|[#@])[0-9a-fA-F]{40}\Z")
_FROM_MARKETPLACE = re.compile(r"([\w.-]+)(?:@([\w.-]+))?")  # `plugin` or `plugin@marketplace`


class Install(NamedTuple):
    agent: str
    written: Text
    source: Source
    enables: str = ""  # the plugin, if it comes from a marketplace


def by_inputs(step: PlacedStep) -> Iterator[Install]:
    for launcher in ACTIONS:
        if step.scope.action == launcher.name:
            for name in launcher.installs.split():
                yield from _listed(step.scope.input(name), launcher)


def _listed(text: Text, launcher: Launcher) -> Iterator[Install]:
    for item in _ITEM.finditer(text.value):
        # The action offers no way to pin one, and its makers' own is trusted no further than the action is.
        own = bool(launcher.own_plugins) and item[0].lower().startswith(launcher.own_plugins) and ".." not in item[0]
        yield _install(launcher.agent, Text(item[0], excerpt(text, *item.span())), pinned=own)


def by_call(call: ShellCall, words: Sequence[Text]) -> Iterator[Install]:
    """`words` has the variables written out where their values are known."""
    for verbs in map(str.split, _VERBS.get(call.program, ())):
        if list(call.arguments[: len(verbs)]) != verbs:
            continue
        before, operands = split_options(call.words[1 + len(verbs) :], _VALUED)
        after, _ = split_options(operands[1:], _VALUED)
        pinned = any(name == "--ref" and _COMMIT.search(word.value) for name, word in before + after)
        if operands:
            yield _install(call.program, words[-len(operands)], pinned)


def _install(agent: str, written: Text, pinned: bool) -> Install:
    location = written.value
    if location.startswith((".", "/")) or "workspace" in location.partition("/")[0].lower():
        return Install(agent, written, Source(location, local=True, pinned=True))
    if plugin := _FROM_MARKETPLACE.fullmatch(location):  # whether it is pinned is a fact about the marketplace
        marketplace = plugin[2] or ""
        source = Source(marketplace or location, local=False, pinned=True, marketplace=marketplace)
        return Install(agent, written, source, enables=plugin[1])
    return Install(agent, written, Source(location, local=False, pinned=pinned or bool(_COMMIT.search(location))))
