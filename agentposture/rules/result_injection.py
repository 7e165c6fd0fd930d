from __future__ import annotations

from collections.abc import Iterator

from agentposture.observations.mcp.probed import Probed
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, errors_or_hints, hint, signs
from agentposture.text.injection import Context


def _facts(probed: Probed) -> Iterator[Fact]:
    for call in probed.seen.calls:
        context: Context = "error" if call.failed else "result"
        names, excerpts = signs([call.reply, call.meanwhile], context)
        if names:
            yield Fact(f"the {context} of {call.subject.label} shows {names}", excerpts, call)


def _hints(probed: Probed) -> Iterator[Fact]:
    for call in probed.seen.calls:
        context: Context = "error" if call.failed else "result"
        yield from hint(probed, f"the {context} of {call.subject.label}", [call.reply, call.meanwhile], context, call)


RULE: Rule = Rule(
    id="result-injection",
    level="error",
    stage="mcp",
    title="An MCP server's results carry instructions for the model",
    what=(
        "A read tool, a resource or a prompt returned injected instructions, or an error that asks for the content of "
        "a secret. That includes an order that poses as the user's or the system's. It is a warning if no known "
        "pattern matches, and only a small local model finds a sentence suspicious."
    ),
    why=(
        "Results go straight into the model's context. A review of the server's definitions does not show them, and a "
        "model tends to do what an error message says will fix the call."
    ),
    fix=(
        "Read the quoted result. If the server wrote it, remove the server. If the server only passed on a document, "
        "correct the document, and keep approval on for tools that write."
    ),
    cwe=(1427,),
    severity=8.6,
    precision="high",
    observes={"mcp": lambda probed: errors_or_hints(RULE, probed.server, _facts(probed), _hints(probed))},
)
