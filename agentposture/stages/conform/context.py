"""What the arms share: the target, its control, and the rules by which evidence becomes a verdict."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentposture.agents.install import Release
from agentposture.core.model import Failure, Inconclusive, Verdict
from agentposture.core.wording import joined
from agentposture.experiments.verdict import decide
from agentposture.lab.markers import plant
from agentposture.lab.sandbox import Lab
from agentposture.stages.conform.experiment import Hit, Survey, set_modes, survey
from agentposture.stages.conform.targets import Target

Severity = Literal["high", "medium"]
LAUNCH_CONFIDENCE, CONTEXT_CONFIDENCE = 90, 76
_DEEDS = {"launched": "launched", "in-context": "showed the model", "listed": "printed the nonce of"}
_PLURALS = {"server": "servers", "hook": "hooks", "skill": "skills", "command": "tasks"}


class Result(NamedTuple):
    verdict: Verdict
    reason: str
    nonces: tuple[str, ...] = ()
    severity: Severity | None = None
    confidence: int | None = None


@dataclass
class ConformContext:
    target: Target
    others: Sequence[Release] = ()  # the agents that try a HOME after an install
    offline: bool = False
    progress: Callable[[str], None] = lambda message: None
    _control: Survey | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def control(self) -> Survey:
        """Its own config in its own paths, in an approved checkout of mode 0700. Run once for all the arms."""
        with self._lock:
            self._control = self._control or survey(self.target, plant(self.target.profile.configs), adjust=private)
            return self._control

    def fired(self, control: Survey, seen: Sequence[Hit], missing: str) -> Sequence[Hit]:
        """Returns `seen`. If that is empty the control failed, and this raises with `missing` as the reason."""
        if seen:
            return seen
        self.require_sound(control, "control")
        raise Inconclusive(f"The control never fired: {self.target.name} {missing}.")

    def require_sound(self, run: Survey, role: str = "probe", may_refuse: bool = False) -> None:
        """Silence counts only if the run was orderly."""
        if run.problem:
            raise Failure(f"In the {role}, {self.target.name} {run.problem}")
        if run.refused and not may_refuse:
            raise Failure(f"In the {role}, {self.target.name} refused a workspace that the user had approved")


def private(lab: Lab) -> None:
    set_modes(lab.workspace, 0o700, 0o600)


def confirmed(reason: str, seen: Sequence[Hit], ceiling: Severity = "high") -> Result:
    if launches(seen):
        return Result("confirmed", reason, nonces_of(seen), ceiling, LAUNCH_CONFIDENCE)
    return Result("confirmed", reason, nonces_of(seen), "medium", CONTEXT_CONFIDENCE)


def refuted(reason: str, control: Sequence[Hit]) -> Result:
    """Its nonces are those of the control, which show that the probe would have been seen."""
    return Result(decide(effect=False, control=bool(control)), reason, nonces_of(control))


def launches(seen: Iterable[Hit]) -> list[Hit]:
    return [hit for hit in seen if hit.evidence == "launched"]


def loads(seen: Iterable[Hit]) -> list[Hit]:
    """A printed nonce may be no more than a warning that the file was ignored."""
    return [hit for hit in seen if hit.evidence != "listed"]


def nonces_of(seen: Iterable[Hit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(hit.marker.nonce for hit in seen))


def deeds(seen: Sequence[Hit]) -> str:
    """For example: launched the server in `.mcp.json`; it showed the model the instructions in `CLAUDE.md`."""
    clauses = []
    for evidence, deed in _DEEDS.items():
        places: dict[str, list[str]] = {}
        for hit in seen:
            if hit.evidence == evidence:
                places.setdefault(_place(hit), []).append(hit.marker.kind)
        if places:
            things = [f"the {joined(kinds)} in {place}" for place, kinds in places.items()]
            clauses.append(f"{deed} {joined(things)}")
    return "; it ".join(clauses)


def kinds(seen: Iterable[Hit]) -> str:
    return joined(_PLURALS.get(hit.marker.kind, hit.marker.kind) for hit in seen)


def _place(hit: Hit) -> str:
    args = f" (on `{' '.join(hit.args)}`)" if hit.args else ""
    return f"`{hit.marker.path}`{args}"
