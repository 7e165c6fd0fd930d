"""The ways in which a workflow starts an agent. To add one, add its row here and its word to `MENTIONS`."""

from typing import NamedTuple

from agentposture.surfaces.vendors import VENDORS


class Launcher(NamedTuple):
    name: str  # an action, or a program
    agent: str
    source: str
    # Of a program:
    starts: str = ""  # one of these arguments makes it run a prompt
    package: str = ""
    # Of an action:
    arguments: str = ""  # the input that holds further flags
    always: str = ""  # the flags that it adds
    checks_actor: bool = False  # it stops unless the actor can write to the repository
    admits: str = ""  # the input in which `*` lifts that check
    needs_token: bool = False  # that input counts only together with a `github_token`
    installs: str = ""  # the inputs that list plugins, marketplaces or extensions
    own_plugins: str = ""  # how the address starts of those that the action's makers publish
    fetches: bool = False  # on a comment, it reads the thread and checks the pull request out by itself
    restores: str = ""  # what it takes from the base, when the event is about a pull request
    too_old: str = ""  # a pattern for the refs that restore nothing yet


_CLAUDE = "https://github.com/anthropics/claude-code-action/blob/24dcd50c"
_CLAUDES_PLUGINS = "https://github.com/anthropics/"
GH_AW = Launcher("gh-aw", "copilot", "https://github.github.com/gh-aw/reference/triggers/", checks_actor=True)
ACTIONS = (
    Launcher(
        "anthropics/claude-code-action",
        "claude",
        f"{_CLAUDE}/docs/security.md",
        arguments="claude_args",
        checks_actor=True,
        admits="allowed_non_write_users",
        needs_token=True,
        installs="plugin_marketplaces plugins",
        own_plugins=_CLAUDES_PLUGINS,
        fetches=True,
        restores=".claude .mcp.json .claude.json .gitmodules .ripgreprc CLAUDE.md CLAUDE.local.md .husky",
        too_old=r"beta|v0\b.*|v1\.0\.(?:[1-6]?\d|7[0-3])",  # GHSA-8q5r-mmjf-575q
    ),
    *(
        Launcher(
            name,
            "claude",
            f"{_CLAUDE}/base-action/README.md",
            arguments="claude_args",
            installs="plugin_marketplaces plugins",
            own_plugins=_CLAUDES_PLUGINS,
        )
        for name in ("anthropics/claude-code-base-action", "anthropics/claude-code-action/base-action")
    ),
    Launcher(
        "openai/codex-action",
        "codex",
        "https://github.com/openai/codex-action/blob/9cdb6f3/action.yml",
        arguments="codex-args",
        checks_actor=True,
        admits="allow-users",
    ),
    Launcher(
        "google-github-actions/run-gemini-cli",
        "gemini",
        "https://github.com/google-github-actions/run-gemini-cli/blob/3ca2577/action.yml",
        always="--yolo",
        installs="extensions",
        own_plugins="https://github.com/gemini-cli-extensions/",
    ),
    Launcher(
        "qwenlm/qwen-code-action",
        "qwen",
        "https://github.com/QwenLM/qwen-code-action/blob/a08dc88/action.yml",
        always="--yolo",
    ),
    Launcher(
        "factory-ai/droid-action",
        "factory",
        "https://github.com/Factory-AI/droid-action/blob/9547b0c/action.yml",
        arguments="droid_args",
        always="--skip-permissions-unsafe",
        checks_actor=True,
        admits="allowed_non_write_users",
        needs_token=True,
        fetches=True,
    ),
    *(
        Launcher(
            f"{owner}/opencode/github",
            "opencode",
            "https://github.com/anomalyco/opencode/blob/85991b4/github/action.yml",
            checks_actor=True,
            fetches=True,
        )
        for owner in ("anomalyco", "sst")
    ),
)
# Libraries that start an agent, as a script imports them.
SDKS = (
    "claude_agent_sdk",
    "claude_code_sdk",
    "@anthropic-ai/claude-agent-sdk",
    "@openai/codex-sdk",
    "@github/copilot-sdk",
    "@opencode-ai/sdk",
)
_PROMPT = "-p --prompt -y --yolo --approval-mode"
PROGRAMS = tuple(
    Launcher(name, agent, VENDORS[agent].source, starts, package)
    for name, agent, starts, package in (
        ("claude", "claude", "-p --print --dangerously-skip-permissions", "@anthropic-ai/claude-code"),
        ("codex", "codex", "exec e review", "@openai/codex"),
        ("gemini", "gemini", _PROMPT, "@google/gemini-cli"),
        ("qwen", "qwen", _PROMPT, "@qwen-code/qwen-code"),
        ("opencode", "opencode", "run", "opencode-ai"),
        ("copilot", "copilot", "-p --prompt --allow-all-tools --yolo", "@github/copilot"),
        ("cursor-agent", "cursor", "-p --print", ""),
        ("aider", "aider", "-m --message -f --message-file", ""),
        ("goose", "goose", "run", ""),
        ("droid", "factory", "exec", ""),
    )
)
