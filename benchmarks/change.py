"""What a change costs with and without saved results, and what tracing ten hooks costs beside `bleed`.

Exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from bleed import check_targets, typical_repository

TARGETS = (
    ("README only", "full audit", 0.2),
    ("one script", "full audit", 0.5),
    ("one script, nothing saved", "full audit", 0.15),
    ("ten hooks traced", "bleed", 0.25),
    ("hook, nothing of ours", "full scan", 0.7),
)
EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
SCRIPTS = {
    "sh": '#!/bin/sh\nevent=$(jq -r .hook_event_name)\necho "$event {n}" >>"$HOME/hooks.log"\n',
    "py": "#!/usr/bin/env python3\nimport json, sys\nprint(json.load(sys.stdin)['cwd'], {n})\n",
}


def git(folder, *arguments):
    who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", "-C", folder, *who, *arguments], check=True, capture_output=True)


def ten_hooks(folder):
    """The typical repository, with five shell and five Python hooks, and 500 further files."""
    typical_repository(folder)
    settings = json.loads((folder / ".claude/settings.json").read_text()) | {"hooks": {event: [] for event in EVENTS}}
    for n in range(10):
        ending = list(SCRIPTS)[n % 2]
        script = folder / f".claude/hooks/hook{n}.{ending}"
        script.write_text(SCRIPTS[ending].format(n=n))
        script.chmod(0o755)
        command = f'"$CLAUDE_PROJECT_DIR"/{script.relative_to(folder)}'
        settings["hooks"][EVENTS[n % 5]].append({"hooks": [{"type": "command", "command": command}]})
    (folder / ".claude/settings.json").write_text(json.dumps(settings, indent=2))
    (folder / "src").mkdir()
    for name in ("README.md", *(f"src/file{n}.ts" for n in range(500))):
        (folder / name).write_text("\n")
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "base")


def timed(folder, *arguments):
    """The seconds that the whole process took, and what it printed."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "agentposture", *arguments], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{arguments} failed: {done.stdout[-500:]} {done.stderr[-500:]}")
    return time.perf_counter() - started, done.stdout


def edited(folder, path, *arguments):
    with open(folder / path, "a") as file:
        file.write(f"print({time.time()})\n")
    git(folder, "add", path)
    result = timed(folder, *arguments)
    git(folder, "reset", "--hard")
    return result


@contextmanager
def nothing_saved():
    with tempfile.TemporaryDirectory() as results, mock.patch.dict(os.environ, AGENTPOSTURE_RESULTS=results):
        yield


def one_round(folder):
    seconds = {"full audit": timed(folder, "audit", "--fresh")[0]}
    seconds["README only"], said = edited(folder, "README.md", "audit", "--base=HEAD", "--format=json")
    if not all("reused" in check for check in json.loads(said)["checks"]):
        sys.exit("a change to the README ran a lab")
    seconds["one script"] = edited(folder, ".claude/hooks/hook3.py", "audit", "--base=HEAD")[0]
    with nothing_saved():
        cold, said = edited(folder, ".claude/hooks/hook3.py", "audit", "--base=HEAD", "--format=json")
    if any(check["stage"] in ("bleed", "guards", "loop") for check in json.loads(said)["checks"]):
        sys.exit("an edit to a script that is no guard started an agent")
    seconds["one script, nothing saved"] = cold
    seconds["bleed"] = timed(folder, "bleed", "--fresh")[0]
    seconds["ten hooks traced"], said = timed(folder, "trace", "--fresh", "--format=json")
    if [check["verdict"] for check in json.loads(said)["checks"]] != ["refuted"] * 11:  # the server is traced too
        sys.exit("not every hook ran")
    pairs = [(timed(folder, "scan")[0], edited(folder, "README.md", "scan", "--staged")[0]) for _ in range(11)]
    seconds["full scan"], seconds["hook, nothing of ours"] = map(statistics.median, zip(*pairs, strict=True))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as results:
        os.environ["AGENTPOSTURE_RESULTS"] = results
        ten_hooks(Path(folder))
        timings = [one_round(Path(folder)) for _ in range(rounds)]
    for name in timings[0]:
        print(f"{name:28}{statistics.median(timing[name] for timing in timings):7.2f} s")
    return check_targets(timings, TARGETS)


if __name__ == "__main__":
    sys.exit(main())
