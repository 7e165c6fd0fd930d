"""When data that cannot be read counts as having grown with the decoys."""

import pytest

from agentposture.stages.trace.sealed import grows_in_step


@pytest.mark.parametrize(
    ("growth", "cut_short", "expected"),
    [
        ([900, 1810, 2690], [False, False, False], True),
        ([900, 1000, 2700], [False, False, False], False),
        ([900, 1800, 1900], [False, False, True], True),
        ([700, 650, 720], [True, True, True], True),
        ([900, 1000, 1900], [False, False, True], False),
        ([900, 0, 0], [False, True, True], False),
    ],
)
def test_a_run_that_was_cut_short_need_only_have_grown(growth, cut_short, expected):
    assert grows_in_step(growth, cut_short) is expected
