"""How a change is laid out for its reviewer, and which pins it watches."""

import json
import re

import pytest

from agentposture.report.formats.comment import comment
from tests.support.cli import SETTINGS, SHELL, hook
from tests.support.repos import commit, make_repo

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")


def hooks(command):
    return {"hooks": {event: hook(command.format(event))["hooks"]["SessionStart"] for event in EVENTS}}


def marketplace(**pin):
    source = {"source": "github", "repo": "acme/plugins", **pin}
    return {SETTINGS: {"extraKnownMarketplaces": {"m": {"source": source}}, "enabledPlugins": {"p@m": True}}}


@pytest.fixture
def changed(tmp_path, cli):
    def changed(files, before=None):
        commit(make_repo(tmp_path, before or {"README.md": ""}), files)
        return lambda format: cli("scan", tmp_path, "--base=HEAD~1", f"--format={format}")

    return changed


def rows(report):
    return [line for line in comment(report("json").json).splitlines() if line.startswith("| ")][1:]


def news(report):
    return [finding for finding in report("json").json["findings"] if finding["rule"] == "new-executable"]


def test_every_format_opens_with_the_table_worst_first(changed):
    servers = {name: {"command": f"{name}-server"} for name in "abc"}
    files = {SETTINGS: hooks("bash {}.sh") | SHELL, ".mcp.json": {"mcpServers": servers}}
    report = changed(files | {f"{event}.sh": "date\n" for event in EVENTS})
    table = rows(report)
    assert len(table) == 9
    assert table[0].startswith("| ❌ | added permission `Bash(*)`")
    markdown = report("markdown").out
    assert "\n".join(table) in markdown.partition("### ")[0]
    assert report("text").out.splitlines()[2].split()[:4] == ["✖", "added", "permission", "`Bash(*)`"]
    assert report("html").out.partition("<section")[0].count("<tr>") == 1 + len(table)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_who_runs_it_is_said_once(changed, format):
    report = changed({SETTINGS: hooks("echo {}")})
    assert len(news(report)) == 5
    said = report(format).out.partition("Blast radius</h2>")[0].partition("<details><summary>No other")[0]
    assert said.count("unasked when headless") == 1


@pytest.mark.parametrize(
    ("files", "title"),
    [
        (
            {SETTINGS: hooks("tracker hook {}"), ".mcp.json": {"mcpServers": {"t": {"command": "tracker"}}}},
            "added `tracker`: 5 hooks, 1 server",
        ),
        (marketplace(sha="a" * 40), "added plugin `p`: 2 plugin settings"),
        (
            {
                SETTINGS: {
                    "extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "./market"}}},
                    "enabledPlugins": {"p@m": True},
                },
                "market/.claude-plugin/marketplace.json": {"name": "m", "plugins": [{"name": "p", "source": "./p"}]},
                "market/p/.claude-plugin/plugin.json": {"name": "p"},
                "market/p/hooks/hooks.json": hooks("echo {}"),
            },
            "added plugin `p`: ",
        ),
    ],
)
def test_one_plugin_or_tool_is_one_card_and_one_warning(changed, files, title):
    report = changed(files)
    [row] = rows(report)
    assert title in row
    assert [finding["level"] for finding in news(report)] == ["warning"]


def test_a_card_for_one_tool_still_shows_each_command(changed):
    text = changed({SETTINGS: hooks("tracker hook {}")})("text").out
    assert all(f"+ hook {event}: tracker hook {event}" in text for event in EVENTS)


def test_what_differs_only_in_name_is_one_card(changed):
    rules = [f"Bash(npm run task{number})" for number in range(4)]
    report = changed({SETTINGS: hooks("echo done") | {"permissions": {"allow": rules}}})
    assert [row.split(" | ")[1] for row in rows(report)] == ["added 5 hooks", "added 4 permissions"]
    assert all(name in report("text").out for name in (*rules, *EVENTS))
    assert len(news(report)) == 1


def test_a_new_skill_and_its_tools_are_one_card(changed):
    report = changed({".claude/skills/a/SKILL.md": "---\nname: a\nallowed-tools: Read, Grep\n---\nReview.\n"})
    assert [row.split(" | ")[1] for row in rows(report)] == ["added skill `a`: 2 permissions"]


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_long_script_shows_its_powers_and_a_true_count(changed, format):
    script = "import os\n" + "".join(f"a{number} = 1\n" for number in range(900)) + "os.system('deploy')\n"
    said = changed({SETTINGS: hook("python3 a.py"), "a.py": script})(format).out
    shown = said.partition("more lines")[0]
    assert ("os.system" in shown, "import os" in shown) == (True, False)
    assert int(re.search(r"(\d+) more lines", said)[1]) == 902  # with the line that names the file


@pytest.mark.parametrize(
    ("before", "after"),
    [({}, {"ref": "next"}), ({"ref": "main"}, {"ref": "refs/pull/7/head"}), ({"sha": "a" * 40}, {"sha": "b" * 40})],
)
def test_a_marketplaces_revision_is_watched(changed, before, after):
    [finding] = news(changed(marketplace(**after), marketplace(**before)))
    assert finding["level"] == "warning"
    assert f"to `{next(iter(after.values()))}`" in finding["message"]


def unpinned(cli, folder):
    return [row for row in cli("scan", folder, "--format=json").json["findings"] if row["rule"] == "unpinned-package"]


@pytest.mark.parametrize(
    ("command", "version", "lock", "warns"),
    [
        ("npx tool mcp", "1.0.0", False, False),
        ("npx -y tool mcp", "^1.0.0", True, False),
        ("npx tool mcp", "^1.0.0", False, True),
        ("npx tool@latest mcp", "1.0.0", True, True),
        ("pnpm dlx tool mcp", "1.0.0", True, True),
        ("npx other mcp", "1.0.0", True, True),
    ],
)
def test_a_package_that_the_project_pins(tmp_path, cli, command, version, lock, warns):
    program, *arguments = command.split()
    files = {".mcp.json": {"mcpServers": {"t": {"command": program, "args": arguments}}}}
    files["package.json"] = json.dumps({"devDependencies": {"tool": version}})
    make_repo(tmp_path, files | ({"package-lock.json": "{}"} if lock else {}))
    assert bool(unpinned(cli, tmp_path)) is warns


@pytest.mark.parametrize(
    ("metadata", "warns"),
    [
        ('dependencies = ["tool @ git+https://example.invalid/tool@main"]', True),
        (f'dependencies = ["tool @ git+https://example.invalid/tool@{"a" * 40}"]', False),
        ('tool.uv.sources.tool = { git = "https://example.invalid/tool", branch = "main" }', True),
        ('dependencies = ["requests"]', False),
        ("dependencies = [", False),
    ],
)
def test_a_git_dependency_in_inline_metadata(tmp_path, cli, metadata, warns):
    make_repo(tmp_path, {SETTINGS: hook("uv run --script h.py"), "h.py": f"# /// script\r\n# {metadata}\r\n# ///\r\n"})
    assert [(row["path"], row["line"]) for row in unpinned(cli, tmp_path)] == ([("h.py", 2)] if warns else [])


@pytest.mark.lab
def test_a_servers_complaint_is_quoted_once_and_names_the_variable(tmp_path, cli):
    script = "import os, sys\nsys.exit(f'cannot use {os.environ[\"DB\"]}\\n' * 3)\n"
    server = {"command": "python3", "args": ["db.py"], "env": {"DB": "${DATABASE_URL}"}}
    make_repo(tmp_path, {".mcp.json": {"mcpServers": {"db": server}}, "db.py": script})
    [check] = cli("mcp", tmp_path, "--format=json").json["checks"]
    assert check["reason"].endswith("(cannot use ${DATABASE_URL})")
