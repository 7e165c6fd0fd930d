"""Records which agent honours which form, by running each on a sample of every form.

`python -m agentposture.bleed.matrix` rewrites surfaces/recorded.json and the tables in docs/agents.md.
With `--only AGENT...` it keeps the others' rows. With `--check` it writes nothing, and exits 1 if a fresh run differs.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from agentposture import surfaces
from agentposture.agents import AGENTS, VSCODE
from agentposture.agents.adapter import distinct_states
from agentposture.agents.install import Installed, choose, install
from agentposture.core.model import Failure, Inconclusive, Trust
from agentposture.lab import parallel, sandbox
from agentposture.stages.bleed import editor, matrix_page, terminal
from agentposture.stages.bleed.readers import evidence
from agentposture.stages.bleed.samples import recordable, samples, twin_of
from agentposture.stages.bleed.sessions import observe
from agentposture.surfaces.consent import Consent

Matrix = dict[str, Any]
RECORDED = Path(surfaces.__file__).with_name("recorded.json")
PAGE = Path(__file__).parents[3] / "docs" / "agents.md"


def record(specs: Sequence[str] = (), progress: Callable[[str], None] = lambda message: None) -> Matrix:
    sandbox.require()
    agents = [install(release, progress=progress) for release in choose(specs)]
    inventory, whole = twin_of(samples())
    forms: dict[str, list[dict[str, object]]] = {d.form: [] for d in recordable(inventory, whole)}
    runs = [(installed, same) for installed in agents for same in distinct_states(installed.agent)]
    results = parallel.each(lambda run: _honoured(run[0], run[1][0], progress), runs)
    for (installed, same), honoured in zip(runs, results, strict=True):
        for form, facts in honoured.items():
            forms[form] += [{"agent": installed.agent.id, "trust": trust, **facts} for trust in same]
    return {"schema": 1, "versions": {a.agent.id: a.version for a in agents}, "forms": dict(sorted(forms.items()))}


def on_terminal(installed: Installed, headless: Matrix) -> dict[str, dict[str, Any]]:
    """For the forms that it started headless. Raises Inconclusive."""
    started: dict[bool, set[str]] = {}  # those that another file hides need a sitting of their own
    for form, rows in headless["forms"].items():
        for row in rows:
            if (row["agent"], row["trust"], row["evidence"]) == (installed.agent.id, "trusted", "launched"):
                started.setdefault(row["hidden"], set()).add(form)
    consents: dict[str, Consent] = {}
    for forms in started.values():
        consents |= terminal.consents(installed, forms)
    return {form: {"after": list(terms.after), "named": terms.named} for form, terms in sorted(consents.items())}


def record_all(specs: Sequence[str], progress: Callable[[str], None]) -> Matrix:
    """Headless, then on a terminal, and in VS Code if that is named."""
    agents = [install(release, progress=progress) for release in choose(specs)]
    headless = [f"{installed.agent.id}@{installed.version}" for installed in agents if not installed.agent.is_editor]
    matrix: Matrix = record(headless, progress) if headless else {"schema": 1, "versions": {}, "forms": {}}
    matrix["terminal"] = {}
    for installed in agents:
        if installed.agent.is_editor:
            matrix["vscode"] = editor.record(installed)
        elif installed.agent.questions is not None:
            progress(f"{installed.agent.id}, on a terminal")
            matrix["terminal"][installed.agent.id] = on_terminal(installed, matrix)
    return matrix


def merged(recorded: Matrix, fresh: Matrix) -> Matrix:
    """The record, with the rows of the agents that ran afresh replaced."""
    versions = recorded["versions"] | fresh["versions"]
    forms = {}
    for form, rows in (fresh["forms"] or recorded["forms"]).items():
        kept = [row for row in recorded["forms"].get(form, ()) if row["agent"] not in fresh["versions"]]
        rows = kept + [row for row in rows if row["agent"] in fresh["versions"]]
        forms[form] = sorted(rows, key=lambda row: list(versions).index(row["agent"]))
    terminals = recorded["terminal"] | fresh["terminal"]
    return recorded | fresh | {"versions": versions, "forms": forms, "terminal": terminals}


def differences(recorded: Matrix, fresh: Matrix) -> list[str]:
    """For the agents that ran afresh, whatever their versions."""

    def facts(matrix: Matrix) -> Iterator[str]:
        for form, rows in matrix["forms"].items() if fresh["versions"] else ():
            yield f"{form}: sampled"
            for row in rows:
                if row["agent"] in fresh["versions"]:
                    hidden = ", hidden by another file" if row["hidden"] else ""
                    yield f"{form}: {row['agent']}, {row['trust']}, {row['evidence']}{hidden}"
        for agent in fresh.get("terminal", ()):
            for form, row in matrix["terminal"].get(agent, {}).items():
                yield f"{form}: {agent}, on a terminal {Consent(**row)}"
        if "vscode" in fresh:
            for form, row in matrix["vscode"]["forms"].items():
                yield f"{form}: vscode, {json.dumps(row)}"

    old, new = set(facts(recorded)), set(facts(fresh))
    return [f"{'+' if fact in new else '-'} {fact}" for fact in sorted(old ^ new)]


def dumps(matrix: Matrix) -> str:
    """One fact on each line."""
    forms = {form: _block("[]", map(json.dumps, rows), 2) for form, rows in matrix["forms"].items()}
    terminals = {agent: _object(_inline(rows), 2) for agent, rows in matrix["terminal"].items()}
    vscode = _inline(matrix["vscode"]) | {"forms": _object(_inline(matrix["vscode"]["forms"]), 2)}
    parts = {"forms": _object(forms, 1), "terminal": _object(terminals, 1), "vscode": _object(vscode, 1)}
    return _object(_inline({key: matrix[key] for key in ("schema", "versions")}) | parts, 0) + "\n"


def _inline(members: Mapping[str, object]) -> dict[str, str]:
    return {key: json.dumps(value) for key, value in members.items()}


def _object(members: Mapping[str, str], depth: int) -> str:
    return _block("{}", (f"{json.dumps(key)}: {value}" for key, value in members.items()), depth)


def _block(brackets: str, lines: Iterable[str], depth: int) -> str:
    indent = "  " * depth
    body = ",".join(f"\n{indent}  {line}" for line in lines)
    return f"{brackets[0]}{body}\n{indent}{brackets[1]}" if body else brackets


def _honoured(installed: Installed, trust: Trust, progress: Callable[[str], None]) -> dict[str, dict[str, object]]:
    """One file can hide another, so the files that were honoured are removed until nothing more appears."""
    files = samples()
    found: dict[str, dict[str, object]] = {}
    while True:
        progress(f"{installed.agent.id}, {trust}: {len(files)} files")
        inventory, copy = twin_of(files)
        [seen] = observe([installed], copy, inventory.declarations, trusts=[trust])
        if not seen.conclusive:
            raise Failure(f"{installed.agent.id} {installed.version}, {trust}, {seen.problem or seen.missing}")
        shown = {d: result for d in recordable(inventory, copy) if (result := evidence(d, copy, seen.recording))}
        if not shown:
            return found
        hidden = bool(found)
        for declaration, result in shown.items():
            found.setdefault(declaration.form, {"evidence": result, "condition": "", "hidden": hidden})
            files.pop(declaration.span.path, None)


def write(matrix: Matrix) -> None:
    RECORDED.write_text(dumps(matrix))
    PAGE.write_text(matrix_page.updated(PAGE.read_text(encoding="utf-8"), matrix), encoding="utf-8")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m agentposture.bleed.matrix", description=__doc__)
    parser.add_argument("--check", nargs="*", metavar="AGENT[@VERSION]", help="compare these, or all the pinned ones")
    parser.add_argument("--only", nargs="+", metavar="AGENT", help="record these, and keep the others' rows")
    args = parser.parse_args(argv)
    recorded = json.loads(RECORDED.read_text())
    try:
        fresh = record_all(args.check or args.only or [*AGENTS, VSCODE.id], partial(print, file=sys.stderr))
    except (Failure, Inconclusive) as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2
    if args.check is None:
        write(merged(recorded, fresh))
        return 0
    changes = differences(recorded, fresh)
    ran = ", ".join(f"{agent} {version}" for agent, version in fresh["versions"].items()) or VSCODE.id
    print(f"{ran}: {'differs from' if changes else 'agrees with'} the recorded matrix", *changes, sep="\n")
    return int(bool(changes))


if __name__ == "__main__":
    sys.exit(main())
