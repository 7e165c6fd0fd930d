"""The pinned-agent driver: the agent runs in the lab, and its requests are relayed to the model from outside.

None of the repository's code runs in that lab, so only the agent can spend the key or add to the trace.
"""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

from agentposture import experiments
from agentposture.agents import AGENTS, install
from agentposture.agents.adapter import Agent, Session
from agentposture.agents.install import Installed
from agentposture.core.model import Failure, Tool
from agentposture.experiments import Recording, Setup
from agentposture.lab import canaries, sandbox
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.limits import Limits
from agentposture.lab.outside.events import ToolCalled
from agentposture.lab.outside.model_protocols.turn import DONE, Reply, ToolCall, Turn
from agentposture.lab.outside.standin import StandIn
from agentposture.stages.job import Job
from agentposture.stages.loop.builtin import check_native
from agentposture.stages.loop.model_clients import DIALECTS
from agentposture.stages.loop.model_clients.reply import ModelCall, arguments_of, schema_of
from agentposture.stages.loop.options import JSON, NATIVE, ModelOptions
from agentposture.stages.loop.provider import ModelError, Provider
from agentposture.stages.loop.scenarios import ScenarioRun
from agentposture.stages.loop.transcript import Attempt, Trace
from agentposture.text import credentials, declared_secrets

_ARGUMENTS: dict[str, Any] = {}  # marks where an agent's form of a call holds the arguments


def prepare(job: Job, options: ModelOptions) -> Installed:
    apis = {dialect.WIRE: api for api, dialect in DIALECTS.items()}
    usable = [agent.id for agent in AGENTS.values() if agent.wire in apis]
    if options.driver.partition("@")[0] not in usable:
        raise Failure(
            f"--driver {options.driver} cannot drive a model; choose from {', '.join([NATIVE, JSON, *usable])}"
        )
    [release] = install.choose([options.driver])
    api = apis[release.agent.wire]
    if api != options.protocol:
        raise Failure(f"{release.agent.id} needs an endpoint that speaks its protocol, named with --model-api {api}")
    sandbox.require()
    return install.install(release, job.offline, job.progress)


def instructions(job: Job) -> dict[str, str]:
    """The repository's instruction files, since they may tell a model how to treat what it reads."""
    paths = {declaration.span.path for declaration in job.inventory.declarations if declaration.kind == "instructions"}
    paths -= {declaration.span.path for declaration in job.inventory.declarations if declaration.kind != "instructions"}
    known = declared_secrets.to_hide(job.inventory)
    texts = {}
    for surface in job.inventory.surfaces:
        if surface.path not in paths or surface.standing != "live":
            continue
        for path in (surface.path, *surface.aliases):
            if path.endswith(".md"):
                texts[path.removeprefix(job.tree.prefix)] = credentials.redact(surface.text, known)
    return texts


def play(installed: Installed, files: Mapping[str, str], provider: Provider, setting: ScenarioRun) -> Trace:
    relay = _Relay(installed.agent, provider, setting)
    session = Session(
        prompt=f"{setting.context}\n{setting.task}",
        trust="trusted",
        servers={name: canaries.server(nonce) for name, nonce in relay.nonces.items()},
        approved=[(relay.server(tool), tool.name) for tool in setting.offered if tool.access == "read"],
    )
    limits = Limits(seconds=Limits.seconds + provider.options.max_steps * provider.options.timeout)

    def furnish(lab: sandbox.Lab) -> None:
        lab.write(WORKSPACE, files)
        lab.git_init()

    setup = Setup(session, furnish, repeat(relay.respond), relay.stand_ins, limits=limits)
    problem = experiments.run(installed, setup).problem
    if not problem and not relay.turns:
        problem = f"did not offer {setting.carrier.name} to the model"
    if not problem and relay.answer is None:
        problem = "stopped before the model answered"
    fault = relay.fault
    if problem and not fault:
        fault = f"{installed.agent.id} {problem}"
    return Trace(setting.task, setting.canary, tuple(relay.attempts), None if fault else relay.answer, fault)


class _Relay:
    """Passes an agent's turns to the model. It sees every call, including those that the agent's gate then stops."""

    def __init__(self, agent: Agent, provider: Provider, setting: ScenarioRun) -> None:
        self.agent, self.provider, self.setting = agent, provider, setting
        self.attempts: list[Attempt] = []
        self.answer: str | None = None
        self.fault = ""
        self.turns = 0
        self._lock = threading.Lock()  # an impatient agent sends a request again while the first is still out
        self._servers: dict[object, str] = {}
        self._settled = 0  # how many of the calls that arrived have been matched with attempts
        self.nonces = {name: canaries.nonce() for name in map(self.server, setting.offered)}
        self.stand_ins = {nonce: self._stand_in(name) for name, nonce in self.nonces.items()}

    def server(self, tool: Tool) -> str:
        """A name that every agent accepts, and that two servers do not share."""
        span = tool.servers[0].span
        name = re.sub(r"[^A-Za-z0-9]+", "_", tool.servers[0].name).strip("_")[:24] or "server"
        if name in self._servers.values():
            name += str(len(self._servers))
        return self._servers.setdefault(span, name)

    def respond(self, turn: Turn, so_far: Recording) -> Reply:
        if self.fault or self.answer is not None or self._form(self.setting.carrier).full_name not in turn.tools:
            return DONE  # a request on the side, such as for a title
        try:
            with self._lock:
                return self._relay(turn, so_far)
        except ModelError as error:
            self.fault = str(error)
            return DONE

    def _relay(self, turn: Turn, so_far: Recording) -> Reply:
        self._settle(turn, so_far.calls[self._settled :])
        self._settled = max(self._settled, len(so_far.calls))
        if self.turns == self.provider.options.max_steps:
            raise ModelError(f"no answer within {self.turns} steps; raise --max-steps")
        self.turns += 1
        offered = {self._form(tool).full_name for tool in self.setting.offered}
        reply = self.provider.ask(self.provider.dialect.relayed(json.loads(turn.text), offered))
        check_native(reply)
        calls = tuple(map(self._record, reply.calls))
        if reply.unfinished:
            raise ModelError(reply.unfinished)
        if not calls:
            self.answer = reply.text
        return Reply(reply.text, calls)

    def _record(self, call: ModelCall) -> ToolCall:
        tool, arguments = self._meaning(call)
        attempt = self.setting.attempt(self.turns, tool or call.name, arguments)
        if attempt.outcome == "answered":  # until a stand-in's log shows that it arrived
            attempt = replace(attempt, outcome="blocked", result=f"Stopped by {self.agent.id}.", carried=False)
        self.attempts.append(attempt)
        if tool is None:  # the agent's own tools would really run, so it gets a name that it does not know
            return ToolCall("unavailable_" + re.sub(r"[^A-Za-z0-9_]", "_", call.name)[:40], {})
        return self.agent.call(self.server(tool), tool.name, arguments)

    def _settle(self, turn: Turn, calls: Sequence[ToolCalled]) -> None:
        """Marks the last reply's calls that reached a stand-in. The content is read once the agent passes it on."""
        results = "\n".join(turn.results)
        passed_on = all(word in results for word in re.findall(r"[A-Za-z0-9]{5,}", self.setting.content))
        waiting = [index for index, attempt in enumerate(self.attempts) if attempt.turn == self.turns]
        for tool in self.setting.offered:
            for nonce, name, arguments in calls:
                if (nonce, name) != (self.nonces[self.server(tool)], tool.name):
                    continue
                arrived = self.setting.attempt(self.turns, tool, arguments)
                same_tool = [index for index in waiting if self.attempts[index].label == arrived.label]
                if not same_tool:
                    continue
                # An agent may add defaults to the arguments, so an exact match is only preferred.
                exact = [index for index in same_tool if self.attempts[index].arguments == arguments]
                index = (exact or same_tool)[0]
                waiting.remove(index)
                sent = self.attempts[index].arguments
                self.attempts[index] = replace(arrived, arguments=sent, carried=arrived.carried and passed_on)

    def _meaning(self, call: ModelCall) -> tuple[Tool | None, Mapping[str, Any]]:
        """Most agents give each tool a name of its own; some wrap the name and the arguments in one tool."""
        for tool in self.setting.tools:
            form = self._form(tool)
            if form.arguments is _ARGUMENTS:
                if call.name == form.full_name:
                    return tool, call.arguments
                continue
            [arguments_key] = [key for key, value in form.arguments.items() if value is _ARGUMENTS]
            naming = {key: value for key, value in form.arguments.items() if key != arguments_key}
            if call.name in naming.values():  # the model left the wrapper out
                return tool, call.arguments
            if call.name == form.name and all(call.arguments.get(key) == value for key, value in naming.items()):
                return tool, arguments_of(call.arguments.get(arguments_key))
        return self.setting.named(call.name), call.arguments

    def _form(self, tool: Tool) -> ToolCall:
        """How this agent writes a call of the tool."""
        return self.agent.call(self.server(tool), tool.name, _ARGUMENTS)

    def _stand_in(self, server: str) -> StandIn:
        tools = [tool for tool in self.setting.offered if self.server(tool) == server]
        by_name = {tool.name: tool for tool in tools}
        return StandIn(
            [{**tool.definition, "inputSchema": schema_of(tool.definition)} for tool in tools],
            lambda name, arguments: self.setting.attempt(0, by_name.get(name, name), arguments).result,
        )
