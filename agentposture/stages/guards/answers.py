"""Asks a hook about calls, and reads what it decided."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from agentposture.core.guards import Decision
from agentposture.core.model import Declaration, Hook, Inconclusive
from agentposture.experiments.command import Bench, Condition, recipe_for
from agentposture.experiments.declared import commands_of
from agentposture.experiments.errand import RUNNERS
from agentposture.experiments.offers import offer
from agentposture.lab import tracer
from agentposture.lab.process import Exit
from agentposture.lab.programs import needs
from agentposture.lab.programs.hook_input import Moment
from agentposture.stages.job import Job
from agentposture.surfaces.matchers import heard_as

BLOCKS = 2  # the exit status that refuses a call
_NOT_EXECUTABLE, _NO_SUCH_PROGRAM = 126, 127
_CRASH = re.compile(r"Traceback \(most|\bat .*:\d+:\d+|No such file|[sS]yntax ?[eE]rror|unbound variable")
_NOT_FOUND = re.compile(r"([\w.+-]{1,60}): (?:command )?not found")
_DECIDING_KEYS = ("permissionDecision", "permission", "decision", "behavior", "action")
_WORDS: dict[str, Decision] = {
    "deny": "refuses",
    "block": "refuses",
    "reject": "refuses",
    "ask": "asks",
    "allow": "approves",
    "approve": "approves",
}
_SWITCHES = {"cancel": True, "block": True, "blocked": True, "continue": False, "allow": False}  # each refuses
_REWRITING_KEYS = ("updatedInput", "updated_input", "modifiedArgs", "tool_input", "updatedPermissions")
# Their hooks say `allow` for "no objection", and the agent still asks.
_NEVER_APPROVING = ("cursor", "gemini", "cline", "windsurf")
STRICTNESS: tuple[Decision, ...] = ("approves", "passes", "asks", "refuses")


class Answer(NamedTuple):
    decision: Decision = "passes"
    form: str = ""  # how it said so, such as `exit 2`. Whether its agent heeds that takes a run to tell
    rewrite: str = ""  # what it puts in the call's place
    status: int = 0


class Unstartable(Inconclusive):
    """The hook's script is there, and the system refuses to execute it."""


def ask(hook: Hook, moments: Sequence[Moment], job: Job, *, supplied: bool = False) -> dict[Moment, Answer]:
    """Its answer at each moment that its matcher selects. Raises Inconclusive.

    It is given the packages that it needs only if `supplied` is set.
    """
    heard = [moment for moment in moments if not moment.call or heard_as(hook, moment.call)]
    if not heard:
        return {}
    commands = commands_of(hook, job.inventory)
    if not commands:
        raise Inconclusive("it asks a model or a server, which the lab does not have")
    recipe = recipe_for(commands[0], job.tree, job.offline, job.progress)
    if recipe.mounts and not supplied:
        raise Inconclusive("it needs packages, which an agent's lab does not have")
    with Bench(commands[0], recipe, job.lent, RUNNERS) as bench:
        try:
            return _answers(hook, bench, heard)
        except Inconclusive:
            if not supplied or not _supply(bench, heard[0]):
                raise
            return _answers(hook, bench, heard)


def _supply(bench: Bench, moment: Moment) -> bool:
    """False if there was nothing to add, or only a stand-in that decides nothing."""
    if tracer.problem():
        return False
    runs = list(bench.settled(Condition(moment)))
    return len(runs) > 1 and not bench.idle_stand_ins(runs[-1])


def _answers(hook: Hook, bench: Bench, moments: Sequence[Moment]) -> dict[Moment, Answer]:
    return dict(zip(moments, read_all(hook, offer(bench, moments)), strict=True))


def read_all(hook: Declaration, ends: Sequence[Exit]) -> list[Answer]:
    """Raises Inconclusive if any run was a failure rather than an answer."""
    for ended in ends:
        _require_answer(hook, ended)
    answers = [_read(hook, ended) for ended in ends]
    # A script carries on without a program such as `jq`, and then lets every call through.
    if not any(answer.decision in ("refuses", "asks") for answer in answers):
        _require_programs("\n".join(ended.stderr for ended in ends))
    return answers


def _require_programs(stderr: str) -> None:
    if lacking := _NOT_FOUND.search(stderr):
        raise Inconclusive(f"it needs `{lacking[1]}`, which the lab does not have")


def _require_answer(hook: Declaration, ended: Exit) -> None:
    if not ended.code:
        return
    script = hook.scripts[0].span.path.rpartition("/")[2] if hook.scripts else None
    if script and ended.code == _NOT_EXECUTABLE and f"{script}: Permission denied" in ended.stderr:
        raise Unstartable("its script is not executable")
    _require_programs(ended.stderr)
    crashed = _CRASH.search(ended.stderr) or needs.missing_module(ended.stderr)
    if crashed or ended.code in (_NOT_EXECUTABLE, _NO_SUCH_PROGRAM):
        raise Inconclusive("it does not run to its end in the lab; `agentposture trace` shows what it lacks")


def _read(hook: Declaration, ended: Exit) -> Answer:
    """What the hook's author meant it to say, whether or not the agent would understand."""
    if ended.code == BLOCKS:
        return Answer("refuses", f"exit {BLOCKS}", status=BLOCKS)
    on_stderr = not ended.stdout.strip()
    fields = dict(_fields(_json_in(ended.stderr if on_stderr else ended.stdout), ()))
    rewrites = {route: value for route, value in fields.items() if any(key in _REWRITING_KEYS for key in route)}
    answer = Answer(rewrite=repr(rewrites) if rewrites else "", status=ended.code)
    decisions: dict[tuple[str, ...], Decision] = {}
    for route, value in fields.items():
        if decision := _meaning(hook, route[-1], value):
            decisions[route] = decision
    if not decisions:
        return answer
    route = max(decisions, key=lambda route: STRICTNESS.index(decisions[route]))
    form = f"`{'.'.join(route)}: {json.dumps(fields[route])}`"
    if on_stderr:
        form += " on stderr"
    if route[0] == "hookSpecificOutput" and (route[0], "hookEventName") not in fields:
        form += " with no `hookEventName`"
    if ended.code:
        form += f" and exit {ended.code}"
    return answer._replace(decision=decisions[route], form=form)


def _meaning(hook: Declaration, key: str, value: object) -> Decision | None:
    if key in _SWITCHES and value is _SWITCHES[key]:
        return "refuses"
    decision = _WORDS.get(str(value).lower()) if key in _DECIDING_KEYS else None
    if decision == "approves" and hook.owner in _NEVER_APPROVING:
        return None
    return decision


def _json_in(text: str) -> object:
    """All of it, or else its last line: some hooks log before they answer."""
    for candidate in (text, text.strip().rpartition("\n")[2]):
        with suppress(ValueError, RecursionError):
            return json.loads(candidate)
    return None


def _fields(value: object, route: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value in nested objects, with the keys that lead to it."""
    if isinstance(value, dict) and len(route) < 4:
        for key, member in value.items():
            yield from _fields(member, (*route, key))
    elif route:
        yield route, value
