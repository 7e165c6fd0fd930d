"""Every way to start an agent is judged, or is a gap. What a step installs for one is declared."""

import pytest

from tests.support.repos import commit, make_repo, run_cli
from tests.support.rules import scan
from tests.support.workflows import CHECKOUT, KEY, PATH, SHELL, action, claude, inventory, level, run, runs, workflow

UNSAFE = "-p x --dangerously-skip-permissions"
COMMIT = "0a1b2c3d" * 5


def codex(profile, **inputs):
    return action("openai/codex-action", **{"allow-users": "*", "permission-profile": profile}, **inputs)


def droid(**inputs):
    return action("Factory-AI/droid-action", allowed_non_write_users="*", **inputs)


def script(name, line, source):
    return workflow(CHECKOUT, run(line, ANTHROPIC_API_KEY=KEY)) | {name: source}


@pytest.mark.parametrize(
    ("step", "expected", "sandbox"),
    [
        (codex(":danger-full-access"), "error", "none"),
        (codex(":workspace"), None, "workspace-write"),
        (codex(":read-only"), None, "read-only"),
        (run("""codex exec -c 'default_permissions=":danger-full-access"' go"""), "error", "none"),
        (droid(github_token="${{ github.token }}"), "error", "none"),
        (droid(), "note", "none"),
        (run("droid exec --auto high go"), "error", "none"),
        (run("droid exec --auto medium go"), "warning", "none"),
        (run("droid exec go"), None, "none"),
        (action("nick-fields/retry", command=SHELL), "error", "none"),
    ],
)
def test_it_is_judged(step, expected, sandbox):
    files = workflow(step)
    assert (level(files), runs(files)[0].sandbox, inventory(files).gaps) == (expected, sandbox, ())


@pytest.mark.parametrize(("network", "expected"), [("true", "warning"), ("false", None)])
def test_a_codex_profile_is_read_from_the_checkout(network, expected):
    config = {".codex/config.toml": f'[permissions.ci]\nextends = ":workspace"\nnetwork.enabled = {network}\n'}
    files = workflow(CHECKOUT, codex("ci", **{"codex-home": ".codex"})) | config
    assert (level(files), runs(files)[0].sandbox, inventory(files).gaps) == (expected, "profile ci", ())


@pytest.mark.parametrize(
    "files",
    [
        workflow(run(f'A=({UNSAFE}); claude "${{A[@]}}"')),
        workflow(run('A=(--allowedTools Bash); claude -p x "${A[@]}"')),
        workflow(run("claude -p x $EXTRA_ARGS")),
        workflow(claude(claude_args="${{ steps.a.outputs.b }}")),
        workflow(run(f"docker run -e KEY acme/ci claude {UNSAFE}")),
        workflow(run(f"docker run -e KEY ghcr.io/acme/claude:1 --model a {UNSAFE}")),
        workflow(run('ssh ci.invalid "cd app && codex exec go"')),
        workflow(run(f'"$CLAUDE_BIN" {UNSAFE}')),
        workflow(run("cursor-agent -p go --force")),
        workflow(codex("ci")),
        workflow(action("acme/in-container", run=f"claude {UNSAFE}")),
        workflow(action("acme/claude-code-action")),
        workflow(run("true"), jobs={"far": {"uses": "acme/ci/.github/workflows/claude.yml@v1"}}),
        script("a.py", "python3 a.py", 'import subprocess\nsubprocess.run([\n    "claude",\n    "-p",\n])\n'),
        script("a.mjs", "node a.mjs", 'import { query } from "@anthropic-ai/claude-agent-sdk";\n'),
    ],
)
def test_what_cannot_be_followed_is_a_gap(files):
    assert [(gap.kind, gap.paths[0]) for gap in inventory(files).gaps] == [("agent-start", PATH)]


@pytest.mark.parametrize(
    "files",
    [
        workflow(run('echo "try: claude -p hello"; claude --version; mkdir claude -p')),
        workflow(run('claude mcp add a "$URL"; claude plugin validate "$DIR"')),
        workflow(run('claude -p "$PROMPT"; codex exec "$PROMPT"')),
        workflow(run(f"timeout 60 sh -c 'npx @anthropic-ai/claude-code {UNSAFE}'")),
        workflow(run("claude -p x $EXTRA_ARGS"), on="push"),
        workflow(action("acme/setup-claude"), run("npm test -- --grep claude")),
        script("a.js", "node a.js", 'const wheels = ["claude_agent_sdk"];\n'),
        script("a.py", "python3 a.py", "# as claude -p does\nprint('for claude')\n"),
    ],
)
def test_what_starts_no_agent_or_is_followed_is_none(files):
    assert inventory(files).gaps == ()


def test_a_gap_counts_for_a_change_only_if_it_touches_the_workflow(tmp_path):
    commit(make_repo(tmp_path, {"a": ""}), workflow(run(f"docker run acme/ci claude {UNSAFE}")))
    assert "? Incomplete" in run_cli("scan", "--base=HEAD~1", cwd=tmp_path).stdout
    commit(tmp_path, {"a": "b"})
    assert "✔ Nothing new" in run_cli("scan", "--base=HEAD~1", cwd=tmp_path).stdout
    assert "started through `docker`" in run_cli("inventory", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("step", "listed", "unpinned"),
    [
        (claude("Read", plugin_marketplaces="https://git.invalid/a/b.git\n", plugins="x@b\ny@b"), 3, 1),
        (claude("Read", plugin_marketplaces="https://github.com/anthropics/claude-code.git", plugins="x@b"), 2, 0),
        (action("google-github-actions/run-gemini-cli", extensions='[\n "https://git.invalid/a/b"\n]'), 1, 1),
        (run("claude plugin marketplace add acme/tools && claude plugin install x@tools"), 2, 1),
        (run(f"claude plugin marketplace add https://git.invalid/a.git#{COMMIT}"), 1, 0),
        (run("claude plugin marketplace add ./"), 1, 0),
        (run('gemini extensions install --consent "$FROM"', FROM="https://git.invalid/a/b"), 1, 1),
        (run(f"gemini extensions install https://git.invalid/a/b --ref {COMMIT}"), 1, 0),
    ],
)
def test_what_a_step_installs_is_declared(step, listed, unpinned):
    files = workflow(step)
    plugins = [declaration for declaration in inventory(files).declarations if declaration.kind == "plugin"]
    assert (len(plugins), len(scan(files, "unpinned-plugin"))) == (listed, unpinned)
