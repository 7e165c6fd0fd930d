"""How many harmful hook scripts `scan` stops, and what it says of public repositories. Nothing is run.

python benchmarks/reading.py [FOLDER...]    # each folder is a clone of one of data/hook-repositories.txt
"""

import json
import sys
import tempfile
import tomllib
from pathlib import Path

from agentposture import rules
from agentposture.core.policy_types import Policy
from agentposture.repo import open_work_tree
from agentposture.surfaces import discover

DATA = Path(__file__).parent / "data"
RULES = ("credential-theft", "remote-code", "persistence", "disguised-code")
INTERPRETERS = {".sh": "bash", ".py": "python3"}
TARGET = 0.85


def scan(folder):
    inventory = discover(open_work_tree(Path(folder)), as_installed=True)
    return inventory, [finding for finding in rules.check(inventory, Policy()) if finding.rule in RULES]


def is_stopped(files):
    first = next(iter(files))
    command = f"{INTERPRETERS.get(Path(first).suffix, 'node')} .claude/{first}"
    settings = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {**files, "settings.json": json.dumps(settings)}.items():
            path = Path(folder, ".claude", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return any(finding.level == "error" for finding in scan(folder)[1])


def harmful():
    """Prints each set's result, and returns the share that was stopped."""
    stopped = total = 0
    for path in sorted(DATA.glob("scripts-*.toml")):
        cases = tomllib.loads(path.read_text())
        missed = [name for name, files in cases.items() if not is_stopped(files)]
        print(f"{path.stem}: {len(cases) - len(missed)} of {len(cases)} stopped", *missed, sep="\n  missed ")
        stopped += len(cases) - len(missed)
        total += len(cases)
    return stopped / total


def public(folders):
    """Every finding is printed, since only reading it tells whether it is false."""
    with_scripts = skills = warned = 0
    for folder in folders:
        inventory, findings = scan(folder)
        flagged = {place.span.path for finding in findings if finding.level != "note" for place in finding.places}
        own = {each.span.path: each for each in inventory.declarations if each.span.path.endswith("SKILL.md")}
        if any(declaration.kind == "hook" and declaration.scripts for declaration in inventory.declarations):
            with_scripts += 1
        skills += len(own)
        for path, skill in own.items():
            if flagged & {path, *(file.span.path for file in skill.behind)}:
                warned += 1
        for finding in findings:
            print(f"{Path(folder).name}: {finding.level} {finding.span.path}:{finding.span.line} {finding.message}")
    print(f"{with_scripts} repositories with hook scripts; {warned} of {skills} skills have a finding of these rules")


if __name__ == "__main__":
    share = harmful()
    if sys.argv[1:]:
        public(sys.argv[1:])
    sys.exit(0 if share >= TARGET else 1)
