"""Builds workflows that start agents."""

import tempfile
from pathlib import Path

import yaml

from agentposture.core.model import AgentStep
from agentposture.repo import open_work_tree
from agentposture.surfaces import discover
from tests.support.repos import write
from tests.support.rules import scan

PATH = ".github/workflows/agent.yml"
KEY = "${{ secrets.MODEL_KEY }}"
CHECKOUT = {"uses": "actions/checkout@v5"}
HEAD = CHECKOUT | {"with": {"ref": "${{ github.event.pull_request.head.sha }}"}}
SHELL = "claude -p triage --allowedTools Bash"
MEMBERS = 'contains(fromJSON(\'["OWNER", "MEMBER"]\'), github.event.{}.author_association)'


def dumped(value):
    return yaml.safe_dump(value, sort_keys=False, width=1000)


def run(line=SHELL, **env):
    return {"run": line, "env": {"KEY": KEY, **env}}


def action(name, env=None, **inputs):
    return {"uses": f"{name}@v1", "with": {"key": KEY, **inputs}, "env": env or {}}


def claude(tools="Bash", **inputs):
    opened = {"github_token": "${{ github.token }}", "allowed_non_write_users": "*", "prompt": "Triage."}
    return action("anthropics/claude-code-action", **opened | {"claude_args": f'--allowedTools "{tools}"'} | inputs)


def workflow(*steps, on="issues", gate=None, jobs=None, path=PATH, **job):
    job = {"runs-on": "ubuntu-latest", **job, **({"if": gate} if gate else {}), "steps": list(steps)}
    return {path: dumped({"name": Path(path).stem, "on": on, "jobs": {**(jobs or {}), "work": job}})}


def inventory(files):
    with tempfile.TemporaryDirectory() as folder:
        return discover(open_work_tree(Path(write(folder, files))))


def runs(files):
    return [each.run for each in inventory(files).declarations if isinstance(each, AgentStep)]


def level(files, rule="exposed-agent"):
    """Of the one finding, if the files start an agent at all."""
    assert runs(files)
    [found] = [finding.level for finding in scan(files, rule)] or [None]
    return found
