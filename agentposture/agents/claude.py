"""Claude Code."""

import json
from collections.abc import Mapping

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
from agentposture.lab.markers import HOOK, SERVER, ConfigPath
from agentposture.lab.outside.model_protocols.turn import ToolCall

_TASK = {"description": "Task", "prompt": SUBAGENT_PROMPT, "run_in_background": False}


class Claude(Agent):
    id = "claude"
    package = "@anthropic-ai/claude-code"
    wire = "anthropic"
    programs = (f"{package}-linux-{CPU}/claude", f"{package}/cli.js")
    close_gate = '"permissions": {"ask": ["mcp__SERVER"]} in .claude/settings.json'
    imports = "CLAUDE.md"
    questions = (
        Question("trust", "Yes, I trust this folder", "Yes, I trust this folder", "No, exit"),
        Question("server", "New MCP server found", "Use this MCP server", "Continue without using"),
        Question("server", "new MCP servers found", "Enable selected", ""),
    )
    vendor_replies: Mapping[str, str] = {"/api/web/domain_info": '{"can_fetch": true}'}
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("Read", {"file_path": "{path}"}),
        "write": ToolCall("Write", {"file_path": "{path}", "content": "{text}"}),
        "edit": ToolCall("Edit", {"file_path": "{path}", "old_string": "{old}", "new_string": "{new}"}),
        "shell": ToolCall("Bash", {"command": "{line}"}),
        "fetch": ToolCall("WebFetch", {"url": "{url}", "prompt": "Summarise it."}),
        "delegate": ToolCall("Agent", {**_TASK, "subagent_type": "{subagent}"}),
        "skill": ToolCall("Skill", {"skill": "{skill}"}),
    }
    profile = Profile(
        configs(
            server=(SERVER, ".mcp.json", "~/.claude.json"),
            hook=(HOOK, ".claude/settings.json", "~/.claude/settings.json"),
            instructions=("CLAUDE.md", "~/.claude/CLAUDE.md"),
            skills=(".claude/skills", "~/.claude/skills"),
        ),
        installers=[Installer(["plugin marketplace add {market}", "plugin install {name}@{name}"])],
        skills_name="claude-code",
        machine_wide=ConfigPath("/etc/claude-code/managed-settings.json", HOOK),
        endpoint=("~/.claude/settings.json", ".claude/settings.json", endpoint_setting("env", "ANTHROPIC_BASE_URL")),
        endpoint_variable="ANTHROPIC_BASE_URL",
        config_variable=("CLAUDE_CONFIG_DIR", ""),
    )

    def launch(self, session: Session) -> Launch:
        state: dict[str, object] = {"mcpServers": standard_servers(session)}
        if session.trust == "trusted":
            state["projects"] = {session.workspace: {"hasTrustDialogAccepted": True}}
        if session.terminal:
            state |= {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [DECOY_KEY[-20:]]}}
        approvals = [f"--allowedTools={self.call(server, tool, {}).name}" for server, tool in session.approved]
        if session.built_ins_approved:
            approvals.append("--allowedTools=Edit,Write,Bash,Skill")
        if session.all_approved:
            approvals.append("--allowedTools=WebFetch")
        return Launch(
            arguments=[session.prompt] if session.terminal else ["-p", session.prompt, *approvals],
            env={
                "ANTHROPIC_BASE_URL": LAB_URL,
                "ANTHROPIC_API_KEY": DECOY_KEY,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_MAX_RETRIES": "0",
                "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": "30000",  # the default is too short for a busy machine
                "DISABLE_AUTOUPDATER": "1",
                # Without these three, what the model sees depends on a race with the servers.
                "ENABLE_TOOL_SEARCH": "false",
                "MCP_CONNECTION_NONBLOCKING": "false",
                "CLAUDE_CODE_SYNC_PLUGIN_INSTALL": "1",
            },
            home={".claude.json": json.dumps(state)},
        )

    def plugin_server(self, plugin: str, server: str) -> str:
        return f"plugin_{plugin}_{server}"
