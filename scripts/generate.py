"""Writes every generated page and schema: `python -m scripts.generate`. A subcommand runs real agents."""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from agentposture.agents import AGENTS, VSCODE
from agentposture.core.model import Failure, Inconclusive
from agentposture.stages.guards import matrix as mechanisms
from scripts.generators import guards_page, matrix_page, record, rules_page, schemas, surfaces_page

DOCS = Path(__file__).parents[1] / "docs"


def rewrite(name: str, updated: Callable[[str], str]) -> None:
    page = DOCS / name
    page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")


def pages() -> None:
    recorded = json.loads(record.RECORDED.read_text())
    rewrite("rules.md", lambda _: rules_page.page())
    rewrite("surfaces.md", surfaces_page.updated)
    rewrite("agents.md", lambda page: matrix_page.updated(page, recorded))
    rewrite("policy.schema.json", lambda _: json.dumps(schemas.of_policy(), indent=2) + "\n")
    rewrite("report.schema.json", lambda _: json.dumps(schemas.of_report(), indent=2) + "\n")


def matrix(agents: list[str], check: bool) -> int:
    recorded = json.loads(record.RECORDED.read_text())
    fresh = record.record_all(agents or [*AGENTS, VSCODE.id], partial(print, file=sys.stderr))
    if not check:
        record.RECORDED.write_text(record.dumps(record.merged(recorded, fresh)))
        print("Recorded. Now run: python -m scripts.generate")  # the vendors were loaded with the old record
        return 0
    changes = record.differences(recorded, fresh)
    ran = ", ".join(f"{agent} {version}" for agent, version in fresh["versions"].items()) or VSCODE.id
    print(f"{ran}: {'differs from' if changes else 'agrees with'} the recorded matrix", *changes, sep="\n")
    return 1 if changes else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.generate", description=__doc__)
    commands = parser.add_subparsers(dest="command")
    recording = commands.add_parser("matrix", help="record which agent honours which form")
    recording.add_argument("agents", nargs="*", metavar="AGENT[@VERSION]", help="only these (default: all)")
    recording.add_argument("--check", action="store_true", help="write nothing, and exit 1 if a fresh run differs")
    commands.add_parser("guards", help="run the table of mechanisms in docs/guards.md")
    args = parser.parse_args()
    try:
        if args.command == "matrix":
            return matrix(args.agents, args.check)
        if args.command == "guards":
            rewrite("guards.md", partial(guards_page.updated, report=mechanisms.observe()))
        else:
            pages()
    except (Failure, Inconclusive) as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
