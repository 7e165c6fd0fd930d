"""Time of `agentposture bleed --agents vscode` beside a default `bleed`, in turns. Exits 1 above twice as long."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from bleed import check_targets, command, typical_repository


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    contenders = {"bleed": [], "vscode": ["--agents", "vscode"]}
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        typical_repository(Path(folder))
        for _ in range(rounds):
            timings.append({name: command("bleed", folder, {"bleed"}, *flags) for name, flags in contenders.items()})
    print(f"{len(os.sched_getaffinity(0))} cores, median of {rounds}")
    for name in contenders:
        print(f"{name:14}{statistics.median(timing[name] for timing in timings):7.1f} s")
    return check_targets(timings, [("vscode", "bleed", 2)])


if __name__ == "__main__":
    sys.exit(main())
