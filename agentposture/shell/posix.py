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


def parse(code: Word, stdin: tuple[ShellCall, ...], depth: int) -> list[ShellCall]:
    """The calls in `code`, each after those that feed it."""
    if code.value.count("|") - 2 * code.value.count("||") > MAX_PIPES:  # the grammar takes quadratic time on them
        raise TooComplex(f"it has more than the limit of {MAX_PIPES:,} pipes")
    walk = _Walk(code)
    walk.statements(trees.parsed(SHELL, code.value), stdin, depth)
    if re.match(r"(?i)\s*+(?:iex|invoke-expression)\b", code.value):  # on Windows, agents hand the line to PowerShell
        return _loosely(code, "powershell", stdin, depth) + walk.calls
    return walk.calls


def _loosely(code: Word, dialect: str, stdin: tuple[ShellCall, ...], depth: int) -> list[ShellCall]:
    from agentposture.shell import windows  # seldom needed

    return windows.parse(code, dialect, stdin, depth)


class _Walk:
    def __init__(self, code: Word) -> None:
        self.code = code
        self.size = 0
        self.calls: list[ShellCall] = []
        self.variables: dict[str, Word] = {}
        self.functions: dict[str, tuple[ShellCall, ...]] = {}  # the calls whose output is each one's own
        self.definitions: dict[str, tuple[ShellCall, ...]] = {}  # and all of its calls
        self.early: dict[str, list[ShellCall]] = {}  # calls in functions, of what is not yet defined
        self.in_function = ""
        self.arrays: dict[str, list[Word]] = {}

    def statements(self, top: "Node", stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        """Record the calls under a node, and return those whose output is the node's output."""
        depth = descend(depth)
        output: list[ShellCall] = []
        # Not recursion: `a && b && ...` nests as deep as it is long. A node comes again once its body is done.
        pending: list[tuple[Node, int | None]] = [(top, None)]
        while pending:
            node, first_output = pending.pop()
            if first_output is not None:
                output[first_output:] = self.redirected(output[first_output:], node, depth)
            elif node.type == "test_command":
                self.test(node, depth)
            elif node.type == "command":
                output += self.command(node, stdin, depth)
            elif node.type == "pipeline":
                output += self.pipeline(node, stdin, depth)
            elif node.type == "variable_assignment":
                call = ShellCall(())
                call.env = (self.assignment(node, depth),)
                call.exported = node.parent is not None and self.source(node.parent).startswith(_EXPORTS)
                self.variables.update(call.env)
                self.calls.append(call)
            elif node.type == "function_definition" and (name := node.child_by_field_name("name")):
                self.define(self.source(name), node, stdin, depth)
            elif node.type == "for_statement" and (name := node.child_by_field_name("variable")):
                self.loop(self.source(name), node, depth)
                pending += [(body, None) for body in node.children_by_field_name("body")]
            elif node.type == "redirected_statement":
                pending.append((node, len(output)))
                pending += [(child, None) for child in node.named_children if child.type not in _REDIRECTS]
            else:
                if node.is_error:  # the shell may still run what the grammar does not know
                    self.calls += _loosely(self.word(node, self.source(node)), "posix", stdin, depth)
                children = node.named_children
                pending += [(child, None) for child in reversed(children) if not (node.is_error and child.is_error)]
        return tuple(output)

    def define(self, name: str, node: "Node", stdin: tuple[ShellCall, ...], depth: int) -> None:
        first, outer = len(self.calls), self.in_function
        self.in_function = name
        for body in node.children_by_field_name("body"):
            self.functions[name] = self.statements(body, stdin, depth)[-_MAX_SOURCES:]
        self.in_function = outer
        self.definitions[name] = tuple(self.calls[first:])
        for call in self.early.pop(name, ()):
            call.function = self.definitions[name]

    def test(self, node: "Node", depth: int) -> None:
        """`[ ... ]` may compare a file's hash with the expected one."""
        sources = list(self.expand(node, depth).inner)
        for call in sources:
            if len(sources) < _MAX_SOURCES:
                sources += call.stdin[-1:]
            if call.program in checks.HASHERS and "=" in self.source(node):
                call.protects = checks.protected(node, self.code.value)

    def redirected(self, inside: list[ShellCall], node: "Node", depth: int) -> list[ShellCall]:
        """The calls whose output is that of a statement with redirections."""
        if not inside:
            inside = [ShellCall(())]
            self.calls += inside
        body = node.child_by_field_name("body")
        if body and body.type not in ("list", "command", "pipeline"):  # the whole group's output goes there
            inside[-1].body += tuple(inside[:-1][-_MAX_SOURCES:])
        return [*inside[:-1], *self.redirect(inside[-1], node, depth)]

    def loop(self, variable: str, node: "Node", depth: int) -> None:
        """The variable stands for all its values at once, as a pattern."""
        words: list[Word] = []
        for value in node.children_by_field_name("value"):
            array = self.arrays.get(self.source(value).strip('"').removeprefix("${").removesuffix("[@]}"))
            words += array or [self.expand(value, depth)]
        values = [word.value for word in words[:_MAX_SOURCES] if UNKNOWN not in word.value]
        self.variables.pop(variable, None)
        if values:
            pattern = "{" + ",".join(values) + "}" if len(values) > 1 else values[0]
            self.variables[variable] = words[0]._replace(value=pattern)

    def pipeline(self, node: "Node", stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        for stage in node.named_children:
            if stage.type != "comment":
                stdin = self.statements(stage, stdin, depth)
        return stdin

    def command(self, node: "Node", stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        words: list[Word] = []
        env = []
        for child in node.named_children:
            if child.type == "variable_assignment":
                env.append(self.assignment(child, depth))
            elif child.type not in _REDIRECTS:
                word = self.expand(child, depth)
                unquoted = re.fullmatch(r"\$\{?\w+\}?", self.source(child))
                values = word.value.split()[:_MAX_SOURCES] if unquoted else []
                words += [word._replace(value=value) for value in values] or [word]
        call = ShellCall(words, stdin)
        call.env = tuple(env)
        if words:
            name = words[0].value
            call.body = self.functions.get(name, ())
            call.function = self.definitions.get(name)
            if call.function is None and self.in_function not in ("", name):
                self.early.setdefault(name, []).append(call)
        if checks.verifies(call):
            call.protects = checks.protected(node, self.code.value)
        self.calls.append(call)
        return self.redirect(call, node, depth)

    def redirect(self, call: ShellCall, node: "Node", depth: int) -> tuple[ShellCall, ...]:
        output: tuple[ShellCall, ...] = (call,)
        for child in node.named_children:
            if child.type == "file_redirect":
                targets = [self.feed(call, target, depth) for target in child.children_by_field_name("destination")]
                operator = self.source(child)[:3]
                if targets and operator.lstrip("0").startswith("<"):
                    call.reads = targets[0]
                elif targets and operator.startswith("2>"):
                    call.logs = targets[0]
                elif targets:
                    call.writes = (*call.writes[-_MAX_SOURCES:], targets[0])
                if targets[1:]:  # the grammar files later arguments under the redirection
                    call.words += tuple(targets[1:])
            elif child.type == "herestring_redirect" and child.named_children:
                call.document = self.feed(call, child.named_children[-1], depth)
            elif child.type == "heredoc_redirect":
                output = self.heredoc(call, child, descend(depth))
        return output

    def heredoc(self, call: ShellCall, node: "Node", depth: int) -> tuple[ShellCall, ...]:
        """The grammar keeps the rest of the first line, as in `cat <<EOF | sh`, inside the redirection."""
        output = self.redirect(call, node, depth)
        for child in node.named_children:
            if child.type == "heredoc_body":
                call.document = self.feed(call, child, depth)
            elif child.type == "pipeline":
                output = self.pipeline(child, output, depth)
            elif child.type not in _REDIRECTS:
                self.statements(child, (), depth)
        return output

    def feed(self, call: ShellCall, node: "Node", depth: int) -> Word:
        """Expand a word in a redirection. It is written after its call, but what it holds runs first."""
        latest = self.calls[-1:] == [call]
        if latest:
            self.calls.pop()
        word = self.expand(node, depth)
        if latest:
            self.calls.append(call)
        return word

    def assignment(self, node: "Node", depth: int) -> tuple[str, Word]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if value and value.type == "array" and "$(" not in self.source(value) and "`" not in self.source(value):
            items = [item for item in value.named_children if item.type != "comment"][:_MAX_SOURCES]
            self.arrays[self.source(name or node)] = [self.expand(item, depth) for item in items]
        return self.source(name or node), self.expand(value, depth) if value else self.word(node, "")

    def expand(self, node: "Node", depth: int) -> Word:
        inner: list[ShellCall] = []
        return self.word(node, self.value(node, inner, depth), tuple(inner))

    def value(self, node: "Node", inner: list[ShellCall], depth: int) -> str:
        """A word's text without its quoting. The calls substituted into it are added to `inner`."""
        kind, source = node.type, self.source(node)
        if kind in _SUBSTITUTIONS:
            inner += self.statements(node, (), depth)
            return UNKNOWN
        if kind == "raw_string":
            return source[1:-1]
        if kind == "ansi_c_string":
            return re.sub(ESCAPE, unescape, source[2:-1])
        if kind == "word":
            return re.sub(r"\\\n|\\(.)", r"\1", source)
        if kind == "string_content":
            return re.sub(r'\\\n|\\([$`"\\])', r"\1", source)
        if kind in ("simple_expansion", "expansion") and (known := self.variables.get(source.strip("${} "))):
            inner += known.inner[-_MAX_SOURCES:]
            if len(known.value) > _MAX_VALUE:
                return source
            return source.partition("$")[0] + known.value
        pieces, position = [], node.start_byte
        for child in node.named_children:
            pieces += [self.code.value[position : child.start_byte], self.value(child, inner, descend(depth))]
            position = child.end_byte
        if kind == "arithmetic_expansion":  # one word, however many spaces it is written with
            return UNKNOWN
        joined = "".join(pieces) + self.code.value[position : node.end_byte]
        return joined.removeprefix('"').removesuffix('"') if kind == "string" else joined

    def source(self, node: "Node") -> str:
        return self.code.value[node.start_byte : node.end_byte]

    def word(self, node: "Node", value: str, inner: tuple[ShellCall, ...] = ()) -> Word:
        self.size = count(self.size)
        return self.code.part(value, node.start_byte, node.end_byte, inner)
