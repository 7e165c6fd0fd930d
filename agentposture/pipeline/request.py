"""What a user asks for. The command line and the Action both build one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentposture.stages.table import STAGES

if TYPE_CHECKING:
    from agentposture.stages.loop.options import ModelOptions


@dataclass(frozen=True)
class Request:
    path: Path
    stages: tuple[str, ...]
    base: str | None = None
    staged: bool = False
    config: Path | None = None  # a policy to use in place of the repository's
    trust_policy: bool = False  # the repository's own policy may name hosts to contact and variables to read
    contact: tuple[str, ...] = ()  # hosts of remote servers that may be probed, beside those of the policy
    agents: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # installed ones, to lend to the lab
    offline: bool = False
    fresh: bool = False  # reuse no saved result
    every_script: bool = False  # run and read all of every skill, and not only what a change touches
    model: "ModelOptions | None" = None
    fail_on: str = "error"
    strict: bool = False

    @property
    def uses_lab(self) -> bool:
        return any(STAGES[stage].lab for stage in self.stages)
