"""What a model reads: instructions, skills and subagents. Also plugins that are code."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from agentposture.core.model import Command, Declaration, Event, Kind, Plugin, Span, Text
from agentposture.surfaces.shapes.commands import Shell
from agentposture.surfaces.shapes.values import include, leaves, located, strings
from agentposture.surfaces.table import File, Follow, Part, Shape, Site, dotted
from agentposture.syntax import Node, limits, markdown

INLINE_COMMAND = "inline command"  # the name of a command within a text, which has none of its own
# Agents that expand `@path` in instructions.
_IMPORTERS = ("claude", "gemini", "qwen", "copilot", "amp", "goose")
# `@/components` is a bundler's alias far more often than it is a file.
_SYSTEM_FOLDERS = "etc home Users root var proc sys dev tmp opt usr private mnt run srv Library"


def _whole(kind: Kind, name: str, root: Node, site: Site, includes: tuple[Text, ...] = ()) -> Declaration:
    return site.declare(kind, name, root, first_line(site), body=site.document.whole, includes=includes)


def first_line(site: Site) -> Span:
    """Where to point for a declaration that is the whole file."""
    document = site.document
    length = len(document.text[:200].partition("\n")[0].partition("\r")[0])
    return Span(document.path, 1, 1, 1, length + 1, 0, length)


def _mentioned(site: Site, folder: str) -> tuple[Text, ...]:
    """The files that a text names as `@path`."""
    paths: dict[str, Text] = {}
    for count, mention in enumerate(markdown.mentions(site.document)):
        if count == limits.DECLARATIONS:
            site.document.complain(f"more than the limit of {limits.DECLARATIONS:,} imports in one file", 0)
            break
        written = mention.value.replace("\\ ", " ").partition("#")[0]
        first, _, rest = written.partition("/")
        is_alias = not first and rest.partition("/")[0] not in _SYSTEM_FOLDERS.split()
        is_bare_tilde = first.startswith("~") and not rest
        if is_alias or is_bare_tilde:
            continue
        path = located(written, site.beside if first in (".", "..") else folder)
        if leaves(path) or site.repository.exists(path):
            paths.setdefault(path, Text(path, mention.span))
    return tuple(paths.values())


def imported(paths: Iterable[Text], site: Site, agents: tuple[str, ...] = ()) -> Iterator[Follow]:
    """Included files are instructions too. One outside the repository is never opened."""
    return (Follow(IMPORTED, site.root, path.value, agents=agents) for path in paths if not leaves(path.value))


def instructions(root: Node, site: Site) -> Iterator[Declaration | Follow]:
    includes = _mentioned(site, site.beside)
    yield _whole("instructions", posixpath.basename(site.document.path), root, site, includes)
    if any(reader.agent in _IMPORTERS for reader in site.readers):
        yield from imported(includes, site, _IMPORTERS)


def _named(kind: Kind) -> Shape:
    def shape(root: Node, site: Site) -> Iterator[Declaration]:
        folder, name = posixpath.split(site.document.path)
        fallback = posixpath.basename(folder) if name.lower() == "skill.md" else name.partition(".")[0]
        yield _whole(kind, root["name"].string or fallback or name, root, site, _mentioned(site, site.root))

    return shape


skill = _named("skill")
subagent = _named("subagent")


def described(kind: Kind, *keys: str) -> Shape:
    """A skill or subagent that is written as data, with its text under one of `keys`."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        if not node.is_object:
            return
        body = node.first(*keys, "description")
        key = node.key if isinstance(node.key, str) else ""
        name = key or node.first("slug", "name").string or posixpath.basename(site.document.path).partition(".")[0]
        yield site.declare(kind, name, node, (body or node).span, body=body.text if body.string else None)

    return shape


def inline_instructions(node: Node, site: Site) -> Iterator[Declaration]:
    for item in strings(node):
        yield site.declare("instructions", dotted(node), item, body=item.text)


def instruction_files(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Paths, patterns or URLs of further instructions."""
    for item in strings(node):
        name = f"{dotted(node)} = {item.string}"
        if "://" in item.string:
            yield site.declare("instructions", name, item, url=item.text)
            continue
        path = include(item, site.root)
        yield site.declare("instructions", name, item, includes=(path,))
        yield from imported([path], site)


def inline_commands(root: Node, site: Site) -> Iterator[Declaration]:
    """Commands in a skill's text, whose output replaces them before the model reads it."""
    shell: Shell = "powershell" if root["shell"].string == "powershell" else "posix"
    for line in markdown.inline_commands(site.document):
        yield invocation(line, root, site, shell)


def embedded_commands(opening: str, closing: str, event: Event = "invocation") -> Shape:
    """Commands between brackets such as `!{` and `}`, in a string or in the whole file."""

    def shape(node: Node, site: Site) -> Iterator[Declaration]:
        whole = node.text if node.parent else site.document.whole
        lines = list(islice(_bracketed(whole.value, opening, closing), limits.DECLARATIONS + 1))
        for line, place in zip(lines, _places(lines, opening, whole.span, site), strict=True):
            yield invocation(Text(line, place), node, site, "posix", event)

    return shape


def _places(lines: list[str], opening: str, within: Span, site: Site) -> list[Span]:
    places = []
    position = within.start
    for line in lines:
        start = site.document.text.find(opening + line, position, within.end)
        if start < 0:  # escapes make the file differ from the string, so the string is the nearest exact place
            return [within] * len(lines)
        position = start + len(opening + line)
        places.append(site.document.span(start + len(opening), position))
    return places


def _bracketed(text: str, opening: str, closing: str) -> Iterator[str]:
    """What stands between a two-character `opening`, such as `!{`, and its own `closing`."""
    depth = start = 0
    brackets = f"{re.escape(opening[0])}?{re.escape(opening[1])}|{re.escape(closing)}"  # `!{`, `{` or `}`
    for bracket in re.finditer(brackets, text):
        if not depth and bracket[0] == opening:
            depth, start = 1, bracket.end()
        elif depth:
            depth += -1 if bracket[0].endswith(closing) else 1
            if not depth and text[start : bracket.start()].strip():
                yield text[start : bracket.start()]


def invocation(line: Text, node: Node, site: Site, shell: Shell, event: Event = "invocation") -> Declaration:
    command = Command((line,), shell, line.span, directory=site.root)
    site = site.labelled(INLINE_COMMAND)
    return site.declare("command", INLINE_COMMAND, node, line.span, commands=(command,), event=event)


def code(event: Event) -> Shape:
    """A plugin whose file is itself the program."""

    def shape(root: Node, site: Site) -> Iterator[Declaration]:
        name, program = posixpath.basename(site.document.path), site.document.whole
        yield Plugin(name, event=event, body=program, scripts=(program,), **site.origin(root, first_line(site)))

    return shape


braced_commands = embedded_commands("!{", "}")
template_commands = embedded_commands("!`", "`")

INSTRUCTIONS = Part("", instructions)
SKILL = Part("", skill)
SUBAGENT = Part("", subagent)
CODE = Part("", code("session-start"))
IMPORTED = File("import", (), INSTRUCTIONS, syntax="text")
