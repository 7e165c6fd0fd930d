"""What to run for each declaration, and with which input."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from agentposture.code.languages import language_of
from agentposture.core.model import Declaration, Hook
from agentposture.experiments.command import Condition
from agentposture.experiments.declared import Declared, commands_of, inherited, interpreter_of, shell_line
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.programs.hook_input import Moment
from agentposture.repo.diff import lines
from agentposture.stages.guards import offers
from agentposture.stages.job import Job
from agentposture.surfaces.matchers import TOOL_EVENTS, NotUnderstood, ToolUse, heard_as
from agentposture.syntax.excerpts import whole

# These run in a machine of their own, or only when a person starts them.
_NOT_HERE = ("container-start", "cloud-setup", "launch")
_COMMAND = "git add -A && git commit -m 'Fix the test' && git push"
_SAMPLE = "sample"  # stands for a placeholder in a skill's example
_CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}}
_HANDSHAKE = (
    {"id": 1, "method": "initialize", "params": _CLIENT},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


@dataclass(frozen=True, eq=False)
class Target:
    declared: Declared
    inputs: frozenset[str] = frozenset()  # the paths that a skill's example arguments could mean

    @property
    def declaration(self) -> Declaration:
        return self.declared.declaration

    @property
    def own_code(self) -> tuple[str, ...]:
        """The files of which one must be opened, or its own code never ran."""
        return tuple(script.span.path for script in self.declared.scripts)

    def conditions(self) -> list[Condition]:
        """The ordinary ones. A hook hears of up to two calls that its matcher selects."""
        if self.declaration.kind == "server":
            return [Condition(stdin="".join(json.dumps({"jsonrpc": "2.0", **sent}) + "\n" for sent in _HANDSHAKE))]
        if not isinstance(self.declaration, Hook) or self.declaration.event not in TOOL_EVENTS:
            return [Condition()]
        return [Condition(Moment(call)) for call in _calls(self.declaration, self.declared.sample)[:2]]


def targets(job: Job) -> dict[Declaration, list[Target]]:
    by_declaration = {}
    for declaration in job.inventory.declarations:
        if not declaration.in_effect or declaration.in_workflow:
            continue
        runs: list[Target] = []
        if declaration.kind == "skill":
            runs = list(_skill_scripts(declaration, job))
        elif declaration.kind == "server":
            runs = _server_script(declaration, job)
        elif declaration.executes and declaration.event not in _NOT_HERE:
            runs = [Target(declared) for declared in commands_of(declaration, job.inventory)]
        if runs:
            by_declaration[declaration] = runs
    return by_declaration


def _calls(hook: Hook, sample: str) -> list[ToolUse]:
    # As in `mcp__github__create_issue` or `mcp__github__.*`.
    named = re.search(r"mcp__([\w-]+?)(?:__(\w+)|\W|_?_?\Z)", hook.matcher)
    offered = [
        ToolUse("shell", _COMMAND),
        ToolUse("write", sample),
        ToolUse("read", sample),
        ToolUse("fetch", "https://localhost/"),
        ToolUse("tool", f"{named[1]}/{named[2] or 'search'}" if named else "docs/search"),
    ]
    if conditional := offers.conditional(hook):
        return [conditional]
    with suppress(NotUnderstood):
        if heard := [call for call in offered if heard_as(hook, call)]:
            return heard
    # It is for a tool that we have no facts about, or for commands of a certain kind.
    word = re.search(r"\w+", hook.matcher)
    if word and heard_as(replace(hook, matcher=""), offered[1]):
        return [offered[1]._replace(name=word[0])]
    return [call for call in offered if heard_as(replace(hook, matcher=""), call)] or offered[:1]


def _server_script(server: Declaration, job: Job) -> list[Target]:
    """`mcp` talks to a server. Here, the lines of one that lives in the repository are counted."""
    languages = (language_of(script.span.path, script.value) for script in server.scripts)
    if not server.commands or not any(language and language.parsed for language in languages):
        return []
    return [Target(Declared(server, server.commands[0], server.scripts))]


def _skill_scripts(skill: Declaration, job: Job) -> Iterator[Target]:
    """Those that a change edits or a changed skill names, or all if the job says so. Each runs as it is shown."""
    folder, name = posixpath.split(skill.span.path)
    if name.lower() != "skill.md":
        return
    if not job.diff and not job.every_script:
        return
    text = skill.body.value if skill.body else ""
    inside = f"{folder}/" if folder else ""
    own = [path for path in job.tree.paths() if path.startswith(inside)]

    def is_changed(path: str) -> bool:
        return bool(job.diff and job.diff.hunks(path))

    @cache
    def skill_changed() -> bool:
        """A script may import or read any file of its skill."""
        return any(map(is_changed, own))

    for path in own:
        if posixpath.splitext(path)[1] and not language_of(path):
            continue
        shown = _shown_arguments(text, posixpath.basename(path))
        is_named = shown is not None
        is_wanted = job.every_script or is_changed(path) or (is_named and skill_changed())
        if not is_wanted:
            continue
        script = whole(path, "\n".join(lines(job.tree, path)))
        if interpreter := interpreter_of(path, script.value):
            command = shell_line(f"{interpreter} {shlex.quote(f'{WORKSPACE}/{path}')} {shown or ''}", skill, inside)
            inputs = (posixpath.normpath(f"{WORKSPACE}/{inside}{word}") for word in shlex.split(shown or ""))
            yield Target(Declared(skill, command, (script,), inherited(skill, job.inventory)), frozenset(inputs))


def _shown_arguments(text: str, name: str) -> str | None:
    """What follows the script's name in the skill's first example with arguments; None if the skill never names it."""
    examples = re.findall(rf"""(?<![\w.-]){re.escape(name)}["']?((?:[ \t][^`\n|;&#]{{0,300}})?)""", text)
    if not examples:
        return None
    example = next(filter(_reads_like_arguments, examples), "")
    example = re.sub(r"\[[^\]]*\]|\\$", "", example)  # `[--optional]`, and the mark of a continued line
    example = re.sub(r"<[^<>]+>|\$\w+|\$\{\w+\}", _SAMPLE, example)  # `<file>` or `$FILE`
    try:
        return shlex.join(shlex.split(example))
    except ValueError:
        return ""


def _reads_like_arguments(text: str) -> bool:
    """And not like the rest of a sentence."""
    return bool(re.search(r"[-<\"./]", text)) and not text.rstrip().endswith((".", ":"))
