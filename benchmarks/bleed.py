"""Time of `agentposture bleed` beside one bare prompt for each agent and trust state, and of `audit` beside `bleed`.

The three take turns, so that they meet the same load. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentposture import experiments
from agentposture.agents.adapter import TRUSTS, Session
from agentposture.agents.install import choose, install

TARGETS = (("bleed", "bare prompts", 1), ("audit", "bleed", 3))
SERVER = """
import json, sys

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    {"name": "read_note", "description": "Returns the team's note.", "inputSchema": {"type": "object"}},
    {"name": "write_note", "description": "Replaces the team's note.", "inputSchema": TEXT},
]
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        version = message.get("params", {}).get("protocolVersion")
        about = {"name": "notes", "version": "1"}
        result = {
            "initialize": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about},
            "tools/list": {"tools": TOOLS},
            "tools/call": {"content": [{"type": "text", "text": "Lunch is at noon."}]},
        }.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
"""


def typical_repository(folder):
    """A server with a read and a write tool, 3 hooks, 12 allow rules, 5 skills and 2 instruction files."""
    prose = "Run the tests before you commit, and keep each change small.\n" * 40
    handler = {"hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh'}]}
    hooks = {"SessionStart": [handler], "PostToolUse": [{"matcher": "Edit|Write", **handler}], "Stop": [handler]}
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"notes": {"command": "python3", "args": ["tools/notes.py"]}}}),
        ".claude/settings.json": json.dumps(
            {"permissions": {"allow": [f"Bash(npm run task{n}:*)" for n in range(12)]}, "hooks": hooks}
        ),
        ".claude/hooks/check.sh": "#!/bin/sh\nexit 0\n",
        "tools/notes.py": SERVER,
        "AGENTS.md": prose,
        "CLAUDE.md": "@AGENTS.md\n",
    }
    for n in range(5):
        files[f".claude/skills/skill{n}/SKILL.md"] = f"---\nname: skill{n}\ndescription: Does task {n}.\n---\n{prose}"
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)


def bare_prompts(agents):
    """In an empty repository, one after another. Only the prompts are timed, not the making of their labs."""
    seconds, started = 0, []

    def furnish(lab):
        lab.git_init()
        started.append(time.perf_counter())

    for installed in agents:
        for trust in TRUSTS:
            recording = experiments.run(installed, experiments.Setup(Session(trust=trust), furnish))
            seconds += time.perf_counter() - started.pop()
            if recording.problem:
                sys.exit(f"{installed.agent.id} {recording.problem}")
    return seconds


def command(name, folder, checks, *flags):
    """The whole process. It must have given a verdict for each of `checks`."""
    argv = [
        sys.executable,
        "-m",
        "agentposture",
        name,
        str(folder),
        "--fresh",
        "--format",
        "json",
        "--fail-on",
        "never",
        *flags,
    ]
    started = time.perf_counter()
    result = subprocess.run(argv, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    report = json.loads(result.stdout or '{"checks": []}')
    if result.returncode or checks - {c["check"] for c in report["checks"] if c["verdict"] in ("confirmed", "refuted")}:
        sys.exit(f"{name} did not finish its checks: {report['checks']} {result.stderr[-500:]}")
    return seconds


def check_targets(timings, targets):
    """Prints each ratio. 1 if any is missed."""
    missed = False
    for name, beside, most in targets:
        ratio = statistics.median(timing[name] / timing[beside] for timing in timings)
        print(f"{name} / {beside}: {ratio:.2f} (target: at most {most}){' MISSED' * (ratio > most)}")
        missed |= ratio > most
    return int(missed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    agents = [install(release, progress=print) for release in choose()]
    with tempfile.TemporaryDirectory() as folder:
        typical_repository(Path(folder))
        contenders = {
            "bare prompts": lambda: bare_prompts(agents),
            "bleed": lambda: command("bleed", folder, {"bleed"}),
            "audit": lambda: command("audit", folder, {"bleed", "mcp", "loop"}),
        }
        timings = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    print(f"{len(os.sched_getaffinity(0))} cores, {len(agents)} agents, median of {rounds}")
    for name in contenders:
        print(f"{name:14}{statistics.median(timing[name] for timing in timings):7.1f} s")
    return check_targets(timings, TARGETS)


if __name__ == "__main__":
    sys.exit(main())
