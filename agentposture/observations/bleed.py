"""What agents did on the twin."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from agentposture.core.model import Declaration, Reader
from agentposture.core.policy_types import Lock, Policy

Hits = dict[Declaration, list[Reader]]  # in the order of their lines


class BleedObservation(NamedTuple):
    honoured: Hits
    unreviewed: Callable[[Declaration, Reader], bool]  # the lock, if there is one, does not hold this reach
    got_key: Callable[[Declaration, Reader], bool]  # the decoy key arrived at this endpoint
    name_of: Callable[[Declaration], str]  # as the lock names it
    policy: Policy
    lock: Lock | None = None

    def per_file(self, counts: Callable[[Declaration, Reader], bool]) -> Iterable[Hits]:
        """The unreviewed hits for which `counts` holds, grouped by file."""
        files: dict[str, Hits] = defaultdict(dict)
        for declaration, readers in self.honoured.items():
            counted = [
                reader for reader in readers if counts(declaration, reader) and self.unreviewed(declaration, reader)
            ]
            if counted:
                files[declaration.span.path][declaration] = counted
        return files.values()
