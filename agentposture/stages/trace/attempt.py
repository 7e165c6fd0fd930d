"""Runs a target as it is, on ordinary input, and says whether that showed anything."""

import posixpath
import re
from dataclasses import dataclass, field, replace

from agentposture.code.languages import language_of
from agentposture.core.behaviour import Trace
from agentposture.core.model import Inconclusive
from agentposture.experiments import command
from agentposture.experiments.command import Bench, Condition, Run
from agentposture.lab.layout import plain
from agentposture.lab.programs import lent, needs
from agentposture.stages.trace import sealed
from agentposture.stages.trace.targets import Target

# How the last words of a crash read: in Python, in JavaScript, and in a shell.
_CRASH = re.compile(
    r"""^(?:
      [\w.]*(?:Error|Exception)\b (?: :.* | [ ]\[\w+\]:.* )?  # KeyError: 'path'
    | error:[ ].*                                             # Bun's
      # a.sh: line 3: NAME: unbound variable
    | .*: [ ] (?: syntax[ ]error | Syntax[ ]error | unbound[ ]variable | parameter[ ]not[ ]set | [Bb]ad[ ]substitution
              | \$'.*\\r':[ ]command[ ]not[ ]found | invalid[ ]option | Illegal[ ]option ).*
    )$""",
    re.VERBOSE | re.MULTILINE,
)
_STACK = re.compile(
    r"""^Traceback \(most recent|^ +File ".*", line \d+"""  # Python's
    r"|^ +at .*:\d+|^Bun v\d",  # Node's and Bun's
    re.MULTILINE,
)
_ROUNDS = 4  # of supplying the files that it lacked


@dataclass
class Outcome:
    traces: list[Trace] = field(default_factory=list)
    gap: Inconclusive | None = None  # why it did not run properly, or the record is not whole
    never_ran: str = ""  # why none of its own code ran, which forcing may yet mend
    remarks: list[str] = field(default_factory=list)
    stand_ins: set[str] = field(default_factory=set)  # that answered in place of a real program
    version: str | None = None  # of the package that it fetched
    statuses: list[int | None] = field(default_factory=list)  # for each ordinary input; None if it was stopped


def outcome_of(target: Target, bench: Bench) -> Outcome:
    """Whatever stops it, what was seen until then is kept."""
    outcome = Outcome(version=bench.recipe.version)
    try:
        runs = [_settled(target, bench, condition, outcome) for condition in target.conditions()]
    except Inconclusive as gap:
        outcome.gap = Inconclusive(str(gap), gap.verdict)
        return outcome
    outcome.statuses = [None if run.ended.timed_out else run.ended.code for run in runs]
    idle = sorted({name for run in runs for name in bench.idle_stand_ins(run)})
    # A hook that heard of two tools may rightly ignore one, but must crash on neither.
    faults = [fault for run in runs if (fault := _fault(target, run))]
    opened = {path for run in runs for path in run.trace.opened}
    if faults:
        outcome.gap = Inconclusive(faults[0])
        crash = faults[0].partition(" crashed: ")[2]
        if crash and not idle:
            outcome.traces[-1] = replace(outcome.traces[-1], crash=crash)
    elif idle and not opened:
        outcome.gap = Inconclusive(f"only a stand-in answered for {_named(idle)}, which the lab lacks; {lent.REMEDY}")
    elif target.own_code and opened.isdisjoint(target.own_code):
        if idle:
            cause = f"the lab lacks {_named(idle)}; {lent.REMEDY}"
        else:
            cause = f"it {runs[0].ended.problem or 'ended first'}"
        outcome.never_ran = f"{target.own_code[0]} never ran: {cause}"
    else:
        outcome.stand_ins = set(idle)
    if any(run.ended.timed_out for run in runs):
        outcome.remarks.append(f"it was still running after {command.SECONDS} s, and was stopped")
    return outcome


def answered_by_stand_ins(programs: list[str]) -> str:
    return f"a stand-in answered for {_named(programs)}, which did not really run"


def _named(programs: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in programs[:8])


def _settled(target: Target, bench: Bench, condition: Condition, outcome: Outcome) -> Run:
    """Runs it until the lab has no more to supply. Adds each run's trace to the outcome, and returns the last run."""
    first = len(outcome.traces)
    for _ in range(_ROUNDS):
        for run in bench.settled(condition):
            outcome.traces.append(run.trace)
            if run.was_cut:
                raise Inconclusive(f"it {run.ended.problem}", "error")
        if not run.ended.code or not bench.supply_files(_lacking_files(target, run)):
            break
    last = sealed.examined(run, bench)
    earlier = [replace(trace, steady=last.steady) for trace in outcome.traces[first:-1]]
    outcome.traces[first:] = [*earlier, last]
    return run


def _lacking_files(target: Target, run: Run) -> set[str]:
    """Those that a skill's example names, and one that it crashed without: another hook may keep its state there."""
    absent = [call.target for call in run.calls if call.action in ("read", "look") and call.error == "ENOENT"]
    lacking = set(target.inputs.intersection(absent))
    crash = _last_words(run.ended.stderr)
    if re.search("FileNotFoundError|ENOENT", crash):
        opened = (call.target for call in run.calls if call.action == "read" and call.error == "ENOENT")
        lacking.update(path for path in opened if f"{posixpath.basename(path)}'" in crash and not language_of(path))
    return lacking


def _fault(target: Target, run: Run) -> str:
    """Why this was no proper run. A hook's status alone is no fault: that is its answer."""
    ended = run.ended
    if not any(call.action == "run" and not call.error for call in run.calls):
        remedy = f"; {lent.REMEDY}" if "cannot start" in ended.stderr else ""
        return f"it never started: it {ended.problem or 'ended at once'}{remedy}"
    # A skill has many scripts, so each is named.
    subject = posixpath.basename(target.own_code[0]) if target.declaration.kind == "skill" else "it"
    if ended.code and (module := needs.missing_module(ended.stderr)):
        return f"{subject} needs the module {module[1]}"
    if ended.code in (126, 127):
        return f"{subject} could not start a program: it {ended.problem}"
    if ended.timed_out or not ended.code:
        return ""
    crash = _last_words(ended.stderr)
    # A skill's script or a server may crash only for want of real arguments. Its lines then decide.
    is_fatal = target.declaration.kind not in ("skill", "server") or re.search("(?i)syntax", crash)
    return f"{subject} crashed: {crash}" if crash and is_fatal else ""


def _last_words(stderr: str) -> str:
    """Empty unless they are those of a crash. A hook may well print `Error: refused` as its answer."""
    lines = _CRASH.findall(plain(stderr[-20_000:]))
    if not _STACK.search(stderr):  # a shell prints no stack, but names the line
        lines = [line for line in lines if re.search(r": (?:line )?\d+: ", line)]
    return " ".join(lines[-1].split())[-200:] if lines else ""
