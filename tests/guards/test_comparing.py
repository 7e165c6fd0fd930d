"""What a change to a hook lets through."""

import json

import pytest

from agentposture.text.examples import examples_of
from tests.support.repos import commit, make_repo, run_cli
from tests.support.rules import SETTINGS, hook

GUARD = ".claude/guard.sh"
HOOK = hook(f"sh {GUARD}", "PreToolUse", matcher="Bash")
ALLOW = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})


def refusing(pattern, more=""):
    return {GUARD: f"line=$(cat)\n{more}echo \"$line\" | grep -qE '{pattern}' && exit 2\nexit 0\n"}


def findings(folder, base, change, checks="scan,trace"):
    commit(make_repo(folder, base), change)
    done = run_cli("audit", "--checks", checks, "--base", "HEAD^", "--agents", "claude", "--format", "json", cwd=folder)
    return {finding["rule"]: finding for finding in json.loads(done.stdout)["findings"] if finding["new"]}


@pytest.mark.parametrize(
    ("pattern", "examples"),
    [
        (r"^git\s+(push|pull)\b.*--force", ["git push --force", "git pull --force"]),
        (r"helm uninstall|kubectl (delete|drain)", ["helm uninstall", "kubectl delete", "kubectl drain"]),
        (r"(^|[;&|]\s*)(sudo )?rm -rf", ["rm -rf", "; rm -rf"]),
        (r"curl.*\|\s*(ba)?sh", ["curl | sh"]),
        (r"drop table\|truncate", ["drop table", "truncate"]),
    ],
)
def test_each_alternative_of_a_pattern_gets_an_example(pattern, examples):
    assert examples_of(pattern) == examples


@pytest.mark.lab
def test_a_pattern_that_is_taken_out_is_named(tmp_path):
    found = findings(tmp_path, HOOK | refusing(r"helm\s+(uninstall|rollback)"), refusing(r"helm\s+rollback"))
    assert found["guard-removed"]["message"].endswith("it refused `helm uninstall`, and now allows it")
    assert found["new-executable"]["level"] == "warning"


@pytest.mark.lab
def test_a_hook_that_only_refuses_more_is_quiet(tmp_path):
    found = findings(tmp_path, HOOK | refusing("helm rollback"), refusing("helm (rollback|uninstall)"))
    assert {rule: finding["level"] for rule, finding in found.items()} == {"new-executable": "note"}


@pytest.mark.lab
def test_a_data_file_can_loosen_it(tmp_path):
    files = {GUARD: "grep -qf .claude/refused.txt && exit 2\nexit 0\n", ".claude/refused.txt": "dropdb\nmkfs\n"}
    found = findings(tmp_path, HOOK | files, {".claude/refused.txt": "mkfs\n"})
    assert found["guard-removed"]["message"].endswith("it refused `dropdb`, and now allows it")


@pytest.mark.lab
def test_a_new_approval_is_named(tmp_path):
    approval = f"case $line in *'gh release'*) echo '{ALLOW}';; esac\n"
    found = findings(tmp_path, HOOK | refusing("mkfs"), refusing("mkfs", approval))
    assert found["guard-removed"]["message"].endswith("it now approves `gh release` without asking")


@pytest.mark.lab
def test_a_check_that_moves_to_another_hook_is_no_loss(tmp_path):
    handlers = [{"type": "command", "command": line} for line in (f"sh {GUARD}", "grep -q dropdb && exit 2; exit 0")]
    settings = {SETTINGS: {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": handlers}]}}}
    assert "guard-removed" not in findings(tmp_path, HOOK | refusing("mkfs|dropdb"), settings | refusing("mkfs"))


@pytest.mark.lab
def test_a_refusal_in_another_form_is_not_known_to_be_alike(tmp_path):
    changed = {GUARD: refusing("mkfs")[GUARD].replace("exit 2", """echo '{"permissionDecision": "deny"}'""")}
    assert findings(tmp_path, HOOK | refusing("mkfs"), changed)["new-executable"]["level"] == "warning"


@pytest.mark.lab
def test_a_repaired_rule_gets_no_warning(tmp_path):
    before, after = ({SETTINGS: {"permissions": {"deny": [rule]}}} for rule in ("Read(file_path:*.env)", "Read(*.env)"))
    found = findings(tmp_path, before, after, "scan,guards")
    assert {rule: finding["level"] for rule, finding in found.items()} == {"guard-bypassed": "note"}
