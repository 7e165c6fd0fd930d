"""The front end to the flow for JavaScript and TypeScript."""

from typing import TYPE_CHECKING

from agentposture.code import places
from agentposture.code.actions import containers, encodings, processes
from agentposture.code.actions.calls import Call, table
from agentposture.code.javascript_library import BUILT_IN, JAVASCRIPT
from agentposture.code.values import NOTHING, SOMETHING, Value, constant, derived, either, element, joined, listed
from agentposture.code.walker import Function, Scope, Walker
from agentposture.shell.calls import UNKNOWN, Word

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("arrow_function", "function_expression")
_DECLARATIONS = ("function_declaration", "generator_function_declaration")
_PROPERTIES = ("private ", "public ", "protected ", "readonly ")  # such a parameter is a field too
_COMPARISONS = ("==", "===", "!=", "!==", "<", ">", "<=", ">=", "in", "instanceof")


class JavaScriptWalker(Walker):
    library = JAVASCRIPT

    def read_top(self) -> None:
        self.exported()  # defines `module` and `exports`
        super().read_top()

    def exported(self) -> Value:
        if "module" not in self.top.variables:
            exports = Value(fields={})
            self.top.variables.update(exports=exports, module=Value(names=("module",), fields={"exports": exports}))
        module_fields = self.top.variables["module"].fields or {}
        return module_fields.get("exports", SOMETHING)

    def name(self, node: "Node | None") -> str:
        return encodings.unescaped(self.written(node))

    # Values.

    def identifier(self, node: "Node") -> Value:
        return self.variable(self.name(node), node)

    def known(self, name: str, node: "Node | Word") -> Value:
        return super().known(name.removeprefix("globalThis.").removesuffix(".default"), node)

    def this(self, node: "Node") -> Value:
        scope = self.scope.holding("this")
        return scope.variables["this"] if scope else SOMETHING

    def string(self, node: "Node") -> Value:
        return self.literal(encodings.unescaped(self.written(node)[1:-1]), node)

    def template_string(self, node: "Node") -> Value:
        parts = []
        position = node.start_byte + 1  # after the backtick
        for child in node.named_children:
            if child.type == "template_substitution":
                parts.append(self._literal_between(position, child.start_byte, node))
                parts.append(self.last(child))
                position = child.end_byte
        parts.append(self._literal_between(position, node.end_byte - 1, node))
        return joined(parts)

    def _literal_between(self, start: int, end: int, node: "Node") -> Value:
        return self.literal(encodings.unescaped(self.source[start:end]), node)

    def member_expression(self, node: "Node") -> Value:
        return self.member(self.part(node, "object"), self.name(node.child_by_field_name("property")), node)

    def subscript_expression(self, node: "Node") -> Value:
        return self.item(self.part(node, "object"), self.part(node, "index"), node)

    def binary_expression(self, node: "Node") -> Value:
        return self.operation(*self.operands(node))

    def operation(self, operator: str, operands: list[Value]) -> Value:
        if operator == "+":
            return joined(operands)
        if operator in ("||", "??"):
            return either(operands)
        if operator == "&&":
            return self.conjunction(operands)
        if operator in _COMPARISONS:
            return self.compared(operands)
        return derived(*operands)

    def unary_expression(self, node: "Node") -> Value:
        return self.compared([self.part(node, "argument")])

    def ternary_expression(self, node: "Node") -> Value:
        self.part(node, "condition")
        return either((self.part(node, "consequence"), self.part(node, "alternative")))

    def typed(self, node: "Node") -> Value:
        """`value as Type` and `value!`."""
        return self.visit(node.named_children[0])

    def container(self, node: "Node") -> Value:
        container = Value(fields={})
        for child in node.named_children:
            kind = child.type
            if kind == "spread_element":
                other = self.last(child)
                self.note_if_environment(other, child)
                self.spread(container, other)
            elif kind == "pair":
                self.put(container, self._key(child.child_by_field_name("key")), self.part(child, "value"), self.code)
            elif kind == "shorthand_property_identifier":
                self.put(container, constant(self.name(child)), self.identifier(child), self.code)
            elif kind == "method_definition":
                self.put(container, self._key(child.child_by_field_name("name")), self.function(child), self.code)
            elif kind != "comment":
                self.append(container, self.visit(child))
        return container

    def _key(self, node: "Node | None") -> Value:
        if node and node.type == "computed_property_name":
            return self.last(node)
        if node and node.type == "string":
            return self.string(node)
        return constant(self.name(node))

    # Statements.

    def program_statements(self, node: "Node") -> None:
        """Functions come first, since a callback may use one that is defined further down."""
        rest = []
        for child in node.named_children:
            statement = child.child_by_field_name("declaration") if child.type == "export_statement" else child
            if statement and self._defines_function(statement):
                self.visit(child)
            else:
                rest.append(child)
        for child in rest:
            self.flow.check_clock()
            self.visit(child)

    def _defines_function(self, node: "Node") -> bool:
        if node.type != "lexical_declaration" or node.named_child_count != 1:
            return node.type in _DECLARATIONS
        value = node.named_children[0].child_by_field_name("value")
        return value is not None and value.type in _FUNCTIONS

    def statement_block(self, node: "Node") -> None:
        with self.inner_scope():
            self.program_statements(node)

    def lexical_declaration(self, node: "Node") -> None:
        scope = self.scope
        if node.type == "variable_declaration":  # a `var` belongs to its function
            while scope.outer and scope.outer.returned is scope.returned:
                scope = scope.outer
        for declarator in node.named_children:
            self.assign(declarator.child_by_field_name("name"), self.part(declarator, "value"), scope)

    def assignment_expression(self, node: "Node") -> Value:
        value = self.part(node, "right")
        self.assign(node.child_by_field_name("left"), value)
        return value

    def update_expression(self, node: "Node") -> None:
        self.assign(node.child_by_field_name("argument"), SOMETHING)

    def assign(self, target: "Node | None", value: Value, declared_in: Scope | None = None) -> None:
        if target is None:
            return
        kind = target.type
        if kind in ("identifier", "shorthand_property_identifier_pattern", "type_identifier"):
            name = self.name(target)
            scope = declared_in or self.scope.holding(name) or self.top
            self.bind(scope, name, value, target)
        elif kind in ("member_expression", "subscript_expression"):
            name_node = target.child_by_field_name("property")
            key = constant(self.name(name_node)) if name_node else self.part(target, "index")
            self.put(self.part(target, "object"), key, value, self.at(target))
        elif kind == "object_pattern":
            for part in target.named_children:
                self._unpack(part, value, declared_in)
        elif kind == "array_pattern":
            items = value.items
            for index, part in enumerate(target.named_children):
                item = items[index] if index < len(items) else element(value)
                self.assign(part, item, declared_in)
        elif kind in ("assignment_pattern", "object_assignment_pattern"):
            default = self.part(target, "right")
            self.assign(target.child_by_field_name("left"), either((value, default)), declared_in)
        elif kind in ("required_parameter", "optional_parameter"):
            default = self.part(target, "value")
            self.assign(target.child_by_field_name("pattern"), either((value, default)), declared_in)
        elif target.named_children:
            self.assign(target.named_children[0], value, declared_in)

    def _unpack(self, part: "Node", container: Value, declared_in: Scope | None) -> None:
        if part.type == "rest_pattern":
            self.assign(part, container, declared_in)
        elif part.type == "pair_pattern":
            value = self.item(container, self._key(part.child_by_field_name("key")), part)
            self.assign(part.child_by_field_name("value"), value, declared_in)
        elif part.type != "comment":
            name = self.name(part.child_by_field_name("left") or part)
            self.assign(part, self.member(container, name, part), declared_in)

    def if_statement(self, node: "Node") -> None:
        alternatives = (node.child_by_field_name("consequence"), node.child_by_field_name("alternative"))
        self.decide(node, self.part(node, "condition"), alternatives)

    def for_in_statement(self, node: "Node") -> None:
        container = self.part(node, "right")
        if self.written(node.child_by_field_name("operator")) == "in":
            container = containers.keys(Call(self, self.at(node), "keys", container))
        with self.inner_scope() as scope:
            self.assign(node.child_by_field_name("left"), self.iterated(container, node), scope)
            self.loop(node.child_by_field_name("body"))

    def other_loop(self, node: "Node") -> None:
        with self.inner_scope():
            for field in ("initializer", "condition"):
                self.part(node, field)
            self.branches((node.child_by_field_name("increment"), None))
            self.loop(node.child_by_field_name("body"))

    def catch_clause(self, node: "Node") -> None:
        with self.inner_scope() as scope:
            self.assign(node.child_by_field_name("parameter"), SOMETHING, scope)
            self.branches((node.child_by_field_name("body"), None))

    def switch_case(self, node: "Node") -> None:
        self.branches((node, None), self.statements)

    # Functions and classes.

    def function_declaration(self, node: "Node") -> Value:
        function = self.function(node)
        self.assign(node.child_by_field_name("name"), function, self.scope)
        return function

    def class_declaration(self, node: "Node") -> Value:
        bases = [self.last(child) for child in node.named_children if child.type == "class_heritage"]
        members = {}
        body = node.child_by_field_name("body")
        for child in body.named_children if body else ():
            name = self._key(child.child_by_field_name("name") or child.child_by_field_name("property")).text
            if child.type == "method_definition":
                members[name] = self.function(child)
            elif "field" in child.type:
                members[name] = self.part(child, "value")
            else:
                self.visit(child)
        class_value = self.new_class(members, bases)
        self.assign(node.child_by_field_name("name"), class_value, self.scope)
        return class_value

    def enter(self, function: Function, call: Call) -> None:
        node = function.node
        if node.type != "arrow_function":
            owner = function.owner[0] if function.owner else SOMETHING
            self.scope.variables["this"] = call.receiver or owner
        for index, parameter in enumerate(_parameters(node)):
            if self.source.startswith("...", parameter.start_byte):
                value = listed(call.arguments[index:])
            elif index < len(call.arguments):
                value = call.arguments[index]
            else:
                value = SOMETHING if call.unknown else NOTHING
            self.assign(parameter, value, self.scope)
            if call.receiver and self.source.startswith(_PROPERTIES, parameter.start_byte):
                self.put(call.receiver, self._key(parameter.child_by_field_name("pattern")), value, self.code)
        body = node.child_by_field_name("body")
        if body and body.type == "statement_block":
            self.program_statements(body)
        else:
            self.scope.returned.append(self.visit(body))

    def call_expression(self, node: "Node") -> Value:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        method = None
        if callee and callee.type == "member_expression":
            method = callee.child_by_field_name("property")
        target = self.part(callee, "object") if callee and method else self.visit(callee)
        arguments = self._arguments(node.child_by_field_name("arguments"))
        name = self.name(method or callee)[:80]
        start = node
        if method and "\n" in self.written(callee):  # in a chain over several lines, each call has its own
            start = method
        has_callback = any(argument.functions for argument in arguments)
        end = callee if has_callback else node  # a callback's lines do not get this call's powers
        call = Call(self, self.at(start, end, name), name, None, arguments)
        if method:
            if name not in ("require", "getBuiltinModule"):
                return self.call_method(target, call, node)
            target = self.member(target, name, node)
        if name == "import" or "require" in target.names:
            return processes.imported(call, lambda module: self._load(module, call.at))
        return self.call(target, call)

    def _arguments(self, node: "Node | None") -> list[Value]:
        if node is None:
            return []
        if node.type != "arguments":  # a tagged template
            return [self.visit(node)]
        arguments = []
        for child in node.named_children:
            if child.type == "spread_element":
                others = self.last(child)
                arguments += others.items or [element(others)]
            elif child.type != "comment":
                arguments.append(self.visit(child))
        return arguments

    # Modules.

    def _load(self, name: str, at: Word) -> Value:
        if name.startswith("node:") or name.partition("/")[0] in BUILT_IN:
            return self.known(name.removeprefix("node:"), at)
        if places.is_url(name):
            self.flow.execute(self.flow.connect(constant(name), (), at), at)
        elif name.startswith("data:"):
            self._load_data(name, at)
        elif local := self.module(name, at):
            return local
        subject = "" if UNKNOWN in name else f"import {places.shown(places.normal(name))}"
        self.flow.power("unresolved", subject, at)
        return self.known(name, at)

    def _load_data(self, url: str, at: Word) -> None:
        media_type, _, content = url.partition(",")
        code = constant(content)
        if media_type.endswith("base64"):
            code = encodings.from_base64(Call(self, at, "import", None, [code]))
        self.flow.evaluate(code, self.language, at)

    def import_statement(self, node: "Node") -> None:
        if self.written(node).startswith("import type "):
            return
        clause = node.named_children[0]
        source = node.child_by_field_name("source") or clause.child_by_field_name("source")
        module = self._load(self.visit(source).text, self.at(node))
        if not clause.type.endswith("clause"):  # import "a"
            return
        for child in clause.named_children:
            if child.type == "named_imports":
                for name, alias in self._specifiers(child):
                    self.bind(self.top, alias, self.member(module, name, child), child)
            elif child.type == "identifier":
                self.assign(child, (module.fields or {}).get("default", module), self.top)
            elif child.type == "namespace_import":
                self.assign(child, module, self.top)

    def _specifiers(self, node: "Node") -> list[tuple[str, str]]:
        """Each name in `{a, b as c}`, and what it is called."""
        pairs = []
        for specifier in node.named_children:
            name = self.name(specifier.child_by_field_name("name"))
            pairs.append((name, self.name(specifier.child_by_field_name("alias")) or name))
        return pairs

    def export_statement(self, node: "Node") -> None:
        exports = self.exported()
        source = node.child_by_field_name("source")
        module = Value(fields=self.top.variables)
        if source:  # export ... from "a"
            module = self._load(self.visit(source).text, self.at(node))
        declaration = node.child_by_field_name("declaration")
        clauses = [child for child in node.named_children if child.type == "export_clause"]
        if self.written(node).startswith(("export default", "export =")):
            self.put(exports, constant("default"), self.last(node), self.code)
        elif declaration:
            self.visit(declaration)
            for declared in (declaration, *declaration.named_children):
                name = self.name(declared.child_by_field_name("name"))
                if name in self.top.variables:
                    self.put(exports, constant(name), self.top.variables[name], self.code)
        elif clauses:
            for name, alias in self._specifiers(clauses[0]):
                self.put(exports, constant(alias), self.member(module, name, node), self.code)
        else:
            self.spread(exports, module)

    handlers = table(
        {
            "program": program_statements,
            "statement_block": statement_block,
            "expression_statement else_clause try_statement switch_statement switch_body": Walker.statements,
            """comment hash_bang_line regex import type_annotation type_arguments type_alias_declaration
            interface_declaration ambient_declaration function_signature""": Walker.skip,
            "null undefined": Walker.nothing,
            "number true false": Walker.as_written,
            "parenthesized_expression await_expression sequence_expression type_assertion": Walker.last,
            "as_expression satisfies_expression non_null_expression extends_clause": typed,
            "identifier meta_property super": identifier,
            "this": this,
            "string": string,
            "template_string": template_string,
            "member_expression": member_expression,
            "subscript_expression": subscript_expression,
            "binary_expression": binary_expression,
            "unary_expression": unary_expression,
            "ternary_expression": ternary_expression,
            "array object": container,
            "lexical_declaration variable_declaration": lexical_declaration,
            "assignment_expression": assignment_expression,
            "augmented_assignment_expression": Walker.augmented_assignment,
            "update_expression": update_expression,
            "if_statement": if_statement,
            "for_in_statement": for_in_statement,
            "for_statement while_statement do_statement": other_loop,
            "catch_clause": catch_clause,
            "switch_case switch_default": switch_case,
            "function_declaration generator_function_declaration": function_declaration,
            "arrow_function function_expression generator_function": Walker.function,
            "class_declaration abstract_class_declaration class": class_declaration,
            "return_statement yield_expression": Walker.returns,
            "call_expression new_expression": call_expression,
            "import_statement": import_statement,
            "export_statement": export_statement,
        }
    )


def _parameters(function: "Node") -> list["Node"]:
    in_brackets = function.child_by_field_name("parameters")
    if not in_brackets:  # a => b
        return function.children_by_field_name("parameter")
    return [child for child in in_brackets.named_children if child.type != "comment"]
