"""Hosts where only a model's provider can read a request. Domains that anyone can rent a name under are left out."""

import re

from agentposture.surfaces.vendors import VENDORS

_HOSTS = {
    "anthropic": r"(.*\.)?(anthropic|claude)\.com|claude\.ai",
    "openai": r"(.*\.)?api\.openai\.com|chatgpt\.com",
    "google": r"(generativelanguage|cloudcode-pa)\.googleapis\.com",
    "vertex": r"([a-z].*\d-)?aiplatform\.googleapis\.com",
    # A region starts with letters alone. Under `s3-us-west-2`, the first name is anyone's bucket.
    "bedrock": r"bedrock-runtime(-fips)?\.[a-z]{2}(-gov)?-[a-z]+-\d+\.amazonaws\.com",
    "github": r".*\.githubcopilot\.com|api\.github\.com",
    "dashscope": r"((.*\.)?dashscope|dashscope-intl|dashscope-us)\.aliyuncs\.com|.*\.qwen\.ai",
    "openrouter": r"openrouter\.ai",
    "deepseek": r"api\.deepseek\.com",
    "mistral": r".*\.mistral\.ai",
    "groq": r"api\.groq\.com",
    "xai": r"api\.x\.ai",
    "moonshot": r"api\.moonshot\.(ai|cn)",
    "together": r"api\.together\.xyz",
    "fireworks": r"api\.fireworks\.ai",
    "cerebras": r"api\.cerebras\.ai",
    "opencode": r"opencode\.ai",
    "ampcode": r"ampcode\.com",
    "factory": r".*\.factory\.ai",
}


def is_provider(host: str, agent: str, setting: str) -> bool:
    """Whether `host` is the agent's own provider, or the one that a setting such as `OPENAI_BASE_URL` is for."""
    own = VENDORS[agent].providers if agent in VENDORS else ()
    for provider, pattern in _HOSTS.items():
        is_expected = not own or provider in own or provider in setting.lower()
        if is_expected and re.fullmatch(pattern, host.lower()):
            return True
    return False
