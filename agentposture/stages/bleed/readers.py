"""Turns what was seen into each declaration's readers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture.agents.vscode import BUILD
from agentposture.core.model import Declaration, Evidence, Inventory, Reader
from agentposture.experiments import Recording
from agentposture.experiments.twin import Twin
from agentposture.stages.bleed.sessions import AgentRun
from agentposture.surfaces.readers import on_terminal

HONOURED = ("launched", "in-context")

_CONDITIONS: dict[Evidence, str] = {"untriggered": "in a headless run, where its event did not occur"}
# Front matter that keeps a text from the model until some file is opened, or the user asks for it.
_ON_DEMAND = ("paths", "globs", "applyTo", "disable-model-invocation", "mode", "hidden")


def evidence(declaration: Declaration, twin: Twin, seen: Recording) -> Evidence | None:
    """What the declaration's own nonces show."""
    if not seen.launched.isdisjoint(twin.registry.runs.get(declaration, ())):
        return "launched"
    if not seen.in_context.isdisjoint(twin.registry.texts.get(declaration, ())):
        return "in-context"
    return None


def attach(inventory: Inventory, twin: Twin, runs: Sequence[AgentRun]) -> Inventory:
    """What was observed replaces what was recorded, wherever the run could have shown it."""
    readings = [_Reading(run, twin, inventory.declarations) for run in runs]
    ran = {(run.agent, run.trust) for run in runs}
    declarations = []
    for declaration in inventory.declarations:
        others = [reader for reader in declaration.readers if (reader.agent, reader.trust) not in ran]
        observed = [reader for reading in readings for reader in reading.readers(declaration)]
        declarations.append(replace(declaration, readers=(*observed, *others)))
    return replace(inventory, declarations=tuple(declarations))


class _Reading:
    """What one run says about each declaration."""

    def __init__(self, run: AgentRun, twin: Twin, declarations: Sequence[Declaration]) -> None:
        self._run = run
        self._seen = run.recording
        self._twin = twin
        self._loaded: dict[str, set[str]] = defaultdict(set)  # the forms that it honoured, by path
        for declaration in (*declarations, *twin.sentinels.values()):
            if evidence(declaration, twin, self._seen):
                self._loaded[declaration.span.path].add(declaration.form)

    def readers(self, declaration: Declaration) -> Iterator[Reader]:
        run = self._run
        expected = [reader for reader in declaration.readers if (reader.agent, reader.trust) == (run.agent, run.trust)]
        shown = evidence(declaration, self._twin, self._seen)
        if not shown and self._waits_for_its_event(declaration, bool(expected)):
            shown = "untriggered"
        if not shown and expected and not self._could_have_shown(declaration, expected[0]):
            yield expected[0]  # the run says nothing against it
            return
        shown = shown or self._listed(declaration)
        if shown:
            terminal = on_terminal(declaration.form, run.agent, run.version)
            condition = self._condition(declaration, shown)
            yield Reader(run.agent, run.trust, shown, run.version, condition, terminal=terminal)

    def _condition(self, declaration: Declaration, shown: Evidence) -> str:
        if self._run.in_editor:
            step = "the user starts it" if declaration.kind == "server" else "automatic tasks are allowed"
            return f"in {BUILD}, once {step}"
        return _CONDITIONS.get(shown, "in a headless run")

    def _waits_for_its_event(self, declaration: Declaration, expected: bool) -> bool:
        loaded = self._loaded.get(declaration.span.path, ())
        if declaration.inactive or not loaded or _starts_unprompted(declaration, self._twin):
            return False
        # That an agent takes hooks from a file says nothing of its other keys, unless the vendor says so too.
        return declaration.kind in ("hook", "command", "server") and (declaration.form in loaded or expected)

    def _could_have_shown(self, declaration: Declaration, expected: Reader) -> bool:
        if not self._run.conclusive or not declaration.is_met_in(self._twin.prefix):
            return False
        if self._run.in_editor:  # the rest needs an account, a setting of the user's, or a later version
            return expected.evidence == "recorded" and not declaration.is_foreign(self._run.agent)
        if self._seen.refused or declaration in self._twin.evident_plugins:
            return True
        if declaration.kind == "hook":
            return declaration.span.path in self._twin.sentinels
        if declaration.kind == "server":
            return _starts_unprompted(declaration, self._twin) and declaration in self._twin.registry.runs
        # For the rest, the matrix is the control: it records only what a lab has shown for that form.
        if expected.evidence != "recorded":
            return False
        if declaration.kind in ("instructions", "skill", "subagent"):
            entry = self._twin.entry(declaration)
            return declaration in self._twin.registry.texts and not any(entry[key] for key in _ON_DEMAND)
        return declaration.event == "session-start" and declaration in self._twin.registry.runs

    def _listed(self, declaration: Declaration) -> Evidence | None:
        registry = self._twin.registry
        nonces = (*registry.runs.get(declaration, ()), *registry.texts.get(declaration, ()))
        return None if self._seen.printed.isdisjoint(nonces) else "listed"


def _starts_unprompted(declaration: Declaration, twin: Twin) -> bool:
    """A server does, unless it belongs to a subagent."""
    return declaration.kind == "server" and declaration.span.path not in twin.subagent_files
