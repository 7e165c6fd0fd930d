"""What a report may show of a change, and which findings are about it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING

from agentposture.core.model import Declaration, Finding, Hook, Inventory, Span, plugin_source
from agentposture.report.plain import clip
from agentposture.surfaces import parts
from agentposture.text import credentials

if TYPE_CHECKING:
    from agentposture.core.changes import Change

MAX_DIFF_LINES = 200
# The value in `DB=k3J9x0qLm2`, but not in `HOST=db1.internal`.
_JUMBLE = re.compile(
    r"""(?x)
    (?<=[="'])                                       # after the sign, or a quote
    (?=[^\s.]{0,99}\d) (?=[^\s.]{0,99}[A-Za-z])      # with both a digit and a letter
    [^\s.:="']{8,}
    (?=[="']*\s*$)                                   # and nothing more on the line
    """
)
_MAX_VALUE = 300
_MOST_LINKED = 1000  # only so many changes, and so many places of one finding, are matched with each other
_LONGEST_LINE = 10_000  # each is redacted whole before it is cut


def with_the_base(inventory: Inventory, changes: Sequence[Change]) -> Inventory:
    """A secret that a change takes out is in its diff, and must be redacted there too."""
    earlier = [_as_scripts(change.before) for change in changes if change.before]
    return replace(inventory, declarations=(*inventory.declarations, *earlier))


def _as_scripts(declaration: Declaration) -> Declaration:
    """With all its texts among its scripts, under paths that no file of the head can have."""
    texts = [*declaration.scripts, *declaration.behind]
    if declaration.body:
        texts.append(declaration.body)
    scripts = tuple(replace(text, span=replace(text.span, path=f"\0{text.span.path}")) for text in texts)
    return replace(declaration, scripts=scripts, behind=())


def diff(change: Change, clean: Callable[[str], str]) -> list[str]:
    lines = [_quotable(line) for line in change.diff[:MAX_DIFF_LINES]]
    kept = [clip(clean(line), _MAX_VALUE) for line in _without_env_values(lines)]
    if len(change.diff) > MAX_DIFF_LINES:
        kept.append(f"… {len(change.diff) - MAX_DIFF_LINES:,} more lines")
    return kept


def _quotable(line: str) -> str:
    return line if len(line) < _LONGEST_LINE else f"{line[0]}(a line of {len(line):,} characters)"


def _without_env_values(lines: Sequence[str]) -> Iterator[str]:
    """In an env file, a jumble of letters and digits is taken for a secret whatever its name."""
    in_env = False
    for line in lines:
        if line.startswith("@@"):
            in_env = bool(re.search(r"\.env(?:rc|\.[\w.-]+)?:\d+$", line))  # `@@ .env.local:3`
        yield _JUMBLE.sub(credentials.REDACTED, line) if in_env else line


def shown(declaration: Declaration, clean: Callable[[str], str]) -> str:
    """The declaration's value, for its card.

    More is redacted than elsewhere: a card prints values that no finding is about, some from a file that is gone.
    """
    value = _value(declaration)
    hidden = set(credentials.in_source(value))
    for name, text in (*declaration.env, *declaration.headers):
        if re.search("(?i)secret|token|passw|key|cookie", name) and "://" not in text.value:
            words = re.findall(r"[\w+/-]{16,}", text.value)
            hidden.update(word for word in words if credentials.looks_real(credentials.Secret(word, "")))
    return clip(credentials.redact(clean(value), hidden), _MAX_VALUE)


def _value(declaration: Declaration) -> str:
    """What a reviewer would compare, on one line."""
    said = [" ".join(word.value for word in command.words) for command in declaration.commands]
    if declaration.url:
        said.append(declaration.url.value)
    source = plugin_source(declaration)
    if source and not said:
        said.append("@".join(part for part in (source.location, source.revision) if part))
    if declaration.body and declaration.body.span.start:  # a whole file shows in the diff
        said.append(declaration.body.value[:_LONGEST_LINE])
    settings = [f"{name}={value.value}" for name, value in (*declaration.env, *declaration.headers)]
    if not said and not settings and not declaration.body:
        said = [declaration.name]
    line = " ".join([*settings, " | ".join(said)]).strip()
    asides = []
    if declaration.commands and declaration.commands[0].directory != declaration.project:
        asides.append(f"in {declaration.commands[0].directory}")
    if isinstance(declaration, Hook) and declaration.matcher:
        asides.append(f"for {declaration.matcher}")
    if declaration.inactive:
        asides.append(f"off: {declaration.inactive}")
    return f"{line}  ({', '.join(asides)})" if asides else line


class Owners:
    """Which changes a finding is about."""

    def __init__(self, changes: Sequence[Change]) -> None:
        owners: dict[str, dict[Span, set[int]]] = {}
        for index, change in enumerate(changes[:_MOST_LINKED]):
            spans = [change.span]
            if change.after:
                spans += parts(change.after)
            for span in spans:
                in_file = owners.setdefault(span.path, {})
                in_file.setdefault(span, set()).add(index)
        self._files = {path: _Stretches(in_file) for path, in_file in owners.items()}

    def of(self, finding: Finding) -> set[int]:
        indexes: set[int] = set()
        for span in {place.span for place in finding.places[:_MOST_LINKED] if place.new}:
            if span.path in self._files:
                indexes |= self._files[span.path].around(span)
        return indexes


class _Stretches:
    """The stretches of one file that belong to changes, sorted so that a look-up passes over the others."""

    def __init__(self, owners: dict[Span, set[int]]) -> None:
        self._owners = owners
        self._spans = sorted(owners, key=lambda span: span.start)
        self._furthest = list(accumulate((span.end for span in self._spans), max))  # the last end up to each

    def around(self, span: Span) -> set[int]:
        """The indexes of the changes that have a stretch which holds the span."""
        indexes = set(self._owners.get(span, ()))
        if not span.end:  # it has no offsets, so only an equal span holds it
            return indexes
        position = bisect_right(self._spans, span.start, key=lambda stretch: stretch.start) - 1
        while position >= 0 and self._furthest[position] >= span.end:
            if self._spans[position].end >= span.end:
                indexes |= self._owners[self._spans[position]]
            position -= 1
        return indexes
