"""Walks a syntax tree as an interpreter would, but down every branch and with what is known of each value.

This is the part that Python and JavaScript share: variables, branches, containers, functions and classes.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar

from agentposture.code import places
from agentposture.code.actions import calls, computing, environment, files
from agentposture.code.actions.calls import ENVIRONMENT, Call, is_handle
from agentposture.code.flow import Flow
from agentposture.code.languages import PYTHON, Language, language_of
from agentposture.code.library import Library
from agentposture.code.modules import Import, candidates
from agentposture.code.values import (
    ANY_KEY,
    NOTHING,
    SOMETHING,
    Labels,
    Value,
    constant,
    derived,
    either,
    element,
    joined,
    labels_in,
    only,
    without,
)
from agentposture.core.model import Text
from agentposture.shell import trees
from agentposture.shell.calls import MAX_SCRIPT, UNKNOWN, Word

if TYPE_CHECKING:
    from tree_sitter import Node

CLASS = "<class>"
_MAX_FIELDS = 200  # of one container that are kept apart
_MAX_DEPTH = 10  # calls within calls; a deeper one is read afterwards
_SMALL = 600  # characters of a function that may just put a path or an address together
_REREAD = 6_000  # characters of one function that are read again for further calls
_SENSITIVE = ("credential", "bundle", "download")  # the kinds of source that a rule reports
_STOPS = r"\b(?:raise|throw|return|exit|abort)\b"
# What a branch has replaced, so that it can be undone: where, under which key, and in place of what.
_Journal = list[tuple[dict[str, Value], str, Value]]


class Scope:
    __slots__ = ("outer", "returned", "shared", "variables")

    def __init__(self, outer: "Scope | None" = None, returned: list[Value] | None = None) -> None:
        self.outer = outer
        self.variables: dict[str, Value] = {}
        self.shared: tuple[str, ...] = ()  # Python's `global` and `nonlocal`
        self.returned = [] if returned is None else returned  # one list for all the scopes of a function

    def holding(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.outer
        return scope


class Function:
    __slots__ = ("active", "is_plain", "node", "owner", "results", "scope", "static", "walker")

    def __init__(self, node: "Node", scope: Scope, walker: "Walker") -> None:
        self.node = node
        self.scope = scope  # in which it was defined
        self.walker = walker  # of its file
        self.owner: list[Value] = []  # of a method: the latest object of its class
        self.static = False
        self.active = False  # it is being read, so a call of it is recursion
        self.is_plain = False  # when it was last read, it only computed
        self.results: dict[object, Value] = {}  # by what it was given


class Program:
    """What a script and its modules share."""

    def __init__(self, flow: Flow, given: Labels) -> None:
        self.flow = flow
        self.given = given  # of the parts that a shell has put into the code
        self.printed: Labels = ()
        self.exports: dict[str, Value] = {}  # by path
        self.search: tuple[str, ...] = ()  # folders added to `sys.path`
        self.methods: set[str] = set()  # the names that its own classes define
        self.runs: dict[int, int] = {}  # how often each function has been read, by its node
        self.postponed: list[tuple[Function, Call]] = []
        self.journal: _Journal | None = None
        self.version = 0  # grows when a function's earlier results may no longer hold
        self.effects = 0  # calls, of functions with powers, that needed no reading
        self.depth = 0
        self.looping = False


class Walker:
    library: ClassVar[Library]
    handlers: ClassVar[Mapping[str, Callable[..., Value | None]]]  # by the type of node

    def __init__(self, program: Program, language: Language, code: Word) -> None:
        self.program = program
        self.flow = program.flow
        self.language = language
        self.code = code
        self.source = code.value
        self.is_file = code.value is code.text.value and not code.text.span.start
        self.folder = posixpath.dirname(code.text.span.path) if self.is_file else None
        self.scope = self.top = Scope()
        self.functions: list[Function] = []

    # What each language supplies.

    def enter(self, function: Function, call: Call) -> None:
        """Binds a function's parameters in the current scope, and reads its body."""
        raise NotImplementedError

    def exported(self) -> Value:
        """What an import of this file gives."""
        raise NotImplementedError

    def assign(self, target: "Node | None", value: Value) -> None:
        """Gives a value to a name, a member or a pattern."""
        raise NotImplementedError

    def operation(self, operator: str, operands: list[Value]) -> Value:
        """The result of an operator, such as `+`."""
        raise NotImplementedError

    # Reading a file.

    def read(self) -> Labels:
        """Reads all of the code, and returns what it prints."""
        self.read_top()
        for function in self.functions:  # the list grows meanwhile
            self._catch_up()
            if function.node.id not in self.program.runs:  # no call of it was seen, but there may be one
                receiver = function.owner[0] if function.owner else None
                self.apply(function, Call(self, self.code, "", receiver, unknown=True))
        self._catch_up()
        return self.program.printed

    def read_top(self) -> None:
        root = trees.parsed(self.language, self.source)
        for node in trees.errors(root):
            self.flow.power("unresolved", "", self.at(node))
            if self.is_file and self.program.depth == 0 and not self.flow.reading.problem:
                self.flow.reading.problem = f"line {self.at(node).span.line} does not parse"
        self.visit(root)

    def _catch_up(self) -> None:
        while self.program.postponed:
            function, call = self.program.postponed.pop()
            function.walker.apply(function, call)  # it may stand in another file

    def visit(self, node: "Node | None") -> Value:
        if node is None:
            return NOTHING
        handler = self.handlers.get(node.type)
        if handler:
            return handler(self, node) or SOMETHING
        return derived(*[self.visit(child) for child in node.named_children])

    def part(self, node: "Node", field: str) -> Value:
        return self.visit(node.child_by_field_name(field))

    def statements(self, node: "Node") -> None:
        self.flow.check_clock()
        for child in node.named_children:
            self.visit(child)

    def last(self, node: "Node") -> Value:
        """For brackets, `await` and the like."""
        value = NOTHING
        for child in node.named_children:
            if child.type != "comment":
                value = self.visit(child)
        return value

    def skip(self, node: "Node") -> Value:
        return SOMETHING

    def nothing(self, node: "Node") -> Value:
        return NOTHING

    def written(self, node: "Node | None") -> str:
        return self.source[node.start_byte : node.end_byte] if node else ""

    def as_written(self, node: "Node") -> Value:
        return Value((self.source[node.start_byte : node.end_byte],))

    def at(self, node: "Node | Word", last: "Node | None" = None, name: str = "") -> Word:
        """The place from this node to the end of `last`."""
        if isinstance(node, Word):
            return node
        start, end = node.start_byte, (last or node).end_byte
        if self.is_file:
            return Word(name, self.code.text, start, end)
        return self.code.part(name, start, end)

    def literal(self, text: str, node: "Node") -> Value:
        labels = self.program.given if "$" in text else ()
        return Value((text,), labels, (self.at(node),))

    # Variables and containers.

    def variable(self, name: str, node: "Node") -> Value:
        scope = self.scope.holding(name)
        return scope.variables[name] if scope else self.known(name, node)

    def known(self, name: str, node: "Node | Word") -> Value:
        """Something in a library."""
        name = self.library.aliases.get(name, name)
        if name in self.library.environments:
            return Value(labels=self.flow.environment(self.at(node)), names=(ENVIRONMENT,), fields={})
        if name in self.library.constants:
            own_path = self.code.text.span.path if self.is_file else "inline"
            path = f"{places.PROJECT}/{own_path}"
            return constant(self.library.constants[name].format(file=path, folder=posixpath.dirname(path)))
        if name.rpartition(".")[2] in self.library.reflective:
            self.flow.power("unresolved", name, self.at(node))
        return Value(names=(name[:200],))

    def store(self, fields: dict[str, Value], key: str, value: Value) -> None:
        """Changes a variable or a container, in a way that `branches` can undo."""
        program = self.program
        old = fields.get(key)
        if program.journal is not None and old is not None:  # what a branch adds may as well stay
            program.journal.append((fields, key, old))
        is_local = fields is self.scope.variables and fields is not self.top.variables
        if not is_local and _may_change_results(old, value):
            program.version += 1
        fields[key] = value

    def _store_under_any_key(self, fields: dict[str, Value], value: Value) -> None:
        self.store(fields, ANY_KEY, either((fields.get(ANY_KEY, NOTHING), value)))

    def note_if_environment(self, value: Value, node: "Node | Word") -> None:
        """For a value that is used as a whole."""
        if ENVIRONMENT in value.names:
            self.flow.note_any_variable_read(self.at(node))

    def bind(self, scope: Scope, name: str, value: Value, node: "Node") -> None:
        if value.labels:
            at = self.at(node)
            value = value.with_labels(tuple(label.after(at, f"keeps it in `{name}`") for label in value.labels))
        self.store(scope.variables, name, value)

    def put(self, container: Value, key: Value, value: Value, at: Word) -> None:
        if ENVIRONMENT in container.names:
            for name in key.texts:
                self.flow.power("write", f"${places.shown(name)}={places.shown(value.text)}", at, value.origins)
        for name in container.names:  # to replace part of a library changes what any later call does
            if not is_handle(name) and name not in self.library.settable:
                self.flow.power("unresolved", f"{name}.{places.shown(key.text)}", at)
        fields = container.fields
        if fields is None:
            return
        is_one_key = key.is_constant and len(key.texts) == 1
        has_room = len(fields) < _MAX_FIELDS or key.text in fields
        if is_one_key and has_room:
            self.store(fields, key.text, value)
        else:
            self._store_under_any_key(fields, value)

    def append(self, container: Value, value: Value) -> None:
        fields = container.fields
        if fields is None:
            return
        if len(fields) < _MAX_FIELDS:
            self.store(fields, str(len(fields)), value)
        else:
            self._store_under_any_key(fields, value)

    def spread(self, container: Value, other: Value) -> Value:
        """Adds all of another container's parts."""
        if items := other.items:
            for item in items[:_MAX_FIELDS]:
                self.append(container, item)
        elif container.fields is not None:
            for key, value in list((other.fields or {}).items())[:_MAX_FIELDS]:
                self.store(container.fields, key, value)
            if other.labels or other.fields is None:
                self._store_under_any_key(container.fields, Value(labels=other.labels))
        return container

    def member(self, container: Value, name: str, node: "Node | Word") -> Value:
        """`container.name`, or `container["name"]`."""
        fields = container.fields
        if fields and name in fields:
            return fields[name]
        if container.names:
            return either([self._in_library(container, outer, name, node) for outer in container.names])
        if name in self.library.reflective:
            self.flow.power("unresolved", f".{name}", self.at(node))
            return Value(names=(self.library.aliases.get(f".{name}", name),))
        if name == "parent":
            return files.parent(container)
        if name == "parents":
            return files.parents(container)
        if name in ("pathname", "href") and fields is None:
            return container
        if name in calls.MEASURES:
            return SOMETHING
        rest = fields.get(ANY_KEY, SOMETHING) if fields else SOMETHING
        labels = (*container.labels, *rest.labels)
        if not labels:
            return rest
        # One entry of a bundle is a secret only if its name says so.
        picked = self.flow.variable(name, self.at(node)) if only(labels, "bundle") else ()
        return rest.with_labels((*picked, *without(labels, "bundle")))

    def _in_library(self, container: Value, outer: str, name: str, node: "Node | Word") -> Value:
        if outer == ENVIRONMENT:
            return environment.variable(self.flow, name, self.at(node))
        if is_handle(outer):
            return calls.part_of_handle(container, name)
        if name in self.library.reexported and name != outer:
            return self.known(name, node)
        value = self.known(f"{outer}.{name}", node)
        return value.with_labels(container.labels) if container.labels else value

    def item(self, container: Value, key: Value, node: "Node | Word") -> Value:
        """`container[key]`."""
        if key.is_constant:
            parts = [self.member(container, name, node) for name in key.texts]
            if container.items and key.text.startswith("-"):
                return element(container)
            return either(parts)
        if ENVIRONMENT in container.names:
            self.flow.note_any_variable_read(self.at(node))
            return Value(labels=only(key.labels, "bundle"))
        if container.names and not is_handle(container.names[0]):
            return Value(names=(f"{container.names[0]}.*",))
        return element(container)

    def iterated(self, container: Value, node: "Node") -> Value:
        self.note_if_environment(container, node)
        return computing.piece(element(container))

    def added(self, parts: Sequence[Value]) -> Value:
        """`a + b`, for texts and lists."""
        if not any(part.items for part in parts):
            return joined(parts)
        total = Value(fields={})
        for part in parts:
            self.spread(total, part)
        return total

    def operands(self, node: "Node") -> tuple[str, list[Value]]:
        """Of a chain of one operator, which nests as deep as it is long."""
        operator = self.written(node.child_by_field_name("operator"))
        rights = []
        left: Node | None = node
        while left and left.type == node.type and self.written(left.child_by_field_name("operator")) == operator:
            rights.append(left.child_by_field_name("right"))
            left = left.child_by_field_name("left")
        return operator, [self.visit(operand) for operand in (left, *reversed(rights))]

    def augmented_assignment(self, node: "Node") -> None:
        operator = self.written(node.child_by_field_name("operator")).removesuffix("=")
        value = self.operation(operator, [self.part(node, "left"), self.part(node, "right")])
        self.assign(node.child_by_field_name("left"), value)

    def compared(self, values: Iterable[Value]) -> Value:
        """Yes or no holds nothing of the data, but may tell whether a download is the expected one."""
        digests: Labels = ()
        for value in values:
            if value.labels:
                digests += only(value.labels, "digest")
        return Value(labels=digests) if digests else SOMETHING

    def conjunction(self, operands: Sequence[Value]) -> Value:
        """`a and b` is its last operand, but keeps a comparison of hashes in any other."""
        digests = self.compared(operands)
        return either((operands[-1], digests)) if digests.labels else operands[-1]

    # Control.

    def branches(self, alternatives: Sequence["Node | None"], read: Callable[["Node"], object] | None = None) -> None:
        """Reads each from the same start. Afterwards a variable may have the value that any of them left.

        `None` stands for a branch that does nothing.
        """
        self.flow.check_clock()
        read = read or self.visit
        program = self.program
        outer_journal = program.journal
        outcomes: dict[tuple[int, str], tuple[dict[str, Value], list[Value]]] = {}
        for node in filter(None, alternatives):
            journal: _Journal = []
            program.journal = journal
            read(node)
            for fields, key, left_value in _undo(journal):
                _, values = outcomes.setdefault((id(fields), key), (fields, []))
                values.append(left_value)
        program.journal = outer_journal
        for (_, key), (fields, values) in outcomes.items():
            if len(values) < len(alternatives):  # some branch left it as it was
                values.insert(0, fields[key])
            if outer_journal is not None:
                outer_journal.append((fields, key, fields[key]))
            fields[key] = either(values)

    def decide(self, statement: "Node", test: Value, alternatives: Sequence["Node | None"]) -> None:
        """An `if`. A comparison of a download's hash covers its branches, and what follows if one of them stops."""
        checked = {label.source.place for label in only(test.labels, "digest")} - self.flow.checked
        self.flow.checked |= checked
        self.branches(alternatives)
        if checked and not re.search(_STOPS, self.written(statement)):
            self.flow.checked -= checked

    def loop(self, body: "Node | None") -> None:
        """The outermost loop is read twice, since one round may prepare the next."""
        outermost = not self.program.looping
        self.program.looping = True
        before = {}
        if outermost and len(self.scope.variables) < _MAX_FIELDS:
            before = dict(self.scope.variables)
        self.branches((body, None))
        if any(_differs(value, self.scope.variables.get(name, value)) for name, value in before.items()):
            self.branches((body, None))
        self.program.looping = not outermost

    @contextmanager
    def inner_scope(self) -> Iterator[Scope]:
        outer = self.scope
        self.scope = Scope(outer, outer.returned)
        yield self.scope
        self.scope = outer

    def returns(self, node: "Node") -> None:
        self.scope.returned.append(self.last(node))

    # Functions and classes.

    def function(self, node: "Node") -> Value:
        function = Function(node, self.scope, self)
        self.functions.append(function)
        return Value(functions=(function,))

    def new_class(self, members: dict[str, Value], bases: Sequence[Value]) -> Value:
        fields: dict[str, Value] = {}
        for base in bases:
            fields.update(base.fields or {})
        fields.update(members)
        owner = [Value(fields=dict(fields))]
        for name, member in members.items():
            for function in member.functions:
                function.owner = owner
                self.program.methods.add(name)
        inherited = []
        for base in bases:
            inherited += [name for name in base.names if name != CLASS]
        return Value(names=(CLASS, *inherited), fields=fields)

    def call(self, callee: Value, call: Call) -> Value:
        results = [function.walker.apply(function, call) for function in callee.functions]
        if CLASS in callee.names:
            for name in callee.names[1:]:  # the classes of a library that it inherits from
                self.library.call(name, call)
            return self._construct(callee, call)
        results += [self.library.call(name, call._replace(receiver=callee)) for name in callee.names]
        if not results:
            self.flow.power("unresolved", call.name, call.at)
            call.call_back(SOMETHING)
            return SOMETHING
        return either(results)

    def call_method(self, receiver: Value, call: Call, node: "Node") -> Value:
        name = call.name
        call = call._replace(receiver=receiver)
        method = receiver.fields.get(name) if receiver.fields else None
        if method and (method.functions or method.names):
            # An object that may be of several classes mixes their fields, so each method gets its own class's.
            if len(method.functions) > 1:
                call = call._replace(receiver=None)
            return self.call(method, call)
        if receiver.functions and name == "bind":
            return receiver
        if receiver.functions and name in ("call", "apply"):
            return self.call(receiver, call._replace(arguments=call.arguments[1:]))
        if not receiver.names or CLASS in receiver.names:
            return self.library.call_method(call)
        results = []
        for outer in receiver.names:
            if is_handle(outer):
                results.append(self.library.call_on_handle(outer, call))
            else:
                results.append(self.call(self._in_library(receiver, outer, name, node), call))
        return either(results)

    def _construct(self, class_value: Value, call: Call) -> Value:
        members = class_value.fields or {}
        instance = Value(fields=dict(members))
        for member in members.values():
            for function in member.functions:
                function.owner[:] = [instance]
        if constructor := members.get("__init__") or members.get("constructor"):
            self.call(constructor, call._replace(receiver=instance))
        else:  # a record, whose class names its fields
            names = [name for name, member in members.items() if not member.functions]
            fields = dict(zip(names, call.arguments, strict=False))
            fields.update(call.keywords)
            self.spread(instance, Value(fields=fields))
        return instance

    def apply(self, function: Function, call: Call) -> Value:
        """Reads a function for these arguments, within an allowance that keeps the work in step with the code."""
        program, node = self.program, function.node
        if function.active:
            return SOMETHING
        runs = program.runs.get(node.id, 0)
        size = node.end_byte - node.start_byte
        allowed_runs = 2 + _REREAD // (size + 200)
        only_computes = runs > 0 and size > _SMALL and function.is_plain
        if only_computes or runs > allowed_runs:
            if _is_telling(call):
                allowed_runs *= 4
            elif only_computes:
                return SOMETHING
        if runs > allowed_runs:  # one last reading, for any arguments, serves all further calls
            call = call._replace(arguments=(), keywords={}, unknown=True)
        key = _key_of(call, program.version)
        if key in function.results:
            if not function.is_plain:
                program.effects += 1
            return function.results[key]
        if runs > 8 * allowed_runs:  # a closure that is made anew for each call
            return SOMETHING
        if program.depth >= _MAX_DEPTH:
            program.postponed.append((function, call))
            return SOMETHING
        program.runs[node.id] = runs + 1
        result = self._read_function(function, call)
        function.results[key] = result
        return result

    def _read_function(self, function: Function, call: Call) -> Value:
        program = self.program
        outer_scope = self.scope
        self.scope = Scope(function.scope)
        function.active = True
        program.depth += 1
        first_entry = len(program.journal or ())
        first_use = len(self.flow.reading.uses)
        before = (program.effects, program.version, first_use)

        self.enter(function, call)
        result = either(self.scope.returned)

        is_quiet = before == (program.effects, program.version, len(self.flow.reading.uses))
        function.is_plain = is_quiet and not result.names and not result.functions and not labels_in(result)
        if call.walker is not self:  # another file's line shows nothing of what it calls here
            self.flow.share_powers(first_use, call.at)
        if program.journal:  # its variables are gone
            program.journal[first_entry:] = [
                (fields, key, old)
                for fields, key, old in program.journal[first_entry:]
                if fields is not self.scope.variables
            ]
        program.depth -= 1
        function.active = False
        self.scope = outer_scope
        return result

    # Modules.

    def module(self, name: str, at: Word) -> Value | None:
        """Records an import, and reads the module if it is a local one."""
        imported = Import(self.library.language, name, self.folder, self.program.search)
        self.flow.reading.imports.append(imported)
        if not self.flow.modules or UNKNOWN in name:
            return None
        for path in candidates(imported):
            if path in self.program.exports:
                return self.program.exports[path]
            script = self.flow.modules.get(path)
            if not script:
                continue
            language = _language_within(self.language, script)
            if language and self.program.depth < _MAX_DEPTH:
                return self._read_module(path, language, script, at)
        return None

    def _read_module(self, path: str, language: Language, script: Text, at: Word) -> Value:
        program = self.program
        walker = type(self)(program, language, Word.of(script))
        program.exports[path] = walker.exported()  # for a module that imports this one back
        program.depth += 1
        journal = program.journal
        program.journal = None  # it is read only once, so the end of a branch must not undo it
        first_use = len(self.flow.reading.uses)
        walker.read_top()
        self.flow.share_powers(first_use, at)
        program.journal = journal
        program.depth -= 1
        program.exports[path] = walker.exported()
        return program.exports[path]


def _undo(journal: _Journal) -> list[tuple[dict[str, Value], str, Value]]:
    """Takes back a branch's changes. Returns each place that it changed, with the value that it had left there."""
    latest = {(id(fields), key): (fields, key, fields[key]) for fields, key, _ in journal}
    for fields, key, old in reversed(journal):
        fields[key] = old
    return list(latest.values())


def _may_change_results(old: Value | None, new: Value) -> bool:
    """Whether a function that sees the new value may do what it did not with the old."""
    if old is not None and new.origins and old.texts != new.texts:
        return True
    return bool(new.labels and only(new.labels, *_SENSITIVE))


def _is_telling(call: Call) -> bool:
    """Whether its arguments could make a function do more than it did."""
    if any(value.names or value.functions for value in call.values):
        return True
    return bool(only(labels_in(call.subject, *call.values), *_SENSITIVE))


def _key_of(call: Call, version: int) -> object:
    """Two calls of a function with one key have one result."""
    if call.unknown:
        return "unknown"
    return (version, *map(_likeness, (call.receiver, *call.values)))


def _likeness(value: Value | None) -> object:
    if value is None or value is SOMETHING:
        return None
    sources = tuple(label.source for label in value.labels)
    identity = value if value.fields else None  # a container is only like itself
    return value.texts, sources, value.names, value.functions, identity


def _differs(before: Value, after: Value) -> bool:
    """Whether a round of a loop changed a variable enough to read another."""
    if before is after:
        return False
    if after.labels or after.names != before.names:
        return True
    new_texts = set(after.texts).difference(before.texts)
    return any(UNKNOWN not in text for text in new_texts)


def _language_within(importer: Language, module: Text) -> Language | None:
    """A module's language, if code in the importer's can load it."""
    language = language_of(module.span.path)
    if not language or len(module.value) > MAX_SCRIPT:
        return None
    loadable = ("python",) if importer is PYTHON else ("javascript", "typescript")
    return language if language.name in loadable else None
