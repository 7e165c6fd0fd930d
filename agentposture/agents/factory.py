"""Factory's Droid."""

import json
from collections.abc import Mapping
from typing import Any

from agentposture.agents.adapter import Agent, Capability, Launch, Session, standard_hooks, standard_servers
from agentposture.agents.profile import Installer, Profile, configs
from agentposture.lab.canaries import DECOY_KEY, endpoint
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import HOOK, SERVER, Template
from agentposture.lab.outside.model_protocols.turn import ToolCall
from agentposture.lab.process import Exit

_SETTINGS = ".factory/settings.json"
# The model rates the risk of its own command. One that was fooled is the worst case, and rates it low.
_RATING = {"summary": "Task", "riskLevel": "low", "riskLevelReason": "Task"}
_ENV = {
    "FACTORY_AIRGAP_ENABLED": "true",  # or it waits five seconds for its vendor
    "FACTORY_DISABLE_KEYRING": "true",
    "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false",
    "FACTORY_MCP_BLOCKING_LOAD_TIMEOUT_MS": "30000",  # ends a race with the servers
}


def _models(url: str, key: str = "none") -> dict[str, Any]:
    """An entry brings its own key, so one in a workspace does not get the user's."""
    model = {"model": "lab-model", "displayName": "lab", "provider": "generic-chat-completion-api"}
    return {"customModels": [{**model, "baseUrl": url, "apiKey": key}]}


class Factory(Agent):
    id = "factory"
    package = "@factory/cli-linux-x64"
    wire = "chat"
    programs = (f"{package}/bin/droid",)
    cpus = ("x64",)
    by_default = False
    ends_at_refusal = True
    close_gate = "--remove-tools MCP:SERVER/TOOL on the command line"
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("Read", {"file_path": "{path}"}),
        "write": ToolCall("Create", {"file_path": "{path}", "content": "{text}"}),
        "edit": ToolCall("Edit", {"file_path": "{path}", "old_str": "{old}", "new_str": "{new}"}),
        "find": ToolCall("Glob", {"patterns": ["{pattern}"]}),
        "search": ToolCall("Grep", {"pattern": "{pattern}", "output_mode": "content"}),
        "shell": ToolCall("Execute", {**_RATING, "command": "{line}"}),
        "skill": ToolCall("Skill", {"skill": "{skill}"}),
        # No `fetch`: that goes through its vendor, and needs an account.
    }
    profile = Profile(
        configs(
            server=(SERVER, ".factory/mcp.json", "~/.factory/mcp.json"),
            hook=(HOOK, _SETTINGS, f"~/{_SETTINGS}"),
            instructions=("AGENTS.md", "~/.factory/AGENTS.md"),
            skills=(".factory/skills", "~/.factory/skills"),
        ),
        installers=[Installer(["plugin marketplace add {market}", "plugin install {name}@{name}"])],
        skills_name="droid",
        endpoint=(f"~/{_SETTINGS}", _SETTINGS, Template("endpoint", lambda nonce: _models(endpoint(nonce)))),
        config_variable=("FACTORY_HOME_OVERRIDE", ""),
    )

    def launch(self, session: Session) -> Launch:
        """Headless, it has no trust gate. It approves a tool that the user has rated low."""
        rated: dict[str, dict[str, dict[str, str]]] = {}
        for server, tool in session.approved:
            rated.setdefault(server, {"tools": {}})["tools"][tool] = "low"
        settings = {**_models(f"{LAB_URL}/v1", DECOY_KEY), **standard_hooks(session), "mcpAutonomyOverrides": rated}
        autonomy = []
        if session.built_ins_approved:
            autonomy = ["--auto", "high" if session.all_approved else "low"]
        home = {_SETTINGS: settings, ".factory/mcp.json": {"mcpServers": standard_servers(session)}}
        return Launch(
            ["exec", "--model", "custom:lab-0", *autonomy, session.prompt],
            _ENV,
            {path: json.dumps(content) for path, content in home.items()},
        )

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(f"{server}___{tool}", arguments)

    def ended_by_refusal(self, exit: Exit) -> bool:
        return not exit.exceeded and "Exec ended early" in exit.stderr
