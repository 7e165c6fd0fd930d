"""Finds the agents that a step starts, and how: through an action, in `run:`, or in a script behind that."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentposture.code.languages import SHELL, language_of
from agentposture.core.model import Command, Span, Text
from agentposture.shell import parse
from agentposture.shell.calls import ShellCall, Word
from agentposture.surfaces.workflows import inline, installs, unfollowed
from agentposture.surfaces.workflows.expressions import EXPRESSION
from agentposture.surfaces.workflows.installs import Install
from agentposture.surfaces.workflows.launchers import ACTIONS, PROGRAMS, Launcher
from agentposture.surfaces.workflows.routes import PlacedStep
from agentposture.syntax import Document
from agentposture.syntax.excerpts import excerpt

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_UNKNOWN = re.compile(r"\$.*", re.DOTALL)
_HOLDS_FLAGS = re.compile(
    r"""(?xi)
    \$\{? [@*] \}?                                       # "$@"
    | \$\{ \w+ \[ [@*] \] .{0,100}                        # "${options[@]}"
    | \$ [\w{.\ -]{0,100} (?:args|flags?|opts|options|tools) \ ?\}*   # $EXTRA_ARGS, ${{ steps.a.outputs.tools }}
    """
)
_RUNNERS = ("npx", "bunx", "pnpx", "pnpm", "yarn")
_ARGUMENT = re.compile(
    rf"(?>{EXPRESSION.pattern}"  # one word, made of expressions,
    r"""|"(?>[^"\\]|\\.)*+"?|'[^']*+'?"""  # quoted strings
    r"|\S)++",  # and other characters
    re.DOTALL,
)
_QUOTED = re.compile(
    r'"((?>[^"\\]|\\.)*+)"?'  # "a \" b"
    r"|'([^']*+)'?",  # 'a b'
    re.DOTALL,
)


class Start(NamedTuple):
    launcher: Launcher
    span: Span
    step: PlacedStep
    words: tuple[Text, ...]  # the agent's arguments
    env: dict[str, Text]
    script: Document | None = None  # the file that starts it, if the step does not

    def input(self, name: str) -> Text:
        return self.step.scope.input(name)

    def flag(self, *names: str) -> Text | None:
        return next((word for word in self.words if word.value.partition("=")[0] in names), None)

    def values(self, *names: str, several: bool = False) -> Iterator[Text]:
        """What follows these flags. With `several`, a flag takes every word up to the next one."""
        taking = False
        for word in self.words:
            name, equals, value = word.value.partition("=")
            if word.value.startswith("-"):
                taking = name in names and not equals
                if name in names and equals:
                    yield Text(value, word.span)
            elif taking:
                taking = several
                yield word

    def value(self, *names: str) -> str:
        """The last that is given. Empty if none is."""
        texts = list(self.values(*names))
        return texts[-1].value if texts else ""

    def computed(self, strictly: bool = True) -> bool:
        """Whether a value that is not known may hold flags. Strictly, it must be an array or be named like flags."""
        pattern = _HOLDS_FLAGS if strictly else _UNKNOWN
        return any(pattern.fullmatch(word.value) for word in self.words)

    def config(self, text: Text) -> Document:
        """Inline JSON, from an input, a flag or a variable."""
        step = self.step
        for holder in (self.script, *(scoped.node.document for scoped in (step.scope, *step.within))):
            if holder and holder.path == text.span.path:
                return inline.parsed(text, holder)
        return inline.parsed(text, step.scope.node.document)

    def switched_on(self, variable: str) -> Text | None:
        text = self.env.get(variable)
        return text if text and text.value.lower() not in ("", "0", "false") else None


class Unfollowed(NamedTuple):
    """A start of an agent that can be seen, but not read."""

    how: str
    script: Document | None = None


Sighting = Start | Unfollowed | Install


def sightings(step: PlacedStep, behind: Callable[[Command], Iterable[Document | Command]]) -> Iterator[Sighting]:
    """`behind` gives the scripts and package.json entries that a command runs."""
    yield from installs.by_inputs(step)
    for launcher in ACTIONS:
        if step.scope.action == launcher.name:
            span = step.step.node["uses"].span
            words = (
                *(Text(flag, span) for flag in launcher.always.split()),
                *split(step.scope.input(launcher.arguments)),
            )
            yield Start(launcher, span, step, words, dict(step.env))
    if not step.step.command:
        yield from map(Unfollowed, unfollowed.in_action(step.scope))
        return
    command, masks = _masked(step.step.command, step)
    parsed = parse.parse(command)
    if parsed.problem:
        step.step.node.document.complain(f"a step's command cannot be checked: {parsed.problem}", command.span.start)
    yield from _in_calls(parsed.calls, step, masks, None)
    for code in behind(command):
        if isinstance(code, Command):
            yield from (_moved(seen, command.span) for seen in _in_calls(parse.parse(code).calls, step, {}, None))
        elif calls := parse.parse_script(code.whole).calls:
            yield from _in_calls(calls, step, {}, code)
        elif language_of(code.path, code.text) != SHELL:
            yield from (Unfollowed(how, code) for how in unfollowed.in_program(code))


def _masked(command: Command, step: PlacedStep) -> tuple[Command, dict[str, Text]]:
    """The command with a shell variable in place of each `${{ }}`, and the values of those variables.

    A shell never sees an expression. A variable of the same length keeps every position.
    """
    masks: dict[str, Text] = {}
    line = command.words[0]

    def mask(match: re.Match[str]) -> str:
        name = f"_{len(masks)}".ljust(len(match[0]) - len("${}"), "_")
        masks[name] = Text(step.scope.expand(match[0]), line.span)
        return "${" + name + "}"

    masked = replace(line, value=EXPRESSION.sub(mask, line.value))
    return replace(command, words=(masked,)), masks


def split(text: Text) -> Iterator[Text]:
    """An input that holds flags: words as a shell would quote them, or a JSON array."""
    is_array = text.value.lstrip().startswith("[")
    source = re.sub(r"(?m)^[ \t]*#.*", lambda comment: " " * len(comment[0]), text.value)
    for match in (_QUOTED if is_array else _ARGUMENT).finditer(source):
        value = _QUOTED.sub(_unquoted, match[0])
        if value != "\\":
            yield Text(value, excerpt(text, *match.span()))


def _unquoted(string: re.Match[str]) -> str:
    in_double, in_single = string.groups()
    return in_single if in_double is None else in_double.replace('\\"', '"')


def _moved(seen: Sighting, span: Span) -> Sighting:
    if isinstance(seen, Start):
        return seen._replace(span=span, words=tuple(Text(word.value, span) for word in seen.words))
    if isinstance(seen, Install):
        return seen._replace(written=Text(seen.written.value, span))
    return seen


def _in_calls(
    calls: Sequence[ShellCall], step: PlacedStep, masks: dict[str, Text], script: Document | None
) -> Iterator[Sighting]:
    env = dict(step.env)

    def value_of(variable: re.Match[str]) -> str:
        text = masks.get(variable[1]) or env.get(variable[1] or variable[2])
        return text.value[:2000] if text else variable[0]

    def expanded(word: Word) -> str:
        return _VARIABLE.sub(value_of, word.value, count=50)

    def written_out(word: Word) -> Text:
        return Text(expanded(word), word.span)

    for call in calls:
        assigned = {name: written_out(word) for name, word in call.env}
        if call.program == "export":
            for word in call.words[1:]:
                name, _, value = expanded(word).partition("=")
                assigned[name] = Text(value, word.span)
        if call.program in ("", "export"):
            env |= assigned
        elif program := _program(call):
            launcher, at = program
            words: list[Text] = []
            for word in call.words[at + 1 :]:
                text = written_out(word)
                holds_flags = _VARIABLE.fullmatch(word.value) and text.value.startswith("-")
                if holds_flags:
                    words += (Text(flag.value, text.span) for flag in split(text))
                else:
                    words.append(text)
            start = Start(launcher, call.words[at].span, step, tuple(words), env | assigned, script)
            if _runs_prompt(start, call):
                yield start
            elif words and words[0].value.startswith(("$", "-")) and start.computed(strictly=False):
                yield Unfollowed(f"the arguments of `{launcher.name}` are computed", script)
            else:
                yield from installs.by_call(call, [written_out(word) for word in call.words])
        else:
            yield from (Unfollowed(how, script) for how in unfollowed.in_call(call, map(expanded, call.words)))


def _runs_prompt(start: Start, call: ShellCall) -> bool:
    if start.flag("--help", "--version"):
        return False
    flags = start.launcher.starts.split()
    has_input = call.stdin or call.reads or call.document
    if has_input and "-p" in flags:  # such an agent takes piped text for its prompt
        return True
    return start.flag(*flags) is not None


def _program(call: ShellCall) -> tuple[Launcher, int] | None:
    """The launcher, and the position of the word that names it."""
    for launcher in PROGRAMS:
        if call.program == launcher.name:
            return launcher, 0
        if call.program in _RUNNERS and not {"add", "install"}.intersection(call.arguments[:2]):
            for at, word in enumerate(call.arguments[:3], 1):
                package = re.sub(r"(?<=.)@.*", "", word)  # without its version
                if package in (launcher.package or launcher.name, launcher.name):
                    return launcher, at
    return None
