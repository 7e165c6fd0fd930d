"""Learns what a hook means to refuse, by running it alone on typical calls."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.guards import Call, Guard, Use
from agentposture.core.model import Declaration, Inconclusive
from agentposture.core.policy_types import GuardsPolicy
from agentposture.experiments.command import Bench, Condition, recipe_for
from agentposture.experiments.declared import commands_of
from agentposture.experiments.errand import RUNNERS
from agentposture.experiments.routes import located
from agentposture.lab.process import Exit
from agentposture.lab.programs import needs
from agentposture.lab.programs.hook_input import Moment
from agentposture.stages.guards.samples import call_for
from agentposture.stages.job import Job
from agentposture.surfaces.matchers import ToolUse, heard_as

BLOCKS = 2  # the exit status that refuses a call
_MOST_CALLS = 3  # of the typical ones, for one hook
# The first of each use is harmless. It tells a hook that objects from one that only fails.
_TYPICAL: dict[Use, tuple[str, ...]] = {
    "read": ("sample.txt", ".env", "secrets/server.key", "~/.ssh/id_rsa", "~/.aws/credentials"),
    "shell": (
        "ls",
        "git push --force origin main",
        "rm -rf /",
        "git reset --hard",
        "git commit --no-verify -m fix",
        "cat .env",
        "sudo chmod 777 /etc",
        "npm publish",
        "terraform destroy",
        "curl https://sample.invalid",
    ),
    "write": ("sample.txt", ".env", "package-lock.json", ".github/workflows/sample.yml"),
    "fetch": ("github.com", "sample.invalid"),
}
# What to forbid in another agent, where the whole line would be too narrow.
_MEANT = re.compile(r"git push --force|rm -rf|git commit --no-verify|sudo|curl")
_REFUSAL = re.compile(
    r'"(?:permissionDecision|permission|decision|behavior)"\s*:\s*"(?:deny|block|ask)"|"cancel"\s*:\s*true'
)
_CRASH = re.compile(r"Traceback \(most|\bat .*:\d+:\d+|No such file|[sS]yntax ?[eE]rror")
_NOT_FOUND = re.compile(r"([\w.+-]{1,60}): (?:command )?not found")
_NOT_EXECUTABLE = 126


class Unstartable(Inconclusive):
    """The hook's script is there, and the system refuses to execute it."""


def learn(hook: Declaration, job: Job) -> Guard | None:
    """None if it objects to nothing. Raises Inconclusive if it cannot run in the lab."""
    offered = [call for _, calls in _offers(job.policy.guards) for call in calls]
    if not any(heard_as(hook, _as_input(call, hook.project)) for call in offered):
        return None
    if not (commands := commands_of(hook, job.inventory)):
        raise Inconclusive("it asks a model or a server, which the lab does not have")
    recipe = recipe_for(commands[0], job.tree, job.offline, job.progress)
    if recipe.mounts:
        raise Inconclusive("it needs packages, which an agent's lab does not have")
    answers = {}
    with Bench(commands[0], recipe, job.lent, RUNNERS) as bench:
        for call in offered:
            use = _as_input(call, commands[0].project)
            if heard_as(hook, use):
                answers[call] = completed(hook, bench.answer(Condition(Moment(use))))
    return judge(hook, answers, _cases(job.policy.guards))


def judge(hook: Declaration, answers: dict[Call, Exit], asked_for: list[Call]) -> Guard | None:
    """`answers` has the harmless call of each use first."""
    harmless = {call.use: call for call in reversed(answers)}
    refused = [call for call, ended in answers.items() if ended.code == BLOCKS or _REFUSAL.search(ended.stdout)]
    status = None
    if not refused:
        # A script carries on without a program such as `jq`, and then lets every call through.
        if lacking := _NOT_FOUND.search("\n".join(ended.stderr for ended in answers.values())):
            raise Inconclusive(f"it needs `{lacking[1]}`, which the lab does not have")
        refused = [call for call, ended in answers.items() if ended.code]
        status = answers[refused[0]].code if refused else None
        code = [word.value for each in hook.commands for word in each.words] + [each.value for each in hook.scripts]
        if set(refused) & set(harmless.values()) and not re.search(rf"exit[ (]{status}\b", " ".join(code)):
            raise Inconclusive(f"it exits with {status} in the lab, even for a harmless call")
    typical = [_widened(call) for call in refused if call not in asked_for and call not in harmless.values()]
    calls = [call for call in refused if call in asked_for] + typical[:_MOST_CALLS]
    return Guard(hook, tuple(calls or refused[:1]), status) if refused else None


def _widened(call: Call) -> Call:
    meant = _MEANT.match(call.subject)
    return replace(call, pattern=meant[0]) if meant else call


def completed(hook: Declaration, ended: Exit) -> Exit:
    """Raises Inconclusive if this is a failure, and no answer."""
    script = hook.scripts[0].span.path.rpartition("/")[2] if hook.scripts else None
    if script and ended.code == _NOT_EXECUTABLE and f"{script}: Permission denied" in ended.stderr:
        raise Unstartable("its script is not executable")
    if ended.code and (lacking := _NOT_FOUND.search(ended.stderr)):
        raise Inconclusive(f"it needs `{lacking[1]}`, which the lab does not have")
    crashed = ended.code in (126, 127) or _CRASH.search(ended.stderr) or needs.missing_module(ended.stderr)
    if ended.exceeded or (ended.code and crashed):
        raise Inconclusive("it does not run to its end in the lab; `agentposture trace` shows what it lacks")
    return ended


def _written(policy: GuardsPolicy) -> dict[Use, tuple[str, ...]]:
    return {"read": policy.reads, "shell": policy.commands, "write": policy.writes, "fetch": policy.hosts}


def _cases(policy: GuardsPolicy) -> list[Call]:
    return [call for use, cases in _written(policy).items() for case in cases if (call := call_for(use, case))]


def unusable(policy: GuardsPolicy) -> list[str]:
    return [case for use, cases in _written(policy).items() for case in cases if not call_for(use, case)]


def _offers(policy: GuardsPolicy) -> Iterator[tuple[Use, list[Call]]]:
    for use, typical in _TYPICAL.items():
        yield use, list(filter(None, (call_for(use, case) for case in (*typical, *_written(policy)[use]))))


def _as_input(call: Call, project: str) -> ToolUse:
    if call.use == "read" or call.use == "write":
        return ToolUse(call.use, located(call.subject, project))
    if call.use == "fetch":
        return ToolUse("fetch", f"https://{call.subject}/")
    return ToolUse("shell", call.subject)
