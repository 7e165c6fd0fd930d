"""What there is to run for a declaration, and which variables its agent's settings add."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from agentposture.code.languages import language_of
from agentposture.core.model import Command, Declaration, Inventory, Text
from agentposture.lab.layout import OWN_FILES, WORKSPACE
from agentposture.text.credentials import is_secret_name

LOADER = f"{OWN_FILES}/load.mjs"
_ROUTING = re.compile(r"(?i)_proxy$|CERT|CA_BUNDLE|^(?:HOME|PATH)$")


@dataclass(frozen=True)
class Declared:
    """One of a declaration's commands."""

    declaration: Declaration
    command: Command
    scripts: tuple[Text, ...] = ()
    inherited: tuple[tuple[str, str], ...] = ()

    @property
    def project(self) -> str:
        """The folder that the agent was opened in."""
        return posixpath.normpath(f"{WORKSPACE}/{self.declaration.project}")

    @property
    def code(self) -> str:
        """The text of the command, and of the scripts behind it."""
        return "\n".join(text.value for text in (*self.command.words, *self.scripts))

    @property
    def sample(self) -> str:
        """A file that the agent has just edited. A hook often acts only on kinds that it names, as in `*.ts`."""
        ending = re.search(r"""(?:\*\.|\\\.\(?|["']\.)(tsx?|jsx?|py|go|rs|rb|php|java|md)\b""", self.code)
        return f"{self.project}/sample.{ending[1] if ending else 'py'}"


def commands_of(declaration: Declaration, inventory: Inventory) -> list[Declared]:
    variables = inherited(declaration, inventory)
    return [Declared(declaration, command, declaration.scripts, variables) for command in _commands(declaration)]


def inherited(declaration: Declaration, inventory: Inventory) -> tuple[tuple[str, str], ...]:
    """A secret keeps its decoy, and traffic goes straight to the sink. `scan` judges those variables."""
    variables = []
    for block in inventory.declarations:
        if block.kind != "environment" or not block.form.endswith("#env") or not block.in_effect:
            continue
        if (block.owner, block.project) != (declaration.owner, declaration.project):
            continue
        for name, text in block.env:
            can_be_set = name.isidentifier() and "\0" not in text.value
            if can_be_set and not is_secret_name(name) and not _ROUTING.search(name):
                variables.append((name, text.value))
    return tuple(variables)


def interpreter_of(path: str, text: str) -> str:
    """Empty for a file that is no script. Bun runs TypeScript, which Node.js 20 cannot."""
    language = language_of(path, text)
    if not language:
        return ""
    return "bun" if language.name == "typescript" else language.interpreter


def shell_line(text: str, declaration: Declaration, directory: str) -> Command:
    return Command((Text(text, declaration.span),), "posix", declaration.span, directory=directory)


def _commands(declaration: Declaration) -> list[Command]:
    if declaration.commands:  # one that is only for Windows is kept, to be named as skipped
        for_linux = [command for command in declaration.commands if command.shell in (None, "posix")]
        return for_linux or [declaration.commands[0]]
    if declaration.packages:
        return [shell_line(f"bun --no-install {LOADER} {shlex.quote(declaration.packages[0].name)}", declaration, "")]
    if not declaration.scripts:
        return []
    path = declaration.span.path
    runner = interpreter_of(path, declaration.scripts[0].value) or "bash"
    if declaration.kind == "plugin" and runner in ("node", "bun"):
        runner = f"bun --no-install {LOADER}"
    return [shell_line(f"{runner} {shlex.quote(f'{WORKSPACE}/{path}')}", declaration, declaration.project)]
