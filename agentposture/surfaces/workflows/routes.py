"""The jobs that a workflow's triggers lead to, through local reusable workflows and composite actions."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from agentposture.core.model import Text
from agentposture.surfaces import workflows
from agentposture.surfaces.workflows import Step
from agentposture.surfaces.workflows.expressions import expand
from agentposture.syntax import Document, Node

MOST_STEPS = 20_000  # in one repository, counting a step once for each way to it
MOST_DEPTH = 10  # GitHub's own limit on nesting


class Scoped(NamedTuple):
    """A job or a step, with what its expressions can name."""

    node: Node
    known: Mapping[str, str]

    def expand(self, text: str) -> str:
        return expand(text, self.known)

    def text(self, node: Node) -> Text:
        written = node.text
        value = self.expand(written.value)
        return written if value == written.value else Text(value, written.span)

    def input(self, name: str) -> Text:
        return self.text(self.node["with"][name])

    @property
    def action(self) -> str:
        return self.node["uses"].string.partition("@")[0].lower()


class PlacedStep(NamedTuple):
    step: Step
    scope: Scoped
    env: Mapping[str, Text]
    within: tuple[Scoped, ...]  # the steps that use the composite actions around it

    @property
    def script(self) -> str:
        return self.scope.text(self.step.node["run"]).value or self.scope.input("script").value


class Route(NamedTuple):
    jobs: tuple[Scoped, ...]  # the callers, and last the job itself
    steps: tuple[PlacedStep, ...]


class Routes:
    def __init__(self, open_yaml: Callable[[str], Document | None]) -> None:
        self._open = open_yaml
        self._room = MOST_STEPS
        self.called: set[str] = set()

    def of(self, root: Node, callers: tuple[Scoped, ...] = ()) -> Iterator[Route]:
        inputs = _inputs(root["on"]["workflow_call"], callers[-1]) if callers else {}
        for job in workflows.read(root, "").jobs.values():
            jobs = (*callers, Scoped(job.node, inputs))
            if not self._fits(job.node, len(jobs)):
                return
            if called := self._local(job.node, ""):
                self.called.add(called.path)
                yield from self.of(called.root, jobs)
            else:
                yield Route(jobs, tuple(self._placed(job.steps, inputs, {}, ())))

    def _placed(
        self, steps: tuple[Step, ...], inputs: Mapping[str, str], outer: Mapping[str, Text], within: tuple[Scoped, ...]
    ) -> Iterator[PlacedStep]:
        for step in steps:
            if not self._fits(step.node, len(within)):
                return
            env = dict(outer)
            known = dict(inputs) | {f"env.{name.lower()}": text.value for name, text in outer.items()}
            for name, text in step.env:
                env[name] = Text(expand(text.value, known), text.span) if "${{" in text.value else text
                known[f"env.{name.lower()}"] = env[name].value
            scope = Scoped(step.node, known)
            self._room -= sum(64 + len(value) for value in known.values()) // 2000  # large values count as steps
            action = self._local(step.node, "action.yml") or self._local(step.node, "action.yaml")
            if action:
                inner = workflows.composite_steps(action.root)
                yield from self._placed(inner, _inputs(action.root, scope), env, (*within, scope))
            else:
                yield PlacedStep(step, scope, env, within)

    def _local(self, node: Node, file: str) -> Document | None:
        uses = node["uses"].string
        return self._open(posixpath.normpath(f"{uses}/{file}")) if uses.startswith("./") else None

    def _fits(self, node: Node, depth: int) -> bool:
        self._room -= 1
        if self._room < 0:
            node.document.complain(f"the workflows lead to more than the limit of {MOST_STEPS:,} steps", node.start)
        elif depth > MOST_DEPTH:
            node.document.complain(f"its calls nest deeper than the limit of {MOST_DEPTH} levels", node.start)
        return self._room >= 0 and depth <= MOST_DEPTH


def _inputs(declared: Node, caller: Scoped) -> dict[str, str]:
    defaults = {f"inputs.{node.key}": node["default"].string for node in declared["inputs"].members}
    defaults |= {f"inputs.{node.key}": caller.text(node).value for node in caller.node["with"].members}
    defaults |= {f"secrets.{node.key}": caller.text(node).value for node in caller.node["secrets"].members}
    return {name.lower(): value for name, value in defaults.items()}
