"""Signs that a step starts an agent in a way that `starts` cannot follow. Each becomes a gap, never a finding."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from agentposture.shell.calls import ShellCall
from agentposture.surfaces.workflows.launchers import ACTIONS, PROGRAMS, SDKS, Launcher
from agentposture.surfaces.workflows.routes import Scoped
from agentposture.syntax import Document

# These only print or look at the words that they are given.
_INERT = ("echo", "printf", "grep", "gh", "git", "sed", "jq", "cat", "mkdir", "cp", "test", "[", "[[", "curl")
_COMMAND_INPUTS = ("run", "command", "cmd", "script", "args", "entrypoint", "inlineScript")
_ONLY_INSTALLS = re.compile(r"setup|install|aws")  # AWS has a Copilot of its own
_MOST_CHARACTERS = 200_000


def in_action(scope: Scoped) -> Iterator[str]:
    """Of a step, or of a job that calls a workflow in another repository."""
    action = scope.action
    if not action or action.startswith("./") or any(action == launcher.name for launcher in ACTIONS):
        return
    name = action.partition("/")[2]
    if not _ONLY_INSTALLS.search(action) and any(_is_named(launcher, name) for launcher in PROGRAMS):
        yield f"`{action}` may start an agent, and its source is not in this repository"
        return
    for key in _COMMAND_INPUTS:
        if launcher := _started_in(scope.input(key).value):
            yield f"`{action}` is given a command that starts `{launcher.name}`"


def in_call(call: ShellCall, words: Iterable[str]) -> Iterator[str]:
    """For a call that is no agent's own. `words` has the variables written out where their values are known."""
    if call.program in _INERT or call.delegated or call.nested:
        return
    program, *arguments = words
    if program.startswith("$"):  # as in `"$CLAUDE_BIN" -p`
        program = next((launcher.name for launcher in PROGRAMS if _is_named(launcher, program)), program)
    if launcher := _started_in(" ".join([program, *arguments])):
        yield f"`{launcher.name}` is started through `{call.words[0].value}`"


def in_program(script: Document) -> Iterator[str]:
    """For a script in a language other than shell."""
    for sdk in SDKS:
        if _imports(script.text, sdk):
            yield f"{script.path} uses `{sdk}`"
            return
    code = "\n".join(_code_lines(script.text))
    words = re.sub(r"""["'`,\[\](]""", " ", code)  # so that `["claude", "-p"]` reads as a command line
    if launcher := _started_in(words):
        yield f"{script.path} starts `{launcher.name}`"


def _imports(source: str, sdk: str) -> bool:
    """A script that only installs the package starts nothing."""
    keyword = (
        r"(?m)(?:^[ \t]{0,40}(?:from|import) "  # Python
        r"""|\b(?:from |require\(|import\()["'])"""  # JavaScript
    )
    return sdk in source and bool(re.search(keyword + re.escape(sdk), source))


def _code_lines(source: str) -> Iterator[str]:
    """Without comments, and with a list that a formatter wrapped back on one line."""
    for line in re.sub(r"(?<=[,\[(])\s*\n", " ", source[:_MOST_CHARACTERS]).split("\n"):
        if not line.lstrip().startswith(("#", "//", "*")):
            yield line


def _is_named(launcher: Launcher, name: str) -> bool:
    """`claude` in `claude-review` or `$CLAUDE_BIN`. Other tools are called goose or droid too."""
    if launcher.name in ("goose", "droid"):
        return False
    return bool(re.search(rf"(?<![a-z]){launcher.name}(?![a-z])", name.lower()))


def _started_in(text: str) -> Launcher | None:
    for launcher in PROGRAMS:
        if launcher.name in text and _start(launcher).search(text, 0, _MOST_CHARACTERS):
            return launcher
    return None


@cache
def _start(launcher: Launcher) -> re.Pattern[str]:
    """Matches `/opt/bin/claude --model x -p`, `@openai/codex@1.0.0 exec` and `ghcr.io/acme/claude:1 -p`."""
    names = "|".join(re.escape(name) for name in (launcher.name, launcher.package) if name)
    starts = "|".join(map(re.escape, launcher.starts.split()))
    return re.compile(
        rf"""(?x)
        (?<![^\s/]) (?:{names}) (?:[@:]\S{{1,100}})?                    # the program, with any version
        (?:[ \t]+ -\S{{1,100}} (?:[ \t]+ [^\s-]\S{{0,200}})? ){{0,20}}?  # other options, each with any value
        [ \t]+ (?:{starts}) (?![^\s=])
        """
    )
