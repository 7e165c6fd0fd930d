import copy
import json

import pytest

from agentposture.agents import AGENTS
from agentposture.agents.install import choose
from agentposture.stages.bleed import matrix
from scripts.generators import matrix_page, record
from tests.support.repos import PROJECT

RECORDED = json.loads(record.RECORDED.read_text())


@pytest.mark.lab
@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.matrix
def test_a_fresh_run_agrees_with_the_record(agent):
    """If this fails after a deliberate change, run `python -m scripts.generate matrix`."""
    assert record.differences(RECORDED, matrix.record([agent])) == []


def test_the_record_is_for_the_pinned_versions():
    assert RECORDED["versions"] == {release.agent.id: release.version for release in choose(["all"])}


def test_the_file_and_the_page_are_as_generated():
    page = (PROJECT / "docs/agents.md").read_text(encoding="utf-8")
    assert record.dumps(RECORDED) == record.RECORDED.read_text()
    assert matrix_page.updated(page, RECORDED) == page


def test_each_default_agent_has_results_on_a_terminal():
    assert [agent for agent, forms in RECORDED["terminal"].items() if forms] == [each.agent.id for each in choose()]


def test_a_question_that_goes_is_a_difference():
    fresh = copy.deepcopy(RECORDED)
    fresh["terminal"]["claude"][".mcp.json#mcpServers"] = {"after": ["trust"], "named": False}
    assert record.differences(RECORDED, fresh) == [
        "+ .mcp.json#mcpServers: claude, on a terminal after one trust prompt that does not name it",
        "- .mcp.json#mcpServers: claude, on a terminal after two prompts, one of which names it",
    ]


def test_recording_one_agent_keeps_the_others_rows():
    fresh = {"versions": {"codex": "9.0.0"}, "forms": dict.fromkeys(RECORDED["forms"], ()), "terminal": {"codex": {}}}
    merged = record.merged(RECORDED, fresh)
    changes = record.differences(RECORDED, merged)
    assert changes
    assert all(change.startswith("- ") and ": codex, " in change for change in changes)


def test_a_reader_that_comes_or_goes_is_a_difference():
    fresh = copy.deepcopy(RECORDED)
    fresh["forms"][".cursor/mcp.json#mcpServers"].append(fresh["forms"][".github/mcp.json#mcpServers"].pop())
    assert record.differences(RECORDED, fresh) == [
        "+ .cursor/mcp.json#mcpServers: copilot, trusted, launched, hidden by another file",
        "- .github/mcp.json#mcpServers: copilot, trusted, launched, hidden by another file",
    ]
