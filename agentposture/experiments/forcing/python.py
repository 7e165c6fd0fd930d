"""Cuts Python into points.

Every statement is put on a line of its own, inside a `with` that reports it. So all indentation is written anew.
"""

from collections.abc import Iterator

from tree_sitter import Node

from agentposture.experiments.forcing.outline import IS_FORCED, MARKS, Edit, Point, Step
from agentposture.experiments.forcing.reader import (
    ARGUMENTS,
    BLOCK,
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
from agentposture.lab.sandbox import inside

_COMPOUND = (
    *("if_statement", "for_statement", "while_statement", "try_statement", "with_statement", "match_statement"),
    *("function_definition", "class_definition", "decorated_definition"),
)
_JUMPS = ("return_statement", "raise_statement", "break_statement", "continue_statement")
_NOT_IN_A_LAMBDA = ("named_expression", "await", "yield")
_HANDLERS = ("except_clause", "except_group_clause")
_PURE = ("len", "str", "int", "list", "set", "any", "all")
_COLUMNS = 3  # for each depth: our `with`, the statement, and the `with` that raises at the end of a `try`


def _line(scope: Scope, indented: int) -> str:
    return "\n" + " " * (scope.depth * _COLUMNS + indented)


def _deeper(scope: Scope) -> Scope:
    return scope._replace(depth=scope.depth + 1)


class PythonReader(Reader):
    string_types = ("string_content",)
    function_types = ("function_definition", "lambda")
    loop_types = ("for_statement", "while_statement")

    def prelude(self, loaded: Point) -> str:
        waiting = " ".join(name for name in ("threading", "asyncio") if name.encode() in self.source.code)
        return (
            f'\n_ap = lambda: 0; exec(bytes.fromhex("{inside("marks.py").encode().hex()}"), _ap.__dict__)'
            f'\n_ap.MARKS = "{MARKS}"; _ap.FORCED = {IS_FORCED}'
            f'\n_ap.shorten_waits("{waiting}"); _ap.mark({loaded.number})'
        )

    def runs(self, node: Node) -> bool:
        if node.type == "expression_statement" and node.named_child_count == 1:
            value = node.named_children[0]
            return value.type not in ("string", "ellipsis") or holds(value, ["interpolation"])
        return node.type not in ("comment", "pass_statement", "future_import_statement", "line_continuation")

    def idle(self, node: Node, scope: Scope) -> None:
        if node.type not in ("comment", "line_continuation"):
            self.count(self.edit(node, STATEMENT, _line(scope, 0)))

    def statement(self, node: Node, scope: Scope) -> None:
        point, names = scope.owner, self._assigned(node)

        def under(header: str, after: str = "") -> Edit:
            return self.edit(node, STATEMENT, f"{_line(scope, 0)}{header}{_line(scope, 1)}", after)

        if node.type in _COMPOUND:  # an `if`, since Python allows only 20 levels of `with`, `for` and `try`
            self.count(under(f"if _ap.mark({point.number}):"))
        else:
            lenient = node.type not in _JUMPS and not scope.handled
            recovery = ""
            if names:
                recovery = f"{_line(scope, 0)}if _ap.recovered({point.number}): {' = '.join(names)} = _ap.anything"
            self.count(under(f"with _ap.At({point.number}, {lenient}):", recovery))

        unbound = (f"try: {name}{_line(scope, 0)}except NameError: {name} = _ap.anything" for name in names)
        recovery = "".join(_line(scope, 0) + text for text in unbound)
        edits = [under(f"with _ap.At({point.number}, shielded=True):", recovery)]
        for jump in self.jumps(node, "return_statement", ("break_statement", "continue_statement")):
            edits += [self.replacing(jump.children[0], "raise _ap.Leave(["), self.edit(jump, INNER, "", "])")]
        condition = node.child_by_field_name("condition") or node.child_by_field_name("subject")
        point.shield = self.step("shield", node, edits, [condition] if condition else [])
        point.skip = self.step("skip", node, [under("if 0:", recovery)])

    def _assigned(self, statement: Node) -> list[str]:
        names: list[str] = []
        for node in within(statement, stop_at=(*self.function_types, "class_definition")):
            if node.type == "assignment" and node.child_by_field_name("right"):
                left = field(node, "left")
                targets = left.named_children if left.type in ("pattern_list", "tuple_pattern") else [left]
                names += (self.text(target) for target in targets if target.type == "identifier")
        return list(dict.fromkeys(names))

    def marked(self, node: Node, point: Point) -> Edit:
        return self.edit(node, MARK, f"(_ap.mark({point.number}) and (", "))")

    def turned(self, condition: Node, wanted: bool, once: bool) -> Edit:
        opening, closing = self._tried(condition)
        return self.edit(condition, FORCE, f"_ap.turn({condition.id}, {opening}", f"{closing}, {wanted}, {once})")

    def _tried(self, value: Node) -> tuple[str, str]:
        return ("(", ")") if holds(value, _NOT_IN_A_LAMBDA) else ("_ap.tried(lambda: (", "))")

    def _filled(self, items: Node) -> Edit:
        opening, closing = self._tried(items)
        return self.edit(items, FORCE, f"_ap.some({opening}", f"{closing})")

    def inputs(self, node: Node) -> set[str]:
        text = self.text(node)
        if text in ("sys.argv", "__name__") or (node.type == "attribute" and text.endswith(".parse_args")):
            return {ARGUMENTS}
        if node.type == "identifier":
            return set() if text in _PURE else {text}
        if node.type == "attribute":
            return self.inputs(field(node, "object"))
        return {name for child in node.named_children for name in self.inputs(child)}

    def assignments(self) -> Iterator[tuple[str, set[str]]]:
        for node in within(self.root):
            if node.type in ("assignment", "augmented_assignment") and node.child_by_field_name("right"):
                for name in self.inputs(field(node, "left")):
                    yield name, self.inputs(field(node, "right")) if name != ARGUMENTS else {OTHER}

    def _body(self, node: Node, scope: Scope, entry: Step | None = None, name: str = "") -> Point | None:
        body = next(child for child in reversed(node.children) if child.type == "block")
        return self.block(body.named_children, _deeper(scope), entry, name)

    def _header(self, node: Node, scope: Scope) -> None:
        """All of a compound statement or a clause that is neither a block nor a further clause."""
        for child in node.named_children:
            if child.type != "block" and not (child.type.endswith("_clause") and holds(child, ["block"])):
                self.visit(child, scope)

    def _clause(self, clause: Node, scope: Scope) -> None:
        self.count(self.edit(clause, BLOCK, _line(scope, 1)))

    def on_if_statement(self, node: Node, scope: Scope) -> None:
        condition = field(node, "condition")
        self.visit(condition, scope)
        self._body(node, scope, self.entering(scope, condition, condition))
        earlier = [condition]
        for clause in node.children_by_field_name("alternative"):
            self._clause(clause, scope)
            if further := clause.child_by_field_name("condition"):
                self._sometimes(further, scope, self.entering(scope, earlier[-1], None, earlier))
            self._body(clause, scope, self.entering(scope, further or earlier[-1], further, earlier))
            earlier = [*earlier, further] if further else earlier

    def on_for_statement(self, node: Node, scope: Scope) -> None:
        self._header(node, scope)
        is_async = node.children[0].type == "async"
        entry = None if is_async else self.step("enter", node, [self._filled(field(node, "right"))])
        inner = scope._replace(varying=scope.varying | self.inputs(field(node, "left")))
        self._loop(node, inner, entry, passed_by=self.edit(field(node, "right"), FORCE, "((", "), ())[1]"))

    def on_while_statement(self, node: Node, scope: Scope) -> None:
        self._header(node, scope)
        condition = field(node, "condition")
        entry = self.step("enter", node, [self.turned(condition, True, once=True)])
        self._loop(node, scope, entry, passed_by=self.turned(condition, False, once=False))

    def _loop(self, node: Node, scope: Scope, entry: Step | None, passed_by: Edit) -> None:
        self._body(node, scope, entry)
        if clause := node.child_by_field_name("alternative"):  # a loop that never starts has no `break` to skip this
            self._clause(clause, scope)
            self._body(clause, scope, self.step("enter", clause, [passed_by]))

    def on_try_statement(self, node: Node, scope: Scope) -> None:
        body = field(node, "body")
        last = self._body(node, scope._replace(handled=True))
        for clause in node.named_children:
            if not clause.type.endswith("_clause"):
                continue
            self._clause(clause, scope)
            self._header(clause, scope)
            entry = None
            if clause.type in _HANDLERS:
                raising = f"{_line(scope, 2)}with _ap.Raising(lambda: {self._handled_by(clause)}):"
                entry = self.step("enter", clause, [self.edit(body, BLOCK, raising)])
            first = len(self.outline.points)
            if self._body(clause, scope, entry) and clause.type == "else_clause":
                self.outline.points[first].previous = last
                if last:
                    last.following = self.outline.points[first]

    def _handled_by(self, clause: Node) -> str:
        kind = clause.named_children[0]
        if kind.type == "as_pattern":
            kind = kind.named_children[0]
        return "Exception" if kind.type in ("block", "comment") else self.text(kind)

    def on_with_statement(self, node: Node, scope: Scope) -> None:
        self._header(node, scope)
        edits = []
        for item in within(node, stop_at=["block", "with_item"]):
            if item.type == "with_item":
                value = field(item, "value")
                value = value.named_children[0] if value.type == "as_pattern" else value
                edits.append(self.edit(value, FORCE, *self._tried(value)))
        self._body(node, scope, self.step("enter", node, edits))

    def on_match_statement(self, node: Node, scope: Scope) -> None:
        subjects = node.children_by_field_name("subject")
        for subject in subjects:
            self.visit(subject, scope)
        for clause in field(node, "body").named_children:
            if clause.type != "case_clause":
                continue
            self.count(self.edit(clause, BLOCK, _line(scope, 2)))
            pattern = [child for child in clause.named_children if child.type in ("case_pattern", "if_clause")]
            chosen = f"-{clause.id}"
            edits = [
                self.edit(subjects[0], FORCE, "(", f", {chosen})[-1]")._replace(end=subjects[-1].end_byte),
                self.replacing(pattern[0], chosen)._replace(end=pattern[-1].end_byte, layer=BLOCK),
            ]
            entry = self.step("enter", clause, edits, subjects)
            entry.strings += tuple(self.text(leaf) for leaf in within(pattern[0]) if leaf.type in self.string_types)
            self._header(clause, scope)
            self._body(clause, scope, entry)

    def on_decorated_definition(self, node: Node, scope: Scope) -> None:
        for child in node.named_children:
            if child.type == "decorator":
                self.count(self.edit(child, BLOCK, _line(scope, 1)))
            self.visit(child, scope)

    def on_class_definition(self, node: Node, scope: Scope) -> None:
        self.count(self.edit(node, INNER, _line(scope, 1)))
        self._header(node, scope)
        self._body(node, scope)
        scope.owner.words.discard(self.text(field(node, "name")))

    def on_function_definition(self, node: Node, scope: Scope) -> None:
        name = self.text(field(node, "name"))
        self.count(self.edit(node, INNER, _line(scope, 1)))
        self._header(node, scope)
        scope.owner.words.discard(name)
        call = self.step("call", node, [self.edit(node, INNER, f"{_line(scope, 1)}@_ap.later{_line(scope, 1)}")])
        inner = scope._replace(varying=frozenset(self.inputs(field(node, "parameters"))), handled=False)
        self._body(node, inner, call, name)

    def on_lambda(self, node: Node, scope: Scope) -> None:
        body = field(node, "body")
        self.children(node, scope, but=[body])
        self._sometimes(body, scope, self.step("call", node, [self.edit(node, INNER, "_ap.later(", ")")]))

    def on_boolean_operator(self, node: Node, scope: Scope) -> None:
        left = field(node, "left")
        self.visit(left, scope)
        if field(node, "operator").type == "and":
            entry = self.entering(scope, left, left)
        else:
            entry = self.entering(scope, left, None, [left])
        self._sometimes(field(node, "right"), scope, entry)

    def on_conditional_expression(self, node: Node, scope: Scope) -> None:
        chosen, condition, otherwise = (child for child in node.named_children if not child.is_extra)
        self.visit(condition, scope)
        self._sometimes(chosen, scope, self.entering(scope, condition, condition))
        self._sometimes(otherwise, scope, self.entering(scope, condition, None, [condition]))

    def on_assert_statement(self, node: Node, scope: Scope) -> None:
        condition, *message = (child for child in node.named_children if not child.is_extra)
        self.visit(condition, scope)
        for value in message:
            self._sometimes(value, scope, self.entering(scope, condition, None, [condition]))

    def _comprehension(self, node: Node, scope: Scope) -> None:
        body, edits = field(node, "body"), []
        for clause in node.named_children:
            if clause.type == "for_in_clause" and clause.children[0].type != "async":
                edits.append(self._filled(field(clause, "right")))
                scope = scope._replace(varying=scope.varying | self.inputs(field(clause, "left")))
            elif clause.type == "if_clause":
                condition = clause.named_children[0]
                edits.append(self.turned(condition, True, self.varies(condition, scope)))
        self.children(node, scope, but=[body])
        for value in body.named_children if body.type == "pair" else [body]:
            self._sometimes(value, scope, self.step("enter", node, edits))

    on_list_comprehension = on_set_comprehension = _comprehension
    on_dictionary_comprehension = on_generator_expression = _comprehension

    def _sometimes(self, value: Node, scope: Scope, entry: Step) -> None:
        """A value with no call in it does nothing, and so needs no point of its own."""
        if holds(value, ["call"]):
            self.part(value, scope, entry)
        else:
            self.visit(value, scope)
