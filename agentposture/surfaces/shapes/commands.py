"""Commands, in every way that vendors write them."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from agentposture.core.model import Command, Declaration, Event, Text
from agentposture.surfaces.shapes.values import as_folder, leaves, located, pairs, passed, strings
from agentposture.surfaces.table import Follow, Shape, Site, dotted
from agentposture.syntax import Node

Shell = Literal["posix", "powershell", "cmd"]

# Every key that holds a command, most of them for one operating system.
_FIELDS: dict[str, Shell] = {
    "command": "posix",
    "bash": "posix",
    "exec": "posix",
    "cmd": "posix",
    "script": "posix",
    "linux": "posix",
    "osx": "posix",
    "powershell": "powershell",
    "windows": "powershell",
    "commandWindows": "powershell",
    "command_windows": "powershell",
}
NAMED_SHELLS: dict[str, Shell] = {"powershell": "powershell", "pwsh": "powershell", "cmd": "cmd"}


def command_of(program: Node, arguments: Node | None, folder: str, shell: Shell | None) -> Command | None:
    """A string alone is a line for `shell`. An array, or a string with arguments, is executed directly."""
    words = strings(program)
    if not words:
        return None
    if program.is_list:
        texts = [passed(word) for word in program if word]
    elif arguments is not None and arguments.is_list and arguments.value:
        texts = _program_words(words[0].text)
    elif arguments is not None and arguments.string:
        line = Text(f"{program.string} {arguments.string}", program.span)
        return Command((line,), shell or "posix", program.span, arguments.span, folder)
    elif shell or len(_program_words(program.text)) > 1:
        return Command((program.text,), shell or "posix", program.span, arguments.span if arguments else None, folder)
    else:
        texts = _program_words(program.text)
    if not arguments:
        return Command(tuple(texts), None, program.span, None, folder)
    texts += [word.first("value").text if word.is_object else passed(word) for word in arguments]
    return Command(tuple(texts), None, program.span, arguments.span, folder)


def _program_words(program: Text) -> list[Text]:
    """Some agents split `"command": "npx -y"`. A path with a space in it stays whole."""
    words = program.value.split()
    if len(words) < 2 or ":\\" in words[0] or words[0].startswith(("/Applications/", "/Users/")):
        return [Text(program.value.strip(), program.span)]
    if "\\" not in program.value and len(program.value) < 10_000:
        with suppress(ValueError):
            words = shlex.split(program.value)
    return [Text(word, program.span) for word in words]


def shell_line(command: Command, shell: Shell) -> Command:
    """For a runner that joins a command and its arguments, and gives the result to a shell."""
    if command.shell or len(command.words) < 2:
        return command
    has_operators = any(word.value in ("|", "&&", "||", ";") for word in command.words)
    was_split = command.words[0].span == command.words[1].span  # as `"command": "npx -y"` is
    if not has_operators and not was_split:
        return command
    values = []
    for word in command.words:
        is_argument = word.span != command.span
        values.append(shlex.quote(word.value) if is_argument and " " in word.value else word.value)
    line = " ".join(values)
    return Command((Text(line, command.span),), shell, command.span, command.arguments, command.directory)


def folder_of(entry: Node, site: Site) -> str:
    return folder_at(entry.first("cwd", "working_directory").string, site.root)


def outside_folder(entry: Node, site: Site) -> tuple[Text, ...]:
    """A working directory that is not in the repository still decides which code a relative path names."""
    folder = entry.first("cwd", "working_directory")
    path = located(folder.string, site.root)
    if folder.string and (leaves(path) or "$" in path):
        return (folder.text,)
    return ()


def folder_at(written: str, root: str) -> str:
    """A working directory, or `root` if it is not known to be in the repository."""
    folder = located(written, root)
    if not written or leaves(folder) or "$" in folder:
        return root
    return as_folder(folder)


def commands_of(entry: Node, site: Site) -> tuple[Command, ...]:
    """What an entry runs on each operating system."""
    commands = []
    for field in entry:
        shell = _FIELDS.get(str(field.key))
        if not shell:
            continue
        site.expect(field, not field.is_object and not isinstance(field.value, int), "a string")
        if field.key == "command":
            shell = NAMED_SHELLS.get(entry["shell"].string, shell)
        arguments = entry["args"] if field.key in ("command", "exec", "cmd") else None
        if command := command_of(field, arguments, folder_of(entry, site), shell):
            commands.append(shell_line(command, shell))
    return tuple(commands)


def bare_command(node: Node, site: Site, shell: Shell = "posix") -> tuple[Command, ...]:
    """A line or an array of words that stands in place of an entry."""
    command = command_of(node, None, site.root, shell)
    return (command,) if command else ()


def command(event: Event, shell: Shell = "posix") -> Shape:
    """One command: a line, an array of words, or an entry with a `command`."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        if isinstance(node.value, bool):
            return
        commands = commands_of(node, site) if node.is_object else bare_command(node, site, shell)
        if commands:
            env = pairs(node.first("env", "environment"), site)
            yield site.declare("command", dotted(node), node, commands[0].span, commands=commands, event=event, env=env)

    return shape


def command_lines(event: Event, shell: Shell = "posix") -> Shape:
    """One command, or a list of separate ones."""
    single = command(event, shell)

    def shape(node: Node, site: Site) -> Iterator[Declaration | Follow]:
        for item in node.as_list:
            yield from single(item, site)

    return shape
