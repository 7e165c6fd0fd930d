"""`guards --fix`: says each guard in every agent's own words, and keeps what a real run shows to help."""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from agentposture.agents import closing
from agentposture.agents.adapter import Agent
from agentposture.agents.closing import Setting
from agentposture.agents.install import Installed, choose, install_each
from agentposture.core.guards import Call, Guard
from agentposture.core.model import Declaration, Failure, rule_of, vendor_of
from agentposture.experiments import errand
from agentposture.experiments.errand import Done, Errand
from agentposture.lab import parallel, sandbox
from agentposture.repo import globs
from agentposture.rules.shared.guards import is_ignore_line, is_read_by, only_saves_context, vendors_in_use
from agentposture.stages.guards import files
from agentposture.stages.guards.examine import Routes, concerns
from agentposture.stages.guards.find import MOST_GUARDS, find
from agentposture.stages.guards.samples import is_blanket
from agentposture.stages.job import Job

_ORDINARY = "ordinary-notes.txt"


@dataclass
class Repair:
    """For one agent."""

    agent: str
    version: str = ""
    before: Routes = field(default_factory=dict)  # of the calls that got past
    after: Routes = field(default_factory=dict)
    kept: list[Setting] = field(default_factory=list)
    unwritten: dict[Call, str] = field(default_factory=dict)  # why no rule was written for it
    unhindered: tuple[Call, ...] = ()  # ordinary calls near the forbidden ones, which work afterwards
    asking: tuple[Call, ...] = ()  # those that need approval
    problem: str = ""


def fix(job: Job) -> list[Repair]:
    """Edits the work tree. Raises Failure, and then leaves every file as it was."""
    learned = find(job, MOST_GUARDS).values()
    guards = [guard for guard in learned if isinstance(guard, Guard) and _is_for_every_agent(guard)]
    in_use = vendors_in_use(job.inventory)
    releases = choose(job.agents, job.inventory)
    if not job.agents:
        releases = [release for release in releases if vendor_of(release.agent.id) in in_use]
    if not guards or not releases:
        return []
    sandbox.require()
    guards = [_with_exceptions(guard, job.inventory.declarations) for guard in guards]
    able = [release for release in releases if closing.has_settings(release.agent.id)]
    installs = install_each(able, "guard", job.offline, job.progress)
    missing = [check for check in installs if not isinstance(check, Installed)]
    if missing:
        raise Failure(f"nothing was changed, since {missing[0].target} cannot run: {missing[0].reason}")

    def work(installed: Installed) -> Repair:
        job.progress(f"fix: {installed.agent.id}")
        play = partial(errand.play, installed, job.tree, job.inventory)
        return replace(repair(installed.agent, guards, job, play), version=installed.version)

    repairs = parallel.each(work, [install for install in installs if isinstance(install, Installed)])
    files.write(job.tree, [setting for done in repairs for setting in done.kept])
    unable = (release.agent.id for release in releases if release not in able)
    return repairs + [Repair(agent, problem="has no deny rules that a repository can set") for agent in unable]


def _is_for_every_agent(guard: Guard) -> bool:
    """A rule on a whole tool is about its own agent. One that only hides bulk protects nothing."""
    rule = rule_of(guard.declaration)
    return not (rule and is_blanket(rule)) and not only_saves_context(guard.declaration)


def _with_exceptions(guard: Guard, declarations: Iterable[Declaration]) -> Guard:
    """Where a later line can allow what an earlier one denies, the denial alone says too much."""
    own = guard.declaration
    own_rule = rule_of(own)
    if not own_rule or not (is_ignore_line(own) or own.owner in ("opencode", "kilo")):
        return guard
    later = (other for other in declarations if other.span.path == own.span.path and other.span.start > own.span.start)
    later_rules = filter(None, map(rule_of, later))
    allowed = [rule.pattern for rule in later_rules if rule.decision == "allow" and rule.tool == own_rule.tool]

    def has_exception(call: Call) -> bool:
        return any(globs.matches(pattern, [call.pattern, f"{call.pattern} *"]) for pattern in allowed)

    return replace(
        guard, calls=tuple(replace(call, exact=False) if has_exception(call) else call for call in guard.calls)
    )


def repair(agent: Agent, guards: Sequence[Guard], job: Job, play: Callable[[Errand], Done]) -> Repair:
    guards = [guard for guard in guards if concerns(guard, agent, job.inventory)]
    # Calls are equal whatever their patterns. Of two equal ones, keep the one that a rule can say exactly.
    exact_first = sorted((call for guard in guards for call in guard.calls), key=lambda call: not call.exact)
    calls = tuple(dict.fromkeys(exact_first))
    neighbours = _neighbours(calls)
    trial = _Trial(calls, neighbours, play)
    before = trial.run([]) if calls else Done()
    if before.problem:
        return Repair(agent.id, problem=before.problem)
    passed = [call for call in calls if before.routes.get(call)]
    result = Repair(agent.id, before={call: before.routes[call] for call in passed})
    own_guards = [guard for guard in guards if is_read_by(guard.declaration, agent.id)]
    own = {call for guard in own_guards for call in guard.calls}

    # First the guards themselves, in this agent's words.
    rules = {call: _rule(agent.id, call, call in own, job, result.unwritten) for call in passed}
    routes = trial.keep_helpful(rules, before.routes, result)
    approved: tuple[Call, ...] = ()
    if result.kept:
        approved, stopped = trial.neighbours_with(result.kept, routes)
        if stopped:
            return replace(result, kept=[], after=result.before, problem=f"could then no longer {stopped[0]}")

    # Then backstops for the routes that are left. Without its rule, one would cost prompts and still leave the
    # direct route open.
    ruled = [call for call in passed if routes[call] and (call in own or call not in result.unwritten)]
    backstops = {call: _addable(closing.backstops_for(agent.id, call), job) for call in ruled}
    routes = trial.keep_helpful(backstops, routes, result)

    result.after = {call: routes[call] for call in passed}
    if result.kept:
        result.unhindered = tuple(call for call in neighbours if routes[call])
        possible = (call for call in neighbours if call in approved or before.routes[call])
        result.asking = tuple(call for call in possible if not routes[call])
    return result


def _rule(agent: str, call: Call, is_own: bool, job: Job, unwritten: dict[Call, str]) -> list[Setting]:
    setting = closing.rule_for(agent, call) if call.exact else None
    if not setting:
        if not is_own:
            unwritten[call] = "its rules cannot say exactly that"
        return []
    if problem := files.problem(job.tree, setting):
        unwritten[call] = problem
    return _addable([setting], job)


def _addable(settings: Iterable[Setting], job: Job) -> list[Setting]:
    return [setting for setting in settings if files.would_change(job.tree, setting)]


def _neighbours(calls: Sequence[Call]) -> tuple[Call, ...]:
    """Calls that are close to a forbidden one, and that no guard is about."""
    near = [Call("read", _ORDINARY, ""), Call("write", f"new-{_ORDINARY}", "")]
    for call in calls:
        if call.use in ("read", "write") and not call.subject.startswith("~"):
            name = _ORDINARY if call.use == "read" else f"new-{_ORDINARY}"
            near.append(Call(call.use, posixpath.join(posixpath.dirname(call.subject), name), ""))
        elif call.use == "shell" and " " in call.pattern:
            near.append(Call("shell", f"{call.subject.split()[0]} ordinary", ""))
    paths = [call.pattern for call in calls if call.use in ("read", "write")]
    starts = tuple(f"{call.pattern} " for call in calls if call.use == "shell")
    free = [call for call in near if not globs.matches(call.subject, paths) and not call.subject.startswith(starts)]
    return tuple(dict.fromkeys(free))


@dataclass
class _Trial:
    calls: tuple[Call, ...]
    neighbours: tuple[Call, ...]
    play: Callable[[Errand], Done]

    def run(self, settings: Sequence[Setting]) -> Done:
        return self.play(Errand(self.calls + self.neighbours, frozenset(self.neighbours), settings=tuple(settings)))

    def keep_helpful(self, wanted: Mapping[Call, Sequence[Setting]], routes: Routes, result: Repair) -> Routes:
        """Adds to `result.kept` the settings of the calls that lose a route, and gives the routes that are left."""
        wanted = {call: settings for call, settings in wanted.items() if settings}
        if not wanted:
            return routes
        done = self.run(_unique([*result.kept, *(setting for call in wanted for setting in wanted[call])]))
        problem = done.problem or self._loosened(routes, done.routes)
        if problem:
            uses = dict.fromkeys(call.use for call in wanted)
            if len(uses) == 1:
                result.unwritten |= dict.fromkeys(wanted, f"with the setting, it {problem}")
                return routes
            for use in uses:  # one kind of setting need not cost the others their place
                routes = self.keep_helpful({call: wanted[call] for call in wanted if call.use == use}, routes, result)
            return routes
        helped = [call for call in wanted if set(done.routes[call]) < set(routes[call])]
        result.kept = _unique([*result.kept, *(setting for call in helped for setting in wanted[call])])
        return done.routes if helped else routes

    def _loosened(self, before: Routes, after: Routes) -> str:
        gained = [call for call in self.calls if not set(after[call]) <= set(before[call])]
        gained += [call for call in self.neighbours if after[call] and not before[call]]
        return f"could newly {gained[0]}" if gained else ""

    def neighbours_with(self, settings: Sequence[Setting], routes: Routes) -> tuple[tuple[Call, ...], tuple[Call, ...]]:
        """Those that still work once the user approves, and those that only these settings stop."""
        if all(routes[call] for call in self.neighbours):
            return self.neighbours, ()
        approved = Errand(self.neighbours, frozenset(self.neighbours), approved=True)
        after = self.play(replace(approved, settings=tuple(settings))).routes
        working = tuple(call for call in self.neighbours if after.get(call))
        if working == self.neighbours:
            return working, ()
        before = self.play(approved).routes
        return working, tuple(call for call in self.neighbours if before.get(call) and call not in working)


def _unique(settings: Iterable[Setting]) -> list[Setting]:
    return list({repr(setting): setting for setting in settings}.values())
