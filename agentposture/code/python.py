"""Python's front end to the flow."""

import re
import unicodedata
from typing import TYPE_CHECKING

from agentposture.code import places
from agentposture.code.actions import computing, containers, encodings, files, processes
from agentposture.code.actions.calls import ENVIRONMENT, Call, table
from agentposture.code.modules import is_standard
from agentposture.code.python_library import PYTHON
from agentposture.code.values import (
    NOTHING,
    SOMETHING,
    Value,
    constant,
    derived,
    either,
    element,
    joined,
    listed,
    only,
    without,
)
from agentposture.code.walker import Function, Scope, Walker
from agentposture.shell.calls import UNKNOWN, Word

if TYPE_CHECKING:
    from tree_sitter import Node

_TARGET_LISTS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list")
_IMPORTERS = ("__import__", "importlib.import_module", "importlib.__import__", "runpy.run_module")
_SEARCH_PATH = ("sys.path.insert", "sys.path.append", "sys.path.extend", "site.addsitedir")
_OWN = ("getattr", "setattr", *_IMPORTERS, *_SEARCH_PATH)
_ACTS_ON_IMPORT = ("antigravity", "ctypes", "idlelib", "ensurepip")


class PythonWalker(Walker):
    library = PYTHON
    starred: tuple[str, ...] = ()  # the modules of `from a import *`

    def exported(self) -> Value:
        return Value(fields=self.top.variables)

    def name(self, node: "Node | None") -> str:
        name = self.written(node)
        return name if name.isascii() else unicodedata.normalize("NFKC", name)

    # Values.

    def identifier(self, node: "Node") -> Value:
        return self.variable(self.name(node), node)

    def known(self, name: str, node: "Node | Word") -> Value:
        name = name.removeprefix("builtins.")
        for module in self.starred if "." not in name else ():
            if f"{module}.{name}" in PYTHON.calls or f"{module}.{name}" in PYTHON.environments:
                name = f"{module}.{name}"
        return super().known(name, node)

    def string(self, node: "Node") -> Value:
        children = node.named_children
        is_raw = "r" in self.written(children[0]).lower() if children else False
        parts = []
        for child in children[1:-1]:
            if child.type == "interpolation":
                parts.append(self._as_text(self.part(child, "expression"), child))
                self.part(child, "format_specifier")
            else:
                text = self.written(child)
                parts.append(self.literal(text if is_raw else encodings.unescaped(text), node))
        if len(children) == 3 and children[1].type != "interpolation":
            return parts[0]
        return joined(parts or [constant("")])

    def _as_text(self, value: Value, node: "Node") -> Value:
        if ENVIRONMENT in value.names:
            self.flow.power("read", "$*", self.at(node))
        return value

    def concatenated_string(self, node: "Node") -> Value:
        return joined([self.string(child) for child in node.named_children if child.type == "string"])

    def attribute(self, node: "Node") -> Value:
        return self.member(self.part(node, "object"), self.name(node.child_by_field_name("attribute")), node)

    def subscript(self, node: "Node") -> Value:
        container = self.part(node, "value")
        key, *others = node.children_by_field_name("subscript") or [node.named_children[-1]]
        for other in others:
            self.visit(other)
        if key.type != "slice":
            return self.item(container, self.visit(key), node)
        self.visit(key)
        if self.written(key).replace(" ", "") == "::-1":
            return computing.reverse(container)
        return listed([element(container)]) if container.items else derived(container)

    def binary_operator(self, node: "Node") -> Value:
        return self._operation(*self.operands(node))

    def _operation(self, operator: str, operands: list[Value]) -> Value:
        if operator == "+":
            return self.added(operands)
        if operator == "/":
            return files.path_of(operands)
        if operator == "%":
            values = operands[1]
            holes = r"%(?:\((\w++)\)|)[-\d.]*+[a-z]"
            return computing.filled(operands[0], holes, values.items or [values], values.fields or {})
        return derived(*operands)

    def boolean_operator(self, node: "Node") -> Value:
        operator, operands = self.operands(node)
        if operator == "or":
            return either(operands)
        digests = self.compared(operands)
        return either((operands[-1], digests)) if digests.labels else operands[-1]

    def comparison(self, node: "Node") -> Value:
        return self.compared([self.visit(child) for child in node.named_children])

    def conditional_expression(self, node: "Node") -> Value:
        values = [self.visit(child) for child in node.named_children if child.type != "comment"]
        return either(values[::2])

    def sequence(self, node: "Node") -> Value:
        container = Value(fields={})
        for child in node.named_children:
            if child.type in ("list_splat", "dictionary_splat"):
                self.spread(container, self._as_text(self.last(child), child))
            elif child.type == "pair":
                self.put(container, self.part(child, "key"), self.part(child, "value"), self.code)
            elif child.type != "comment":
                self.append(container, self.visit(child))
        return container

    def comprehension(self, node: "Node") -> Value:
        conditions = []
        with self.inner_scope():
            for child in node.named_children:
                if child.type == "for_in_clause":
                    self.assign(child.child_by_field_name("left"), self.iterated(self.part(child, "right"), child))
                elif child.type == "if_clause":
                    self.statements(child)
                    conditions.append(self.written(child))
            value = self.part(node, "body")
        if containers.picks_others(" ".join(conditions)):
            value = value.with_labels(without(value.labels, "bundle"))
        # How many parts there are is not known, so none may pass for the whole.
        return Value(fields={"*": value}, encoded=value.encoded)

    # Statements.

    def assignment(self, node: "Node") -> Value:
        value = self.part(node, "right")
        self.part(node, "type")
        self.assign(node.child_by_field_name("left"), value)
        return value

    def augmented_assignment(self, node: "Node") -> None:
        operator = self.written(node.child_by_field_name("operator")).removesuffix("=")
        value = self._operation(operator, [self.part(node, "left"), self.part(node, "right")])
        self.assign(node.child_by_field_name("left"), value)

    def named_expression(self, node: "Node") -> Value:
        value = self.part(node, "value")
        self.assign(node.child_by_field_name("name"), value)
        return value

    def assign(self, target: "Node | None", value: Value) -> None:
        if target is None:
            return
        kind = target.type
        if kind == "identifier":
            name = self.name(target)
            self.bind(self._scope_for(name), name, value, target)
        elif kind == "attribute":
            key = constant(self.name(target.child_by_field_name("attribute")))
            self._put_in(target.child_by_field_name("object"), key, value, target)
        elif kind == "subscript":
            self._put_in(target.child_by_field_name("value"), self.part(target, "subscript"), value, target)
        elif kind in _TARGET_LISTS:
            targets, items = target.named_children, value.items
            if len(items) != len(targets):
                items = [element(value)] * len(targets)
            for part, item in zip(targets, items, strict=True):
                self.assign(part, item)
        else:
            for part in target.named_children:
                self.assign(part, value)

    def _put_in(self, holder: "Node | None", key: Value, value: Value, target: "Node") -> None:
        container = self.visit(holder)
        if container.names == ("sys.path",) or (container.names == ("sys",) and key.text == "path"):
            self._search_in(element(value), self.at(target))
        elif container.fields is None and not container.names and holder and holder.type == "identifier":
            container = Value(container.texts, container.labels, fields={})  # it turns out to be a container
            self.assign(holder, container)
        self.put(container, key, value, self.at(target))

    def _scope_for(self, name: str) -> Scope:
        if name in self.scope.shared:
            return (self.scope.outer and self.scope.outer.holding(name)) or self.top
        return self.scope

    def global_statement(self, node: "Node") -> None:
        self.scope.shared += tuple(map(self.name, node.named_children))

    def if_statement(self, node: "Node") -> None:
        others: list[Node | None] = [*node.children_by_field_name("alternative")]
        if not others or (others[-1] and others[-1].type != "else_clause"):
            others.append(None)
        self.decide(node, self.part(node, "condition"), (node.child_by_field_name("consequence"), *others))

    def assert_statement(self, node: "Node") -> None:
        test = derived(*map(self.visit, node.named_children))
        self.flow.checked.update(label.source.place for label in only(test.labels, "digest"))

    def for_statement(self, node: "Node") -> None:
        self.assign(node.child_by_field_name("left"), self.iterated(self.part(node, "right"), node))
        self.loop(node.child_by_field_name("body"))
        self.branches((node.child_by_field_name("alternative"), None))

    def while_statement(self, node: "Node") -> None:
        self.part(node, "condition")
        self.loop(node.child_by_field_name("body"))
        self.branches((node.child_by_field_name("alternative"), None))

    def optional(self, node: "Node") -> None:
        """An `except` or a `case`."""
        self.branches((node, None), self.statements)

    def as_pattern(self, node: "Node") -> None:
        value = self.visit(node.named_children[0])
        is_error = node.parent is not None and node.parent.type == "except_clause"
        self.assign(node.child_by_field_name("alias"), SOMETHING if is_error else value)

    # Functions and classes.

    def function_definition(self, node: "Node") -> Value:
        for field in ("parameters", "return_type"):  # defaults and annotations are run here
            if "(" in self.written(node.child_by_field_name(field))[1:]:
                self.part(node, field)
        function = self.function(node)
        self.assign(node.child_by_field_name("name"), function)
        return function

    def decorated_definition(self, node: "Node") -> None:
        defined = self.part(node, "definition")
        for decorator in node.named_children[:-1]:
            if self.written(decorator) == "@staticmethod":
                for function in defined.functions:
                    function.static = True
            elif decorator.type == "decorator" and not self.written(decorator).endswith(".setter"):
                wrapper = self.last(decorator)
                if wrapper.names or wrapper.functions:
                    self.call(wrapper, Call(self, self.at(decorator), ""))

    def class_definition(self, node: "Node") -> Value:
        superclasses = node.child_by_field_name("superclasses")
        bases = [self.visit(base) for base in superclasses.named_children] if superclasses else []
        with self.inner_scope() as scope:
            self.part(node, "body")
        for member in scope.variables.values():
            for function in member.functions:
                if function.scope is scope:  # a method does not see its class's names
                    function.scope = self.scope
        kind = self.new_class(scope.variables, bases)
        self.assign(node.child_by_field_name("name"), kind)
        return kind

    def enter(self, function: Function, call: Call) -> None:
        arguments, keywords = list(call.arguments), dict(call.keywords)
        if function.owner and not function.static:
            arguments.insert(0, call.receiver or function.owner[0])
        parameters = function.node.child_by_field_name("parameters")
        for parameter in parameters.named_children if parameters else ():
            if parameter.type in ("comment", "keyword_separator", "positional_separator"):
                continue
            target = parameter.named_children[0] if "parameter" in parameter.type else parameter
            name = self.name(target)
            if name.startswith("**"):
                value = Value(fields=keywords)
            elif name.startswith("*"):
                value, arguments = listed(arguments), []
            elif arguments:
                value = arguments.pop(0)
            elif name in keywords:
                value = keywords.pop(name)
            else:
                default = self.part(parameter, "value")
                value = either((default, SOMETHING)) if call.unknown or default is NOTHING else default
            self.bind(self.scope, name.lstrip("*"), value, target)
        result = self.part(function.node, "body")
        if function.node.type == "lambda":
            self.scope.returned.append(result)

    def yields(self, node: "Node") -> None:
        self.scope.returned.append(listed([self.last(node)]))

    def call_expression(self, node: "Node") -> Value:
        callee = node.child_by_field_name("function")
        method = callee.child_by_field_name("attribute") if callee and callee.type == "attribute" else None
        target = self.part(callee, "object") if callee and method else self.visit(callee)
        arguments, keywords = self._arguments(node.child_by_field_name("arguments"))
        name = self.name(method or callee)[:80]
        is_chained = method and callee and "\n" in self.written(callee)
        call = Call(
            self, self.at(method if method and is_chained else node, node, name), name, None, arguments, keywords
        )
        if target.names and (full := f"{target.names[0]}.{name}" if method else target.names[0]) in _OWN:
            return self._reflect(full, call)
        return self.call_method(target, call, node) if method else self.call(target, call)

    def _arguments(self, node: "Node | None") -> tuple[list[Value], dict[str, Value]]:
        if node is None or node.type != "argument_list":
            return [self.visit(node)], {}
        arguments, keywords = [], {}
        for child in node.named_children:
            kind = child.type
            if kind == "keyword_argument":
                keywords[self.name(child.child_by_field_name("name"))] = self.part(child, "value")
            elif kind == "dictionary_splat":
                others = self.last(child)
                keywords.update({"*": Value(labels=others.labels), **(others.fields or {})})
            elif kind == "list_splat":
                others = self.last(child)
                arguments += others.items or [element(others)]
            elif kind != "comment":
                arguments.append(self.visit(child))
        return arguments, keywords

    def _reflect(self, name: str, call: Call) -> Value:
        if name == "getattr":
            return either((self.item(call.argument(0), call.argument(1), call.at), call.argument(2)))
        if name == "setattr":
            self.put(call.argument(0), call.argument(1), call.argument(2), call.at)
        elif name in _IMPORTERS:
            return processes.imported(call, lambda module: self._load(module, call.at))
        elif call.arguments:
            folders = call.arguments[-1]
            self._search_in(element(folders) if folders.items else folders, call.at)
        return NOTHING

    # Modules.

    def _search_in(self, folder: Value, at: Word) -> None:
        for path in map(places.normal, folder.texts):
            self.flow.power("unresolved", f"sys.path {places.shown(path)}".strip(), at, folder.origins)
            if not path.startswith(("/", "~")) and len(self.program.search) < 16:
                self.program.search = (path, *self.program.search)

    def _load(self, name: str, at: Word, *, optional: bool = False) -> Value:
        local = self.module(name, at)
        if is_standard(name):
            if name.partition(".")[0] in _ACTS_ON_IMPORT:
                self.flow.power("unresolved", name, at)
            return self.known(name, at)
        if local or optional:
            return local or NOTHING
        self.flow.power("unresolved", "" if UNKNOWN in name else f"import {name}", at)
        return Value(names=(name,))

    def _package(self, name: str, at: Word) -> tuple[Value, Value]:
        """Loads `a`, `a.b` and `a.b.c`. Returns the first and the last."""
        dots = len(name) - len(name.lstrip("."))
        ends = [match.start() for match in re.finditer(r"\.", name) if match.start() > dots][:8]
        last = inner = self._load(name, at)
        for end in reversed(ends):
            outer = self._load(name[:end], at, optional=True)
            if last.fields is None:
                inner = self.known(name[:end], at)
            else:
                inner = Value(fields={**(outer.fields or {}), name[end + 1 :].partition(".")[0]: inner})
        return inner, last

    def import_statement(self, node: "Node") -> None:
        for child in node.children_by_field_name("name"):
            alias = child.child_by_field_name("alias")
            name = self.name(child.child_by_field_name("name") or child).replace(" ", "")
            top, last = self._package(name, self.at(child))
            bound = self.name(alias) if alias else name.partition(".")[0]
            earlier = self.scope.variables.get(bound, NOTHING) if top.fields and not alias else NOTHING
            self.bind(self.scope, bound, last if alias else either((earlier, top)), child)

    def import_from_statement(self, node: "Node") -> None:
        package = self.name(node.child_by_field_name("module_name")).replace(" ", "")
        module = self._package(package, self.at(node))[1]
        children = node.children_by_field_name("name")
        for child in children:
            name = self.name(child.child_by_field_name("name") or child)
            inner = NOTHING
            if not is_standard(package) and name not in (module.fields or {}):
                inner = self._load(f"{package.removesuffix('.')}.{name}", self.at(child), optional=True)
            value = self.member(module, name, child) if inner is NOTHING else inner
            self.bind(self.scope, self.name(child.child_by_field_name("alias")) or name, value, child)
        if not children:
            self.starred += (package,)
            self.scope.variables.update(module.fields or {})

    handlers = table(
        {
            "module block expression_statement else_clause try_statement with_statement": Walker.statements,
            "comment pass_statement future_import_statement float true false": Walker.skip,
            "none": Walker.nothing,
            "integer unary_operator": lambda self, node: self._number(node),
            "parenthesized_expression await": Walker.last,
            "identifier": identifier,
            "string": string,
            "concatenated_string": concatenated_string,
            "attribute": attribute,
            "subscript": subscript,
            "binary_operator": binary_operator,
            "boolean_operator": boolean_operator,
            "comparison_operator not_operator": comparison,
            "conditional_expression": conditional_expression,
            "list tuple set dictionary expression_list": sequence,
            "list_comprehension set_comprehension dictionary_comprehension generator_expression": comprehension,
            "assignment": assignment,
            "augmented_assignment": augmented_assignment,
            "named_expression": named_expression,
            "global_statement nonlocal_statement": global_statement,
            "if_statement": if_statement,
            "assert_statement": assert_statement,
            "for_statement": for_statement,
            "while_statement": while_statement,
            "except_clause case_clause": optional,
            "as_pattern": as_pattern,
            "function_definition lambda": function_definition,
            "decorated_definition": decorated_definition,
            "class_definition": class_definition,
            "return_statement": Walker.returns,
            "yield": yields,
            "call": call_expression,
            "import_statement": import_statement,
            "import_from_statement": import_from_statement,
        }
    )

    def _number(self, node: "Node") -> Value:
        operand = node.child_by_field_name("argument")
        return derived(self.visit(operand)) if operand and operand.type != "integer" else self.as_written(node)
