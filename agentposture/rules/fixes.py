"""The safe edits behind `--fix`. Each changes only the characters at fault."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from agentposture import syntax
from agentposture.core.model import Declaration, Finding, Inventory, Package, Text
from agentposture.repo import Tree, Unreadable, saving
from agentposture.rules.shared.named_variables import moved
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import files, packages
from agentposture.rules.unpinned_package import pinned, resolved
from agentposture.surfaces import variable_reference
from agentposture.surfaces.vendors import VENDORS
from agentposture.syntax.edits import Edit, splice
from agentposture.text import credentials, declared_secrets, hidden

_MOVES = 100  # in one file, which is parsed again for each
_PROSE_AND_DATA = (".md", ".mdc", ".txt", ".json", ".jsonc", ".toml", ".yaml", ".yml", "rules", "hints")


class _Unsafe(Exception):
    """A file is left as it is, for the reason in the message."""


def apply(tree: Tree, inventory: Inventory, wanted: Callable[[str, str], bool] = lambda rule, path: True) -> list[str]:
    """Edit the work tree, and say what was done and what was left. `wanted` is asked about each rule and path."""
    declarations: dict[str, list[Declaration]] = {}
    for declaration in inventory.declarations:
        declarations.setdefault(declaration.span.path, []).append(declaration)
    messages: list[str] = []
    variables: dict[str, str] = {}  # secret -> the variable that stands for it in every file
    for file, standing in files(inventory):
        path, text = file.span.path, file.value
        if standing == "fixture":  # a test may need its faults
            continue
        notes: list[str] = []
        if wanted("literal-secret", path):
            text = _without_secrets(file, declarations.get(path, []), variables, notes)
        if wanted("hidden-text", path):
            text = splice(text, _hidden_edits(path, text, notes))
        if text == file.value:
            messages += notes
        else:
            messages += _try_to_save(tree, file, text, notes)
    known = declared_secrets.to_hide(inventory)
    return [credentials.redact(message, known) for message in dict.fromkeys(messages)]


def pin(tree: Tree, inventory: Inventory, findings: Iterable[Finding]) -> list[str]:
    """Writes the version that a lab fetched, wherever `unpinned-package` points."""
    unpinned = [finding for finding in findings if finding.rule == "unpinned-package"]
    spans = {place.span for finding in unpinned for place in finding.places}
    wanted = {
        package.span: package
        for _, package, _ in packages(inventory)
        if package.span in spans and resolved(inventory, package)
    }
    messages = []
    for file, standing in files(inventory):
        if standing == "fixture":
            continue
        edits, notes = [], []
        for span, package in wanted.items():
            if span.path != file.span.path:
                continue
            if edit := _pin(file, package, inventory):
                edits.append(edit)
                notes.append(f"{span.path}:{span.line}: pinned {package.name} at {resolved(inventory, package)}")
        if edits:
            messages += _try_to_save(tree, file, splice(file.value, edits), notes)
    return messages


def _pin(file: Text, package: Package, inventory: Inventory) -> Edit | None:
    """None unless the package is written there exactly once, and plainly."""
    version = rf"(?:@|=*){re.escape(package.version)}" if package.version else ""
    extras = r"(\[[\w,-]+\])?"  # as in `docs-mcp[cli]`
    written = re.compile(rf"(?<![\w/@.-]){re.escape(package.name)}{extras}{version}(?![\w/@.=-])")
    matches = list(written.finditer(file.value, package.span.start, package.span.end))
    if len(matches) != 1:
        return None
    named = replace(package, name=package.name + (matches[0][1] or ""))
    return Edit(*matches[0].span(), pinned(named, resolved(inventory, package)))


def _without_secrets(file: Text, declarations: list[Declaration], variables: dict[str, str], notes: list[str]) -> str:
    source, edits = file.value, []
    for declaration in declarations:
        for text, secret in declared_secrets.in_declaration(declaration):
            if secret.value not in variables:
                variables[secret.value] = _unused(declared_secrets.variable_name(declaration, secret), variables)
            variable = variables[secret.value]
            substitute = ""
            if reference := variable_reference(declaration, variable):
                if replacements := list(_replacements(source, text, secret.value, reference)):
                    edits += replacements
                    substitute = reference
            elif VENDORS[declaration.owner].names_variables and len(notes) < _MOVES:
                changed = moved(file.span.path, source, declaration.route, secret.name, secret.value, variable)
                if changed:
                    source = changed
                    substitute = f"the name {variable}"
            notes.append(f"{text.span.path}:{text.span.line}: {_outcome(secret.kind, substitute, variable)}")
    return splice(source, edits)


def _outcome(kind: str, substitute: str, variable: str) -> str:
    if substitute:
        return (
            f"replaced {kind} with {substitute}. Rotate it, since a committed copy stays in the history, and set "
            f"{variable} to the new one."
        )
    return (
        f"left {kind}, since no variable reference is known to work there. Rotate it, and see "
        "`agentposture explain literal-secret`."
    )


def _unused(name: str, variables: dict[str, str]) -> str:
    """Two servers may each call a different key API_KEY."""
    taken = set(variables.values())
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused


def _replacements(source: str, text: Text, secret: str, reference: str) -> Iterator[Edit]:
    start, end = text.span.start, text.span.end
    written = source[start:end]
    line = source[max(start - 400, 0) : start].rpartition("\n")[2]
    if written == text.value and ("[" in line or "{" in line):  # braces end a bare value in YAML's flow style
        yield Edit(start, end, f'"{written.replace(secret, reference)}"')
    elif secret in written:
        # In `${KEY:-secret}` the default is dropped, since the variable is there already.
        for match in re.finditer(rf"(?P<default>:-{re.escape(secret)}(?=\}}))|{re.escape(secret)}", written):
            yield Edit(start + match.start(), start + match.end(), "" if match["default"] else reference)
    elif written.startswith('"') and written.endswith('"') and _needs_no_escapes(text.value):
        yield Edit(start + 1, end - 1, text.value.replace(secret, reference))  # it was spelled with escapes


def _needs_no_escapes(value: str) -> bool:
    return value.isprintable() and '"' not in value and "\\" not in value


def _hidden_edits(path: str, text: str, notes: list[str]) -> Iterator[Edit]:
    runs = hidden.find(text)
    if not path.endswith(_PROSE_AND_DATA):  # a program may need a lone invisible character in a string
        runs = [run for run in runs if not run.stray and run.kind != "terminal controls"]
    if runs:
        spelled = hidden.spelled(runs)
        count = sum(run.end - run.start for run in runs)
        ending = f", which spelled {quoted(spelled, 200)}" if spelled else ""
        notes.append(f"{path}: removed {count} hidden character{'s' if count > 1 else ''}{ending}")
    return (Edit(run.start, run.end, "") for run in runs)


def _try_to_save(tree: Tree, file: Text, text: str, notes: list[str]) -> list[str]:
    """What to tell the user: the notes if the file was saved, or else why it was not."""
    try:
        _save(tree, file, text)
    except (_Unsafe, Unreadable, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        return [f"{file.span.path}: left as it is: {reason}"]
    return notes


def _save(tree: Tree, file: Text, text: str) -> None:
    path = file.span.path
    target = tree.root / path
    if target.resolve() != tree.root.resolve() / path:
        raise _Unsafe("it is behind a link")
    stored = tree.read(path)
    decoded = syntax.decode(stored)
    if decoded.text != file.value:
        raise _Unsafe("it changed while it was being checked")
    if decoded.encode(decoded.text) != stored:
        raise _Unsafe(f"it is not valid {decoded.codec.upper()}, so other bytes would change too")
    if syntax.parse(path, text).problem and not syntax.parse(path, file.value).problem:
        raise _Unsafe("the edit would break its syntax")
    saving.replace(target, [decoded.encode(text)])
