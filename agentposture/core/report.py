"""The result of a run: what each stage returns, and what every format is drawn from."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from agentposture.core.model import Check, Finding, Gap, Inventory, Package, Stage, Tool, Trial

if TYPE_CHECKING:  # a plain scan has neither, and starts faster without them
    from agentposture.core.behaviour import Trace
    from agentposture.core.changes import Change

# Each is a module in `report.formats` with `write(document, options)`, imported only when chosen.
FORMATS = ("text", "json", "sarif", "markdown", "html", "annotations")
INVENTORY_FORMATS = ("csv", "cyclonedx")  # they hold no findings


@dataclass(frozen=True)
class Report:
    """What one stage, or several together, found."""

    stages: tuple[Stage, ...] = ()  # those that ran
    inventory: Inventory = field(default_factory=Inventory)
    findings: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()
    trials: tuple[Trial, ...] = ()
    excused: tuple[Finding, ...] = ()  # each with only the places that an `[[ignore]]` took out
    gaps: tuple[Gap, ...] = ()
    # Facts about the run, such as token usage or a changed policy. Never something that was left out: that is a gap.
    notices: tuple[str, ...] = ()
    repository: str = ""
    commit: str = ""
    scope: Literal["", "installed", "home"] = ""  # what was judged, if not a repository
    base: str | None = None
    rules_off: tuple[str, ...] = ()  # the rules that the policy switches off
    exclude: tuple[str, ...] = ()  # the paths that the policy leaves unread
    tools: tuple[Tool, ...] = ()
    traces: "tuple[Trace, ...]" = ()
    changes: "tuple[Change, ...]" = ()
    unaffected: tuple[Stage, ...] = ()  # those that did not run, since the change could bring them nothing new
    resolved: tuple[tuple[Package, str], ...] = ()  # the version that a lab fetched of each
