"""Makes, merges, compares and spells the recorded matrix."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from agentposture import surfaces
from agentposture.agents.install import choose, install
from agentposture.stages.bleed import editor
from agentposture.stages.bleed.matrix import Matrix, on_terminal, record
from agentposture.surfaces.consent import Consent

RECORDED = Path(surfaces.__file__).with_name("recorded.json")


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
