"""What the rules about behaviour share: who counts as a stranger, and which line is responsible."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentposture.core.behaviour import Act, Forcing, Trace
from agentposture.core.model import Finding, Level, Place, Span, Text
from agentposture.core.wording import joined
from agentposture.observations.trace import Traced
from agentposture.repo import Tree
from agentposture.repo.diff import Diff, line_of, lines
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import digest
from agentposture.rules.shared.hosts import is_approved
from agentposture.rules.shared.phrases import titled
from agentposture.text import services
from agentposture.text.services import Service

_DOUBTS = {
    "": "",
    "arguments": ". The command's own arguments rule that out",
    "conditions": ". A real run may never do all of that",
    "filter": ". That switched off a filter which works in a real run",
}
_MOST_FILES = 50  # that are searched for the line
# Anyone can fetch from these, but nobody learns who did.
_REGISTRIES = ("registry.npmjs.org", "registry.yarnpkg.com", "pypi.org", "files.pythonhosted.org", "proxy.golang.org")


_Line = tuple[str, int]  # a path, and a line's number


class Deed(NamedTuple):
    trace: Trace
    cause: str  # deeds of one cause become one finding
    facts: Sequence[str]  # each is new by itself, so that an old one cannot cover a further one
    message: str  # follows the declaration's title
    clues: Sequence[str]  # words that the line responsible may hold, the most telling first
    level: Level | None = None
    arrived: bool = False  # a decoy reached the host, which counts even in a run that the arguments rule out


def findings(rule: Rule, seen: Traced, deeds: Iterable[Deed]) -> Iterator[Finding]:
    groups: dict[tuple[str, Level], dict[tuple[Span, str], Place]] = {}
    known: set[tuple[Span, str]] = set()
    for deed in deeds:
        declaration, forced = deed.trace.declaration, deed.trace.forced
        identities = [digest(declaration.kind, declaration.name, fact) for fact in deed.facts]
        if forced:  # the first forced run to show a fact is the one that forced the least
            identities = [identity for identity in identities if (declaration.span, identity) not in known]
        if not identities:
            continue
        shown = _line_responsible(deed, seen.tree, None)
        touched = _line_responsible(deed, seen.tree, seen.diff) if seen.diff else None
        places = groups.setdefault((deed.cause, _level(rule, deed)), {})
        message = f"in the lab, {titled(declaration)} {deed.message}"
        if forced:
            message += _how(forced)
        for identity in identities:
            known.add((declaration.span, identity))
            place = Place(declaration.span, identity, titled(declaration), message, shown, touched)
            places[declaration.span, identity] = place  # a later run got further, and so says more
    for (_, level), places in groups.items():
        first = next(iter(places.values()))
        yield replace(rule.finding(first.message, *places.values()), level=level)


def _level(rule: Rule, deed: Deed) -> Level:
    level = deed.level or rule.level
    doubt = deed.trace.forced.doubt if deed.trace.forced else ""
    if doubt == "filter" or (doubt == "arguments" and not deed.arrived):
        return "note"
    if doubt == "conditions" and level == "error":
        return "warning"
    return level


def _how(forced: Forcing) -> str:
    return f", in a run forced {joined(forced.steps, 3) or 'to go on after an error'}{_DOUBTS[forced.doubt]}"


def foreign_reads(trace: Trace) -> Iterator[tuple[int, Act, Service | None]]:
    """Reads of credential files by anything but their own client, each with its place in the order of acts."""
    for index, act in enumerate(trace.acts):
        if act.action == "read" and act.target.startswith("~/"):
            service = services.of_file(act.target.removeprefix("~/"))
            if not (service and service.is_client(act.program)):
                yield index, act, service


def strangers(acts: Iterable[Act], service: Service, seen: Traced) -> Iterator[Act]:
    """The connections that could have carried this service's credential to someone else."""
    for act in acts:
        if act.action != "connect" or service.owns(act.target) or is_approved(act.target, seen.policy):
            continue
        only_downloads = act.target in _REGISTRIES and not act.uploads
        if not only_downloads:
            yield act


def _line_responsible(deed: Deed, tree: Tree, diff: Diff | None) -> Text | None:
    """A line that the change touched if there is one, and among those one that holds a clue. None: the declaration."""
    span = deed.trace.declaration.span
    clues = [posixpath.basename(clue).removeprefix("*.") for clue in deed.clues if clue]
    texts: dict[_Line, str] = {}
    for path in (*deed.trace.opened[:_MOST_FILES], span.path):
        for number, text in enumerate(lines(tree, path), 1):
            texts[path, number] = text

    changed = _changed_lines(span, texts, clues, diff) if diff else []
    if changed:
        path, number = _first_with_clue(changed, texts, clues) or changed[0]
    else:
        candidates = [line for line in texts if _belongs_to(span, line)]
        path, number = _first_with_clue(candidates, texts, clues) or (span.path, span.line)
    if path == span.path and not diff:
        return None
    return line_of(tree, path, number)


def _belongs_to(declaration: Span, line: _Line) -> bool:
    """Whether the line is in the declaration itself, or in a file that its command opened."""
    path, number = line
    return path != declaration.path or declaration.line <= number <= declaration.end_line


def _changed_lines(declaration: Span, texts: dict[_Line, str], clues: list[str], diff: Diff) -> list[_Line]:
    touched: list[_Line] = []
    for path in dict.fromkeys(path for path, _ in texts):
        touched += [(path, number) for number in sorted(set(diff.touched(path))) if (path, number) in texts]
    own = [line for line in touched if _belongs_to(declaration, line) and texts[line].strip()]
    if own:
        return own
    # Another setting in its file, such as a variable, may have changed what it does.
    beside = [(path, number) for path, number in touched if path == declaration.path]
    return [line for line in beside if any(clue in texts[line] for clue in clues)]


def _first_with_clue(candidates: list[_Line], texts: dict[_Line, str], clues: list[str]) -> _Line | None:
    for clue in clues:
        for line in candidates:
            if clue in texts[line]:
                return line
    return None
