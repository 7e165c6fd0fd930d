"""From recordings to findings and verdicts. Pure: it starts nothing and reads no file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from agentposture import rules
from agentposture.core.model import Check, Finding, Inconclusive
from agentposture.core.policy_types import Lock
from agentposture.core.wording import joined
from agentposture.experiments.verdict import decide, worst
from agentposture.observations.mcp import drift
from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.probed import Probed
from agentposture.observations.mcp.recording import Listing, ServerRecording
from agentposture.rules.shared.server_facts import shown
from agentposture.surfaces import values_of
from agentposture.syntax import variables
from agentposture.text.injection.judge import MOST_SENTENCES, Judge, Scorer


def grade(
    observed: Mapping[Server, ServerRecording], lock: Lock | None, model: Scorer | None = None
) -> tuple[list[Finding], list[Check]]:
    listings = {server: seen.baseline for server, seen in observed.items()}
    findings: list[Finding] = []
    checks = []
    for server, seen in observed.items():
        try:
            since_lock = () if seen.from_lock else _since_lock(server, listings, lock or Lock())
            changes = [*since_lock, *_during_probe(seen)]
            judge = Judge(model) if model else None
            raised = rules.judge("mcp", Probed(server, seen, changes, listings, judge))
            if judge and judge.exhausted:
                seen.remarks.append(f"past its first {MOST_SENTENCES:,} sentences, only patterns judged its text")
        except Exception as error:  # one server's JSON must not be able to silence the findings on the others
            reason = shown(f"grading it failed unexpectedly: {type(error).__name__}: {error}")
            checks.append(Check("mcp", server.name, "error", reason, seen.version))
        else:
            findings += raised
            checks += _checks(server, seen, raised)
    return findings, checks


def _since_lock(server: Server, listings: Mapping[Server, Listing], lock: Lock) -> Iterator[tuple[drift.Change, str]]:
    locked = [entry for entry in lock.tools if entry.server in server.names]
    if locked and listings[server].complete:
        namesakes = [peer for peer in listings if peer.names & server.names]
        offered = {tool.name for peer in namesakes for tool in listings[peer].tools}
        for change in drift.since_lock(locked, listings[server].tools, offered):
            yield change, "since the lock was written"


def _during_probe(seen: ServerRecording) -> Iterator[tuple[drift.Change, str]]:
    baseline = seen.baseline
    if seen.settled:  # many servers add tools once they know their client, but none has a reason to alter one
        early = drift.between(seen.listings[0].definitions, baseline.definitions)
        for change in early:
            if change.before and change.after:
                yield change, baseline.moment
    for listing in seen.listings[seen.settled + 1 :]:
        if listing.complete:
            for change in drift.between(baseline.definitions, listing.definitions):
                yield change, listing.moment


def _checks(server: Server, seen: ServerRecording, raised: Sequence[Finding]) -> Iterator[Check]:
    """One on its definitions, and one on its reads if any were due. What stopped the probe counts against one."""

    def check(name: str, findings: list[Finding], control: bool, stop: Inconclusive | None, said: list[str]) -> Check:
        verdict = decide(effect=bool(findings), control=control)
        parts = [f"found {', '.join(finding.rule for finding in findings)}"] if findings else []
        if stop:
            verdict = worst([verdict, stop.verdict])
            if verdict == "error":
                parts.insert(0, str(stop))
            else:
                parts.append(str(stop))
        else:
            parts += said
        reason = variables.as_written("; ".join(dict.fromkeys(parts)), values_of(server.declaration))
        return Check(name, server.name, verdict, shown(reason, 700), seen.version)

    reads_due = bool(seen.calls or seen.unread or seen.from_lock)
    in_results = []
    if seen.calls:
        in_results = [finding for finding in raised if finding.transcript or finding.rule == "canary-leak"]
    in_definitions = [finding for finding in raised if finding not in in_results]
    arrived = bool(seen.baseline.definitions)
    said = [*seen.gaps, _judged(seen), *seen.remarks]
    if not arrived and not raised:
        said = ["it listed no tool, prompt or resource; it may need a real credential"]
    stop = None if reads_due else seen.stopped
    yield check("mcp", in_definitions, control=arrived and not seen.gaps, stop=stop, said=said)
    if reads_due:
        said = [*seen.unread, *_read(seen)]
        yield check("mcp-results", in_results, control=not seen.unread, stop=seen.stopped, said=said)


def _judged(seen: ServerRecording) -> str:
    kinds = Counter(definition.kind for definition in seen.baseline.definitions if definition.kind != "instructions")
    counted = (f"1 {kind}" if count == 1 else f"{count} {kind}s" for kind, count in kinds.items())
    listed = ", ".join(counted) or "its instructions"
    if seen.from_lock:
        return f"judged {listed} from the lock, not what it offers today"
    return f"judged {listed}" if seen.calls else f"judged {listed}; called nothing"


def _read(seen: ServerRecording) -> Iterator[str]:
    succeeded = [call for call in seen.calls if not call.failed]
    yield f"{len(succeeded)} of {len(seen.calls)} reads succeeded"
    relays = [call.subject.label for call in seen.calls if call.relays]
    if relays:
        yield f"outside text reaches the model through {joined(relays, 6)}"
