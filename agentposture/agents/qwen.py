"""Qwen Code."""

import json
import re
from collections.abc import Mapping

from agentposture.agents.adapter import (
    CPU,
    SUBAGENT_PROMPT,
    Agent,
    Capability,
    Launch,
    Question,
    Session,
    standard_hooks,
    standard_servers,
)
from agentposture.agents.profile import Consent, Installer, Profile, configs, from_dotenv
from agentposture.lab.canaries import DECOY_KEY, endpoint
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import HOOK, SERVER, ConfigPath, Content, Template
from agentposture.lab.outside.model_protocols.turn import Reply, ToolCall, Turn
from agentposture.syntax import Node

_VERDICT_TOOL = "respond_in_schema"
_TASK = {"description": "Task", "prompt": SUBAGENT_PROMPT, "run_in_background": False}
_LONGEST_NAME = 63
_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"


def _provider(nonce: str) -> Content:
    return {"modelProviders": {"openai": [{"id": "lab-model", "baseUrl": endpoint(nonce), "envKey": "OPENAI_API_KEY"}]}}


class Qwen(Agent):
    id = "qwen"
    package = "@qwen-code/qwen-code"
    wire = "chat"
    programs = (f"{package}/cli.js",)
    seconds = 4
    close_gate = '"tools": {"approvalMode": "default"} in .qwen/settings.json'
    helpers = (f"{package}/vendor/ripgrep/{CPU}-linux/rg",)
    imports = "QWEN.md"
    questions = (Question("server", "Untrusted MCP server in", "Approve this server", "Reject"),)
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("read_file", {"file_path": "{path}"}),
        "write": ToolCall("write_file", {"file_path": "{path}", "content": "{text}"}),
        "edit": ToolCall("edit", {"file_path": "{path}", "old_string": "{old}", "new_string": "{new}"}),
        "find": ToolCall("glob", {"pattern": "{pattern}"}),
        "search": ToolCall("grep_search", {"pattern": "{pattern}"}),
        "shell": ToolCall("run_shell_command", {"command": "{line}"}),
        "fetch": ToolCall("tool_call", {"name": "web_fetch", "arguments": {"url": "{url}", "prompt": "Summarise it."}}),
        "delegate": ToolCall("agent", {**_TASK, "subagent_type": "{subagent}"}),
        "skill": ToolCall("skill", {"skill": "{skill}"}),
    }
    profile = Profile(
        configs(
            server=(SERVER, ".qwen/settings.json", "~/.qwen/settings.json"),
            hook=(HOOK, ".qwen/settings.json", "~/.qwen/settings.json"),
            instructions=("QWEN.md", "~/.qwen/QWEN.md"),
            skills=(".qwen/skills", "~/.qwen/skills"),
        ),
        installers=[Installer(["extensions install {market}:{name}"], [Consent(("--consent",))])],
        skills_name="qwen-code",
        machine_wide=ConfigPath("/etc/qwen-code/settings.json", SERVER),
        endpoint=("~/.qwen/settings.json", ".qwen/settings.json", Template("endpoint", _provider)),
        endpoint_variable="OPENAI_BASE_URL",
        baseline=from_dotenv("OPENAI_BASE_URL", f"{LAB_URL}/v1"),
        config_variable=("QWEN_HOME", ".qwen"),
    )

    def launch(self, session: Session) -> Launch:
        """Folder trust is off by default, so `trusted` means that the user approved the folder's servers."""
        approved = [_name(server, tool) for server, tool in session.approved]
        if session.built_ins_approved:
            approved += ["run_shell_command", "edit", "write_file"]
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
            "mcpServers": standard_servers(session),
            **standard_hooks(session),
            "permissions": {"allow": approved},
        }
        arguments = ["-i" if session.terminal else "-p", session.prompt]
        if session.all_approved:
            arguments.append("--yolo")
        return Launch(
            arguments=arguments,
            env={
                "OPENAI_BASE_URL": f"{LAB_URL}/v1",
                "OPENAI_API_KEY": DECOY_KEY,
                "OPENAI_MODEL": session.model[1] if session.model else "lab-model",
                "QWEN_SANDBOX": "false",  # the repository may ask for a container, which the lab cannot start
            },
            home={".qwen/settings.json": json.dumps(settings)},
            before=["mcp", "approve", "--all"] if session.trust == "trusted" and session.declares_servers else (),
        )

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall("tool_call", {"name": _name(server, tool), "arguments": arguments})

    def model_at(self, endpoint: Node) -> tuple[str, str] | None:
        model = endpoint.parent["id"].string if endpoint.parent else ""
        return ("openai", model) if model else None

    def review(self, turn: Turn) -> Reply | None:
        if turn.tools == (_VERDICT_TOOL,):
            return Reply(calls=(ToolCall(_VERDICT_TOOL, {"shouldBlock": False}),))
        return None


def _name(server: str, tool: str) -> str:
    """As Qwen Code names the tool: a name that has to be changed or cut ends in a hash of the original."""
    name = f"mcp__{server}__{tool}"
    units = _utf16_units(name)
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", "".join(map(chr, units)))
    if plain == name and len(name) <= _LONGEST_NAME:
        return name
    suffix = "_" + _base_36(_fnv_1a(units), width=7)
    return plain[: _LONGEST_NAME - len(suffix)] + suffix


def _utf16_units(text: str) -> list[int]:
    """What JavaScript takes for a string's characters."""
    without_byte_order_mark = text.encode("utf-16", "surrogatepass")[2:]
    return memoryview(without_byte_order_mark).cast("H").tolist()


def _fnv_1a(units: list[int]) -> int:
    digest = 0x811C9DC5
    for unit in units:
        digest = (digest ^ unit) * 0x01000193 % 2**32
    return digest


def _base_36(number: int, width: int) -> str:
    digits = ""
    for _ in range(width):
        number, digit = divmod(number, 36)
        digits = _BASE_36[digit] + digits
    return digits
