"""The `mcp` stage: probe each declared server once, then grade them together."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from agentposture import rules
from agentposture.core import heavy
from agentposture.core.behaviour import Trace
from agentposture.core.model import Check, Declaration, Failure, Finding, Inconclusive, Tool
from agentposture.core.policy_types import Lock
from agentposture.core.report import Report
from agentposture.experiments import command
from agentposture.experiments.declared import Declared
from agentposture.lab import parallel, tracer
from agentposture.lab.programs.needs import Unmet
from agentposture.lab.programs.recipe import Recipe
from agentposture.observations.mcp import drift
from agentposture.observations.mcp.declared import Server, servers_in
from agentposture.observations.mcp.recording import Broken, Definition, Listing, ServerRecording
from agentposture.observations.trace import Traced
from agentposture.rules.shared.tool_access import classify
from agentposture.stages import encoder
from agentposture.stages.job import Job
from agentposture.stages.mcp import saved
from agentposture.stages.mcp.contact import permitted_url
from agentposture.stages.mcp.grading import grade

# The SDK takes a second to import, so it loads only for a server that is really contacted.
# Two threads that entered its import cycles at different points could deadlock.
_loading_sdk = threading.Lock()


def run(job: Job) -> Report:
    servers = servers_in(job.inventory)
    observed = dict(zip(servers, parallel.each(partial(observe, job=job), servers), strict=True))
    model, unscored = None, []
    if any(seen.baseline.definitions for seen in observed.values()):
        try:
            model = encoder.model(job.offline)
        except encoder.Unavailable as why:
            unscored.append(Check("wording", "servers", "skipped", str(why)))
    findings, checks = grade(observed, job.lock, model)
    checks += unscored
    traces = _traces(observed)
    findings += _behaviour(traces, findings, job)
    problem = tracer.problem() if traces else ""
    if problem:
        checks.append(Check("trace", "servers", "skipped", problem))
    resolved = tuple(
        (server.declaration.packages[0], seen.version)
        for server, seen in observed.items()
        if seen.version and server.declaration.packages
    )
    return Report(
        ("mcp",),
        job.inventory,
        tuple(findings),
        tuple(checks),
        tools=_tools(observed, job),
        traces=traces,
        resolved=resolved,
    )


def _tools(observed: Mapping[Server, ServerRecording], job: Job) -> tuple[Tool, ...]:
    tools = []
    for server, seen in observed.items():
        if not seen.baseline.complete:
            continue
        for tool in seen.baseline.tools:
            access = classify(tool.value, server.policy(job.policy.mcp))
            relays = any(call.relays for call in seen.calls if call.subject is tool)
            tools.append(Tool(server.declarations, tool.value, access, relays))
    return tuple(tools)


def _traces(observed: Mapping[Server, ServerRecording]) -> tuple[Trace, ...]:
    """A server is probed once, but its traces count for each of its declarations."""
    traces = []
    for server, seen in observed.items():
        for declaration in server.declarations:
            traces += [replace(trace, declaration=declaration) for trace in seen.traces]
    return tuple(traces)


def _behaviour(traces: tuple[Trace, ...], raised: list[Finding], job: Job) -> list[Finding]:
    """What the servers did. That one read a secret is left out where it is known to have returned it."""
    leaking = {finding.span for finding in raised if finding.rule == "canary-leak"}
    findings = rules.judge("trace", Traced(traces, job.policy, job.tree, job.diff))
    return [finding for finding in findings if finding.rule != "credential-access" or finding.span not in leaking]


def observe(server: Server, job: Job) -> ServerRecording:
    """Whatever stops a probe, what it saw until then is kept, and the other servers go on."""
    seen = ServerRecording()
    try:
        if server.declaration.body:
            saved.probe(server.declaration.body, seen)
        elif server.remote:
            url = permitted_url(server, job)
            with _loading_sdk:
                heavy.install("lab")
                from agentposture.stages.mcp import remote
            remote.probe(server, url, job, seen)
        else:
            recipe = recipe_for(server.declaration, job)
            with _loading_sdk:
                heavy.install("lab")
                from agentposture.stages.mcp import local
            local.probe(server, recipe, job, seen)
    except Unmet as unmet:
        seen.stopped = Inconclusive(unmet.advising("probe a saved list of its tools with --tools"))
    except Inconclusive as stop:
        seen.stopped = stop
    except (Failure, OSError) as error:
        seen.stopped = Broken(f"it could not be probed: {error}")
    except Exception as error:  # the SDK meets hostile input here, and may raise anything
        seen.stopped = Broken(f"its probe failed unexpectedly: {type(error).__name__}: {error}")
    was_skipped = seen.stopped and seen.stopped.verdict == "skipped"
    if job.lock and was_skipped and not seen.baseline.definitions:
        _recall(server, job.lock, seen)
    return seen


def _recall(server: Server, lock: Lock, seen: ServerRecording) -> None:
    """The lock's tools stand in for those of a server that cannot be asked."""
    entries = (drift.recorded(entry) for entry in lock.tools if entry.server in server.names)
    tools = [Definition.of("tool", entry.value) for entry in entries]
    if tools:
        seen.listings = [Listing("", tools, complete=True)]
        seen.settled = 0
        seen.from_lock = True


def recipe_for(server: Declaration, job: Job) -> Recipe:
    return command.recipe_for(Declared(server, server.commands[0]), job.tree, job.offline, job.progress)
