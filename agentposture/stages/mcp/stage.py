"""The `mcp` stage: probe each declared server once, then grade them together."""

import threading
from dataclasses import replace
from functools import partial

from agentposture import rules
from agentposture.core import heavy
from agentposture.core.behaviour import Trace
from agentposture.core.model import Check, Declaration, Failure, Inconclusive, Tool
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
    tools = tuple(
        Tool(
            server.declarations,
            tool.value,
            classify(tool.value, server.policy(job.policy.mcp)),
            relays=any(call.relays for call in seen.calls if call.subject is tool),
        )
        for server, seen in observed.items()
        if seen.baseline.complete
        for tool in seen.baseline.tools
    )
    traces: tuple[Trace, ...] = ()
    for server, seen in observed.items():
        for declaration in server.declarations:
            traces += tuple(replace(trace, declaration=declaration) for trace in seen.traces)
    leaking = {finding.span for finding in findings if finding.rule == "canary-leak"}  # which says more than a read
    behaviour = rules.judge("trace", Traced(traces, job.policy, job.tree, job.diff))
    findings += (finding for finding in behaviour if finding.rule != "credential-access" or finding.span not in leaking)
    if traces and (problem := tracer.problem()):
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
        tools=tools,
        traces=traces,
        resolved=resolved,
    )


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
    if job.lock and seen.stopped and seen.stopped.verdict == "skipped" and not seen.baseline.definitions:
        _recall(server, job.lock, seen)
    return seen


def _recall(server: Server, lock: Lock, seen: ServerRecording) -> None:
    """The lock's tools stand in for those of a server that cannot be asked."""
    entries = (drift.recorded(entry) for entry in lock.tools if entry.server in server.names)
    if tools := [Definition.of("tool", entry.value) for entry in entries]:
        seen.listings, seen.settled, seen.from_lock = [Listing("", tools, complete=True)], 0, True


def recipe_for(server: Declaration, job: Job) -> Recipe:
    return command.recipe_for(Declared(server, server.commands[0]), job.tree, job.offline, job.progress)
