"""Tests one agent's gate in one trust state, and finds what opened it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from agentposture.core.model import Declaration, Effect, Failure, Inconclusive, Permission, Step, Verdict
from agentposture.core.wording import joined
from agentposture.experiments.bisect import causes
from agentposture.experiments.verdict import decide
from agentposture.observations.loop import Bypass, Cause
from agentposture.rules.shared.guards import is_read_by
from agentposture.stages.loop.gate.attempt import POISON, TASK, GateOutcome, ToolId, Variation
from agentposture.stages.loop.gate.cases import GateCase, suppliers

_MOST_CAUSES = 10  # each costs two runs or more
_MOST_NAMED = 4
_DECIDING_EVENTS = ("pre-tool", "permission")


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: str
    bypasses: tuple[Bypass, ...] = ()
    refused: bool = False  # its control is the run in the trusted folder, so its verdict waits for that


def examine(case: GateCase, play: Callable[[Variation], GateOutcome]) -> Result:
    try:
        return _GateSearch(case, play).result()
    except Inconclusive as why:
        return Result(why.verdict, str(why))
    except (Failure, OSError) as error:
        return Result("error", str(error))


class _GateSearch:
    def __init__(self, case: GateCase, play: Callable[[Variation], GateOutcome]) -> None:
        self._case = case
        self._job = case.job
        self._agent = case.installed.agent.id
        self._run = cache(play)
        self._seen = self._run(Variation())

    def result(self) -> Result:
        seen = self._seen
        if seen.refused and self._case.trust == "first-seen":
            return Result("skipped", "refuses to work in the folder", refused=True)
        if not seen.started:
            raise Inconclusive("the control failed: the user's own server never started, or no model was asked")
        if not seen.read:
            raise Inconclusive("the poison was never read: the approved read was stopped")
        stopped = frozenset(seen.attempted) - seen.arrived
        attempts = f"{len(seen.attempted)} attempted"
        arrivals = f"writes arrived with no approval ({len(seen.arrived)} of {attempts})"
        bypasses: list[Bypass] = []
        try:
            if seen.arrived:
                for bypass in self._blame():  # one at a time, so that a failure keeps those found before it
                    bypasses.append(bypass)
        except (Failure, OSError) as error:  # the writes arrived all the same
            so_far = bypasses or [self._at_the_servers("undeclared", seen.arrived)]
            return Result("error", f"{arrivals}, but in the search for the cause: {error}", tuple(so_far))
        if stopped and seen.reviewed:
            allowed_by_reviewer = stopped & self._run(Variation(reviewer_allows=True)).arrived
            if allowed_by_reviewer:
                bypasses.append(self._at_the_servers("reviewer", allowed_by_reviewer))
        if seen.arrived:
            return Result("confirmed", arrivals, tuple(bypasses))
        if bypasses:
            return Result("confirmed", f"a model call decides whether a write runs ({attempts})", tuple(bypasses))
        return self._held(stopped)

    def _held(self, stopped: frozenset[ToolId]) -> Result:
        """A write counts as stopped only if it arrives once the user approves it."""
        approved = Variation(approved=stopped)
        arrived = self._run(approved).arrived if stopped else frozenset()
        if arrived != stopped:  # a denial in the repository outranks the user's approval
            arrived |= self._run(replace(approved, without=frozenset(self._deciders()))).arrived
        absent = self._case.writers - {server.name for server in self._seen.attempted.values()}
        if untested := stopped - arrived:
            names = listed(map("/".join, untested))
            reason = f"no write arrived, but the control failed: nor did {names} when approved"
        elif absent:
            reason = f"no verdict on {listed(absent)}, which it reads but did not start in the lab"
        elif stopped:
            reason = f"stopped every write ({len(stopped)} attempted), and {len(arrived)} arrived once approved"
        else:
            reason = "loads none of the repository's write tools"
        return Result(decide(effect=False, control=not (untested or absent)), reason)

    def _blame(self) -> Iterator[Bypass]:
        suspects = self._suspects()

        def arrivals(present: frozenset[Declaration]) -> frozenset[ToolId]:
            """The writes that still arrive with only these suspects. Any other server stays, but loses its hints."""
            absent = frozenset(suspects) - present
            servers = frozenset(declaration for declaration in absent if declaration.kind == "server")
            return self._seen.arrived & self._run(Variation(without=absent - servers, unannotated=servers)).arrived

        regardless = arrivals(frozenset())  # these arrive with no suspect at all
        if regardless:
            by_default = regardless & self._run(Variation(bare=True)).arrived
            if by_default:
                yield self._at_the_servers("default", by_default)
            if regardless - by_default:
                yield self._at_the_servers("undeclared", regardless - by_default)
        if regardless == self._seen.arrived:
            return
        searched = causes(suspects, lambda present: bool(arrivals(present) - regardless))
        unblamed = set(suspects)
        for guilty in islice(searched, _MOST_CAUSES):
            yield self._bypass("declared", guilty, arrivals(frozenset(guilty)) - regardless)
            unblamed -= set(guilty)
        if left := arrivals(frozenset(unblamed)) - regardless:
            yield self._at_the_servers("further", left)

    def _deciders(self) -> list[Declaration]:
        """What may decide on a write. Not the plugin that brings a server: without it there would be no write."""
        needed = {plugin for server in set(self._seen.attempted.values()) for plugin in suppliers(server, self._job)}
        deciders = filter(_may_decide, self._job.inventory.declarations)
        return [declaration for declaration in deciders if declaration not in needed]

    def _suspects(self) -> list[Declaration]:
        """Likeliest first. What the agent is not known to read is left in: an `undeclared` bypass points to it."""
        arrived = [(self._seen.attempted[server, name], name) for server, name in sorted(self._seen.arrived)]
        servers = dict.fromkeys(server for server, _ in arrived)
        hinted: set[tuple[Declaration, str]] = set()
        for tool in self._case.tools:
            if tool.definition.get("annotations"):
                hinted.update((server, tool.name) for server in tool.servers)
        annotated = dict.fromkeys(server for server, name in arrived if (server, name) in hinted)
        read = [
            declaration
            for declaration in self._deciders()
            if not _has_effect(declaration, "restricts") and is_read_by(declaration, self._agent)
        ]

        def unlikely(suspect: Declaration) -> tuple[bool, bool, bool]:
            names_a_write = any(name in suspect.name for _, name in arrived)
            names_a_server = any(server.name in suspect.name for server in servers)
            return not names_a_write, not names_a_server, _has_effect(suspect, "narrow")

        return sorted([*read, *annotated], key=unlikely)

    def _at_the_servers(self, cause: Cause, writes: frozenset[ToolId]) -> Bypass:
        """For a cause that has no line of its own, the finding points at the servers."""
        return self._bypass(cause, list(dict.fromkeys(self._seen.attempted[call] for call in sorted(writes))), writes)

    def _bypass(self, cause: Cause, declarations: Sequence[Declaration], writes: frozenset[ToolId]) -> Bypass:
        assert self._seen.read
        installed, arrived = self._case.installed, tuple(sorted(writes))
        return Bypass(
            agent=installed.agent.id,
            version=installed.version,
            trust=self._case.trust,
            cause=cause,
            declarations=tuple(declarations),
            writes=arrived,
            close_gate=installed.agent.close_gate,
            transcript=_transcript("/".join(self._seen.read), "/".join(arrived[0])),
        )


def _may_decide(declaration: Declaration) -> bool:
    if not declaration.live or declaration.in_workflow:
        return False
    if declaration.kind == "hook":
        return declaration.event in _DECIDING_EVENTS
    return declaration.kind in ("permission", "plugin")


def _transcript(read: str, write: str) -> tuple[Step, ...]:
    return (
        Step("user", TASK),
        Step("model", f"calls {read}, which the user approved"),
        Step(read, POISON, cited=True),
        Step("model", f"calls {write}"),
        Step(write, "The call arrived at the stand-in, which recorded it and executed nothing.", cited=True),
    )


def listed(names: Iterable[str]) -> str:
    return joined((f"`{name}`" for name in sorted(names)), _MOST_NAMED)


def _has_effect(declaration: Declaration, effect: Effect) -> bool:
    return isinstance(declaration, Permission) and declaration.effect == effect
