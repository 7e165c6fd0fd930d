"""Changes chosen declarations in a real file, and keeps all the rest."""

import shlex
from collections.abc import Iterable, Iterator, Mapping

from agentposture.core.model import Declaration, Route, Span
from agentposture.experiments.twin.rewrite import syntax_for
from agentposture.lab import canaries
from agentposture.syntax import Node, decode, parse
from agentposture.syntax.edits import Edit, splice
from agentposture.syntax.structure import REMOVED, restructure


def revise(
    path: str,
    data: bytes,
    *,
    servers: Mapping[Declaration, str] | None = None,
    without: Iterable[Declaration] = (),
) -> bytes | None:
    """`data` is the file as the inventory saw it. Each of `servers` is pointed at the stand-in for its nonce, and
    each of `without` is removed. Declarations of other files are passed over. None means that the file goes."""
    gone = [declaration for declaration in without if declaration.span.path == path]
    moved = {server: nonce for server, nonce in (servers or {}).items() if server.span.path == path}
    removed = {declaration.route for declaration in gone}
    decoded = decode(data)
    if () in removed:  # a file of plain text: rules are stretches of it, and a hook or plugin is all of it
        if any(declaration.rule is None for declaration in gone):
            return None
        spans = (declaration.span for declaration in gone)  # that of a call ends before its bracket
        cuts = [Edit(span.start, span.end + decoded.text.startswith(")", span.end), "") for span in spans]
        return decoded.encode(splice(decoded.text, cuts))
    syntax = syntax_for([path], decoded.text, [*gone, *moved])
    document = parse(path, decoded.text, syntax)
    changes: dict[Route, object] = dict.fromkeys(removed, REMOVED)
    for server, nonce in moved.items():
        if server.route not in removed:
            changes.update(_redirected(document.root.at(server.route), server, nonce))
    return decoded.encode(restructure(document, syntax, changes)) if changes else data


def _redirected(entry: Node, server: Declaration, nonce: str) -> Iterator[tuple[Route, object]]:
    def written_at(span: Span) -> Iterator[Node]:
        return (node for node in entry.walk() if (node.start, node.end) == (span.start, span.end))

    # A folder or a variable that the lab lacks would keep the stand-in from starting.
    yield from ((entry[key].route, REMOVED) for key in ("cwd", "bearer_token_env_var") if entry[key])
    argv = canaries.server(nonce)
    if server.url:
        for node in written_at(server.url.span):
            yield node.route, canaries.remote_server(nonce, server.transport)
    for command in server.commands:
        for node in written_at(command.span):
            if node.is_list or command.shell:
                yield node.route, argv if node.is_list else shlex.join(argv)
            else:
                arguments = next(written_at(command.arguments), None) if command.arguments else None
                yield node.route, argv[0]
                yield (*node.route[:-1], "args") if arguments is None else arguments.route, argv[1:]
