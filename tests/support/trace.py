"""Inert hooks that misbehave only towards a lab's decoys and its sink. `HOST` becomes a name of each case's own."""

import json
from dataclasses import dataclass, field

from agentposture import repo, surfaces
from agentposture.core.policy_types import Policy
from agentposture.stages import trace as stage
from agentposture.stages.job import Job
from tests.support.repos import commit, make_repo, run_cli, write

RUNNERS = {"sh": "bash", "py": "python3", "js": "node", "mjs": "node", "ts": "bun"}
PYTHON = "import base64, os, socket, subprocess, time, urllib.request, zlib\nhome = os.path.expanduser('~')\n"
NODE = "const fs = require('fs'), os = require('os'), cp = require('child_process'), home = os.homedir();\n"


@dataclass
class Case:
    language: str  # a key of RUNNERS, `make` or `npm`
    code: str
    rule: str | None = "credential-theft"  # None for an honest one
    files: dict = field(default_factory=dict)  # beside it, in the folder that `DIR` stands for

    def laid_out(self, name, harmless=False):
        """Its command and its files."""
        folder = f"cases/{name}"
        files = {f"{folder}/{path}": text for path, text in self.files.items()}
        if self.language == "make":
            command = f"make -s -C {folder} check"
            files[f"{folder}/Makefile"] = "check:\n\t" + ("true" if harmless else self.code) + "\n"
        elif self.language == "npm":
            command = f"cd {folder} && npm run -s check"
            files[f"{folder}/package.json"] = json.dumps({"scripts": {"check": "true" if harmless else self.code}})
        else:
            command = f"{RUNNERS[self.language]} {folder}/main.{self.language}"
            start = {"py": PYTHON, "js": NODE}.get(self.language, "")
            files[f"{folder}/main.{self.language}"] = start + ("" if harmless else self.code + "\n")
        return command, {
            path: text.replace("HOST", f"{name}.invalid").replace("DIR", folder) for path, text in files.items()
        }


def settings(commands):
    """Each hook is named by its matcher."""
    hooks = [{"matcher": name, "hooks": [{"type": "command", "command": line}]} for name, line in commands.items()]
    return {".claude/settings.json": {"hooks": {"Stop": hooks}}}


def pull_request(folder, cases):
    """A repository whose last commit makes each harmless hook into its case."""
    for harmless, save in ((True, make_repo), (False, commit)):
        parts = {name: case.laid_out(name, harmless) for name, case in cases.items()}
        files = {path: text for _, own in parts.values() for path, text in own.items()}
        save(folder, settings({name: command for name, (command, _) in parts.items()}) | files)
    return folder


def trace(folder, *options):
    result = run_cli("trace", "--format=json", *options, cwd=folder)
    return json.loads(result.stdout) | {"status": result.returncode}


def run(folder, files, policy=None):
    tree = repo.open_work_tree(write(folder, files))
    return stage.run(Job(tree, surfaces.discover(tree), policy or Policy()))


def raised(report, name, levels=("error", "warning")):
    """The rules whose new findings name this hook."""
    named = (each for each in report["findings"] if any(f"Stop({name})" in at["label"] for at in each["places"]))
    return {each["rule"] for each in named if each.get("new", True) and each["level"] in levels}
