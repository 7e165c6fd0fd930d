"""How the guards fared in the agents."""

from collections.abc import Sequence
from typing import NamedTuple

from agentposture.core.guards import Outcome
from agentposture.core.model import Declaration, Inventory


class Tested(NamedTuple):
    inventory: Inventory
    outcomes: Sequence[Outcome]
    unstartable: Sequence[Declaration] = ()  # hooks whose script the system refused to execute
