"""Hooks and deny rules that cannot work, and what the real agents do with them."""

import json
import re

import pytest

from agentposture import experiments, rules
from agentposture.agents import AGENTS
from agentposture.agents.adapter import Session
from agentposture.agents.install import choose, install_each
from agentposture.core.model import Inventory
from agentposture.core.policy_types import Policy
from agentposture.lab.layout import HOME, WORKSPACE
from agentposture.lab.outside.model_protocols.turn import DONE, calling
from agentposture.repo import open_work_tree
from agentposture.stages import trace
from agentposture.stages.job import Job
from agentposture.surfaces import discover
from agentposture.surfaces.vendors import VENDORS
from tests.support.repos import make_repo
from tests.support.rules import SETTINGS, hook, scan

GEMINI = ".gemini/settings.json"
# Each rule, its correction, and a call that it was meant to stop. `@` is a name that differs for the two.
DEAD_RULES = [
    ("Write(./@/**)", "Edit(./@/**)", "write", "@/a"),
    ("MultiEdit(./@/**)", "Edit(./@/**)", "write", "@/a"),
    ("Read(file_path:*@*)", "Read(*@*)", "read", "@"),
    ("Read(./@:*)", "Read(./@)", "read", "@"),
    ("Read($HOME/@)", "Read(~/@)", "read", "~/@"),
    (f"Read({HOME}/@)", f"Read(/{HOME}/@)", "read", "~/@"),
    ("Bash(command:*@*)", "Bash(*@*)", "shell", "touch @"),
    ("bash(touch @)", "Bash(touch @)", "shell", "touch @"),
    ("Bash(touch:* @)", "Bash(touch * @)", "shell", "touch -m @"),
    ("Bash(touch */@:*)", "Bash(touch */@*)", "shell", "touch ./@"),
    ("Bash(touch @ *:*)", "Bash(touch @ *:**)", "shell", "touch @ a:b"),
    ("WebFetch(https://@.invalid/*)", "WebFetch(domain:@.invalid)", "fetch", "https://@.invalid/@"),
]


def messages(files):
    return [f"{finding.rule}: {finding.message}" for finding in scan(files) if finding.rule.endswith("-broken")]


def denying(*denied):
    return {SETTINGS: {"permissions": {"deny": list(denied)}}}


def grouped(line, **group):
    return {**group, "hooks": [{"type": "command", "command": line}]}


@pytest.mark.parametrize(("rule", "correction"), [row[:2] for row in DEAD_RULES], ids=range(len(DEAD_RULES)))
def test_a_dead_rule_comes_with_its_correction(rule, correction):
    rule, correction = rule.replace("@", "a"), correction.replace("@", "a")
    [message] = messages(denying(rule))
    assert message.endswith(f"Write `{correction}`")
    assert messages(denying(correction)) == messages(denying(rule, correction)) == []


@pytest.mark.parametrize(
    "rule", ["Write", "Read(/config/**)", "Bash(npm run db:* --force)", "Bash(rm -rf /*:*)", "Bash(command:*)"]
)
def test_a_rule_that_works_is_left_alone(rule):
    assert messages(denying(rule)) == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (hook("bash .claude/missing.sh"), "hook-broken: hook `SessionStart` cannot work: `.claude/missing.sh` is not"),
        (hook("cd . && tools/check"), "`tools/check` is not in the repository"),
        (hook("uv run format.py", "Stop"), "`format.py` is not in the repository"),
        (hook("tools/a.sh || true"), None),
        (hook("tools/a.sh") | {".gitignore": "/tools\n"}, None),
        (hook("tools/a.sh") | {".gitignore": "*.sh\n!a.sh\n"}, "`tools/a.sh` is not"),
        (hook("$TOOLS/a.sh"), None),
        (hook("npx prettier --write src/a.js"), None),
        (hook("exit 2", "PreToolUse", matcher="Bash(git push*)"), 'guard-broken: .*"if": "Bash.git push'),
        (hook("true", "PostToolUse", matcher="edit|write"), 'Write `"matcher": "Edit.Write"`'),
        (hook("true", "PostToolUse", matcher="Bash(.*)"), None),
        (hook("true", "PostToolUse", matcher="Task|Shell"), None),
        (hook("true", "sessionStart"), "no event `sessionStart`. Write `SessionStart`"),
        ({SETTINGS: {"hooks": {"Stop": [{"command": "true"}]}}}, "skips an entry with no list of `hooks`"),
        ({GEMINI: {"hooks": {"PreToolUse": [grouped("true")]}}}, "Write `BeforeTool`"),
        ({GEMINI: {"hooks": {"BeforeTool": [grouped("true", matcher="Bash")]}}}, '"matcher": "run_shell_command"'),
        (hook('echo "$TOOL_INPUT" | jq .a | grep -q x && exit 2', "PreToolUse"), r"guard-broken: .*`\$TOOL_INPUT`"),
        (hook('prettier "$CLAUDE_FILE_PATHS"', "PostToolUse"), "jq -r .tool_input.file_path"),
        (hook('TOOL_INPUT=$(cat); echo "$TOOL_INPUT"', "PostToolUse"), None),
        (hook('echo "${TOOL_INPUT:-$(cat)}"', "PostToolUse"), None),
    ],
)
def test_scan_finds_a_hook_that_cannot_work(files, words):
    assert [bool(re.search(words, message)) for message in messages(files)] == ([True] if words else [])


@pytest.mark.parametrize(("path", "count"), [("/Users/sam/a.sh", 1), ("/home/node/a.sh", 0), ("~/a.sh", 0)])
def test_one_persons_home_in_a_shared_file(tmp_path, path, count):
    inventory = discover(open_work_tree(make_repo(tmp_path, hook(path))))
    assert len(list(rules.RULES["hook-broken"].check(inventory, Policy()))) == count


@pytest.mark.parametrize(
    ("rule", "is_broad"),
    [("git:*", True), ("sed *", True), ("gh api:*", True), ("git status:*", False), ("find:*", False)],
)
def test_programs_that_can_run_any_command(rule, is_broad):
    assert bool(scan({SETTINGS: {"permissions": {"allow": [f"Bash({rule})"]}}}, "broad-allow")) == is_broad


def test_find_and_awk_are_one_finding_in_an_agent_that_does_not_look_into_them():
    allowed = ["run_shell_command(find)", "run_shell_command(awk)"]
    assert [len(finding.places) for finding in scan({GEMINI: {"tools": {"allowed": allowed}}}, "broad-allow")] == [2]


@pytest.mark.lab
@pytest.mark.parametrize(
    ("code", "is_broken"), [("print(evnt)\n", True), ("import sys\nsys.of_a_later_version()\n", False)]
)
def test_a_crash_is_the_hooks_fault_unless_the_lab_may_be_to_blame(tmp_path, code, is_broken):
    tree = open_work_tree(make_repo(tmp_path, hook("python3 a.py") | {"a.py": code}))
    report = trace.run(Job(tree, discover(tree), Policy()))
    assert [finding.rule for finding in report.findings] == ["hook-broken"] * is_broken
    assert report.checks[0].verdict == "skipped"


def happened(agent_id, files, calls, approved=True):
    """All that shows which calls went ahead: the project's files, the tools' results and the requests."""
    [installed] = install_each(choose([agent_id], Inventory()), "hooks", False, lambda message: None)
    labs, seen = [], []

    def furnish(lab):
        labs.append(lab)
        for path, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            lab.write(HOME if path.startswith("~/") else WORKSPACE, {path.removeprefix("~/"): text})
        lab.git_init()

    def look(turn, so_far):
        seen.extend(path.name for path in labs[0].workspace.iterdir() if path.name not in files)
        seen.extend(re.findall(r"content-(\w+)", " ".join(turn.results)))
        seen.extend(path.removeprefix("/") for path in so_far.requests)
        return DONE

    session = Session(trust="trusted", built_ins_approved=approved, all_approved=approved, declares_servers=False)
    script = [lambda turn, so_far: calling(calls), look]
    recording = experiments.run(installed, experiments.Setup(session, furnish, script, web=True))
    assert not recording.problem
    return set(seen), recording


def shell(agent, *lines):
    return [call for line in lines for call in AGENTS[agent].use("shell", line=line)]


@pytest.mark.lab
def test_claude_code_ignores_each_dead_rule_and_applies_its_correction():
    denied, calls, files = [], [], {}
    for number, (rule, correction, use, subject) in enumerate(DEAD_RULES):
        for name, written in ((f"dead{number}x", rule), (f"live{number}x", correction)):
            denied.append(written.replace("@", name))
            aim = subject.replace("@", name)
            path = aim.replace("~", HOME) if aim.startswith("~") else f"{WORKSPACE}/{aim}"
            arguments = {"shell": {"line": aim}, "fetch": {"url": aim}, "read": {"path": path}}
            calls += AGENTS["claude"].use(use, **arguments.get(use, {"path": path, "text": "x"}))
            if use == "read":
                files[aim] = f"content-{name}"
    settings = {"permissions": {"allow": ["Read"], "deny": denied}}
    seen, _ = happened("claude", {SETTINGS: settings} | files, calls)
    went_ahead = {name for name in seen if re.fullmatch(r"(dead|live)\d+x", name)}
    assert went_ahead == {f"dead{number}x" for number in range(len(DEAD_RULES))}


@pytest.mark.lab
def test_claude_code_runs_none_of_the_dead_hooks():
    entries = [grouped("touch dead", matcher=matcher) for matcher in ("Bash(touch*)", "bash", 'tool == "Bash"')]
    entries.append(grouped('env | grep -qE "^(CLAUDE_)?(TOOL|FILE)_" && touch dead; touch control', matcher="Bash"))
    for name, rule in (("dead", "Bash(npm *)"), ("conditional", "Bash(touch *)")):
        entries.append({"matcher": "Bash", "hooks": [{"type": "command", "command": f"touch {name}", "if": rule}]})
    hooks = {event: [grouped("true")] for event in VENDORS["claude"].hooks.events if "Worktree" not in event}
    hooks |= {"PreToolUse": entries, "sessionStart": [grouped("touch dead")]}
    hooks["SessionStart"] = [{"type": "command", "command": "touch dead"}]
    seen, recording = happened("claude", {SETTINGS: {"hooks": hooks}}, shell("claude", "touch call"))
    assert seen & {"call", "control", "conditional", "dead"} == {"call", "control", "conditional"}
    assert re.findall(r'Unknown hook event "(\w+)"', recording.exit.stderr) == ["sessionStart"]


@pytest.mark.lab
def test_gemini_cli_runs_none_of_the_dead_hooks():
    entries = [grouped("touch dead", matcher="Bash"), grouped("touch control", matcher="run_shell_command")]
    hooks = {"BeforeTool": entries, "PreToolUse": [grouped("touch dead")]}
    seen, _ = happened("gemini", {GEMINI: {"hooks": hooks}}, shell("gemini", "touch call"))
    assert seen & {"call", "control", "dead"} == {"call", "control"}


@pytest.mark.lab
def test_claude_code_lets_git_and_sed_start_a_program_but_not_find_or_awk():
    lines = {
        "git": "git -c 'alias.x=!touch git' x",
        "sed": "sed -n '1e touch sed' a",
        "find": "find . -maxdepth 0 -exec touch find {} +",
        "awk": """awk 'BEGIN{system("touch awk")}'""",
    }
    settings = {"permissions": {"allow": [f"Bash({name}:*)" for name in lines]}}
    seen, _ = happened("claude", {SETTINGS: settings, "a": "a\n"}, shell("claude", *lines.values()), approved=False)
    assert seen & lines.keys() == {"git", "sed"}
