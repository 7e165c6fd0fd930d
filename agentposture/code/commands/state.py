"""What is known of a command or a script while its calls are read in order."""

from agentposture.code.commands.variables import Variables
from agentposture.code.commands.words import Words
from agentposture.code.flow import Flow
from agentposture.code.values import Labels
from agentposture.shell.calls import ShellCall

MAX_SUBJECT = 200  # characters of code, or of a variable's value, that a power quotes


class State:
    def __init__(self, flow: Flow, outer_labels: Labels) -> None:
        self.flow = flow
        self.variables = Variables()
        self.words = Words(flow, self.variables, outer_labels)
        self.checks: list[ShellCall] = []  # of checksums and signatures
        self.socket = ""  # the latest to be opened, which a numbered descriptor may lead to
