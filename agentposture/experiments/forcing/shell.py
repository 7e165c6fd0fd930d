"""Cuts shell code into points, with the Python, JavaScript and shell code that it hands to an interpreter."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from agentposture.code.languages import SHELL, Language, language_run_by
from agentposture.experiments.forcing import source
from agentposture.experiments.forcing.javascript import JavaScriptReader
from agentposture.experiments.forcing.outline import IS_FORCED, MARKS, Edit, Point, Step
from agentposture.experiments.forcing.python import PythonReader
from agentposture.experiments.forcing.reader import (
    ARGUMENTS,
    FORCE,
    INNER,
    MARK,
    OTHER,
    STATEMENT,
    Reader,
    Scope,
    field,
    holds,
    within,
)
from agentposture.experiments.forcing.source import Embedded, Origin, Quoting
from agentposture.lab.sandbox import inside

_DOING_NOTHING = ("true", "false", ":", "exit", "return", "continue", "break")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_PLAIN_EXPANSION = re.compile(r"\$\{\w+[%#/][^{}\n`(]{1,200}\}")  # such as `${list%\]*}`
_CLAUSES = ("elif_clause", "else_clause")


class ShellReader(Reader):
    string_types = ("string_content", "raw_string", "regex", "extglob_pattern")
    function_types = ("function_definition",)
    loop_types = ("for_statement", "c_style_for_statement", "while_statement")

    def prelude(self, loaded: Point) -> str:
        code = "\n".join(line for line in inside("marks.sh").splitlines() if not line.startswith("#"))
        return f"_ap_marks={MARKS}; _ap_forced={IS_FORCED}\n{code}\n{_mark(loaded)}"

    def as_parsed(self, code: str) -> str:
        return _PLAIN_EXPANSION.sub(lambda expansion: re.sub(r"\\.", "__", expansion[0]), code)

    def runs(self, node: Node) -> bool:
        return node.type not in ("comment", "file_redirect")  # the second as in `$(< file)`

    def statement(self, node: Node, scope: Scope) -> None:
        point = scope.owner
        if b"PIPESTATUS" in self.source.code[node.start_byte : node.end_byte].partition(b"\n")[0]:
            # A mark before it would overwrite what it reads.
            self.count(self.edit(node, STATEMENT, "", f"{self._end(node)}_ap_mark $? {point.number} && :"))
            return
        self.count(self.edit(node, STATEMENT, _mark(point)))
        held = f"{_mark(point)}_ap_held=$((${{_ap_held:-0}} + 1)); {{ "
        edits = [self.edit(node, STATEMENT, held, f"{self._end(node)}}} || :; _ap_held=$((_ap_held - 1))")]
        for jump in self.jumps(node, "return", ("break", "continue")):
            edits.append(self.replacing(field(jump, "name"), ":"))
        if not (node.next_sibling and node.next_sibling.type == "&"):
            point.shield = self.step("shield", node, edits, self._deciding(node))
            point.skip = self.step(
                "skip", node, [self.edit(node, STATEMENT, "if false; then ", f"{self._end(node)}fi")]
            )

    def _deciding(self, statement: Node) -> list[Node]:
        if statement.type == "case_statement":
            return [field(statement, "value")]
        if statement.type in ("list", "if_statement"):
            return statement.named_children[:1]
        return []

    def _end(self, node: Node) -> str:
        """The line that ends a here-document can hold nothing else."""
        return "\n" if holds(node, ["heredoc_end"]) else "; "

    def jump_kind(self, node: Node) -> str:
        return self._program(node)

    def _program(self, node: Node) -> str:
        return self.text(node.child_by_field_name("name")) if node.type == "command" else ""

    def marked(self, node: Node, point: Point) -> Edit:
        whole = self._with_redirections(node)
        return self.edit(node, MARK, f"{{ {_mark(point)}", f"{self._end(whole)}}}")._replace(end=whole.end_byte)

    def _with_redirections(self, command: Node) -> Node:
        """The grammar takes the `>log` of `a && b >log` for that of the whole list."""
        chain = command.parent
        if chain and chain.type == "list" and chain.parent and chain.parent.type == "redirected_statement":
            return chain.parent
        return command

    def turned(self, condition: Node, wanted: bool, once: bool) -> Edit:
        turn = f"_ap_turn $? {condition.id} {0 if wanted else 1} {'once' if once else 'always'}"
        return self.edit(condition, FORCE, "{ ", f"{self._end(condition)}{turn}; }}")

    def literal(self, node: Node) -> str:
        return self.text(node)[1:-1] if node.type == "raw_string" else self.text(node)

    def inputs(self, node: Node) -> set[str]:
        names = set()
        for inner in within(node):
            if inner.type == "command" and self._program(inner) not in ("test", "[", "basename"):
                names.add(OTHER)
            elif inner.type == "test_operator" and not re.fullmatch("-(?:[nzao]|eq|ne|[lg][te])", self.text(inner)):
                names.add(OTHER)  # it asks about a file
            elif inner.type in ("variable_name", "special_variable_name"):
                name = self.text(inner)
                if name == "BASH_SOURCE" or re.fullmatch(r"[\d@*#]", name):
                    name = ARGUMENTS if self._has_the_commands_arguments(inner) else "@"
                names.add(name)
        return names

    def _has_the_commands_arguments(self, node: Node) -> bool:
        """Outside a function, or in one that is only ever called as `main "$@"`."""
        if re.search(rb"\bset +--", self.source.code):
            return False
        function = node.parent
        while function and function.type != "function_definition":
            function = function.parent
        if function is None:
            return True
        name = re.escape(self.text(field(function, "name")).encode())
        return bool(re.search(rb'(?m)^%b +"\$@" *\r?$' % name, self.source.code))

    def assignments(self) -> Iterator[tuple[str, set[str]]]:
        for node in within(self.root):
            if node.type == "variable_assignment" and (value := node.child_by_field_name("value")):
                yield self.text(field(node, "name")), self.inputs(value)

    def on_compound_statement(self, node: Node, scope: Scope) -> None:
        if node.children[0].type == "((":
            self.children(node, scope)
        else:
            self.block(node.named_children, scope)

    def on_subshell(self, node: Node, scope: Scope) -> None:
        self.block(node.named_children, scope)

    def on_command_substitution(self, node: Node, scope: Scope) -> None:
        """Its commands run with their statement, unless they are a default, as in `${NAME:-$(command)}`."""
        statements = [child for child in node.named_children if self.runs(child)]
        outer = node.parent
        while outer and outer.type in ("string", "concatenation"):
            outer = outer.parent
        if outer and outer.type == "expansion":
            self.block(statements, scope, self.step("enter", outer, self._without_its_variable(outer)))
        elif len(statements) > 1:
            self.block(statements, scope)
        else:
            self.children(node, scope)

    on_process_substitution = on_command_substitution

    def _without_its_variable(self, expansion: Node) -> list[Edit]:
        """With a variable in its place that is set, or that is not, as the operator wants."""
        name = expansion.named_children[0]
        wants_it_set = "+" in self.text(name.next_sibling)
        return [self.replacing(name, "_ap_marks" if wants_it_set else "_ap_unset")]

    def on_list(self, node: Node, scope: Scope) -> None:
        left, right = (child for child in node.named_children if not child.is_extra)
        self.visit(left, scope)
        if self._program(right) in _DOING_NOTHING and not holds(right, ["command_substitution"]):
            self.visit(right, scope)
        elif any(child.type == "&&" for child in node.children):
            self.part(right, scope, self.entering(scope, left, left))
        else:
            self.part(right, scope, self.entering(scope, left, None, [left]))
        scope.owner.branches = True

    def on_if_statement(self, node: Node, scope: Scope) -> None:
        earlier: list[Node] = []
        for clause in (node, *(child for child in node.named_children if child.type in _CLAUSES)):
            then = next((child.start_byte for child in clause.children if child.type == "then"), 0)
            own = [child for child in clause.named_children if child.type not in ("comment", *_CLAUSES)]
            tests = [child for child in own if child.start_byte < then]
            for test in tests:
                if earlier:
                    self.part(test, scope, self.entering(scope, earlier[-1], None, earlier))
                else:
                    self.visit(test, scope)
            condition = tests[-1] if tests else None
            self.block(own[len(tests) :], scope, self.entering(scope, condition or earlier[-1], condition, earlier))
            earlier = [*earlier, *tests[-1:]]

    def on_while_statement(self, node: Node, scope: Scope) -> None:
        body = field(node, "body")
        self.children(node, scope, but=[body])
        condition = [child for child in node.named_children if child != body and not child.is_extra][-1]
        turned = self.turned(condition, node.children[0].type == "while", once=True)
        read = {self.text(word) for word in within(condition) if word.type == "word"}
        self.block(
            body.named_children, scope._replace(varying=scope.varying | read), self.step("enter", node, [turned])
        )

    def on_for_statement(self, node: Node, scope: Scope) -> None:
        body, values = field(node, "body"), node.children_by_field_name("value")
        self.children(node, scope, but=[body])
        entry = self.step("enter", node, [self.edit(values[-1], FORCE, "", " sample")]) if values else None
        varying = scope.varying | {self.text(node.child_by_field_name("variable"))}
        self.block(body.named_children, scope._replace(varying=varying), entry)

    on_c_style_for_statement = on_for_statement

    def on_case_statement(self, node: Node, scope: Scope) -> None:
        subject = field(node, "value")
        self.visit(subject, scope)
        for item in node.named_children:
            patterns = item.children_by_field_name("value") if item.type == "case_item" else []
            if not patterns:
                continue
            chosen = f"_ap{item.id}"
            edits = [self.edit(subject, FORCE, '"$(: ', f')"{chosen}'), self.edit(patterns[0], FORCE, f"{chosen}|")]
            entry = self.step("enter", item, edits, [subject])
            written = [self.text(pattern) for pattern in patterns]
            entry.quote = f"{self.quote(subject)} in {'|'.join(written)[:60]}"
            entry.claim = self.text(subject), written[0]
            entry.strings += tuple(re.sub("[\"']", "", pattern) for pattern in written)
            self.outline.strings += entry.strings
            for pattern in patterns:
                self.own(pattern, scope)
            self.block([child for child in item.named_children if child not in patterns], scope, entry)

    def on_function_definition(self, node: Node, scope: Scope) -> None:
        name, body = self.text(field(node, "name")), field(node, "body")
        call = self.step("call", node, [self.edit(node, INNER, "", f"{self._end(node)}_ap_later {name}")])
        statements = body.named_children if body.type in ("compound_statement", "subshell") else []
        self.block(statements, scope._replace(varying=frozenset("@")), call, name)

    def on_redirected_statement(self, node: Node, scope: Scope) -> None:
        documents = [child for child in node.named_children if child.type == "heredoc_redirect"]
        self.children(node, scope, but=documents)
        for document in documents:
            self._document(node, document, scope)

    def _document(self, statement: Node, document: Node, scope: Scope) -> None:
        """Nothing is added to what follows `<<END` on its line."""
        body = next((child for child in document.named_children if child.type == "heredoc_body"), None)
        command = statement.child_by_field_name("body")
        while command and command.type in ("list", "pipeline"):
            command = command.named_children[-1]
        language, arguments = self._interpreter(command) if command else (None, [])
        reads_its_code = not arguments or self.text(arguments[0]) in ("-", "-s")
        if not (body and language and reads_its_code) or self.text(document).startswith("<<-"):
            self.own(document, scope)
            return
        delimiter = next(child for child in document.named_children if child.type == "heredoc_start")
        is_quoted = bool(re.search(r"[\"'\\]", self.text(delimiter)))
        quoting = source.in_closed_document if is_quoted else source.in_open_document
        self._embedded(language, [(body, body.start_byte, body.end_byte, quoting)], scope)

    def on_command(self, node: Node, scope: Scope) -> None:
        program, code = self._program(node), None
        language, arguments = self._interpreter(node)
        if program == "exit":
            self.count(self.replacing(field(node, "name"), "_ap_exit"))
        elif program in ("set", "trap") and not (node.parent and node.parent.type == "redirected_statement"):
            self.count(self.edit(node, INNER, "{ ", "; _ap_relax; }"))
        if program == "trap" and (code := node.child_by_field_name("argument")) and code.type != "word":
            now = self.step("call", node, [self.replacing(field(node, "name"), "_ap_now")])
            self._embedded(SHELL, self._pieces(code), scope, now)
        elif language and (code := self._inline_code(language, arguments)):
            self._embedded(language, self._pieces(code), scope)
        else:
            code = None
        self.children(node, scope, but=[code])

    def _interpreter(self, command: Node) -> tuple[Language | None, list[Node]]:
        """The language that it runs, perhaps by way of `exec` or `env`, and the interpreter's arguments."""
        words = [child for child in command.named_children if child.type != "variable_assignment"]
        if command.type != "command" or self._program(command) in ("echo", "printf", "command", "which"):
            return None, []
        for index, word in enumerate(words[:4]):
            language = language_run_by(self.text(word).strip('"'))
            if language and language.parsed and self.text(word) not in ("uv", "pipx"):
                return language, words[index + 1 :]
        return None, []

    def _inline_code(self, language: Language, arguments: Sequence[Node]) -> Node | None:
        options = ("-c", "-lc", "-ec") if language is SHELL else language.inline
        for option, value in pairwise(arguments[:4]):
            if self.text(option).strip('"') in options:
                return value if value.type in ("string", "raw_string", "concatenation") else None
        return None

    def _pieces(self, word: Node) -> list[tuple[Node, int, int, Quoting]]:
        pieces: list[tuple[Node, int, int, Quoting]] = []
        for part in word.named_children if word.type == "concatenation" else [word]:
            if part.type in ("raw_string", "string"):
                quoting = source.in_single_quotes if part.type == "raw_string" else source.in_double_quotes
                pieces.append((part, part.start_byte + 1, part.end_byte - 1, quoting))
            else:
                pieces.append((part, part.start_byte, part.end_byte, source.outside_quotes))
        return pieces

    def _embedded(
        self, language: Language, pieces: list[tuple[Node, int, int, Quoting]], scope: Scope, entry: Step | None = None
    ) -> None:
        """What the shell would put in for a variable is read as a plain name."""
        code, origins = bytearray(), []
        for node, position, end, quoting in pieces:
            expansions = [inner for inner in within(node, _EXPANSIONS) if inner.type in _EXPANSIONS]
            by_start = {expansion.start_byte: expansion for expansion in expansions}
            while position < end:
                byte, following = (
                    self.source.code[position : position + 1],
                    self.source.code[position + 1 : position + 2],
                )
                length = 1
                if expansion := by_start.get(position):
                    self.visit(expansion, scope)
                    byte, length = b"_", expansion.end_byte - position
                elif byte == b"\\" and quoting(following.decode("latin-1")).startswith("\\"):
                    byte, length = following, 2
                code += byte
                origins.append(Origin(position, position + length, quoting))
                position += length
        if code.strip():
            embedded = Embedded(bytes(code), self.source, origins)
            READERS[language.name](self.outline, language, embedded, self.numbers).read(scope.owner, entry)


def _mark(point: Point) -> str:
    """It leaves `$?` as it was, and does not end a script that has `set -e`."""
    return f"_ap_mark $? {point.number} && :; "


READERS: dict[str, type[Reader]] = {
    "shell": ShellReader,
    "python": PythonReader,
    "javascript": JavaScriptReader,
    "typescript": JavaScriptReader,
}
