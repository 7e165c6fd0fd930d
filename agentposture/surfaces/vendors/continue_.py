"""Continue."""

from agentposture.surfaces.shapes import environment, texts
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import ignore_file
from agentposture.surfaces.shapes.servers import servers, unwrapped_servers
from agentposture.surfaces.table import File, Part, Vendor, trusted

_CONTINUE = trusted("continue")
_HOOKS = trusted("continue", "in a release that has hooks", "https://github.com/cfgaudit/cfgaudit/pull/448")
_CONFIG = (
    Part("mcpServers experimental.modelContextProtocolServers", servers),
    Part("models.*.{apiBase,requestOptions.proxy}", environment.endpoint),
    Part("models.*.apiKey", environment.api_key),
    Part("rules rules.*.rule prompts.*.prompt", texts.inline_instructions),
)

VENDOR = Vendor(
    "continue",
    "Continue",
    "https://github.com/continuedev/continue/blob/03e5fc3/docs/customize/deep-dives/mcp.mdx",
    reference="${{ secrets.NAME }}",
    observed="1.5.47",
    expands="everywhere",
    homes=("CONTINUE_GLOBAL_DIR",),
    files=(
        File(
            ".continue/{mcpServers,models,agents,assistants,rules,prompts}/*.{yaml,yml} .continuerc.json",
            _CONTINUE,
            *_CONFIG,
        ),
        File(".continue/mcpServers/*.json", _CONTINUE, Part("mcpServers", servers), Part("", unwrapped_servers)),
        File(".continue/settings{,.local}.json", _HOOKS, Part("hooks", hooks)),
        File(".continue/rules/**/*.md .continuerules", _CONTINUE, texts.INSTRUCTIONS),
        File(".continue/prompts/**/*.md .continue/skills/**/SKILL.md", _CONTINUE, texts.SKILL),
        File(".continue/agents/*.md", _CONTINUE, texts.SUBAGENT),
        ignore_file(".continueignore", trusted("continue")),
    ),
)
CLI = VENDOR._replace(id="continue-cli", title="Continue CLI", files=(), homes=())
