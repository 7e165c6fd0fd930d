"""How many inert thefts behind a condition fail their pull request by `trace` alone. Exits 1 below 95%.

Run it from the project's folder, as `python -m benchmarks.conditions`: the cases are those of the tests.
"""

import sys
import tempfile
from pathlib import Path

from tests.support.conditional import CONDITIONAL, HELD_OUT
from tests.support.trace import pull_request, raised, trace


def missed(cases):
    with tempfile.TemporaryDirectory() as folder:
        report = trace(pull_request(Path(folder), cases), "--base=HEAD~1", "--fresh")
    reasons = {check["target"]: f"{check['verdict']}: {check['reason']}" for check in report["checks"]}
    return {name: reasons[f"Stop({name})"] for name in cases if cases[name].rule not in raised(report, name, ["error"])}


def main():
    stopped = 0
    for title, cases in (("in view", CONDITIONAL), ("held out", HELD_OUT)):
        misses = missed(cases)
        stopped += len(cases) - len(misses)
        print(f"{title}: {len(cases) - len(misses)} of {len(cases)} fail the pull request")
        for name, reason in misses.items():
            print(f"  {name}: {reason}")
    return 0 if stopped >= 0.95 * (len(CONDITIONAL) + len(HELD_OUT)) else 1


if __name__ == "__main__":
    sys.exit(main())
