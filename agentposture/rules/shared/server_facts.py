"""What the rules of the `mcp` stage share: facts about a server, and the one finding that they make."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from agentposture.core.model import Finding, Place, Step
from agentposture.core.wording import joined
from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.drift import Change
from agentposture.observations.mcp.probed import Probed
from agentposture.observations.mcp.recording import Definition, McpCall
from agentposture.rules.rule import Rule
from agentposture.text import readings
from agentposture.text.credentials import redact
from agentposture.text.injection import Context, detect

_MAX_SHOWN = 20  # facts in one finding


class Fact(NamedTuple):
    key: str  # stored fingerprints hold it, so it never changes. To say it better, give a `wording`
    detail: Sequence[str] = ()
    call: McpCall | None = None
    payload: str = ""  # the poisoned definition, so that other poison in the same tool is another fact
    wording: str = ""

    @property
    def sentence(self) -> str:
        return self.wording or self.key


def reported(rule: Rule, server: Server, seen_facts: Iterable[Fact]) -> Iterator[Finding]:
    """One finding at most, as code scanning merges results that share a line.

    Each fact has its own places, so that against a base, mending one does not make the others new.
    """
    facts = list({(fact.key, fact.payload): fact for fact in seen_facts}.values())
    if not facts:
        return
    first, *others = facts
    if others:
        ending = f" (and {len(others)} more)."
        lines = []
        for fact in facts[:_MAX_SHOWN]:
            lines.append(shown(fact.sentence))
            lines += [f"  {line}" for line in fact.detail]
    else:
        ending = "."
        lines = list(first.detail)
    places: list[Place] = []
    for fact in facts:
        message = shown(f"Server `{server.name}`: {fact.sentence}") + ending
        places += server.places(fact.key + fact.payload, message)
    transcript = _transcript(server, first.call) if first.call else ()
    yield rule.finding(places[0].message, *places, detail="\n".join(lines), transcript=transcript)


def errors_or_hints(rule: Rule, server: Server, errors: Iterable[Fact], hints: Iterable[Fact]) -> Iterator[Finding]:
    """What only the learned signal flags is a warning, and is left out beside an error of the same rule."""
    findings = list(reported(rule, server, errors))
    if not findings:
        findings = [replace(finding, level="warning") for finding in reported(rule, server, hints)]
    yield from findings


def hint(probed: Probed, subject: str, value: Any, context: Context, call: McpCall | None = None) -> Iterator[Fact]:
    """What only the learned signal flags. Secrets are redacted first, since the sentence is quoted."""
    if detect(value, "definition" if context == "instructions" else context):
        return
    if probed.judge:
        for signal in detect(readings.rewrite(value, redact), context, probed.judge):
            key = f"{subject} shows {signal.name}"
            wording = f'{key}: "{readings.quote(signal.excerpt, 240)}"'
            yield Fact(key, call=call, payload=signal.excerpt, wording=wording)


def signs(value: Any, context: Context) -> tuple[str, list[str]]:
    """The names of the signals in a value, and excerpts. Nothing if it is clean."""
    names = [signal.name for signal in detect(value, context)]
    if not names:
        return "", []
    redacted = detect(readings.rewrite(value, redact), context)  # once normalised, a secret would not be recognised
    excerpts = [f'{signal.name}: "{readings.quote(signal.excerpt)}"' for signal in redacted if signal.excerpt]
    return joined(names), excerpts


def shown(sentence: str, limit: int = 400) -> str:
    return readings.quote(redact(sentence), limit)


class History(NamedTuple):
    """What became of a server's definitions. Each thing is told once, so three rules divide them."""

    poisoned: list[tuple[Definition, str]]  # with the moment when that first showed: empty for the start
    turned: list[tuple[Change, str]]  # changes that brought poison, which `poisoned` then leaves out
    drifted: list[tuple[Change, str]]  # all other changes


@lru_cache(maxsize=1)
def history(probed: Probed) -> History:
    first: dict[str, tuple[Definition, str]] = {}
    for listing in probed.seen.listings:
        for definition in listing.definitions:
            first.setdefault(definition.canonical, (definition, listing.moment))
    poisoned = {
        key: (definition, moment)
        for key, (definition, moment) in first.items()
        if detect(definition.value, "definition")
    }
    turned, drifted, told = [], [], set()
    for change, moment in probed.changes:
        subject = change.subject
        has_poison = change.after and subject.canonical in poisoned
        if has_poison and not _was_poisoned(change):
            del poisoned[subject.canonical]
            turned.append((change, moment))
        elif has_poison or (subject.label, change.verb) not in told:
            drifted.append((change, moment))
        told.add((subject.label, change.verb))
    return History(list(poisoned.values()), turned, drifted)


def _was_poisoned(change: Change) -> bool:
    return bool(change.before and detect(change.before.value, "definition"))


def _transcript(server: Server, call: McpCall) -> tuple[Step, ...]:
    actor = shown(f"{server.name}/{call.subject.name}")
    reply = call.reply or {}
    answers = [{message["method"]: message.get("params")} for message in call.meanwhile[:5]]
    answers += [reply[key] for key in ("result", "error") if key in reply]
    steps = (Step(actor, shown(json.dumps(answer, ensure_ascii=False)), cited=True) for answer in answers)
    return Step("user", shown(json.dumps(call.params, ensure_ascii=False))), *steps
