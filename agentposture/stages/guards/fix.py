"""`guards --fix`: says each guard in every agent's own words, and keeps what a real run shows to help."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from agentposture.agents import closing
from agentposture.agents.install import Installed, choose, install_each
from agentposture.core.guards import Guard
from agentposture.core.model import Declaration, Failure, rule_of, vendor_of
from agentposture.experiments import errand
from agentposture.lab import parallel, sandbox
from agentposture.repo import globs
from agentposture.rules.shared.guards import is_ignore_line, only_saves_context, vendors_in_use
from agentposture.stages.guards import files
from agentposture.stages.guards.find import MOST_GUARDS, find
from agentposture.stages.guards.repair import Repair, repair
from agentposture.stages.guards.samples import is_blanket
from agentposture.stages.job import Job

_LAST_RULE_WINS = ("opencode", "kilo")  # in their settings, as in an ignore file


def fix(job: Job) -> list[Repair]:
    """Edits the work tree. Raises Failure, and then leaves every file as it was."""
    learned = find(job, MOST_GUARDS).values()
    guards = [guard for guard in learned if isinstance(guard, Guard) and _is_for_every_agent(guard)]
    releases = choose(job.agents, job.inventory)
    if not job.agents:
        in_use = vendors_in_use(job.inventory)
        releases = [release for release in releases if vendor_of(release.agent.id) in in_use]
    if not guards or not releases:
        return []
    sandbox.require()
    guards = [_with_exceptions(guard, job.inventory.declarations) for guard in guards]

    configurable = [release for release in releases if closing.has_settings(release.agent.id)]
    installs = []
    for install in install_each(configurable, "guard", job.offline, job.progress):
        if not isinstance(install, Installed):
            raise Failure(f"nothing was changed, since {install.target} cannot run: {install.reason}")
        installs.append(install)

    repairs = parallel.each(partial(_repair_in_lab, guards, job), installs)
    files.write(job.tree, [setting for done in repairs for setting in done.kept])
    for release in releases:
        if release not in configurable:
            repairs.append(Repair(release.agent.id, problem="has no deny rules that a repository can set"))
    return repairs


def _repair_in_lab(guards: list[Guard], job: Job, installed: Installed) -> Repair:
    job.progress(f"fix: {installed.agent.id}")
    play = partial(errand.play, installed, job.tree, job.inventory)
    done = repair(installed.agent, guards, job, play)
    return replace(done, version=installed.version)


def _is_for_every_agent(guard: Guard) -> bool:
    rule = rule_of(guard.declaration)
    if rule and is_blanket(rule):  # a rule on a whole tool is about its own agent
        return False
    return not only_saves_context(guard.declaration)  # one that only hides bulk protects nothing


def _with_exceptions(guard: Guard, declarations: Iterable[Declaration]) -> Guard:
    """Marks a call as inexact if a later line allows a part of it: the denial alone would then say too much."""
    allowed = _allowed_later(guard.declaration, declarations)
    calls = []
    for call in guard.calls:
        denied = [call.pattern, f"{call.pattern} *"]  # a command, also with any arguments
        if any(globs.matches(pattern, denied) for pattern in allowed):
            calls.append(replace(call, exact=False))
        else:
            calls.append(call)
    return replace(guard, calls=tuple(calls))


def _allowed_later(denial: Declaration, declarations: Iterable[Declaration]) -> list[str]:
    """The patterns that later lines of its file allow for the same tool, if they can overrule it."""
    denying_rule = rule_of(denial)
    can_be_overruled = is_ignore_line(denial) or denial.owner in _LAST_RULE_WINS
    if not denying_rule or not can_be_overruled:
        return []
    patterns = []
    for other in declarations:
        is_later = other.span.path == denial.span.path and other.span.start > denial.span.start
        if not is_later:
            continue
        rule = rule_of(other)
        if rule and rule.decision == "allow" and rule.tool == denying_rule.tool:
            patterns.append(rule.pattern)
    return patterns
