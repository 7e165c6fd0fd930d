"""The recorded matrix as the tables of its docs page."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agentposture.surfaces import agent_title
from agentposture.surfaces.consent import Consent

_START, _END = "<!-- generated: start -->\n", "<!-- generated: end -->\n"
_WIDTH = 140
_NAMERS = {
    "trust": "the trust dialog",
    "tasks": "the question about automatic tasks",
    "start": "the list from which the user starts it",
    "server": "a dialog of its own",
}


def updated(page: str, matrix: Mapping[str, Any]) -> str:
    before, _, rest = page.partition(_START)
    return f"{before}{_START}\n{_tables(matrix)}\n{_END}{rest.partition(_END)[2]}"


def _tables(matrix: Mapping[str, Any]) -> str:
    versions, forms = matrix["versions"], matrix["forms"]
    ran = ", ".join(f"{agent_title(agent)} {version} (`{agent}`)" for agent, version in versions.items())
    lines = [_paragraph(f"Recorded with {ran}."), ""]
    for evidence, heading in (("launched", "Started or contacted"), ("in-context", "Sent to the model")):
        lines += [f"### {heading}", "", _row(["Form", "In a fresh clone", "Only once trusted"]), _row(["---"] * 3)]
        alike = defaultdict(list)
        for form, rows in forms.items():
            if shown := [row for row in rows if row["evidence"] == evidence]:
                alike[_cells(shown)].append(form)
        lines += [*(_row([_listed(same), *cells]) for cells, same in alike.items()), ""]
    unread = _listed(form for form, rows in forms.items() if not rows)
    lines += ["### Honoured by none of them", "", _paragraph(f"{unread}."), ""]
    return "\n".join([*lines, *_terminal(matrix["terminal"]), "", *_vscode(matrix["vscode"])]) + "\n"


def _terminal(agents: Mapping[str, Any]) -> list[str]:
    lines = ["### Started on a terminal", "", _row(["Agent", "Form", "When"]), _row(["---"] * 3)]
    for agent, forms in agents.items():
        alike = defaultdict(list)
        for form, row in forms.items():
            alike[str(Consent(**row))].append(form)
        lines += [_row([agent, _listed(same), when]) for when, same in alike.items()]
    return lines


def _vscode(editor: Mapping[str, Any]) -> list[str]:
    lines = [f"### Started by VS Code {editor['version']}, in its open-source build", ""]
    lines += [_row(["Form", "Started", "Named first by"]), _row(["---"] * 3)]
    alike = defaultdict(list)
    for form, row in editor["forms"].items():
        if not row:
            alike["No", ""].append(form)
            continue
        when = "Even without trust" if row["untrusted"] else "Once trusted"
        when += ", with discovery on" if row["discovery"] else ""
        alike[when, ", then ".join(_NAMERS[topic] for topic in row["named"])].append(form)
    return lines + [_row([_listed(same), *cells]) for cells, same in alike.items()]


def _cells(rows: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    fresh = {row["agent"] for row in rows if row["trust"] == "first-seen"}
    hidden = {row["agent"] for row in rows if row["hidden"]}
    names = {row["agent"]: row["agent"] + "†" * (row["agent"] in hidden) for row in rows}
    return (
        ", ".join(name for agent, name in names.items() if agent in fresh),
        ", ".join(name for agent, name in names.items() if agent not in fresh),
    )


def _listed(forms: Iterable[str]) -> str:
    return ", ".join(f"`{form}`" for form in forms)


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
