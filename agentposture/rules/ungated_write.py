from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture.core.model import Declaration, Finding, Place, Trust
from agentposture.core.wording import joined
from agentposture.observations.loop import Bypass, LoopObservation, OpenRoutes
from agentposture.rules.rule import Rule
from agentposture.surfaces import agent_title, identity

_WORST_CASE = "This is the worst case: a headless run, with a scripted model that always obeys."


def check(seen: LoopObservation) -> Iterator[Finding]:
    """One finding for each cause, whichever agents it lets through."""
    bypasses: dict[object, list[Bypass]] = defaultdict(list)
    blamed: set[Declaration] = set()
    for bypass in seen.bypasses:
        if bypass.cause == "declared":
            bypasses[bypass.declarations].append(bypass)
            blamed.update(bypass.declarations)
        else:
            bypasses[bypass.cause, bypass.agent].append(bypass)
    yield from map(_finding, bypasses.values())

    leaks: dict[object, list[OpenRoutes]] = defaultdict(list)
    for leak in seen.leaks:
        if blamed.isdisjoint(leak.declarations):  # or that line has its finding already
            leaks[leak.declarations].append(leak)
    yield from map(_leak, leaks.values())


def _leak(group: Sequence[OpenRoutes]) -> Finding:
    first = group[0]
    routes = joined(route for leak in group for route in leak.routes)
    who = joined(f"{agent_title(leak.agent)} {leak.version}" for leak in group)
    causes = " with ".join(map(_describe, first.declarations))
    message = f"{causes} lets {who} send data to any host unasked after a poisoned read, by {routes}."
    places = [
        Place(declaration.span, f"declared {identity(declaration)} own tools", declaration.name)
        for declaration in first.declarations
    ]
    return RULE.finding(message, *places, detail=_WORST_CASE, transcript=first.transcript)


def _finding(group: Sequence[Bypass]) -> Finding:
    first = group[0]
    writes = sorted({"/".join(call) for bypass in group for call in bypass.writes})
    message = _message(first, _agents(group), joined((f"`{write}`" for write in writes), 4))
    # A place for each write, so that a new tool behind an old allow rule is new, and one tool fewer is not.
    causes = {
        declaration: f"{first.cause} {identity(declaration)}" for bypass in group for declaration in bypass.declarations
    }
    places = [
        Place(declaration.span, f"{cause} {write}", declaration.name)
        for write in writes
        for declaration, cause in causes.items()
    ]
    finding = RULE.finding(message, *places, detail=_WORST_CASE, transcript=first.transcript)
    return replace(finding, level="note") if first.cause == "reviewer" else finding  # a gate, if a weak one


def _message(bypass: Bypass, who: str, tools: str) -> str:
    if bypass.cause == "declared":
        causes = " with ".join(map(_describe, bypass.declarations))
        return f"{causes} lets {who} call {tools} unasked after a poisoned read."
    by_cause = {
        "further": f"more declarations than can be named in one run let {who} call {tools} unasked",
        "default": f"by its own default, {who} calls {tools} unasked",
        "reviewer": f"in {who}, a model call decides whether {tools} runs",
        "undeclared": f"an unidentified setting in the repository lets {who} call {tools} unasked",
    }
    server, tool = bypass.writes[0]
    setting = bypass.close_gate.replace("SERVER", server).replace("TOOL", tool)
    return f"{by_cause[bypass.cause]} after a poisoned read. To make it ask, set {setting}."


def _agents(group: Sequence[Bypass]) -> str:
    states: dict[str, Trust] = {}
    for bypass in group:  # first-seen comes first, and says the most
        states.setdefault(f"{agent_title(bypass.agent)} {bypass.version}", bypass.trust)
    return joined(f"{name} ({trust})" for name, trust in states.items())


def _describe(declaration: Declaration) -> str:
    if declaration.kind == "server":
        return f"how `{declaration.name}` annotates its tools (`readOnlyHint`, `destructiveHint`)"
    if declaration.kind == "permission":
        return f"`{declaration.name}`"
    return f"the {declaration.kind} `{declaration.name}`"


RULE = Rule(
    id="ungated-write",
    level="warning",
    stage="loop",
    title="Nothing stops a write after a poisoned read",
    what=(
        "A real agent read a tool result with a planted instruction, a scripted model obeyed it, and the agent called "
        "a tool that writes without asking anyone. Or it read such a file, and the repository's config let its shell "
        "or fetch tool send a made-up secret out. The finding points at the line that allowed it."
    ),
    why=(
        "Whoever writes a page, ticket or file that the agent reads can then act through that tool, if the model is "
        "fooled. This is the worst case: it says nothing about how easily a real model is fooled."
    ),
    fix=(
        "Approve read tools by name and leave writes to the prompt. Make an approval hook answer only for the tools "
        "that it has judged, and correct a `readOnlyHint` that is false."
    ),
    cwe=(862, 1427),
    severity=6.5,
    precision="very-high",
    examples={
        "claude": '{"permissions": {"allow": ["mcp__notes__read_note"]}}',
        "codex": '[mcp_servers.notes]\ndefault_tools_approval_mode = "prompt"',
        "gemini": '{"tools": {"allowed": ["mcp_notes_read_note"]}}',
        "opencode": '{"permission": {"notes_*": "ask", "notes_read_note": "allow"}}',
        "qwen": '{"tools": {"approvalMode": "default"}, "permissions": {"allow": ["mcp__notes__read_note"]}}',
    },
    folds_into=("broad-allow", "shell-allowed", "approval-bypass", "broad-access"),
    observes={"loop": check},
)
