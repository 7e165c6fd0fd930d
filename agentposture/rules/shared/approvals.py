"""The servers that a change approves in the user's place."""

from collections.abc import Iterator, Sequence

from agentposture.core.changes import Change
from agentposture.core.model import Inventory, Permission, ServerEntry


def newly_approved(changes: Sequence[Change], head: Inventory) -> Iterator[tuple[Change, ServerEntry]]:
    """Each new approval, with each live server that it covers."""
    approvals = list(filter(_is_new_approval, changes))
    if not approvals:
        return
    servers: dict[tuple[str, str, str], list[ServerEntry]] = {}  # by owner, project and what would approve them
    for server in head.servers:
        if server.in_effect:
            for name in (server.name, "*"):
                servers.setdefault((server.owner, server.project, name), []).append(server)
    for change in approvals:
        approval = change.declaration
        assert isinstance(approval, Permission)
        for server in servers.pop((approval.owner, approval.project, approval.approves), ()):
            yield change, server


def _is_new_approval(change: Change) -> bool:
    approval = change.after
    if not isinstance(approval, Permission) or not approval.approves or not approval.in_effect:
        return False
    return not isinstance(change.before, Permission) or change.before.approves != approval.approves
