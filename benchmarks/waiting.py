"""How long real commits wait for `audit --base` with nothing saved, beside a full audit of the same repository.

It takes clones, and writes to none of them. Their code runs only in the lab. Exits 1 if the target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from change import nothing_saved
from replay import audited, commits_of, git

TARGET = 0.2


def full_audit(clone, commit):
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "clone", "--shared", "--no-checkout", clone, ".")
        git(folder, "checkout", commit)
        started = time.perf_counter()
        command = [sys.executable, "-P", "-m", "agentposture", "audit", "--format=json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"{clone.name}: {done.stderr[-1000:]}")
    return time.perf_counter() - started


def measured(clone, most):
    commits = commits_of(clone, most)
    rows = []
    for commit in commits:
        with nothing_saved():
            report = audited(clone, commit, "all")
        if "failure" in report:
            sys.exit(f"{clone.name} {commit}: {report['failure']}")
        rows.append({"commit": commit[:10], "seconds": report["seconds"], "left out": report.get("unaffected", [])})
    with nothing_saved():
        return {"full": full_audit(clone, commits[0]) if commits else None, "commits": rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path, help="where they are kept. A clone that is there is not timed again")
    parser.add_argument("clones", type=Path, nargs="*")
    parser.add_argument("--commits", type=int, default=3, help="from each repository")
    args = parser.parse_args()
    args.timings.mkdir(parents=True, exist_ok=True)
    for clone in args.clones:
        saved = args.timings / f"{clone.name}.json"
        if not saved.exists():
            saved.write_text(json.dumps(measured(clone.resolve(), args.commits)))
    ratios = []
    for saved in sorted(args.timings.glob("*.json")):
        timing = json.loads(saved.read_text())
        for row in timing["commits"]:
            ratios.append(row["seconds"] / timing["full"])
            seconds = f"{row['seconds']:.0f} of {timing['full']:.0f} s"
            print(f"{ratios[-1]:.2f} {seconds}, {saved.stem} {row['commit']}, left out: {' '.join(row['left out'])}")
    print(f"median of {len(ratios)} commits: {statistics.median(ratios):.2f} (target {TARGET})")
    return 0 if statistics.median(ratios) <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
