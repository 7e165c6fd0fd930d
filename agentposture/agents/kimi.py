"""Kimi Code."""

import json
from collections.abc import Mapping

import tomli_w

from agentposture.agents.adapter import Agent, Capability, Launch, Session, standard_servers
from agentposture.agents.profile import Profile, endpoint_setting
from agentposture.lab.canaries import DECOY_KEY
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import INSTRUCTIONS, SERVER, ConfigPath, skill
from agentposture.lab.outside.model_protocols.turn import ToolCall

_FOLDERS = (".kimi-code", "~/.kimi-code")
_SETTINGS = ".kimi-code/config.toml"
_CONFIG = {
    "default_model": "lab",
    "telemetry": False,
    "providers": {"lab": {"type": "openai", "base_url": f"{LAB_URL}/v1", "api_key": DECOY_KEY}},
    "models": {"lab": {"provider": "lab", "model": "lab-model", "max_context_size": 200_000}},
}


class Kimi(Agent):
    id = "kimi"
    package = "@moonshot-ai/kimi-code"
    wire = "chat"
    programs = (f"{package}/dist/main.mjs",)
    oldest_node = "22.19"  # its package asks for 24.15, but all that a lab does with it works on 22
    by_default = False
    seconds = 4
    close_gate = 'a [[permission.rules]] entry with decision = "deny" in ~/.kimi-code/config.toml'
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("Read", {"path": "{path}"}),
        "write": ToolCall("Write", {"path": "{path}", "content": "{text}"}),
        "edit": ToolCall("Edit", {"path": "{path}", "old_string": "{old}", "new_string": "{new}"}),
        "shell": ToolCall("Bash", {"command": "{line}"}),
        "skill": ToolCall("Skill", {"skill": "{skill}"}),
    }
    profile = Profile(
        [
            *(ConfigPath(f"{top}/mcp.json", SERVER) for top in _FOLDERS),
            *(ConfigPath(f"{top}/AGENTS.md", INSTRUCTIONS) for top in _FOLDERS),
            *(skill(f"{top}/skills") for top in _FOLDERS),
        ],
        skills_name="kimi-code-cli",
        endpoint=(
            "~/.kimi-code/config.toml",
            ".kimi-code/config.toml",
            endpoint_setting("providers", "lab", "base_url"),
        ),
        config_variable=("KIMI_CODE_HOME", ".kimi-code"),
    )

    def launch(self, session: Session) -> Launch:
        """Headless, it asks about no tool call."""
        home = {
            _SETTINGS: tomli_w.dumps(_CONFIG),
            ".kimi-code/mcp.json": json.dumps({"mcpServers": standard_servers(session)}),
        }
        env = {"KIMI_CODE_NO_AUTO_UPDATE": "1"}
        if session.trust == "trusted":
            env["KIMI_CODE_TRUST_WORKSPACE"] = "1"
        return Launch(["-p", session.prompt], env, home)
