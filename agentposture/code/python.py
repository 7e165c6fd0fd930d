"""Python's front end to the flow."""

import re
import unicodedata
from typing import TYPE_CHECKING

from agentposture.code import places
from agentposture.code.actions import computing, containers, encodings, files, processes
from agentposture.code.actions.calls import Call, table
from agentposture.code.modules import is_standard
from agentposture.code.python_library import PYTHON
from agentposture.code.values import (
    ANY_KEY,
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
_REFLECTION = ("getattr", "setattr", *_IMPORTERS, *_SEARCH_PATH)  # they need the walker, so the library lacks them
_PERCENT_HOLE = r"%(?:\((\w++)\)|)[-\d.]*+[a-z]"  # %s, %-8.2f or %(name)s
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
        if "." not in name:
            for module in self.starred:
                full_name = f"{module}.{name}"
                if full_name in PYTHON.calls or full_name in PYTHON.environments:
                    name = full_name
        return super().known(name, node)

    def string(self, node: "Node") -> Value:
        children = node.named_children
        if len(children) < 3:  # the first and the last are its quotes
            return constant("")
        opening, *contents, _ = children
        is_raw = "r" in self.written(opening).lower()
        parts = []
        for child in contents:
            if child.type == "interpolation":
                value = self.part(child, "expression")
                self.note_if_environment(value, child)
                parts.append(value)
                self.part(child, "format_specifier")
            else:
                text = self.written(child)
                parts.append(self.literal(text if is_raw else encodings.unescaped(text), node))
        if len(contents) == 1 and contents[0].type != "interpolation":
            return parts[0]
        return joined(parts)

    def number(self, node: "Node") -> Value:
        """`1` and `-1` are kept as written, since they may be keys."""
        operand = node.child_by_field_name("argument")
        if operand and operand.type != "integer":
            return derived(self.visit(operand))
        return self.as_written(node)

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
        return self.operation(*self.operands(node))

    def operation(self, operator: str, operands: list[Value]) -> Value:
        if operator == "+":
            return self.added(operands)
        if operator == "/":
            return files.path_of(operands)
        if operator == "%":
            values = operands[1]
            return computing.filled(operands[0], _PERCENT_HOLE, values.items or [values], values.fields or {})
        return derived(*operands)

    def boolean_operator(self, node: "Node") -> Value:
        operator, operands = self.operands(node)
        if operator == "or":
            return either(operands)
        return self.conjunction(operands)

    def comparison(self, node: "Node") -> Value:
        return self.compared([self.visit(child) for child in node.named_children])

    def conditional_expression(self, node: "Node") -> Value:
        values = [self.visit(child) for child in node.named_children if child.type != "comment"]
        return either(values[::2])  # the condition stands between the two

    def sequence(self, node: "Node") -> Value:
        container = Value(fields={})
        for child in node.named_children:
            if child.type in ("list_splat", "dictionary_splat"):
                other = self.last(child)
                self.note_if_environment(other, child)
                self.spread(container, other)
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
        return Value(fields={ANY_KEY: value}, encoded=value.encoded)

    # Statements.

    def assignment(self, node: "Node") -> Value:
        value = self.part(node, "right")
        self.part(node, "type")
        self.assign(node.child_by_field_name("left"), value)
        return value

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
        replaces_search_path = container.names == ("sys",) and key.text == "path"
        is_unknown = container.fields is None and not container.names
        if replaces_search_path or container.names == ("sys.path",):
            self._search_in(element(value), self.at(target))
        elif is_unknown and holder and holder.type == "identifier":
            container = Value(container.texts, container.labels, fields={})  # it turns out to be a container
            self.assign(holder, container)
        self.put(container, key, value, self.at(target))

    def _scope_for(self, name: str) -> Scope:
        if name not in self.scope.shared:
            return self.scope
        if self.scope.outer:
            return self.scope.outer.holding(name) or self.top
        return self.top

    def global_statement(self, node: "Node") -> None:
        self.scope.shared += tuple(map(self.name, node.named_children))

    def if_statement(self, node: "Node") -> None:
        clauses = node.children_by_field_name("alternative")
        alternatives = [node.child_by_field_name("consequence"), *clauses]
        if not clauses or clauses[-1].type != "else_clause":
            alternatives.append(None)
        self.decide(node, self.part(node, "condition"), alternatives)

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
            may_hold_call = "(" in self.written(node.child_by_field_name(field))[1:]
            if may_hold_call:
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
        class_value = self.new_class(scope.variables, bases)
        self.assign(node.child_by_field_name("name"), class_value)
        return class_value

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
                value = listed(arguments)
                arguments = []
            elif arguments:
                value = arguments.pop(0)
            elif name in keywords:
                value = keywords.pop(name)
            else:
                value = self.part(parameter, "value")  # its default
                if call.unknown or value is NOTHING:
                    value = either((value, SOMETHING))
            self.bind(self.scope, name.lstrip("*"), value, target)
        result = self.part(function.node, "body")
        if function.node.type == "lambda":
            self.scope.returned.append(result)

    def yields(self, node: "Node") -> None:
        self.scope.returned.append(listed([self.last(node)]))

    def call_expression(self, node: "Node") -> Value:
        callee = node.child_by_field_name("function")
        method = None
        if callee and callee.type == "attribute":
            method = callee.child_by_field_name("attribute")
        target = self.part(callee, "object") if callee and method else self.visit(callee)
        arguments, keywords = self._arguments(node.child_by_field_name("arguments"))
        name = self.name(method or callee)[:80]
        start = node
        if method and "\n" in self.written(callee):  # in a chain over several lines, each call has its own
            start = method
        call = Call(self, self.at(start, node, name), name, None, arguments, keywords)
        if target.names:
            full_name = f"{target.names[0]}.{name}" if method else target.names[0]
            if full_name in _REFLECTION:
                return self._reflect(full_name, call)
        if method:
            return self.call_method(target, call, node)
        return self.call(target, call)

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
                keywords.update({ANY_KEY: Value(labels=others.labels), **(others.fields or {})})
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
        if local:
            return local
        if optional:
            return NOTHING
        self.flow.power("unresolved", "" if UNKNOWN in name else f"import {name}", at)
        return Value(names=(name,))

    def _package(self, name: str, at: Word) -> tuple[Value, Value]:
        """Loads `a`, `a.b` and `a.b.c`. Returns the first and the last."""
        leading_dots = len(name) - len(name.lstrip("."))
        ends = [dot.start() for dot in re.finditer(r"\.", name) if dot.start() > leading_dots]
        last = self._load(name, at)
        first = last
        for end in reversed(ends[:8]):
            package_name = name[:end]
            package = self._load(package_name, at, optional=True)
            if last.fields is None:  # it is no local file
                first = self.known(package_name, at)
            else:
                child_name = name[end + 1 :].partition(".")[0]
                first = Value(fields={**(package.fields or {}), child_name: first})
        return first, last

    def import_statement(self, node: "Node") -> None:
        for child in node.children_by_field_name("name"):
            alias = child.child_by_field_name("alias")
            name = self.name(child.child_by_field_name("name") or child).replace(" ", "")
            package, module = self._package(name, self.at(child))
            if alias:
                self.bind(self.scope, self.name(alias), module, child)
                continue
            package_name = name.partition(".")[0]
            if package.fields:  # `import a.c` keeps what `import a.b` gave
                package = either((self.scope.variables.get(package_name, NOTHING), package))
            self.bind(self.scope, package_name, package, child)

    def import_from_statement(self, node: "Node") -> None:
        package = self.name(node.child_by_field_name("module_name")).replace(" ", "")
        _, module = self._package(package, self.at(node))
        children = node.children_by_field_name("name")
        for child in children:
            name = self.name(child.child_by_field_name("name") or child)
            submodule = NOTHING
            if not is_standard(package) and name not in (module.fields or {}):
                submodule = self._load(f"{package.removesuffix('.')}.{name}", self.at(child), optional=True)
            value = self.member(module, name, child) if submodule is NOTHING else submodule
            self.bind(self.scope, self.name(child.child_by_field_name("alias")) or name, value, child)
        if not children:  # from a import *
            self.starred += (package,)
            self.scope.variables.update(module.fields or {})

    handlers = table(
        {
            "module block expression_statement else_clause try_statement with_statement": Walker.statements,
            "comment pass_statement future_import_statement float true false": Walker.skip,
            "none": Walker.nothing,
            "integer unary_operator": number,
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
            "augmented_assignment": Walker.augmented_assignment,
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
