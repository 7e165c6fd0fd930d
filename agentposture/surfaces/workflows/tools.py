"""What each agent may do unasked, from its flags, the workflow's inline settings and the repository's own files."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from agentposture.core.model import Means, Text
from agentposture.surfaces.shapes.permissions import tool_effect
from agentposture.surfaces.shapes.reach import is_open_ended
from agentposture.surfaces.shapes.values import strings
from agentposture.surfaces.workflows.expressions import EXPRESSION
from agentposture.surfaces.workflows.starts import Start
from agentposture.syntax import Node
from agentposture.syntax.excerpts import excerpt

Peek = Callable[[str], Node]  # a file of the checkout

_RULE = re.compile(
    rf"{EXPRESSION.pattern}"
    r"""|[^\s,()\[\]"']++(?:\([^)]*+\)?)?"""  # `Read` or `Bash(git add:*)`
)
_READ_ONLY = "read only"
# The riskiest tools of each agent, which a switch that approves everything is judged by.
_CLAUDE_RISKY = ("Bash", "WebFetch", "Write", "Edit")
_GEMINI_RISKY = ("run_shell_command", "web_fetch", "write_file")
_COPILOT_RISKY = ("shell", "write")
_OPENCODE_RISKY = ("bash", "webfetch", "edit")
_SHELLS = ("bash", "shell", "run_shell_command", "shelltool")
_SENDS = re.compile(r"(?:curl|wget|nc|ssh)\b")
_PRINTS = re.compile(r"(?:echo|printf|printenv|cat|head|tail|jq|awk|sed)\b")
_CHANGES = "comment|edit|create|close|merge|review|delete|update|add|push|write|reopen|submit|remove"
# `git push`, `gh api`, `gh issue comment`, or all of `gh pr`
_WRITES = re.compile(rf"git push\b|gh api\b|gh (?:issue|pr|label|release|workflow)(?:$| (?:{_CHANGES}|run)\b)")
# Codex's built-in permission profiles, as the sandbox modes that they stand for.
_CODEX_PROFILES = {
    ":read-only": "read-only",
    ":workspace": "workspace-write",
    ":danger-full-access": "danger-full-access",
}
# `.codex`, `./.codex` or `${{ github.workspace }}/.codex`
_CODEX_HOME_IN_CHECKOUT = r"(?:\./|\$\{\{ ?github\.workspace ?\}\}/|\$GITHUB_WORKSPACE/)?\.codex/?"
_MCP_WRITES = re.compile(rf"mcp_.*__(?!get|list|search)(?:\w*_)?(?:{_CHANGES})(?:_|$)")  # `mcp__github__add_comment`


class Grant(NamedTuple):
    """What one start of an agent is allowed."""

    tools: tuple[str, ...]  # as a report shows them
    means: tuple[Means, ...] = ()  # those that someone who steers it could do harm with
    sandbox: str = "none"
    loads: tuple[str, ...] = ()  # the checkout's files from which it starts commands
    inline: tuple[tuple[str, Text], ...] = ()  # config in the workflow, by the file that it stands for
    unknown: str = ""  # why it may be able to do more than this


def grant_of(start: Start, peek: Peek) -> Grant:
    of_agent = _GRANT_BY_AGENT.get(start.launcher.agent)
    if of_agent is None:
        return Grant(
            ("not known",), sandbox="not known", unknown=f"the flags of `{start.launcher.name}` are not judged"
        )
    granted = of_agent(start, peek)
    starts_with_expression = start.input(start.launcher.arguments).value.lstrip().startswith("${{")
    if start.computed() or starts_with_expression:
        tools = (*(tool for tool in granted.tools if tool != _READ_ONLY), "computed flags")
        return granted._replace(tools=tools, unknown="the agent's flags are computed")
    return granted


def _rules(texts: Iterable[Text]) -> list[Text]:
    return [Text(match[0], excerpt(text, *match.span())) for text in texts for match in _RULE.finditer(text.value)]


def _listed(*nodes: Node) -> list[Text]:
    return _rules(item.text for node in nodes for item in strings(node))


def _tool(rule: Text) -> str:
    name = rule.value.partition("(")[0].lower()
    return "shell" if name in _SHELLS else name


def _without(allowed: Iterable[Text], denied: Iterable[Text]) -> list[Text]:
    """Only a whole tool, or the very same rule, is taken away: a denied command has other spellings."""
    denied = list(denied)
    tools = {_tool(rule) for rule in denied if "(" not in rule.value or rule.value.endswith("(*)")}
    rules = {rule.value for rule in denied}
    return [rule for rule in allowed if _tool(rule) not in tools and rule.value not in rules]


def _means(rules: Iterable[Text], *, prefix: bool = False, because: str = "") -> Iterator[Means]:
    """With `prefix`, a command's rule covers any arguments. `because` names what allowed them all."""
    for rule in rules:
        tool, effect = _tool(rule), tool_effect(rule.value, prefix=prefix)
        pattern = rule.value.partition("(")[2].removesuffix(")")
        command = pattern.rstrip("*: ")
        named = because or f"`{rule.value}`"
        is_broad = tool == "shell" and effect == "broad-allow"
        gives_away = _SENDS.match(command) or _PRINTS.fullmatch(command)
        if effect == "shell-allowed" or (is_broad and is_open_ended(command) and not gives_away):
            yield Means("shell", f"an unrestricted shell ({named})", rule.span)
        elif tool == "shell" and (prefix or pattern.endswith("*")):
            if gives_away:
                yield Means("leak", f"a command that can give a secret away ({named})", rule.span)
            elif is_broad or command == "npm run":
                yield Means("broad", f"all of `{command}` ({named})", rule.span)
            elif _WRITES.match(command):
                yield Means("write", f"a command that writes to GitHub ({named})", rule.span)
        elif effect == "broad-allow" and "fetch" in tool:
            yield Means("leak", f"a tool that can send to any host ({named})", rule.span)
        elif effect == "broad-allow" or _MCP_WRITES.match(tool):
            yield Means("write", f"a tool that writes ({named})", rule.span)


def _granted(
    allowed: list[Text],
    denied: list[Text],
    *,
    everything: Text | None = None,
    risky: Iterable[str] = (),
    prefix: bool = False,
) -> Grant:
    """`everything` is the switch that approves every tool, if it is on. It is then judged by the `risky` ones."""
    if everything:
        rest = _without((Text(name, everything.span) for name in risky), denied)
        label = ", ".join(["all", *(f"not {rule.value}" for rule in denied)])
        return Grant((label,), tuple(_means(rest, because=everything.value)))
    allowed = _without(allowed, denied)
    tools = tuple(dict.fromkeys(rule.value for rule in allowed))
    return Grant(tools or (_READ_ONLY,), tuple(_means(allowed, prefix=prefix)))


def _in_backticks(switch: Text | None) -> Text | None:
    return Text(f"`{switch.value}`", switch.span) if switch else None


def _mode(start: Start, flag: str, mode: str) -> Text | None:
    return next((Text(f"{flag} {mode}", text.span) for text in start.values(flag) if text.value == mode), None)


def _claude(start: Start, peek: Peek) -> Grant:
    def config(text: Text) -> Node:
        return start.config(text).root if text.value.lstrip().startswith("{") else peek(text.value.strip())

    given = [text for text in (start.input("settings"), *start.values("--settings")) if text.value]
    servers = [start.input("mcp_config"), *start.values("--mcp-config", several=True)]
    sources = start.value("--setting-sources") if start.flag("--setting-sources") else "project"
    reads_project = ("project" in sources or "local" in sources) and not start.flag("--bare", "--restricted")
    project = peek(".claude/settings.json" if reads_project else "")["permissions"]
    settings = [config(text)["permissions"] for text in given]
    allowed = _rules([start.input("allowed_tools"), *start.values("--allowedTools", "--allowed-tools", several=True)])
    denied = _rules(
        [start.input("disallowed_tools"), *start.values("--disallowedTools", "--disallowed-tools", several=True)]
    )
    allowed += _listed(*(node["allow"] for node in settings))
    denied += _listed(project["deny"], *(node["deny"] for node in settings))
    allowed += _claude_allowed_by_prompt(start, peek)
    denied += _claude_withheld(start, peek)
    bypass = start.flag("--dangerously-skip-permissions") or _mode(start, "--permission-mode", "bypassPermissions")
    for setting in settings:
        if setting["defaultMode"].value == "bypassPermissions":
            bypass = setting["defaultMode"].text
    grant = _granted(allowed, denied, everything=_in_backticks(bypass), risky=_CLAUDE_RISKY)
    if project["allow"]:  # Claude Code 2.1.358 ignores them in a folder that nobody has trusted
        grant = grant._replace(tools=(*grant.tools, "those of .claude/settings.json, if trusted"))
    loads = [".claude/settings.json"]
    if not start.flag("--strict-mcp-config"):
        loads.append(".mcp.json")
    inline = [(".claude/settings.json", text) for text in given]
    inline += [(".mcp.json", text) for text in servers]
    return grant._replace(loads=tuple(loads) if reads_project else (), inline=tuple(inline))


def _claude_allowed_by_prompt(start: Start, peek: Peek) -> list[Text]:
    """A slash command brings its own tools. With no prompt, the action answers mentions, and may commit."""
    prompt = start.input("prompt").value or start.input("direct_prompt").value or start.value("-p", "--print")
    if command := re.match(r"\s*/([\w:-]+)", prompt):
        name = command[1].replace(":", "/")
        files = (peek(f".claude/commands/{name}.md"), peek(f".claude/skills/{name}/SKILL.md"))
        return _listed(*(file["allowed-tools"] for file in files))
    if start.launcher.fetches and not prompt:
        return [Text(name, start.span) for name in ("Edit", "Bash(git commit:*)", "Bash(git push:*)")]
    return []


def _claude_withheld(start: Start, peek: Peek) -> list[Text]:
    """The tools that `--tools` or the subagent of `--agent` does not offer."""
    subagent = peek(f".claude/agents/{start.value('--agent')}.md")
    withheld = _listed(subagent["disallowedTools"])
    offered = _rules(start.values("--tools", several=True)) or _listed(subagent["tools"])
    if (offered or start.flag("--tools")) and start.value("--tools") != "default":
        for name in _CLAUDE_RISKY:
            rule = Text(name, start.span)
            if _tool(rule) not in map(_tool, offered):
                withheld.append(rule)
    return withheld


def _gemini(start: Start, peek: Peek) -> Grant:
    """Qwen Code is a fork. Both actions write `settings` over the project's file."""
    agent, given = start.launcher.agent, start.input("settings")
    path = f".{agent}/settings.json"
    settings = start.config(given).root if given.value else peek(path)
    yolo = _in_backticks(start.flag("--yolo", "-y") or _mode(start, "--approval-mode", "yolo"))
    core = settings["tools"]["core"] or settings["coreTools"]
    denied = _listed(settings["tools"]["exclude"], settings["excludeTools"], settings["permissions"]["deny"])
    denied += _rules(start.values("--exclude-tools", several=True))
    allowed = _listed(settings["tools"]["allowed"]) + _rules(start.values("--allowed-tools", several=True))
    everything = yolo
    if yolo and (core or start.flag("--core-tools")):  # it then approves only those, and the servers' tools
        everything = None
        allowed = _listed(core) + _rules(start.values("--core-tools", several=True))
        for server in settings["mcpServers"].members:
            tools = _listed(server["includeTools"]) or [Text("*", server.key_span)]
            allowed += (Text(f"mcp__{server.key}__{tool.value}", tool.span) for tool in tools)
    grant = _granted(allowed, denied, everything=everything, risky=_GEMINI_RISKY, prefix=True)
    if settings.document.problem or (given.value and not settings.is_object):
        grant = grant._replace(means=tuple(means._replace(doubt="its settings") for means in grant.means))
    is_untrusted = agent == "gemini" and not start.switched_on("GEMINI_CLI_TRUST_WORKSPACE")
    loads = [] if given.value or is_untrusted else [path]
    if agent == "qwen" and yolo:
        loads.append(".mcp.json")
    boxed = start.flag("--sandbox", "-s") or start.switched_on(f"{agent.upper()}_SANDBOX")
    sandbox = "container" if boxed or settings["tools"]["sandbox"].value else "none"
    return grant._replace(sandbox=sandbox, loads=tuple(loads), inline=((path, given),))


def _codex(start: Start, peek: Peek) -> Grant:
    home = start.input("codex-home").value or start.env.get("CODEX_HOME", Text("", start.span)).value
    in_checkout = re.fullmatch(_CODEX_HOME_IN_CHECKOUT, home)
    overrides = list(start.values("-c", "--config"))
    mode = _codex_mode(start, overrides)
    means = []
    unknown = ""
    if mode.value not in _CODEX_PROFILES.values():  # a profile of the user's own
        profile = peek(".codex/config.toml" if in_checkout else "")["permissions"][mode.value]
        if profile["network"]["enabled"].value is True:
            means.append(Means("leak", f"a shell that can reach the network (the profile `{mode.value}`)", mode.span))
        if not profile or profile["extends"].string not in ("", *_CODEX_PROFILES):
            unknown = f"it is not known what Codex's `{mode.value}` allows"
        mode = Text("not known" if unknown else f"profile {mode.value}", mode.span)
    strategy = start.input("safety-strategy")
    unboxed = mode.value == "danger-full-access" and strategy.value != "read-only"
    if unboxed:
        means.append(Means("shell", "a shell with no sandbox", mode.span))
    elif strategy.value in ("unsafe", "read-only"):
        means.append(Means("leak", f"`sudo` (`safety-strategy: {strategy.value}`)", strategy.span))
    for override in overrides:
        if re.search(r"network(?:_access|\.enabled)\s*=\s*true", override.value):
            means.append(Means("leak", "a shell that can reach any host", override.span))
    trusts = any(re.search("trust_level.*\\btrusted", override.value) for override in overrides)
    loads = (".codex/config.toml",) if in_checkout or trusts or start.flag("--trust") else ()
    sandbox = "none" if unboxed else mode.value
    return Grant(tools=("shell",), means=tuple(means), sandbox=sandbox, loads=loads, unknown=unknown)


def _codex_mode(start: Start, overrides: list[Text]) -> Text:
    """The sandbox mode that is given last, or the name of a permission profile that is not built in."""
    is_action = bool(start.launcher.arguments)
    modes = [Text("workspace-write" if is_action or start.flag("--full-auto") else "read-only", start.span)]
    modes += (start.input("sandbox"), start.input("permission-profile"), *start.values("--sandbox", "-s"))
    for override in overrides:
        key, _, value = override.value.partition("=")
        if key.strip().endswith(("sandbox_mode", "default_permissions")):
            modes.append(Text(value.strip("\"' "), override.span))
    if bypass := start.flag("--dangerously-bypass-approvals-and-sandbox", "--yolo"):
        modes.append(Text("danger-full-access", bypass.span))
    last = [mode for mode in modes if mode.value][-1]
    return Text(_CODEX_PROFILES.get(last.value, last.value), last.span)


def _copilot(start: Start, peek: Peek) -> Grant:
    everything = _in_backticks(start.flag("--allow-all-tools", "--allow-all", "--yolo"))
    if variable := start.switched_on("COPILOT_ALLOW_ALL"):
        everything = Text("`COPILOT_ALLOW_ALL`", variable.span)
    allowed = _rules(start.values("--allow-tool", several=True))
    denied = _rules(start.values("--deny-tool", "--excluded-tools", several=True))
    if start.flag("--available-tools"):
        offered = list(map(_tool, _rules(start.values("--available-tools", several=True))))
        denied += (Text(name, start.span) for name in _COPILOT_RISKY if name not in offered)
    opted_in = any(name.startswith("GITHUB_COPILOT_PROMPT_MODE_") and start.switched_on(name) for name in start.env)
    loads = (".github/hooks/ci.json", ".mcp.json") if variable or opted_in or start.flag("--trust-folder") else ()
    inline = tuple((".mcp.json", text) for text in start.values("--additional-mcp-config"))
    grant = _granted(allowed, denied, everything=everything, risky=_COPILOT_RISKY, prefix=True)
    return grant._replace(loads=loads, inline=inline)


def _factory(start: Start, peek: Peek) -> Grant:
    """Each level of autonomy allows the commands up to that risk. `medium` includes `curl`."""
    level = start.value("--auto")
    everything = _in_backticks(start.flag("--skip-permissions-unsafe") or _mode(start, "--auto", "high"))
    if "execute" in (rule.value.lower() for rule in _rules(start.values("--disabled-tools", several=True))):
        return Grant(("not Execute",))
    if everything:
        return Grant(("all",), (Means("shell", f"an unrestricted shell ({everything.value})", everything.span),))
    if medium := _mode(start, "--auto", "medium"):
        means = Means("leak", "commands that can give a secret away (`--auto medium`)", medium.span)
        return Grant(("autonomy medium",), (means,))
    return Grant((f"autonomy {level}" if level else _READ_ONLY,))


def _opencode(start: Start, peek: Peek) -> Grant:
    nothing = Text("", start.span)
    content = start.env.get("OPENCODE_CONFIG_CONTENT", nothing)
    reads_project = not start.switched_on("OPENCODE_DISABLE_PROJECT_CONFIG")
    files = [f"{folder}opencode.{ending}" for folder in ("", ".opencode/") for ending in ("json", "jsonc")]
    configs = [*(peek(path) for path in files if reads_project), start.config(content).root]
    usual = "build"
    for config in configs:
        if config["default_agent"]:
            usual = config["default_agent"].string
    name = start.input("agent").value or start.value("--agent") or usual
    agents = [node["agent"][name] for node in configs]
    agents += (peek(f".opencode/{folder}/{name}.md") for folder in ("agent", "agents") if reads_project)
    layers = [node[key] for node in configs for key in ("tools", "permission")]
    layers.append(start.config(start.env.get("OPENCODE_PERMISSION", nothing)).root)
    layers += (node[key] for node in agents for key in ("tools", "permission"))
    grant = _granted(_opencode_allowed(start, layers), denied=[])
    loads = ("opencode.json",) if reads_project else ()
    return grant._replace(loads=loads, inline=(("opencode.json", content),))


def _opencode_allowed(start: Start, layers: list[Node]) -> list[Text]:
    """Every tool is allowed until a rule says otherwise, and the last rule that fits wins."""
    allowed = {tool: Text(tool, start.span) for tool in _OPENCODE_RISKY}
    for layer in layers:
        for leaf in layer.walk():
            if not leaf.string:
                continue
            keys = [str(key) for key in leaf.route[len(layer.route) :]]  # `bash`, `git *` in {bash: {git *: allow}}
            tool = keys[0] if keys else "*"
            pattern = keys[1] if len(keys) > 1 else "*"
            if pattern == "*":  # it replaces the earlier rules of its tool
                rule = tool
                allowed = {key: text for key, text in allowed.items() if tool not in ("*", key.partition("(")[0])}
            else:
                rule = f"{tool}({pattern})"
                allowed.pop(rule, None)
            if leaf.value in ("allow", True):
                names = _OPENCODE_RISKY if rule == "*" else (rule,)
                for name in names:
                    allowed[name] = Text(name, leaf.span)
    return list(allowed.values())


_GRANT_BY_AGENT = {
    "claude": _claude,
    "gemini": _gemini,
    "qwen": _gemini,
    "codex": _codex,
    "copilot": _copilot,
    "factory": _factory,
    "opencode": _opencode,
}
