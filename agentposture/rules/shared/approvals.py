"""The servers that a change approves in the user's place."""

from collections.abc import Iterator, Sequence

from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Inventory


def newly_approved(changes: Sequence[Change], head: Inventory) -> Iterator[tuple[Change, Declaration]]:
    """Each new approval, with each live server that it covers."""
    approving = (change for change in changes if change.after and change.after.approves)
    approvals = [change for change in approving if change.declaration.live and not change.declaration.inactive]
    approvals = [
        change for change in approvals if not change.before or change.before.approves != change.declaration.approves
    ]
    servers: dict[tuple[str, str, str], list[Declaration]] = {}
    if approvals:
        for declaration in head.declarations:
            if declaration.kind == "server" and declaration.live and not declaration.inactive:
                for name in (declaration.name, "*"):
                    servers.setdefault((declaration.owner, declaration.project, name), []).append(declaration)
    for change in approvals:
        approval = change.declaration
        yield from (
            (change, declared) for declared in servers.pop((approval.owner, approval.project, approval.approves), ())
        )
