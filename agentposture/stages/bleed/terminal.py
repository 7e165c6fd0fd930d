"""The recorded matrix's second half: what each form waits for when a person starts the agent on a terminal."""

from collections.abc import Collection
from functools import partial

from agentposture import experiments
from agentposture.agents.adapter import Session
from agentposture.agents.install import Installed
from agentposture.experiments import Setup, consent
from agentposture.experiments.twin import CANARY_FOLDER
from agentposture.lab import canaries
from agentposture.stages.bleed.samples import recordable, samples, twin_of
from agentposture.stages.bleed.triggers import CONTROL
from agentposture.surfaces.consent import Consent

_AT_START = ("", "session-start", "authentication")  # the events that need no tool call


def consents(installed: Installed, forms: Collection[str]) -> dict[str, Consent]:
    """For those of `forms` that start with a session. Raises Inconclusive."""
    files = samples()
    inventory, whole = twin_of(files)
    declarations = list(recordable(inventory, whole))
    wanted = {declaration.span.path for declaration in declarations if declaration.form in forms}
    for declaration in declarations:
        if declaration.span.path not in wanted:  # it might hide a wanted file
            files.pop(declaration.span.path, None)
    inventory, twin = twin_of(files)
    runners = [
        declaration
        for declaration in recordable(inventory, twin)
        if declaration.form in forms and declaration in twin.registry.runs
    ]
    at_start = [runner for runner in runners if runner.event in _AT_START]
    awaited = [nonce for runner in at_start for nonce in twin.registry.runs[runner]]
    control = canaries.nonce()
    session = Session(servers={CONTROL: canaries.server(control)}, hook=canaries.command(control), twin=True)
    setup = Setup(session, twin.lay_out, awaited=awaited, writable=[CANARY_FOLDER])
    sittings = consent.sit(partial(experiments.run, installed), setup, [control])
    by_form: dict[str, Consent] = {}
    for runner in runners:
        name = runner.name if runner.kind == "server" else ""
        if terms := sittings.consent(twin.registry.runs[runner], name):
            by_form[runner.form] = min(terms, by_form.get(runner.form, terms), key=_strictness)
    return by_form


def _strictness(terms: Consent) -> tuple[int, bool]:
    return len(terms.after), terms.named
