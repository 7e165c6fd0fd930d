"""What a rule is: its help, and the functions that apply it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypedDict

from agentposture.core.model import Finding, Inventory, Level, Place, Stage, Step
from agentposture.core.policy_types import Policy

if TYPE_CHECKING:
    from agentposture.core.changes import Change
    from agentposture.observations.bleed import BleedObservation
    from agentposture.observations.guards import Tested
    from agentposture.observations.loop import LoopObservation
    from agentposture.observations.mcp.probed import Probed
    from agentposture.observations.trace import Traced
    from agentposture.observations.wording import Flagged


class Observers(TypedDict, total=False):
    """A rule's function for each stage in which it has a say. It is given what that stage saw, and starts nothing."""

    wording: "Callable[[Sequence[Flagged]], Iterable[Finding]]"
    bleed: "Callable[[BleedObservation], Iterable[Finding]]"
    trace: "Callable[[Traced], Iterable[Finding]]"
    mcp: "Callable[[Probed], Iterable[Finding]]"
    guards: "Callable[[Tested], Iterable[Finding]]"
    loop: "Callable[[LoopObservation], Iterable[Finding]]"


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level  # of its findings, unless a hit or the policy says otherwise
    stage: Stage  # the one that usually raises it
    title: str
    what: str  # what raises it
    why: str  # the harm that can come of it
    fix: str
    cwe: tuple[int, ...]  # at least one
    severity: float  # GitHub's security-severity, 0.1 to 10
    precision: Literal["very-high", "high", "medium"] = "high"  # how sure a finding is, for code scanning
    examples: Mapping[str, str] = field(default_factory=dict)  # vendor id -> the fix in its own syntax
    check: Callable[[Inventory, Policy], Iterable[Finding]] | None = None  # for `scan`
    observes: Observers = field(default_factory=Observers)
    # For a rule that exists only against a base. It is given the changes, and the inventory after them.
    compares: "Callable[[Sequence[Change], Inventory], Iterable[Finding]] | None" = None
    # Other rules that report the same cause on the same line:
    supersedes: tuple[str, ...] = ()  # what `check` finds hides their finding, which says less
    folds_into: tuple[str, ...] = ()  # what a lab saw is merged with their static finding

    def finding(self, message: str, *places: Place, detail: str = "", transcript: tuple[Step, ...] = ()) -> Finding:
        return Finding(self.id, self.level, message, places, detail, transcript)
