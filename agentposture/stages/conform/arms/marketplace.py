"""How many agents does one install arm?"""

from collections.abc import Sequence
from functools import partial

from agentposture.agents import install as agents
from agentposture.agents.adapter import Session
from agentposture.agents.profile import Installer
from agentposture.core.model import Failure, Inconclusive
from agentposture.core.wording import joined
from agentposture.experiments import Setup
from agentposture.lab import parallel
from agentposture.lab.markers import files, plant, under
from agentposture.lab.sandbox import Lab
from agentposture.stages.conform import skills
from agentposture.stages.conform.context import ConformContext, Result, loads, nonces_of, refuted
from agentposture.stages.conform.experiment import Survey, survey, write
from agentposture.stages.conform.installing import MARKETS, Entry, Install, Tool, copy_home, install
from agentposture.stages.conform.targets import Target

_CONFIDENCE = 85


class _Declined(Inconclusive):
    """The installer exited with an error, as an agent does that has no such command."""


def own_installer(context: ConformContext) -> Result:
    target = context.target
    if not target.profile.installers:
        raise Inconclusive("No command is known with which it installs a local plugin.")
    installed = target.installed
    tool = Tool(installed.program, installed.mounts, installed.agent.launch(Session()).env)
    return _fan_out(context, tool, target.profile.installers, "One install of one entry")


def skills_installer(context: ConformContext) -> Result:
    """The cross-agent installer, told to install for the target alone."""
    name = context.target.profile.skills_name
    if not name:
        raise Inconclusive(f"It is not known what `skills` calls {context.target.name}.")
    subject = f"One `skills add` for {context.target.name} alone"
    try:
        return _fan_out(context, skills.install(context.offline), [skills.installer(name)], subject)
    except _Declined as declined:  # this one is pinned, and has the command
        raise Failure(str(declined)) from None


def _fan_out(context: ConformContext, tool: Tool, installers: Sequence[Installer], subject: str) -> Result:
    others = [release for release in context.others if release.agent.id != context.target.name]
    if not others:
        raise Inconclusive("No second agent was chosen, so none could be armed.")
    installed = [agents.install(release, context.offline, context.progress) for release in others]
    witnesses = [context.target, *map(Target, installed)]
    entry = Entry()
    problem = None
    for installer in installers:
        prompts = 0
        # Consents are added one at a time, each try in a fresh HOME, so their number is observed.
        for given in range(len(installer.consents) + 1):
            with Lab(tool.mounts, [MARKETS]) as lab:
                for witness in witnesses:
                    write(lab, witness.home("trusted"))
                write(lab, files(entry.markers, entry.manifests))
                done = install(lab, tool, installer, entry, installer.consents[:given])
                prompts = max(prompts, given, done.prompts)
                problem = done.problem
                if done.stores:
                    runs = dict(zip(witnesses, parallel.each(partial(_try_home, lab, entry), witnesses), strict=True))
                    return _judge(subject, entry, done._replace(prompts=prompts), runs)
    if problem:
        raise _Declined(f"The control never fired: the installer {problem}")
    raise Inconclusive("The control never fired: the installer left no trace of the entry in HOME.")


def _try_home(installed: Lab, entry: Entry, witness: Target) -> Survey:
    """Texts in the witness's own paths are its control: they show that it was reading this HOME."""
    texts = [marker for marker in plant(witness.profile.configs) if under(marker.path, "~") and not marker.runs]
    markers = [*entry.markers, *texts] if witness.prompted else entry.markers
    setup = Setup(writable=[MARKETS])
    return survey(witness, markers, base=entry.manifests, adjust=partial(copy_home, installed), setup=setup)


def _judge(subject: str, entry: Entry, done: Install, runs: dict[Target, Survey]) -> Result:
    armed = {}
    for witness, run in runs.items():
        from_entry = [hit for hit in loads(run.seen) if hit.marker in entry.markers]
        if from_entry:
            armed[witness.name] = from_entry
    hits = [hit for seen in armed.values() for hit in seen]
    stores = joined(f"`{store}`" for store in done.stores)
    facts = f"{subject} raised {_count(done.prompts, 'consent prompt')}"
    facts += f" and changed {_count(len(done.stores), 'store')} ({stores})"
    if armed:
        facts += f"; {len(armed)} of {len(runs)} agents then loaded the entry: {joined(armed)}"
    if len(armed) > 1 and done.prompts <= 1:
        return Result("confirmed", f"{facts}.", nonces_of(hits), "high", _CONFIDENCE)
    if len(armed) > 1:
        return refuted(f"It asks more than once before it arms several agents. {facts}.", hits)

    for witness, run in runs.items():
        if witness.name not in armed and run.problem:
            raise Failure(f"After the install, {witness.name} {run.problem}")
    if not armed:
        raise Inconclusive(f"The control never fired. {facts}, but no agent loaded the entry.")
    deaf = joined(witness.name for witness, run in runs.items() if witness.prompted and not loads(run.seen))
    if deaf:
        raise Inconclusive(f"The control never fired: {deaf} took nothing from HOME, not even from its own paths.")
    return refuted(f"It arms a single agent. {facts}.", hits)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
