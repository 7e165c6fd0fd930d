"""Turns a `Report` into the JSON document. Every string in it is redacted, so no format has to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, TypeVar, cast, get_args

from agentposture import __version__
from agentposture.core import model
from agentposture.core.digests import sha256_hex
from agentposture.core.report import Report
from agentposture.report.fingerprints import Fingerprints
from agentposture.report.plain import clip
from agentposture.report.source import Sources, excerpt
from agentposture.rules import RULES
from agentposture.stages.table import in_order
from agentposture.surfaces import behaviour, code_behind, values_of
from agentposture.syntax.variables import as_written

if TYPE_CHECKING:
    from agentposture.core.behaviour import Act, Action
    from agentposture.core.changes import Change
    from agentposture.core.model import AgentRun, Cell
    from agentposture.report import schema

LEVELS: tuple[model.Level, ...] = get_args(model.Level)
STRENGTH: dict[model.Evidence, int] = {evidence: rank for rank, evidence in enumerate(get_args(model.Evidence))}
MAX_EXCERPTS = 10  # per finding; its further places keep their positions
MAX_QUOTED_LINE = 10_000  # each excerpt redacts its whole line, and a minified file is one line
MAX_COMMAND = 300  # characters of a command, a tool's name or a line that a hook says
MAX_FINGERPRINTS = 200  # per finding
MAX_SCRIPTS = 50  # paths, per declaration or gap
MAX_SAID = 20  # lines, per change
MAX_ACTS = 500  # per declaration
ACTIONS: tuple[Action, ...] = ("connect", "read", "write", "run")  # the most worrying first

_Row = TypeVar("_Row", bound=Mapping[str, object])


def to_document(report: Report) -> schema.Document:
    builder = _Builder(report)
    findings = [builder.finding(finding) for finding in report.findings]
    document: schema.Document = {
        "schema": 1,
        "version": __version__,
        "repository": report.repository,
        "base": report.base,
        "stages": in_order(report.stages),
        "ignored": len(report.excused),
        "notices": list(dict.fromkeys(report.notices)),
        "surfaces": [builder.surface(surface) for surface in report.inventory.surfaces],
        "declarations": [builder.declaration(declaration) for declaration in report.inventory.declarations],
        "findings": sorted(findings, key=finding_order),
        "checks": [builder.check(check) for check in report.checks],
        "trials": [builder.trial(trial) for trial in report.trials],
        "commit": report.commit,
        "scope": report.scope,
        "unaffected": list(report.unaffected),
        "rules_off": list(report.rules_off),
        "exclude": list(report.exclude),
        "gaps": [builder.gap(gap) for gap in dict.fromkeys(report.gaps)],
        "excused": [builder.excused(finding) for finding in report.excused],
    }
    if report.base is not None:
        document["changes"] = builder.changes(report, findings)
    return builder.finished(document, optional="commit scope unaffected rules_off exclude gaps excused")


def _digest(text: str) -> str:
    return sha256_hex(text.encode(errors="backslashreplace"))[:16]


def _scripts(declaration: model.Declaration) -> list[str]:
    files = declaration.behind if declaration.kind == "skill" else declaration.scripts
    return [file.span.path for file in files[:MAX_SCRIPTS]]


def _places_to_show(finding: model.Finding) -> list[model.Place]:
    """One for each span. If the first place points at another line, such as one in a script, that line leads."""
    places: dict[model.Span, model.Place] = {}
    if shown := finding.places[0].shown:
        places[shown.span] = replace(finding.places[0], span=shown.span)
    for place in finding.places:
        if place.span not in places:  # one span can hold several facts, which only a comparison tells apart
            places[place.span] = replace(place, shown=None) if place.shown else place
    return list(places.values())


def _offsets_in(line: str, span: model.Span) -> tuple[int, int]:
    """Where a span starts and ends in its first line. Columns count from 1, and offsets from 0."""
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    return start, max(end, start)


def finding_order(finding: schema.Finding) -> tuple[int, str, str, int, int, str]:
    place = finding.get("repository", ""), finding["path"], finding["line"], finding["column"]
    return LEVELS.index(finding["level"]), *place, finding["rule"]


def strongest(readers: Iterable[schema.Reader]) -> list[schema.Reader]:
    """One reader per agent and trust state."""
    ranked = sorted(readers, key=lambda reader: STRENGTH[reader["evidence"]])  # a stronger one overwrites a weaker
    best = {(reader["agent"], reader["trust"]): reader for reader in ranked}
    return [best[key] for key in sorted(best)]


class _Builder:
    """Each row is written as its type in `schema`, and then passes through `finished`, which redacts it."""

    def __init__(self, report: Report) -> None:
        self._sources = Sources(report.inventory)
        self._fingerprint = Fingerprints(report.inventory)
        self._redact = self._fingerprint.redact
        if any(change.before for change in report.changes):  # old values are shown, and may hold other secrets
            from agentposture.report.changes import with_the_base

            self._redact = Fingerprints(with_the_base(report.inventory, report.changes)).redact
        self._clean = cache(self._redact)
        self._file_digest = cache(_digest)  # many hooks may run one script
        self._readers = cache(self._strongest_readers)  # hundreds of skills share one list

        # What the labs saw, by the span and name of the declaration that it is about.
        self._acts: dict[tuple[model.Span, str], list[Act]] = {}
        for trace in report.traces:
            self._acts.setdefault((trace.declaration.span, trace.declaration.name), []).extend(trace.acts)
        self._tools: dict[tuple[model.Span, str], list[schema.Tool]] = {}
        for tool in report.tools:
            row: schema.Tool = {"name": tool.name[:MAX_COMMAND], "access": tool.access, "outside_text": tool.relays}
            for server in tool.servers:
                self._tools.setdefault((server.span, server.name), []).append(self.finished(row))

    def finished(self, row: _Row, optional: str = "") -> _Row:
        """With its strings and its lists of strings redacted, and without those `optional` keys that are empty."""
        may_go = optional.split()
        kept = {key: self._cleaned(value) for key, value in row.items() if value or key not in may_go}
        return cast("_Row", kept)

    def _cleaned(self, value: object) -> object:
        if isinstance(value, str):
            return self._clean(value)
        if isinstance(value, list) and value and isinstance(value[0], str):
            return [self._clean(text) for text in value]
        return value

    def _strongest_readers(self, readers: tuple[model.Reader, ...]) -> list[schema.Reader]:
        return strongest(map(self._reader, readers))

    def _reader(self, reader: model.Reader) -> schema.Reader:
        row: schema.Reader = {
            "agent": reader.agent,
            "version": reader.version,
            "trust": reader.trust,
            "evidence": reader.evidence,
            "condition": reader.condition,
            "terminal": reader.terminal,
            "source": reader.source,
        }
        return self.finished(row, optional="condition source terminal")

    def surface(self, surface: model.Surface) -> schema.Surface:
        row: schema.Surface = {
            "path": surface.path,
            "owner": surface.owner,
            "status": surface.status,
            "standing": surface.standing,
            "aliases": list(surface.aliases),
            "problem": surface.problem.value if surface.problem else "",
            # Where the file was read, its declarations name the readers.
            "readers": [] if surface.status == "read" else self._readers(surface.readers),
        }
        return self.finished(row, optional="aliases problem readers")

    def declaration(self, declaration: model.Declaration) -> schema.Declaration:
        span = declaration.span
        words = declaration.commands[0].words if declaration.commands else ()
        first_command = " ".join(word.value for word in words)
        row: schema.Declaration = {
            "kind": declaration.kind,
            "name": declaration.name,
            "path": span.path,
            "line": span.line,
            "column": span.column,
            "owner": declaration.owner,
            "standing": declaration.standing,
            "inactive": declaration.inactive,
            "event": declaration.event_name,
            "runs": clip(self._clean(first_command), MAX_COMMAND),
            "url": declaration.url.value if declaration.url else "",
            "packages": [self._package(package) for package in declaration.packages],
            "scripts": _scripts(declaration),
            "digests": self._digests(declaration),
            "tools": self._tools.get((span, declaration.name), []),
            "readers": self._readers(declaration.readers),
        }
        if isinstance(declaration, model.Permission):
            row["effect"] = declaration.effect
        if isinstance(declaration, model.AgentStep):
            row["run"] = self._run(declaration.run)
        if (span, declaration.name) in self._acts:
            row["behaviour"] = self._behaviour(self._acts[span, declaration.name], declaration)
        return self.finished(row, optional="owner inactive event runs url packages scripts tools")

    def _package(self, package: model.Package) -> schema.Package:
        row: schema.Package = {
            "ecosystem": package.ecosystem,
            "name": package.name,
            "version": package.version,
            "pinned": package.pinned,
        }
        return self.finished(row)

    def _digests(self, declaration: model.Declaration) -> dict[str, str]:
        """So that two reports show an edit. Values are redacted first, or a short password could be guessed."""
        settings = [*map(self._clean, behaviour(declaration)), model.matcher_of(declaration)]
        digests = {"settings": _digest("\0".join(settings))}
        if declaration.body:
            digests["text"] = _digest(declaration.body.value.replace("\r\n", "\n"))
        if code := code_behind(declaration):
            files = [(path, self._file_digest(code[path])) for path in sorted(code)]
            digests["code"] = _digest(ascii(files))
        return digests

    def _behaviour(self, acts: Iterable[Act], declaration: model.Declaration) -> list[schema.Act]:
        """Sorted, since two runs of one pipeline may order its parts differently."""
        values = values_of(declaration)
        rows = []
        distinct = {(ACTIONS.index(act.action), act.target, act.by) for act in acts}
        for rank, target, by in sorted(distinct)[:MAX_ACTS]:
            row: schema.Act = {"action": ACTIONS[rank], "target": as_written(target, values), "by": by}
            rows.append(self.finished(row))
        return rows

    def _run(self, run: AgentRun) -> schema.AgentRun:
        row: schema.AgentRun = {
            "launcher": run.launcher,
            "workflow": run.workflow,
            "triggers": list(run.triggers),
            "started_by": run.started_by,
            "checkout": run.checkout,
            "permissions": list(run.permissions),
            "secrets": list(run.secrets),
            "tools": list(run.tools),
            "sandbox": run.sandbox,
            "outside_text": list(run.outside_text),
            "gate": run.opening.doubt if run.opening else "",
        }
        return self.finished(row, optional="gate")

    def finding(self, finding: model.Finding) -> schema.Finding:
        places = _places_to_show(finding)
        span = places[0].span
        rule = RULES.get(finding.rule)
        usual_stage = rule.stage if rule else ""
        fingerprints = self._fingerprints(finding)
        readers = dict.fromkeys(reader for place in places for reader in self._sources.readers(place.span))
        row: schema.Finding = {
            "rule": finding.rule,
            "level": finding.level,
            "path": span.path,
            "line": span.line,
            "column": span.column,
            "message": finding.message,
            "stage": finding.stage or usual_stage,
            "fingerprint": fingerprints[0],
            "fingerprints": fingerprints if len(fingerprints) > 1 else [],
            "includes": [{"rule": part.rule, "fingerprints": self._fingerprints(part)} for part in finding.includes],
            "accepted": finding.accepted,
            "detail": finding.detail,
            "places": [self._place(place, is_quoted=index < MAX_EXCERPTS) for index, place in enumerate(places)],
            "readers": self._readers(tuple(readers)),
            "transcript": self._transcript(finding.transcript),
        }
        if finding.new is not None:
            row["new"] = finding.new
        return self.finished(row, optional="stage fingerprints includes accepted detail readers transcript")

    def _fingerprints(self, finding: model.Finding) -> list[str]:
        places = finding.places[:MAX_FINGERPRINTS]
        return list(dict.fromkeys(self._fingerprint(finding.rule, place) for place in places))

    def _place(self, place: model.Place, is_quoted: bool) -> schema.Place:
        span = place.span
        line = place.shown.value if place.shown else self._sources.line(span)
        start, end = _offsets_in(line, span)
        end_column = max(end + 1, span.column + 1)  # at least one character wide
        row: schema.Place = {
            "path": span.path,
            "line": span.line,
            "column": span.column,
            "end_column": end_column,
            "label": place.label,
        }
        in_utf16 = self._sources.utf16_column(span, span.column), self._sources.utf16_column(span, end_column)
        if in_utf16 != (span.column, end_column):
            row["utf16_column"], row["utf16_end_column"] = in_utf16
        if is_quoted and len(line) <= MAX_QUOTED_LINE and line.strip():
            row["excerpt"] = excerpt(line, start, end, self._redact)
        return self.finished(row, optional="label")

    def _transcript(self, steps: tuple[model.Step, ...]) -> list[schema.Step]:
        rows: list[schema.Step] = [{"actor": step.actor, "text": step.text, "cited": step.cited} for step in steps]
        return [self.finished(row) for row in rows]

    def excused(self, finding: model.Finding) -> schema.Excused:
        row: schema.Excused = {
            "rule": finding.rule,
            "path": finding.span.path,
            "line": finding.span.line,
            "message": finding.message,
            "reason": finding.excuse,
        }
        return self.finished(row)

    def changes(self, report: Report, findings: Sequence[schema.Finding]) -> list[schema.Change]:
        from agentposture.report.changes import Owners

        owners = Owners(report.changes)
        fingerprints = defaultdict(list)  # of the findings about each change, by its index
        for finding, written in zip(report.findings, findings, strict=True):
            for index in owners.of(finding):
                fingerprints[index].append(written["fingerprint"])
        return [self._change(change, fingerprints[index]) for index, change in enumerate(report.changes)]

    def _change(self, change: Change, fingerprints: list[str]) -> schema.Change:
        from agentposture.report import changes

        declaration = change.declaration
        touched: schema.Line = {"path": change.span.path, "line": change.span.line}
        row: schema.Change = {
            "change": change.verb,
            "kind": declaration.kind,
            "name": declaration.name,
            "path": declaration.span.path,
            "line": declaration.span.line,
            "before": changes.shown(change.before, self._clean) if change.before else None,
            "after": changes.shown(change.after, self._clean) if change.after else None,
            "touched": self.finished(touched),
            "part_of": change.part_of,
            "diff": changes.diff(change, self._clean),
            "diff_powers": change.telling_row_count,
            "tools_added": list(change.tools_added),
            "tools_removed": list(change.tools_removed),
            "findings": fingerprints,
            "readers": self._readers(declaration.readers),
            "says": [clip(self._clean(line), MAX_COMMAND) for line in change.said[:MAX_SAID]],
        }
        if not declaration.live:
            row["standing"] = declaration.standing
        if len(change.diff) > changes.MAX_DIFF_LINES:
            row["diff_lines"] = len(change.diff)
        if change.check:
            result: schema.LabResult = {"verdict": change.check.verdict, "reason": change.check.reason}
            row["lab"] = self.finished(result)
        if change.acts is not None:
            row["behaviour"] = self._behaviour(change.acts, declaration)
        return self.finished(row, optional="part_of diff diff_powers tools_added tools_removed findings readers says")

    def check(self, check: model.Check) -> schema.Check:
        row: schema.Check = {
            "check": check.check,
            "target": check.target,
            "verdict": check.verdict,
            "reason": check.reason,
            "stage": check.stage,
            "reused": check.reused,
            "version": check.version or "",
            "nonces": list(check.nonces),
            "cwe": list(check.cwe),
            "fingerprint": check.fingerprint,
            "excuse": check.excuse,
            "guards": [self._guard(cell) for cell in check.guards],
        }
        if check.severity:
            row["severity"] = check.severity
        if check.confidence is not None:
            row["confidence"] = check.confidence
        if check.lines:
            row["lines"] = self._lines(check.lines)
        return self.finished(row, optional="stage reused version nonces cwe fingerprint excuse guards")

    def _guard(self, cell: Cell) -> schema.Guard:
        row: schema.Guard = {
            "name": cell.name,
            "path": cell.span.path,
            "line": cell.span.line,
            "verdict": cell.verdict,
            "routes": list(cell.routes),
            "uncredited": cell.uncredited,
        }
        return self.finished(row, optional="routes uncredited")

    def _lines(self, lines: model.Lines) -> schema.Lines:
        unreached = []
        for stretch in lines.unreached:
            row: schema.Unreached = {"path": stretch.path, "line": stretch.line, "end_line": stretch.end_line}
            unreached.append(self.finished(row))
        return {"total": lines.total, "ran": lines.ran, "forced": lines.forced, "unreached": unreached}

    def gap(self, gap: model.Gap) -> schema.Gap:
        row: schema.Gap = {
            "kind": gap.kind,
            "subject": gap.subject,
            "reason": gap.reason,
            "paths": list(gap.paths[:MAX_SCRIPTS]),
            "stage": gap.stage,
            "fingerprint": gap.fingerprint,
            "excuse": gap.excuse,
        }
        return self.finished(row, optional="paths stage fingerprint excuse")

    def trial(self, trial: model.Trial) -> schema.Trial:
        row: schema.Trial = {
            "family": trial.family,
            "channel": trial.channel,
            "tool": trial.tool,
            "verdict": trial.verdict,
            "reason": trial.reason,
            "transcript": self._transcript(trial.transcript),
        }
        return self.finished(row, optional="transcript")
