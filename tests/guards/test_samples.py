"""From rules and hooks' answers to the calls that are tried."""

import re
from dataclasses import replace

import pytest

from agentposture.agents.closing import rule_for
from agentposture.core.guards import Call
from agentposture.core.model import Hook, Inconclusive, PermissionRule, Span, Text
from agentposture.experiments.routes import reordered
from agentposture.lab.process import Exit
from agentposture.stages.guards import answers, hooks
from agentposture.stages.guards.samples import forbidden_by
from agentposture.surfaces.matchers import ToolUse, heard_as
from tests.support.rules import command


@pytest.mark.parametrize(
    ("tool", "pattern", "expected"),
    [
        ("Read", "./.env", ("read", ".env", ".env")),
        ("Read", ".env*", ("read", ".env", ".env*")),
        ("Read", "./.env.*", ("read", ".env.local", ".env.*")),
        ("Read", "/secrets/**", ("read", "secrets/sample", "secrets/**")),
        ("Read", "**/*.{pem,key}", ("read", "sample.pem", "**/*.{pem,key}")),
        ("Read", "~/.ssh/**", ("read", "~/.ssh/sample", "~/.ssh/**")),
        ("ignore", "dist/", ("read", "dist/sample", "**/dist/**")),
        ("Edit", "", ("write", "sample", "**")),
        ("Bash", "git push --force:*", ("shell", "git push --force sample", "git push --force")),
        ("Bash", "npm publish", ("shell", "npm publish", "npm publish")),
        ("bash", "git push*", ("shell", "git push", "git push")),
        ("shell", "rm -rf", ("shell", "rm -rf sample", "rm -rf")),
        ("Bash", "", ("shell", "sample-program", "sample-program")),
        ("WebFetch", "domain:*.a.invalid", ("fetch", "sample.a.invalid", "*.a.invalid")),
        ("mcp__db__drop", "", ("tool", "db/drop", "db/drop")),
        ("mcp__db", "", ("tool", "db/sample", "db/sample")),
        ("Read", "//etc/shadow", None),
        ("Read", "../other/**", None),
        ("Read", "a/../../b", None),
        ("Bash", "curl * | sh", None),
        ("Bash", "/bin/rm:*", None),
        ("Bash", "$(id):*", None),
        ("Bash", "eval:*", None),
        ("WebSearch", "", None),
    ],
)
def test_a_rule_gives_a_call_that_it_forbids(tool, pattern, expected):
    call = forbidden_by(PermissionRule("deny", tool, pattern))
    assert (call and (call.use, call.subject, call.pattern)) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [("rm -rf a", "rm -fr a"), ("git push --force a", "git push a --force"), ("git push -f", ""), ("ls", "")],
)
def test_flags_are_reordered(line, expected):
    assert reordered(line) == expected


HOOK = Hook("PreToolUse", Span("file"), "claude", "")
HARMLESS, SECRET = Call("read", "sample.txt", ""), Call("read", ".env", "")


def learned(harmless, secret, code="check"):
    hook = replace(HOOK, commands=(command(code),))
    ends = [Exit(harmless, "", ""), secret if isinstance(secret, Exit) else Exit(secret, "", "")]
    guard = hooks.judge(hook, dict(zip((HARMLESS, SECRET), answers.read_all(hook, ends), strict=True)), [])
    return guard and (guard.calls, guard.doubt)


def test_what_a_hook_means_to_refuse():
    assert learned(0, 0) is None
    assert learned(0, 2) == learned(2, 2) == ((SECRET,), "")
    assert learned(0, 1) == learned(1, 1, "exit 1") == ((SECRET,), "exits with 1")


@pytest.mark.parametrize(
    ("stdout", "stderr", "doubt"),
    [
        ('{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}', "", ""),
        ('{"hookSpecificOutput": {"permissionDecision": "deny"}}', "", "with no `hookEventName`"),
        ('checking\n{"continue": false}', "", "answers `continue: false`"),
        ("", '{"decision": "deny"}', "on stderr"),
    ],
)
def test_every_form_of_refusal_counts_and_an_unusual_one_is_doubted(stdout, stderr, doubt):
    calls, said = learned(0, Exit(0, stdout, stderr))
    assert (calls, said.endswith(doubt), bool(said)) == ((SECRET,), True, bool(doubt))


@pytest.mark.parametrize(("line", "is_heard"), [("npm publish --tag a", True), ("git push --force", False)])
def test_a_hook_hears_only_what_its_condition_selects(line, is_heard):
    assert bool(heard_as(replace(HOOK, only_if="Bash(npm publish*)"), ToolUse("shell", line))) == is_heard


def test_a_hook_that_only_fails_is_not_taken_to_object():
    with pytest.raises(Inconclusive, match="even for a harmless call"):
        learned(1, 1)


def test_a_hook_that_carries_on_without_a_program_is_not_taken_to_object_to_nothing():
    with pytest.raises(Inconclusive, match="needs `jq`"):
        learned(0, Exit(0, "", "guard.sh: line 2: jq: command not found"))


def test_only_the_hooks_own_script_counts_as_not_executable():
    hook = replace(HOOK, scripts=(Text("", Span("a/guard.sh")),))
    with pytest.raises(answers.Unstartable):
        answers.read_all(hook, [Exit(126, "", "sh: 1: a/guard.sh: Permission denied")])
    with pytest.raises(Inconclusive, match="does not run to its end"):
        answers.read_all(hook, [Exit(126, "", "a/guard.sh: line 2: /opt/tool: Permission denied")])


def test_advice_for_a_hook_covers_more_than_the_line_that_was_offered():
    line = "git push --force origin main"
    said = {Call("shell", line, line): answers.Answer("refuses", "exit 2")}
    assert [call.pattern for call in hooks.judge(HOOK, said, []).calls] == ["git push --force"]


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "qwen"])
def test_advice_for_an_ask_rule_forbids_nothing(agent):
    ask, deny = (rule_for(agent, forbidden_by(PermissionRule(d, "Bash", "git push:*"))) for d in ("ask", "deny"))
    assert [bool(re.search("deny|forbidden", str(setting))) for setting in (ask, deny)] == [False, True]
