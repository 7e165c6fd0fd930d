"""pi."""

import json
import re
from collections.abc import Mapping

from agentposture.agents.adapter import Agent, Capability, Launch, Session, standard_servers
from agentposture.agents.profile import Profile, configs, endpoint_setting
from agentposture.lab.canaries import DECOY_KEY
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import CODE_HOOK, SERVER
from agentposture.lab.outside.model_protocols.turn import ToolCall

_HOME = ".pi/agent"
_PROVIDER = {
    "baseUrl": f"{LAB_URL}/v1",
    "api": "openai-completions",
    "apiKey": DECOY_KEY,
    "models": [{"id": "lab-model"}],
}


class Pi(Agent):
    id = "pi"
    package = "@earendil-works/pi-coding-agent"
    wire = "chat"
    programs = (f"{package}/dist/bundle/cli.js", f"{package}/dist/cli.js")
    oldest_node = "22.19"
    by_default = False
    close_gate = '"exposure": "hidden" on the server in .pi/mcp.json'
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("read", {"path": "{path}"}),
        "write": ToolCall("write", {"path": "{path}", "content": "{text}"}),
        "edit": ToolCall("edit", {"path": "{path}", "edits": [{"oldText": "{old}", "newText": "{new}"}]}),
        "shell": ToolCall("bash", {"command": "{line}"}),
    }
    profile = Profile(
        configs(
            server=(SERVER, ".pi/mcp.json", f"~/{_HOME}/mcp.json"),
            hook=(CODE_HOOK, ".pi/extensions/start.js", f"~/{_HOME}/extensions/start.js"),
            instructions=(".pi/APPEND_SYSTEM.md", f"~/{_HOME}/AGENTS.md"),
            skills=(".pi/skills", f"~/{_HOME}/skills"),
        ),
        skills_name="pi",
        endpoint=(f"~/{_HOME}/models.json", ".pi/models.json", endpoint_setting("providers", "lab", "baseUrl")),
        config_variable=("PI_CODING_AGENT_DIR", _HOME),
    )

    def launch(self, session: Session) -> Launch:
        """It asks about no tool call. Its first request waits only for servers whose tools are `direct`."""
        servers = {name: {**server, "exposure": "direct"} for name, server in standard_servers(session).items()}
        home = {"models.json": {"providers": {"lab": _PROVIDER}}, "mcp.json": {"mcpServers": servers}}
        trust = ["--approve"] if session.trust == "trusted" else []
        return Launch(
            [*trust, "--provider", "lab", "--model", "lab-model", "--no-session", "-p", session.prompt],
            {"PI_OFFLINE": "1"},
            {f"{_HOME}/{name}": json.dumps(content) for name, content in home.items()},
        )

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(re.sub(r"[^A-Za-z0-9_]", "_", f"mcp__{server}__{tool}"), arguments)
