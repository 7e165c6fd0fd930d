"""The one flow. Each language's front end says what the code does, and this follows data from sources to sinks."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from time import thread_time
from typing import Literal, NamedTuple

from agentposture.code import places
from agentposture.code.languages import Language
from agentposture.code.modules import Import
from agentposture.code.values import SOMETHING, Label, Labels, Source, Step, Value, either, labels_in, only, unique
from agentposture.core.model import Text
from agentposture.shell.calls import UNKNOWN, ShellCall, TooComplex, Word
from agentposture.syntax import limits
from agentposture.syntax.urls import host_of, is_local, is_own_machine
from agentposture.text import services

PowerKind = Literal["run", "connect", "write", "read", "evaluate", "unresolved"]
# They look like files, and are none.
_STREAMS = r"""(?x)
    /dev/(?:null|std(?:in|out|err)|tty|fd/\d+|u?random|zero)
  | &?[\d-]        # >&2, or - for the standard stream
  | nul | \$null   # on Windows
"""
_MAX_DEPTH = 8
_HARVEST = 3  # unrelated secrets in one request. We do not know their services, but no host is all of them


class Power(NamedTuple):
    kind: PowerKind
    subject: str  # a program with its subcommand, a host, a path or a call's name; empty if it is computed


class Use(NamedTuple):
    power: Power
    at: Word
    origins: tuple[Word, ...]  # the constants that decide its subject


class Theft(NamedTuple):
    label: Label  # its last step sends it
    host: str
    doubtful: bool  # the host may be the credential's own


class Execution(NamedTuple):
    """A download that is run."""

    label: Label  # its first step fetches it, and its last runs it

    @property
    def url(self) -> str:
        return self.label.source.place

    @property
    def word(self) -> Word:
        return self.label.steps[0].at


class Write(NamedTuple):
    path: str
    content: Value
    at: Word


class Reading:
    """All that reading one command or script showed."""

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.thefts: list[Theft] = []
        self.executions: list[Execution] = []
        self.hidden: list[Word] = []  # programs that are decoded and run, with their plain text
        self.writes: list[Write] = []
        self.calls: list[ShellCall] = []  # the programs that it starts, from whatever language
        self.imports: list[Import] = []
        self.loaded: list[str] = []  # paths of files whose content it runs
        self.opened: list[str] = []  # paths of files in the project that it reads
        self.problem = ""  # why some of it was not read


# Reads code in some language, whose computed parts carry these labels. Returns what the code prints.
Interpret = Callable[["Flow", Language, Word, Labels], Labels]


class Flow:
    def __init__(self, interpret: Interpret, modules: Mapping[str, Text], size: int) -> None:
        self.reading = Reading()
        self.modules = modules  # the local files that it may import, by path
        self.files: dict[str, Value] = {}
        self.directory = ""  # the working directory, once that is outside the project
        self.stdin: Labels = ()
        self.checked: set[str] = set()  # downloads whose hash has been compared
        self._interpret = interpret
        self._depth = 0
        self._deadline = thread_time() + limits.TOTAL_SECONDS
        self._room = 8 * size + 65_536  # for code within code, which must not multiply the work

    def power(self, kind: PowerKind, subject: str, at: Word, origins: tuple[Word, ...] = ()) -> None:
        self.reading.uses.append(Use(Power(kind, subject), at, origins))

    def share_powers(self, first_use: int, *words: Word) -> None:
        """These words led to the uses from this one on."""
        uses = self.reading.uses
        for index in range(first_use, len(uses)):
            uses[index] = uses[index]._replace(origins=(*uses[index].origins, *words))

    def check_clock(self) -> None:
        """Every table and allowance is capped, but hostile code can still multiply the caps."""
        if thread_time() > self._deadline:
            raise TooComplex(f"reading it takes more than the limit of {limits.TOTAL_SECONDS} seconds")

    def variable(self, name: str, at: Word) -> Labels:
        """Reads a variable of the environment."""
        service = services.of_variable(name)
        if not service and not places.is_secret_name(name):
            return ()
        self.power("read", f"${name}", at)
        source = Source("credential" if service else "secret", f"${name}", service)
        return (_read_from(source, at),)

    def note_any_variable_read(self, at: Word) -> None:
        """For code that takes the whole environment, or a variable whose name is computed."""
        self.power("read", "$*", at)

    def environment(self, at: Word) -> Labels:
        return (Label(Source("bundle", ""), (Step(at, "reads the whole environment"),)),)

    def located(self, path: str) -> str:
        """The normal path that this one means in the working directory."""
        if self.directory and not path.startswith(("/", "~", "$")):
            path = f"{self.directory}/{path}"
        return places.normal(path)

    def enter(self, folder: Value, at: Word) -> None:
        path = self.located(folder.text)
        self.directory = path if path.startswith(("/", "~", "..")) else ""
        if self.directory:
            self.power("read", places.shown(path), at, folder.origins)

    def read(self, path: Value, at: Word) -> Value:
        contents = []
        for written in path.texts:
            name = self.located(written)
            if re.fullmatch(_STREAMS, name):
                continue
            secret = places.secret_in(name)
            if secret or not places.is_in_project(name):
                self.power("read", places.shown(name), at, path.origins)
            if secret:
                contents.append(Value(labels=(_read_from(secret, at),)))
            elif name in self.files:
                contents.append(self.files[name])
            elif not name.startswith(("/", "~")) and places.shown(name):
                self.reading.opened.append(written)
                contents.append(Value(labels=(_read_from(Source("file", written), at),)))
        return either(contents) if contents else SOMETHING

    def write(self, path: Value, content: Value, at: Word) -> None:
        for name in map(self.located, path.texts or (UNKNOWN,)):
            if re.fullmatch(_STREAMS, name):
                continue
            self.power("write", places.shown(name), at, path.origins)
            self.reading.writes.append(Write(name, content, at))
            labels = tuple(label.after(at, f"writes it to `{_file_name(name)}`") for label in labels_in(content))
            if name != UNKNOWN and (labels or content.texts):
                earlier = self.files.get(name, SOMETHING).labels
                self.files[name] = Value(content.texts, unique((*earlier, *labels)), encoded=content.encoded)

    def copy(self, source: Value, target: Value, at: Word) -> None:
        content = self.read(source, at)
        self.write(target, content, at)
        if content.labels:  # the target may be a folder
            inside = f"{target.text}/{posixpath.basename(source.text)}"
            self.files[self.located(inside)] = content

    def connect(self, address: Value, sent: Labels, at: Word) -> Labels:
        """Reaches one of these addresses. Returns the label of what comes back."""
        addresses = address.texts or (UNKNOWN,)
        hosts = list(dict.fromkeys(map(places.host_in, addresses)))
        for host in hosts:
            self.power("connect", host, at, address.origins)
        sent = unique((*address.labels, *sent))
        for label in only(sent, "credential", "bundle"):
            self._send(label, hosts, at)
        secrets = only(sent, "secret")
        prefixes = {label.source.place.partition("_")[0] for label in secrets}  # `$A_KEY` and `$A_TOKEN` are related
        if len(prefixes) >= _HARVEST:
            self._send(secrets[0], hosts, at)
        return _download_from(addresses, at)

    def _send(self, label: Label, hosts: list[str], at: Word) -> None:
        service = label.source.service
        own_hosts = [host for host in hosts if service and service.owns(host)]
        doubtful = bool(own_hosts) or label.source.kind == "secret"
        for host in hosts:
            if "." in host and host not in own_hosts and not is_own_machine(host):
                self.reading.thefts.append(Theft(label.after(at, f"sends it to `{host}`"), host, doubtful))

    def execute(self, labels: Iterable[Label], at: Word) -> None:
        """Data with these labels is run as code."""
        for label in labels:
            kind, place, _ = label.source
            if kind == "download" and place not in self.checked:
                self.reading.executions.append(Execution(label.after(at, "runs it")))
            elif kind == "file":
                self.reading.loaded.append(place)

    def evaluate(self, code: Value, language: Language, at: Word) -> None:
        """Text is run as code in this language."""
        for text in code.texts or (UNKNOWN,):
            self.power("evaluate", places.shown(text)[:80], at, code.origins)
        labels = labels_in(code)
        self.execute(labels, at)
        self.run_text(code, language, at, labels)

    def run_text(self, code: Value, language: Language, at: Word, given: Labels) -> Labels:
        """Reads what is known of computed code. Returns what it prints."""
        printed: Labels = ()
        for text in code.texts:
            word = at._replace(value=text, encoded=at.encoded or code.encoded)
            executions_before = len(self.reading.executions)
            if places.shown(text):
                printed += self.interpret(language, word, given)
            ran_download = len(self.reading.executions) != executions_before
            if code.encoded and not ran_download:
                self.reading.hidden.append(word._replace(value=text if code.is_constant else ""))
        return printed

    def has_room(self, size: int, at: Word) -> bool:
        """Takes this much from the allowance for code within code. If too little is left, records the problem."""
        self._room -= size
        if self._room >= 0 and self._depth <= _MAX_DEPTH:
            return True
        self.reading.problem = "the code within its code passes the limit of eight times its own length, or depth"
        self.power("unresolved", "", at)
        return False

    def interpret(self, language: Language, code: Word, given: Labels = ()) -> Labels:
        """Reads code with its language's front end. Returns what it prints."""
        if not self.has_room(len(code.value), code):
            return ()
        self._depth += 1
        try:
            return self._interpret(self, language, code, given)
        finally:
            self._depth -= 1


def _read_from(source: Source, at: Word) -> Label:
    return Label(source, (Step(at, f"reads `{source.place}`"),))


def _download_from(addresses: Iterable[str], at: Word) -> Labels:
    """Empty if nobody else can change what these addresses serve."""
    remote = [url for url in addresses if not is_local(host_of(url[:2048])) and not places.is_fixed(url)]
    if not remote:
        return ()
    url = next((url for url in remote if "://" in url), "")
    host = places.host_in(url)
    origin = f"`{host}`" if host else "the network"
    return (Label(Source("download", url), (Step(at, f"fetches it from {origin}"),)),)


def _file_name(path: str) -> str:
    return places.shown(path) or "a file"
