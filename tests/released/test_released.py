"""What each release offered and stored still works. A folder beside this file holds one release's samples."""

import json
import re
import shutil
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest
import yaml

from agentposture import cli, policy, repo
from agentposture.policy import lock
from agentposture.policy.files import Stored
from agentposture.report.load import load
from agentposture.rules import RULES
from tests.support.repos import PROJECT, make_repo, run_cli


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/interface.json")), ids=lambda path: path.parent.name)
def release(request):
    return request.param.parent


@pytest.fixture
def interface(release):
    return json.loads((release / "interface.json").read_text())


def lost(stored, opened, where=""):
    """The keys whose stored values did not come through."""
    if isinstance(stored, dict):
        return [key for name in stored for key in lost(stored[name], opened.get(name), f"{where}.{name}")]
    if isinstance(stored, list) and len(stored) == len(opened or ()):
        return [key for index, item in enumerate(stored) for key in lost(item, opened[index], f"{where}[{index}]")]
    return [] if opened in (stored, (stored,)) else [where]  # one fingerprint may be written without its list


def test_every_command_keeps_its_flags(interface, capsys):
    for command, flags in interface["commands"].items():
        with pytest.raises(SystemExit, match="0"):
            cli.parse([command, "--help"])
        assert set(flags) <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out)), command


def test_every_rule_input_output_and_hook_still_exists(interface):
    action = yaml.safe_load((PROJECT / "action.yml").read_text())
    hooks = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    assert set(interface["rules"]) <= set(RULES)
    assert set(interface["action_inputs"]) <= set(action["inputs"])
    assert set(interface["action_outputs"]) <= set(action["outputs"])
    assert set(interface["hook_ids"]) <= {hook["id"] for hook in hooks}


def test_the_policy_opens_whole(release, tmp_path):
    opened = policy.load(repo.open_work_tree(tmp_path), release / "policy.toml")
    assert lost(tomllib.loads((release / "policy.toml").read_text()), asdict(opened)) == []


def test_the_lock_opens_whole(release):
    text = (release / "agentposture.lock").read_text()
    rewritten = json.loads(lock.dumps(lock.loads(Stored("agentposture.lock", text))))
    assert lost({key: json.loads(text)[key] for key in ("reach", "tools")}, rewritten) == []


def test_the_report_opens_whole(release):
    assert load(release / "report.json") == json.loads((release / "report.json").read_text())


@pytest.mark.lab
def test_fingerprints_stay_and_the_lock_quiets_the_example(release, tmp_path):
    def audit():
        result = run_cli("audit", "--format=json", cwd=demo)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def fingerprints(report):
        return {(finding["rule"], finding["level"], finding["fingerprint"]) for finding in report["findings"]}

    demo = make_repo(shutil.copytree(PROJECT / "examples" / "demo", tmp_path / "demo"), {})
    policy = Path(shutil.copy(release / "policy.toml", demo / ".agentposture.toml"))
    released, found = fingerprints(json.loads((release / "report.json").read_text())), fingerprints(audit())
    assert released <= found
    added = [(rule, level) for rule, level, _ in found - released]
    if "commands" in tomllib.loads(policy.read_text())["approved"]:
        assert added == []
    else:  # approved lists now fail closed: a warning, which the line from the page on upgrading takes back
        assert added == [("unapproved", "warning")]
        policy.write_text(policy.read_text().replace("[approved]\n", '[approved]\ncommands = ["*"]\n'))
    shutil.copy(release / "agentposture.lock", demo)
    assert fingerprints(audit()) == set()
