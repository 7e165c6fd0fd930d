"""The servers that a change approves in the user's place."""

from collections.abc import Iterator, Sequence

from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Inventory


def newly_approved(changes: Sequence[Change], head: Inventory) -> Iterator[tuple[Change, Declaration]]:
    """Each new approval, with each live server that it covers."""
    approvals = list(filter(_is_new_approval, changes))
    if not approvals:
        return
    servers: dict[tuple[str, str, str], list[Declaration]] = {}  # by owner, project and what would approve them
    for server in head.declarations:
        if server.kind == "server" and server.live and not server.inactive:
            for name in (server.name, "*"):
                servers.setdefault((server.owner, server.project, name), []).append(server)
    for change in approvals:
        approval = change.declaration
        for server in servers.pop((approval.owner, approval.project, approval.approves), ()):
            yield change, server


def _is_new_approval(change: Change) -> bool:
    approval = change.after
    if not approval or not approval.approves or not approval.live or approval.inactive:
        return False
    return not change.before or change.before.approves != approval.approves
