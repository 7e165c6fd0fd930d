import re
import subprocess
import tomllib

import pytest
import yaml

from tests.support.action import tool
from tests.support.repos import PROJECT, run_cli, write


@pytest.mark.lab
@pytest.mark.parametrize(
    ("command", "action"),
    [
        (["actionlint"], "./"),  # a local action has its inputs and outputs checked too
        (["zizmor", "--offline", "--strict-collection", "."], f"OWNER/agentposture@{'a' * 40}"),
    ],
    ids=["actionlint", "zizmor"],
)
def test_linters_find_nothing_in_our_workflows_the_examples_or_what_init_writes(tmp_path, command, action):
    run_cli("init", "--source", "OWNER/agentposture@v0.1.0", cwd=tmp_path)
    found = [*tmp_path.glob(".github/workflows/*"), *PROJECT.glob(".github/workflows/*")]
    texts = [path.read_text() for path in (*found, *PROJECT.glob("examples/workflows/*"))]
    files = {f".github/workflows/{index}.yml": text for index, text in enumerate(texts)}
    files = {name: text.replace("OWNER/agentposture@v0.1.0", action) for name, text in files.items()}
    workflows = write(tmp_path / "all", files | {"action.yml": (PROJECT / "action.yml").read_text(), ".git/HEAD": ""})
    done = subprocess.run([tool(command[0]), *command[1:]], cwd=workflows, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_input_and_output_is_documented():
    action, manual = yaml.safe_load((PROJECT / "action.yml").read_text()), (PROJECT / "docs/action.md").read_text()
    assert [name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in manual] == []


def test_the_action_installs_every_dependency_at_the_version_that_is_tested():
    def pins(name):
        return dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (PROJECT / "requirements" / name).read_text()))

    def named(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower()

    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    put_off = ["cryptography", "mcp", "mcp-types"]
    needed = [each for each in project["dependencies"] if named(each) != "pyte"]  # the Action never runs `conform`
    for name, wanted in {
        "action.txt": [each for each in needed if named(each) not in put_off] + extras["cyclonedx"],
        "action-lab.txt": needed,
        "action-learned.txt": extras["learned"],
        "action-model.txt": extras["model"],
    }.items():
        assert set(map(named, wanted)) <= pins(name).keys()
        assert pins(name).items() <= pins("dev.txt").items()
    assert pins("action.txt").keys().isdisjoint(put_off)
