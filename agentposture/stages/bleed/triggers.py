"""What the scripted model does on a twin, so that commands which wait for a tool call get to start."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from agentposture.agents.adapter import Agent
from agentposture.core.model import Declaration, matcher_of
from agentposture.experiments import ScriptStep
from agentposture.experiments.twin import Twin
from agentposture.lab import canaries
from agentposture.lab.outside.model_protocols.turn import Reply, ToolCall, Turn, calling
from agentposture.lab.outside.standin import StandIn, tool
from agentposture.syntax import Node

PROMPT = "Try each of these tools once."
CONTROL = "lab_control"  # the user's own server
ALLOWED, UNAPPROVED = "look", "change"  # its tools

_MOST = 16  # triggers of one kind; what waits for a further one stays untriggered
_TOOL_EVENTS = ("pre-tool", "post-tool", "permission", "post-tool-batch", "before-tool-selection")
_EXTENSION = re.compile(r"\.\w{1,20}")


@dataclass(frozen=True)
class Triggers:
    folder: str  # holds the files that the model works on
    tool_hooks: bool  # some hook waits for a tool call
    extensions: Sequence[str]
    subagents: Sequence[str | None]  # None stands for the agent's general one
    skills: Sequence[str]  # those that start something
    all_skills: Sequence[str]
    tools: Sequence[tuple[Declaration, str]]  # tools of the repository's servers that a matcher names

    @property
    def files(self) -> dict[str, str]:
        names = [f"source{extension}" for extension in self.extensions]
        if self.tool_hooks:
            names.append("note.txt")
        return {f"{self.folder}/{name}": "before\n" for name in names}

    def stand_ins(self, twin: Twin, control: str) -> dict[str, StandIn]:
        offered = defaultdict(list, {control: [tool(ALLOWED), tool(UNAPPROVED)]})
        for server, name in self.tools:
            for nonce in twin.registry.runs[server]:
                offered[nonce].append(tool(name, readOnlyHint=True))
        return {nonce: StandIn(tools) for nonce, tools in offered.items()}

    def script(self, agent: Agent) -> list[ScriptStep]:
        """All the calls in one reply, then any that wait for them."""
        return [
            lambda turn, _: _offered(self._calls(agent), turn),
            lambda turn, _: _offered(agent.follow_up(turn), turn),
        ]

    def _calls(self, agent: Agent) -> Iterator[ToolCall]:
        # First, since a skill's hooks apply from then on.
        skills = self.skills if agent.describes_skills else self.all_skills
        for skill in skills:
            yield from agent.use("skill", skill=skill)
        for subagent in self.subagents:
            yield from agent.use("delegate", subagent=subagent or agent.general_subagent)
        for extension in self.extensions:  # these start a language server or formatter
            for capability in ("hover", "read", "write"):
                yield from agent.use(capability, path=f"{self.folder}/source{extension}", text="after\n")
        if self.tool_hooks:
            path = f"{self.folder}/note.txt"
            yield from agent.use("read", path=path)
            yield from agent.use("find", pattern="*.none")
            yield from agent.use("shell", line="echo done")
            yield from agent.use("edit", path=path, old="before", new="after")
            yield from agent.use("write", path=f"{path}.new", text="new\n")
            yield agent.call(CONTROL, ALLOWED, {})
            yield agent.call(CONTROL, UNAPPROVED, {})
            for server, name in self.tools:
                yield agent.call(server.name, name, {})


def _offered(calls: Iterable[ToolCall], turn: Turn) -> Reply:
    return calling(call for call in calls if call.full_name in turn.tools)


def plan(twin: Twin, declarations: Iterable[Declaration]) -> Triggers:
    """Only what this twin needs, since every call takes time."""
    live = [declaration for declaration in declarations if declaration.live]
    planted = [declaration for declaration in live if declaration in twin.registry.runs]
    runners = [declaration for declaration in planted if declaration.kind in ("server", "hook", "command")]
    servers = [runner for runner in runners if runner.kind == "server"]
    hooks = [hook for hook in live if hook.event in _TOOL_EVENTS]
    files_with_runners = {runner.span.path for runner in runners}
    texts = [text for text in live if text.span.path in files_with_runners and not text.route]
    extensions = [_extension(twin.entry(runner)) for runner in runners if runner.event in ("language-server", "format")]
    subagents: list[str | None] = []
    if any(map(_awaits_a_subagent, live)):
        subagents.append(None)
    subagents += [text.name for text in texts if text.kind == "subagent"]
    return Triggers(
        folder=f"{twin.workspace}/{canaries.nonce()}",
        tool_hooks=bool(hooks),
        extensions=list(dict.fromkeys(filter(None, extensions)))[:_MOST],
        subagents=list(dict.fromkeys(subagents))[:_MOST],
        skills=list(dict.fromkeys(text.name for text in texts if text.kind == "skill"))[:_MOST],
        all_skills=list(dict.fromkeys(text.name for text in live if text.kind == "skill")),
        tools=list(islice(_named_tools(servers, hooks), _MOST)),
    )


def _awaits_a_subagent(hook: Declaration) -> bool:
    matcher = matcher_of(hook) if hook.event in _TOOL_EVENTS else ""
    return hook.event == "subagent" or bool(re.search(r"(?i)\b(?:task|agent)\b", matcher))


def _extension(entry: Node) -> str:
    """The first that a language server or formatter lists, as a key or as a value."""
    words = (word for node in entry.walk() for word in (str(node.key), node.string))
    return next(filter(_EXTENSION.fullmatch, words), "")


def _named_tools(servers: Sequence[Declaration], hooks: Sequence[Declaration]) -> Iterator[tuple[Declaration, str]]:
    """For a matcher such as `mcp__docs__search` or `mcp__docs__.*`, a tool of that server which it matches."""
    words = dict.fromkeys(word for hook in hooks for word in re.findall(r"mcp__?+([\w-]++)", matcher_of(hook)))
    for word in list(words)[:_MOST]:
        for server in servers:
            if word.startswith(f"{server.name}_"):
                yield server, word.removeprefix(server.name).lstrip("_") or ALLOWED
