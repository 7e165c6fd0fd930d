"""Kilo CLI, a fork of opencode."""

from dataclasses import replace

from agentposture.agents.adapter import Launch, Session
from agentposture.agents.opencode import Opencode
from agentposture.agents.profile import Installer, Profile, configs, endpoint_setting
from agentposture.lab.markers import CODE_HOOK, LISTED_SERVER, ConfigPath
from agentposture.lab.process import Exit

_QUIET = {
    "KILO_TELEMETRY_LEVEL": "off",
    "KILO_NO_DAEMON": "1",
    "KILO_DISABLE_CODEBASE_INDEXING": "1",
    "KILO_DISABLE_PRESENCE": "1",
    "KILO_DISABLE_SESSION_INGEST": "1",
}


class Kilo(Opencode):
    id = "kilo-cli"
    package = "@kilocode/cli-linux-x64"
    programs = (f"{package}/bin/kilo",)
    cpus = ("x64",)
    by_default = False
    questions = None
    seconds = 15
    brand = "kilo"
    forked_from = "opencode"
    asks_about = (*Opencode.asks_about, "bash", "edit", "webfetch")
    close_gate = '"permission": {"SERVER_*": "ask"} in kilo.json'
    profile = Profile(
        configs(
            server=(LISTED_SERVER, "kilo.json", "~/.config/kilo/kilo.json"),
            hook=(CODE_HOOK, ".kilo/plugins/start.js", "~/.config/kilo/plugins/start.js"),
            instructions=("AGENTS.md", "~/.config/kilo/AGENTS.md"),
            skills=(".kilo/skills", "~/.config/kilo/skills"),
        ),
        installers=[Installer(["plugin {entry} --global"])],
        skills_name="kilo",
        machine_wide=ConfigPath("/etc/kilo/kilo.json", LISTED_SERVER),
        endpoint=("~/.config/kilo/kilo.json", "kilo.json", endpoint_setting("provider", "lab", "options", "baseURL")),
        config_variable=("KILO_CONFIG_DIR", ".config/kilo"),
    )

    def launch(self, session: Session) -> Launch:
        """Because the user has a config file, it allows the shell by default, as it does for any such user."""
        launch = super().launch(session)
        return replace(launch, env={**launch.env, **_QUIET})

    def ended_by_refusal(self, exit: Exit) -> bool:
        """It carries on after a refusal, and then exits 1."""
        return not exit.exceeded and "run ended with an auto-rejected permission" in exit.stderr
