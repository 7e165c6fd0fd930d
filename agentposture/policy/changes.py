"""Pairs a base's declarations with a change's, and finds the line that each difference is on.

A changed line of code is *telling* if it has powers, such as starting a program or reaching the network. A reviewer
should see those first.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentposture.code.languages import language_of
from agentposture.code.powers import powers, runs_computed_code, same_code
from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Effect, Hook, Inventory, Permission, Span, Standing, Text
from agentposture.policy import inherit, installations
from agentposture.repo.diff import Diff, Hunk
from agentposture.surfaces import behaviour, code_behind, contents_behind, parts
from agentposture.syntax.excerpts import whole

_SHORT_DIFF = 8  # lines, which every format shows
_MOST_DETAILED = 500  # changes that get a line and a diff. The rest are still listed

_Pair = tuple[Declaration | None, Declaration | None]  # before and after. None where it is added or removed
_Line = tuple[str, int]  # a path, and a line's number in the new file


class _Run(NamedTuple):
    """Added lines that follow one another, and that are all telling or all not."""

    line: int
    added: list[str]
    is_telling: bool


class _OwnState(NamedTuple):
    """All that counts as a change to a declaration, except the files behind it."""

    name: str
    standing: Standing
    runners: frozenset[str]
    inactive: str
    effect: Effect | None  # of a permission
    only_if: str  # of a hook
    body: str
    behaviour: tuple[str, ...]


def between(bases: Sequence[Inventory], head: Inventory, diff: Diff) -> tuple[Change, ...]:
    """Against the first base. During a merge there are two, and what either side already had is no change."""
    pairs = _pairs(bases[0], head)
    for other_base in bases[1:]:
        pairs = _in_both(pairs, _pairs(other_base, head))
    pairs.sort(key=_order)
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
    _, rows = _unified(files, diff, telling=())
    shown = (*change.diff, *rows)
    return replace(change, files=(*change.files, *files), diff=shown, cosmetic=False, opened=tuple(files))


def _in_both(ours: list[_Pair], theirs: list[_Pair]) -> list[_Pair]:
    """Those of `ours` that are a change against the other base too."""
    added_or_changed = {after for _, after in theirs if after}
    removed = {_state(before) for before, after in theirs if before and not after}
    kept: list[_Pair] = []
    for before, after in ours:
        if after:
            if after in added_or_changed:
                kept.append((before, after))
        elif before and _state(before) in removed:
            kept.append((before, after))
    return kept


def _order(pair: _Pair) -> tuple[bool, bool, str, int]:
    """Live config comes first, and within that what executes."""
    before, after = pair
    declaration = after or before
    assert declaration
    return not declaration.live, not declaration.executes, declaration.span.path, declaration.span.start


def _pairs(base: Inventory, head: Inventory) -> list[_Pair]:
    """Every declaration that was changed, added or removed."""
    moves, linked = inherit.moves(base, head), inherit.new_links([base], head)
    _unchanged, old, new = _match(list(base.declarations), list(head.declarations), _state, moves, linked)
    pairs: list[_Pair] = []
    for sign in (_name, _setting, _what_it_runs):  # from the surest sign that two are one thing to the weakest
        matched, old, new = _match(old, new, sign, moves, linked)
        pairs += matched
    pairs += [(None, declaration) for declaration in new]
    pairs += [(declaration, None) for declaration in old if declaration.span.path not in linked]
    return pairs


def _match(
    old: list[Declaration],
    new: list[Declaration],
    sign: Callable[[Declaration], Hashable],
    moves: Mapping[str, str],
    linked: Collection[str],
) -> tuple[list[_Pair], list[Declaration], list[Declaration]]:
    """Pairs those of one file and kind that have the same `sign`. Returns the pairs, and what is left on each side.

    A sign of None matches nothing. A file that a new link leads to is new, as a copy would be.
    """
    waiting: dict[Hashable, deque[Declaration]] = defaultdict(deque)
    for declaration in old:
        path_now = moves.get(declaration.span.path, declaration.span.path)
        waiting[path_now, declaration.kind, sign(declaration)].append(declaration)
    matched: list[_Pair] = []
    unmatched = []
    for declaration in new:
        path, own_sign = declaration.span.path, sign(declaration)
        candidates = waiting.get((path, declaration.kind, own_sign))
        if candidates and own_sign is not None and path not in linked:
            matched.append((candidates.popleft(), declaration))
        else:
            unmatched.append(declaration)
    left_over = [declaration for candidates in waiting.values() for declaration in candidates]
    return matched, left_over, unmatched


def _name(declaration: Declaration) -> Hashable:
    return declaration.name


def _setting(declaration: Declaration) -> Hashable:
    """A switch has its value in its name, so only its key says that it is the same one."""
    if declaration.kind == "server" or not declaration.route:
        return None
    is_under_a_key = isinstance(declaration.route[-1], str)  # and not an item of a list
    return declaration.route if is_under_a_key else None


def _what_it_runs(declaration: Declaration) -> Hashable:
    return tuple(behaviour(declaration)) if declaration.executes else None


def _runners(declaration: Declaration) -> frozenset[str]:
    """The agents that run it. A switch may keep only some of them from that."""
    if declaration.executes and declaration.in_effect:
        return frozenset(reader.agent for reader in declaration.readers)
    return frozenset()


def _own_state(declaration: Declaration) -> _OwnState:
    return _OwnState(
        name=declaration.name,
        standing=declaration.standing,
        runners=_runners(declaration),
        inactive=declaration.inactive,
        effect=declaration.effect if isinstance(declaration, Permission) else None,
        only_if=declaration.only_if if isinstance(declaration, Hook) else "",
        body=declaration.body.value.replace("\r\n", "\n") if declaration.body else "",
        behaviour=tuple(behaviour(declaration)),
    )


def _state(declaration: Declaration) -> Hashable:
    return _own_state(declaration), contents_behind(declaration)


def _change(before: Declaration | None, after: Declaration | None, diff: Diff) -> Change:
    if after is None:
        assert before
        gone = before.span.path
        span, line = _at(gone, diff.new_line_of(gone, before.span.line), diff)
        return Change(before, None, span, line)
    files = _files_edited(before, after, diff)
    own_lines = diff.touched_between(after.span.path, *_extent(after))
    is_added = before is None
    is_edited_itself = bool(own_lines)
    has_same_files = not files  # so whatever differs is in the declaration
    restated = is_added or is_edited_itself or has_same_files
    if before and _is_switched(before, after):
        restated = True
        own_lines = own_lines or diff.touched(after.span.path)  # the switch may be anywhere in the file

    telling = _telling_lines(after, files, diff)
    path, number = _line_to_show(after, own_lines, files, telling, diff)
    span, line = _at(path, number, diff)
    if (span.path, span.line) == (after.span.path, after.span.line):
        span, line = after.span, None

    armed = cosmetic = False
    if before:
        armed = _is_armed(before, after)
        if not restated and not armed:
            cosmetic = _is_cosmetic(before, after)
    telling_rows, other_rows = _unified(files, diff, set(telling))
    return Change(
        before,
        after,
        span,
        line,
        restated=restated,
        armed=armed,
        files=tuple(files),
        diff=(*telling_rows, *other_rows),
        telling=len(telling_rows),
        cosmetic=cosmetic,
    )


def _files_edited(before: Declaration | None, after: Declaration, diff: Diff) -> list[str]:
    """The files behind a declaration that are new to it, or differ."""
    known = code_behind(before) if before else {}
    files = [path for path, code in code_behind(after).items() if code != known.get(path)]
    files += [command.span.path for command in after.package_scripts if diff.hunks(command.span.path)]
    if after.body and after.body.span.start == 0:  # the whole file is the text
        files.insert(0, after.span.path)
    return list(dict.fromkeys(files))


def _line_to_show(
    after: Declaration, own_lines: Sequence[int], files: Sequence[str], telling: Sequence[_Line], diff: Diff
) -> _Line:
    """An edited line of the declaration itself comes first, then a telling one, then any other that was edited."""
    if after.span.line in own_lines:
        return after.span.path, after.span.line
    if own_lines:
        return after.span.path, own_lines[0]
    if telling:
        return telling[0]
    for path in files:
        if diff.hunks(path):
            return path, diff.touched(path)[0]
    return after.span.path, after.span.line


def _is_switched(before: Declaration, after: Declaration) -> bool:
    return before.inactive != after.inactive or _runners(before) != _runners(after)


def _is_armed(before: Declaration, after: Declaration) -> bool:
    """Whether it now runs where it did not."""
    if before.inactive and not after.inactive:
        return True
    if after.live and not before.live:
        return True
    return bool(_runners(after) - _runners(before))


def _telling_lines(after: Declaration, files: Collection[str], diff: Diff) -> list[_Line]:
    """The touched lines that have powers."""
    texts = {text.span.path: text for text in (*after.behind, *after.scripts)}
    modules = {path: text for path, text in texts.items() if text in after.scripts or language_of(path)}
    lines = []
    for path in files:
        if path in modules:
            with_powers = powers(modules[path], modules)
            lines += [(path, number) for number in diff.touched(path) if number in with_powers]
    return lines


def _is_cosmetic(before: Declaration, after: Declaration) -> bool:
    """Whether only its scripts differ, and those only in comments and layout."""
    old, new = code_behind(before), code_behind(after)
    scripts = [script for script in after.scripts if old.get(script.span.path) != new[script.span.path]]
    edited = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    if _own_state(before) != _own_state(after) or edited != {script.span.path for script in scripts}:
        return False
    if any(map(runs_computed_code, after.scripts)):  # it may run its own comments
        return False
    no_file = "\0"  # stands for the old text of a new script, so that it differs even from an empty one
    return all(same_code(whole(path, old.get(path, no_file)), whole(path, new[path])) for path in edited)


def _at(path: str, number: int, diff: Diff) -> tuple[Span, Text | None]:
    line = diff.line(path, number)
    return (line.span, line) if line else (Span(path), None)


def _extent(declaration: Declaration) -> tuple[int, int]:
    """Its first and last line."""
    spans = [span for span in parts(declaration) if span.path == declaration.span.path]
    return min(span.line for span in spans), max(span.end_line for span in spans)


def _unified(files: Iterable[str], diff: Diff, telling: Collection[_Line]) -> tuple[list[str], list[str]]:
    """The rows of the files' diff, in two parts: those with the `telling` lines, and all the others.

    A card shows only the start of a long diff, so the telling lines must come first. A short diff is not split.
    """
    hunks = [(path, hunk) for path in files for hunk in diff.hunks(path)]
    length = sum(1 + len(hunk.removed) + len(hunk.added) for _, hunk in hunks)  # each hunk has a heading
    if length <= _SHORT_DIFF:
        telling = ()

    telling_rows: list[str] = []
    other_rows: list[str] = []
    for path, hunk in hunks:
        runs = _runs(path, hunk, telling)
        if not runs:  # it only removes lines
            other_rows += _rows(path, hunk.line, hunk.removed, [])
            continue
        # The removed lines are shown once: with the first run that is not telling, or else with the only run.
        shows_removed = next((run for run in runs if not run.is_telling), runs[0])
        for run in runs:
            removed = hunk.removed if run is shows_removed else []
            rows = _rows(path, run.line, removed, run.added)
            if run.is_telling:
                telling_rows += rows
            else:
                other_rows += rows
    return telling_rows, other_rows


def _runs(path: str, hunk: Hunk, telling: Collection[_Line]) -> list[_Run]:
    """Cuts a hunk's added lines wherever a telling one meets one that is not."""
    runs: list[_Run] = []
    for number, text in enumerate(hunk.added, hunk.line):
        is_telling = (path, number) in telling
        if not runs or runs[-1].is_telling != is_telling:
            runs.append(_Run(number, [], is_telling))
        runs[-1].added.append(text)
    return runs


def _rows(path: str, number: int, removed: list[str], added: list[str]) -> list[str]:
    rows = [f"@@ {path}:{number}"]
    rows += [f"-{text}" for text in removed]
    rows += [f"+{text}" for text in added]
    return rows
