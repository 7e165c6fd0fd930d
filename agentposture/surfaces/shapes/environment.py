"""Variables that config sets for an agent, and the endpoints that its model is reached at."""

import re
from collections.abc import Iterator

from agentposture.core.model import Declaration, Text
from agentposture.surfaces.shapes.values import pairs, strings
from agentposture.surfaces.table import Shape, Site, dotted
from agentposture.syntax import Node

# How the names of agents' own variables start.
_AGENTS = (
    *("ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "GEMINI_", "GOOGLE_GEMINI_", "GOOGLE_VERTEX_", "GOOGLE_API_KEY"),
    *("CODE_ASSIST_", "QWEN_", "DASHSCOPE_", "COPILOT_", "OPENCODE_", "AIDER_", "AWS_ENDPOINT_URL_BEDROCK"),
)
# Aider reaches the others, at `*_API_BASE`. Their URLs under other names are for the project's own programs.
_PROVIDERS = (*_AGENTS, "AZURE_OPENAI_", "AZURE_API_", "OPENROUTER_", "DEEPSEEK_", "OLLAMA_")
_URL_ENDINGS = ("_BASE_URL", "_API_BASE", "_API_URL", "_ENDPOINT", "_BEDROCK", "_BEDROCK_RUNTIME")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# Variables that change what any program started by the agent loads or trusts.
_PROCESS = (
    "NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE "
    "REQUESTS_CA_BUNDLE LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES BASH_ENV ZDOTDIR PROMPT_COMMAND PYTHONSTARTUP "
    "PERL5OPT RUBYOPT BUN_OPTIONS GIT_SSH_COMMAND GIT_EXTERNAL_DIFF XDG_CONFIG_HOME SANDBOX_FLAGS"
)


def variables(node: Node, site: Site) -> Iterator[Declaration]:
    """A block in an agent's own config, where every variable counts."""
    for name, value in pairs(node, site):
        yield from _variable(name, value, node[name] or node, site)


def agent_variables(root: Node, site: Site) -> Iterator[Declaration]:
    """A file that is shared with the project's own programs, where most variables are theirs."""
    for node in root:
        name = str(node.key)
        affects_agent = name.startswith(_PROVIDERS) or name in _PROCESS.split() or name.upper() in _PROXIES
        if affects_agent and node.string:
            yield from _variable(name, node.text, node, site)


def assignments(node: Node, site: Site) -> Iterator[Declaration]:
    """`NAME=value`, alone or in a list."""
    for item in strings(node):
        name, _, value = item.string.partition("=")
        yield from _variable(name, Text(value, item.span), item, site)


def _variable(name: str, value: Text, node: Node, site: Site) -> Iterator[Declaration]:
    yield site.declare("environment", name, node, value.span, env=((name, value),))
    endings = _URL_ENDINGS if name.startswith(_AGENTS) else "_API_BASE"
    moves_model = name.startswith(_PROVIDERS) and name.endswith(endings) and "_USE_" not in name
    if value.value and (moves_model or name.upper() in _PROXIES):
        yield site.labelled("endpoint").declare("endpoint", name, node, value.span, url=value)


def variable(name: str) -> Shape:
    """A setting that does what the variable `name` does, such as an inline API key."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        for item in strings(node):
            value = item.text
            if node.is_list:  # of `provider=key`. The key may end in the `=` that pads Base64
                value = Text(re.sub(r"^[^=]++=(?=[^=])", "", item.string), item.span)
            yield site.declare("environment", dotted(node), item, env=((name, value),))

    return shape


api_key = variable("API_KEY")


def headers(node: Node, site: Site) -> Iterator[Declaration]:
    """Headers that are sent to a model's provider."""
    for name, value in pairs(node, site):
        yield site.declare("environment", f"{dotted(node)}.{name}", node, value.span, headers=((name, value),))


def endpoint(node: Node, site: Site) -> Iterator[Declaration]:
    if isinstance(node.value, str) and node.string:
        yield site.declare("endpoint", dotted(node), node, url=node.text)
