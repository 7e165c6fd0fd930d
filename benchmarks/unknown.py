"""What the search for unknown agents finds in checkouts, and its share of `scan`.

    python benchmarks/unknown.py FOLDER...

Start-up is left out of `scan`'s time, so the real share is smaller.
"""

import sys
import time
from pathlib import Path

from agentposture import rules
from agentposture.core.policy_types import Policy
from agentposture.repo import open_work_tree
from agentposture.surfaces.discovery import Discovery
from agentposture.surfaces.vendors.unknown import UNKNOWN


class TimedDiscovery(Discovery):
    seconds = 0.0

    def enter_unknown(self):
        start = time.process_time()
        super().enter_unknown()
        self.seconds = time.process_time() - start


def main(folders):
    searching = scanning = 0.0
    for folder in folders:
        start = time.process_time()
        discovery = TimedDiscovery(open_work_tree(Path(folder)), ())
        inventory = discovery.run()
        findings = rules.check(inventory, Policy())
        scanning += time.process_time() - start
        searching += discovery.seconds
        for surface in inventory.surfaces:
            if surface.owner == UNKNOWN:
                raised = [finding for finding in findings if finding.places[0].span.path == surface.path]
                levels = [f"{finding.level} {finding.rule}" for finding in raised]
                print(Path(folder).name, surface.path, surface.standing, *levels, sep="\t")
    print(f"{len(folders)} repositories: {searching:.2f} s of {scanning:.1f} s, or {searching / scanning:.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])
