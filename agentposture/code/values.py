"""What reading can know of a value: the texts that it may be, where its data came from, and what it holds."""

from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentposture.shell.calls import UNKNOWN, Word
from agentposture.text.services import Service

if TYPE_CHECKING:
    from agentposture.code.walker import Function

ANY_KEY = "*"  # of a container: what was stored under a key that is not known
_MAX_TEXTS = 12  # that one value may be
_MAX_LENGTH = 16_384  # a longer text counts as unknown, so that `a += a` cannot double for ever
_MAX_LABELS = 16
_MAX_ORIGINS = 16
_MAX_STEPS = 8
_MAX_PARTS = 400  # of one container, that are searched for labels


class Step(NamedTuple):
    at: Word
    deed: str  # such as "reads `~/.npmrc`"


class Source(NamedTuple):
    """Where data came from."""

    # A `secret` is a credential of no known service. A `bundle` holds many, and stops being one when a part is picked.
    # A `digest` is the hash of a download.
    kind: Literal["credential", "secret", "bundle", "download", "digest", "file"]
    place: str  # a variable, a path or a URL; empty for the whole environment, and for an unknown URL
    service: Service | None = None

    @property
    def is_env_file(self) -> bool:
        return self.kind == "bundle" and bool(self.place)


class Label(NamedTuple):
    source: Source
    steps: tuple[Step, ...]  # the way that it took

    def after(self, at: Word, deed: str) -> "Label":
        return Label(self.source, (*self.steps[: _MAX_STEPS - 1], Step(at, deed)))


Labels = tuple[Label, ...]


class Value:
    """Only `fields` is ever changed, so that two names for one container see the same contents."""

    __slots__ = ("encoded", "fields", "functions", "labels", "names", "origins", "texts")

    def __init__(
        self,
        texts: tuple[str, ...] = (UNKNOWN,),
        labels: Labels = (),
        origins: tuple[Word, ...] = (),
        names: tuple[str, ...] = (),
        fields: dict[str, "Value"] | None = None,
        functions: tuple["Function", ...] = (),
        encoded: bool = False,
    ) -> None:
        self.texts = texts  # `UNKNOWN` stands for a computed part, and `${NAME}` for a variable of the environment
        self.labels = labels
        self.origins = origins  # the constants that its texts are made of
        self.names = names  # what it is in a library, such as `os.system`; or a kind of handle, such as `<file>`
        self.fields = fields  # a list's keys are "0", "1" and so on
        self.functions = functions
        self.encoded = encoded  # it was decoded from a constant, so a reader of the file does not see it

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else UNKNOWN

    @property
    def is_constant(self) -> bool:
        return bool(self.texts) and all("${" not in text for text in self.texts)

    @property
    def items(self) -> list["Value"]:
        """Its parts, if it is a list."""
        return list(self.fields.values()) if self.fields and "0" in self.fields else []

    def with_texts(self, texts: Iterable[str]) -> "Value":
        return Value(_capped(texts), self.labels, self.origins, encoded=self.encoded)

    def with_labels(self, labels: Labels) -> "Value":
        return Value(self.texts, labels, self.origins, self.names, self.fields, self.functions, self.encoded)


SOMETHING = Value()  # a value of which nothing is known
NOTHING = Value(())  # `None`, `null` or `undefined`, which adds no possibility to another value


def constant(text: str) -> Value:
    return Value((text,))


def listed(items: Iterable[Value]) -> Value:
    return Value(fields={str(index): item for index, item in enumerate(items)})


def unique(labels: Iterable[Label]) -> Labels:
    """One for each source. Project files come last, so that no number of them crowds out a credential."""
    first: dict[Source, Label] = {}
    for label in labels:
        first.setdefault(label.source, label)
    kept = list(first.values())
    if len(kept) > _MAX_LABELS:
        kept.sort(key=lambda label: label.source.kind == "file")
    return tuple(kept[:_MAX_LABELS])


def only(labels: Labels, *kinds: str) -> Labels:
    return tuple(label for label in labels if label.source.kind in kinds)


def without(labels: Labels, *kinds: str) -> Labels:
    return tuple(label for label in labels if label.source.kind not in kinds)


def labels_in(*values: Value) -> Labels:
    """Their own, and those of all that they hold."""
    labels: list[Label] = []
    pending = list(values)
    seen = set()
    for value in pending:  # the list grows meanwhile
        labels += value.labels
        if value.fields and len(pending) < _MAX_PARTS and id(value.fields) not in seen:
            seen.add(id(value.fields))
            pending += value.fields.values()
    return unique(labels) if labels else ()


def derived(*values: Value) -> Value:
    """Something that is computed from these values."""
    labels = labels_in(*values)
    encoded = any(value.encoded for value in values)
    return Value(labels=labels, encoded=encoded) if labels or encoded else SOMETHING


def joined(parts: Sequence[Value], separator: str = "") -> Value:
    """One text for each way to choose a text of every part."""
    choices = [part.texts or (UNKNOWN,) for part in parts]
    combinations = islice(product(*choices), _MAX_TEXTS + 1)  # one too many, so that the cap shows
    texts = _capped(map(separator.join, combinations))
    origins = tuple(origin for part in parts for origin in part.origins)
    return Value(texts, labels_in(*parts), origins[-_MAX_ORIGINS:], encoded=any(part.encoded for part in parts))


def either(values: Iterable[Value], depth: int = 2) -> Value:
    """A value that may be any of these. Containers are merged key by key, `depth` levels down."""
    distinct = [value for value in dict.fromkeys(values) if value is not NOTHING]
    if not distinct:
        return NOTHING
    if len(distinct) == 1:
        return distinct[0]
    texts: list[str] = []
    labels: list[Label] = []
    origins: list[Word] = []
    names: list[str] = []
    functions: list[Function] = []
    containers: dict[int, dict[str, Value]] = {}
    for value in distinct:
        texts += value.texts
        labels += value.labels
        origins += value.origins
        names += value.names
        functions += value.functions
        if value.fields is not None:
            containers[id(value.fields)] = value.fields
    if len(containers) > 1 and not depth:  # their fields are dropped, but not the labels in them
        labels += labels_in(*distinct)
    origins_by_id = {id(origin): origin for origin in origins[-_MAX_ORIGINS:]}
    return Value(
        texts=_capped(texts),
        labels=unique(labels) if labels else (),
        origins=tuple(origins_by_id.values()),
        names=tuple(dict.fromkeys(names))[:_MAX_TEXTS],
        fields=_merged(list(containers.values()), depth),
        functions=tuple(dict.fromkeys(functions))[:_MAX_PARTS],
        encoded=any(value.encoded for value in distinct),
    )


def _merged(containers: list[dict[str, Value]], depth: int) -> dict[str, Value] | None:
    if len(containers) == 1:
        return containers[0]
    if not containers or not depth:
        return None
    by_key: dict[str, list[Value]] = {}
    for fields in containers:
        for key, value in islice(fields.items(), _MAX_PARTS):
            by_key.setdefault(key, []).append(value)
    return {key: either(values, depth - 1) for key, values in by_key.items()}


def element(container: Value) -> Value:
    """Any one of its parts."""
    own = Value(labels=container.labels, encoded=container.encoded)
    if not container.fields:
        return own
    parts = list(islice(container.fields.values(), _MAX_PARTS))
    if container.labels or len(container.fields) > _MAX_PARTS:
        parts.append(own)
    return either(parts)


def _capped(texts: Iterable[str]) -> tuple[str, ...]:
    """`UNKNOWN` stands in for a text that is too long, and for those that are too many."""
    shortened = (text if len(text) <= _MAX_LENGTH else UNKNOWN for text in texts)
    distinct = tuple(dict.fromkeys(shortened))
    if len(distinct) <= _MAX_TEXTS:
        return distinct
    return (*distinct[: _MAX_TEXTS - 1], UNKNOWN)
