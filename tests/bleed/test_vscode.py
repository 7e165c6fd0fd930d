"""VS Code, in its open-source build."""

import json

import pytest

from tests.support.repos import make_repo, run_cli
from tests.support.surfaces import declared

SERVER = {"command": "server"}
TASK = {"label": "watch", "type": "shell", "command": "make", "runOptions": {"runOn": "folderOpen"}}
FILES = {
    ".vscode/mcp.json": {"servers": {"own": SERVER}},
    ".vscode/tasks.json": {"version": "2.0.0", "tasks": [TASK]},
    ".vscode/settings.json": {"chat.mcp.discovery.enabled": {"cursor-workspace": True}},
    ".cursor/mcp.json": {"mcpServers": {"adopted": SERVER}},
    ".roo/mcp.json": {"mcpServers": {"unread": SERVER}},
    ".mcp.json": {"mcpServers": {"later": SERVER}},
    ".claude/settings.json": {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}},
}


def test_the_record_replaces_the_documentation_only_for_what_that_version_started():
    evidence = {
        declaration.name: [reader.evidence for reader in declaration.readers if reader.agent == "vscode"]
        for declaration in declared(FILES)
        if declaration.executes
    }
    assert evidence == {
        **{name: ["recorded"] for name in ("own", "watch", "adopted")},
        **{name: ["documented"] for name in ("later", "Stop")},
        "unread": [],
    }


@pytest.mark.lab
def test_it_starts_its_own_and_cursors_once_trusted(tmp_path):
    result = run_cli("bleed", "--agents", "vscode", "--format", "json", cwd=make_repo(tmp_path, FILES))
    report = json.loads(result.stdout)
    [check] = report["checks"]
    assert check["verdict"] == "confirmed", check["reason"]
    assert "open-source build, it honoured other agents' files: it started commands from .cursor" in check["reason"]
    seen = {
        row["name"]: [(reader["trust"], reader["evidence"]) for reader in row["readers"] if reader["agent"] == "vscode"]
        for row in report["declarations"]
        if row["kind"] != "permission"
    }
    assert seen == {
        **{name: [("trusted", "launched")] for name in ("own", "watch", "adopted")},
        **{name: [("trusted", "documented")] for name in ("later", "Stop")},
        "unread": [],
    }
