"""Finds the credentials that a repository's declarations hold."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from agentposture.core.model import Declaration, Inventory, Text, plugin_source
from agentposture.text.credentials import (
    PASSWORD_OPTIONS,
    SHORTEST_PASSWORD,
    SHORTEST_UNNAMED,
    WORD,
    Secret,
    find_by_name,
    find_by_shape,
    in_source,
    is_literal,
    looks_real,
    redact,
)

_RANDOM_WORD = r"""(?x)
    (?=.*\d) (?=.*[a-z]) (?=.*[A-Z])    # a digit, a small letter and a capital, as in `k3J9x0qLm2Zp`
    [\w-]++
"""
# Parts of a setting's path that say nothing in a variable's name.
_FILLERS = ("provider", "providers", "options", "headers")


def in_declaration(declaration: Declaration) -> Iterator[tuple[Text, Secret]]:
    """The credentials in a declaration's variables, headers, URL and commands, each with the value that holds it."""
    for name, text in _values(declaration):
        by_value = {secret.value: secret for secret in find_by_name(name, text.value) if looks_real(secret)}
        for _, secret in find_by_shape(text.value):
            # Where both ways find it, the shape says what it is, and the context gives its name.
            holders = [value for value in by_value if secret.value in value]
            if holders:
                secret_name = by_value.pop(holders[0]).name
            else:
                secret_name = name
            by_value[secret.value] = secret._replace(name=secret_name)
        for secret in by_value.values():
            yield text, secret


def _values(declaration: Declaration) -> Iterator[tuple[str, Text]]:
    """Each value that may hold a credential, with the name that it stands under. That is empty if it has none."""
    yield from declaration.env
    yield from declaration.headers
    if declaration.url:
        yield "", declaration.url
    if source := plugin_source(declaration):
        yield "", Text(source.location, declaration.span)
    if declaration.kind == "permission":  # an approved command is saved whole, with any token in it
        yield "", Text(declaration.name, declaration.span)
    for command in declaration.commands:
        option = ""
        for word in command.words:
            yield option, word
            takes_next_word = word.value.startswith("--") and "=" not in word.value
            option = word.value.removeprefix("--") if takes_next_word else ""
        line = " ".join(word.value for word in command.words)
        if len(command.words) > 1 and any(program in line for program in PASSWORD_OPTIONS):
            for password in _passwords_among(command.words, line):
                yield "password", password
        # A helper whose output is the key.
        if declaration.event == "authentication" and line.startswith(("echo ", "printf ")):
            yield "API_KEY", Text(line.split()[-1].strip("\"'"), command.words[-1].span)


def _passwords_among(words: Iterable[Text], line: str) -> Iterator[Text]:
    """Only the whole `line` shows that `-p` is followed by a password, but a finding points at one word."""
    passwords = {secret.value for secret in find_by_name("", line) if secret.name == "password"}
    for word in words:
        for password in passwords:
            if word.value in (password, f"-p{password}"):
                yield Text(password, word.span)


def variable_name(declaration: Declaration, secret: Secret) -> str:
    """The environment variable that should hold a secret: the name that it has, or one made from its server's."""
    is_variable = re.fullmatch(r"[A-Z][A-Z0-9_]*", secret.name)
    is_from_a_setting = declaration.kind == "environment" and declaration.name != secret.name
    if is_variable and not is_from_a_setting:
        return secret.name
    # The header `X-Api-Key` of the server `docs` gives DOCS_API_KEY, and `Authorization` gives DOCS_TOKEN.
    role = re.sub(r"(?i)^x-|^authorization\Z", "", secret.name) or "token"
    words = re.findall(WORD, redact(f"{declaration.name} {role}", [secret.value]))
    kept = dict.fromkeys(word.upper() for word in words if word not in _FILLERS)
    return "_".join(kept).lstrip("0123456789_") or "TOKEN"


def to_hide(inventory: Inventory) -> frozenset[str]:
    """The values that only their context marks as secret. `redact` cannot know them unless it is told.

    Hiding costs less than reporting, so this takes in more than `in_declaration` does: weak passwords, and whatever
    else a quoted line of a file may show, such as a comment or a key that a later duplicate replaces.
    """
    sources = _sources(inventory)
    values: set[str] = set()
    for path, source in sources.items():
        values.update(in_source(source))
        if path.endswith((".env", "rc")) or ".env." in path:  # in a file of settings, weak passwords count too
            values.update(secret.value for secret in find_by_name("", source) if is_literal(secret.value))
    for declaration in inventory.declarations:
        if declaration.url or declaration.kind == "server":
            values.update(_unnamed(declaration))
        for name, text in _values(declaration):
            secrets = {secret.value for secret in find_by_name(name, text.value) if is_literal(secret.value)}
            secrets.update(secret.value for _, secret in find_by_shape(text.value))
            if not secrets:
                continue
            values.update(secrets)
            written = sources.get(text.span.path, "")[text.span.start : text.span.end]
            has_escapes = any(value not in written for value in secrets)
            if len(written) >= SHORTEST_PASSWORD and has_escapes:
                values.add(written.strip("\"'"))
    return frozenset(values)


def _sources(inventory: Inventory) -> dict[str, str]:
    """The text of each file that a report may quote, by its path."""
    sources = {}
    for declaration in inventory.declarations:
        for file in declaration.behind:
            sources[file.span.path] = file.value
    for surface in inventory.surfaces:
        sources[surface.path] = surface.text
    for declaration in inventory.declarations:
        for script in declaration.scripts:
            sources[script.span.path] = script.value
    return sources


def _unnamed(declaration: Declaration) -> Iterator[str]:
    """Random-looking arguments and parts of URLs. Nothing says what they are, and some services take a key so."""
    words = [word.value for command in declaration.commands for word in command.words]
    if declaration.url:
        words.append(declaration.url.value)
    for previous, word in pairwise(["", *words]):
        shortest = SHORTEST_PASSWORD if previous == "-p" else SHORTEST_UNNAMED
        parts = re.split("[/?&=#]", word) if "://" in word else [word]
        for part in parts:
            if len(part) >= shortest and re.fullmatch(_RANDOM_WORD, part):
                yield part
