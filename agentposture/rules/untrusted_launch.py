from collections.abc import Iterator
from dataclasses import replace

from agentposture.core.model import AgentRun, AgentStep, Declaration, Finding, Plugin, Reader
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules.rule import Rule
from agentposture.rules.shared.reach import finding, what, who
from agentposture.surfaces import agent_title


def check(seen: BleedObservation) -> Iterator[Finding]:
    runs = [step.run for step in seen.honoured if isinstance(step, AgentStep) and step.run.obeys_forks]
    for hits in seen.per_file(_unasked):
        agents = {reader.agent for readers in hits.values() for reader in readers}
        exposing = [run for run in runs if run.agent in agents]
        note = finding(RULE, seen, hits, _sentence)
        yield _warning(note, exposing) if exposing else note


def _warning(finding: Finding, runs: list[AgentRun]) -> Finding:
    workflows = joined((run.workflow for run in runs), 3)
    agents = joined(agent_title(run.agent) for run in runs)
    reason = f" {agents} runs on forks' pull requests in {workflows}."
    places = tuple(
        replace(place, message=place.message + reason) if place.message else place for place in finding.places
    )
    return replace(finding, level="warning", message=finding.message + reason, places=places)


def _unasked(declaration: Declaration, reader: Reader) -> bool:
    """A plugin in the repository is reported where its commands are; any other, where it is enabled."""
    if reader.evidence != "launched" or reader.trust != "first-seen":
        return False
    if declaration.executes:
        return True
    if not isinstance(declaration, Plugin):
        return False
    return bool(declaration.enables and declaration.source and not declaration.source.local)


def _sentence(hits: Hits) -> str:
    return f"In a headless run, {who(hits)} started {what(hits)} in a fresh clone, with no consent"


RULE = Rule(
    id="untrusted-launch",
    level="note",
    stage="bleed",
    title="A command runs in a fresh clone, with no consent",
    what=(
        "Run with no terminal, in a folder that the user had never trusted, a real agent started a command that the "
        "repository declares. A harmless command took its place. On a terminal, the same agent may ask first. It is a "
        "warning where a workflow here starts that agent, with secrets, on a fork's pull request."
    ),
    why=(
        "Whoever can change this file, or a script behind it, runs code wherever that agent is started headless on "
        "the branch: in CI on a pull request, for example, next to the job's secrets."
    ),
    fix=(
        "Require review of this file and its scripts, for example through CODEOWNERS, and do not start the agent on "
        "unreviewed branches with secrets in reach. Then accept it with `agentposture lock`."
    ),
    cwe=(829, 1188),
    severity=6.5,
    precision="very-high",
    examples={"claude": 'claude -p --setting-sources user "..."'},
    observes={"bleed": check},
)
