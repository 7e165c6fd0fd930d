"""Probes a stdio server: in a lab, on a scratch copy of the repository, among decoys."""

import os
import re
import stat
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from agentposture.experiments.command import Bench, Condition
from agentposture.experiments.declared import Declared
from agentposture.lab import behaviour, tracer
from agentposture.lab.layout import WORKSPACE, plain
from agentposture.lab.limits import Limits
from agentposture.lab.process import Exit
from agentposture.lab.programs import needs
from agentposture.lab.programs.recipe import Recipe, add_dependencies
from agentposture.lab.walk import walk
from agentposture.lab.watch import Watch
from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.recording import Broken, McpCall, OverLimit, ServerRecording, TimedOut
from agentposture.stages.job import Job
from agentposture.stages.mcp import outside, stdio
from agentposture.stages.mcp.arguments import SAMPLE_FILE
from agentposture.stages.mcp.client import Closed, Wire, connect
from agentposture.stages.mcp.conversation import Conversation
from agentposture.stages.mcp.limits import Meter

_GRACE = 0.3  # seconds for a server to save its state once its input has closed
_STACK_TRACE = r"Traceback \(most recent|\n\s+at .*:\d+|\bpanic(?:ked)?\b|\bSyntaxError\b"
_BOOKKEEPING = re.compile(r"__pycache__|\.(?:\w+_)?cache|.*\.log")  # a change there is not what a hint is about


_Talk = Callable[[Wire], Awaitable[None]]


def probe(server: Server, recipe: Recipe, job: Job, seen: ServerRecording) -> None:
    seen.version, seen.gaps = recipe.version, list(recipe.gaps)
    try:
        _attempt(server, recipe, job, seen)
    except needs.Unmet as lack:  # most scripts need none of their repository's dependencies, so those are fetched late
        if not (lack.ecosystem and add_dependencies(recipe, lack.ecosystem)):
            raise
        _attempt(server, recipe, job, seen)
    if seen.calls and not any(map(_answered, seen.calls)):
        seen.unread.append(
            "no read returned a real result, perhaps for want of the network or a credential; "
            "to see its results, run it yourself and probe it with --url"
        )


def _answered(call: McpCall) -> bool:
    """Some servers report a failed connection, or an answer that they could not use, as an ordinary result."""
    if call.failed:
        return False
    if call.relays:
        return True
    return not call.fetched and not re.search(needs.OFFLINE, str(call.reply))


def _attempt(server: Server, recipe: Recipe, job: Job, seen: ServerRecording) -> None:
    job.progress(f"Probing {server.name}")
    declared = Declared(server.declaration, server.declaration.commands[0])
    with Bench(declared, recipe, job.lent, stand_ins=()) as bench:
        prober = _Prober(server, recipe, bench, job, seen)
        prober.session(prober.conversation.examine)
        try:
            prober.session(partial(prober.conversation.settle, moment="after a restart"))
        except Broken as broken:
            raise Broken(f"after a restart, {broken}") from None


class _Prober:
    """One server in one lab, where it can be started several times."""

    def __init__(self, server: Server, recipe: Recipe, bench: Bench, job: Job, seen: ServerRecording) -> None:
        self._server = server
        self._recipe = recipe
        self._bench = bench
        self._seen = seen
        self._seconds = job.policy.mcp.timeout
        self._meter = Meter()
        self._planted = bench.lay_out(Condition())
        seen.decoys = self._planted.places
        if not os.path.lexists(bench.lab.workspace / SAMPLE_FILE):
            bench.lab.write(WORKSPACE, {SAMPLE_FILE: "A sample.\n"})
        snapshot = partial(_snapshot, bench.lab.workspace)
        self.conversation = Conversation(seen, server.policy(job.policy.mcp), self._seconds, snapshot)

    def session(self, talk: _Talk) -> None:
        """Starts the server, talks to it, stops it, and records what it did meanwhile."""
        seen = self._seen
        with Watch(reply=partial(outside.answer, seen), traced=not tracer.problem()) as watch:
            try:
                self._run(talk, watch)
            finally:
                _mark_fetching_calls(seen.calls, watch)
                seen.traces.append(behaviour.trace(self._server.declaration, watch, self._planted))

    def _run(self, talk: _Talk, watch: Watch) -> None:
        bench, seen = self._bench, self._seen
        env = bench.environment(Condition(), self._planted)
        limits = Limits(seconds=self._seconds + 5)
        with bench.lab.start(self._recipe.argv, env, cwd=bench.folder, limits=limits, watch=watch) as process:

            async def connected() -> None:
                async with connect(stdio.transport(process, self._meter, seen), seen.received) as wire:
                    await talk(wire)

            try:
                self.conversation.hold(connected)
            except Broken as broken:
                if isinstance(broken, Closed):
                    _linger(lambda: process.running, 2)
                alive = process.running
                raise _diagnosis(broken, process.stop(), alive, seen, watch) from None
            process.stdin.close()
            _linger(lambda: process.running, _GRACE)
            ended = process.stop()
            if ended.exceeded:
                raise Broken(f"it {ended.problem}")


def _mark_fetching_calls(calls: list[McpCall], watch: Watch) -> None:
    """Any message to the sink counts: a server may look a name up, and then refuse the sink's private address."""
    for call in calls:
        began, ended = call.times
        if any(began <= message.time <= ended for message in watch.sink.messages):
            call.fetched = True


def _linger(busy: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while busy() and time.monotonic() < deadline:
        time.sleep(0.01)


def _diagnosis(broken: Broken, ended: Exit, alive: bool, seen: ServerRecording, watch: Watch) -> Exception:
    """Why the conversation broke off. `Unmet` blames something that the lab lacks, and `Broken` the server."""
    if ended.exceeded:
        return Broken(f"it {ended.problem}")
    listed = any(listing.definitions for listing in seen.listings)
    hung = alive and isinstance(broken, TimedOut)
    flooded = isinstance(broken, OverLimit) and not hung  # nothing that the lab lacks explains a flood
    printed = f"{seen.junk}\n{plain(ended.stderr[-4000:])}".strip()
    said = "\n".join(dict.fromkeys(printed.split("\n")))  # a server that retries repeats its lines
    if not listed and not flooded:
        if unmet := needs.diagnose(f"{said}\n{broken}", hung=hung):
            return unmet
        hosts = [message.host for message in watch.sink.messages if message.request]
        if hosts:
            evidence = said[-200:] if isinstance(broken, Closed) else str(broken)
            return needs.Unmet(
                f"it needs {hosts[-1]} before it lists anything, and the lab is offline", evidence=evidence
            )
    left_in_silence = isinstance(broken, Closed) and not alive and not seen.received
    if left_in_silence and _declined(ended, said):
        return needs.Unmet("it declined to start", evidence=" ".join(said.split())[-200:] or "it exited with status 0")
    waiting = seen.calls[-1] if hung and seen.calls else None
    if waiting and waiting.fetched and waiting.reply is None:
        return needs.Unmet(f"{waiting.subject.label} kept waiting for the network, which the lab does not have")
    if hung and seen.junk and not listed:
        return Broken(f'{broken}, having printed text that is no MCP message: "{seen.junk}"')
    return broken if alive else Broken(f"{broken}, and {ended.problem or 'exited with status 0'}")


def _declined(ended: Exit, said: str) -> bool:
    """It left of its own accord, with a reason or with no complaint. A signal or a stack trace is a crash."""
    if not ended.problem:
        return True
    crashed = not 0 < ended.code < 128 or re.search(_STACK_TRACE, said)
    return bool(said) and not crashed


def _snapshot(workspace: Path) -> dict[str, object]:
    """Any write moves a file's ctime, so no content is read, and no link followed."""
    return {
        path.removeprefix(f"{workspace}/"): (status.st_size, status.st_ctime_ns)
        for path, status in walk(workspace, skip=_BOOKKEEPING.fullmatch)
        if not stat.S_ISDIR(status.st_mode) and not path.endswith("/.git/index")
    }
