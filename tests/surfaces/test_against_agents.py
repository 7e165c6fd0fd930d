"""If a real agent starts the canary, we list it or call the file unreadable. `fuzz/agents.py` is the long form."""

import pytest

from agentposture.agents.install import choose, install_each
from tests.support import loose

pytestmark = pytest.mark.lab


@pytest.mark.parametrize("agent", ["claude", "copilot"])
@pytest.mark.matrix
def test_no_loose_form_runs_unseen(agent):
    [installed] = install_each(choose([agent]), "bleed", False, lambda message: None)
    counts, missed = loose.compare(installed, seed=1, runs=1, many=20)
    assert missed == []
    assert counts["listed", True] >= 5 and counts["passed over", False] >= 5
