"""Codex."""

import re
from collections.abc import Iterator

from agentposture.core.model import Declaration, Effect, Permission
from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import environment, permissions, plugins, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import ignore_file, switch
from agentposture.surfaces.shapes.reach import shell_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.table import OBSERVED, File, Follow, Part, Site, Vendor, fresh, trusted
from agentposture.syntax import Node, limits

_TRUSTED = trusted("codex")
_HOOKS = trusted("codex", "once the folder and then each hook is trusted", OBSERVED)
_INSTALLED = trusted("codex", plugins.INSTALLED)
_STRIPPED = "Codex 0.177.3 ignores it in a project's config; older releases honoured it"
_UNSANDBOXED = ("danger-full-access", ":danger-full-access", ":danger-no-sandbox")
# For `.rules` files, which are written in Starlark.
_STRING = r""""(?>[^"\\\n]|\\.)*+"?|'(?>[^'\\\n]|\\.)*+'?"""  # "a" or 'a'
_CALL = (
    rf"#.*+|{_STRING}"  # comments and strings, which are passed over
    rf"|\bprefix_rule\s*+\((?P<arguments>(?>#.*+|{_STRING}|[^)\"'#])*+)"
)
_TOKEN = (
    r"#.*+"
    r"|(?P<name>\w++)(?P<equals>\s*+=)?"  # `decision =`
    rf"|(?P<string>{_STRING})"
    r"|[][]"
)


def _approval_policy(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Never asking removes the gate only when there is no sandbox either."""
    unsandboxed = site.document.root.first("sandbox_mode", "default_permissions").string in _UNSANDBOXED
    yield from switch({"never": "approval-bypass" if unsandboxed else "auto-approve"})(node, site)


def _sandbox(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Together with never asking it is one cause, which the approval policy declares."""
    effect: Effect = "narrow" if site.document.root["approval_policy"].value == "never" else "broad-access"
    yield from switch(dict.fromkeys(_UNSANDBOXED, effect))(node, site)


def _prefix_rules(root: Node, site: Site) -> Iterator[Declaration]:
    """`prefix_rule(pattern = [...], decision = "...")` calls. The file is a program, so only literals are read."""
    for call in re.finditer(_CALL, site.document.text):
        if not call["arguments"]:
            continue
        arguments = _arguments(call["arguments"])
        pattern = [choices for choices in arguments["pattern"] if choices]
        decision = "".join(word for choices in arguments.get("decision", []) for word in choices) or "allow"
        name = f"{decision} {' '.join('|'.join(choices) for choices in pattern)}"
        effect = _allowing(pattern) if decision == "allow" else "restricts"
        rule = permissions.permission_rule(decision, "shell", " ".join(choices[0] for choices in pattern))
        yield Permission(name, effect=effect, rule=rule, **site.origin(root, site.document.span(*call.span())))


def _arguments(source: str) -> dict[str, list[list[str]]]:
    """Each argument's words, as lists of alternatives: `["git", ["add", "rm"]]` gives `[["git"], ["add", "rm"]]`."""
    arguments: dict[str, list[list[str]]] = {"pattern": []}
    words = arguments["pattern"]  # the first argument needs no name
    depth = 0
    for token in re.finditer(_TOKEN, source):
        if token["equals"]:
            words = arguments.setdefault(token["name"], [])
        elif token[0] == "[":
            depth += 1
            if depth == 2:
                words.append([])
        elif token[0] == "]":
            depth -= 1
        elif token["string"]:
            value = token["string"][1:-1]
            if depth == 2 and words:
                words[-1].append(value)
            else:
                words.append([value])
    return arguments


def _allowing(pattern: list[list[str]]) -> Effect:
    if not pattern:
        return "narrow"
    programs, *arguments = pattern
    rest = " ".join(choices[0] for choices in arguments)[: limits.KEY]
    is_broad = any(shell_effect(f"{program} {rest}", prefix=True) != "narrow" for program in programs)
    return "broad-allow" if is_broad else "narrow"


def _file_rules(node: Node, site: Site) -> Iterator[Declaration]:
    """The paths that a permission profile hides. Only the chosen profile applies."""
    root, profile = site.document.root, node.route[1]
    chosen = root["default_permissions"].string
    unused = "" if profile in (chosen, root["permissions"][chosen]["extends"].string) else "no setting chooses it"
    for leaf in node.walk():
        if leaf.value in ("deny", "none"):
            rule, name = permissions.permission_rule("deny", "read", str(leaf.key)), f"deny {leaf.key}"
            yield Permission(name, effect="restricts", rule=rule, **site.origin(leaf, inactive=unused))


_CONFIG = (
    Part("mcp_servers", servers),
    Part("mcp_servers.*.{default_tools_approval_mode,tools.*.approval_mode}", switch({"approve": "auto-approve"})),
    Part("approval_policy", _approval_policy),
    Part("approvals_reviewer", switch({"auto_review": "auto-approve", "guardian_subagent": "auto-approve"})),
    Part("sandbox_mode default_permissions", _sandbox),
)

_TURN = {"turn_id": "$id"}
_PATCH = {"command": "*** Begin Patch\n*** Add File: $subject\n+$text\n*** End Patch"}
HOOKS = HookProtocol(
    (
        HookTool("shell", "Bash", common.COMMAND),
        HookTool("write", "apply_patch", _PATCH, aliases=("Write", "Edit")),
        common.MCP_TOOL,
    ),
    {**common.SESSION, "model": "$model", "permission_mode": "default"},
    common.events_with(
        {
            "prompt": _TURN,
            "pre-tool": {**_TURN, "tool_use_id": "$id"},
            "post-tool": {**_TURN, "tool_use_id": "$id"},
            "stop": _TURN,
        }
    ),
    matching="names",
    looks_around=False,
)

VENDOR = Vendor(
    "codex",
    "Codex",
    "https://developers.openai.com/codex/config-basic",
    off=("enabled",),
    observed="0.177.3",
    names_variables=True,
    providers=("openai",),
    homes=("CODEX_HOME",),
    hooks=HOOKS,
    files=(
        File(
            ".codex/config.toml",
            _TRUSTED,
            *_CONFIG,
            Part("hooks", hooks, _HOOKS),
            Part("permissions.*.filesystem", _file_rules),
            Part("sandbox_workspace_write.writable_roots", permissions.folders),
            Part("sandbox_workspace_write.network_access", switch({})),
            Part("shell_environment_policy.set", environment.variables),
            Part("developer_instructions", texts.inline_instructions),
            Part("model_instructions_file project_doc_fallback_filenames", texts.instruction_files),
            Part("notify", command("notification"), ignored=_STRIPPED),
            Part("{openai,chatgpt}_base_url model_providers.*.base_url", environment.endpoint, ignored=_STRIPPED),
            Part("otel.exporter.*.endpoint", environment.endpoint, ignored=_STRIPPED),
            Part("model_providers.*.experimental_bearer_token", environment.api_key, ignored=_STRIPPED),
            Part("model_providers.*.http_headers", environment.headers, ignored=_STRIPPED),
            Part("model_providers.*.auth", command("authentication"), ignored=_STRIPPED),
            Part("profiles.*.{approval_policy,sandbox_mode}", switch({}), ignored=_STRIPPED),
            Part("marketplaces", plugins.marketplaces, _INSTALLED),
            Part("plugins.*.enabled", switch({}), _INSTALLED),
        ),
        File(".codex/hooks.json", _HOOKS, Part("hooks", hooks)),
        File(".codex/rules/*.rules", _TRUSTED, Part("", _prefix_rules)),
        File(
            ".codex/agents/*.toml",
            _TRUSTED,
            Part("", texts.described("subagent", "developer_instructions"), _TRUSTED + trusted("cursor")),
            *_CONFIG,
        ),
        File(
            ".codex/environments/*.toml",
            trusted("codex", "in the Codex app"),
            Part("{setup,cleanup}{,.darwin,.linux}", command("worktree-setup")),
            Part("{setup,cleanup}.win32", command("worktree-setup", "powershell")),
            Part("actions.*", command("launch")),
        ),
        File(".codex/skills/**/SKILL.md", fresh("codex", source=OBSERVED) + trusted("cursor"), texts.SKILL),
        File("AGENTS.override.md", fresh("codex"), texts.INSTRUCTIONS),
        File(".codex-plugin/plugin.json", _INSTALLED, plugins.MANIFEST, catalogue=True),
        File(".agents/plugins/marketplace.json", _INSTALLED, plugins.MARKETPLACE, catalogue=True),
        ignore_file(".codexignore", trusted("codex"), ignored="Codex 0.177.3 does not read this file"),
    ),
)
