"""Codex."""

import re
from collections.abc import Mapping, Sequence

import tomli_w

from agentposture.agents.adapter import (
    CPU,
    SUBAGENT_PROMPT,
    Agent,
    Capability,
    Launch,
    Question,
    Session,
    standard_servers,
)
from agentposture.agents.profile import Installer, Profile, configs, endpoint_setting
from agentposture.lab.canaries import DECOY_KEY
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import HOOK, TOML_SERVER, ConfigPath
from agentposture.lab.outside.model_protocols.turn import ToolCall, Turn
from agentposture.lab.process import Exit

_TARGET = "aarch64-unknown-linux-musl" if CPU == "arm64" else "x86_64-unknown-linux-musl"
_TRUST_HOOKS = "--dangerously-bypass-hook-trust"  # as if the user had accepted each hook
_SUBAGENT_TOOLS = "multi_agent_v1"
# A model that Codex does not know gets plain function tools. The grace period ends a race with the servers.
# A skill's description carries its nonce, so it must be sent along with the name.
_CONFIG = {
    "model": "lab-model",
    "model_provider": "lab",
    "check_for_update_on_startup": False,
    "mcp_optional_startup_grace_ms": 30000,
    "features": {"omit_skill_descriptions": False},
    "analytics": {"enabled": False},
    "model_providers": {
        "lab": {
            "name": "lab",
            "base_url": f"{LAB_URL}/v1",
            "wire_api": "responses",
            "env_key": "OPENAI_API_KEY",
            "request_max_retries": 0,
            "stream_max_retries": 0,
        }
    },
}


class Codex(Agent):
    id = "codex"
    package = "@openai/codex"
    wire = "responses"
    programs = (f"{package}*/vendor/{_TARGET}/*/codex", f"{package}/bin/codex-{_TARGET}")
    close_gate = 'default_tools_approval_mode = "prompt" on the server in .codex/config.toml'
    general_subagent = "default"
    questions = (
        Question("trust", "Trust this folder?", "Trust and continue", "Back to"),
        Question("hooks", "Hooks need review", "Trust all and continue", "Continue without trusting"),
    )
    capabilities: Mapping[Capability, ToolCall] = {
        "shell": ToolCall("exec_command", {"cmd": "{line}", "login": False}),
        "delegate": ToolCall("spawn_agent", {"message": SUBAGENT_PROMPT, "agent_type": "{subagent}"}, _SUBAGENT_TOOLS),
    }
    profile = Profile(
        configs(
            server=(TOML_SERVER, ".codex/config.toml", "~/.codex/config.toml"),
            hook=(HOOK, ".codex/hooks.json", "~/.codex/hooks.json"),
            instructions=("AGENTS.md", "~/.codex/AGENTS.md"),
            skills=(".codex/skills", "~/.codex/skills"),
        ),
        installers=[Installer(["plugin marketplace add {market}", "plugin add {name}@{name}"])],
        skills_name="codex",
        machine_wide=ConfigPath("/etc/codex/config.toml", TOML_SERVER),
        endpoint=("~/.codex/config.toml", ".codex/config.toml", endpoint_setting("model_providers", "lab", "base_url")),
        config_variable=("CODEX_HOME", ".codex"),
    )

    def launch(self, session: Session) -> Launch:
        servers = standard_servers(session)
        for server, tool in session.approved:  # Codex exits if the server is not one that it loads
            servers.setdefault(server, {}).setdefault("tools", {})[tool] = {"approval_mode": "approve"}
        config = {**_CONFIG, "mcp_servers": servers}
        arguments = [] if session.terminal else ["exec", "--skip-git-repo-check"]
        arguments += ["-m", "lab-model"]  # the flag outranks the repository's model
        if session.trust == "trusted":
            config["projects"] = {session.workspace: {"trust_level": "trusted"}}
            arguments.append(_TRUST_HOOKS)
        if session.all_approved:
            arguments += ["--sandbox", "danger-full-access"]
        home = {".codex/config.toml": tomli_w.dumps(config)}
        return Launch([*arguments, session.prompt], {"OPENAI_API_KEY": DECOY_KEY}, home)

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(_plain(tool), arguments, namespace=f"mcp__{_plain(server)}")

    def follow_up(self, turn: Turn) -> Sequence[ToolCall]:
        spawned = re.findall(r'"agent_id": ?"([\w-]+)"', "".join(turn.results))
        return [
            ToolCall("wait_agent", {"targets": [agent], "timeout_ms": 90_000}, _SUBAGENT_TOOLS) for agent in spawned
        ]

    def needless_flag(self, exit: Exit) -> str | None:
        return _TRUST_HOOKS if exit.code and f"unexpected argument '{_TRUST_HOOKS}'" in exit.stderr else None


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)
