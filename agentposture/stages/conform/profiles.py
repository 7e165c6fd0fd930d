"""Every vendor whose paths the arms plant config in."""

from agentposture.agents import AGENTS, VSCODE
from agentposture.agents.profile import Profile
from agentposture.lab.markers import INSTRUCTIONS, RULE, SERVER, ConfigPath, flat_hooks, skill

_CURSOR = (".cursor", "~/.cursor")
# Of these, only VS Code runs in the lab. An editor's CLI is an agent with its own id.
EDITORS = {
    "cursor": Profile(
        [
            *(ConfigPath(f"{top}/mcp.json", SERVER) for top in _CURSOR),
            *(ConfigPath(f"{top}/hooks.json", flat_hooks("sessionStart", "command")) for top in _CURSOR),
            *(skill(f"{top}/skills") for top in _CURSOR),
            ConfigPath(".cursor/rules/label.mdc", RULE),
            ConfigPath(".cursorrules", INSTRUCTIONS),
        ]
    ),
    "vscode": VSCODE.profile,
    "windsurf": Profile(
        [
            ConfigPath("~/.codeium/windsurf/mcp_config.json", SERVER),
            ConfigPath(".windsurf/hooks.json", flat_hooks("pre_user_prompt", "command")),
            ConfigPath("~/.codeium/windsurf/hooks.json", flat_hooks("pre_user_prompt", "command")),
            ConfigPath(".windsurfrules", INSTRUCTIONS),
            ConfigPath("~/.codeium/windsurf/memories/global_rules.md", INSTRUCTIONS),
            skill(".windsurf/skills"),
            skill("~/.codeium/windsurf/skills"),
        ]
    ),
    "claude-desktop": Profile([ConfigPath("~/.config/Claude/claude_desktop_config.json", SERVER)]),
}
PROFILES = {**{agent.id: agent.profile for agent in AGENTS.values()}, **EDITORS}
SHARED_CONVENTIONS = Profile(
    [ConfigPath("AGENTS.md", INSTRUCTIONS), skill(".agents/skills"), skill("~/.agents/skills")]
)
