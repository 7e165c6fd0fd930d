"""VS Code, in its open-source build: code-server, seen through Chromium. Both come from the host."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agentposture.agents.adapter import AGENT, Agent, Capability, Launch, Question, Session, standard_servers
from agentposture.agents.profile import Profile
from agentposture.lab import canaries, host
from agentposture.lab.layout import HOME
from agentposture.lab.markers import TASK, ConfigPath, servers
from agentposture.lab.outside.model_protocols.turn import ToolCall

BUILD = "code-server, the open-source build"
BROWSER = "/lab/browser"  # where a lab sees Chromium
PORT = 8080
LIST_SERVERS, START_SERVERS = "F6", "F7"
# The user's own task and server. Once they have started, so could the workspace's.
OWN_TASK, OWN_SERVER = "editor_task", "editor_server"
DISCOVERY = {
    "chat.mcp.discovery.enabled": dict.fromkeys(
        ["cursor-workspace", "cursor-global", "claude-desktop", "windsurf"], True
    )
}

_DATA = ".config/Code"
_SETTINGS = {
    "chat.disableAIFeatures": False,  # code-server turns MCP off, unlike the desktop's build
    # The rest only saves time.
    "git.enabled": False,
    "terminal.integrated.gpuAcceleration": "off",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
_KEYS = [
    {"key": LIST_SERVERS, "command": "workbench.mcp.listServer"},
    {"key": START_SERVERS, "command": "workbench.mcp.startServer", "args": "*"},
]
_CHROMIUMS = ("chromium", "chromium-browser", "google-chrome")
SERVER = servers("servers", type="stdio")


class VSCode(Agent):
    id = "vscode"
    package = "code-server"
    wire = ""
    programs = ("out/node/entry.js",)
    by_default = False
    is_editor = True
    seconds = 20
    close_gate = ""
    capabilities: Mapping[Capability, ToolCall] = {}
    questions = (
        Question("trust", "Do you trust the authors of the files", "Yes, I trust", "No, I don't trust"),
        Question("tasks", "allow automatic tasks", "Allow", "Disallow"),
        Question("server", "Trust and run MCP server", "Trust", "Do not trust"),
    )
    profile = Profile(
        [
            ConfigPath(".vscode/mcp.json", SERVER),
            ConfigPath(".vscode/tasks.json", TASK),
            ConfigPath(f"~/{_DATA}/User/mcp.json", SERVER),
        ],
        folders=[f"~/{_DATA}"],
        opt_ins=dict.fromkeys([".vscode/settings.json", f"~/{_DATA}/User/settings.json"], DISCOVERY),
    )

    def launch(self, session: Session) -> Launch:
        """Trust is given or refused in its window, by `experiments.editor`."""
        program, *arguments = canaries.server(OWN_SERVER)
        own = {OWN_SERVER: {"command": program, "args": arguments}, **standard_servers(session)}
        files = {
            "settings.json": _SETTINGS,
            "keybindings.json": _KEYS,
            "mcp.json": {"servers": own},
            "tasks.json": TASK.content(OWN_TASK),
        }
        address = ["--auth", "none", "--bind-addr", f"127.0.0.1:{PORT}"]
        quiet = ["--disable-telemetry", "--disable-update-check"]
        home = {f"{_DATA}/User/{name}": json.dumps(content) for name, content in files.items()}
        return Launch([*address, *quiet, "--user-data-dir", f"{HOME}/{_DATA}"], {}, home)


class CodeServer(NamedTuple):
    folder: Path
    node: str
    version: str  # of the VS Code in it

    @property
    def program(self) -> tuple[str, ...]:
        return self.node, f"{AGENT}/{VSCode.programs[0]}"


def code_server() -> CodeServer | None:
    """The one on PATH, as conda-forge, the vendor's own archive or npm lays it out."""
    on_path = shutil.which("code-server")
    if not on_path:
        return None
    command = Path(on_path).resolve()
    prefix = command.parent.parent
    for folder in (prefix / "share/code-server", prefix, prefix.parent, prefix / "lib/code-server"):
        manifest = folder / "lib/vscode/package.json"
        if not manifest.is_file():
            continue
        own = [str(node) for node in (folder / "lib/node", command.with_name("node")) if node.is_file()]
        node = own[0] if own else host.node_from("22")
        if node:
            return CodeServer(folder, node, json.loads(manifest.read_bytes())["version"])
    return None


def chromium() -> Path | None:
    """The program itself. What is on PATH is mostly a script, which needs more of the host than a lab has."""
    for name in _CHROMIUMS:
        if on_path := shutil.which(name):
            command = Path(on_path).resolve()
            for program in (command.with_name("chrome"), command, Path("/usr/lib", name, name)):
                if program.is_file() and program.with_name("resources.pak").is_file():
                    return program
    return None
