"""The Action's Python, in cases that need no runner."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from agentposture.action import inputs, sandbox
from agentposture.core.model import Failure
from agentposture.stages.table import STAGES
from tests.support.action import SERVER, audit, pull_request, variables
from tests.support.cli import HOOK, SETTINGS, SHELL
from tests.support.repos import PROJECT, Link, commit, git, make_repo, write


def test_a_shallow_checkout_of_a_long_branch_finds_its_fork(tmp_path):
    event = pull_request(tmp_path / "origin", {SETTINGS: SHELL}, {SETTINGS: SHELL | HOOK})
    event["payload"]["pull_request"]["base"]["sha"] = git(tmp_path / "origin", "rev-parse", "main").strip()
    git(tmp_path / "origin", "switch", "--quiet", "topic")
    for _ in range(3):
        commit(tmp_path / "origin", {})
    outputs, _, log = audit(tmp_path, **event | {"ref": "topic"})
    assert (outputs["status"], outputs["findings"], outputs["open"]) == ("0", "1", "2"), log
    assert "made-up" not in (tmp_path / "workspace/.git/config").read_text() + log


def test_the_base_is_the_trial_merges_parent_and_not_the_events_older_one(tmp_path):
    _, report, _ = audit(tmp_path, **pull_request(tmp_path / "origin", {}, {"file": ""}))
    assert report["base"] == git(tmp_path / "origin", "rev-parse", "main").strip()


def test_a_merge_group(tmp_path):
    base = git(make_repo(tmp_path / "origin", {SETTINGS: SHELL}), "rev-parse", "HEAD").strip()
    head = git(commit(tmp_path / "origin", {"file": ""}), "rev-parse", "HEAD").strip()
    outputs, _, _ = audit(tmp_path, event="merge_group", payload={"merge_group": {"base_sha": base, "head_sha": head}})
    assert (outputs["status"], outputs["open"], outputs["upload"]) == ("0", "1", "false")


def test_a_base_that_cannot_be_fetched_is_never_clean(tmp_path):
    make_repo(tmp_path / "origin", {})
    group = {"base_sha": "1" * 40, "head_sha": "2" * 40}
    outputs, _, log = audit(tmp_path, event="merge_group", payload={"merge_group": group})
    assert outputs == {"status": "2"}
    assert re.search(r"(?m)^::error .*cannot fetch the base.*fetch-depth: 0", log)


def test_pull_request_target_starts_no_lab_and_uploads_nothing(tmp_path):
    event = pull_request(tmp_path / "origin", {}, {SETTINGS: HOOK}, "pull_request_target")
    outputs, report, _ = audit(tmp_path, **event, checks="all", strict="true")
    assert (outputs["status"], outputs["upload"], report["stages"][0]) == ("2", "false", "scan")
    skipped = {each["check"] for each in report["checks"] if "pull_request_target" in each["reason"]}
    assert skipped == set(STAGES) - {"scan", "wording"}
    runs = json.loads(Path(outputs["sarif-file"]).read_text())["runs"]
    assert not {run["automationDetails"]["id"].split("/")[1] for run in runs} & skipped


def test_a_checkout_that_lacks_the_change_says_so(tmp_path):
    event = pull_request(tmp_path / "origin", {SETTINGS: SHELL}, {"file": ""}, "pull_request_target")
    event["payload"]["pull_request"]["base"]["sha"] = git(tmp_path / "origin", "rev-parse", "main").strip()
    outputs, report, _ = audit(tmp_path, **event | {"ref": "main"})
    assert (outputs["status"], "the change was not examined" in report["gaps"][0]["reason"]) == ("1", True)


def test_an_earlier_jobs_checkout_does_not_pass_for_this_change(tmp_path):
    event = pull_request(tmp_path / "origin", {}, {SETTINGS: SHELL})
    outputs, _, log = audit(tmp_path, **event | {"ref": "main"})
    assert (outputs, "run actions/checkout first" in log) == ({"status": "2"}, True)


def test_a_merged_pull_request_is_judged_as_its_branch(tmp_path):
    event = pull_request(tmp_path / "origin", {SETTINGS: SHELL}, {"file": ""})
    event["payload"]["pull_request"]["merged"] = True
    assert audit(tmp_path, **event | {"ref": "main"})[0]["status"] == "1"


@pytest.mark.parametrize("given", ["", "false"])
def test_the_machines_python_stands_in_for_one_that_does_not_start(tmp_path, given):
    steps = yaml.safe_load((PROJECT / "action.yml").read_text())["runs"]["steps"]
    script = next(step["run"] for step in steps if step.get("id") == "install")
    path = f"{write(tmp_path, {'python3': '#!/bin/echo'})}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-ec", script], env={"PATH": path, "PYTHON": given}, capture_output=True, text=True)
    assert done.stdout.endswith("action/install.py\n")


def test_a_filtered_checkout_gets_the_bases_files(tmp_path):
    policy = ".agentposture.toml"
    event = pull_request(tmp_path / "origin", {SETTINGS: SHELL, policy: "#"}, {SETTINGS: SHELL | HOOK, policy: "##"})
    git(tmp_path / "origin", "config", "uploadpack.allowFilter", "true")
    outputs, _, log = audit(tmp_path, **event, fetch=["--filter=blob:none"])
    assert (outputs["status"], outputs.get("findings")) == ("0", "1"), log


def test_a_change_cannot_turn_the_audited_folder_into_a_link(tmp_path):
    event = pull_request(tmp_path / "origin", {f"tests/{SETTINGS}": SHELL}, {"app": Link("tests")})
    outputs, _, log = audit(tmp_path, **event, path="app")
    assert (outputs, "name the real folder" in log) == ({"status": "2"}, True)


def test_a_pull_requests_base_is_trusted(tmp_path, monkeypatch):
    for name, value in variables(tmp_path, **pull_request(tmp_path / "origin", {}, {"file": ""})).items():
        monkeypatch.setenv(name, value)
    assert inputs.read("made-up").request.trust_policy


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(**how):
        make_repo(tmp_path / "origin", {"sub/file": ""})
        for name, value in variables(tmp_path, **how).items():
            monkeypatch.setenv(name, value)
        return inputs.read("made-up")

    return read


@pytest.mark.parametrize(
    "given",
    [
        {"fail_on": "--help"},
        {"strict": "yes"},
        {"comment": "yes"},
        {"checks": "sacn"},
        {"path": "absent"},
        {"model_api": "other"},
    ],
)
def test_a_bad_input_fails(read, given):
    with pytest.raises(Failure):
        read(**given)


def test_inputs_become_options_and_the_key_stays_out_of_them(read):
    asked = read(path="sub", agents="claude, codex", model="m", model_url="https://model.invalid", model_key="k3y")
    assert (asked.request.agents, asked.request.model.key_env) == (("claude", "codex"), "INPUT_MODEL_KEY")
    assert (asked.category, "k3y" in repr(asked)) == ("agentposture/sub/", False)


@pytest.mark.parametrize(("event", "trusted"), [("push", True), ("workflow_run", False), ("issue_comment", False)])
def test_the_policy_is_trusted_only_on_the_repositorys_own_events(read, event, trusted):
    asked = read(event=event)
    assert (asked.request.trust_policy, asked.upload) == (trusted, trusted)


@pytest.mark.parametrize("given", ["jq, make", "jq\nmake\n"])
def test_programs_are_a_list_on_one_line_or_several(read, given):
    assert read(programs=given).request.programs == ("jq", "make")


def test_the_models_protocol_can_be_named(read):
    assert read(model="m", model_url="https://model.invalid", model_api="anthropic").request.model.api == "anthropic"


def test_no_program_that_the_audit_starts_is_given_the_token(tmp_path):
    make_repo(tmp_path / "origin", {})
    spy = f'#!/bin/sh\nenv >>{tmp_path}/seen\nexec {shutil.which("git")} "$@"\n'
    path = f"{write(tmp_path / 'bin', {'git': spy})}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "INPUTS": json.dumps({"token": "t0ken", "fail-on": "never"})}
    assert audit(tmp_path, env=env)[0]["status"] == "0"
    assert "t0ken" not in (tmp_path / "seen").read_text()


@pytest.mark.lab
def test_a_lost_encoder_closes_no_alert(tmp_path):
    make_repo(tmp_path / "origin", SERVER)
    env = {"AGENTPOSTURE_ENCODER": str(tmp_path / "absent")}
    outputs, report, log = audit(tmp_path, checks="scan,mcp", env=env)
    assert (outputs["status"], outputs["skipped"], report["stages"]) == ("0", "1", ["scan", "mcp"]), log
    runs = json.loads(Path(outputs["sarif-file"]).read_text())["runs"]
    assert [run["automationDetails"]["id"] for run in runs] == ["agentposture/scan/"]


@pytest.mark.lab
@pytest.mark.parametrize(("checks", "wants"), [("trace", None), ("mcp", "encoder"), ("bleed,mcp", "agents")])
def test_an_attempt_stops_only_at_a_download_that_a_stage_wants(tmp_path, checks, wants):
    make_repo(tmp_path / "origin", SERVER | {SETTINGS: HOOK})
    env = {"WITHHELD": "encoder agents", "AGENTPOSTURE_CACHE": str(tmp_path / "cache")}
    outputs, _, log = audit(tmp_path, step="attempt", checks=checks, env=env)
    assert (outputs.get("wants"), "done" in outputs) == (wants, not wants), log
    assert (tmp_path / "summary").exists() == (not wants)
    assert not (tmp_path / "cache").exists()


def test_no_stage_imports_what_the_light_install_lacks_before_it_has_work():
    stages = ", ".join(f"agentposture.stages.{name}" for name in (*STAGES, "inputs", "results", "loop.gate"))
    code = f"import sys, agentposture.action.steps, {stages}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"cryptography", "mcp", "mcp_types", "numpy", "anthropic", "openai"}.isdisjoint(loaded)


def test_the_steps_load_no_lab_until_one_is_needed():
    code = "import sys, agentposture.action.steps, agentposture.cli as cli; cli.parse(['audit']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "agentposture.lab" not in loaded  # it is for Linux only


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_skip_the_lab(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    assert "needs Linux" in sandbox.refusal()


@pytest.mark.parametrize(
    ("runner", "works", "installed", "expected"),
    [
        ("github-hosted", True, True, []),
        ("self-hosted", False, False, []),
        ("github-hosted", False, True, ["sysctl"]),
        ("github-hosted", False, False, ["apt-get", "sysctl"]),
    ],
)
def test_only_a_hosted_runner_is_changed_and_only_after_a_failed_probe(
    tmp_path, monkeypatch, runner, works, installed, expected
):
    ran = []
    monkeypatch.setenv("RUNNER_ENVIRONMENT", runner)
    monkeypatch.setattr(sandbox, "_APPARMOR", write(tmp_path, {"restricted": "1\n"}) / "restricted")
    monkeypatch.setattr(sandbox, "_works", lambda: works)
    monkeypatch.setattr(sandbox, "_as_root", lambda program, *_: not ran.append(program))
    monkeypatch.setattr("shutil.which", lambda _: installed or "apt-get" in ran)
    sandbox.make_ready()
    assert ran == expected
