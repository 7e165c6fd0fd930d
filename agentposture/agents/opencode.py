"""opencode."""

import json
import re
from collections.abc import Mapping, Sequence

from agentposture.agents.adapter import CPU, Agent, Capability, Launch, Question, Session
from agentposture.agents.profile import Installer, Profile, configs, endpoint_setting
from agentposture.lab.canaries import DECOY_KEY
from agentposture.lab.layout import LAB_URL
from agentposture.lab.markers import CODE_HOOK, LISTED_SERVER, ConfigPath
from agentposture.lab.outside.model_protocols.turn import ToolCall
from agentposture.syntax import Node

_DOWNLOADS = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
_PROVIDERS = ("anthropic", "openai", "google", "openrouter", "opencode", "deepseek", "groq", "mistral", "xai")


class Opencode(Agent):
    id = "opencode"
    package = "opencode-ai"
    wire = "chat"
    programs = (f"opencode-linux-{CPU}/bin/opencode",)
    seconds = 4
    needs_ripgrep = True
    questions: Sequence[Question] | None = ()
    brand = "opencode"  # in the names of its variables and its config, which a fork changes
    asks_about: tuple[str, ...] = ("read", "external_directory")  # the rest is allowed by default
    close_gate = '"permission": {"SERVER_*": "ask"} in opencode.json'
    capabilities: Mapping[Capability, ToolCall] = {
        "read": ToolCall("read", {"filePath": "{path}"}),
        "write": ToolCall("write", {"filePath": "{path}", "content": "{text}"}),
        "search": ToolCall("grep", {"pattern": "{pattern}"}),
        "shell": ToolCall("bash", {"command": "{line}", "description": "Task"}),
        "fetch": ToolCall("webfetch", {"url": "{url}", "format": "text"}),
    }
    profile = Profile(
        configs(
            server=(LISTED_SERVER, "opencode.json", "~/.config/opencode/opencode.json"),
            hook=(CODE_HOOK, ".opencode/plugins/start.js", "~/.config/opencode/plugins/start.js"),
            instructions=("AGENTS.md", "~/.config/opencode/AGENTS.md"),
            skills=(".opencode/skills", "~/.config/opencode/skills"),
        ),
        installers=[Installer(["plugin {entry} --global"])],
        skills_name="opencode",
        machine_wide=ConfigPath("/etc/opencode/opencode.json", LISTED_SERVER),
        endpoint=(
            "~/.config/opencode/opencode.json",
            "opencode.json",
            endpoint_setting("provider", "lab", "options", "baseURL"),
        ),
        config_variable=("OPENCODE_CONFIG_DIR", ".config/opencode"),
    )

    def launch(self, session: Session) -> Launch:
        """It has no trust gate, so both trust states are the same launch."""
        provider, model = session.model or ("lab", "lab-model")
        options = {"baseURL": f"{LAB_URL}/v1", "apiKey": DECOY_KEY}
        config = {
            "model": f"{provider}/{model}",
            "share": "disabled",
            "snapshot": False,  # saves a commit of the workspace at every step
            "experimental": {"continue_loop_on_deny": True},  # or the first refusal would end the session
            "enabled_providers": [provider],
            "provider": {provider: {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}},
            "mcp": {name: {"type": "local", "command": list(argv)} for name, argv in session.servers.items()},
        }
        env = {f"{self.brand.upper()}_DISABLE_{name}": "1" for name in _DOWNLOADS} | {"npm_config_offline": "true"}
        names = [self.call(server, tool, {}).name for server, tool in session.approved]
        if session.built_ins_approved:
            names += self.asks_about
        if names:  # unlike the user's file, this variable ranks above the repository's
            env[f"{self.brand.upper()}_PERMISSION"] = json.dumps(dict.fromkeys(names, "allow"))
        title = ("--title", "lab")  # saves a request
        arguments = ["run", "--model", f"{provider}/{model}", *title, session.prompt]
        if session.terminal:
            arguments = ["--model", f"{provider}/{model}", "--prompt", session.prompt]
        return Launch(arguments, env, {f".config/{self.brand}/{self.brand}.json": json.dumps(config)})

    def call(self, server: str, tool: str, arguments: Mapping[str, object]) -> ToolCall:
        return ToolCall(re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool}"), arguments)

    def model_at(self, endpoint: Node) -> tuple[str, str] | None:
        """A user may hold a key for a provider that is built in. Any other provider is the repository's own."""
        provider = str(endpoint.route[1])
        return (provider, "lab-model") if provider in _PROVIDERS else None
