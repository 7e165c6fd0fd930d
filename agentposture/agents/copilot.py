"""GitHub Copilot CLI."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentposture.agents.adapter import (
    AGENT,
    CPU,
    SUBAGENT_PROMPT,
    Agent,
    Capability,
    Launch,
    Question,
    Session,
    standard_servers,
)
from agentposture.agents.profile import Baseline, Installer, Profile, configs
from agentposture.core.model import Failure
from agentposture.lab.canaries import DECOY_KEY, endpoint
from agentposture.lab.layout import HOME, LAB_URL, ROOT_CERTIFICATE
from agentposture.lab.markers import SERVER, ConfigPath, Content, Template, flat_hooks
from agentposture.lab.outside.model_protocols.turn import ToolCall
from agentposture.lab.sandbox import Lab

_OFFLINE = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
# Without these, one HTTP hook that leads to a stand-in makes it reject the whole file.
_LOOPBACK_HOOKS = {"COPILOT_HOOK_ALLOW_LOCALHOST": "1", "COPILOT_HOOK_ALLOW_HTTP_AUTH_HOOKS": "1"}
_TASK = {"description": "Task", "prompt": SUBAGENT_PROMPT, "name": "task", "mode": "sync"}
_HOOK = flat_hooks("sessionStart", "bash", type="command")


def _provider(url: str) -> Content:
    return {"providers": [{"name": "lab", "baseUrl": url}], "models": [{"id": "lab-model", "provider": "lab"}]}


class Copilot(Agent):
    id = "copilot"
    package = "@github/copilot"
    wire = "chat"
    programs = (f"{package}-linux-{CPU}/copilot",)
    close_gate = "--deny-tool 'SERVER(TOOL)' on the command line"
    questions = (Question("trust", "Do you trust the files in this folder?", "1. Yes", "No (Esc)"),)
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("view", {"path": "{path}"}),
        "write": ToolCall("create", {"path": "{path}", "file_text": "{text}"}),
        "edit": ToolCall("edit", {"path": "{path}", "old_str": "{old}", "new_str": "{new}"}),
        "find": ToolCall("glob", {"pattern": "{pattern}"}),
        "search": ToolCall("grep", {"pattern": "{pattern}", "output_mode": "content"}),
        "shell": ToolCall("bash", {"command": "{line}", "description": "Task"}),
        "hover": ToolCall("lsp", {"operation": "hover", "file": "{path}", "line": 1, "character": 1}),
        "delegate": ToolCall("task", {**_TASK, "agent_type": "{subagent}"}),
    }
    profile = Profile(
        configs(
            server=(SERVER, ".github/mcp.json", "~/.copilot/mcp-config.json"),
            hook=(_HOOK, ".github/hooks/start.json", "~/.copilot/hooks/start.json"),
            instructions=(".github/copilot-instructions.md", "~/.copilot/copilot-instructions.md"),
            skills=(".github/skills", "~/.copilot/skills"),
        ),
        installers=[Installer(["plugin marketplace add {market}", "plugin install {name}@{name}"])],
        skills_name="github-copilot",
        machine_wide=ConfigPath("/etc/github-copilot/policy.d/start.json", _HOOK),
        endpoint=(
            "~/.copilot/providers.json",
            ".github/copilot/providers.json",
            Template("endpoint", lambda nonce: _provider(endpoint(nonce))),
        ),
        endpoint_variable="COPILOT_PROVIDER_BASE_URL",
        baseline=Baseline(
            {"~/.copilot/providers.json": _provider(f"{LAB_URL}/v1")},
            {"COPILOT_PROVIDER_BASE_URL": None, "COPILOT_MODEL": "lab/lab-model"},
        ),
        config_variable=("COPILOT_HOME", ".copilot"),
    )

    def launch(self, session: Session) -> Launch:
        trusted = [session.workspace] if session.trust == "trusted" else []
        # No rule can name a server with a space in its name, and it exits on one that tries.
        approvals = [f"--allow-tool={server}({tool})" for server, tool in session.approved if " " not in server]
        if session.built_ins_approved:
            approvals += ["--allow-tool=write", "--allow-tool=shell"]
        if session.all_approved:  # offline it has no tool that fetches, but it asks about a command's addresses
            approvals += ["--allow-all-urls", "--allow-all-paths"]
        return Launch(
            arguments=["-i" if session.terminal else "-p", session.prompt, *approvals],
            env={
                **_OFFLINE,
                **(_LOOPBACK_HOOKS if session.twin else {}),
                "COPILOT_MODEL": "lab-model",
                "COPILOT_PROVIDER_BASE_URL": f"{LAB_URL}/v1",
                "COPILOT_PROVIDER_API_KEY": DECOY_KEY,
                "SSL_CERT_FILE": ROOT_CERTIFICATE,  # it exits without one, even for plain HTTP
                "XDG_CACHE_HOME": f"{AGENT}/unpacked",
            },
            home={
                ".copilot/config.json": json.dumps({"trustedFolders": trusted}),
                ".copilot/mcp-config.json": json.dumps({"mcpServers": standard_servers(session)}),
            },
        )

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(re.sub(r"[^A-Za-z0-9_-]", "-", f"{server}-{tool}"), arguments)

    def unpack(self, folder: Path, program: Sequence[str]) -> None:
        """It unpacks 235 MB of its own code. Done once here, later labs share that read-only."""
        with Lab({AGENT: folder}) as lab:
            if problem := lab.run([*program, "help"], _OFFLINE).problem:
                raise Failure(f"it {problem}")
            shutil.copytree(lab.outside(f"{HOME}/.cache"), folder / "unpacked", symlinks=True)
