"""Changes chosen declarations in a real file, and keeps all the rest."""

import shlex
from collections.abc import Iterable, Iterator, Mapping

from agentposture.core.model import Declaration, Route, ServerEntry, Span, rule_of
from agentposture.experiments.twin.rewrite import syntax_for
from agentposture.lab import canaries
from agentposture.syntax import Node, decode, parse
from agentposture.syntax.edits import Edit, splice
from agentposture.syntax.structure import REMOVED, restructure


def revise(
    path: str,
    data: bytes,
    *,
    servers: Mapping[ServerEntry, str] | None = None,
    without: Iterable[Declaration] = (),
) -> bytes | None:
    """The file, with each of `servers` pointed at the stand-in for its nonce and each of `without` removed.

    `data` is the file as the inventory saw it. Declarations of other files are ignored. None: delete the file.
    """
    gone = [declaration for declaration in without if declaration.span.path == path]
    moved = {server: nonce for server, nonce in (servers or {}).items() if server.span.path == path}
    removed = {declaration.route for declaration in gone}
    decoded = decode(data)
    if () in removed:  # a file of plain text: rules are stretches of it, and a hook or plugin is all of it
        if any(rule_of(declaration) is None for declaration in gone):
            return None
        cuts = [_cut(decoded.text, declaration.span) for declaration in gone]
        return decoded.encode(splice(decoded.text, cuts))
    syntax = syntax_for([path], decoded.text, [*gone, *moved])
    document = parse(path, decoded.text, syntax)
    changes: dict[Route, object] = dict.fromkeys(removed, REMOVED)
    for server, nonce in moved.items():
        if server.route not in removed:
            changes.update(_redirected(document.root.at(server.route), server, nonce))
    return decoded.encode(restructure(document, syntax, changes)) if changes else data


def _cut(text: str, rule: Span) -> Edit:
    """The span of a rule that is written as a call ends before its closing bracket."""
    end = rule.end + 1 if text.startswith(")", rule.end) else rule.end
    return Edit(rule.start, end, "")


def _redirected(entry: Node, server: ServerEntry, nonce: str) -> Iterator[tuple[Route, object]]:
    def written_at(span: Span) -> Iterator[Node]:
        return (node for node in entry.walk() if (node.start, node.end) == (span.start, span.end))

    # A folder or a variable that the lab lacks would keep the stand-in from starting.
    for key in ("cwd", "bearer_token_env_var"):
        if entry[key]:
            yield entry[key].route, REMOVED
    argv = canaries.server(nonce)
    if server.url:
        for node in written_at(server.url.span):
            yield node.route, canaries.remote_server(nonce, server.transport)
    for command in server.commands:
        for node in written_at(command.span):
            if node.is_list:
                yield node.route, argv
            elif command.shell:
                yield node.route, shlex.join(argv)
            else:
                yield node.route, argv[0]
                arguments = next(written_at(command.arguments), None) if command.arguments else None
                if arguments is None:
                    yield (*node.route[:-1], "args"), argv[1:]
                else:
                    yield arguments.route, argv[1:]
