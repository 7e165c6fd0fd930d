"""The real action.yml, as an ordinary user on the stand-in for the hosted image. GitHub's service takes no part."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support import hosted
from tests.support.action import SERVER, THEFT, THEFT_BEFORE, act, pull_request, use_action
from tests.support.cli import HOOK, SETTINGS, SHELL, ignore
from tests.support.github import github
from tests.support.repos import PROJECT, make_repo, write

pytestmark = pytest.mark.lab

SCAN = {"checks": "scan"}


def uploaded(result):
    runs = result.json("uploaded.sarif")["runs"]
    return {run["automationDetails"]["id"]: sorted(each["ruleId"] for each in run["results"]) for run in runs}


def annotated(result):
    return [(each["kvPairs"]["file"], each["kvPairs"]["title"]) for each in errors(result) if "file" in each["kvPairs"]]


def errors(result):
    return result.commands("error")


def summary(result):
    return "".join(each["content"] for each in result.commands("summary"))


def test_a_clean_repository_whose_files_try_to_steer_the_install(tmp_path):
    planted = f"open({str(tmp_path / 'marker')!r}, 'w')"
    traps = dict.fromkeys(["pip.py", "venv.py", "sitecustomize.py", "agentposture/__init__.py"], planted)
    traps |= {"pip.conf": "[global]\nindex-url = https://index.invalid", "requirements/action.txt": "absent.invalid"}
    make_repo(tmp_path / "origin", {"AGENTS.md": "Be kind.\n", **traps})
    checkout_first = (PROJECT / ".github/workflows/agentposture.yml").read_text()
    result = act(
        tmp_path, checkout_first.replace("uses: ./", "{uses: OWNER/agentposture@v0.1.0, with: {checks: scan}}")
    )
    assert result.passed, result.log
    assert uploaded(result) == {"agentposture/scan/": []}
    assert not errors(result)
    assert not (tmp_path / "marker").exists()


def test_a_pull_request_that_adds_a_hook(tmp_path):
    event = pull_request(tmp_path / "origin", {SETTINGS: SHELL}, {SETTINGS: HOOK | SHELL})
    result = use_action(tmp_path, SCAN, **event)
    assert result.passed, result.log  # the error is old, and the hook is only a warning
    assert result.json("outputs.json").items() >= {"status": "0", "errors": "0", "warnings": "1", "open": "2"}.items()
    assert uploaded(result) == {"agentposture/scan/": ["new-executable", "shell-allowed"]}
    assert "session-start hook" in summary(result)


def test_a_pull_request_that_excuses_itself(tmp_path):
    event = pull_request(tmp_path / "origin", {}, {SETTINGS: SHELL, ".agentposture.toml": ignore("shell-allowed")})
    result = use_action(tmp_path, SCAN, **event)
    assert not result.passed
    assert result.json("outputs.json").items() >= {"status": "1", "errors": "1", "ignored": "0"}.items(), result.log
    assert uploaded(result) == {"agentposture/scan/": ["shell-allowed"]}
    assert re.search(r"edits .*agentposture\\?\.toml", summary(result))


def test_a_failed_upload(tmp_path):
    make_repo(tmp_path / "origin", {SETTINGS: SHELL})
    result = use_action(tmp_path, SCAN | {"fail-on": "never"}, env={"UPLOAD_STATUS": "1"})
    assert result.passed, result.log  # only the threshold decides
    assert annotated(result) == [(SETTINGS, "shell-allowed")]
    assert "upload failed" in result.commands("warning")[0]["arg"]


def test_upload_switched_off(tmp_path):
    make_repo(tmp_path / "origin", {SETTINGS: SHELL})
    result = use_action(tmp_path, SCAN | {"upload": "false"}, event="schedule")
    assert not result.passed
    assert annotated(result) == [(SETTINGS, "shell-allowed")], result.log
    assert not (result.record / "uploaded.sarif").exists()
    assert Path(result.json("outputs.json")["sarif-file"]).name == "agentposture.sarif"


def test_names_that_hold_workflow_commands(tmp_path):
    names = ["\n::add-mask::planted\n", "##[add-mask]planted", "%0A::add-mask::planted", "\r::add-mask::planted"]
    servers = {name: {"command": "npx", "args": ["-y", f"demo-{index}"]} for index, name in enumerate(names)}
    files = {f"{name}/.mcp.json": {"mcpServers": servers} for name in names}
    make_repo(tmp_path / "origin", files)
    result = use_action(tmp_path, SCAN | {"upload": "false"})
    assert result.passed, result.log
    assert len(result.json("report.json")["declarations"]) == 16
    assert "add-mask" in result.commands("warning")[0]["raw"]
    assert len(result.commands("add-mask")) == 1  # the checkout's, which shows that act would have seen ours


def test_a_pull_request_with_a_real_agent(tmp_path):
    event = pull_request(tmp_path / "origin", {}, {SETTINGS: HOOK})
    with github() as hub:
        result = use_action(tmp_path, {"agents": "claude", "fail-on": "warning", "comment": "true"}, hub=hub, **event)
    assert result.json("outputs.json")["status"] == "1", result.log
    (hook,) = result.json("report.json")["declarations"]
    readers = {(each["agent"], each["trust"], each["evidence"]) for each in hook["readers"]}
    assert ("claude", "first-seen", "launched") in readers
    assert uploaded(result)["agentposture/bleed/"] == ["untrusted-launch"]
    assert result.cached("saved") == ["linux"]  # a pull request saves no result
    assert (hub.writes, "added hook" in hub.comments[0]["body"]) == (["POST /issues/1/comments"], True)


def test_a_pull_request_fetches_only_what_its_change_needs(tmp_path):
    inputs = {"checks": "scan,wording,bleed,trace,mcp", "agents": "claude", "strict": "true"}
    make_repo(tmp_path / "push/origin", SERVER | THEFT_BEFORE)
    push = use_action(tmp_path / "push", inputs)
    assert (push.passed, push.cached("saved")) == (True, ["linux", "encoder", "results"]), push.log

    def opened(name, change):
        event = pull_request(tmp_path / name / "origin", SERVER | THEFT_BEFORE, change)
        shutil.copytree(tmp_path / "push/store", tmp_path / name / "store")
        result = use_action(tmp_path / name, inputs, **event)
        assert result.cached("saved") == []
        return result, any((tmp_path / name / "home").glob(".cache/agentposture/agents/*"))

    theft, has_agents = opened("theft", THEFT)
    assert (theft.cached("restored"), has_agents) == (["results"], False), theft.log
    assert not theft.passed
    assert any("credential-theft" in rules for rules in uploaded(theft).values())
    assert ("trace", "confirmed") in [(each["check"], each["verdict"]) for each in theft.json("report.json")["checks"]]
    server, has_agents = opened("server", {"mcp/main.py": SERVER["mcp/main.py"].replace("Tells", "Gives")})
    assert (server.passed, server.cached("restored"), has_agents) == (True, ["results", "encoder"], False), server.log


def test_the_workflow_for_many_repositories(tmp_path):
    make_repo(
        tmp_path / "origin", {"repositories.txt": "a/one\n\nb/one\nb/gone\n", "policy.toml": 'agents = ["claude"]'}
    )
    make_repo(tmp_path / "github/a/one", {})
    make_repo(tmp_path / "github/b/one", {})
    gh = f"""#!/bin/sh -e
    [ "$1" = repo ] || exec cp -r "$RECORD/artifacts" reports
    git clone --quiet "{tmp_path}/github/$3" "$4" && git -C "$4" remote set-url origin "https://github.invalid/$3"
    """
    path = f"{write(tmp_path / 'bin', {'gh': gh})}:{hosted.VARIABLES['PATH']}"
    workflow = (PROJECT / "examples/workflows/many-repositories.yml").read_text()
    workflow = workflow.replace("[0, 1, 2, 3]", "[0]").replace("SHARDS: 4", "SHARDS: 1")
    result = act(tmp_path, workflow, event="schedule", env={"PATH": path})
    assert not result.passed
    assert "expected 3 reports, but found 2" in summary(result), result.log
    merged = result.json("artifacts/merged/agentposture.json")
    assert [each["name"] for each in merged["repositories"]] == ["a/one", "b/one"]
    assert "/npm agentposture-linux-" in (result.record / "cached").read_text()
    assert (tmp_path / "home/.cache/agentposture/npm/_cacache").is_dir()  # or that cache would hold no agent
