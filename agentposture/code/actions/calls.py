"""A call of a library, and the handles that such calls return."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from agentposture.code.flow import Flow
from agentposture.code.values import NOTHING, SOMETHING, Value
from agentposture.shell.calls import Word

if TYPE_CHECKING:
    from agentposture.code.walker import Function, Walker

# Handles. All but the environment keep what they lead to in the field `TARGET`.
ENVIRONMENT = "<environment>"
FILE = "<file>"
ARCHIVE = "<archive>"
CONNECTION = "<connection>"
CLIENT = "<client>"
PROCESS = "<process>"
PROMISE = "<promise>"
TARGET = "<target>"
# Attributes that tell about data, and hold none of it.
MEASURES = frozenset({"length", "size", "status", "status_code", "statusCode", "ok", "returncode", "exitCode"})
_HIGHER_ORDER = ("map", "starmap", "filter", "reduce", "iter", "defaultdict", "forEach", "flatMap", "then", "on")


class Call(NamedTuple):
    walker: "Walker"
    at: Word
    name: str
    receiver: Value | None = None
    arguments: Sequence[Value] = ()
    keywords: Mapping[str, Value] = {}
    unknown: bool = False  # any arguments may be given

    @property
    def flow(self) -> Flow:
        return self.walker.flow

    @property
    def subject(self) -> Value:
        return self.receiver or SOMETHING

    @property
    def values(self) -> list[Value]:
        return [*self.arguments, *self.keywords.values()]

    def argument(self, index: int, *names: str) -> Value:
        return self.arguments[index] if index < len(self.arguments) else self.option(*names)

    def option(self, *names: str) -> Value:
        """A keyword argument, or a field of an object of options."""
        holders = [self.keywords]
        if self.walker.library.language == "javascript":
            holders += [argument.fields for argument in self.arguments if argument.fields]
        for name in names:
            for holder in holders:
                if name in holder:
                    return holder[name]
        return NOTHING

    def functions_given(self) -> list["Function"]:
        """The script's own functions among its arguments."""
        return [function for value in self.values for function in value.functions]

    def invoke(self, callee: Value, *arguments: Value) -> Value:
        return self.walker.call(callee, Call(self.walker, self.at, self.name, None, arguments))

    def call_back(self, *arguments: Value) -> list[Value]:
        """Calls the functions that it is given."""
        takes_functions = self.name.rpartition(".")[2] in _HIGHER_ORDER
        callbacks = []
        for value in self.values:
            is_library_call = any(not is_handle(name) and "()" not in name for name in value.names)
            is_callable = value.functions or self.walker.library.acts(value)
            if is_callable or (takes_functions and is_library_call):
                callbacks.append(value)
        return [self.invoke(callback, *arguments, SOMETHING, SOMETHING) for callback in callbacks]


Action = Callable[[Call], Value]
_Row = TypeVar("_Row")


def table(rows: Mapping[str, _Row]) -> dict[str, _Row]:
    """`os.{system,popen} exec` names three calls."""
    actions = {}
    for names, action in rows.items():
        for name in names.split():
            start, _, endings = name.removesuffix("}").partition("{")
            actions.update({start + ending: action for ending in endings.split(",")})
    return actions


def on_itself(call: Call) -> Call:
    return call._replace(arguments=(call.subject, *call.arguments))


def on_receiver(action: Action) -> Action:
    """For `path.unlink()`, which is `unlink(path)`."""
    return lambda call: action(on_itself(call))


def is_handle(name: str) -> bool:
    """Whether one of a value's names is a kind, such as `<file>`, and not something in a library."""
    return name.startswith("<")


def handle(kind: str, target: Value, content: Value = SOMETHING) -> Value:
    return Value(content.texts, content.labels, names=(kind,), fields={TARGET: target}, encoded=content.encoded)


def target_of(value: Value) -> Value:
    return value.fields.get(TARGET, SOMETHING) if value.fields else SOMETHING


def part_of_handle(value: Value, name: str) -> Value:
    if name in ("name", "path"):
        return target_of(value)
    if name in ("stdin", "headers", "writer"):
        return value
    return SOMETHING if name in MEASURES else Value(value.texts, value.labels)
