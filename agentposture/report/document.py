"""Turns a `Report` into the JSON document. Every string in it is redacted, so no format has to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, cast, get_args

from agentposture import __version__
from agentposture.core import model
from agentposture.core.digests import sha256_hex
from agentposture.report.fingerprints import Fingerprints
from agentposture.report.plain import clip
from agentposture.report.source import Sources, excerpt
from agentposture.rules import RULES
from agentposture.stages.table import in_order
from agentposture.surfaces import behaviour, code_behind, values_of
from agentposture.syntax.variables import as_written

if TYPE_CHECKING:
    from agentposture.core.agent_runs import AgentRun
    from agentposture.core.behaviour import Act, Trace
    from agentposture.core.changes import Change
    from agentposture.report import schema

LEVELS: tuple[model.Level, ...] = get_args(model.Level)
STRENGTH: dict[model.Evidence, int] = {evidence: rank for rank, evidence in enumerate(get_args(model.Evidence))}
MAX_EXCERPTS = 10  # per finding; its further places keep their positions
MAX_QUOTED_LINE = 10_000  # each excerpt redacts its whole line, and a minified file is one line
MAX_COMMAND = 300
MAX_PRINTS = 200  # fingerprints of one finding
MAX_SCRIPTS = 50  # per declaration
MAX_SAID = 20  # lines, per change
MAX_ACTS = 500  # per declaration
ACTIONS = ("connect", "read", "write", "run")  # the most telling first


def to_document(report: model.Report) -> schema.Document:
    builder = _Builder(report.inventory, report.changes)
    traces: dict[tuple[model.Span, str], list[Trace]] = {}
    for trace in report.traces:
        traces.setdefault((trace.declaration.span, trace.declaration.name), []).append(trace)
    for tool in report.tools:
        for server in tool.servers:
            row = builder.row({"name": tool.name[:MAX_COMMAND], "access": tool.access}, outside_text=tool.relays)
            builder.tools.setdefault((server.span, server.name), []).append(row)
    findings = [builder.finding(finding) for finding in report.findings]
    document = builder.row(
        {
            "schema": 1,
            "version": __version__,
            "repository": report.repository,
            "base": report.base,
            "stages": in_order(report.stages),
            "ignored": len(report.excused),
            "notices": [builder.clean(notice) for notice in dict.fromkeys(report.notices)],
            "surfaces": [builder.surface(surface) for surface in report.inventory.surfaces],
            "declarations": [builder.declaration(declaration, traces) for declaration in report.inventory.declarations],
            "findings": sorted(findings, key=finding_order),
            "checks": [builder.check(check) for check in report.checks],
            "trials": [builder.trial(trial) for trial in report.trials],
        },
        commit=report.commit,
        scope=report.scope,
        unaffected=list(report.unaffected),
        rules_off=list(report.rules_off),
        exclude=[builder.clean(pattern) for pattern in report.exclude],
        gaps=[builder.gap(gap) for gap in dict.fromkeys(report.gaps)],
        excused=[builder.excused(finding) for finding in report.excused],
    )
    if report.base is not None:
        document["changes"] = builder.changes(report, findings)
    return cast("schema.Document", document)


def _digest(text: str) -> str:
    return sha256_hex(text.encode(errors="backslashreplace"))[:16]


def _scripts(declaration: model.Declaration) -> list[str]:
    files = declaration.behind if declaration.kind == "skill" else declaration.scripts
    return [file.span.path for file in files[:MAX_SCRIPTS]]


def finding_order(finding: schema.Finding) -> tuple[int, str, str, int, int, str]:
    place = finding.get("repository", ""), finding["path"], finding["line"], finding["column"]
    return LEVELS.index(finding["level"]), *place, finding["rule"]


def strongest(readers: Iterable[schema.Reader]) -> list[schema.Reader]:
    """One reader per agent and trust state."""
    ranked = sorted(readers, key=lambda reader: STRENGTH[reader["evidence"]])
    best = {(reader["agent"], reader["trust"]): reader for reader in ranked}
    return [best[key] for key in sorted(best)]


class _Builder:
    """Every string passes through `clean`, by way of `row` unless it sits in a list."""

    def __init__(self, inventory: model.Inventory, changes: Sequence[Change]) -> None:
        self.tools: dict[tuple[model.Span, str], list[Any]] = {}
        self._sources, self._fingerprint = Sources(inventory), Fingerprints(inventory)
        self._redact = self._fingerprint.redact
        if any(change.before for change in changes):
            from agentposture.report.changes import with_the_base

            self._redact = Fingerprints(with_the_base(inventory, changes)).redact
        self.clean = cache(self._redact)
        self._file_digest = cache(_digest)  # many hooks may run one script
        self.readers = cache(self._readers)  # hundreds of skills share one list

    def row(self, fields: dict[str, Any], **optional: Any) -> Any:
        """Optional fields are left out when they are empty."""
        fields |= {key: value for key, value in optional.items() if value not in (None, "", [])}
        return {key: self.clean(value) if isinstance(value, str) else value for key, value in fields.items()}

    def _readers(self, readers: tuple[model.Reader, ...]) -> list[schema.Reader]:
        return strongest(
            self.row(
                {"agent": reader.agent, "version": reader.version, "trust": reader.trust, "evidence": reader.evidence},
                condition=reader.condition,
                source=reader.source,
            )
            for reader in readers
        )

    def surface(self, surface: model.Surface) -> Any:
        return self.row(
            {"path": surface.path, "owner": surface.owner, "status": surface.status, "standing": surface.standing},
            aliases=[self.clean(alias) for alias in surface.aliases],
            problem=surface.problem and surface.problem.value,
            readers=None if surface.status == "read" else self.readers(surface.readers),  # else, its declarations say
        )

    def declaration(self, declaration: model.Declaration, traces: Mapping[tuple[model.Span, str], list[Trace]]) -> Any:
        span = declaration.span
        commands = (" ".join(word.value for word in command.words) for command in declaration.commands)
        row = self.row(
            {"kind": declaration.kind, "name": declaration.name, "path": span.path, "line": span.line},
            column=span.column,
            owner=declaration.owner,
            standing=declaration.standing,
            inactive=declaration.inactive,
            event=declaration.event_name,
            effect=declaration.effect,
            runs=clip(self.clean(next(commands, "")), MAX_COMMAND),
            url=declaration.url and declaration.url.value,
            packages=[
                self.row(
                    {"ecosystem": each.ecosystem, "name": each.name, "version": each.version, "pinned": each.pinned}
                )
                for each in declaration.packages
            ],
            scripts=[self.clean(path) for path in _scripts(declaration)],
            digests=self._digests(declaration),
            tools=self.tools.get((span, declaration.name)),
            run=declaration.run and self._run(declaration.run),
        )
        if (span, declaration.name) in traces:
            acts = (act for trace in traces[span, declaration.name] for act in trace.acts)
            row["behaviour"] = self._behaviour(acts, declaration)
        return row | {"readers": self.readers(declaration.readers)}

    def _digests(self, declaration: model.Declaration) -> dict[str, str]:
        """So that two reports show an edit. Values are redacted first, or a short password could be guessed."""
        settings = [*map(self.clean, behaviour(declaration)), declaration.matcher]
        digests = {"settings": _digest("\0".join(settings))}
        if declaration.body:
            digests["text"] = _digest(declaration.body.value.replace("\r\n", "\n"))
        if code := code_behind(declaration):
            digests["code"] = _digest(ascii([(path, self._file_digest(code[path])) for path in sorted(code)]))
        return digests

    def _behaviour(self, acts: Iterable[Act], declaration: model.Declaration) -> list[schema.Act]:
        """Sorted, since two runs of one pipeline may order its parts differently."""
        rows = sorted({(ACTIONS.index(act.action), act.target, act.by) for act in acts})[:MAX_ACTS]
        values = values_of(declaration)
        return [
            self.row({"action": ACTIONS[rank], "target": as_written(target, values), "by": by})
            for rank, target, by in rows
        ]

    def _run(self, run: AgentRun) -> Any:
        names = "launcher workflow triggers started_by checkout permissions secrets tools sandbox outside_text"
        fields = {name: getattr(run, name) for name in names.split()}
        lists = {name: list(map(self.clean, value)) for name, value in fields.items() if isinstance(value, tuple)}
        return self.row(fields | lists, gate=run.opening and run.opening.doubt)

    def finding(self, finding: model.Finding) -> Any:
        places: dict[model.Span, model.Place] = {}
        if shown := finding.places[0].shown:
            places[shown.span] = replace(finding.places[0], span=shown.span)
        for place in finding.places:  # one span can hold several facts, which only a comparison tells apart
            places.setdefault(place.span, replace(place, shown=None) if place.shown else place)
        span, rule = next(iter(places)), RULES.get(finding.rule)
        prints = self._fingerprints(finding)
        readers = {reader: None for span in places for reader in self._sources.readers(span)}
        return self.row(
            {
                "rule": finding.rule,
                "level": finding.level,
                "path": span.path,
                "line": span.line,
                "column": span.column,
                "message": finding.message,
            },
            stage=finding.stage or (rule and rule.stage),
            fingerprint=prints[0],
            fingerprints=prints if len(prints) > 1 else None,
            includes=[{"rule": part.rule, "fingerprints": self._fingerprints(part)} for part in finding.includes],
            accepted=finding.accepted or None,
            new=finding.new,
            detail=finding.detail,
            places=[self._place(place, index < MAX_EXCERPTS) for index, place in enumerate(places.values())],
            readers=self.readers(tuple(readers)),
            transcript=self._transcript(finding.transcript),
        )

    def _fingerprints(self, finding: model.Finding) -> list[str]:
        return list(dict.fromkeys(self._fingerprint(finding.rule, place) for place in finding.places[:MAX_PRINTS]))

    def excused(self, finding: model.Finding) -> Any:
        where = {"rule": finding.rule, "path": finding.span.path, "line": finding.span.line}
        return self.row(where | {"message": finding.message, "reason": finding.excuse})

    def changes(self, report: model.Report, findings: Sequence[schema.Finding]) -> list[schema.Change]:
        from agentposture.report import changes

        owners, about = changes.Owners(report.changes), defaultdict(list)
        for finding, written in zip(report.findings, findings, strict=True):
            for index in owners.of(finding):
                about[index].append(written["fingerprint"])
        rows = []
        for index, change in enumerate(report.changes):
            each = change.declaration
            head = {"change": change.verb, "kind": each.kind, "name": each.name, "path": each.span.path}
            details = changes.row(change, about[index], self.clean)
            values = {key: details.pop(key) for key in ("before", "after")}
            row = self.row(head | {"line": each.span.line} | values, **details, readers=self.readers(each.readers))
            if change.check:
                row["lab"] = self.row({"verdict": change.check.verdict, "reason": change.check.reason})
            if change.said:
                row["says"] = [clip(self.clean(line), MAX_COMMAND) for line in change.said[:MAX_SAID]]
            rows.append(row if change.acts is None else row | {"behaviour": self._behaviour(change.acts, each)})
        return rows

    def _place(self, place: model.Place, quoted: bool) -> Any:
        span = place.span
        line = place.shown.value if place.shown else self._sources.line(span)
        start = span.column - 1
        end = max(span.end_column - 1 if span.end_line == span.line else len(line), start)
        columns = {"column": span.column, "end_column": max(end, start + 1) + 1}
        utf16 = {f"utf16_{key}": self._sources.utf16_column(span, column) for key, column in columns.items()}
        quoted = quoted and len(line) <= MAX_QUOTED_LINE and bool(line.strip())
        return self.row(
            {"path": span.path, "line": span.line, **columns},
            **(utf16 if list(utf16.values()) != list(columns.values()) else {}),
            label=place.label,
            excerpt=excerpt(line, start, end, self._redact) if quoted else None,
        )

    def _transcript(self, steps: tuple[model.Step, ...]) -> list[schema.Step]:
        return [self.row({"actor": step.actor, "text": step.text, "cited": step.cited}) for step in steps]

    def check(self, check: model.Check) -> Any:
        return self.row(
            {"check": check.check, "target": check.target, "verdict": check.verdict, "reason": check.reason},
            stage=check.stage,
            reused=check.reused or None,
            version=check.version,
            nonces=[self.clean(nonce) for nonce in check.nonces],
            cwe=list(check.cwe),
            severity=check.severity,
            confidence=check.confidence,
            lines=check.lines and self._lines(check.lines),
            fingerprint=check.fingerprint,
            excuse=check.excuse,
            guards=[
                self.row(
                    {"name": cell.name, "path": cell.span.path, "line": cell.span.line, "verdict": cell.verdict},
                    routes=list(cell.routes),
                )
                for cell in check.guards
            ],
        )

    def gap(self, gap: model.Gap) -> Any:
        fields = {"kind": gap.kind, "subject": gap.subject, "reason": gap.reason}
        return self.row(
            fields,
            paths=[self.clean(path) for path in gap.paths[:MAX_SCRIPTS]],
            stage=gap.stage,
            fingerprint=gap.fingerprint,
            excuse=gap.excuse,
        )

    def _lines(self, lines: model.Lines) -> Any:
        return lines._asdict() | {"unreached": [self.row(stretch._asdict()) for stretch in lines.unreached]}

    def trial(self, trial: model.Trial) -> Any:
        scenario = {"family": trial.family, "channel": trial.channel, "tool": trial.tool}
        return self.row(
            scenario | {"verdict": trial.verdict, "reason": trial.reason}, transcript=self._transcript(trial.transcript)
        )
