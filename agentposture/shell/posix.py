"""POSIX shell and Bash code -> calls, by way of tree-sitter's syntax tree."""

import re
from typing import TYPE_CHECKING

from agentposture.code.languages import SHELL
from agentposture.shell import checks, trees
from agentposture.shell.calls import ESCAPE, MAX_PIPES, UNKNOWN, ShellCall, TooComplex, Word, count, descend, unescape

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_VALUE = 2048  # a longer variable counts as unknown, so that `a=$a$a` cannot double for ever
_MAX_SOURCES = 16  # of the calls that feed one variable
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_EXPORTS = ("export", "declare -x", "typeset -x")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_BARE_VARIABLE = r"\$\{?\w+\}?"  # `$a` or `${a}`, without quotes


def parse(code: Word, stdin: tuple[ShellCall, ...], depth: int) -> list[ShellCall]:
    """The calls in `code`, each after those that feed it."""
    pipes = code.value.count("|") - 2 * code.value.count("||")
    if pipes > MAX_PIPES:  # the grammar takes quadratic time on them
        raise TooComplex(f"it has more than the limit of {MAX_PIPES:,} pipes")
    walk = _Walk(code)
    walk.statements(trees.parsed(SHELL, code.value), stdin, depth)
    if re.match(r"(?i)\s*+(?:iex|invoke-expression)\b", code.value):  # on Windows, agents hand the line to PowerShell
        return _loosely(code, "powershell", stdin, depth) + walk.calls
    return walk.calls


def _loosely(code: Word, dialect: str, stdin: tuple[ShellCall, ...], depth: int) -> list[ShellCall]:
    """Read code that the Bash grammar cannot, with the tokenizer that accepts anything."""
    from agentposture.shell import windows  # seldom needed

    return windows.parse(code, dialect, stdin, depth)


class _Walk:
    """Goes through a syntax tree in the order in which it runs, and collects its calls in `calls`.

    A method that reads a statement returns its *output*: the calls that print what the statement prints. For
    `a | b; c` these are `b` and `c`. They become the `stdin` of whatever the statement is piped into.
    """

    def __init__(self, code: Word) -> None:
        self.code = code
        self.word_count = 0
        self.calls: list[ShellCall] = []
        self.variables: dict[str, Word] = {}
        self.arrays: dict[str, list[Word]] = {}
        self.current_function = ""
        # These three are by the name of a function.
        self.function_calls: dict[str, tuple[ShellCall, ...]] = {}
        self.function_output: dict[str, tuple[ShellCall, ...]] = {}
        self.early_callers: dict[str, list[ShellCall]] = {}  # calls from other functions, before its definition

    def statements(self, top: "Node", stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        """Record the calls under a node, and return their output."""
        depth = descend(depth)
        output: list[ShellCall] = []
        # A stack, not recursion: `a && b && ...` nests as deep as it is long. A statement with redirections is
        # visited again after its body, with the index in `output` at which the body's output starts.
        pending: list[tuple[Node, int | None]] = [(top, None)]
        while pending:
            node, body_start = pending.pop()
            if body_start is not None:
                output[body_start:] = self.redirected_statement(output[body_start:], node, depth)
            elif node.type == "test_command":
                self.test(node, depth)
            elif node.type == "command":
                output += self.command(node, stdin, depth)
            elif node.type == "pipeline":
                output += self.pipeline(node, stdin, depth)
            elif node.type == "variable_assignment":
                self.bare_assignment(node, depth)
            elif node.type == "function_definition" and (name := node.child_by_field_name("name")):
                self.function(self.source(name), node, stdin, depth)
            elif node.type == "for_statement" and (name := node.child_by_field_name("variable")):
                self.loop_variable(self.source(name), node, depth)
                pending += [(body, None) for body in node.children_by_field_name("body")]
            elif node.type == "redirected_statement":
                pending.append((node, len(output)))
                pending += [(child, None) for child in node.named_children if child.type not in _REDIRECTS]
            elif node.is_error:  # the shell may still run what the grammar does not know
                self.calls += _loosely(self.word(node, self.source(node)), "posix", stdin, depth)
                pending += [(child, None) for child in reversed(node.named_children) if not child.is_error]
            else:
                pending += [(child, None) for child in reversed(node.named_children)]
        return tuple(output)

    def bare_assignment(self, node: "Node", depth: int) -> None:
        """`A=1` or `export A=1`, with no command after it."""
        name, value = self.assignment(node, depth)
        self.variables[name] = value
        call = ShellCall(())
        call.env = ((name, value),)
        call.exported = node.parent is not None and self.source(node.parent).startswith(_EXPORTS)
        self.calls.append(call)

    def function(self, name: str, node: "Node", stdin: tuple[ShellCall, ...], depth: int) -> None:
        first_call = len(self.calls)
        outer_function = self.current_function
        self.current_function = name
        for body in node.children_by_field_name("body"):
            self.function_output[name] = self.statements(body, stdin, depth)[-_MAX_SOURCES:]
        self.current_function = outer_function
        self.function_calls[name] = tuple(self.calls[first_call:])
        for caller in self.early_callers.pop(name, ()):
            caller.function = self.function_calls[name]

    def test(self, node: "Node", depth: int) -> None:
        """A test may compare a file's hash with the expected one: `[ "$(sha256sum a | cut -c-64)" = "$HASH" ]`."""
        sources = list(self.expand(node, depth).inner)
        for call in sources:  # the list grows, to follow each pipeline back to its start
            if call.stdin and len(sources) < _MAX_SOURCES:
                sources.append(call.stdin[-1])
            if call.program in checks.HASHERS and "=" in self.source(node):
                call.protects = checks.protected(node, self.code.value)

    def redirected_statement(self, body_output: list[ShellCall], node: "Node", depth: int) -> list[ShellCall]:
        """Apply a statement's redirections to the last call of its body."""
        if not body_output:  # as in a bare `> file`
            body_output = [ShellCall(())]
            self.calls += body_output
        *earlier, last = body_output
        body = node.child_by_field_name("body")
        if body and body.type not in ("list", "command", "pipeline"):  # `{ a; b; } > file` writes the output of both
            last.body += tuple(earlier[-_MAX_SOURCES:])
        return [*earlier, *self.redirections(last, node, depth)]

    def loop_variable(self, variable: str, node: "Node", depth: int) -> None:
        """The variable stands for all its values at once: in `for f in a b`, `$f` is `{a,b}`."""
        words: list[Word] = []
        for value in node.children_by_field_name("value"):
            array_name = self.source(value).strip('"').removeprefix("${").removesuffix("[@]}")  # `"${files[@]}"`
            if items := self.arrays.get(array_name):
                words += items
            else:
                words.append(self.expand(value, depth))
        values = [word.value for word in words[:_MAX_SOURCES] if UNKNOWN not in word.value]
        self.variables.pop(variable, None)
        if values:
            pattern = "{" + ",".join(values) + "}" if len(values) > 1 else values[0]
            self.variables[variable] = words[0]._replace(value=pattern)

    def pipeline(self, node: "Node", stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        output = stdin
        for stage in node.named_children:
            if stage.type != "comment":
                output = self.statements(stage, output, depth)
        return output

    def command(self, node: "Node", stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        words: list[Word] = []
        env = []
        for child in node.named_children:
            if child.type == "variable_assignment":
                env.append(self.assignment(child, depth))
            elif child.type not in _REDIRECTS:
                words += self.split_words(child, depth)
        call = ShellCall(words, stdin)
        call.env = tuple(env)
        if words:
            self.link_to_function(call, words[0].value)
        if checks.verifies(call):
            call.protects = checks.protected(node, self.code.value)
        self.calls.append(call)
        return self.redirections(call, node, depth)

    def split_words(self, node: "Node", depth: int) -> list[Word]:
        """The words that one argument becomes. The shell splits a variable without quotes at its spaces."""
        word = self.expand(node, depth)
        if re.fullmatch(_BARE_VARIABLE, self.source(node)):
            values = word.value.split()[:_MAX_SOURCES]
            if values:
                return [word._replace(value=value) for value in values]
        return [word]

    def link_to_function(self, call: ShellCall, name: str) -> None:
        call.body = self.function_output.get(name, ())
        call.function = self.function_calls.get(name)
        in_another_function = self.current_function not in ("", name)
        if call.function is None and in_another_function:  # it may be defined further down
            self.early_callers.setdefault(name, []).append(call)

    def redirections(self, call: ShellCall, node: "Node", depth: int) -> tuple[ShellCall, ...]:
        """Apply the redirections under a node to a call, and return the output."""
        output: tuple[ShellCall, ...] = (call,)
        for child in node.named_children:
            if child.type == "file_redirect":
                self.file_redirection(call, child, depth)
            elif child.type == "herestring_redirect" and child.named_children:
                call.document = self.expand_before(call, child.named_children[-1], depth)
            elif child.type == "heredoc_redirect":
                output = self.heredoc(call, child, descend(depth))
        return output

    def file_redirection(self, call: ShellCall, node: "Node", depth: int) -> None:
        words = [self.expand_before(call, child, depth) for child in node.children_by_field_name("destination")]
        if not words:
            return
        file, *arguments = words  # in `echo > file a b`, the grammar puts `a b` under the redirection
        operator = self.source(node)[:3]
        if operator.lstrip("0").startswith("<"):
            call.reads = file
        elif operator.startswith("2>"):
            call.logs = file
        else:
            call.writes = (*call.writes[-_MAX_SOURCES:], file)
        call.words += tuple(arguments)

    def heredoc(self, call: ShellCall, node: "Node", depth: int) -> tuple[ShellCall, ...]:
        """The grammar keeps the rest of the first line, as in `cat <<EOF | sh`, inside the redirection."""
        output = self.redirections(call, node, depth)
        for child in node.named_children:
            if child.type == "heredoc_body":
                call.document = self.expand_before(call, child, depth)
            elif child.type == "pipeline":
                output = self.pipeline(child, output, depth)
            elif child.type not in _REDIRECTS:
                self.statements(child, (), depth)
        return output

    def expand_before(self, call: ShellCall, node: "Node", depth: int) -> Word:
        """Expand a word in a call's redirection. In `sh < <(curl URL)`, `curl` runs first, so it is listed first."""
        if not self.calls or self.calls[-1] is not call:
            return self.expand(node, depth)
        self.calls.pop()
        word = self.expand(node, depth)
        self.calls.append(call)
        return word

    def assignment(self, node: "Node", depth: int) -> tuple[str, Word]:
        """The name and the value in `NAME=VALUE`."""
        name = self.source(node.child_by_field_name("name") or node)
        value = node.child_by_field_name("value")
        if not value:
            return name, self.word(node, "")
        if value.type == "array":
            self.array(name, value, depth)
        return name, self.expand(value, depth)

    def array(self, name: str, node: "Node", depth: int) -> None:
        """Keep the items of `NAME=(a b)` for a later loop, unless a command supplies any."""
        source = self.source(node)
        if "$(" in source or "`" in source:
            return
        items = [item for item in node.named_children if item.type != "comment"]
        self.arrays[name] = [self.expand(item, depth) for item in items[:_MAX_SOURCES]]

    def expand(self, node: "Node", depth: int) -> Word:
        inner: list[ShellCall] = []
        value = self.value(node, inner, depth)
        return self.word(node, value, tuple(inner))

    def value(self, node: "Node", inner: list[ShellCall], depth: int) -> str:
        """A word's text without its quoting. The calls substituted into it are added to `inner`."""
        kind, source = node.type, self.source(node)
        if kind in _SUBSTITUTIONS:
            inner += self.statements(node, (), depth)
            return UNKNOWN
        if kind == "raw_string":  # `'a'`
            return source[1:-1]
        if kind == "ansi_c_string":  # `$'a\n'`
            return re.sub(ESCAPE, unescape, source[2:-1])
        if kind == "word":  # without quotes, a backslash escapes any character
            return re.sub(r"\\\n|\\(.)", r"\1", source)
        if kind == "string_content":  # in double quotes, it escapes only these four
            return re.sub(r'\\\n|\\([$`"\\])', r"\1", source)
        if kind in ("simple_expansion", "expansion"):  # `$a` or `${a}`
            variable = self.variables.get(source.strip("${} "))
            if variable:
                inner += variable.inner[-_MAX_SOURCES:]
                if len(variable.value) > _MAX_VALUE:
                    return source
                leading_space = source.partition("$")[0]
                return leading_space + variable.value
        joined = self.joined_parts(node, inner, depth)
        if kind == "arithmetic_expansion":  # one word, however many spaces it is written with
            return UNKNOWN
        if kind == "string":
            return joined.removeprefix('"').removesuffix('"')
        return joined

    def joined_parts(self, node: "Node", inner: list[ShellCall], depth: int) -> str:
        """A node's source, with each child replaced by its value."""
        pieces = []
        position = node.start_byte
        for child in node.named_children:
            pieces.append(self.code.value[position : child.start_byte])
            pieces.append(self.value(child, inner, descend(depth)))
            position = child.end_byte
        pieces.append(self.code.value[position : node.end_byte])
        return "".join(pieces)

    def source(self, node: "Node") -> str:
        """Byte offsets fit the string, because `trees.parsed` gives the parser one byte for each character."""
        return self.code.value[node.start_byte : node.end_byte]

    def word(self, node: "Node", value: str, inner: tuple[ShellCall, ...] = ()) -> Word:
        self.word_count = count(self.word_count)
        return self.code.part(value, node.start_byte, node.end_byte, inner)
