"""Cuts JavaScript and TypeScript into points."""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node

from agentposture.experiments.forcing.outline import IS_FORCED, MARKS, Edit, Point, Step
from agentposture.experiments.forcing.reader import (
    ARGUMENTS,
    BLOCK,
    FORCE,
    INNER,
    MARK,
    STATEMENT,
    Reader,
    Scope,
    field,
    holds,
    within,
)
from agentposture.lab.sandbox import inside

_PLAIN, _LENIENT, _SHIELDED = range(3)  # what becomes of an error, as in marks.js
_HOISTED = ("function_declaration", "generator_function_declaration")
_ONLY_TYPES = ("interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature")
_SIMPLE = ("expression_statement", "return_statement", "throw_statement")
# What these declare would not be seen outside a `try`.
_DECLARING = (
    *("lexical_declaration", "variable_declaration", "class_declaration", "abstract_class_declaration"),
    *("import_statement", "export_statement", "enum_declaration", "module", "internal_module", "import_alias"),
)
_CALLS = ("call_expression", "new_expression")
_ARGUMENTS = ("process.argv", "Bun.argv", "require.main", "module", "import.meta.main", "import.meta.url")


def _declared(node: Node) -> Node:
    return node.child_by_field_name("declaration") or node


class JavaScriptReader(Reader):
    string_types = ("string_fragment", "regex_pattern")
    function_types = (*_HOISTED, "function_expression", "generator_function", "arrow_function", "method_definition")
    loop_types = ("for_statement", "for_in_statement", "while_statement", "do_statement", "switch_statement")

    def prelude(self, loaded: Point) -> str:
        code = f'Buffer.from("{inside("marks.js").encode().hex()}", "hex").toString()'
        return f';var _ap = globalThis._ap ??= (0, eval)({code})("{MARKS}", {IS_FORCED}); _ap.mark({loaded.number});'

    def runs(self, node: Node) -> bool:
        if node.type == "expression_statement":
            return node.named_children[0].type != "string"  # such as "use strict"
        if node.type == "import_statement" and re.match(r"import\s+type\b", self.text(node)):
            return False
        return _declared(node).type not in ("comment", "hash_bang_line", "empty_statement", *_ONLY_TYPES)

    def statement(self, node: Node, scope: Scope) -> None:
        point = scope.owner
        mark = f";_ap.mark({point.number});"
        mode = _PLAIN if scope.handled or node.type != "expression_statement" else _LENIENT
        if node.type in (*_DECLARING, *_HOISTED) or self.text(node).startswith(("super(", "namespace ")):
            self.count(self.edit(node, STATEMENT, mark))
            for edit in self._initialisers(node, point, _PLAIN if scope.handled else _LENIENT):
                self.count(edit)
            point.shield = self.step("shield", node, list(self._initialisers(node, point, _SHIELDED)))
            return
        if node.type in _SIMPLE:
            caught = f"\n;_ap.done({point.number})}}catch(_e){{_ap.caught({point.number},{mode},_e)}}"
            self.count(self.edit(node, STATEMENT, f"{mark}try{{", caught))
        else:
            self.count(self.edit(node, STATEMENT, mark))

        released = f"\n}}catch(_e){{_ap.caught({point.number},{_SHIELDED},_e)}}finally{{_ap.held--}}"
        edits = [self.edit(node, STATEMENT, f"{mark}try{{_ap.held++;", released)]
        for jump in self.jumps(node, "return_statement", ("break_statement", "continue_statement")):
            value = [child for child in jump.named_children if not child.is_extra]
            if value and jump.type == "return_statement":
                edits += [self.replacing(jump.children[0], "throw"), self.edit(value[0], BLOCK, " [", "]")]
            else:
                edits.append(self.replacing(jump, "throw [];"))
        condition = node.child_by_field_name("condition") or node.child_by_field_name("value")
        point.shield = self.step("shield", node, edits, [condition] if condition else [])
        point.skip = self.step("skip", node, [self.edit(node, STATEMENT, ";if(0){", "\n}")])

    def _initialisers(self, statement: Node, point: Point, mode: int) -> Iterator[Edit]:
        for declarator in _declared(statement).named_children:
            value = declarator.child_by_field_name("value") if declarator.type == "variable_declarator" else None
            if not value or not holds(value, (*_CALLS, "member_expression"), self.function_types):
                continue
            if self._awaits(value):
                yield self.edit(value, STATEMENT, f"(await _ap.awaited({point.number},{mode},async()=>[", "]))[0]")
            elif not holds(value, ["yield_expression"], self.function_types):
                yield self.edit(value, STATEMENT, f"_ap.value({point.number},{mode},()=>(", "))")

    def _awaits(self, value: Node) -> bool:
        """The grammar takes `await (a)()` for a call of a function that is named `await`."""
        for node in within(value, self.function_types):
            if node.type == "await_expression" or (node.type == "identifier" and self.text(node) == "await"):
                return True
        return False

    def marked(self, node: Node, point: Point) -> Edit:
        return self.edit(node, MARK, f"(_ap.mark({point.number}),", ")")

    def turned(self, condition: Node, wanted: bool | None, once: bool) -> Edit:
        opening, closing = self._tried(condition)
        outcome = f"{json.dumps(wanted)},{json.dumps(once)}"
        return self.edit(condition, FORCE, f"(_ap.turn({condition.id},{opening}", f"{closing},{outcome}))")

    def _tried(self, value: Node) -> tuple[str, str]:
        if self._awaits(value) or holds(value, ["yield_expression"], self.function_types):
            return "(", ")"
        return "_ap.tried(()=>(", "))"

    def inputs(self, node: Node) -> set[str]:
        if node.end_byte - node.start_byte < 20 and self.text(node) in _ARGUMENTS:
            return {ARGUMENTS}
        if node.type in ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"):
            return {self.text(node)}
        return {name for child in node.named_children for name in self.inputs(child)}

    def assignments(self) -> Iterator[tuple[str, set[str]]]:
        for node in within(self.root):
            if node.type in ("variable_declarator", "assignment_expression", "augmented_assignment_expression"):
                target = node.child_by_field_name("name") or field(node, "left")
                if value := node.child_by_field_name("value") or node.child_by_field_name("right"):
                    yield from ((name, self.inputs(value)) for name in self.inputs(target))

    def quote(self, node: Node) -> str:
        is_bracketed = node.type == "parenthesized_expression"
        return super().quote(node.named_children[0] if is_bracketed else node)

    def _body(self, body: Node, scope: Scope, entry: Step | None = None, name: str = "") -> None:
        if body.type == "statement_block":
            self.block(body.named_children, scope, entry, name)
        else:
            self.count(self.edit(body, BLOCK, "{", "\n}"))
            self.block([body], scope, entry, name)

    def on_statement_block(self, node: Node, scope: Scope) -> None:
        self._body(node, scope)

    def on_if_statement(self, node: Node, scope: Scope) -> None:
        condition = field(node, "condition")
        self.visit(condition, scope)
        self._body(field(node, "consequence"), scope, self.entering(scope, condition, condition))
        if clause := node.child_by_field_name("alternative"):
            body = next(child for child in clause.named_children if not child.is_extra)
            self._body(body, scope, self.entering(scope, condition, None, [condition]))

    def on_while_statement(self, node: Node, scope: Scope) -> None:
        body, condition = field(node, "body"), node.child_by_field_name("condition")
        self.children(node, scope, but=[body])
        if condition and condition.type == "expression_statement":
            condition = condition.named_children[0]
        is_tested_first = condition and condition.type != "empty_statement" and node.type != "do_statement"
        edits = [self.turned(condition, True, once=True)] if condition and is_tested_first else []
        self._body(body, scope, self.step("enter", node, edits) if edits else None)

    on_for_statement = on_do_statement = on_while_statement

    def on_for_in_statement(self, node: Node, scope: Scope) -> None:
        body, items = field(node, "body"), field(node, "right")
        self.children(node, scope, but=[body])
        opening, closing = self._tried(items)
        entry = self.step("enter", node, [self.edit(items, FORCE, f" _ap.some({opening}", f"{closing})")])
        self._body(body, scope._replace(varying=scope.varying | self.inputs(field(node, "left"))), entry)

    def on_try_statement(self, node: Node, scope: Scope) -> None:
        body = field(node, "body")
        self._body(body, scope._replace(handled=True))
        if handler := node.child_by_field_name("handler"):
            raising = self.edit(body, BLOCK, "{try", "finally{throw _ap.failure()}}")
            self._body(field(handler, "body"), scope, self.step("enter", handler, [raising]))
        if finaliser := node.child_by_field_name("finalizer"):
            self._body(field(finaliser, "body"), scope)

    def on_switch_statement(self, node: Node, scope: Scope) -> None:
        subject = field(node, "value")
        self.visit(subject, scope)
        for clause in field(node, "body").named_children:
            value = clause.child_by_field_name("value")
            self.visit(value, scope)
            chosen = f"-{clause.id}"
            edits = [self.edit(subject, FORCE, "(", f",{chosen})"), self.edit(clause, BLOCK, f"case {chosen}:")]
            entry = self.step("enter", clause, edits, [subject])
            entry.claim = self.quote(subject), self.text(value).strip("\"'")
            entry.strings += (entry.claim[1],)
            entry.quote = (
                f"{self.quote(subject)} === {self.text(value)}" if value else f"{self.quote(subject)}: default"
            )
            self.block(clause.children_by_field_name("body"), scope, entry)

    def on_function_declaration(self, node: Node, scope: Scope) -> None:
        """It exists from the start of its block, so it can be called even if the script ends before its line."""
        statement = node.parent if node.parent and node.parent.type == "export_statement" else node
        first = next(filter(self.runs, statement.parent.named_children)) if statement.parent else statement
        name = self.text(field(node, "name"))
        declared = scope.owner
        # Its line is not counted, for the same reason.
        declared.lines.clear()
        call = Edit(first.start_byte, node.end_byte, BLOCK, f";_ap.later({name});")
        self._function(node, scope._replace(owner=declared.parent or declared), [call], name)

    on_generator_function_declaration = on_function_declaration

    def on_arrow_function(self, node: Node, scope: Scope) -> None:
        name = node.parent.child_by_field_name("name") if node.parent else None
        scope.owner.words.discard(self.text(name))
        self._function(node, scope, [self.edit(node, INNER, "_ap.later(", ")")], self.text(name))

    on_function_expression = on_generator_function = on_arrow_function

    def on_method_definition(self, node: Node, scope: Scope) -> None:
        name, edits = self.text(field(node, "name")), []
        if node.parent and node.parent.type == "class_body":
            edits = [self.edit(node, BLOCK, f";static{{_ap.method(this,{json.dumps(name)})}}")]
        elif node.parent:  # each method of an object has a layer of its own, so that all can be called at once
            layer = INNER + node.start_byte
            edits = [self.edit(node.parent, layer, "_ap.method(", f",{json.dumps(name)})")]
        self._function(node, scope, edits, name)

    def _function(self, node: Node, scope: Scope, edits: list[Edit], name: str) -> None:
        body, call = field(node, "body"), self.step("call", node, edits)
        parameters = node.child_by_field_name("parameters") or field(node, "parameter")
        inner = scope._replace(varying=frozenset(self.inputs(parameters)), handled=False)
        for default in within(parameters, stop_at=_CALLS):
            if default.type in _CALLS:
                self.part(default, inner, call, name)
        if body.type == "statement_block":
            self.block(body.named_children, inner, call, name)
        elif holds(body, _CALLS):
            self.part(body, inner, call, name)
        else:
            self.visit(body, scope)

    def on_binary_expression(self, node: Node, scope: Scope) -> None:
        left, operator = field(node, "left"), field(node, "operator").type
        if operator not in ("&&", "||", "??"):
            self.children(node, scope)
            return
        self.visit(left, scope)
        entry = self.entering(scope, left, left) if operator == "&&" else self.entering(scope, left, None, [left])
        if operator == "??":
            entry.edits = [self.source.in_file(self.turned(left, None, self.varies(left, scope)))]
        self._sometimes(field(node, "right"), scope, entry)

    def on_augmented_assignment_expression(self, node: Node, scope: Scope) -> None:
        operator = field(node, "operator")
        if operator.type not in ("&&=", "||=", "??="):
            self.children(node, scope)
            return
        self.visit(field(node, "left"), scope)
        self._sometimes(field(node, "right"), scope, self.step("enter", node, [self.replacing(operator, "=")]))

    def on_ternary_expression(self, node: Node, scope: Scope) -> None:
        condition = field(node, "condition")
        self.visit(condition, scope)
        self._sometimes(field(node, "consequence"), scope, self.entering(scope, condition, condition))
        self._sometimes(field(node, "alternative"), scope, self.entering(scope, condition, None, [condition]))

    def on_call_expression(self, node: Node, scope: Scope) -> None:
        """The arguments of `a?.b(…)` are left out with the call."""
        function, arguments = field(node, "function"), field(node, "arguments")
        optional = [part for part in within(function, self.function_types) if part.type == "optional_chain"]
        if not optional or arguments.type != "arguments":
            self.children(node, scope)
            return
        self.visit(function, scope)
        subjects = [part.prev_named_sibling for part in optional if part.prev_named_sibling]
        edits = [self.edit(subject, FORCE, "(", "??_ap.anything)") for subject in subjects]
        for argument in arguments.named_children:
            if argument.type in ("spread_element", *self.function_types):
                self.visit(argument, scope)
            else:
                self._sometimes(argument, scope, self.step("enter", function, edits))

    def _sometimes(self, value: Node, scope: Scope, entry: Step) -> None:
        """A value with no call in it does nothing, and so needs no point of its own."""
        if holds(value, _CALLS):
            self.part(value, scope, entry)
        else:
            self.visit(value, scope)
