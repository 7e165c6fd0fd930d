"""The agents that can run in the lab. A new one is an adapter, its pin and a line here."""

from agentposture.agents.adapter import Agent
from agentposture.agents.claude import Claude
from agentposture.agents.cline import Cline
from agentposture.agents.codex import Codex
from agentposture.agents.continue_ import Continue
from agentposture.agents.copilot import Copilot
from agentposture.agents.factory import Factory
from agentposture.agents.gemini import Gemini
from agentposture.agents.kilo import Kilo
from agentposture.agents.kimi import Kimi
from agentposture.agents.opencode import Opencode
from agentposture.agents.pi import Pi
from agentposture.agents.qwen import Qwen
from agentposture.agents.vscode import VSCode

_TABLE: tuple[Agent, ...] = (
    Claude(),
    Codex(),
    Gemini(),
    Copilot(),
    Opencode(),
    Qwen(),
    Kilo(),
    Cline(),
    Continue(),
    Factory(),
    Pi(),
    Kimi(),
)
AGENTS = {agent.id: agent for agent in _TABLE}
VSCODE = VSCode()  # it has no pin, and runs only where it is named
