"""What a word stands for: its text, the data that is put into it, and the content of the file that it names."""

import re
from collections.abc import Iterable, Sequence
from copy import copy

from agentposture.code.commands.variables import Variables
from agentposture.code.flow import Flow
from agentposture.code.values import Labels, Value, unique
from agentposture.shell.calls import UNKNOWN, ShellCall, Word
from agentposture.syntax.variables import with_defaults

_VARIABLE = r"""(?x)
    (?: \$\{?(?:env:)? | % )   # $NAME, ${NAME}, $env:NAME or %NAME%
    (\w++|[@*])
    (?!:?\+)                   # ${NAME:+yes} only tells that it is set
"""
# The parser also writes a loop's variable in this way.
_CHOICES = r"""(?x)
    (?<!\$) \{            # {a,b}, but not ${a}
    ( (?> \$\{\w++\}      # a choice may hold a variable: {a,${b}}
        | [^{}\s"']
      )++
    )
    \}
"""
_COMPUTED_STATEMENT = r"""(?x)
    (?: ^ | [;&|{\n]                     # a; $(b)
      | (?:eval|exec|iex)[( ]["']{0,3}   # exec("$(b)")
    )
    [ \t]{0,80}+
    (?: \$\{_\} | \{\} )                 # a computed part, or a placeholder
"""
_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_MAX_LENGTH = 2048  # characters of a word that are expanded
_MAX_VARIABLES = 16  # that are followed in one word
_MAX_CHOICES = 16  # that are followed in one `{a,b}`
_MAX_FILES = 64  # that are read for one call


class Words:
    """Asking about a word has an effect: the flow records the secrets and the files that are read for it."""

    def __init__(self, flow: Flow, variables: Variables, outer_labels: Labels) -> None:
        self._flow = flow
        self._variables = variables
        self._outer_labels = outer_labels  # of the parts that another language has put in
        self._outputs: dict[ShellCall, Labels] = {}
        self._substitution_numbers: dict[ShellCall, int] = {}  # for each `$(...)` that is part of a name

    def record_output(self, call: ShellCall, printed: Labels) -> None:
        self._outputs[call] = printed

    def output_of(self, calls: Iterable[ShellCall]) -> Labels:
        labels = [label for call in calls for label in self._outputs.get(call, ())]
        return unique(labels) if labels else ()

    def call_that_prints(self, labels: Labels) -> ShellCall:
        """A made-up call. A word has no labels of its own, only those of the calls within it."""
        call = ShellCall(())
        self.record_output(call, labels)
        return call

    def labels(self, word: Word) -> Labels:
        """Of the data that a word's substitutions and variables put into it."""
        may_expand = "$" in word.value or "%" in word.value
        if not may_expand and not word.inner:
            return ()
        labels = list(self.output_of(word.inner))
        if "${" in word.value:  # another language's computed parts are written as `${_}`
            labels += self._outer_labels
        if not _is_single_quoted(word):
            for name in re.findall(_VARIABLE, word.value)[:_MAX_VARIABLES]:
                labels += self._labels_of_variable(name, word)
        return unique(labels)

    def _labels_of_variable(self, name: str, word: Word) -> Labels:
        variables = self._variables
        if name in variables.parameters:
            return variables.parameters[name].labels
        labels: Labels = ()
        if name in variables.assigned:
            labels += self.output_of(variables.latest(name).inner)
        if name.isupper():  # by convention, it may come from the environment
            labels += self._flow.variable(name, word)
        return labels

    def value(self, word: Word) -> Value:
        """Two words name one file if they read the same and come from the same commands, as with `f=$(mktemp)`."""
        text = word.value
        if word.inner and UNKNOWN in text:
            text = text.replace(UNKNOWN, self._name_for_output(word.inner[0]), 1)
        has_comma = "," in text
        if "${" in text:
            text = with_defaults(text)
        texts = _choices_in(text) if has_comma else (text,)
        return Value(texts, origins=(word,))

    def _name_for_output(self, call: ShellCall) -> str:
        """`${_0}`, `${_1}` and so on."""
        numbers = self._substitution_numbers
        if call not in numbers:
            numbers[call] = len(numbers)
        name = "${_" + str(numbers[call]) + "}"
        return f"/tmp/{name}" if call.program == "mktemp" else name

    def content(self, word: Word) -> Labels:
        """What a word that names a file leads to: `<(curl ...)`, or the file."""
        if names_socket(word):
            return ()
        labels = self._flow.read(self.value(word), word).labels
        if word.value == UNKNOWN and word.inner:
            return unique((*labels, *self.output_of(word.inner)))
        return labels

    def content_of_all(self, files: Sequence[Word]) -> Labels:
        return unique(label for word in files[:_MAX_FILES] for label in self.content(word))

    def expand_call(self, call: ShellCall) -> ShellCall:
        """A call in a function, with the arguments and variables that it has this time."""
        expanded = copy(call)
        expanded.words = tuple(map(self._expand, call.words))
        expanded.writes = tuple(map(self._expand, call.writes))
        if call.reads:
            expanded.reads = self._expand(call.reads)
        if call.document:
            expanded.document = self._expand(call.document)
        return expanded

    def _expand(self, word: Word) -> Word:
        if "$" not in word.value or len(word.value) > _MAX_LENGTH:
            return word
        text = self._variables.expand(word.value)
        if text == word.value:
            return word
        # The new text no longer names the variables, so their labels need another way in.
        printer = self.call_that_prints(self.labels(word))
        return word._replace(value=text, inner=(*word.inner, printer))


def as_written(word: Word) -> str:
    """With its quotes, and the names of its variables."""
    return word.text.value[word.start : word.end]


def names_socket(word: Word) -> bool:
    return word.value.startswith(_SOCKETS)


def has_computed_statement(code: Word) -> bool:
    """Whether a computed part makes up statements of this code, and is not a value inside one."""
    return bool(re.search(_COMPUTED_STATEMENT, code.value))


def _is_single_quoted(word: Word) -> bool:
    written = as_written(word)
    return written.startswith("'") and written.count("'") == 2


def _choices_in(text: str) -> tuple[str, ...]:
    """`a.x` and `a.y` for `a.{x,y}`."""
    braces = re.search(_CHOICES, text[:_MAX_LENGTH])
    if not braces:
        return (text,)
    before, after = text[: braces.start()], text[braces.end() :]
    choices = braces[1].split(",")[:_MAX_CHOICES]
    return tuple(before + choice + after for choice in choices)
