"""Pairs a base's declarations with a change's, and finds the line that each difference is on."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from agentposture.code.languages import language_of
from agentposture.code.powers import powers, runs_computed_code, same_code
from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Inventory, Span, Text
from agentposture.policy import inherit, installations
from agentposture.repo.diff import Diff
from agentposture.surfaces import behaviour, code_behind, contents_behind, parts
from agentposture.syntax.excerpts import whole

_SHORT_DIFF = 8  # lines, which every format shows
_MOST_DETAILED = 500  # changes that get a line and a diff. The rest are still listed

_Pair = tuple[Declaration | None, Declaration | None]


def between(bases: Sequence[Inventory], head: Inventory, diff: Diff) -> tuple[Change, ...]:
    """Against the first base. During a merge there are two, and what either side already had is no change."""
    pairs = _pairs(bases[0], head)
    for other in bases[1:]:
        theirs = _pairs(other, head)
        differing = {after for _, after in theirs}
        gone = {_state(before) for before, after in theirs if before and not after}
        ours, pairs = pairs, []
        for before, after in ours:
            removed_from_both = before and not after and _state(before) in gone
            if removed_from_both or (after and after in differing):
                pairs.append((before, after))
    pairs.sort(key=_weight)
    changes = [_change(before, after, diff) for before, after in pairs[:_MOST_DETAILED]]
    for before, after in pairs[_MOST_DETAILED:]:
        if declaration := after or before:
            changes.append(Change(before, after, declaration.span))
    return tuple(installations.marked(changes))


def with_opened(change: Change, files: Sequence[str], diff: Diff) -> Change:
    """With further changed files, which a run of it opened."""
    if not change.files and not change.restated:
        span, line = _at(files[0], diff.touched(files[0])[0], diff)
        change = replace(change, span=span, line=line)
    _, lines = _unified(files, diff, ())
    shown = (*change.diff, *lines)
    return replace(change, files=(*change.files, *files), diff=shown, cosmetic=False, opened=tuple(files))


def _weight(pair: _Pair) -> tuple[bool, bool, str, int]:
    declaration = pair[1] or pair[0]
    assert declaration
    return not declaration.live, not declaration.executes, declaration.span.path, declaration.span.start


def _pairs(base: Inventory, head: Inventory) -> list[_Pair]:
    moves, linked = inherit.moves(base, head), inherit.new_links([base], head)
    old, new = list(base.declarations), list(head.declarations)
    pairs: list[_Pair] = []
    # From the surest sign that two are one thing to the weakest.
    for sign in (
        _state,
        lambda declaration: declaration.name,
        _setting,
        lambda declaration: tuple(behaviour(declaration)) if declaration.executes else None,
    ):
        matched, old, new = _match(old, new, sign, moves, linked)
        if sign is not _state:
            pairs += matched
    return [
        *pairs,
        *((None, declaration) for declaration in new),
        *((declaration, None) for declaration in old if declaration.span.path not in linked),
    ]


def _match(
    old: list[Declaration],
    new: list[Declaration],
    sign: Callable[[Declaration], Hashable],
    moves: Mapping[str, str],
    linked: Collection[str],
) -> tuple[list[_Pair], list[Declaration], list[Declaration]]:
    """The pairs, and what is left on each side. A file that a new link leads to is new, as a copy would be."""
    waiting: dict[Hashable, deque[Declaration]] = defaultdict(deque)
    for declaration in old:
        path_now = moves.get(declaration.span.path, declaration.span.path)
        waiting[path_now, declaration.kind, sign(declaration)].append(declaration)
    matched: list[_Pair] = []
    unmatched = []
    for declaration in new:
        key = declaration.span.path, declaration.kind, sign(declaration)
        if key[2] is not None and waiting[key] and declaration.span.path not in linked:
            matched.append((waiting[key].popleft(), declaration))
        else:
            unmatched.append(declaration)
    return matched, [declared for left in waiting.values() for declared in left], unmatched


def _setting(declaration: Declaration) -> Hashable:
    """A switch has its value in its name, so only its key says that it is the same one."""
    keyed = declaration.route and isinstance(declaration.route[-1], str) and declaration.kind != "server"
    return declaration.route if keyed else None


def _runners(declaration: Declaration) -> frozenset[str]:
    """A switch may keep only some agents from running it."""
    if declaration.executes and declaration.live and not declaration.inactive:
        return frozenset(reader.agent for reader in declaration.readers)
    return frozenset()


def _own_state(declaration: Declaration) -> Hashable:
    body = declaration.body.value.replace("\r\n", "\n") if declaration.body else ""
    state = declaration.standing, _runners(declaration), declaration.inactive, declaration.effect, declaration.only_if
    return declaration.name, state, body, tuple(behaviour(declaration))


def _state(declaration: Declaration) -> Hashable:
    return _own_state(declaration), contents_behind(declaration)


def _change(before: Declaration | None, after: Declaration | None, diff: Diff) -> Change:
    if after is None:
        assert before
        gone = before.span.path
        span, line = _at(gone, diff.after(gone, before.span.line), diff)
        return Change(before, None, span, line)
    files = _files_edited(before, after, diff)
    own_lines = diff.touched_between(after.span.path, *_extent(after))
    restated = not before or bool(own_lines) or not files
    if before and _is_switched(before, after):
        restated = True
        own_lines = own_lines or diff.touched(after.span.path)  # the switch may be anywhere in the file

    telling = _lines_with_powers(after, files, diff)
    span, line = _at(*_line_to_show(after, own_lines, files, telling, diff), diff)
    if (span.path, span.line) == (after.span.path, after.span.line):
        span, line = after.span, None

    armed = before is not None and _is_armed(before, after)
    cosmetic = before is not None and not restated and not armed and _is_cosmetic(before, after)
    first, rest = _unified(files, diff, telling)
    return Change(before, after, span, line, restated, armed, tuple(files), (*first, *rest), len(first), cosmetic)


def _files_edited(before: Declaration | None, after: Declaration, diff: Diff) -> list[str]:
    """The files behind a declaration that are new to it, or differ."""
    known = code_behind(before) if before else {}
    files = [path for path, code in code_behind(after).items() if code != known.get(path)]
    files += {command.span.path for command in after.package_scripts if diff.hunks(command.span.path)}
    if after.body and after.body.span.start == 0:  # the whole file is the text
        files.insert(0, after.span.path)
    return list(dict.fromkeys(files))


def _line_to_show(
    after: Declaration, own_lines: Sequence[int], files: Sequence[str], telling: Iterable[tuple[str, int]], diff: Diff
) -> tuple[str, int]:
    """An edited line of the declaration itself comes first, then one with powers, then any other that was edited."""
    if own_lines:
        return after.span.path, after.span.line if after.span.line in own_lines else own_lines[0]
    for path in files:
        if diff.hunks(path):
            return next(iter(telling), (path, diff.touched(path)[0]))
    return after.span.path, after.span.line


def _is_switched(before: Declaration, after: Declaration) -> bool:
    return before.inactive != after.inactive or _runners(before) != _runners(after)


def _is_armed(before: Declaration, after: Declaration) -> bool:
    """Whether it now runs where it did not."""
    if before.inactive and not after.inactive:
        return True
    if after.live and not before.live:
        return True
    return _runners(after) > _runners(before)


def _lines_with_powers(after: Declaration, files: Collection[str], diff: Diff) -> dict[tuple[str, int], None]:
    """Of those that the change touched, in order."""
    lines: dict[tuple[str, int], None] = {}
    modules = {script.span.path: script for script in (*after.behind, *after.scripts)}
    modules = {path: script for path, script in modules.items() if script in after.scripts or language_of(path)}
    for path in (path for path in files if path in modules):
        able = powers(modules[path], modules)
        lines.update(dict.fromkeys((path, number) for number in diff.touched(path) if number in able))
    return lines


def _is_cosmetic(before: Declaration, after: Declaration) -> bool:
    old, new = code_behind(before), code_behind(after)
    scripts = [script for script in after.scripts if old.get(script.span.path) != new[script.span.path]]
    edited = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    if _own_state(before) != _own_state(after) or edited != {script.span.path for script in scripts}:
        return False
    if any(map(runs_computed_code, after.scripts)):  # it may run its own comments
        return False
    return all(same_code(whole(path, old.get(path, "\0")), whole(path, new[path])) for path in edited)


def _at(path: str, number: int, diff: Diff) -> tuple[Span, Text | None]:
    line = diff.line(path, number)
    return (line.span, line) if line else (Span(path), None)


def _extent(declaration: Declaration) -> tuple[int, int]:
    """Its first and last line."""
    spans = [span for span in parts(declaration) if span.path == declaration.span.path]
    return min(span.line for span in spans), max(span.end_line for span in spans)


def _unified(files: Iterable[str], diff: Diff, telling: Collection[tuple[str, int]]) -> tuple[list[str], list[str]]:
    """A card shows only the start of a long diff, so the `telling` lines are kept apart from the rest."""
    hunks = [(path, hunk) for path in files for hunk in diff.hunks(path)]
    is_long = sum(1 + len(hunk.removed) + len(hunk.added) for _, hunk in hunks) > _SHORT_DIFF
    first: list[str] = []
    rest: list[str] = []
    for path, hunk in hunks:
        removed = [f"-{line}" for line in hunk.removed]
        if not hunk.added:
            rest += [f"@@ {path}:{hunk.line}", *removed]
        numbered = enumerate(hunk.added, hunk.line)
        marked = [(is_long and (path, number) in telling, number, line) for number, line in numbered]
        for tells, group in groupby(marked, key=itemgetter(0)):
            rows = list(group)
            part = first if tells else rest
            part.append(f"@@ {path}:{rows[0][1]}")
            if not tells or len(rows) == len(hunk.added):
                part += removed
                removed = []
            part += [f"+{line}" for _, _, line in rows]
    return first, rest
