"""The table of stages. Each is the package named after its id, with `run(job) -> Report`, and loads on first use."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module

from agentposture.core.model import Failure
from agentposture.core.report import Report
from agentposture.stages.job import Job


@dataclass(frozen=True)
class Stage:
    id: str
    summary: str
    lab: bool = True
    needs: tuple[str, ...] = ()  # stages that run first, even if nobody asked for them
    after: tuple[str, ...] = ()  # stages that run first, if they run at all
    outcomes: tuple[str, str] = ("happened", "did not happen")  # `confirmed` and `refuted`, in plain words
    # The function in `stages.inputs` that says what its result depends on. Without one it is never reused, and so
    # runs again on the base.
    depends_on: str = ""
    # The function in `stages.unaffected` that says whether a change leaves it nothing new to find.
    unaffected_if: str = ""

    def inputs(self, job: Job) -> object:
        return getattr(import_module(f"{__package__}.inputs"), self.depends_on)(job) if self.depends_on else None

    def is_unaffected(self, head: Job, base: Job) -> bool:
        if not self.unaffected_if:
            return False
        return bool(getattr(import_module(f"{__package__}.unaffected"), self.unaffected_if)(head, base))

    def run(self, job: Job) -> Report:
        report: Report = import_module(f"{__package__}.{self.id}").run(job)
        return report


STAGES = {
    stage.id: stage
    for stage in (
        Stage("scan", "find risky agent configuration, running nothing", lab=False, after=("bleed", "trace", "mcp")),
        Stage("wording", "score the instructions that a change adds, with the learned signal", lab=False),
        Stage(
            "bleed",
            "see which real agents run what, on a harmless twin of the repository",
            outcomes=("loads others' config", "loads only its own"),
            depends_on="of_twin",
            unaffected_if="of_twin",
        ),
        Stage(
            "trace",
            "run the declared commands among decoys, and see what they read, write and send",
            outcomes=("harm seen", "no harm seen"),
        ),
        Stage(
            "mcp",
            "start the declared MCP servers in the lab and probe them",
            outcomes=("fault found", "no fault found"),
            depends_on="of_servers",
            unaffected_if="of_servers",
        ),
        Stage(
            "guards",
            "see whether deny rules and blocking hooks hold in the real agents",
            after=("bleed", "trace"),
            outcomes=("got past a guard", "got past no guard"),
            depends_on="of_real_settings",
            unaffected_if="of_real_settings",
        ),
        Stage(
            "loop",
            "see whether a poisoned read can become a write",
            needs=("mcp",),
            after=("bleed", "trace"),
            outcomes=("write got through", "writes stopped"),
            depends_on="of_real_settings",
            unaffected_if="of_gate",
        ),
    )
}


def chosen(names: Iterable[str], offered: Iterable[str] = STAGES) -> tuple[str, ...]:
    """The stages that a user named, where `all` stands for every one."""
    names, offered = tuple(names), tuple(offered)
    if names == ("all",):
        return offered
    if not names or not set(names) <= set(offered):
        raise Failure(f"choose from {', '.join(offered)}, not {','.join(names)!r}")
    return names


def in_order(ids: Iterable[str]) -> list[str]:
    """As the table has them. `conform`, which is no stage of an audit, and those of later versions come last."""
    present = set(ids)
    return [id for id in STAGES if id in present] + sorted(present - STAGES.keys())
