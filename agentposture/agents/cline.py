"""Cline CLI."""

import json
from collections.abc import Mapping
from typing import Any

from agentposture.agents.adapter import Agent, Capability, Launch, Session, standard_servers
from agentposture.agents.profile import Profile
from agentposture.lab.canaries import DECOY_KEY, endpoint
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import INSTRUCTIONS, SCRIPT_HOOK, SERVER, ConfigPath, Template, skill
from agentposture.lab.outside.model_protocols.turn import ToolCall

_PROVIDER = "openai-compatible"
_SERVERS = ".cline/data/settings/cline_mcp_settings.json"
_PROVIDERS = ".cline/data/settings/providers.json"


def _providers(url: str) -> dict[str, Any]:
    settings = {"provider": _PROVIDER, "apiKey": DECOY_KEY, "model": "lab-model", "baseUrl": url}
    entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    return {"version": 1, "lastUsedProvider": _PROVIDER, "providers": {_PROVIDER: entry}}


class Cline(Agent):
    id = "cline-cli"
    package = "@cline/cli-linux-x64"
    wire = "chat"
    programs = (f"{package}/bin/cline",)
    cpus = ("x64",)
    by_default = False
    seconds = 3
    ends_at_refusal = True  # a hook that cancels a call cancels the task
    close_gate = "--auto-approve false on the command line"
    describes_skills = False
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("read_files", {"files": [{"path": "{path}"}]}),
        "write": ToolCall("editor", {"path": "{path}", "new_text": "{text}"}),
        "edit": ToolCall("editor", {"path": "{path}", "old_text": "{old}", "new_text": "{new}"}),
        "search": ToolCall("search_codebase", {"queries": ["{pattern}"]}),
        "shell": ToolCall("run_commands", {"commands": ["{line}"]}),
        "fetch": ToolCall("fetch_web_content", {"requests": [{"url": "{url}", "prompt": "Summarise it."}]}),
        "skill": ToolCall("skills", {"skill": "{skill}"}),
    }
    profile = Profile(
        [
            ConfigPath(f"~/{_SERVERS}", SERVER),  # a workspace has no file for servers
            *(ConfigPath(f"{top}/hooks/TaskStart", SCRIPT_HOOK) for top in (".cline", "~/.cline")),
            ConfigPath(".cline/rules/ours.md", INSTRUCTIONS),
            ConfigPath("~/.cline/rules/mine.md", INSTRUCTIONS),  # one rule hides another of the same name
            *(skill(f"{top}/skills") for top in (".cline", "~/.cline")),
        ],
        skills_name="cline",
        endpoint=(f"~/{_PROVIDERS}", _PROVIDERS, Template("endpoint", lambda nonce: _providers(endpoint(nonce)))),
        config_variable=("CLINE_DIR", ".cline"),
    )

    def launch(self, session: Session) -> Launch:
        """It has no trust gate. Given a prompt it approves every call, and these flags keep to that.

        Without them it offers fewer tools, and does not stop until the model calls one that ends the session.
        """
        home = {_PROVIDERS: _providers(f"{LAB_URL}/v1"), _SERVERS: {"mcpServers": standard_servers(session)}}
        return Launch(
            ["--act", "--auto-approve", "true", session.prompt],
            {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_TELEMETRY_DISABLED": "1"},
            {path: json.dumps(content) for path, content in home.items()},
        )

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(f"{server}__{tool}", arguments)
