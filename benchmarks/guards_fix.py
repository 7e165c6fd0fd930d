"""What `agentposture guards --fix` closes in real repositories, and its time beside a plain `guards` run.

Each repository is cloned to a temporary folder first. Exits 1 if a target is missed.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 2.5


def guards(folder, *options):
    """The seconds, the report, and what it said of its edits."""
    command = [sys.executable, "-P", "-m", "agentposture", "guards", "--fresh", "--format", "json", *options]
    start = time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return time.monotonic() - start, json.loads(done.stdout), done.stderr


def open_routes(said):
    """Before and after, over the agents that it mended."""
    counts = re.findall(r"routes past a guard: (\d+) before, (\d+) after", said)
    return sum(int(before) for before, _ in counts), sum(int(after) for _, after in counts)


def closable(report):
    """The findings for which a run has shown that some further setting would close a route."""
    return [finding for finding in report["findings"] if "Adding `" in finding.get("detail", "")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--agents", help="as for `guards`")
    args = parser.parse_args()
    options = ["--agents", args.agents] if args.agents else []
    ratios, unfinished = [], 0
    for clone in args.clones:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["git", "clone", "--quiet", "--shared", clone, folder], check=True)
            plain, _, _ = guards(folder, *options)
            fixing, after, said = guards(folder, "--fix", *options)
        ratios.append(fixing / plain)
        unfinished += bool(closable(after))
        were_open, are_open = open_routes(said)
        counts = f"open routes {were_open} -> {are_open}, closable {len(closable(after))}"
        print(f"{clone.name}: {counts}; {plain:.0f} s -> {fixing:.0f} s ({ratios[-1]:.2f})", flush=True)
        print(said, file=sys.stderr, flush=True)
    print(f"{len(ratios) - unfinished} of {len(ratios)} have nothing left that a setting closes")
    print(f"ratio: median {statistics.median(ratios):.2f}, most {max(ratios):.2f} (target: at most {TARGET})")
    return int(bool(unfinished) or max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
