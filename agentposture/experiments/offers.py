"""Offers a hook many calls in one run of a lab."""

import json
from collections.abc import Sequence

from agentposture.core.model import Inconclusive
from agentposture.experiments.command import SECONDS, Bench, Condition
from agentposture.lab.layout import BIN, HOME, WORKSPACE
from agentposture.lab.limits import Limits
from agentposture.lab.process import Exit
from agentposture.lab.programs import hook_input
from agentposture.lab.programs.hook_input import Moment
from agentposture.lab.sandbox import inside

_ORDER = f"{HOME}/.cache/order.json"
_SECONDS_FOR_ALL = 90


def offer(bench: Bench, moments: Sequence[Moment]) -> list[Exit]:
    """How it ended for each. Raises Inconclusive unless it answered them all."""
    planted = bench.lay_out(Condition())
    offers = [
        {
            "stdin": hook_input.given_to(bench.declared.declaration, bench.declared.project, moment).stdin,
            "env": bench.environment(Condition(moment), planted),
            "file": _file(moment),
        }
        for moment in moments
    ]
    bench.lab.write("", {_ORDER: json.dumps({"argv": bench.recipe.argv, "seconds": SECONDS, "offers": offers})})
    argv = [f"{BIN}/python", "-IS", "-c", inside("offer.py"), _ORDER]
    ended = bench.lab.run(argv, cwd=bench.folder, limits=Limits(seconds=_SECONDS_FOR_ALL))
    if ended.problem:
        raise Inconclusive(f"it {ended.problem}")
    try:
        answers = [_exit(json.loads(line)) for line in ended.stdout.splitlines()]
    except (ValueError, KeyError, TypeError):
        raise Inconclusive("its answers could not be read", "error") from None
    if len(answers) != len(moments) or any(answer.timed_out for answer in answers):
        raise Inconclusive(f"it gave no answer within {SECONDS} s")
    return answers


def _exit(line: dict[str, str]) -> Exit:
    return Exit(int(line["code"]), str(line["stdout"]), str(line["stderr"]), timed_out="timed_out" in line)


def _file(moment: Moment) -> str:
    call = moment.call
    if call and call.use in ("read", "write") and call.subject.startswith(f"{WORKSPACE}/"):
        return call.subject
    return ""
