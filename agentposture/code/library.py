"""What calls of a library do, in terms of the flow. Each language's table names these actions."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from agentposture.code import commands, places
from agentposture.code.flow import Flow
from agentposture.code.values import (
    ANY_KEY,
    NOTHING,
    SOMETHING,
    Label,
    Source,
    Value,
    constant,
    derived,
    either,
    element,
    joined,
    labels_in,
    listed,
    only,
    without,
)
from agentposture.shell.calls import ESCAPE, UNKNOWN, Word, unescape

if TYPE_CHECKING:
    from agentposture.code.walker import Walker

# Handles. All but the environment keep what they lead to in the field `TARGET`.
ENVIRONMENT, FILE, ARCHIVE = "<environment>", "<file>", "<archive>"
CONNECTION, CLIENT, PROCESS, PROMISE = "<connection>", "<client>", "<process>", "<promise>"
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

    def invoke(self, callee: Value, *arguments: Value) -> Value:
        return self.walker.call(callee, Call(self.walker, self.at, self.name, None, arguments))

    def call_back(self, *arguments: Value) -> list[Value]:
        """Calls the functions that it is given."""
        takes_functions = self.name.rpartition(".")[2] in _HIGHER_ORDER
        callbacks = []
        for value in self.values:
            is_library_call = any(not name.startswith("<") and "()" not in name for name in value.names)
            if value.functions or self.walker.library.acts(value) or (takes_functions and is_library_call):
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


@dataclass(frozen=True)
class Library:
    language: str
    calls: Mapping[str, Action]  # by full name
    methods: Mapping[str, Action]  # of any value, by name
    pure: Collection[str]  # modules and objects of which every other call only computes
    aliases: Mapping[str, str]
    constants: Mapping[str, str]
    environments: Collection[str]
    reflective: Collection[str]  # attributes through which anything can be reached
    reexported: Collection[str]  # modules that others hold as an attribute
    settable: Collection[str]  # objects whose attributes a program may harmlessly set

    def acts(self, value: Value) -> bool:
        return any(name in self.calls for name in value.names)

    def is_pure(self, name: str) -> bool:
        while name and name not in self.pure:
            name = name.rpartition(".")[0]
        return bool(name)

    def call(self, name: str, call: Call) -> Value:
        call = call._replace(name=name, at=call.at._replace(value=name))
        if name == PROMISE:
            call.walker.append(call.subject, call.argument(0))
            return NOTHING
        if name in self.calls:
            return self.calls[name](call)
        outer, _, method = name.rpartition(".")
        if self.is_pure(name):
            return compute(call)
        if outer in self.calls and method in ("call", "apply", "bind"):
            if method == "bind":
                return Value(names=(outer,))
            return self.call(outer, call._replace(arguments=call.arguments[1:]))
        if "()" in outer and method in self.methods and not _addresses(call):  # on what an unknown call returned
            return self.methods[method](call._replace(name=method))
        return unresolved(call)

    def call_method(self, call: Call) -> Value:
        if call.name in self.methods:
            if call.name == "get" and _addresses(call):
                return request(call)
            return self.methods[call.name](call)
        if call.name in call.walker.program.methods:  # one of the script's own, which is read anyway
            call.call_back(SOMETHING)
            return SOMETHING
        return unresolved(call._replace(name=f".{call.name}"))

    def call_on_handle(self, kind: str, call: Call) -> Value:
        action = _ON_HANDLES.get(f"{kind}.{call.name}")
        if action:
            return action(call)
        if kind == ENVIRONMENT:
            call.flow.power("read", "$*", call.at)
        return self.call_method(call)


# Computing.


def compute(call: Call) -> Value:
    """The result may hold whatever went in."""
    values = [call.subject, *call.values]
    if any(ENVIRONMENT in value.names for value in values):
        call.flow.power("read", "$*", call.at)
    data = [value for value in values if not value.functions and (value.labels or value.fields or not value.names)]
    if any(value.functions or value.names for value in call.values):
        data += call.call_back(either(map(element, data)))
    return derived(*data)


def measure(call: Call) -> Value:
    call.call_back(element(call.subject))
    return call.walker.compared((call.subject, *call.values))


def pick(call: Call) -> Value:
    """It takes a part, so what held many secrets now holds one that we cannot name."""
    value = compute(call)
    return Value(labels=without(value.labels, "bundle"), encoded=value.encoded)


def piece(value: Value) -> Value:
    """One line of a `.env` file is not the file. One entry of the environment may be any secret."""
    if not value.labels:
        return value
    kept = (label for label in value.labels if label.source.kind != "bundle" or not label.source.place)
    return value.with_labels(tuple(kept))


def unescaped(text: str) -> str:
    """A string literal's content. The languages differ too little to matter."""
    return re.sub(ESCAPE, unescape, text) if "\\" in text else text


def first(call: Call) -> Value:
    return call.argument(0)


def itself(call: Call) -> Value:
    return call.subject


def as_text(call: Call) -> Value:
    value = call.argument(0)
    return compute(call) if value.fields is not None or value.names else value


def copied(call: Call) -> Value:
    """`dict(a, b=1)`, `list(a)`, `a.copy()` and `Object.assign({}, a)`."""
    copy = Value(fields={})
    sources = call.arguments or ([] if call.subject.names == (call.name,) else [call.subject])
    for source in (*sources, Value(fields=dict(call.keywords))):
        if ENVIRONMENT in source.names:
            call.flow.power("read", "$*", call.at)
        call.walker.spread(copy, source)
    mapped = call.call_back(element(copy))
    return listed(mapped) if mapped and call.name == "Array.from" else copy


def gives(text: str) -> Action:
    return lambda call: constant(text)


def changed_text(change: Callable[[str], str]) -> Action:
    def action(call: Call) -> Value:
        value = call.subject
        return value.with_texts(map(change, value.texts)) if value.is_constant else value.with_texts(value.texts)

    return action


def replace(call: Call) -> Value:
    old, new = call.argument(0), call.argument(1)
    if len(call.arguments) == 1:  # a path's
        return on_receiver(move)(call)
    if old.is_constant and old.text and len(new.texts) == 1 and len(new.text) < 200 and not new.functions:
        result = call.subject.with_texts(text.replace(old.text, new.text) for text in call.subject.texts)
        return result.with_labels(labels_in(call.subject, new))
    return compute(call)


def split(call: Call) -> Value:
    value, separator = call.subject, call.argument(0)
    if len(value.texts) != 1 or not value.is_constant or (call.arguments and not separator.is_constant):
        return piece(compute(call))
    if not call.arguments:
        parts = value.text.split()
    else:
        parts = value.text.split(separator.text) if separator.text else list(value.text)
    return listed(value.with_texts([part]) for part in parts[:400])


def join(call: Call) -> Value:
    """`separator.join(parts)` in Python, and `parts.join(separator)` in JavaScript."""
    separator, parts = call.subject, call.argument(0)
    if call.walker.library.language == "javascript":
        separator, parts = call.argument(0), call.subject
    return joined(parts.items, separator.text) if parts.items else derived(parts)


def reverse(value: Value) -> Value:
    if value.items:
        return listed(reversed(value.items))
    return value.with_texts(text[::-1] for text in value.texts) if value.is_constant else derived(value)


def filled(template: Value, hole: str, values: Sequence[Value], named: Mapping[str, Value]) -> Value:
    """A template whose holes match a pattern with one group: the name or number of the value, if it has one."""
    if len(template.texts) != 1 or not template.origins:
        return derived(template, *values, *named.values())
    by_name = {**{str(index): value for index, value in enumerate(values)}, **named}
    following = iter(values)
    parts = []
    for index, text in enumerate(re.split(hole, template.text)[:200]):
        if index % 2 == 0:
            parts.append(template.with_texts([text]))
        else:
            parts.append(by_name.get(text) or next(following, SOMETHING))
    return joined(parts)


def format_text(call: Call) -> Value:
    return filled(call.subject, r"(?<!\$)\{(\w*+)[^{}]*+\}", call.arguments, call.keywords)


def decoded(value: Value, decode: Callable[[str], bytes] | None) -> Value:
    """With no function, we know only that a constant was unpacked."""
    if not value.is_constant and not value.items:
        return derived(value)
    try:
        texts = tuple(decode(text).decode() for text in value.texts) if decode else (UNKNOWN,)
    except ValueError:
        texts = (UNKNOWN,)
    return Value(texts, value.labels, value.origins, encoded=not value.labels)


def decoder(decode: Callable[[str], bytes] | None) -> Action:
    return lambda call: decoded(call.argument(0), decode)


def base64(text: str) -> bytes:
    from binascii import a2b_base64

    return a2b_base64(text.replace("-", "+").replace("_", "/") + "==")


def _rot13(text: str) -> bytes:
    import codecs

    return codecs.decode(text, "rot13").encode()


from_base64 = decoder(base64)
from_hex = decoder(bytes.fromhex)
unpack = decoder(None)
_BY_CODEC = {"base64": from_base64, "base64url": from_base64, "hex": from_hex, "rot13": decoder(_rot13)}


def from_codes(call: Call) -> Value:
    """`bytes([104, 105])` and `String.fromCharCode(104, 105)`."""
    codes = call.argument(0).items or call.arguments
    if not codes or not all(len(code.texts) == 1 and re.fullmatch(r"\d{1,4}", code.text) for code in codes):
        return as_text(call) if len(codes) == 1 and call.name.startswith("b") else compute(call)
    return Value(("".join(chr(int(code.text)) for code in codes),), encoded=len(codes) > 8)


def with_codec(call: Call) -> Value:
    """`Buffer.from(text, "base64")` and `codecs.decode(text, "hex")`."""
    action = _BY_CODEC.get(call.argument(1, "encoding").text.replace("_", ""))
    return action(call) if action else from_codes(call) if call.argument(0).items else as_text(call)


def to_string(call: Call) -> Value:
    return derived(call.subject) if call.argument(0).text in _BY_CODEC else as_text(on_itself(call))


def digest(call: Call) -> Value:
    """A hash holds no secret. That of a download may be compared."""
    downloads = only(labels_in(call.subject, *call.values), "download", "digest")
    labels = tuple(Label(Source("digest", label.source.place), label.steps) for label in downloads)
    return Value(labels=labels, fields={})


def get(call: Call) -> Value:
    if not call.arguments:
        return element(call.subject)
    return either((call.walker.item(call.subject, call.argument(0), call.at), call.argument(1, "default")))


def entries(call: Call) -> Value:
    container = call.argument(0) if call.arguments else call.subject
    if not container.fields or container.labels or container.names:
        return compute(call)
    pairs = container.fields.items()
    return listed(listed((SOMETHING if key == ANY_KEY else constant(key), value)) for key, value in pairs)


def keys(call: Call) -> Value:
    pairs = entries(call)
    return listed(pair.items[0] for pair in pairs.items) if pairs.items else pairs


def append(call: Call) -> Value:
    for value in call.arguments[1:] if call.name == "insert" else call.arguments:
        call.walker.append(call.subject, value)
    return call.subject


def extend(call: Call) -> Value:
    for other in (*call.arguments, Value(fields=dict(call.keywords))):
        call.walker.spread(call.subject, other)
    return compute(call)


def set_key(call: Call) -> Value:
    call.walker.put(call.subject, call.argument(0), call.argument(1), call.at)
    return call.argument(1)


def map_items(call: Call) -> Value:
    return listed([either(call.call_back(piece(element(call.subject))))])


def filter_items(call: Call) -> Value:
    call.call_back(element(call.subject))
    functions = [function for value in call.values for function in value.functions]
    if picks_others(" ".join(function.walker.written(function.node) for function in functions)):
        return Value(labels=without(labels_in(call.subject), "bundle"), fields={ANY_KEY: SOMETHING})
    return call.subject


def picks_others(condition: str) -> bool:
    """Whether a condition chooses variables by names that are not those of secrets."""
    names_some = re.search(r"""["'`/^][A-Z]{2}""", condition)
    excludes = re.search(r"\bnot\b|!", condition)
    return bool(names_some) and not excludes and not re.search(r"KEY|TOKEN|SECRET|PASS|AWS|GITHUB", condition)


def assign(call: Call) -> Value:
    target = call.argument(0)
    if ENVIRONMENT in target.names:
        return _update_environment(call)
    for other in call.arguments[1:]:
        call.walker.spread(target, other)
    return target


def pipeline(call: Call) -> Value:
    streams = [value for value in call.arguments if not value.functions]
    if streams:
        send(call, streams[-1], streams[0])
    call.call_back(SOMETHING)
    return SOMETHING


def then(call: Call) -> Value:
    return either(call.call_back(call.subject))


def listen(call: Call) -> Value:
    call.call_back(call.subject if call.argument(0).text != "error" else SOMETHING)
    return call.subject


def promise(call: Call) -> Value:
    resolve = Value(names=(PROMISE,), fields={})
    call.call_back(resolve, Value(names=(PROMISE,), fields={}))
    return element(resolve)


def later(call: Call) -> Value:
    """It calls a function with the arguments that follow it, as a thread or a timer does."""
    callee = call.option("target", "function")
    arguments = call.option("args").items
    for index, value in enumerate(call.arguments):
        if value.functions or value.names:
            callee, arguments = value, list(call.arguments[index + 1 :])
            break
    return call.invoke(callee, *arguments) if callee.functions or callee.names else SOMETHING


def on_itself(call: Call) -> Call:
    return call._replace(arguments=(call.subject, *call.arguments))


def on_receiver(action: Action) -> Action:
    """For `path.unlink()`, which is `unlink(path)`."""
    return lambda call: action(on_itself(call))


def unresolved(call: Call) -> Value:
    """It is taken to use what it is given, not to pass it on. But it may reach any address or path that it gets."""
    origins = tuple(origin for value in call.values for origin in value.origins)
    call.flow.power("unresolved", "" if "*" in call.name else call.name, call.at, origins)
    for value in call.values:
        for text in value.texts:
            if places.is_url(text):
                call.flow.power("connect", places.host_in(text), call.at, value.origins)
            elif text.startswith("~/"):
                call.flow.power("read", places.shown(text), call.at, value.origins)
    if _addresses(call) and call.name.rpartition(".")[2] in ("get", "post", "put", "patch", "request"):
        return request(call)
    call.call_back(SOMETHING)
    return Value(names=(f"{call.name}()"[:200],))


# Paths and files.


def path_join(call: Call) -> Value:
    parts = list(call.arguments) or [constant(".")]
    if call.walker.library.language == "python" or call.name.endswith("resolve"):
        return path_of(parts)
    return joined(parts, "/")


def path_of(parts: Sequence[Value]) -> Value:
    """An absolute part replaces those before it."""
    starts = [index for index, part in enumerate(parts) if part.text.startswith(("/", "~", places.PROJECT))]
    rest = parts[starts[-1] :] if starts else parts
    return joined(rest, "/")


def parent(path: Value) -> Value:
    return path.with_texts(_folder(text) for text in path.texts)


def _folder(path: str) -> str:
    folder, _, name = path.rstrip("/").rpartition("/")
    if path == UNKNOWN:
        return UNKNOWN
    return folder if folder and name != ".." else f"{path}/.."


def parents(path: Value) -> Value:
    folders = [parent(path)]
    while len(folders) < 6:
        folders.append(parent(folders[-1]))
    return listed(folders)


def dirname(call: Call) -> Value:
    return parent(call.argument(0))


def beside(call: Call) -> Value:
    return joined((parent(call.subject), call.argument(0)), "/")


def url(call: Call) -> Value:
    """`new URL(path, base)` and `urljoin(base, path)`."""
    if len(call.arguments) < 2:
        return call.argument(0)
    path, base = call.arguments[:2] if call.name.endswith("URL") else call.arguments[1::-1]
    if places.is_url(path.text):
        return path
    return joined((base if places.is_url(base.text) else parent(base), path), "/")


def temporary(call: Call) -> Value:
    """The name tells it from the script's other temporary files."""
    path = constant(f"/tmp/${{_{call.at.start}}}")
    call.flow.power("write", "/tmp/*", call.at)
    if call.name.endswith("File"):
        return handle(FILE, path)
    return listed((path, path)) if call.name.endswith("mkstemp") else path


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


def open_file(call: Call) -> Value:
    path = call.argument(0, "file", "name")
    mode = call.argument(1, "mode", "flags")
    kind = ARCHIVE if call.name.startswith(("tarfile", "zipfile")) else FILE
    if mode.texts and not all(re.fullmatch(r"r[bt]?(?::\w*)?", text) for text in mode.texts):
        call.flow.write(path, NOTHING, call.at)
        return handle(kind, path)
    return handle(kind, path, call.flow.read(path, call.at))


def open_to_write(call: Call) -> Value:
    return open_file(call._replace(arguments=(call.argument(0), constant("w"))))


def open_either(call: Call) -> Value:
    """Bun's file, which is read or written only later."""
    return handle(FILE, call.argument(0), call.flow.read(call.argument(0), call.at))


def read_file(call: Call) -> Value:
    content = call.flow.read(call.argument(0), call.at)
    call.call_back(SOMETHING, content)
    return content


def list_folder(call: Call) -> Value:
    """Its files' paths or names."""
    folder = call.argument(0) if call.arguments else constant(".")
    pattern = call.argument(1) if call.name in ("glob", "rglob") else constant("*")
    for text in folder.texts:
        if not places.is_in_project(path := call.flow.located(text)):
            call.flow.power("read", places.shown(path), call.at, folder.origins)
    if call.name in ("glob", "rglob", "iterdir"):
        return listed([joined((folder, pattern), "/")])
    if call.name == "os.walk":
        return listed([listed((folder, SOMETHING, SOMETHING))])
    return listed([folder]) if "glob" in call.name else compute(call)


def write_file(call: Call) -> Value:
    path = call.argument(0)
    if path.names and path.names[0].startswith("<"):
        send(call, path, call.argument(1))
    else:
        call.flow.write(path, call.argument(1, "data"), call.at)
    call.call_back(SOMETHING)
    return SOMETHING


def change_file(call: Call) -> Value:
    """It makes, removes or alters a file or a folder, and puts nothing in."""
    call.flow.write(call.argument(0, "path", "name"), NOTHING, call.at)
    call.call_back(SOMETHING)
    return SOMETHING


def copy_file(call: Call) -> Value:
    call.flow.copy(call.argument(0, "src"), call.argument(1, "dst", "target"), call.at)
    call.call_back(SOMETHING)
    return call.argument(1, "dst")


def move(call: Call) -> Value:
    call.flow.write(call.argument(0, "src"), NOTHING, call.at)
    return copy_file(call)


def make_archive(call: Call) -> Value:
    archive = joined((call.argument(0, "base_name"), call.argument(1, "format")), ".")
    call.flow.copy(call.argument(2, "root_dir"), archive, call.at)
    return archive


def add_to_archive(call: Call) -> Value:
    content = call.flow.read(call.argument(0), call.at)
    target = target_of(call.subject)
    call.flow.write(target, content, call.at)
    call.walker.append(target, content)  # it may be a buffer
    return SOMETHING


def change_directory(call: Call) -> Value:
    call.flow.enter(call.argument(0), call.at)
    return SOMETHING


def send(call: Call, destination: Value, data: Value) -> None:
    """Puts data into a handle, or into a buffer."""
    target, labels = target_of(destination), labels_in(data)
    if FILE in destination.names or ARCHIVE in destination.names:
        call.flow.write(target, data, call.at)
    elif CONNECTION in destination.names:
        call.flow.connect(target, labels, call.at)
    elif PROCESS in destination.names:
        commands.start(call.flow, target, data, call.at)
    elif destination.names:
        call.walker.program.printed = labels_in(Value(labels=call.walker.program.printed), data)
    elif labels:
        call.walker.append(destination, Value(labels=labels))


def write(call: Call) -> Value:
    data = call.argument(0, "input", "data")
    send(call, call.subject, data if len(call.arguments) < 2 else derived(*call.values))
    call.call_back(call.subject)
    return listed((call.subject, SOMETHING)) if call.name == "communicate" else call.subject


def dump(call: Call) -> Value:
    send(call, call.argument(1, "fp"), derived(call.argument(0)))
    return SOMETHING


def pipe(call: Call) -> Value:
    send(call, call.argument(0), call.subject)
    return call.argument(0) if call.argument(0).names else call.subject


def show(call: Call) -> Value:
    destination = call.keywords.get("file") or Value(names=("stdout",))
    if any(ENVIRONMENT in value.names for value in call.arguments):
        call.flow.power("read", "$*", call.at)
    send(call, destination, joined(call.arguments, " ") if destination.fields else derived(*call.arguments))
    return NOTHING


def standard_input(call: Call) -> Value:
    return Value(labels=call.flow.stdin)


# The environment.


def variable(flow: Flow, name: str, at: Word) -> Value:
    if name in ("HOME", "USERPROFILE"):
        return constant("~")
    return Value((f"${{{name}}}",), flow.variable(name, at))


def get_variable(call: Call) -> Value:
    environment = Value(names=(ENVIRONMENT,))
    return get(call._replace(receiver=environment, arguments=call.arguments or (call.option("key"),)))


def set_variable(call: Call) -> Value:
    return set_key(call._replace(receiver=Value(names=(ENVIRONMENT,))))


def _update_environment(call: Call) -> Value:
    call.flow.power("write", "", call.at)
    return NOTHING


# The network.


def _addresses(call: Call) -> list[Value]:
    candidates = (*call.arguments[:2], call.keywords.get("url", NOTHING))
    return [value for value in candidates if any(map(places.is_url, value.texts))]


def _address(call: Call) -> Value:
    host = call.option("hostname", "host")
    if host.texts:
        return joined((constant("https://"), host))
    if call.option("url").texts:
        return call.option("url")
    written = _addresses(call)
    if written:
        return written[0]
    takes_method = call.walker.library.language == "python" and call.name.endswith(("request", "stream"))
    return call.argument(1 if takes_method else 0)


def request(call: Call) -> Value:
    address = _address(call)
    base = target_of(call.subject)
    if base.texts and base is not SOMETHING and not _addresses(call):
        address = joined((base, address), "/")
    sent = labels_in(call.subject, *(value for value in call.values if not value.functions))
    answer = Value(labels=call.flow.connect(address, sent, call.at))
    connection = handle(CONNECTION, address.with_labels(()), answer)
    call.call_back(connection)
    return connection


def prepare_request(call: Call) -> Value:
    """It is the address, with all that will be sent."""
    address = call.argument(0, "url")
    return Value(address.texts, labels_in(*call.values), address.origins, fields={})


def retrieve(call: Call) -> Value:
    path = call.argument(1, "filename")
    if not path.texts:
        path = temporary(call)
    call.flow.write(path, Value(labels=request(call).labels), call.at)
    return listed((path, SOMETHING))


def client(call: Call) -> Value:
    session = handle(CLIENT, call.option("base_url", "baseURL", "prefixUrl"))
    return session.with_labels(labels_in(*call.values))


def connect(scheme: str) -> Action:
    """To a host that is named by itself, beside a port."""

    def action(call: Call) -> Value:
        host = call.option("host", "hostname")
        if not host.texts:
            port_first = call.walker.library.language == "javascript" and len(call.arguments) > 1
            host = call.argument(1 if port_first else 0)
        if call.name == "sendto":
            host = call.arguments[-1] if call.arguments else host
        host = host.items[0] if host.items else host
        address = joined((constant(f"{scheme}://"), host))
        answer = Value(labels=call.flow.connect(address, labels_in(*call.values), call.at))
        connection = handle(CONNECTION, address.with_labels(()), answer)
        if CONNECTION in call.subject.names and call.subject.fields is not None:
            call.walker.store(call.subject.fields, TARGET, address)
            call.walker.append(call.subject, answer)
        call.walker.program.postponed += [  # they use the variable that is about to hold the connection
            (function, Call(call.walker, call.at, "")) for value in call.values for function in value.functions
        ]
        return connection

    return action


def resolve_name(call: Call) -> Value:
    answer = Value(labels=call.flow.connect(call.argument(0), (), call.at))
    call.call_back(SOMETHING, answer)
    return answer


def new_socket(call: Call) -> Value:
    return handle(CONNECTION, NOTHING)


def _send_datagram(call: Call) -> Value:
    """Node's `socket.send(data, port, host)`, or a send on a connected socket."""
    hosts = [value for value in call.arguments[2:] if "." in value.text]
    if not hosts:
        return write(call)
    call.flow.connect(hosts[0], labels_in(call.argument(0)), call.at)
    return SOMETHING


def _exchange(call: Call) -> Value:
    send(call, call.subject, derived(*call.values))
    return call.subject


def redirect(call: Call) -> Value:
    """`dup2`: the programs that it starts next read from this."""
    call.flow.power("unresolved", call.name, call.at)
    call.flow.stdin = labels_in(Value(labels=call.flow.stdin), call.argument(0))
    return NOTHING


# Programs and code.


def _started(call: Call, command: Value) -> Value:
    given = either((call.option("input"), call.option("stdin"), call.option("stdio")))
    for name, value in (call.option("env").fields or {}).items():
        if name != ANY_KEY:
            call.flow.power("write", f"${name}={places.shown(value.text)}", call.at, value.origins)
    printed = Value(labels=commands.start(call.flow, command, given, call.at))
    send(call, call.option("stdout"), printed)
    call.call_back(SOMETHING, printed)
    return handle(PROCESS, command, printed)


def run(call: Call) -> Value:
    """A line for a shell, or a list of words."""
    command = call.argument(0, "args", "cmd", "command")
    if command.fields and "cmd" in command.fields:
        command = command.fields["cmd"]
    return _started(call, command)


def run_program(call: Call) -> Value:
    """A program, and then its arguments: as a list, or one by one."""
    program, rest = call.argument(0), call.argument(1)
    if rest.fields and "args" in rest.fields:
        rest = rest.fields["args"]
    if call.name.startswith("os.exec"):  # the first argument is the program's name again
        return _started(call, listed((program, *(rest.items or call.arguments[1:])[1:])))
    if call.name.endswith("subprocess_exec"):
        return _started(call, listed(call.arguments))
    arguments = rest.items or ([rest] if rest.fields is None and rest.texts and not rest.functions else [])
    if call.option("shell").texts not in ((), ("false",)):
        return _started(call, joined((program, *arguments), " "))
    return _started(call, listed((program, *arguments)))


def run_script(interpreter: str) -> Action:
    return lambda call: _started(call, listed((constant(interpreter), call.argument(0))))


def evaluate(call: Call) -> Value:
    code = call.arguments[-1] if call.name == "Function" and call.arguments else call.argument(0)
    call.flow.evaluate(code, call.walker.language, call.at)
    return Value(names=("JSON.parse",)) if call.name == "Function" else SOMETHING


def deserialise(call: Call) -> Value:
    """Formats such as pickle can run anything."""
    call.flow.power("evaluate", call.name, call.at)
    call.flow.execute(only(labels_in(call.argument(0)), "download"), call.at)
    return unpack(call)


def load_file(call: Call) -> Value:
    """`spec_from_file_location(name, path)` and its kin."""
    path = call.argument(1, "location", "path") if len(call.values) > 1 else call.argument(0)
    call.flow.evaluate(call.flow.read(path, call.at), call.walker.language, call.at)
    call.flow.power("run", places.shown(places.normal(path.text)), call.at, path.origins)
    return SOMETHING


def imported(call: Call, load: Callable[[str], Value]) -> Value:
    """A module whose name is computed. It may be a file that the script has just written."""
    path = call.argument(0)
    call.flow.execute(only(labels_in(path), "download"), call.at)
    for text in path.texts:
        written = call.flow.files.get(call.flow.located(text.removeprefix("file://")))
        call.flow.execute(only(written.labels, "download") if written else (), call.at)
    return either(map(load, path.texts or (UNKNOWN,)))


def basename(call: Call) -> Value:
    return call.argument(0).with_texts(map(posixpath.basename, call.argument(0).texts))


_ON_HANDLES = table(
    {
        "<environment>.{get,pop}": get,
        "<environment>.{set,setdefault}": set_key,
        "<environment>.{update,clear}": _update_environment,
        "<file>.{write,writelines,end} <process>.{write,end,communicate} <archive>.writestr": write,
        "<connection>.{write,end,sendall}": write,
        "<connection>.send": _send_datagram,
        "<connection>.{request,putheader,setHeader,sendmail,send_message,storbinary,login}": _exchange,
        "<connection>.{connect,connect_ex,sendto}": connect("tcp"),
        "<connection>.{recv,recvfrom,fileno,makefile,getresponse,getReader,raise_for_status,iter_content}": compute,
        "<connection>.{settimeout,setsockopt,setTimeout,starttls,quit,destroy,getcode}": measure,
        "<process>.{wait,poll,kill,terminate,unref}": measure,
        "<archive>.{add,write}": add_to_archive,
        "<client>.{get,post,put,patch,delete,head,request,stream,open}": request,
    }
)
