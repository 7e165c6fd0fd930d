import json

import pytest

from tests.support.rules import hook, scan
from tests.support.workflows import (
    CHECKOUT,
    HEAD,
    KEY,
    MEMBERS,
    PATH,
    SHELL,
    action,
    claude,
    dumped,
    level,
    run,
    runs,
    workflow,
)

GEMINI, CODEX = "google-github-actions/run-gemini-cli", "openai/codex-action"
ANYONE = {"allow-users": "*"}
TARGET = "pull_request_target"
CONFIG = "pull-request-config"


def core(*tools):
    return json.dumps({"tools": {"core": tools}})


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (claude("Read,Bash"), "error"),
        (claude("Bash(python:*)"), "error"),
        (claude("Bash(gh issue comment:*)"), "warning"),
        (claude("mcp__github__update_issue"), "warning"),
        (claude("WebFetch"), "warning"),
        (claude("Bash(gh pr view:*),Bash(gh label list),mcp__github__get_issue_comments"), None),
        (claude(claude_args="--dangerously-skip-permissions"), "error"),
        (claude(claude_args="--dangerously-skip-permissions --disallowedTools Bash"), "warning"),
        (claude(claude_args="--permission-mode bypassPermissions --tools Read"), None),
        (claude(claude_args="# --allowedTools Bash\n--max-turns 3"), None),
        (claude("Read", settings='{"permissions": {"allow": ["Bash(*)"]}}'), "error"),
        (claude(allowed_non_write_users="ann,bob"), None),
        (claude(allowed_non_write_users="${{ github.event.issue.user.login }}"), "error"),
        (claude(allowed_non_write_users="", allowed_bots="*"), "warning"),
        (claude(github_token=""), None),
        (action("anthropics/claude-code-base-action", allowed_tools="Bash"), "error"),
        (action(GEMINI), "error"),
        (action(GEMINI, settings=core("run_shell_command(echo)")), "warning"),
        (action(GEMINI, settings=core("read_file")), None),
        (action(GEMINI, settings="${{ vars.SETTINGS }}"), "warning"),
        (action("QwenLM/qwen-code-action"), "error"),
        (action(CODEX, sandbox="danger-full-access"), None),
        (action(CODEX, **ANYONE), None),
        (action(CODEX, sandbox="danger-full-access", **ANYONE), "error"),
        (action(CODEX, **ANYONE, **{"codex-args": '["--sandbox", "danger-full-access"]'}), "error"),
        (action(CODEX, **ANYONE, **{"safety-strategy": "unsafe"}), "warning"),
        (
            {"uses": f"{CODEX}@v1", "with": {"openai-api-key": KEY, "sandbox": "danger-full-access", **ANYONE}},
            "warning",
        ),
        (action("anomalyco/opencode/github"), "note"),
        (run(), "error"),
        ({"run": SHELL}, "warning"),
        (run("claude -p hello"), None),
        (run("npx -y @anthropic-ai/claude-code@2 -p x $FLAGS", FLAGS="--allowedTools Bash"), "error"),
        (run('claude -p x --allowedTools "${{ env.TOOLS }}"', TOOLS="Read,Bash"), "error"),
        (
            run("timeout $LIMIT claude -p x ${{ env.T && format('--allowedTools {0}', env.T) || '' }}", T="Bash"),
            "error",
        ),
        (run(f"limit=$((5 * 60))\ntimeout $limit {SHELL}"), "error"),
        (run("cat prompt | gemini --yolo"), "error"),
        (run("gemini -p hello"), None),
        (run("codex exec --dangerously-bypass-approvals-and-sandbox hello"), "error"),
        (run("copilot -p hello --allow-all-tools"), "error"),
        (run("copilot -p hello --allow-all-tools --deny-tool shell"), "warning"),
        (run("opencode run hello"), "error"),
        (run("opencode run hello", OPENCODE_PERMISSION='{"*": "deny"}'), None),
    ],
)
def test_the_level_follows_the_powers(step, expected):
    assert level(workflow(CHECKOUT, step)) == expected


@pytest.mark.parametrize(
    ("on", "gate", "expected"),
    [
        ("schedule", None, None),
        ("pull_request", None, None),
        ({"issues": {"types": ["labeled"]}}, None, None),
        ("issues", MEMBERS.format("issue"), None),
        ("issue_comment", MEMBERS.format("comment"), None),
        ("issue_comment", MEMBERS.format("issue"), "error"),  # anyone can comment on a member's issue
        (["issues", "issue_comment"], f"github.event_name == 'issues' || {MEMBERS.format('comment')}", "error"),
        ("issue_comment", "contains(github.event.comment.body, '@agent')", "error"),
        ("issues", "github.actor == github.repository_owner", None),
        ("issues", "github.actor != 'dependabot[bot]' && github.repository == 'a/b'", "error"),
        ("issues", "${{ contains(fromJSON(vars.TEAM), github.event.sender.login) }}", None),
        ("issues", "contains(github.event.issue.labels.*.name, 'go')", None),
        ("issues", "!contains(github.event.issue.labels.*.name, 'skip')", "error"),
        ("issues", "github.event.label.name == 'go'", None),
        (TARGET, "github.event.pull_request.head.repo.full_name == github.repository", None),
        (TARGET, "!github.event.pull_request.head.repo.fork", None),
        ("issues", "needs.other.outputs.ok == 'true'", "warning"),
        ("issues", f"github.event.repository.private == true || {MEMBERS.format('issue')}", None),
        ("issues", f"vars.OPEN == 'yes' || {MEMBERS.format('issue')}", "warning"),
        ("issues", "((", "warning"),
        ("issues", "(" * 2000, "warning"),
        ("issues", "false", None),
    ],
)
def test_the_level_follows_the_gate(on, gate, expected):
    assert level(workflow(run(), on=on, gate=gate)) == expected


def test_a_gate_holds_through_needs_unless_it_is_overridden():
    first = {"first": {"if": MEMBERS.format("issue"), "steps": []}}
    assert level(workflow(run(), jobs=first, needs="first")) is None
    assert level(workflow(run(), jobs=first, needs="first", gate="always()")) == "error"
    assert level(workflow(run(), jobs=first, needs="first", gate="always() && needs.first.result == 'success'")) is None


def test_a_gate_that_is_not_understood_is_named():
    check = {"run": 'gh api "repos/$REPO/collaborators/$WHO/permission" | grep -q write || exit 1'}
    for files in (workflow(check, run()), workflow(run(), environment="review")):
        [found] = scan(files, "exposed-agent")
        assert found.level == "warning" and "cannot judge the" in found.message


def test_a_workflow_run_is_as_open_as_the_workflow_that_it_follows():
    follower = workflow(run(), on={"workflow_run": {"workflows": ["ci"]}})
    assert level(follower | workflow(on="pull_request", path=".github/workflows/ci.yml")) == "error"
    assert level(follower | workflow(on="push", path=".github/workflows/ci.yml")) is None


def test_limits_in_the_repositorys_own_files_count():
    agent = {".opencode/agent/triage.md": '---\ntools:\n  "*": false\n  assign: true\n---\nTriage.\n'}
    assert level(workflow(CHECKOUT, run("opencode run --agent triage x")) | agent) is None
    assert level(workflow(run("opencode run --agent triage x")) | agent) == "error"  # nothing is checked out
    assert level(workflow(CHECKOUT, run()) | {".claude/settings.json": {"permissions": {"deny": ["Bash"]}}}) is None
    subagent = {".claude/agents/reader.md": "---\nname: reader\ntools: Read, Grep\n---\n"}
    assert level(workflow(CHECKOUT, run(f"{SHELL} --agent reader")) | subagent) is None
    for tools, expected in (("Bash(./label.sh:*)", None), ("Bash", "error")):
        command = {".claude/commands/triage.md": f"---\nallowed-tools: {tools}\n---\nTriage.\n"}
        assert level(workflow(CHECKOUT, claude("Read", prompt="/triage 1")) | command) == expected


def test_a_maintainers_run_on_outsiders_text_with_a_broad_shell_is_a_note():
    rules = '{"bash": {"*": "deny", "gh*": "allow"}}'
    line = 'opencode run "$(gh api repos/${{ github.repository }}/pulls/1 --jq .body)"'
    step = run(line, OPENCODE_PERMISSION=rules)
    [found] = scan(workflow(step, on="issue_comment", gate=MEMBERS.format("comment")), "exposed-agent")
    assert found.level == "note" and "all of `gh`" in found.message


@pytest.mark.parametrize("command", ["tar", "git config", "npm i", "pip3 install", "/usr/bin/make", "find ."])
def test_a_program_that_can_be_made_to_run_a_command_is_not_called_a_shell(command):
    line = 'opencode run "$(gh api repos/${{ github.repository }}/pulls/1 --jq .body)"'
    step = run(line, OPENCODE_PERMISSION=f'{{"bash": {{"*": "deny", "{command} *": "allow"}}}}')
    [found] = scan(workflow(step, on="issue_comment", gate=MEMBERS.format("comment")), "exposed-agent")
    assert f"all of `{command}`" in found.message


def test_the_finding_is_on_its_line_inside_a_block_and_gives_the_fix():
    text = (
        "on: issues\njobs:\n  a:\n    steps:\n      - uses: anthropics/claude-code-action@v1\n        with:\n"
        f"          github_token: {KEY}\n          allowed_non_write_users: '*'\n          claude_args: |\n"
        '            --max-turns 3\n            --allowedTools "Read,Bash"\n'
    )
    [found] = scan({PATH: text}, "exposed-agent")
    assert [place.span.line for place in found.places] == [11, 5, 8]
    assert text[found.span.start : found.span.end] == "Bash"
    assert found.message.startswith("Anyone who opens an issue") and "`MODEL_KEY`" in found.message
    assert "claude_args: --allowedTools" in found.detail


def test_a_called_workflow_takes_its_callers_triggers_and_inputs():
    called = workflow(run('claude -p x --allowedTools "${{ inputs.tools }}"'), on="workflow_call")

    def caller(tools):
        job = {"uses": f"./{PATH}", "with": {"tools": tools}, "secrets": "inherit"}
        return {".github/workflows/entry.yml": dumped({"on": "issues", "jobs": {"call": job}})}

    assert (level(called | caller("Bash")), level(called | caller("Read"))) == ("error", None)
    assert [each.started_by for each in runs(called) + runs(called | caller("Read"))] == ["callers", "anyone"]


PLAIN = run("claude -p review")
ASIDE = CHECKOUT | {"with": HEAD["with"] | {"path": "pr"}}


@pytest.mark.parametrize(
    ("on", "steps", "expected"),
    [
        (TARGET, [HEAD, PLAIN], "error"),
        (TARGET, [CHECKOUT, PLAIN], None),
        (TARGET, [PLAIN, HEAD], None),
        (TARGET, [CHECKOUT, ASIDE, PLAIN], None),
        (TARGET, [ASIDE, PLAIN | {"working-directory": "pr"}], "error"),
        (TARGET, [HEAD, {"run": "claude -p review"}], None),
        (TARGET, [CHECKOUT | {"with": {"ref": "${{ github.head_ref }}"}}, PLAIN], None),  # no fork's branch is here
        ("pull_request", [HEAD, PLAIN], None),
        ("issue_comment", [CHECKOUT, {"run": "gh pr checkout 1"}, PLAIN], "error"),
        (TARGET, [CHECKOUT, {"run": "git fetch origin pull/1/head\ngit checkout FETCH_HEAD"}, PLAIN], "error"),
        (TARGET, [HEAD, {"run": "rm -rf .claude .mcp.json"}, PLAIN], "warning"),
        (TARGET, [HEAD, run("claude -p review --bare")], None),
        (TARGET, [HEAD, run("claude -p review --setting-sources user")], None),
        (TARGET, [HEAD, claude("Read")], None),
        (TARGET, [HEAD, claude("Read") | {"uses": "anthropics/claude-code-action@v1.0.74"}], None),
        (TARGET, [HEAD, claude("Read") | {"uses": "anthropics/claude-code-action@v1.0.73"}], "error"),
        (TARGET, [HEAD, action("anthropics/claude-code-base-action")], "error"),
        (TARGET, [HEAD, action(CODEX, **ANYONE)], None),
        (TARGET, [HEAD, action(CODEX, **ANYONE, **{"codex-home": ".codex"})], "error"),
        (TARGET, [HEAD, run("gemini -p review")], None),
        (TARGET, [HEAD, run("gemini -p review", GEMINI_CLI_TRUST_WORKSPACE="true")], "error"),
        (TARGET, [HEAD, run("copilot -p review --yolo")], None),
        (TARGET, [HEAD, run("copilot -p review", COPILOT_ALLOW_ALL="true")], "error"),
        (TARGET, [HEAD, run("opencode run review")], "error"),
    ],
)
def test_a_pull_requests_config(on, steps, expected):
    assert level(workflow(*steps, on=on), CONFIG) == expected


def test_a_gate_against_forks_keeps_their_config_out_but_a_label_does_not():
    own = "github.event.pull_request.head.repo.fork == false"
    assert level(workflow(HEAD, PLAIN, on=TARGET, gate=own), CONFIG) is None
    labelled = workflow(HEAD, PLAIN, on={TARGET: {"types": ["labeled"]}}, gate="github.event.label.name == 'go'")
    [found] = scan(labelled, CONFIG)
    assert found.level == "error" and found.message.startswith("Once a maintainer")


@pytest.mark.parametrize(
    ("line", "expected"),
    [("sh scripts/a.sh", "warning"), ("npm run lint", "warning"), ("make", "warning"), ("sh .claude/a.sh", None)],
)
def test_restored_config_that_runs_the_pull_requests_files(line, expected):
    files = workflow(CHECKOUT, action("anthropics/claude-code-action"), on="issue_comment") | hook(line)
    files |= {"scripts/a.sh": "true\n", ".claude/a.sh": "true\n", "package.json": {"scripts": {"lint": "true"}}}
    assert level(files, CONFIG) == expected
