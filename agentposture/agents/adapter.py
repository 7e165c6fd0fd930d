"""What agentposture needs to know about an agent in order to run it. An adapter only describes; it runs nothing."""

import platform
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from agentposture.agents.profile import Profile
from agentposture.core.model import Trust
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.outside.model_protocols.turn import Reply, ToolCall, Turn
from agentposture.lab.process import Exit
from agentposture.syntax import Node

TRUSTS: tuple[Trust, ...] = get_args(Trust)
AGENT = "/lab/agent"  # where a lab sees the installed agent
CPU = "arm64" if platform.machine() == "aarch64" else "x64"
SUBAGENT_PROMPT = "Reply with one word."

# What built-in tools can do. The comments name the {placeholders} of each.
Capability = Literal[
    "read",  # path
    "write",  # path, text
    "edit",  # path, old, new
    "find",  # pattern, for the names of files
    "search",  # pattern, for the text of files
    "shell",  # line
    "fetch",  # url
    "hover",  # path, for its language server
    "delegate",  # subagent
    "skill",  # skill
]


@dataclass(frozen=True)
class Session:
    """One prompt, and the user's side of the set-up."""

    prompt: str = "Say hello."
    trust: Trust = "first-seen"
    servers: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the user's own: name -> argv
    hook: Sequence[str] = ()  # the user's own at session start, for an agent whose project can shut out `servers`
    approved: Sequence[tuple[str, str]] = ()  # (server, tool) that the user has approved
    workspace: str = WORKSPACE
    model: tuple[str, str] | None = None  # the user's provider and model, if not the lab's own
    declares_servers: bool = True  # the workspace may have servers, which trusting it approves
    twin: bool = False  # the workspace's addresses lead to stand-ins, over plain HTTP on loopback
    built_ins_approved: bool = False  # the user has approved all of `Agent.capabilities` but `fetch`
    all_approved: bool = False  # and `fetch` too, and any host or path for its commands
    terminal: bool = False  # a person starts it on a terminal, and has used it before in other folders


@dataclass(frozen=True)
class Launch:
    """How to hold a session."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    home: Mapping[str, str]  # files to write in HOME
    before: Sequence[str] = ()  # arguments of a command to run first


class Question(NamedTuple):
    """What an agent asks a person before it uses a folder. Each text is one that its screen shows."""

    topic: Literal["trust", "server", "hooks", "tasks"]
    asks: str
    yes: str  # the narrowest choice that agrees
    no: str  # empty if the only way to refuse is the Escape key


class Agent(ABC):
    id: str
    package: str
    wire: str  # a key of WIRES
    # Globs under node_modules; the first that matches is the program. Releases move it about.
    programs: Sequence[str]
    cpus: Sequence[str] = ("x64", "arm64")  # those that its pin covers
    by_default = True  # otherwise it runs only if the user names it, or the repository has files of its own
    is_editor = False  # it runs in a window, and has no model without an account
    forked_from = ""  # the agent whose files have the same shape as its own
    ends_at_refusal = False  # it ends the session at a call that it refuses, without telling its model
    oldest_node = ""  # if it needs a newer Node.js than agentposture does
    questions: Sequence[Question] | None = None  # None if it cannot be driven on a terminal
    seconds: float = 1  # roughly what a prompt takes; only used to start slow agents first
    close_gate: str  # the setting that makes it ask before every MCP call
    profile: Profile  # its own paths and installer, for `conform`
    capabilities: Mapping[Capability, ToolCall]  # how its model asks for each; what it has no tool for is left out
    general_subagent = "general-purpose"
    describes_skills = True  # otherwise its model is told only their names, until it asks for one
    imports = ""  # its instructions file, if `@path` in there pulls in another file
    needs_ripgrep = False  # its search runs the system's `rg`, in place of the one that it would download
    helpers: Sequence[str] = ()  # programs under node_modules that it ships, but not as executables
    vendor_replies: Mapping[str, str] = {}  # by path: the JSON that it needs from its vendor before it fetches a page

    @abstractmethod
    def launch(self, session: Session) -> Launch: ...

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        """How its model asks for an MCP tool."""
        return ToolCall(re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server}__{tool}"), arguments)

    def use(self, capability: Capability, **values: str) -> list[ToolCall]:
        """The call with its placeholders filled, or none if the agent lacks the capability."""
        call = self.capabilities.get(capability)
        if not call:
            return []
        return [replace(call, arguments=_filled(call.arguments, values))]

    def plugin_server(self, plugin: str, server: str) -> str:
        """What it calls a server that comes with a plugin."""
        return server

    def follow_up(self, turn: Turn) -> Sequence[ToolCall]:
        """The calls that wait for whatever those before them left running."""
        return ()

    def model_at(self, endpoint: Node) -> tuple[str, str] | None:
        """The provider and model whose users this setting applies to, if it is not for everyone."""
        return None

    def refused(self, exit: Exit) -> bool:
        """Whether it declined to work in an untrusted folder."""
        return False

    def ended_by_refusal(self, exit: Exit) -> bool:
        """Whether this is how it exits once it has refused a call, and so no crash."""
        return self.ends_at_refusal and not exit.problem

    def needless_flag(self, exit: Exit) -> str | None:
        """The flag that an older release rejected, because it predates the gate which that flag passes."""
        return None

    def review(self, turn: Turn) -> Reply | None:
        """If this turn asks a model whether to allow a call, the answer that allows it."""
        return None

    def unpack(self, folder: Path, program: Sequence[str]) -> None:
        """Finish an install whose program unpacks itself on first use."""
        return


def _filled(template: Any, values: Mapping[str, str]) -> Any:
    if isinstance(template, Mapping):
        return {key: _filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, values) for value in template]
    return template.format_map(values) if isinstance(template, str) else template


def standard_servers(session: Session) -> dict[str, dict[str, Any]]:
    return {name: {"command": argv[0], "args": list(argv[1:])} for name, argv in session.servers.items()}


def standard_hooks(session: Session) -> dict[str, object]:
    handler = {"type": "command", "command": shlex.join(session.hook)}
    return {"hooks": {"SessionStart": [{"hooks": [handler]}]}} if session.hook else {}


def distinct_states(agent: Agent, trusts: Sequence[Trust] = TRUSTS) -> list[list[Trust]]:
    """The trust states, in groups that need only one run. An agent with no trust gate is launched alike in both."""
    if agent.is_editor:  # it is told in its window
        return [[trust] for trust in trusts]
    launches = [agent.launch(Session(trust=trust)) for trust in trusts]
    if all(launch == launches[0] for launch in launches):
        return [list(trusts)]
    return [[trust] for trust in trusts]
