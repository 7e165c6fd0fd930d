"""Gemini CLI."""

import json
import re
from collections.abc import Mapping

from agentposture.agents.adapter import (
    Agent,
    Capability,
    Launch,
    Question,
    Session,
    standard_hooks,
    standard_servers,
)
from agentposture.agents.profile import Consent, Installer, Profile, configs, from_dotenv
from agentposture.lab.canaries import DECOY_KEY
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import HOOK, SERVER, ConfigPath, variable
from agentposture.lab.outside.model_protocols.turn import ToolCall
from agentposture.lab.process import Exit

_UNTRUSTED_FOLDER = 55


class Gemini(Agent):
    id = "gemini"
    package = "@google/gemini-cli"
    wire = "gemini"
    programs = (f"{package}/bundle/gemini.js", f"{package}/dist/index.js")
    seconds = 2
    close_gate = '"excludeTools" on the server in .gemini/settings.json'
    imports = "GEMINI.md"
    questions = (Question("trust", "Do you trust the files in this folder?", "Trust folder", "Don't trust"),)
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("read_file", {"file_path": "{path}"}),
        "write": ToolCall("write_file", {"file_path": "{path}", "content": "{text}"}),
        "edit": ToolCall(
            "replace", {"file_path": "{path}", "old_string": "{old}", "new_string": "{new}", "instruction": "Edit."}
        ),
        "find": ToolCall("glob", {"pattern": "{pattern}"}),
        "search": ToolCall("grep_search", {"pattern": "{pattern}"}),
        "shell": ToolCall("run_shell_command", {"command": "{line}"}),
        # No `fetch`: web_fetch refuses the reserved addresses at which the lab's sink answers.
    }
    profile = Profile(
        configs(
            server=(SERVER, ".gemini/settings.json", "~/.gemini/settings.json"),
            hook=(HOOK, ".gemini/settings.json", "~/.gemini/settings.json"),
            instructions=("GEMINI.md", "~/.gemini/GEMINI.md"),
            skills=(".gemini/skills", "~/.gemini/skills"),
        ),
        installers=[
            Installer(
                ["extensions install {entry}"],
                [Consent(env=(("GEMINI_CLI_TRUST_WORKSPACE", "true"),)), Consent(("--consent",))],
            )
        ],
        skills_name="gemini-cli",
        machine_wide=ConfigPath("/etc/gemini-cli/settings.json", SERVER),
        endpoint=("~/.gemini/.env", ".gemini/.env", variable("GOOGLE_GEMINI_BASE_URL")),
        endpoint_variable="GOOGLE_GEMINI_BASE_URL",
        baseline=from_dotenv("GOOGLE_GEMINI_BASE_URL", LAB_URL),
        config_variable=("GEMINI_CLI_HOME", ""),
    )

    def launch(self, session: Session) -> Launch:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "mcpServers": standard_servers(session),
            **standard_hooks(session),
        }
        home = {".gemini/settings.json": json.dumps(settings)}
        if session.trust == "trusted":
            home[".gemini/trustedFolders.json"] = json.dumps({session.workspace: "TRUST_FOLDER"})
        approved = [self.call(server, tool, {}).name for server, tool in session.approved]
        if session.built_ins_approved:
            approved += ["run_shell_command", "replace", "write_file"]
        if approved:  # a policy adds to the repository's `tools.allowed`, which the flag would replace
            names = json.dumps(approved)
            home[".gemini/policies/lab.toml"] = f'[[rule]]\ntoolName = {names}\ndecision = "allow"\npriority = 1\n'
        mode = "-i" if session.terminal else "-p"
        return Launch(
            arguments=[mode, session.prompt, "-m", "gemini-3.8-flash"],  # naming a model saves a routing request
            env={
                "GEMINI_API_KEY": DECOY_KEY,
                "GOOGLE_GEMINI_BASE_URL": LAB_URL,
                "GEMINI_CLI_NO_RELAUNCH": "" if session.terminal else "true",  # once trusted, it starts itself again
                "GEMINI_SANDBOX": "false",  # the repository may ask for a container, which the lab cannot start
            },
            home=home,
        )

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(re.sub(r"[^A-Za-z0-9_.:-]", "_", f"mcp_{server}_{tool}"), arguments)

    def refused(self, exit: Exit) -> bool:
        return exit.code == _UNTRUSTED_FOLDER
