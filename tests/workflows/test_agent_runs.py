import json
import subprocess
import sys

import pytest

from agentposture import policy
from agentposture.core.policy_types import Policy
from agentposture.surfaces.workflows import mentions_agent
from agentposture.surfaces.workflows.launchers import ACTIONS, GH_AW, PROGRAMS
from tests.support.repos import PROJECT, make_repo, run_cli
from tests.support.rules import scan, server
from tests.support.workflows import CHECKOUT, PATH, SHELL, claude, dumped, inventory, level, run, runs, workflow


@pytest.mark.parametrize("launcher", [*ACTIONS, *PROGRAMS], ids=lambda each: each.name)
def test_every_launcher_is_found_and_has_a_source(launcher):
    step = (
        run(f"{launcher.name} {launcher.starts.split()[0]} x") if launcher.starts else {"uses": f"{launcher.name}@v1"}
    )
    assert [each.agent for each in runs(workflow(step))] == [launcher.agent]
    assert launcher.source.startswith("https://") and mentions_agent(GH_AW.name.encode())


def test_a_run_says_what_it_has():
    step = run(f'{SHELL} "$TITLE"'.replace("triage", '"$TITLE"'), TITLE="${{ github.event.issue.title }}")
    [found] = runs(workflow(CHECKOUT, step, permissions={"issues": "write"}))
    assert (found.triggers, found.started_by, found.checkout) == (("issues",), "anyone", "base")
    assert (found.permissions, found.secrets) == (("issues: write",), ("MODEL_KEY", "GITHUB_TOKEN"))
    assert (found.tools[0], found.sandbox, found.outside_text) == ("Bash", "none", ("issue title",))


COMPOSITE = dumped({"runs": {"using": "composite", "steps": [{"run": SHELL, "shell": "bash"}]}})


@pytest.mark.parametrize(
    ("step", "files", "path"),
    [
        (run("bash ci/a.sh"), {"ci/a.sh": "./ci/b\n", "ci/b": f"#!/bin/sh\n{SHELL}\n"}, "ci/b"),
        (run("npm run triage"), {"package.json": {"scripts": {"triage": SHELL}}}, PATH),
        ({"uses": "./ci", "env": run()["env"]}, {"ci/action.yml": COMPOSITE}, "ci/action.yml"),
    ],
)
def test_a_workflow_that_names_no_agent_is_followed_to_one(step, files, path):
    [found] = scan(workflow(CHECKOUT, step) | files, "exposed-agent")
    assert (found.level, found.span.path) == ("error", path)


@pytest.mark.parametrize(
    "files",
    [
        workflow(run("make test")),
        workflow(run("npm i -g @anthropic-ai/claude-code && claude --version && echo claude -p")),
        workflow(run("copilot svc deploy")),
        workflow(run(), path=f"packages/a/{PATH}"),
        {PATH: "on: [push\njobs: {"},
    ],
)
def test_other_workflows_are_no_surfaces(files):
    assert inventory(files).surfaces == ()


def test_a_broken_workflow_is_reported_if_it_mentions_an_agent():
    assert [each.rule for each in scan({PATH: "on: [push\nrun: claude -p"})] == ["unreadable-config"]


def test_calls_in_a_circle_end_with_a_finding():
    files = {PATH: dumped({"name": "claude", "on": "issues", "jobs": {k: {"uses": f"./{PATH}"} for k in "abcdef"}})}
    assert "limit" in scan(files, "unreadable-config")[0].message


def test_variables_that_double_one_another_end_with_a_finding():
    env = {"A0": "xx"} | {f"A{n + 1}": f"${{{{ env.A{n} }}}}" * 2 for n in range(60)}
    files = workflow(*({"run": "true"} for _ in range(300)), run(), env=env)
    assert "limit" in scan(files, "unreadable-config")[0].message


@pytest.mark.parametrize("junk", [None, 3, "claude", ["claude"], {"claude": [{}]}])
def test_values_of_the_wrong_type_do_no_harm(junk):
    step = claude() | {"if": junk, "env": junk, "name": junk}
    files = workflow(junk, {"with": junk, "uses": junk}, step, on={"issues": junk}, needs=junk, permissions=junk)
    assert len(runs(files)) == 1


def test_a_compiled_workflow_is_one_run_whose_flags_are_not_judged():
    jobs = {name: {"steps": [run("awf -- copilot -p x --allow-all-tools")]} for name in ("agent", "detection")}
    jobs["agent"]["steps"].append(run("copilot -p x --allow-all-tools"))
    files = {PATH: '# gh-aw-metadata: {"agent_id":"codex"}\n' + dumped({"on": "issues", "jobs": jobs})}
    assert [(each.agent, each.started_by) for each in runs(files)] == [("codex", "anyone")] and level(files) is None
    assert runs({PATH: files[PATH] + "env: {GH_AW_REQUIRED_ROLES: admin}\n"})[0].started_by == "maintainers"


def test_inline_config_goes_through_the_other_rules_on_its_own_line():
    text = (
        "on: push\njobs:\n  a:\n    steps:\n      - uses: google-github-actions/run-gemini-cli@v0\n        with:\n"
        '          settings: |\n            {"debug": ${{ vars.DEBUG }},\n             "mcpServers": {"docs":\n'
        '               {"command": "npx", "args": ["docs-mcp"]}}}\n'
    )
    assert [(each.rule, each.span.line) for each in scan({PATH: text})] == [("unpinned-package", 10)]
    escaped = claude(claude_args=f"--mcp-config '{json.dumps(server('npx', 'docs-mcp')['.mcp.json'])}'")
    assert [each.rule for each in scan(workflow(escaped, on="push"))] == ["unpinned-package"]


def test_ordinary_workflows_load_nothing_more(tmp_path):
    def loaded(name, files):
        code = "import sys; from agentposture.cli import main; main(['scan', sys.argv[1]]); print(*sys.modules)"
        command = [sys.executable, "-c", code, make_repo(tmp_path / name, {"AGENTS.md": "Hello.\n", **files})]
        return set(subprocess.check_output(command, cwd=PROJECT, text=True).splitlines()[-1].split())

    plain = loaded("ordinary", workflow(run("./test.sh")) | {"test.sh": "true\n"})
    assert plain == loaded("none", {}) and not {"yaml", "agentposture.surfaces.workflows.runs"} & plain


def test_a_policy_can_raise_a_note_on_live_config_but_not_on_a_fixture():
    step = run(f"{SHELL}; echo ${{{{ github.event.issue.body }}}}")
    files = workflow(step, gate="github.actor == 'ann'") | server("npx", "docs-mcp", path="tests/fixtures/a/.mcp.json")
    found = scan(files)
    kept = policy.apply(found, Policy(rules=dict.fromkeys((each.rule for each in found), "warning"))).kept
    assert [each.level for each in found] == ["note", "note"]
    assert {each.rule: each.level for each in kept} == {"exposed-agent": "warning", "unpinned-package": "note"}


def test_reports_and_merge_show_the_table_and_accept_unknown_kinds(tmp_path):
    folder = make_repo(tmp_path / "repo", workflow(claude("<b>|Read")))
    document = json.loads(run_cli("scan", folder, "--format", "json").stdout)
    [row] = document["declarations"]
    assert (row["kind"], row["run"]["started_by"]) == ("agent-run", "anyone")
    reader = {"agent": "claude", "version": None, "trust": "trusted", "evidence": "documented"}
    document["declarations"].append({"kind": "later", "name": "x", "path": "x", "line": 1, "readers": [reader]})
    (tmp_path / "a.json").write_text(json.dumps(document))
    for format in ("text", "markdown", "html"):
        for command in (("inventory", folder), ("merge", tmp_path / "a.json")):
            shown = run_cli(*command, "--format", format).stdout
            assert "gent run" in shown and "anyone" in shown and "MODEL" in shown
            assert format == "text" or "<b>" not in shown
