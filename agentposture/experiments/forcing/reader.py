"""What the readers of all languages share: walking a syntax tree, and making points and steps from it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from tree_sitter import Node

from agentposture.code.languages import Language
from agentposture.experiments.forcing.outline import Edit, Outline, Point, Step
from agentposture.experiments.forcing.source import Source
from agentposture.shell import trees

# The layers of edits, from the outermost.
PRELUDE, BLOCK, STATEMENT, MARK, FORCE, INNER, TOKEN = range(7)
ARGUMENTS, OTHER = "<arguments>", "<other>"  # among the names that a value depends on
_LONGEST_QUOTE = 90


class Scope(NamedTuple):
    """Where a node stands."""

    owner: Point  # the innermost point that holds it
    depth: int = 0
    varying: frozenset[str] = frozenset()  # loop variables and parameters
    handled: bool = False  # it is in the body of a `try`


class Reader(ABC):
    """`on_NAME` reads a node of the type NAME. Any other node only has its children read."""

    string_types: tuple[str, ...]  # of literal text
    function_types: tuple[str, ...]
    loop_types: tuple[str, ...]

    def __init__(self, outline: Outline, language: Language, source: Source, numbers: Iterator[int]) -> None:
        self.outline, self.source, self.numbers = outline, source, numbers
        # One character for each byte keeps the offsets. A byte order mark is no part of the first statement.
        self.root = trees.parsed(language, self.as_parsed(source.code.decode("latin-1").replace("ï»¿", "\n\n\n")))

    def read(self, parent: Point | None = None, entry: Step | None = None, name: str = "") -> None:
        statements = [node for node in self.root.named_children if self.runs(node)]
        loaded = self._point(parent=parent, entry=entry, name=name)
        if statements:
            self.count(self.edit(statements[0], PRELUDE, self.prelude(loaded))._replace(end=self.root.end_byte))
        self.block(self.root.named_children, Scope(loaded))

    @abstractmethod
    def prelude(self, loaded: Point) -> str: ...

    @abstractmethod
    def runs(self, node: Node) -> bool:
        """False for what stands among statements and does nothing, such as a comment."""

    @abstractmethod
    def statement(self, node: Node, scope: Scope) -> None:
        """Marks it as `scope.owner`, and gives that its `shield` and its `skip`."""

    @abstractmethod
    def marked(self, node: Node, point: Point) -> Edit:
        """For a part of a statement."""

    @abstractmethod
    def turned(self, condition: Node, wanted: bool, once: bool) -> Edit: ...

    @abstractmethod
    def inputs(self, node: Node) -> set[str]:
        """The variables that a value is made from, with ARGUMENTS and OTHER."""

    @abstractmethod
    def assignments(self) -> Iterator[tuple[str, set[str]]]:
        """Each variable that is given a value anywhere, with the inputs of that value."""

    def as_parsed(self, code: str) -> str:
        """With a filler of the same length for what the grammar would stumble over."""
        return code

    def idle(self, node: Node, scope: Scope) -> None:
        """For a statement that does not run."""
        return

    def visit(self, node: Node | None, scope: Scope) -> None:
        if node is None or node.type == "comment":
            return
        if read := getattr(self, f"on_{node.type}", None):
            read(node, scope)
        else:
            self.children(node, scope)

    def children(self, node: Node, scope: Scope, but: Iterable[Node | None] = ()) -> None:
        if node.type in self.string_types:
            self.outline.strings.append(self.literal(node))
        if not node.named_child_count:
            self.own(node, scope)
        left_out = list(but)
        for child in node.named_children:
            if child not in left_out:
                self.visit(child, scope)

    def own(self, leaf: Node, scope: Scope) -> None:
        last = max(leaf.end_byte - 1, leaf.start_byte)
        scope.owner.lines.update(range(self.source.line(leaf.start_byte), self.source.line(last) + 1))
        scope.owner.words.update(re.findall(r"\w[\w-]*", self.text(leaf)))

    def block(self, nodes: Iterable[Node], scope: Scope, entry: Step | None = None, name: str = "") -> Point | None:
        """Reads statements that run one after the other, and returns the last."""
        previous = None
        for node in nodes:
            if not self.runs(node):
                self.idle(node, scope)
                continue
            point = self._point(parent=scope.owner, previous=previous)
            if previous is None:
                point.entry, point.name = entry, name
            point.lines.add(self.source.line(node.start_byte))
            inner = scope._replace(owner=point)
            if node.is_error:  # it gets no mark, and so never counts as run
                self.own(node, inner)
                continue
            self.statement(node, inner)
            if point.shield:
                point.shield.filters = bool(scope.varying)
            self.visit(node, inner)
            previous = point
        scope.owner.branches = True
        return previous

    def part(self, node: Node, scope: Scope, entry: Step | None, name: str = "") -> Scope:
        """Reads an expression or a command that its statement runs only sometimes."""
        point = self._point(parent=scope.owner, entry=entry, name=name)
        self.count(self.marked(node, point))
        inner = scope._replace(owner=point)
        self.visit(node, inner)
        return inner

    def entering(self, scope: Scope, quoted: Node, true: Node | None, false: Sequence[Node] = ()) -> Step:
        """The step that makes one condition hold, and those before it fail."""
        edits = [self.turned(condition, False, self.varies(condition, scope)) for condition in false]
        if true:
            edits.append(self.turned(true, True, self.varies(true, scope)))
        deciding = [true] if true else list(false)
        step = self.step("enter", quoted, edits, deciding)
        step.claim = self.claim(true) if true else None
        if not true:
            step.quote = f"not ({self.quote(false[-1])})"
        return step

    def step(
        self,
        kind: Literal["enter", "shield", "skip", "call"],
        quoted: Node,
        edits: list[Edit],
        deciding: Sequence[Node] = (),
    ) -> Step:
        in_file = [self.source.in_file(edit) for edit in edits]
        step = Step(kind, self.outline.path, self.source.line(quoted.start_byte), self.quote(quoted), in_file)
        step.fixed = bool(deciding) and all(map(self.is_fixed, deciding))
        literals = (node for condition in deciding for node in within(condition) if node.type in self.string_types)
        step.strings = tuple(self.literal(node) for node in literals)
        return step

    def varies(self, condition: Node, scope: Scope) -> bool:
        """A filter is forced for one item only. For all, it would let out what the script takes care to keep."""
        return not scope.varying.isdisjoint(self.inputs(condition))

    def claim(self, condition: Node) -> tuple[str, str] | None:
        """`mode` and `fast`, for `mode == "fast"` or `[ mode = fast ]`."""
        equality = re.fullmatch(r"""[\[( ]*(\S+) ={1,3} (["']?[\w.-]+["']?)[\]) ]*""", self.text(condition))
        return (equality[1], equality[2].strip("\"'")) if equality else None

    def is_fixed(self, value: Node) -> bool:
        """Whether it is made of the command's arguments and of constants only."""
        seen, waiting = set(), self.inputs(value)
        while waiting:
            name = waiting.pop()
            seen.add(name)
            if name != ARGUMENTS:
                waiting |= self._made_from.get(name, {OTHER}) - seen
        return ARGUMENTS in seen and OTHER not in seen

    @cached_property
    def _made_from(self) -> dict[str, set[str]]:
        inputs: dict[str, set[str]] = {}
        for name, made_from in self.assignments():
            inputs.setdefault(name, set()).update(made_from)
        return inputs

    def jumps(self, statement: Node, leaves_function: str, leaves_loop: Sequence[str]) -> Iterator[Node]:
        """Those in it, of these types, that lead out of it."""
        waiting = [(statement, False)]
        while waiting:
            node, in_loop = waiting.pop()
            kind = self.jump_kind(node)
            if kind == leaves_function or (kind in leaves_loop and not in_loop):
                yield node
            elif node.type not in self.function_types:
                waiting += ((child, in_loop or node.type in self.loop_types) for child in node.named_children)

    def jump_kind(self, node: Node) -> str:
        return node.type

    def count(self, edit: Edit) -> None:
        self.outline.edits.append(self.source.in_file(edit))

    def edit(self, node: Node, layer: int, before: str, after: str = "") -> Edit:
        return Edit(node.start_byte, node.end_byte, layer, before, after)

    def replacing(self, node: Node, text: str) -> Edit:
        return Edit(node.start_byte, node.end_byte, TOKEN, text, replaces=True)

    def text(self, node: Node | None) -> str:
        return self.source.code[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def literal(self, node: Node) -> str:
        return self.text(node)

    def quote(self, node: Node) -> str:
        start = self.source.code[node.start_byte : min(node.end_byte, node.start_byte + 4 * _LONGEST_QUOTE)]
        lines = start.decode(errors="replace").strip().splitlines() or [""]
        # A condition is quoted whole, and a statement by its first line.
        is_header = lines[0].rstrip().endswith((":", "{", "then", "do", " in"))
        text = " ".join((lines[0] if is_header else " ".join(lines)).split())
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"

    def _point(
        self, parent: Point | None, previous: Point | None = None, entry: Step | None = None, name: str = ""
    ) -> Point:
        point = Point(next(self.numbers), self.outline.path, parent, previous, entry=entry, name=name)
        if previous:
            previous.following = point
        self.outline.points.append(point)
        return point


def within(node: Node, stop_at: Sequence[str] = ()) -> Iterator[Node]:
    """It and all below it, in order, but not what is inside a node of these types."""
    waiting = [node]
    while waiting:
        current = waiting.pop()
        yield current
        if current.type not in stop_at:
            waiting += reversed(current.named_children)


def holds(node: Node, types: Sequence[str], stop_at: Sequence[str] = ()) -> bool:
    return any(inner.type in types for inner in within(node, stop_at))


def field(node: Node, name: str) -> Node:
    """A child that the grammar requires. In a tree with errors it can be missing all the same."""
    child = node.child_by_field_name(name)
    if child is None:
        raise SyntaxError(f"a {node.type} has no {name}")
    return child
