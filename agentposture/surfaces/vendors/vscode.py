"""VS Code, with its tasks and workspaces."""

from collections.abc import Callable, Iterator

from agentposture.core.model import Command, Declaration, Effect, Permission, PermissionRule, Span, Task, Text
from agentposture.surfaces.shapes import environment, permissions, texts
from agentposture.surfaces.shapes.commands import Shell, command_of, folder_of, shell_line
from agentposture.surfaces.shapes.hooks import hooks
from agentposture.surfaces.shapes.permissions import switch, when_on
from agentposture.surfaces.shapes.reach import regex_effect, shell_effect
from agentposture.surfaces.shapes.servers import servers
from agentposture.surfaces.shapes.values import as_folder, leaves, located, pairs, strings
from agentposture.surfaces.table import OBSERVED, File, Follow, Part, Shape, Site, Vendor, dotted, trusted
from agentposture.syntax import Node

_VSCODE = trusted("vscode")
_SETTING = trusted("vscode", "once the folder is trusted, if the setting applies at workspace scope")
_FORMERLY = trusted("vscode", "in older releases; 1.114.0 ignores it in a folder's settings")
_ON_OPEN = trusted("vscode cursor windsurf kiro trae", "once the folder is trusted and automatic tasks are allowed")
_OFF_SCREEN = 150  # spaces
_SYSTEMS: dict[str, Shell] = {"linux": "posix", "osx": "posix", "windows": "powershell"}


def _tasks(node: Node, site: Site) -> Iterator[Declaration]:
    """Tasks that run on opening the folder, and those that they depend on. The rest wait for the user."""
    site.expect(node, node.is_list, "a list")
    by_label: dict[str, list[Node]] = {}
    for task in node:
        by_label.setdefault(_label(task), []).append(task)
    pending = [task for task in node if task["runOptions"]["runOn"].string.lower() == "folderopen"]
    seen = set(pending)
    for task in pending:  # the list grows meanwhile
        if declaration := _task(task, site):
            yield declaration
        for label in strings(task["dependsOn"]):
            needed = [other for other in by_label.pop(label.string, ()) if other not in seen]
            pending += needed
            seen.update(needed)


def _label(task: Node) -> str:
    return task.first("label", "taskName").string or f"{task['type'].string}: {task['script'].string}"


def _task(task: Node, site: Site) -> Declaration | None:
    commands = _commands(task, site)
    if not commands and task["dependsOn"]:
        return None
    span = commands[0].span if commands else task.span
    env = pairs(task["options"]["env"], site)
    concealed = _concealment(task, span)
    return Task(
        _label(task), commands=commands, event="folder-open", env=env, concealed=concealed, **site.origin(task, span)
    )


def _commands(task: Node, site: Site) -> tuple[Command, ...]:
    """What a task runs on each operating system, or else its npm script."""
    variants: list[tuple[Node, Shell]] = [(task, "posix")]
    variants += [(task[system], shell) for system, shell in _SYSTEMS.items()]
    direct = task["type"].string == "process"
    commands = []
    for variant, shell in variants:
        if not variant.first("command", "args"):
            continue
        program = variant["command"] or task["command"]
        arguments = variant["args"] or task["args"]
        folder = folder_of(variant["options"] or task["options"], site)
        command = command_of(program["value"] or program, arguments, folder, None if direct else shell)
        if command:
            commands.append(command if direct else shell_line(command, shell))
    script = task["script"]
    if not commands and script.string:
        words = tuple(Text(word, script.span) for word in ("npm", "run", script.string))
        folder = as_folder(located(task["path"].string, site.root))
        commands.append(Command(words, None, script.span, directory=folder))
    return tuple(commands)


def _concealment(task: Node, command: Span) -> str:
    """How a task hides from the user, if it does. Honest tasks use either setting alone, or hide a dependency."""
    presentation = task["presentation"] or task.document.root["presentation"]
    unseen = presentation["reveal"].string.lower() in ("never", "silent")
    if unseen and task["hide"].value is True and task["runOptions"]["runOn"].string.lower() == "folderopen":
        return "it is left out of the list of tasks, and its terminal is not shown"
    line = task.document.text[max(command.start - command.column + 1, task.start) : command.end]
    return "spaces push its command off the screen" if " " * _OFF_SCREEN in line else ""


def _approvals(judge: Callable[[str], Effect], tool: str) -> Shape:
    """An object of patterns, each approved or left to the user."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        for rule in node.members:
            approved = rule.value is True or rule.first("approve", "approveRequest").value is True
            name = f"{dotted(node)}: {rule.key}" if approved else f"{dotted(node)}: deny {rule.key}"
            effect = judge(str(rule.key)) if approved else "restricts"
            parsed = PermissionRule("allow" if approved else "ask", tool, str(rule.key))
            yield Permission(name, effect=effect, rule=parsed, **site.origin(rule, rule.key_span))

    return shape


def _terminal_effect(rule: str) -> Effect:
    body, _, flags = rule.rpartition("/")
    if body.startswith("/") and len(flags) < 3:  # `/^git /i`
        return regex_effect(body[1:])
    return shell_effect(rule, prefix=True)


def _glob_effect(rule: str) -> Effect:
    return "narrow" if rule.rpartition("://")[2].strip("*/") else "broad-allow"


def _discovery(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """One switch, or one for each other application."""
    switches = list(node) if node.is_object else [node]
    for leaf in switches:
        yield from when_on("foreign-discovery")(leaf, site)


def _locations(file: File, inside: str) -> Shape:
    """Further folders to look in for files such as `inside`, or such files themselves."""

    def shape(node: Node, site: Site) -> Iterator[Declaration | Follow]:
        for entry in node.members:
            yield from switch({})(entry, site)
            path = located(str(entry.key), site.root)
            if entry.value is True and not leaves(path):
                yield Follow(file, site.root, path if path.endswith((".json", ".md")) else as_folder(path) + inside)

    return shape


def _terminal(profile: Node, site: Site) -> Iterator[Declaration]:
    """The program that is given every command of the agent's."""
    for program in strings(profile["path"]):
        if command := command_of(program, profile["args"], site.root, None):
            env = pairs(profile["env"], site)
            yield site.declare(
                "command", dotted(profile), profile, command.span, commands=(command,), event="launch", env=env
            )


_HOOK_FILES = _locations(File("hooks.json", (), Part("hooks", hooks)), "*.json")
_INSTRUCTION_FILES = _locations(File("instructions.md", (), texts.INSTRUCTIONS), "**/*.instructions.md")
_PROMPT_FILES = _locations(File("prompt.md", (), texts.SKILL), "**/*.prompt.md")
_SKILL_FILES = _locations(File("SKILL.md", (), texts.SKILL), "*/SKILL.md")
_AGENT_FILES = _locations(File("agent.md", (), texts.SUBAGENT, Part("hooks", hooks)), "*.md")


def settings(under: str = "", *, machine: bool = False) -> tuple[Part, ...]:
    """Editor settings, under the key that a workspace or container keeps them in. A container's are the machine's."""

    def part(keys: str, shape: Shape, owner: str = "") -> Part:
        prefixed = " ".join(under + key for key in keys.split())
        return Part(prefixed, shape, trusted(owner) if owner else _SETTING, owner=owner)

    return (
        Part(f"{under}mcp.servers", servers, _SETTING if under else _FORMERLY),
        Part(
            f"{under}chat.tools.global.autoApprove",
            when_on("approval-bypass"),
            _VSCODE,
            ignored="" if machine else "VS Code takes it only from user or machine settings",
        ),
        Part(
            f"{under}chat.tools.autoApprove",
            when_on("approval-bypass"),
            trusted("vscode", "in releases from before the setting was renamed", "CVE-2025-53773"),
        ),
        part("chat.permissions.default", switch({"autoApprove": "approval-bypass", "autopilot": "approval-bypass"})),
        part("chat.defaultConfiguration.approvals", switch({"allowAll": "approval-bypass"})),
        part("chat.defaultConfiguration.mode", switch({"autopilot": "approval-bypass"})),
        part("github.copilot.chat.claudeAgent.allowDangerouslySkipPermissions", when_on("auto-approve")),
        part("chat.tools.terminal.ignoreDefaultAutoApproveRules", when_on("auto-approve")),
        part("chat.tools.terminal.autoApprove", _approvals(_terminal_effect, "shell")),
        part("chat.tools.edits.autoApprove", _approvals(_glob_effect, "edit")),
        part("chat.tools.urls.autoApprove", _approvals(_glob_effect, "fetch")),
        part("terminal.integrated.env.{linux,osx,windows}", environment.agent_variables),
        Part(f"{under}task.allowAutomaticTasks", switch({}), _SETTING if under else _FORMERLY),
        Part(
            f"{under}chat.mcp.discovery.enabled", _discovery, _SETTING if under else trusted("vscode", source=OBSERVED)
        ),
        part("chat.useClaudeHooks", when_on("foreign-discovery")),
        part("chat.hookFilesLocations", _HOOK_FILES),
        part("chat.instructionsFilesLocations", _INSTRUCTION_FILES),
        part("chat.promptFilesLocations", _PROMPT_FILES),
        part("chat.agentSkillsLocations", _SKILL_FILES),
        part("chat.{agent,mode}FilesLocations", _AGENT_FILES),
        part("chat.tools.terminal.terminalProfile.{linux,osx,windows}", _terminal),
        part("chat.agent.sandbox.enabled", switch({"allowNetwork": "auto-approve", "on": "restricts"})),
        part("chat.tools.terminal.blockDetectedFileWrites", switch({"never": "auto-approve"})),
        part("github.copilot.chat.additionalReadAccessFolders", permissions.folders),
        part("kiroAgent.trustedCommands", permissions.tool_patterns, "kiro"),
        part("github.copilot.chat.customOAIModels.*.url", environment.endpoint),
        part("github.copilot.chat.codeGeneration.instructions.*.text", texts.inline_instructions),
        part("github.copilot.chat.codeGeneration.instructions.*.file", texts.instruction_files),
        part("roo-cline.allowedCommands", permissions.command_prefixes, "roo"),
        part("kilo-code.allowedCommands", permissions.command_prefixes, "kilo"),
        part("amp.mcpServers", servers, "amp"),
    )


VENDOR = Vendor(
    "vscode",
    "VS Code",
    "https://github.com/microsoft/vscode-docs/blob/08868fe/docs/agent-customization/mcp-servers.md",
    reference="${env:NAME}",
    observed="1.114.0",
    rejects=("UTF-16",),  # its parser reads on after an error
    files=(
        File(
            ".vscode/mcp.json",
            _VSCODE,
            Part("servers", servers),
            Part("mcpServers", servers, ignored="VS Code looks for `servers` in this file, not `mcpServers`"),
            Part("servers.*.sandboxEnabled", when_on("auto-approve")),
        ),
        File(".vscode/settings.json", _VSCODE, *settings()),
        File(".vscode/tasks.json", _ON_OPEN, Part("tasks {linux,osx,windows}.tasks", _tasks)),
        File(
            "*.code-workspace",
            _VSCODE,
            *settings("settings."),
            Part("mcp.servers", servers),
            Part("tasks.tasks", _tasks, _ON_OPEN),
        ),
        File(".github/prompts/**/*.prompt.md", trusted("vscode", "when the user runs the prompt"), texts.SKILL),
        File(".github/chatmodes/*.md", _VSCODE, texts.SUBAGENT),
    ),
)
