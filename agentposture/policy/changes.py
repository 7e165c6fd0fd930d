"""Pairs a base's declarations with a change's, and finds the line that each difference is on.

A changed line of code is *telling* if it has powers, such as starting a program or reaching the network. A reviewer
should see those first.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentposture.code.languages import language_of
from agentposture.code.powers import powers, runs_computed_code, same_code
from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Effect, Hook, Inventory, Permission, Span, Standing, Text
from agentposture.policy import diff_rows, inherit, installations
from agentposture.policy.diff_rows import Line
from agentposture.repo.diff import Diff
from agentposture.surfaces import behaviour, code_behind, contents_behind, parts
from agentposture.syntax.excerpts import whole

_MOST_DETAILED = 500  # changes that get a line and a diff. The rest are still listed

_Pair = tuple[Declaration | None, Declaration | None]  # before and after. None where it is added or removed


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
    _, rows = diff_rows.split(files, diff, telling=())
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
    for key in (_name, _setting, _what_it_runs):  # from the surest sign that two are one thing to the weakest
        matched, old, new = _match(old, new, key, moves, linked)
        pairs += matched
    pairs += [(None, declaration) for declaration in new]
    pairs += [(declaration, None) for declaration in old if declaration.span.path not in linked]
    return pairs


def _match(
    old: list[Declaration],
    new: list[Declaration],
    key: Callable[[Declaration], Hashable],
    moves: Mapping[str, str],
    linked: Collection[str],
) -> tuple[list[_Pair], list[Declaration], list[Declaration]]:
    """Pairs those of one file and kind that have the same `key`. Returns the pairs, and what is left on each side.

    A key of None matches nothing. A file that a new link leads to is new, as a copy would be.
    """
    waiting: dict[Hashable, deque[Declaration]] = defaultdict(deque)
    for declaration in old:
        path_now = moves.get(declaration.span.path, declaration.span.path)
        waiting[path_now, declaration.kind, key(declaration)].append(declaration)
    matched: list[_Pair] = []
    unmatched = []
    for declaration in new:
        path, own_key = declaration.span.path, key(declaration)
        candidates = waiting.get((path, declaration.kind, own_key))
        if candidates and own_key is not None and path not in linked:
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
    edited_files = _files_edited(before, after, diff)
    own_lines = diff.touched_between(after.span.path, *_extent(after))
    # Restated: the declaration itself differs, and not only the files behind it.
    is_added = before is None
    restated = is_added or bool(own_lines) or not edited_files
    if before and _is_switched(before, after):
        restated = True
        own_lines = own_lines or diff.touched(after.span.path)  # the switch may be anywhere in the file

    telling = _telling_lines(after, edited_files, diff)
    path, number = _line_to_show(after, own_lines, edited_files, telling, diff)
    span, line = _at(path, number, diff)
    if (span.path, span.line) == (after.span.path, after.span.line):
        span, line = after.span, None

    armed = cosmetic = False
    if before:
        armed = _is_armed(before, after)
        if not restated and not armed:
            cosmetic = _is_cosmetic(before, after)
    telling_rows, other_rows = diff_rows.split(edited_files, diff, set(telling))
    return Change(
        before,
        after,
        span,
        line,
        restated=restated,
        armed=armed,
        files=tuple(edited_files),
        diff=(*telling_rows, *other_rows),
        telling_row_count=len(telling_rows),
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
    after: Declaration, own_lines: Sequence[int], files: Sequence[str], telling: Sequence[Line], diff: Diff
) -> Line:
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


def _telling_lines(after: Declaration, files: Collection[str], diff: Diff) -> list[Line]:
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
    if _own_state(before) != _own_state(after):
        return False
    old, new = code_behind(before), code_behind(after)
    edited = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    scripts = {script.span.path for script in after.scripts}
    if not edited.issubset(scripts):
        return False
    if any(map(runs_computed_code, after.scripts)):  # it may run its own comments
        return False
    for path in edited:
        if path not in old or not same_code(whole(path, old[path]), whole(path, new[path])):
            return False
    return True


def _at(path: str, number: int, diff: Diff) -> tuple[Span, Text | None]:
    line = diff.line(path, number)
    return (line.span, line) if line else (Span(path), None)


def _extent(declaration: Declaration) -> tuple[int, int]:
    """Its first and last line."""
    spans = [span for span in parts(declaration) if span.path == declaration.span.path]
    return min(span.line for span in spans), max(span.end_line for span in spans)
