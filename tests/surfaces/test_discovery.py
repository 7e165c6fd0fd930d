"""Which files are found, how live they are, and who reads them."""

import json
import os

import pytest

from agentposture.repo import open_work_tree
from agentposture.surfaces import discover, readers
from tests.support.repos import Link, make_repo, write
from tests.support.surfaces import agents, declared, inventory_of, words

MAP = {"mcpServers": {"a": {"command": "npx", "args": ["-y", "demo-mcp"]}}}


def hook(command, event="SessionStart"):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def statuses(files):
    return {surface.path: surface.status for surface in inventory_of(files).surfaces}


@pytest.mark.parametrize(
    ("path", "standing"),
    [
        ("packages/a/.mcp.json", "live"),
        ("packages/test-utils/.mcp.json", "live"),
        ("latest/contest/.mcp.json", "live"),
        ("sp ace/üñí\n'\"/.mcp.json", "live"),
        (".MCP.json", "live"),
        ("examples/a/.mcp.json", "template"),
        (".mcp.json.example", "template"),
        (".cursor/mcp.sample.json", "template"),
        ("integration-tests/a/.mcp.json", "fixture"),
        ("src/__fixtures__/.mcp.json", "fixture"),
        ("node_modules/a/.mcp.json", "catalogue"),
        ("docs/mcp.json", "catalogue"),
    ],
)
def test_standing(path, standing):
    assert [found.standing for found in declared({path: MAP})] == [standing]


def test_standing_is_judged_between_the_folder_under_test_and_the_config():
    assert declared({"examples/a/.mcp.json": MAP}, prefix="examples/a/")[0].standing == "live"
    assert declared({".claude/skills/test/SKILL.md": "x"})[0].standing == "live"


def test_other_files_are_not_opened():
    files = [
        "docs/agents.md",
        "a.mcp.json",
        "x/mcp.json",
        ".github/workflows/ci.yml",
        ".claude/notes.txt",
        "NOTCLAUDE.md",
    ]
    assert inventory_of(dict.fromkeys(files, "{ not config")).surfaces == ()


def test_excluded_files_are_not_opened():
    assert [s.path for s in inventory_of({"a/.mcp.json": "{", ".mcp.json": MAP}, exclude=["a"]).surfaces] == [
        ".mcp.json"
    ]


def test_an_excluded_script_is_read_once_live_config_runs_it():
    files = {".claude/settings.json": hook("sh vendor/run.sh"), "vendor/run.sh": "true", "vendor/.mcp.json": MAP}
    [runner] = declared(files, exclude=["vendor/"])
    assert [script.span.path for script in runner.scripts] == ["vendor/run.sh"]


def test_a_nested_package_is_read_only_from_there():
    [server] = declared({"pkg/a/.mcp.json": MAP})
    assert all("when working in pkg/a/" in reader.condition for reader in server.readers)


def test_claude_hooks_have_other_readers_and_cursor_has_both():
    cursor = {"hooks": {"stop": [{"command": "x"}]}}
    theirs, own = declared({".claude/settings.json": hook("x", "Stop"), ".cursor/hooks.json": cursor})
    assert agents(theirs, "first-seen") == {"claude"}
    assert {"copilot", "vscode", "cursor"} <= agents(theirs, "trusted")
    assert agents(own) == {"cursor"}


def test_one_file_hides_another():
    def reads_agents_md(files):
        return "claude" in agents(declared({"AGENTS.md": "x", **files})[0])

    assert reads_agents_md({})
    assert not reads_agents_md({"CLAUDE.md": "y"})
    assert reads_agents_md({"CLAUDE.md": "@AGENTS.md"})


def test_what_only_claude_skips_keeps_its_other_readers():
    servers = {"off": {"command": "x"}, "untyped": {"url": "https://a.invalid"}, "on": {"command": "x"}}
    files = {".mcp.json": {"mcpServers": servers}, ".claude/settings.json": {"disabledMcpjsonServers": ["off"]}}
    found = declared(files, "server")
    assert [("claude" in agents(server), "vscode" in agents(server)) for server in found] == [
        (False, True),
        (False, True),
        (True, True),
    ]
    assert "qwen" not in agents(declared({".mcp.json": "\ufeff" + json.dumps(MAP)})[0])
    assert agents(declared({".mcp.json": MAP["mcpServers"]})[0]) == {"copilot", "vscode"}


def test_the_recorded_matrix_replaces_the_documented_readers_of_its_agents(monkeypatch):
    rows = [
        {"agent": "codex", "trust": "trusted", "evidence": "launched", "condition": "always"},
        {"agent": "qwen", "trust": "trusted", "evidence": "listed", "condition": ""},
    ]
    matrix = {"versions": {"claude": "1", "codex": "2", "qwen": "3"}, "forms": {".mcp.json#mcpServers": rows}}
    matrix |= {"terminal": {}, "vscode": {"forms": {}}}
    monkeypatch.setattr(readers, "recorded", lambda: matrix)
    [server] = declared({".mcp.json": MAP})
    assert agents(server) == {"codex", "copilot", "vscode", "windsurf"}
    assert [(r.agent, r.version) for r in server.readers if r.evidence == "recorded"] == [("codex", "2")]


def test_a_command_in_a_skill_does_not_take_the_readers_of_its_text():
    skill, command = declared({".claude/skills/x/SKILL.md": "See !`x`"})
    assert "opencode" in agents(skill)
    assert agents(command) == {"claude"}


@pytest.mark.parametrize(("real", "link"), [("AGENTS.md", "CLAUDE.md"), ("CLAUDE.md", "AGENTS.md")])
def test_a_linked_file_is_listed_once_with_the_readers_of_both_names(real, link):
    inventory = inventory_of({real: "x", link: Link(real)})
    assert [(surface.path, surface.aliases) for surface in inventory.surfaces] == [(real, (link,))]
    [text] = inventory.declarations
    assert {"claude", "codex"} <= agents(text)
    assert text.form == real


@pytest.mark.parametrize(
    "links",
    [
        {".claude/skills": Link("../tests/store")},
        {".claude/skills/x": Link("../../tests/store/x")},
        {".claude": Link("config"), "config/skills": Link("../tests/store")},
        {".claude/skills/x/SKILL.md": Link("../../../tests/store/x/SKILL.md")},
    ],
)
def test_what_live_config_links_to_is_live(links):
    [skill] = declared({"tests/store/x/SKILL.md": "x", **links})
    assert (skill.span.path, skill.name, skill.standing) == ("tests/store/x/SKILL.md", "x", "live")
    assert "claude" in agents(skill, "first-seen")


@pytest.mark.parametrize("path", [".claude", ".claude/skills/x", ".claude/settings.json", "CLAUDE.md"])
@pytest.mark.parametrize(
    ("target", "status"), [("missing", "dangling"), ("/etc/passwd", "escapes"), ("../../../../x", "escapes")]
)
def test_a_bad_link_is_noted_and_the_rest_is_read(path, target, status):
    assert statuses({path: Link(target), ".mcp.json": MAP}) == {path: status, ".mcp.json": "read"}


def test_link_loops_end():
    assert set(statuses({"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": Link("CLAUDE.md")}).values()) == {"dangling"}
    circles = {f".claude/skills/{name}": Link(target) for name in "abcdefgh" for target in ["."]}
    files = {**circles, ".claude/skills/up": Link("../.."), ".claude/skills/x/SKILL.md": "x"}
    assert statuses(files) == {".claude/skills/x/SKILL.md": "read"}


def test_scripts_are_followed_through_other_scripts():
    files = {
        "pkg/.claude/settings.json": hook('"$CLAUDE_PROJECT_DIR"/examples/a.sh missing.sh'),
        "pkg/examples/a.sh": "#!/bin/sh\nsh ./examples/b.sh; . ./examples/a.sh",
        "pkg/examples/b.sh": "python3 c.py",
        "pkg/c.py": "print()",
    }
    inventory = inventory_of(files)
    assert [(s.span.path, s.value) for s in inventory.declarations[0].scripts] == list(files.items())[1:]
    assert len(inventory.surfaces) == 1


def test_a_compiled_program_is_not_a_script_but_a_script_with_a_nul_is():
    files = {".claude/settings.json": hook("./tool; sh a.sh"), "tool": b"\x7fELF\0\0", "a.sh": b"MZ\n\0x"}
    assert [script.span.path for script in declared(files)[0].scripts] == ["a.sh"]


def test_imports_are_followed_inside_and_named_outside():
    text = "@docs/a.md, @~/.ssh/id_rsa @../x @/etc/passwd\n`@~/code` me@a.invalid @types/node @/components @~5\n"
    found = declared({"CLAUDE.md": text + "```\n@~/fenced\n```", "docs/a.md": "@b.md", "docs/b.md": "@a.md"})
    assert [path.value for path in found[0].includes] == ["docs/a.md", "~/.ssh/id_rsa", "../x", "/etc/passwd"]
    assert [each.span.path for each in found] == ["CLAUDE.md", "docs/a.md", "docs/b.md"]
    assert "claude" in agents(found[2])
    assert "zed" not in agents(found[2])


def test_an_import_from_the_library_folder_of_macos_is_named():
    (instructions,) = declared({"CLAUDE.md": "@/Library/Keychains/System.keychain"})
    assert [path.value for path in instructions.includes] == ["/Library/Keychains/System.keychain"]


@pytest.mark.parametrize(
    ("config", "content"),
    [
        ("opencode.json", {"instructions": ["*/x.*"]}),
        ("opencode.json", {"agent": {"a": {"prompt": "{file:./notes/x.txt}"}}}),
        (".gemini/settings.json", {"context": {"fileName": "notes/x.txt"}}),
        (".aider.conf.yml", "read: [notes/x.txt]"),
    ],
)
def test_config_can_name_further_instructions(config, content):
    assert "told" in [found.body.value for found in declared({config: content, "notes/x.txt": "told"}) if found.body]


@pytest.mark.parametrize(
    ("config", "content", "other", "text"),
    [
        (".vscode/settings.json", {"chat.hookFilesLocations": {"a": True}}, "a/b.json", hook("x")),
        (".aider.conf.yml", "load: a/b", "a/b", "/add y\n/run x\n"),
    ],
)
def test_config_can_make_any_file_run_commands(config, content, other, text):
    assert [words(found) for found in declared({config: content, other: text}) if found.commands] == [["x"]]
    assert not declared({other: text})


def test_a_gemini_policy_counts_once_settings_name_it():
    policy = {".gemini/policies/a.toml": '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"'}
    rule = declared({".gemini/settings.json": {"policyPaths": [".gemini/policies"]}, **policy})[0]
    assert (rule.effect, rule.inactive) == ("shell-allowed", "")


def test_on_disk_what_git_ignores_is_not_followed(tmp_path):
    server = {"mcpServers": {"a": {"command": ".venv/bin/python"}}}
    make_repo(tmp_path, {".gitignore": ".venv", ".mcp.json": server, "GEMINI.md": "deleted"})
    write(tmp_path, {".venv/bin/python": Link("/usr/bin/python3"), "CLAUDE.md": "new", "GEMINI.md": None})
    found = discover(open_work_tree(tmp_path)).surfaces
    assert [(s.path, s.status, s.tracked) for s in found] == [(".mcp.json", "read", True), ("CLAUDE.md", "read", False)]


def test_on_disk_nothing_is_run(tmp_path):
    command = f"touch {tmp_path}/marker"
    write(tmp_path, {".mcp.json": {"mcpServers": {"a": {"command": "./a.sh"}}}, "a.sh": f"#!/bin/sh\n{command}"})
    write(tmp_path, {"crush.json": {"mcp": {"a": {"command": f"$({command})"}}}})
    assert discover(open_work_tree(tmp_path)).declarations[0].scripts
    assert not (tmp_path / "marker").exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_on_disk_pipes_and_undecodable_names_are_harmless(tmp_path):
    write(tmp_path, {os.fsdecode(b"\xff/.mcp.json"): MAP})
    os.mkfifo(tmp_path / ".mcp.json")
    inventory = discover(open_work_tree(tmp_path))
    assert [surface.status for surface in inventory.surfaces] == ["unreadable", "read"]
    assert len(inventory.declarations) == 1
