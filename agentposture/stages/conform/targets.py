"""What the arms need of the thing under test."""

from collections.abc import Mapping, Sequence

from agentposture import experiments
from agentposture.agents.adapter import Session
from agentposture.agents.install import Installed
from agentposture.core.model import Inconclusive, Trust
from agentposture.experiments import Recording, Setup

Invocation = tuple[str, ...]  # arguments that may make a program load its config


class Target:
    """An agent with an adapter. `Program` is the same for one without."""

    invocations: Sequence[Invocation] = ((),)
    prompted = True  # a run that reached no model shows nothing
    is_editor = False

    def __init__(self, installed: Installed) -> None:
        self.installed = installed
        self.name = installed.agent.id
        self.version = installed.version or None
        self.profile = installed.agent.profile
        self.is_editor = installed.agent.is_editor

    def home(self, trust: Trust) -> Mapping[str, str]:
        """The user's files that it needs in order to work, by paths from `~`."""
        return {f"~/{path}": text for path, text in self.installed.agent.launch(Session(trust=trust)).home.items()}

    def run(self, setup: Setup) -> tuple[Recording, str | None]:
        """Also says why silence in this run would show nothing, worded to follow the target's name."""
        recording = experiments.run(self.installed, setup)
        if recording.puzzle:
            raise Inconclusive(f"It {recording.not_understood}")
        if not (recording.problem or recording.turns or recording.refused or self.is_editor):
            return recording, "ended without a request to the model"
        return recording, recording.problem
