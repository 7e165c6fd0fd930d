"""Which agents run, and whose files they count as their own."""

import pytest

from agentposture.agents import AGENTS
from agentposture.agents.install import choose, install_each
from tests.support.surfaces import inventory_of

SIX = ["claude", "codex", "gemini", "copilot", "opencode", "qwen"]
SERVERS = {"mcpServers": {"docs": {"command": "docs"}}}


@pytest.mark.parametrize(
    ("specs", "files", "expected"),
    [
        ([], {"AGENTS.md": "Be brief.", "opencode.json": {}}, SIX),
        ([], {".clinerules": "Be brief.", ".factory/mcp.json": SERVERS}, [*SIX, "cline-cli", "factory"]),
        ([], {"tests/fixtures/.factory/mcp.json": SERVERS}, SIX),
        (["claude"], {".clinerules": "Be brief."}, ["claude"]),
        (["kilo", "continue-cli"], {}, ["kilo-cli", "continue-cli"]),
        ([], {".pi/extensions/a.ts": "", ".kimi-code/mcp.json": SERVERS}, [*SIX, "pi", "kimi"]),
        ([], {".vscode/mcp.json": {"servers": SERVERS["mcpServers"]}}, SIX),
        (["vscode"], {}, ["vscode"]),
        (["all"], {}, list(AGENTS)),
    ],
)
def test_a_further_agent_runs_if_it_is_named_or_has_files_here(specs, files, expected):
    assert [release.agent.id for release in choose(specs, inventory_of(files))] == expected


def test_all_gives_way_to_a_named_version():
    versions = {release.agent.id: release.version for release in choose(["all", "codex@0.22.0"])}
    assert (versions["codex"], len(versions)) == ("0.22.0", len(AGENTS))


def test_an_agent_that_needs_a_newer_node_is_skipped_with_the_remedy(monkeypatch):
    monkeypatch.setattr(AGENTS["pi"], "oldest_node", "999")
    [check] = install_each(choose(["pi"]), "bleed", True, print)
    assert (check.verdict, "needs Node.js 999 or newer" in check.reason) == ("skipped", True)


def test_an_editor_is_skipped_where_a_model_is_needed():
    [check] = install_each(choose(["vscode"]), "guard", True, print)
    assert (check.verdict, "no model" in check.reason) == ("skipped", True)


def test_a_cli_shares_its_editors_files_and_leaves_its_readers():
    [server] = inventory_of({".continue/mcpServers/a.json": SERVERS}).declarations
    assert not server.is_foreign("continue-cli")
    assert server.is_foreign("kilo-cli")
    assert [(reader.agent, reader.evidence) for reader in server.readers] == [("continue", "documented")]
