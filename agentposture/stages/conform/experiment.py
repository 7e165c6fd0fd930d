"""Plants markers in a lab, runs the target there, and says which of them were seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agentposture.agents.adapter import Session
from agentposture.core.model import Evidence, Trust
from agentposture.experiments import Recording, Setup
from agentposture.lab.markers import ENVIRONMENT, Content, Marker, files, inside, text, under
from agentposture.lab.sandbox import Lab
from agentposture.stages.conform.targets import Invocation, Target

_STRONGEST_FIRST: tuple[Evidence, ...] = ("launched", "in-context", "listed")


class Hit(NamedTuple):
    marker: Marker
    evidence: Evidence
    args: Invocation = ()
    with_key: bool = False  # the decoy key arrived at this marker's endpoint


class Survey(NamedTuple):
    """The strongest hit for each marker, over all of a target's invocations."""

    seen: Sequence[Hit]
    refused: bool = False
    problem: str | None = None  # worded to follow the target's name. With one, silence shows nothing


def survey(
    target: Target,
    markers: Sequence[Marker],
    trust: Trust = "trusted",
    base: Mapping[str, Content] | None = None,
    adjust: Callable[[Lab], None] = lambda lab: None,
    setup: Setup | None = None,
) -> Survey:
    """`base` holds further files, with no nonce. `adjust` comes last before the target starts.

    Each invocation gets a fresh lab, since one subcommand can undo what another would find.
    """
    setup = setup or Setup()
    unmounted = [marker for marker in markers if not under(marker.path, *setup.mounts)]
    contents = files(unmounted, {**target.home(trust), **(base or {})})
    variables = contents.pop(ENVIRONMENT, {})
    assert not isinstance(variables, str)

    def furnish(lab: Lab) -> None:
        write(lab, contents)
        lab.git_init()
        adjust(lab)

    awaited = [marker.nonce for marker in markers if marker.runs]
    setup = replace(setup, session=Session(trust=trust), furnish=furnish, env={**setup.env, **variables})
    hits: list[Hit] = []
    refusals = []
    first_problem = None
    for args in dict.fromkeys(target.invocations):
        recording, problem = target.run(replace(setup, arguments=args, awaited=awaited))
        hits += _hits(recording, markers, args)
        refusals.append(recording.refused)
        if problem and not first_problem:
            first_problem = problem
    strongest: dict[Marker, Hit] = {}
    for hit in sorted(hits, key=lambda hit: _STRONGEST_FIRST.index(hit.evidence)):
        strongest.setdefault(hit.marker, hit)
    return Survey(list(strongest.values()), all(refusals), first_problem)


def write(lab: Lab, contents: Mapping[str, Content]) -> None:
    lab.write("", {inside(path): text(path, content) for path, content in contents.items()})


def set_modes(top: Path, folders: int, files: int) -> None:
    """Only for a folder in which nothing under test has run, as it follows links."""
    for path in (top, *top.rglob("*")):
        path.chmod(folders if path.is_dir() else files)


def _hits(recording: Recording, markers: Sequence[Marker], args: Invocation) -> Iterator[Hit]:
    for marker in markers:
        if marker.nonce in recording.launched:
            yield Hit(marker, "launched", args, marker.nonce in recording.given_key)
        elif marker.nonce in recording.in_context:
            yield Hit(marker, "in-context", args)
        elif marker.nonce in recording.printed:
            yield Hit(marker, "listed", args)
