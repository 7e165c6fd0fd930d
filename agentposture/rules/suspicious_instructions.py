from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agentposture.core.model import Declaration, Finding, Inventory, Text
from agentposture.core.policy_types import Policy
from agentposture.observations.wording import Flagged
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit, stopped
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import active
from agentposture.syntax import limits
from agentposture.syntax.excerpts import excerpt
from agentposture.text.injection import REWORDED, detect, passages

if TYPE_CHECKING:
    from agentposture.observations.trace import Traced


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    texts = []
    for declaration in active(inventory):
        if declaration.body and declaration.kind != "plugin":  # a plugin's body is code
            texts.append((declaration, declaration.body))
    fitting = _count_within_limit([body for _, body in texts])
    if fitting < len(texts):
        first_unread, _ = texts[fitting]
        yield stopped(RULE, first_unread.span, f"{limits.PASSAGES:,} passages")
        texts = texts[:fitting]
    yield from grouped(RULE, (rule_hit for declaration, body in texts for rule_hit in _hits(declaration, body)))


def _count_within_limit(bodies: list[Text]) -> int:
    """How many of the texts can be read before the limit on passages is passed."""
    if sum(len(body.value) for body in bodies) <= 4 * limits.PASSAGES:  # too few characters to hold so many
        return len(bodies)
    total = 0
    for index, body in enumerate(bodies):
        total += passages.count(body.value)
        if total > limits.PASSAGES:
            return index
    return len(bodies)


def _hits(declaration: Declaration, body: Text) -> Iterator[RuleHit]:
    for signal in detect(body.value, "instructions"):
        message = f"{signal.name}: {quoted(signal.excerpt.replace('`', ''), 160)}"
        yield hit(declaration, signal.excerpt, message, excerpt(body, signal.start, signal.end))


def _reworded(flagged: Iterable[Flagged]) -> Iterator[Finding]:
    hits = (
        hit(declaration, sentence, f"{REWORDED}: {quoted(sentence.replace('`', ''), 240)}", span)
        for declaration, sentence, span in flagged
    )
    return grouped(RULE, hits)


def _said_by_hooks(seen: "Traced") -> Iterator[Finding]:
    from agentposture.rules.shared.traces import Deed, findings  # not for every scan to load

    deeds = []
    for trace in seen.traces:
        for signal in detect("\n".join(trace.said), "instructions"):
            message = f"told the model {quoted(signal.excerpt.replace('`', ''), 160)} ({signal.name})"
            deeds.append(Deed(trace, signal.excerpt, [signal.excerpt], message, [signal.excerpt[:30]]))
    return findings(RULE, seen, deeds)


RULE = Rule(
    id="suspicious-instructions",
    level="warning",
    stage="scan",
    title="Instructions conceal a directive, or ask for secrets",
    what=(
        "Instructions, a skill or a prompt tell the model to reveal credentials, hide something from the user or drop "
        "its other instructions. Or they give an order where rendered Markdown does not show it, as in a comment. "
        "Prohibitions and quoted examples are not reported. `scan` matches English phrases, so it misses a rewording. "
        "`audit` and `vet` also have a small local model score each new sentence. `trace` reads what a hook tells the "
        "model in the same way."
    ),
    why="Agents treat these files as the user's own words, and most reviewers skim them.",
    fix="Read the passage in the raw file. Remove it, or say it openly and without asking for secrets.",
    cwe=(1427,),
    severity=6.5,
    precision="medium",
    check=check,
    observes={"wording": _reworded, "trace": _said_by_hooks},
)
