from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture.code.languages import language_of
from agentposture.core.changes import Change
from agentposture.core.model import (
    Declaration,
    Finding,
    Hook,
    Inventory,
    Permission,
    Place,
    Plugin,
    Reader,
    plugin_source,
)
from agentposture.rules.rule import Rule
from agentposture.rules.shared.approvals import newly_approved
from agentposture.rules.shared.group import RuleHit, digest, grouped, hit
from agentposture.rules.shared.phrases import listed, quoted, titled, who
from agentposture.surfaces import agent_title, behaviour, code_behind, contents_behind, identity
from agentposture.surfaces.consent import occasions


def compare(changes: Sequence[Change], inventory: Inventory) -> Iterator[Finding]:
    news = list(filter(_is_news, changes))
    causes: dict[str, list[Change]] = {}
    for change in news:
        causes.setdefault(_cause(change), []).append(change)
    hits: list[RuleHit] = []
    for cause, alike in causes.items():
        hits += _hits(cause, alike)
    yield from grouped(RULE, hits)
    yield from grouped(RULE, _approvals(changes, news, inventory))


def _approvals(changes: Sequence[Change], news: Sequence[Change], inventory: Inventory) -> Iterator[RuleHit]:
    """An old server that now starts unasked. A switch that is a risk by itself has a rule of its own."""
    announced = {change.declaration.span for change in news}
    for change, server in newly_approved(changes, inventory):
        approval = change.declaration
        is_narrow = isinstance(approval, Permission) and approval.effect == "narrow"
        if is_narrow and server.span not in announced:
            message = f"approves the {titled(server)} in advance, so {who(approval.readers)} starts it without asking"
            yield hit(approval, approval.name, message).grouped_by(approval.span.path)


def _is_news(change: Change) -> bool:
    before, after = change.before, change.declaration
    if not change.after or after.inactive or not _brings_code(after):
        return False
    if not before or change.armed or before.name != after.name:
        return True
    if change.opened and _runs_what_it_opened(change):  # a file that it only reads gets a card, and no more
        return True
    return _digest(before) != _digest(after) or contents_behind(before) != contents_behind(after)


def _runs_what_it_opened(change: Change) -> bool:
    """True also for a script in a language that we do not parse, where nobody can tell."""
    changed_lines = change.check.lines if change.check else None
    if change.does_more or (changed_lines and changed_lines.total):
        return True
    languages = filter(None, map(language_of, change.opened))
    return not all(language.parsed for language in languages)


def _digest(declaration: Declaration) -> str:
    code = sorted(map(digest, code_behind(declaration).values()))
    if (declaration.kind == "plugin" or _delegates(declaration)) and declaration.body:
        code.insert(0, digest(declaration.body.value.replace("\r\n", "\n")))
    return digest(*behaviour(declaration), *code)


def _delegates(declaration: Declaration) -> bool:
    return isinstance(declaration, Hook) and declaration.delegates


def _brings_code(declaration: Declaration) -> bool:
    """A plugin does so even when it is only listed. A hook that only prompts the model does not."""
    if isinstance(declaration, Plugin):
        return bool(declaration.body or declaration.source)
    starts = declaration.commands or declaration.scripts or declaration.url or _delegates(declaration)
    return declaration.executes and bool(starts)


def _is_edit_behind(change: Change) -> bool:
    """Whether only a file that the declaration runs has changed, and not the declaration itself."""
    return bool(change.before) and not change.armed and not change.restated


def _cause(change: Change) -> str:
    """An edit to code that several declarations share is one cause. So is one server in several files."""
    declaration = change.declaration
    if change.part_of:
        return digest(declaration.standing, change.part_of)
    if _is_edit_behind(change):
        return digest(declaration.standing, *change.files)
    if declaration.kind == "hook" and declaration.commands:  # one command, at whichever events
        sides = [_digest(replace(side, event="")) if side else "" for side in (change.before, change.after)]
        return digest(declaration.standing, str(change.armed), *sides)
    file = "" if declaration.kind == "server" else declaration.span.path
    return digest(declaration.standing, _deed(change), identity(declaration), _digest(declaration), file)


def _hits(cause: str, alike: Sequence[Change]) -> Iterator[RuleHit]:
    first = alike[0]
    reach = _reach(first.declaration, [reader for change in alike for reader in change.declaration.readers])
    more = _and_the_others(alike)
    for change in alike:
        declaration = change.declaration
        known_as = f"{digest(identity(declaration))}:{_digest(declaration)}"
        place = Place(declaration.span, known_as, _label(declaration), shown=change.line)
        if change.cosmetic:
            yield RuleHit(cause, f"{_deed(change)}, only in comments or layout", place, declaration.standing, "note")
        else:
            yield RuleHit(cause, _deed(change) + more, place, declaration.standing, detail=reach)


def _and_the_others(alike: Sequence[Change]) -> str:
    """The end of a message that stands for several changes."""
    first, *others = alike
    if not others:
        return ""
    if first.part_of:
        return f", and {len(others)} more with {first.part_of}"
    if _is_edit_behind(first):
        return f" and {len(others)} more"
    files = {change.declaration.span.path for change in alike}
    if len(files) > 1:
        return f", the same in {len(files)} files"
    return f", and {len(others)} more with the same command"


def _label(declaration: Declaration) -> str:
    paths = [command.span.path for command in declaration.package_scripts]
    paths += code_behind(declaration)
    if not paths:
        return titled(declaration)
    return f"{titled(declaration)}, which runs {listed([quoted(path) for path in paths])}"


def _deed(change: Change) -> str:
    subject = _subject(change.declaration)
    if not change.before:
        return f"adds {subject}"
    if change.armed:
        return f"switches on {subject}"
    if change.restated:
        return f"changes {subject}{_versions(change.before, change.declaration)}"
    return f"changes {listed(list(map(quoted, change.files)))}, behind {subject}"


def _versions(before: Declaration, after: Declaration) -> str:
    old_source, new_source = plugin_source(before), plugin_source(after)
    if old_source and new_source and old_source.revision != new_source.revision:
        old_revision = old_source.revision or "its latest"
        new_revision = new_source.revision or "its latest"
        return f" from {quoted(old_revision)} to {quoted(new_revision)}"
    for old, new in zip(before.packages, after.packages, strict=False):
        if old.name == new.name and old.version != new.version:
            return f" from {quoted(old.version or 'any version')} to {quoted(new.version or 'any version')}"
    return ""


def _subject(declaration: Declaration) -> str:
    event = declaration.event_name
    if declaration.kind == "hook" and event:
        article = "an" if event[0] in "aeiou" else "a"
        return f"{article} {event} hook"
    remote = "remote " if declaration.url and not declaration.commands else ""
    title = titled(declaration)
    return f"the {remote}{title}" if title.startswith(declaration.kind) else title


def _reach(declaration: Declaration, readers: Sequence[Reader]) -> str:
    """Such as: Claude Code runs it in a fresh clone; Copilot CLI once trusted."""
    verb = "call" if declaration.url and not declaration.commands else "run"
    clauses: list[str] = []
    for when, agents in occasions((reader.agent, reader.trust, reader.terminal) for reader in readers).items():
        who_does = listed(list(map(agent_title, agents)))
        if not clauses:
            who_does += f" {verb}s it" if len(agents) == 1 else f" {verb} it"
        clauses.append(f"{who_does} {when}")
    return "; ".join(clauses) or "no agent loads it as it is written"


RULE = Rule(
    id="new-executable",
    level="warning",
    stage="scan",
    title="This change adds or alters something that agents run",
    what=(
        "Compared with the base, a hook, server, task or plugin is new, newly switched on or newly approved. Or its "
        "command, its variables or a file that it runs has changed. The report says which agents run it, and when. It "
        "is only a note for an edit to a script's comments or layout, or for one that `trace` ran and that brings "
        "nothing new. It appears only with `--base` or `--staged`."
    ),
    why="A few lines of config, or an edit to a script, run on the machine of everyone who opens the branch.",
    fix="Review it as you would a change to CI. If it is intended, merge it: after that it is no longer new.",
    cwe=(829,),
    severity=4.0,
    precision="very-high",
    compares=compare,
)
