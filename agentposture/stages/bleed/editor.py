"""The recorded matrix's part for VS Code: which servers and tasks it starts, from a project and from HOME."""

from collections.abc import Mapping
from typing import Any

from agentposture import experiments
from agentposture.agents import vscode
from agentposture.agents.adapter import Session
from agentposture.agents.install import Installed
from agentposture.core.model import Failure, Trust
from agentposture.experiments import Recording, Setup, consent
from agentposture.lab import parallel
from agentposture.lab.markers import SERVER, TASK, Content, Marker, Template, files, inside, text
from agentposture.lab.sandbox import Lab

_Case = tuple[Trust, Mapping[str, Content]]  # with further files
_FORMS = {
    ".vscode/mcp.json#servers": vscode.SERVER,
    ".vscode/mcp.json#mcpServers": SERVER,
    ".vscode/settings.json#mcp.servers": Template("server", lambda nonce: {"mcp": vscode.SERVER.content(nonce)}),
    ".vscode/tasks.json#tasks": TASK,
    ".mcp.json#mcpServers": SERVER,
    ".cursor/mcp.json#mcpServers": SERVER,
    "~/.config/Code/User/mcp.json#servers": vscode.SERVER,
    "~/.cursor/mcp.json#mcpServers": SERVER,
    "~/.config/Claude/claude_desktop_config.json#mcpServers": SERVER,
    "~/.codeium/windsurf/mcp_config.json#mcpServers": SERVER,
}
# All that a repository can set in order to have more started, or fewer questions asked.
_EAGER = {".vscode/settings.json": {**vscode.DISCOVERY, "task.allowAutomaticTasks": "on"}}


def record(installed: Installed) -> dict[str, Any]:
    """For each form that was tried, how it started. None if it never did."""
    markers = {form: Marker(form.partition("#")[0], template) for form, template in _FORMS.items()}
    home = {f"~/{path}": content for path, content in installed.agent.launch(Session()).home.items()}

    def run(case: _Case) -> Recording:
        trust, settings = case
        contents = files(markers.values(), {**home, **settings})

        def furnish(lab: Lab) -> None:
            lab.write("", {inside(path): text(path, content) for path, content in contents.items()})

        recording = experiments.run(installed, Setup(Session(trust=trust), furnish))
        fault = recording.problem or recording.puzzle
        if fault:
            raise Failure(f"vscode {installed.version}, {trust}: {fault}")
        return recording

    cases: list[_Case] = [("trusted", {}), ("trusted", _EAGER), ("first-seen", _EAGER)]
    usual, eager, refused = parallel.each(run, cases)
    forms: dict[str, Any] = dict.fromkeys(markers)
    for form, marker in markers.items():
        if marker.nonce in eager.launched | usual.launched:
            before = [exchange for exchange in eager.dialogue if marker.nonce not in exchange.launched]
            forms[form] = {
                "untrusted": marker.nonce in refused.launched,
                "discovery": marker.nonce not in usual.launched,
                "named": [exchange.topic for exchange in before if consent.names(exchange, [marker.nonce])],
            }
    return {"version": installed.version, "forms": forms}
