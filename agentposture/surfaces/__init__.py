"""Which files agents read, and what those files declare."""

from collections.abc import Iterator

from agentposture.core.digests import sha256_hex
from agentposture.core.model import Declaration, Span, plugin_source
from agentposture.surfaces.discovery import co_owners, discover
from agentposture.surfaces.vendors import VENDORS

__all__ = [
    "agent_title",
    "behaviour",
    "co_owners",
    "code_behind",
    "contents_behind",
    "discover",
    "identity",
    "parts",
    "variable_reference",
]


def agent_title(agent: str) -> str:
    return VENDORS[agent].title if agent in VENDORS else agent


def variable_reference(declaration: Declaration, variable: str) -> str | None:
    """A reference to an environment variable, if the declaration's agent expands one in that place."""
    vendor, file = VENDORS[declaration.owner], declaration.span.path.rpartition("/")[2]
    everywhere = vendor.expands == "everywhere" and ".env" not in file and declaration.kind != "permission"
    if vendor.reference and (declaration.kind == "server" or everywhere):
        return vendor.reference.replace("NAME", variable)
    return None


def identity(declaration: Declaration) -> str:
    """Names a declaration within its file, however that file is formatted or ordered."""
    named = f"{declaration.kind}:{declaration.name}"
    if declaration.kind not in ("hook", "command"):
        return named
    # Several hooks share a name, so they are told apart by what they do.
    texts = [word for command in declaration.commands for word in command.words]
    texts += filter(None, (declaration.url, declaration.body))
    digest = sha256_hex(ascii([text.value.replace("\r\n", "\n") for text in texts]).encode())
    return f"{named}:{digest[:12]}"


def behaviour(declaration: Declaration) -> Iterator[str]:
    """All that it says about what runs, without the file's layout or the order of its keys."""
    commands = (*declaration.commands, *declaration.package_scripts)
    yield from sorted(
        ascii([command.shell, command.directory, *(word.value for word in command.words)]) for command in commands
    )
    yield from sorted(f"{name}={value.value}" for name, value in (*declaration.env, *declaration.headers))
    yield declaration.event_name
    yield declaration.url.value if declaration.url else ""
    source = plugin_source(declaration)
    yield ascii(source)
    if source and source.revision:
        yield source.revision
    yield from sorted(f"{package.name}@{package.version}" for package in declaration.packages)


def values_of(declaration: Declaration) -> list[str]:
    """Its commands' words and its variables' values, as they are written."""
    words = [word.value for command in declaration.commands for word in command.words]
    return words + [value.value for _, value in declaration.env]


def code_behind(declaration: Declaration) -> dict[str, str]:
    """The content of each file that decides what it does, by path."""
    contents: dict[str, str] = {}
    for file in (*declaration.scripts, *declaration.behind):  # a script is in both if its mode counts too
        contents[file.span.path] = contents.get(file.span.path, "") + file.value.replace("\r\n", "\n")
    return contents


def contents_behind(declaration: Declaration) -> tuple[str, ...]:
    """In the order of their paths: to move the files' folder is no change, but to swap two of them is."""
    code = code_behind(declaration)
    return tuple(code[path] for path in sorted(code))


def parts(declaration: Declaration) -> Iterator[Span]:
    """Everywhere that it, or the code behind it, is written."""
    yield declaration.span
    for command in (*declaration.commands, *declaration.package_scripts):
        yield command.span
        yield command.arguments or command.span
    values = (value for _, value in (*declaration.env, *declaration.headers))
    files = (*declaration.scripts, *declaration.behind)
    for text in (declaration.url, declaration.body, *files, *declaration.includes, *values):
        if text:
            yield text.span
