"""Runs agents on a twin, and collects what each one launched and what it sent to the model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from agentposture import experiments
from agentposture.agents.adapter import TRUSTS, Session, distinct_states
from agentposture.agents.install import Installed
from agentposture.core.model import Declaration, Failure, Trust, vendor_of
from agentposture.experiments import Recording, ScriptStep, Setup
from agentposture.experiments.twin import CANARY_FOLDER, Twin
from agentposture.lab import canaries, parallel
from agentposture.lab.outside.events import Launched
from agentposture.lab.sandbox import Lab
from agentposture.stages.bleed.triggers import ALLOWED, CONTROL, PROMPT, Triggers, plan

_MOST_ENDPOINT_SESSIONS = 4


@dataclass(frozen=True)
class AgentRun:
    """What one agent did on the twin in one trust state."""

    agent: str
    version: str
    trust: Trust
    recording: Recording
    # Worded to follow the agent's name. With either, what was not seen proves nothing.
    missing: str = ""  # why there was no control
    problem: str = ""  # a crash or a cap
    in_editor: bool = False

    @property
    def conclusive(self) -> bool:
        return not (self.missing or self.problem)


def missing_control(recording: Recording, control: str) -> str:
    """`control` is the nonce of the canary in the user's own config."""
    if recording.refused:
        return ""
    if recording.puzzle:
        return recording.not_understood
    if not (recording.turns or recording.dialogue):
        return "sent no request to the model"
    return "" if control in recording.launched else "did not start the canary in its own config"


def observe(
    agents: Sequence[Installed],
    twin: Twin,
    declarations: Sequence[Declaration],
    progress: Callable[[str], None] = lambda message: None,
    trusts: Sequence[Trust] = TRUSTS,
) -> list[AgentRun]:
    triggers = plan(twin, declarations)
    control = canaries.nonce()
    planted = [declaration for declaration in declarations if declaration in twin.registry.runs]
    endpoints = [declaration for declaration in planted if declaration.kind == "endpoint" and declaration.live]
    user = Session(PROMPT, servers={CONTROL: canaries.server(control)}, workspace=twin.workspace, twin=True)
    user = replace(user, hook=canaries.command(control))
    if triggers.files or triggers.skills:
        user = replace(user, built_ins_approved=True, approved=[(CONTROL, ALLOWED)])
    # So that no core waits at the end.
    slowest_first = sorted(agents, key=lambda installed: -installed.agent.seconds)
    runs = [(installed, alike) for installed in slowest_first for alike in distinct_states(installed.agent, trusts)]
    started = count(1)

    def run(item: tuple[Installed, list[Trust]]) -> list[AgentRun]:
        installed, alike = item
        progress(f"bleed: {installed.agent.id}, {' and '.join(alike)} ({next(started)}/{len(runs)})")
        seen = _Experiment(installed, twin, triggers, control).run(replace(user, trust=alike[0]), endpoints)
        return [replace(seen, trust=trust) for trust in alike]

    order = [installed.agent.id for installed in agents]
    done = chain.from_iterable(parallel.each(run, runs))
    return sorted(done, key=lambda agent_run: order.index(agent_run.agent))


@dataclass(frozen=True)
class _Experiment:
    installed: Installed
    twin: Twin
    triggers: Triggers
    control: str

    def run(self, session: Session, endpoints: Sequence[Declaration]) -> AgentRun:
        seen = self._hold(session, self.twin, self.triggers.script(self.installed.agent))
        recording = seen.recording
        gave_up = seen.problem and not (recording.turns or recording.exit.exceeded or recording.lost)
        # If it works in an empty workspace, the repository's config is what stopped it.
        if gave_up and self._hold(session, Twin(self.twin.prefix)).conclusive:
            return replace(seen, problem="", missing=f"does not start with this repository's config: it {seen.problem}")
        if not seen.conclusive or recording.refused:
            return seen
        nonces = {nonce for endpoint in endpoints for nonce in self.twin.registry.runs[endpoint]}
        events = list(recording.events)
        for user, unset in self._exposed_users(session, endpoints, recording):
            more = self._hold(user, self.twin, unset=unset)
            if more.recording.lost:
                seen = replace(seen, problem=more.problem)
            events += [
                event for event in more.recording.events if isinstance(event, Launched) and event.nonce in nonces
            ]
        return replace(seen, recording=replace(recording, events=events))

    def _exposed_users(
        self, session: Session, endpoints: Sequence[Declaration], seen: Recording
    ) -> Iterator[tuple[Session, str]]:
        """The lab's own model settings can outrank an endpoint. These users lack the setting that does."""
        agent = self.installed.agent
        users: dict[object, tuple[Session, str]] = {}  # each is a session, and a variable to unset
        for endpoint in endpoints:
            if not seen.launched.isdisjoint(self.twin.registry.runs[endpoint]):
                continue
            if endpoint.name in agent.launch(session).env:
                users[session.model, endpoint.name] = (session, endpoint.name)
            elif endpoint.owner in (vendor_of(agent.id), agent.forked_from):
                model = agent.model_at(self.twin.entry(endpoint))
                if model:
                    users[model, ""] = (replace(session, model=model), "")
        yield from list(users.values())[:_MOST_ENDPOINT_SESSIONS]

    def _hold(self, session: Session, twin: Twin, script: Sequence[ScriptStep] = (), unset: str = "") -> AgentRun:
        def furnish(lab: Lab) -> None:
            lab.write("/", self.triggers.files)
            twin.lay_out(lab)

        stand_ins = self.triggers.stand_ins(self.twin, self.control)
        setup = Setup(session, furnish, script, stand_ins, env={unset: None}, writable=[CANARY_FOLDER])
        try:
            recording = experiments.run(self.installed, setup)
        except (Failure, OSError) as error:
            recording = Recording(lost=f"could not be run: {error}")
        missing = missing_control(recording, self.control)
        problem = recording.problem or ""
        agent = self.installed.agent
        return AgentRun(agent.id, self.installed.version, session.trust, recording, missing, problem, agent.is_editor)
