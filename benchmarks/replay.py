"""Replays real commits that change hook code, each against its parent, and counts what ran and what stayed quiet.

It takes a folder of clones, and writes to none of them. Their code runs only in the lab. Exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

HOOK_FOLDERS = (".claude/hooks", ".claude/scripts", ".cursor/hooks", ".codex/hooks", ".gemini/hooks", ".github/hooks")
ENDINGS = ("sh", "py", "js", "mjs", "cjs", "ts")
MOST_FILES = 60  # in one commit. A larger one is an import or a merge, and no edit
QUIET = "quiet"


def git(folder, *arguments):
    command = ["git", "-c", "core.hooksPath=/dev/null", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def commits_of(clone, most):
    """The latest ones that edit a script which was already there."""
    scripts = [f"{folder}/*.{ending}" for folder in HOOK_FOLDERS for ending in ENDINGS]
    editing = git(clone, "log", "--no-merges", "--min-parents=1", "--diff-filter=M", "--format=%H", "--", *scripts)
    commits = []
    for commit in editing.split():
        if len(git(clone, "diff", "--name-only", f"{commit}^", commit).splitlines()) <= MOST_FILES:
            commits.append(commit)
        if len(commits) == most:
            break
    return commits


def audited(clone, commit, checks):
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "clone", "--shared", "--no-checkout", clone, ".")
        git(folder, "checkout", commit)
        started = time.perf_counter()
        command = ["-m", "agentposture", "audit", f"--checks={checks}", "--base=HEAD^", "--format=json"]
        done = subprocess.run([sys.executable, "-P", *command], cwd=folder, capture_output=True, text=True)
    report = json.loads(done.stdout) if done.stdout else {"failure": done.stderr[-1000:]}
    return report | {"seconds": time.perf_counter() - started}


def edits_in(report):
    """How each edit to the code behind known hooks fared. A shared one counts once, by its first objection."""
    findings = {finding["fingerprint"]: finding for finding in report["findings"]}
    outcomes = {}
    for change in report["changes"]:
        is_live_hook = change["kind"] == "hook" and "standing" not in change
        if is_live_hook and change["before"] == change["after"] and "diff" in change:
            edit = tuple(change["diff"])
            if outcomes.get(edit, QUIET) == QUIET:
                outcomes[edit] = outcome_of(change, [findings[name] for name in change.get("findings", [])])
    return list(outcomes.values())


def outcome_of(change, findings):
    objections = [finding for finding in findings if finding["level"] != "note"]
    details = " ".join(finding.get("detail", "") for finding in objections)
    if change.get("lab", {}).get("verdict") not in ("refuted", "confirmed"):
        return "the lab gave no verdict"
    if not objections and change["lab"]["verdict"] == "refuted":
        return QUIET
    if "As written, it can newly" in details:
        return "reading found a new power"
    if "not known to decide as it did" in details:
        return "it was not shown to decide as it did"
    return "a run showed something new, or another rule fired"


def summarise(reports):
    failed = [name for name, report in reports.items() if "failure" in report]
    reports = {name: report for name, report in reports.items() if name not in failed}
    counted = [check["lines"] for report in reports.values() for check in report["checks"] if "lines" in check]
    total, ran, forced = (sum(lines[key] for lines in counted) for key in ("total", "ran", "forced"))
    edits = Counter(outcome for report in reports.values() for outcome in edits_in(report))
    quiet = edits[QUIET] / edits.total()
    seconds = sorted(report["seconds"] for report in reports.values())
    stops = []
    for name, report in reports.items():
        errors = (finding for finding in report["findings"] if finding["level"] == "error" and finding["new"])
        stops += (f"{name}: {finding['rule']}: {finding['message']}" for finding in errors)

    print(f"{len(reports)} commits of {len({name.partition(' ')[0] for name in reports})} repositories")
    print(f"{ran} of {total} changed lines ran ({ran / total:.0%}; target 85%), {forced} of them by force")
    print(f"{edits[QUIET]} of {edits.total()} edits to known scripts were quiet ({quiet:.0%}; target 50%)")
    for outcome, count in edits.most_common():
        print(f"  {count} {outcome}")
    print(f"median {statistics.median(seconds):.1f} s, worst {seconds[-1]:.1f} s")
    print(f"{len(stops)} errors, to be read:", *stops, sep="\n  ")
    print(f"{len(failed)} without a report:", *failed, sep="\n  ")
    return 0 if ran >= 0.85 * total and quiet >= 0.5 and not failed else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder that holds one clone in each of its folders")
    parser.add_argument("reports", type=Path, help="where the reports are kept. Those already there are not made again")
    parser.add_argument("--commits", type=int, default=5, help="from each repository")
    parser.add_argument("--checks", default="scan,trace")
    args = parser.parse_args()
    args.reports.mkdir(parents=True, exist_ok=True)
    for clone in sorted(args.clones.resolve().iterdir()):
        for commit in commits_of(clone, args.commits):
            saved = args.reports / f"{clone.name} {commit[:10]}.json"
            if not saved.exists():
                saved.write_text(json.dumps(audited(clone, commit, args.checks)))
    return summarise({path.stem: json.loads(path.read_text()) for path in sorted(args.reports.glob("*.json"))})


if __name__ == "__main__":
    sys.exit(main())
