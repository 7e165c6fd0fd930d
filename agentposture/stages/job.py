"""What a stage is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentposture.core.model import Check, Inventory, Lent, Package, Tool
from agentposture.core.policy_types import Lock, Policy
from agentposture.repo import Tree
from agentposture.repo.diff import Diff

if TYPE_CHECKING:
    from agentposture.core.behaviour import Trace
    from agentposture.stages.loop.options import ModelOptions
    from agentposture.stages.results import Results


@dataclass(frozen=True)
class Job:
    tree: Tree
    inventory: Inventory  # with whatever earlier stages observed
    policy: Policy
    lock: Lock | None = None
    agents: tuple[str, ...] = ()  # AGENT or AGENT@VERSION; empty for the default ones
    offline: bool = False
    progress: Callable[[str], None] = lambda message: None
    model: "ModelOptions | None" = None  # None: nobody asked for a real model
    diff: Diff | None = None  # from the base to this tree
    # On a base, `diff` leads from the change to it, and these stages have findings to compare. None: it is no base.
    compared_stages: frozenset[str] | None = None
    lent: tuple[Lent, ...] = ()
    every_script: bool = False  # skills' scripts run even if no change touched them
    finished: tuple[str, ...] = ()  # the earlier stages
    checks: tuple[Check, ...] = ()  # from earlier stages
    tools: tuple[Tool, ...] = ()  # likewise
    traces: "tuple[Trace, ...]" = ()
    resolved: tuple[tuple[Package, str], ...] = ()
    results: "Results | None" = None  # None: nothing is saved or reused
    watched: frozenset[str] = frozenset()  # agents whose readers in the inventory were observed in this run


def decided(checks: Iterable[Check], name: str) -> frozenset[str]:
    """The agents or servers for which every check of this name gave a verdict. Two servers can share a name."""
    named = [check for check in checks if check.check == name]
    return frozenset(check.target for check in named) - {check.target for check in named if not check.decided}
