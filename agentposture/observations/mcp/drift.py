"""Fingerprints of tools, and readable differences between two sets of definitions."""

import difflib
import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from agentposture.core.model import Tool
from agentposture.core.policy_types import ReviewedTool
from agentposture.observations.mcp.recording import Definition
from agentposture.text.credentials import redact
from agentposture.text.readings import quote

_MAX_COMPARED_LINES = 2000  # difflib is quadratic
_MAX_DIFF_LINES = 30


class Change(NamedTuple):
    before: Definition | None
    after: Definition | None

    @property
    def subject(self) -> Definition:
        subject = self.after or self.before
        assert subject
        return subject

    @property
    def verb(self) -> str:
        """Stored fingerprints include these words, so they must not change."""
        if self.before and self.after:
            return "changed"
        return "appeared" if self.after else "disappeared"

    def diff(self) -> list[str]:
        lines = difflib.unified_diff(_lines(self.before), _lines(self.after), lineterm="", n=1)
        after_header = islice(lines, 2, _MAX_DIFF_LINES + 2)
        shown = [line for line in after_header if not line.startswith("@@")]
        if next(lines, None):  # there is more
            shown.append("...")
        return shown


def reviewed(tools: Iterable[Tool]) -> tuple[ReviewedTool, ...]:
    """What the lock records."""
    entries = set()
    for tool in tools:
        definition = Definition.of("tool", dict(tool.definition))
        server = tool.servers[0].name
        entries.add(ReviewedTool(server, tool.name, digest(definition), redact(definition.canonical)))
    return tuple(sorted(entries))


def recorded(entry: ReviewedTool) -> Definition:
    return Definition("tool", entry.name, _parsed(entry.definition))


def digest(definition: Definition) -> str:
    return "sha256:" + hashlib.sha256(definition.canonical.encode()).hexdigest()


def between(before: Iterable[Definition], after: Iterable[Definition]) -> Iterator[Change]:
    """Order is no change. Nor are resources, which come and go with the data that a server holds."""
    old = {digest(definition): definition for definition in before if definition.kind != "resource"}
    new = {digest(definition): definition for definition in after if definition.kind != "resource"}
    return _changes(old, new, {(definition.kind, definition.name) for definition in new.values()})


def since_lock(locked: Iterable[ReviewedTool], tools: Iterable[Definition], offered: set[str]) -> Iterator[Change]:
    """`offered` holds the tools of every server of this name: two files may use one name for two versions."""
    old = {entry.digest: recorded(entry) for entry in locked}
    return _changes(old, {digest(tool): tool for tool in tools}, {("tool", name) for name in offered})


def _changes(old: dict[str, Definition], new: dict[str, Definition], present: set[tuple[str, str]]) -> Iterator[Change]:
    """`old` and `new` are keyed by digest. `present` holds the kind and name of all that is still offered."""
    gone = {(definition.kind, definition.name): definition for key, definition in old.items() if key not in new}
    for key, definition in new.items():
        if key not in old:
            yield Change(gone.get((definition.kind, definition.name)), definition)
    yield from (Change(definition, None) for key, definition in gone.items() if key not in present)


def _parsed(definition: str) -> object:
    try:
        return json.loads(definition)
    except (ValueError, RecursionError):
        return definition


def _lines(definition: Definition | None) -> list[str]:
    """One line for each sentence, so that an addition to a long description stands out."""
    if definition is None:
        return []
    pretty = redact(json.dumps(definition.value, indent=1, sort_keys=True, ensure_ascii=False))
    lines = pretty.replace("\\n", "\n").replace(". ", ".\n").split("\n", _MAX_COMPARED_LINES)
    return [" " + quote(line.rstrip(","), 300) for line in lines if line.strip(" {}[],")]
