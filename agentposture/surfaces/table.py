"""The types in which a vendor's module is written: files, their parts, and who reads them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, TypedDict, Unpack

from agentposture.core import model
from agentposture.core.model import Declaration, Event, Kind, Reader, Span, Standing, Text, Trust
from agentposture.surfaces.hook_protocol import COMMON, HookProtocol
from agentposture.syntax import Document, Node, Syntax, limits
from agentposture.syntax.nodes import Quirk

Readers = tuple[Reader, ...]
# Turns the value under a key into declarations, and into further files to read.
Shape = Callable[[Node, "Site"], Iterable["Declaration | Follow"]]
Switch = Literal["enabled", "disabled"]

OBSERVED = "observed"  # as a source: seen by running the version that the vendor's entry names

# Parts of a reader's condition that reports look for. A stored report has only the words, so they never change.
FOR_THIS_USER = "for this user"  # anywhere in it: the config is in the home folder
IS_INSTALLED = " is installed"  # at its end: the config comes with a plugin or a skill

BROKEN: tuple[Quirk, ...] = ("a syntax error", "UTF-16")
NOT_PLAIN_JSON: tuple[Quirk, ...] = (*BROKEN, "a comment", "a trailing comma")


class Part:
    """Keys of a file, and the shape of what they hold.

    Keys are dotted, `*` is any member, and no key is the whole file. Spaces and braces list alternatives.
    """

    def __init__(
        self,
        keys: str,
        shape: Shape,
        readers: Readers = (),
        *,
        owner: str = "",
        ignored: str = "",
        unless: str = "",
        ignores_switch: Sequence[str] = (),
    ) -> None:
        self.keys = keys
        self.shape = shape
        self.readers = readers  # when they differ from the file's
        self.owner = owner  # when it differs from the file's
        self.ignored = ignored  # the fact that the vendor does not honour it here
        self.unless = unless  # a top-level switch that turns it off
        self.ignores_switch = ignores_switch  # the readers that are not known to have that switch


class File:
    """Paths that an agent reads, from a project's or a plugin's folder.

    `*` stays within one name, and one `**` may span folders. Spaces and braces list alternatives.
    """

    def __init__(
        self,
        patterns: str,
        readers: Readers,
        *parts: Part,
        syntax: Syntax | None = None,
        catalogue: bool = False,
        only_if_declares: bool = False,
        root_only: bool = False,
        hidden_by: Mapping[str, str] | None = None,
    ) -> None:
        self.patterns = patterns
        self.readers = readers  # none for a file that has the readers of whatever led to it
        self.parts = parts
        self.syntax = syntax  # when its name does not tell
        self.catalogue = catalogue  # it is offered for installation, not loaded
        self.only_if_declares = only_if_declares  # mostly not for agents: a surface only if it declares something
        self.root_only = root_only  # a package's copy has no effect
        self.hidden_by = hidden_by or {}  # for an agent, the files that it reads instead when they exist


class Vendor(NamedTuple):
    id: str
    title: str
    source: str  # a page that was read: its documentation, or failing that a third party's account
    files: tuple[File, ...]
    reference: str | None = None  # how its config names the variable NAME
    expands: Literal["servers", "everywhere"] = "servers"  # where such a reference works
    names_variables: bool = False  # it has no references: a server lists variables by name, in keys of their own
    providers: tuple[str, ...] = ()  # of its models, as in `providers.py`; none if it is made to be pointed at any
    homes: tuple[str, ...] = ()  # variables that move the user's own config
    loaders: tuple[str, ...] = ()  # variables that name code for it to run
    rejects: tuple[Quirk, ...] = BROKEN
    off: tuple[Switch, ...] = ()  # the keys that can turn a server off
    observed: str = ""  # the version behind the facts whose source is OBSERVED
    hooks: HookProtocol = COMMON  # what it gives a hook


class Follow(NamedTuple):
    """A file that a declaration leads to. It is as live as that declaration, and has its readers."""

    file: File
    root: str  # the folder that the file's patterns and commands start from
    path: str = ""  # instead of the file's patterns: one path from the repository root, or a pattern
    only: str = ""  # the one entry that is wanted from it
    agents: tuple[str, ...] = ()  # when only some of the readers follow
    plugin: bool = False  # `root` is a plugin's folder


class Repository(Protocol):
    """What a shape may ask about other files."""

    def exists(self, path: str) -> bool: ...

    def peek(self, path: str) -> Node: ...


class Origin(TypedDict):
    """The fields of a `Declaration` that follow from where it is written."""

    span: Span
    owner: str
    form: str
    via: str
    project: str
    miscased: bool
    route: model.Route
    standing: Standing
    inactive: str
    readers: Readers


class Details(TypedDict, total=False):
    """The fields of a `Declaration` that a shape fills in."""

    commands: tuple[model.Command, ...]
    url: Text | None
    env: tuple[tuple[str, Text], ...]
    headers: tuple[tuple[str, Text], ...]
    event: Event
    body: Text | None
    includes: tuple[Text, ...]


class Site(NamedTuple):
    """Where a shape is applied."""

    document: Document
    root: str  # the project's or plugin's folder: empty, or ending in a slash
    only: str  # the one entry that is wanted from the file, if not all are
    off: tuple[Switch, ...]  # the keys that can turn a server off
    repository: Repository
    readers_of: Callable[[str], Readers]  # of a form
    # What all its declarations share:
    owner: str
    form: str
    via: str
    project: str
    miscased: bool
    standing: Standing
    inactive: str
    readers: Readers

    def origin(self, node: Node, span: Span | None = None, inactive: str = "") -> Origin:
        """For a declaration that is written at `node`, as in `Hook(name, matcher=matcher, **site.origin(node))`."""
        return Origin(
            span=span or node.span,
            owner=self.owner,
            form=self.form,
            via=self.via,
            project=self.project,
            miscased=self.miscased,
            route=node.route,
            standing=self.standing,
            inactive=self.inactive or inactive or self._disabled(node),
            readers=self.readers,
        )

    def declare(
        self, kind: Kind, name: str, node: Node, span: Span | None = None, **rest: Unpack[Details]
    ) -> Declaration:
        """For a kind that has no class of its own."""
        return Declaration(kind, name, **self.origin(node, span), **rest)

    def labelled(self, label: str) -> "Site":
        """The same place, for a second form under one key. It has its own row in the recorded matrix."""
        form = f"{self.form} ({label})"
        return self._replace(form=form, readers=self.readers_of(form))

    @property
    def beside(self) -> str:
        """The file's own folder."""
        return self.document.path[: self.document.path.rfind("/") + 1]

    def expect(self, node: Node, fits: bool, wanted: str, runs: bool = True) -> bool:
        """Reports a value of the wrong type, which would otherwise pass for an empty one."""
        if not fits and node.value and not self.document.body_start:
            where = f"`{dotted(node)}`" if node.parent else "the file"
            self.document.complain(f"{where} should be {wanted}", node.start, inert=not runs)
        return fits

    def _disabled(self, node: Node) -> str:
        """Only a server's own entry counts: the same key anywhere else means nothing to the agent."""
        route = node.route[:2] if self.off else ()
        if len(route) < 2 or not any(word in str(route[0]).lower() for word in ("mcp", "servers", "extensions")):
            return ""
        entry = self.document.root.at(route)
        for key in self.off:
            off_value = key == "disabled"  # `disabled: true` or `enabled: false`
            if entry[key].value is off_value:
                return f"`{key}` is {entry[key].string}"
        return ""


def fresh(agents: str, condition: str = "", source: str = "") -> Readers:
    """Agents that honour it in a fresh clone, and so in a trusted one as well."""
    return _readers(agents, "first-seen", condition or "in a fresh clone", source) + trusted(agents, condition, source)


def trusted(agents: str, condition: str = "", source: str = "") -> Readers:
    return _readers(agents, "trusted", condition or "once the folder is trusted", source)


def _readers(agents: str, trust: Trust, condition: str, source: str) -> Readers:
    return tuple(Reader(agent, trust, "documented", None, condition, source) for agent in agents.split())


def alternatives(written: str) -> list[str]:
    """`a.{b,c} d` is `a.b`, `a.c` and `d`."""
    words = written.split() or [""]
    return [alternative for word in words for alternative in _unbraced(word)]


def _unbraced(word: str) -> list[str]:
    head, brace, rest = word.partition("{")
    if not brace:
        return [word]
    choices, _, tail = rest.partition("}")
    return [head + choice + end for choice in choices.split(",") for end in _unbraced(tail)]


def dotted(node: Node) -> str:
    """A value's keys, without positions in lists, so that reordering does not rename it."""
    return ".".join(key for key in node.route if isinstance(key, str))[: limits.KEY]
