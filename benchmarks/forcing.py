"""What forcing costs: an edit to a long hook beside a full audit, and a further run on a large tree beside the first.

Exits 1 if a target is missed.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from bleed import check_targets
from change import git, ten_hooks, timed

from agentposture import repo, surfaces
from agentposture.experiments.command import Bench, Condition, recipe_for
from agentposture.experiments.declared import commands_of

TARGETS = (("edit to a long hook", "full audit", 0.25), ("further run", "first run", 0.1))
BRANCHES = 40
LONG_HOOK = ".claude/hooks/hook3.py"


def long_hook(edited):
    """300 lines, in which each branch calls a function. The edit is inside a branch that no ordinary input takes."""
    lines = ["#!/usr/bin/env python3", "import json, os, subprocess, sys", "event = json.load(sys.stdin)"]
    for number in range(BRANCHES):
        word = "edited" if edited and number == BRANCHES - 5 else "step"
        lines += [f"def step{number}(name):", f"    parts = [name, '{word} {number}']", "    text = ' '.join(parts)"]
        lines += ["    subprocess.run(['git', 'status'], capture_output=True)", "    print(text)"]
    for number in range(BRANCHES):
        lines += [f"if event['cwd'].endswith('/package{number}'):", f"    step{number}(event['cwd'])"]
    lines += [f"value{number} = {number}" for number in range(300 - len(lines))]
    return "\n".join(lines) + "\n"


def an_edit(folder):
    ten_hooks(folder)
    (folder / LONG_HOOK).write_text(long_hook(edited=False))
    git(folder, "commit", "--all", "--message", "long")
    seconds = {"full audit": timed(folder, "audit", "--fresh")[0]}
    (folder / LONG_HOOK).write_text(long_hook(edited=True))
    seconds["edit to a long hook"], said = timed(folder, "audit", "--base=HEAD", "--format=json")
    counted = [check["lines"] for check in json.loads(said)["checks"] if check.get("lines", {}).get("total")]
    if counted != [{"total": 1, "ran": 1, "forced": 1, "unreached": []}]:
        sys.exit(f"the edited line did not run: {counted}")
    return seconds


def a_large_tree(folder):
    """1 GB in 50,000 files."""
    hook = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "date >stamp; rm src0/0"}]}]}}
    (folder / ".claude").mkdir()
    (folder / ".claude/settings.json").write_text(json.dumps(hook))
    for package in range(500):
        (folder / f"src{package}").mkdir()
        for file in range(100):
            (folder / f"src{package}/{file}").write_bytes(bytes(21_500))
    tree = repo.open_work_tree(folder)
    inventory = surfaces.discover(tree)
    [declared] = commands_of(inventory.declarations[0], inventory)
    started = time.perf_counter()
    with Bench(declared, recipe_for(declared, tree, offline=True, progress=print)) as bench:
        statuses = [bench.run(Condition()).ended.code]
        first = time.perf_counter()
        statuses += [bench.run(Condition()).ended.code for _ in range(5)]
        further = (time.perf_counter() - first) / 5
    if any(statuses):
        sys.exit("the copy was not put back between runs")
    return {"first run": first - started, "further run": further}


def main():
    seconds = {}
    for measure in (an_edit, a_large_tree):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as results:
            os.environ["AGENTPOSTURE_RESULTS"] = results
            seconds |= measure(Path(folder))
    for name, taken in seconds.items():
        print(f"{name:24}{taken:7.2f} s")
    return check_targets([seconds], TARGETS)


if __name__ == "__main__":
    sys.exit(main())
