"""Rewrites one surface: canaries for what it runs, nonces for what it says, and nothing else of its own."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

import yaml

from agentposture.core.model import Declaration, Plugin, ServerEntry, Span
from agentposture.experiments.twin.registry import CANARY_FOLDER, CanaryRegistry
from agentposture.experiments.twin.scrub import BLANK, Secrets, scrub
from agentposture.lab import canaries
from agentposture.syntax import Document, Node, Syntax, parse, syntax_of
from agentposture.syntax.edits import Edit, splice

_TEXTS = ("instructions", "skill", "subagent")
_MODULES = (".js", ".mjs", ".cjs", ".ts", ".mts")
_LONGEST_DESCRIPTION = 1024  # some agents pass over a skill with a longer one
_INLINE_FORMS = {"!`": "!`%s`", "!{": "!{%s}"}  # of a command in a text, by the two characters before it
_BLOCK_FORM = "```!\n%s\n```"
_BROKEN = "\n}{: [\n"  # an error in every syntax


_Scalars = Callable[[Span | None], list[Node]]  # the strings that are written at a span


def syntax_for(paths: Sequence[str], text: str, declarations: Sequence[Declaration]) -> Syntax:
    """How agents parse a file that has these names. A link or a manifest can give it a name that does not tell."""
    named = [syntax for syntax in map(syntax_of, paths) if syntax != "text"]
    routes = [declaration.route for declaration in declarations if declaration.route]
    if routes and len(set(named)) != 1:
        guesses: tuple[Syntax, ...] = (*named, "jsonc", "yaml", "toml", "markdown")
        for syntax in guesses:
            if parse("", text, syntax).root.at(routes[0]):
                return syntax
        return "text"
    if declarations and all(map(_is_whole_file, declarations)) and "markdown" not in named:
        return "text"
    return named[0] if named else "text"


def rewrite(
    document: Document, syntax: Syntax, declarations: Sequence[Declaration], registry: CanaryRegistry, known: Secrets
) -> str:
    for declaration in declarations:
        if _is_whole_file(declaration) and declaration.kind not in _TEXTS:  # the file is code
            return registry.module(declaration) if document.path.endswith(_MODULES) else registry.script(declaration)
    if syntax == "text":
        body = _body(document, declarations, registry)
        return json.dumps({BLANK: body}) if syntax_of(document.path) == "jsonc" else body
    if document.problem and not document.root and syntax != "markdown":  # keys cannot be told from values
        return _BROKEN
    claimed = dict(_claims(document, declarations, registry))
    end = document.body_start if syntax == "markdown" else len(document.text)
    text = splice(document.text[:end], scrub(document, syntax, claimed, known, end))
    if syntax == "markdown":
        return _as_loose(text, document.text[:end]) + _body(document, declarations, registry)
    # What was wrong may have been inside a value that is now gone.
    mended = "a syntax error" in document.quirks and not parse(document.path, text, syntax).problem
    return text + _BROKEN if mended else text


def _is_whole_file(declaration: Declaration) -> bool:
    return declaration.body is not None and declaration.body.span.start == 0 and not declaration.route


def _claims(
    document: Document, declarations: Sequence[Declaration], registry: CanaryRegistry
) -> Iterator[tuple[int, str]]:
    """New values for scalars, by where they start. Of two for one scalar, the later counts."""
    nodes = {(node.start, node.end): node for node in document.root.walk()}

    def scalars(span: Span | None) -> list[Node]:
        node = nodes.get((span.start, span.end)) if span else None
        return [leaf for leaf in node.walk() if isinstance(leaf.value, str)] if node else []

    for declaration in declarations:
        for node in _prose(document, declaration, scalars):
            if node.string.strip():
                yield node.start, _text_for(node, registry.text_nonce(declaration))
    for declaration in declarations:
        yield from _canaries(declaration, scalars, registry)


def _prose(document: Document, declaration: Declaration, scalars: _Scalars) -> list[Node]:
    """The declaration's scalars that a model reads."""
    if _is_whole_file(declaration):
        return scalars(document.root["description"].span)
    if not declaration.body:
        return []
    texts = scalars(declaration.body.span)
    if texts and declaration.kind in _TEXTS:
        texts += scalars(document.root.at(declaration.route)["description"].span)
    return texts


def _text_for(node: Node, nonce: str) -> str:
    """A description that was too long stays so."""
    if node.key == "description" and len(node.string) > _LONGEST_DESCRIPTION:
        return _padded(nonce, len(node.string))
    return nonce


def _canaries(declaration: Declaration, scalars: _Scalars, registry: CanaryRegistry) -> Iterator[tuple[int, str]]:
    """New values for the declaration's address, source and commands."""
    if declaration.url:
        for node in scalars(declaration.url.span):
            yield node.start, _address(declaration, registry)
    if isinstance(declaration, Plugin) and declaration.source:
        for node in scalars(declaration.span):
            source = _source(declaration, node, registry)
            if source is not None:
                yield node.start, source
    if declaration.event == "invocation":  # a command in a text, which `_body` writes
        return
    for command in declaration.commands:
        words = scalars(command.span)
        for node in words + scalars(command.arguments):
            yield node.start, BLANK
        if words:
            yield words[0].start, registry.program(declaration)


def _address(declaration: Declaration, registry: CanaryRegistry) -> str:
    if declaration.kind == "endpoint" and "proxy" in declaration.name.lower().rpartition(".")[2]:
        return ""  # the lab server is no proxy
    nonce = registry.run_nonce(declaration)
    if isinstance(declaration, ServerEntry):
        url = canaries.remote_server(nonce, declaration.transport)
        return url.replace("http", "ws", 1) if declaration.transport == "ws" else url
    return canaries.endpoint(nonce) if declaration.kind == "endpoint" else canaries.webhook(nonce)


def _source(plugin: Plugin, node: Node, registry: CanaryRegistry) -> str | None:
    """A module from outside the repository gives way to a canary, and any other outside address to nothing."""
    assert plugin.source
    if plugin.source.local and not plugin.includes:
        return None
    if plugin.event:
        name = f"{registry.run_nonce(plugin)}.mjs"
        registry.files[name] = registry.module(plugin)
        return f"file://{CANARY_FOLDER}/{name}"
    if node.string == plugin.source.location and "://" not in node.string:
        return f"{BLANK}/{BLANK}"
    return None


def _body(document: Document, declarations: Sequence[Declaration], registry: CanaryRegistry) -> str:
    """A nonce, the imports and the inline commands. Its length stays, since agents have budgets for text."""
    text = document.text
    if not text[document.body_start :].strip():
        return text[document.body_start :]
    lines: list[str] = []
    for declaration in declarations:
        if _is_whole_file(declaration):
            lines.insert(0, registry.text_nonce(declaration))
            lines += [f"@{text[path.span.start : path.span.end]}" for path in declaration.includes]
        elif declaration.event == "invocation" and declaration.span.start >= document.body_start:
            start = declaration.span.start
            form = _INLINE_FORMS.get(text[start - 2 : start], _BLOCK_FORM)
            lines.append(form % registry.program(declaration))
    kept = "".join(f"{line}\n\n" for line in dict.fromkeys(lines))
    return _padded(kept, len(text) - document.body_start) if declarations else f"# {BLANK}\n"


def _padded(text: str, length: int) -> str:
    filler = " text"
    return text + filler * ((length - len(text)) // len(filler))


def _as_loose(front_matter: str, original: str) -> str:
    """Front matter that was not valid YAML stays so, since only some agents accept it."""
    if front_matter == original or _is_yaml(original) or not _is_yaml(front_matter):
        return front_matter
    opening = re.match(r"\s*+---[ \t]*+(\r\n?|\n)", front_matter)
    assert opening
    return splice(front_matter, [Edit(opening.end(), opening.end(), f"{BLANK}: a: b{opening[1]}")])


def _is_yaml(text: str) -> bool:
    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except (yaml.YAMLError, ValueError):
        return False
    return True
