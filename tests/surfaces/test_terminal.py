"""What the record says of a terminal, and how reports word it."""

import pytest

from agentposture.surfaces.consent import occasions
from agentposture.surfaces.readers import on_terminal, recorded

TRUST = "after one trust prompt that does not name it"


@pytest.mark.parametrize(
    ("readers", "expected"),
    [
        (
            [("copilot", "trusted", TRUST), ("claude", "first-seen", TRUST), ("claude", "trusted", TRUST)],
            [(f"unasked when headless, and on a terminal {TRUST}", ["claude"]), ("once trusted", ["copilot"])],
        ),
        (
            [("kilo-cli", "first-seen", ""), ("opencode", "first-seen", "unasked")],
            [("unasked, headless or on a terminal", ["opencode"]), ("in a fresh clone", ["kilo-cli"])],
        ),
        ([("codex", "trusted", TRUST)], [(f"once trusted, on a terminal {TRUST}", ["codex"])]),
        ([("qwen", "first-seen", "unasked"), ("qwen", "trusted", TRUST)], [("in a fresh clone", ["qwen"])]),
    ],
)
def test_agents_are_grouped_by_what_they_ask(readers, expected):
    assert list(occasions(readers).items()) == expected


def test_the_record_speaks_only_for_its_own_version():
    form = ".claude/settings.json#hooks"
    assert on_terminal(form, "claude", recorded()["versions"]["claude"]) == TRUST
    assert on_terminal(form, "claude", "1.0.0") == ""
