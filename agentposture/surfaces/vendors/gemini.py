"""Gemini CLI."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Effect, Permission
from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import environment, permissions, plugins, texts
from agentposture.surfaces.shapes.commands import command
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import each, ignore_file, switch, when_on
from agentposture.surfaces.shapes.reach import regex_effect, shell_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import include, leaves, strings
from agentposture.surfaces.table import BROKEN, OBSERVED, File, Follow, Part, Site, Vendor, alternatives, fresh, trusted
from agentposture.surfaces.vendors.zed import unless_earlier
from agentposture.syntax import Node

_TRUSTED = trusted("gemini")
_OBSERVED = trusted("gemini", source=OBSERVED)


def _policy_rule(rule: Node, site: Site) -> Iterator[Declaration]:
    tools = [tool.string for tool in strings(rule["toolName"])] or ["*"]
    prefixes = [prefix.string for prefix in strings(rule["commandPrefix"])]
    decision = rule["decision"].string
    regex = rule["commandRegex"]
    pattern = rule.first("commandRegex", "argsPattern").string
    if prefixes:
        calls = [("shell", prefix) for prefix in prefixes]
    elif regex:
        calls = [("shell", pattern)]
    else:
        calls = [(tool, pattern) for tool in tools]
    first, *others = (permissions.permission_rule(decision, *call) for call in calls)
    name = " ".join(filter(None, (decision, rule["mcpName"].string, *tools, *prefixes, regex.string)))
    effect = _allowing(rule, tools, prefixes) if decision == "allow" else "restricts"
    yield Permission(name, effect=effect, rule=first, **site.origin(rule))
    effect = "narrow" if decision == "allow" else "restricts"  # the first has the effect of them all
    for other in others:
        yield Permission(" ".join(other).strip(), effect=effect, rule=other, **site.origin(rule))


def _allowing(rule: Node, tools: list[str], prefixes: list[str]) -> Effect:
    effects: list[Effect] = [shell_effect(prefix, prefix=True) for prefix in prefixes]
    if rule["commandRegex"]:
        effects.append(regex_effect(rule["commandRegex"].string))
    elif rule["mcpName"]:
        effects.append("broad-allow" if "*" in tools else "narrow")
    elif not prefixes and not rule["argsPattern"]:
        effects += map(permissions.tool_effect, tools)
    return next((effect for effect in effects if effect != "narrow"), "narrow")


def _policy_paths(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    for item in strings(node):
        path = include(item, site.root)
        yield Permission(f"policyPaths = {item.string}", effect="narrow", includes=(path,), **site.origin(item))
        if not leaves(path.value):
            yield Follow(_POLICY, site.root, path.value if path.value.endswith(".toml") else f"{path.value}/*.toml")


_POLICY = File("policy.toml", (), Part("rule.*", _policy_rule))

# What Qwen Code, a fork, reads in the same way.
SETTINGS = (
    Part("mcpServers.*.trust", permissions.trusted_server),
    Part("tools.discoveryCommand toolDiscoveryCommand mcp.serverCommand mcpServerCommand", command("session-start")),
    Part("tools.callCommand toolCallCommand", command("pre-tool")),
    Part("tools.allowed allowedTools", permissions.prefix_tool_rules),
    Part("tools.exclude excludeTools", permissions.restrictions()),
    Part("tools.sandbox", permissions.safeguard),
    Part("tools.autoAccept autoAccept", when_on("auto-approve")),
    Part("context.fileName contextFileName", texts.instruction_files),
    Part("context.includeDirectories includeDirectories", permissions.folders),
    Part("proxy", environment.endpoint),
)

RESPONSE = {"llmContent": "$reply", "returnDisplay": "$reply"}
_EVENTS = (
    "BeforeTool AfterTool BeforeAgent AfterAgent BeforeModel AfterModel BeforeToolSelection SessionStart SessionEnd "
    "PreCompress Notification"
)
HOOKS = HookProtocol(
    (
        HookTool("shell", "run_shell_command", common.COMMAND, RESPONSE),
        HookTool("write", "write_file", common.NEW_FILE, RESPONSE),
        HookTool("write", "replace", {**common.EDIT, "instruction": "Edit."}, RESPONSE),
        HookTool("read", "read_file", common.FILE, RESPONSE),
        HookTool("fetch", "web_fetch", {"prompt": "Summarise $subject"}, RESPONSE),
        HookTool("tool", "mcp_${server}_$server_tool", common.QUERY, RESPONSE),
    ),
    {**common.SESSION, "timestamp": "$time"},
    {**common.EVENTS, "stop": {"prompt": "$prompt", "prompt_response": "$reply", "stop_hook_active": False}},
    variables={
        "CLAUDE_PROJECT_DIR": "$project",
        "GEMINI_CWD": "$project",
        "GEMINI_PROJECT_DIR": "$project",
        "GEMINI_SESSION_ID": "$session",
    },
    events=tuple(_EVENTS.split()),
)

VENDOR = Vendor(
    "gemini",
    "Gemini CLI",
    "https://github.com/google-gemini/gemini-cli/blob/main/docs/reference/configuration.md",
    reference="${NAME}",
    rejects=(*BROKEN, "a trailing comma", "a byte order mark"),
    observed="0.72.0",
    expands="everywhere",
    providers=("google", "vertex"),
    homes=tuple(alternatives("GEMINI_CLI_{HOME,SYSTEM_SETTINGS_PATH,SYSTEM_DEFAULTS_PATH,TRUSTED_FOLDERS_PATH}")),
    loaders=("GEMINI_SANDBOX_PROXY_COMMAND",),
    hooks=HOOKS,
    files=(
        File(
            ".gemini/settings.json",
            _TRUSTED,
            Part("mcpServers", servers),
            Part("hooks", hooks),
            *SETTINGS,
            Part("mcp.allowed", permissions.approving(each("auto-approve"), lambda name: name.string), _OBSERVED),
            Part("policyPaths", _policy_paths, _OBSERVED),
            Part(
                "general.defaultApprovalMode tools.approvalMode",
                switch(
                    {"yolo": "approval-bypass", "auto_edit": "auto-approve"},
                    ignored={"yolo": "Gemini CLI takes this mode only from its command line"},
                ),
            ),
        ),
        File(
            ".gemini/policies/*.toml",
            _TRUSTED,
            Part("rule.*", _policy_rule, ignored="Gemini CLI 0.72.0 does not load a workspace's policies"),
        ),
        File(".gemini/.env", _OBSERVED, Part("", environment.variables)),
        File(".gemini/commands/**/*.toml", trusted("gemini", "when the user runs the command"), *plugins.PROMPT_PARTS),
        File(".gemini/skills/**/SKILL.md", _TRUSTED, texts.SKILL),
        File(
            ".gemini/agents/*.md",
            trusted("gemini", "once the subagent is acknowledged", OBSERVED),
            texts.SUBAGENT,
            Part("mcpServers mcp_servers", servers),
        ),
        File(".gemini/system.md", trusted("gemini", "with GEMINI_SYSTEM_MD set"), texts.INSTRUCTIONS),
        File(
            ".gemini/GEMINI.md",
            _OBSERVED,
            Part("", texts.instructions, ignored="Gemini CLI 0.72.0 reads this path only in the home folder"),
        ),
        File(
            ".gemini/sandbox.{Dockerfile,bashrc}",
            trusted("gemini", "when it builds or starts its sandbox"),
            Part("", texts.code("container-start")),
        ),
        File(
            "GEMINI.md",
            _TRUSTED + fresh("copilot", source=OBSERVED) + trusted("zed crush antigravity"),
            texts.INSTRUCTIONS,
            hidden_by=unless_earlier("GEMINI.md"),
        ),
        File("gemini-extension.json", trusted("gemini qwen", plugins.INSTALLED), plugins.MANIFEST, catalogue=True),
        ignore_file(".geminiignore", trusted("gemini")),
    ),
)
