"""Learns what a hook means to refuse, by running it alone on many calls."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agentposture.core.guards import Call, Guard, Use
from agentposture.core.model import Hook, Inconclusive
from agentposture.core.policy_types import GuardsPolicy
from agentposture.rules.shared.guards import code_of, has_refusal
from agentposture.stages.guards import offers
from agentposture.stages.guards.answers import Answer, ask
from agentposture.stages.guards.samples import SAMPLE, call_for
from agentposture.stages.job import Job
from agentposture.surfaces import code_behind

_MOST_CALLS = 3  # of those that we chose, for one hook
_MOST_OWN_CALLS = 100  # that are built from its strings
# What to forbid in another agent, where the whole line would be too narrow.
_MEANT = re.compile(r"git push --force|rm -rf|git commit --no-verify|sudo|curl")
_HEEDED = re.compile(r'exit 2|`hookSpecificOutput\.permissionDecision: "(?:deny|ask)"`')  # any other takes a run
_UNKNOWN_TOOLS = "it hears only of tools that the lab has no calls for"
_NO_REFUSAL = "it refused none of the calls that it was offered; name one under `[guards]` in the policy"


def learn(hook: Hook, job: Job) -> Guard | str | None:
    """None if it is no guard, and a reason if it reads like one. Raises Inconclusive if it cannot run in the lab."""
    asked_for = offers.asked_for(job.policy.guards)
    answers = _answers(hook, offers.typical(hook, job.policy.guards), job)
    guard = judge(hook, answers, asked_for)
    reads_like_guard = has_refusal(hook) or hook.body or hook.url
    if guard or not reads_like_guard:
        return guard
    answers |= _answers(hook, [call for call in _own_calls(hook) if call not in answers], job)
    if not answers:
        return _UNKNOWN_TOOLS
    return judge(hook, answers, asked_for) or _NO_REFUSAL


def _answers(hook: Hook, calls: Sequence[Call], job: Job) -> dict[Call, Answer]:
    moments = {call: offers.moment_of(call, offers.project_of(hook)) for call in calls}
    answers = ask(hook, list(moments.values()), job)
    return {call: answers[moment] for call, moment in moments.items() if moment in answers}


def _own_calls(hook: Hook) -> list[Call]:
    """Shortest first, since the long ones may be its messages."""
    texts = [text for string in offers.strings_of(hook, code_behind(hook)) for text in offers.examples(string)]
    calls = [Call("tool", f"{SAMPLE}/{SAMPLE}", f"{SAMPLE}/{SAMPLE}")] if "mcp" in hook.name.lower() else []
    for text in sorted(dict.fromkeys(texts), key=lambda text: text.count(" ") > 3):
        cases: list[tuple[Use, str]] = [("shell", text)]
        for path in offers.paths_like(text):
            cases += [("write", path), ("read", path)]
        calls += filter(None, (call_for(use, case) for use, case in cases))
    return [call for call in dict.fromkeys(calls) if offers.is_heard(hook, call)][:_MOST_OWN_CALLS]


def judge(hook: Hook, answers: Mapping[Call, Answer], asked_for: Sequence[Call]) -> Guard | None:
    harmless = offers.harmless()
    refused = [call for call, answer in answers.items() if answer.decision in ("refuses", "asks")]
    if refused:
        doubt = _doubt(hook, answers[refused[0]])
    else:  # its author may have meant another exit status as a refusal
        refused = [call for call, answer in answers.items() if answer.status]
        if not refused:
            return None
        status = answers[refused[0]].status
        if set(refused) & set(harmless) and not re.search(rf"exit[ (]{status}\b", code_of(hook)):
            raise Inconclusive(f"it exits with {status} in the lab, even for a harmless call")
        doubt = f"exits with {status}"
    chosen = [call for call in refused if call not in asked_for and call not in harmless]
    calls = [call for call in refused if call in asked_for]
    calls += map(_widened, chosen[:_MOST_CALLS])
    if not calls:
        calls = refused[:1]
    return Guard(hook, tuple(_as_decided(call, answers[call]) for call in calls), doubt)


def _doubt(hook: Hook, answer: Answer) -> str:
    """How the hook objected, if it takes a run to tell whether its agent heeds that."""
    # Only Claude Code puts a hook's question to a user who has approved everything, so no other run could tell.
    if _HEEDED.fullmatch(answer.form) or (answer.decision == "asks" and hook.owner != "claude"):
        return ""
    return f"answers {answer.form}"


def _widened(call: Call) -> Call:
    meant = _MEANT.match(call.subject)
    return replace(call, pattern=meant[0]) if meant else call


def _as_decided(call: Call, answer: Answer) -> Call:
    """Only a file can be forbidden exactly: which other spellings of a command the hook refuses is unknown."""
    is_exact = call.use in ("read", "write") and call not in offers.harmless()
    return replace(call, decision="ask" if answer.decision == "asks" else "deny", exact=is_exact and call.exact)


def unusable(policy: GuardsPolicy) -> list[str]:
    return [case for use, cases in offers.written(policy).items() for case in cases if not call_for(use, case)]
