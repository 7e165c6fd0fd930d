"""Records which agent honours which form, by running each on a sample of every form."""

from collections.abc import Callable, Sequence
from typing import Any

from agentposture.agents.adapter import distinct_states
from agentposture.agents.install import Installed, choose, install
from agentposture.core.model import Failure, Trust
from agentposture.lab import parallel, sandbox
from agentposture.stages.bleed import terminal
from agentposture.stages.bleed.readers import evidence
from agentposture.stages.bleed.samples import recordable, samples, twin_of
from agentposture.stages.bleed.sessions import observe
from agentposture.surfaces.consent import Consent

Matrix = dict[str, Any]


def record(specs: Sequence[str] = (), progress: Callable[[str], None] = lambda message: None) -> Matrix:
    sandbox.require()
    agents = [install(release, progress=progress) for release in choose(specs)]
    inventory, whole = twin_of(samples())
    forms: dict[str, list[dict[str, object]]] = {declaration.form: [] for declaration in recordable(inventory, whole)}
    runs = [(installed, trusts) for installed in agents for trusts in distinct_states(installed.agent)]

    def run(case: tuple[Installed, list[Trust]]) -> dict[str, dict[str, object]]:
        installed, trusts = case
        return _honoured(installed, trusts[0], progress)

    for (installed, trusts), honoured in zip(runs, parallel.each(run, runs), strict=True):
        for form, facts in honoured.items():
            forms[form] += [{"agent": installed.agent.id, "trust": trust, **facts} for trust in trusts]
    versions = {installed.agent.id: installed.version for installed in agents}
    return {"schema": 1, "versions": versions, "forms": dict(sorted(forms.items()))}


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


def _honoured(installed: Installed, trust: Trust, progress: Callable[[str], None]) -> dict[str, dict[str, object]]:
    """One file can hide another, so the files that were honoured are removed until nothing more appears."""
    files = samples()
    honoured: dict[str, dict[str, object]] = {}
    while True:
        progress(f"{installed.agent.id}, {trust}: {len(files)} files")
        inventory, copy = twin_of(files)
        [seen] = observe([installed], copy, inventory.declarations, trusts=[trust])
        if not seen.conclusive:
            raise Failure(f"{installed.agent.id} {installed.version}, {trust}, {seen.problem or seen.missing}")
        shown = {}
        for declaration in recordable(inventory, copy):
            if result := evidence(declaration, copy, seen.recording):
                shown[declaration] = result
        if not shown:
            return honoured
        hidden = bool(honoured)  # it shows only now that other files are gone
        for declaration, result in shown.items():
            honoured.setdefault(declaration.form, {"evidence": result, "condition": "", "hidden": hidden})
            files.pop(declaration.span.path, None)
