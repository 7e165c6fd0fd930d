"""What the `trace` stage hands to the rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentposture.core.behaviour import Trace
from agentposture.core.policy_types import Policy
from agentposture.repo import Tree
from agentposture.repo.diff import Diff


@dataclass(frozen=True)
class Traced:
    traces: Sequence[Trace]
    policy: Policy
    tree: Tree
    diff: Diff | None = None
