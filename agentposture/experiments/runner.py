"""The one way to run an agent: describe a Setup, and get a Recording."""

import re
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from agentposture.agents import vscode
from agentposture.agents.adapter import Agent, Launch, Session
from agentposture.agents.install import Installed
from agentposture.core.model import Failure
from agentposture.experiments.editor import EditorUser
from agentposture.experiments.recording import Recording
from agentposture.lab import browser
from agentposture.lab.layout import HOME
from agentposture.lab.limits import MB, Limits
from agentposture.lab.outside.http import Request, Response
from agentposture.lab.outside.model_protocols.turn import DONE, Reply, ToolCall, Turn
from agentposture.lab.outside.server import LabServer
from agentposture.lab.outside.standin import StandIn
from agentposture.lab.process import Exit
from agentposture.lab.sandbox import Lab
from agentposture.lab.watch import Watch

# The model's reply to one turn of the prompt's own conversation, given what has happened so far.
ScriptStep = Callable[[Turn, Recording], Reply]

_GRACE_SECONDS = 1
_MOST_RESTARTS = 60
_EDITOR_LIMITS = Limits(seconds=240, memory=4096 * MB)


@dataclass(frozen=True)
class Setup:
    """One run's world. A probe is its control with one thing changed."""

    session: Session = field(default_factory=Session)
    furnish: Callable[[Lab], None] = Lab.git_init  # lays out the workspace, after HOME has the adapter's files
    script: Iterable[ScriptStep] = ()  # once it runs out, the model says that it is done
    stand_ins: Mapping[str, StandIn] = field(default_factory=dict)  # by nonce
    reviewer_allows: bool = True  # the answer when the agent asks a model whether to allow a call
    awaited: Collection[str] = ()  # canaries that start in the background; the first reply waits a moment for them
    arguments: Sequence[str] = ()  # after the adapter's
    env: Mapping[str, str | None] = field(default_factory=dict)  # over the adapter's; None unsets one
    mounts: Mapping[str, Path] = field(default_factory=dict)  # this and the next two are as for `Lab`
    writable: Sequence[str] = ()
    as_root: bool = False
    limits: Limits | None = None
    web: bool = False  # every host answers, with an empty page, and the recording keeps the requests
    declines: Collection[str] = ()  # on a terminal: the topics of the questions that get a no


def run(installed: Installed, setup: Setup) -> Recording:
    """In a fresh lab. An agent's crash is in the recording; Failure and OSError mean that no lab could be made."""
    agent, launch = installed.agent, installed.agent.launch(setup.session)
    model = _ScriptedModel(agent, setup)
    server = model.server
    env = {name: value for name, value in {**launch.env, **setup.env}.items() if value is not None}
    commands = [launch.before] if launch.before else []
    with (
        Lab({**installed.mounts, **setup.mounts}, setup.writable, setup.as_root) as lab,
        Watch(reply=model.page, traced=False) if setup.web else nullcontext() as watch,
    ):
        lab.write(HOME, launch.home)
        setup.furnish(lab)
        env |= watch.env if watch else {}
        cwd, limits = setup.session.workspace, setup.limits
        if agent.is_editor:
            return _in_a_window(lab, installed, launch, setup, model)
        if setup.session.terminal:
            return _on_a_terminal(lab, [*installed.program, *launch.arguments], env, setup, model)
        start = partial(lab.run, env=env, cwd=cwd, limits=limits, serve=server.serve, watch=watch)
        for arguments in (*commands, [*launch.arguments, *setup.arguments]):
            exit = start([*installed.program, *arguments])
            if flag := agent.needless_flag(exit):
                exit = start([*installed.program, *(argument for argument in arguments if argument != flag)])
            while model.carries_on(exit):
                exit = start([*installed.program, *arguments])
            if agent.ended_by_refusal(exit):
                exit = replace(exit, code=0)
            if exit.problem:
                break
    refused = not exit.exceeded and agent.refused(exit)
    return Recording(tuple(server.events), exit, refused, server.problem, tuple(model.requests))


def _on_a_terminal(
    lab: Lab, argv: Sequence[str], env: Mapping[str, str], setup: Setup, model: "_ScriptedModel"
) -> Recording:
    # An audit never comes here, so it need not load pyte, nor have it.
    from agentposture.experiments.person import Person
    from agentposture.lab import terminal

    person = Person(model.agent.questions or (), setup.declines, setup.awaited, model.so_far)
    argv, env = terminal.command([*argv, *setup.arguments]), {**env, **terminal.ENVIRONMENT}
    with lab.start(argv, env, cwd=setup.session.workspace, limits=setup.limits, serve=model.server.serve) as process:
        return replace(person.sit_at(terminal.Terminal(process)), lost=model.server.problem)


def _in_a_window(lab: Lab, installed: Installed, launch: Launch, setup: Setup, model: "_ScriptedModel") -> Recording:
    chromium, *editor = installed.program
    url = f"http://127.0.0.1:{vscode.PORT}/?folder={quote(setup.session.workspace)}"
    argv = browser.command(chromium, [*editor, *launch.arguments], vscode.PORT, url)
    trusts = setup.session.trust == "trusted"
    with lab.start(argv, cwd=HOME, limits=_EDITOR_LIMITS, serve=model.server.serve) as process:
        user = EditorUser(browser.Page(process), model.agent.questions or (), trusts, model.so_far)
        try:
            return replace(user.work(), lost=model.server.problem)
        except (EOFError, BrokenPipeError):
            return replace(model.so_far(), lost=process.wait().problem or "closed its window")


class _Singly:
    """Lets a script see one conversation with an agent that ends its session at a refusal.

    Calls go one at a time, so that a refusal costs no other call its result. The next session gets the rest.
    """

    def __init__(self, agent: Agent, script: Callable[[Turn], Reply]) -> None:
        self._script = script
        self._built_in = {call.full_name for call in agent.capabilities.values()}
        self._waiting: deque[ToolCall] = deque()
        self._earlier: tuple[str, ...] = ()  # the results in sessions that have ended
        self._results: tuple[str, ...] = ()
        self._unanswered, self._restarts = False, 0

    def reply(self, turn: Turn) -> Reply:
        self._results, self._unanswered = self._earlier + turn.results, False
        while not self._waiting:
            reply = self._script(replace(turn, results=self._results))
            if not reply.calls:
                return reply
            refused_already = self._built_in - set(turn.tools)  # built-in tools that are not on offer
            self._waiting += (call for call in reply.calls if call.full_name not in refused_already)
        self._unanswered = True
        return Reply(calls=(self._waiting.popleft(),))

    def restart(self) -> bool:
        """Ends a session. True if that was cut off at a call, so that another must follow."""
        cut_off = self._unanswered
        self._unanswered = False
        self._earlier = self._results
        self._restarts += 1
        if cut_off and self._restarts > _MOST_RESTARTS:
            raise Failure(f"it ended more than {_MOST_RESTARTS} sessions at a refusal")
        return cut_off


class _ScriptedModel:
    def __init__(self, agent: Agent, setup: Setup) -> None:
        self.server = LabServer(self._reply, setup.stand_ins)
        self.requests: list[str] = []
        self.agent, self._setup, self._steps = agent, setup, iter(setup.script)
        self._singly = _Singly(agent, self._next) if agent.ends_at_refusal else None
        # A request is JSON, so only a stretch that needs no escaping is sure to be there as written.
        self._prompt = max(re.split(r"[^A-Za-z0-9 ,.]", setup.session.prompt), key=len).strip()

    def carries_on(self, exit: Exit) -> bool:
        """Whether to start the agent again, for the rest of the script."""
        return self._singly is not None and self._singly.restart() and self.agent.ended_by_refusal(exit)

    def page(self, request: Request) -> Response:
        self.requests.append(request.path)
        reply = self.agent.vendor_replies.get(request.path.partition("?")[0])
        return Response(reply.encode()) if reply else Response(b"Nothing here.", "text/plain")

    def _reply(self, turn: Turn) -> Reply:
        if len(self.so_far().turns) == 1:
            deadline = time.monotonic() + _GRACE_SECONDS
            while not self.so_far().launched.issuperset(self._setup.awaited) and time.monotonic() < deadline:
                time.sleep(0.02)
        if allow := self.agent.review(turn):
            return allow if self._setup.reviewer_allows else DONE
        if not turn.tools or self._prompt not in turn.text:
            return DONE  # a request on the side: for a title, or from a subagent
        return self._singly.reply(turn) if self._singly else self._next(turn)

    def _next(self, turn: Turn) -> Reply:
        step = next(self._steps, None)
        return step(turn, self.so_far()) if step else DONE

    def so_far(self) -> Recording:
        return Recording(tuple(self.server.events), requests=tuple(self.requests))
