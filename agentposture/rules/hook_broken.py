import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.core.model import Finding, Hook, Inventory
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.broken_hooks import fault_of, faults, hit_of, is_guard
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted, titled

if TYPE_CHECKING:
    from agentposture.core.behaviour import Trace
    from agentposture.observations.trace import Traced

# Errors that are the hook's own: another interpreter, program, variable or network would not have prevented them.
_OWN_FAULT = r"""(?x)
      \A(?: NameError | UnboundLocalError | IndentationError | TabError )
    | \AKeyError:[ ]'[a-z]    # a field of the input, unlike a VARIABLE
    | \AReferenceError:[ ](?:require|module|__dirname|__filename|[a-z]+[A-Z]\w*)[ ]    # filePath is not defined
    | :[ ][\w$]?(?:[a-z_]\w*|\d):[ ](?:unbound[ ]variable|parameter[ ]not[ ]set)       # a.sh: file: unbound variable
    | :[ ](?:[sS]yntax[ ]error|Bad[ ]substitution|Illegal[ ]option|\$'.*\\r')          # the last: Windows line ends
"""


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, (hit_of(hook, fault) for hook, fault in faults(inventory) if not is_guard(hook, fault)))


def observe(seen: "Traced") -> Iterator[Finding]:
    return grouped(RULE, (_crash(trace) for trace in seen.traces if _is_own_crash(trace)))


def _is_own_crash(trace: "Trace") -> bool:
    hook = trace.declaration
    if not trace.crash or not isinstance(hook, Hook) or fault_of(hook):
        return False
    if trace.crash.startswith("SyntaxError"):
        return _does_not_parse(trace)
    return bool(re.search(_OWN_FAULT, trace.crash)) and all(act.action != "connect" for act in trace.acts)


def _does_not_parse(trace: "Trace") -> bool:
    """Our parsers know the newest syntax, which the lab's interpreter may not."""
    from agentposture.code.languages import SHELL, language_of
    from agentposture.code.reading import parses

    for script in trace.declaration.scripts:
        language = language_of(script.span.path, script.value)
        if not language or not language.parsed or language == SHELL:
            continue
        if script.span.path in trace.opened and not parses(language, script.value):
            return True
    return False


def _crash(trace: "Trace") -> RuleHit:
    hook = trace.declaration
    message = f"in the lab, {titled(hook)} crashed on ordinary input: {quoted(trace.crash, 200)}"
    return hit(hook, "crash", message).grouped_by(trace.crash)


RULE = Rule(
    id="hook-broken",
    level="warning",
    stage="scan",
    title="A hook cannot work",
    what=(
        "A hook names a missing script or one person's home, expects its input in a variable that no agent sets, or "
        "has an event, a matcher or a layout that its agent never acts on. `trace` also finds one that crashes on "
        "ordinary input. What only the lab lacks, such as a program or a newer interpreter, is a skipped check. A "
        "hook that should block calls is `guard-broken` instead."
    ),
    why="The agent carries on, often without a word, and the formatting, logging or check never happens.",
    fix="Make the correction that the message gives, commit the script, or remove the hook.",
    cwe=(670,),
    severity=3.0,
    precision="very-high",
    examples={"claude": '{"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "sh tools/format.sh"}]}'},
    check=check,
    observes={"trace": observe},
)
