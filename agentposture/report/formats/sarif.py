"""SARIF 2.1.0, within what GitHub code scanning accepts. Every open finding is in it, new or not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import attr
import sarif_om as om

from agentposture import __version__
from agentposture.core.model import Stage
from agentposture.report import summary
from agentposture.report.document import LEVELS
from agentposture.report.formats.json import dumps
from agentposture.report.plain import clip, plural, visible, visible_lines
from agentposture.rules import RULES
from agentposture.rules.manual import section
from agentposture.stages.table import STAGES, in_order

if TYPE_CHECKING:
    from agentposture.report import Options
    from agentposture.report.schema import Check, Document, Finding, Place

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub keeps no more than these, and rejects an upload that goes far beyond them.
MAX_RESULTS = 5000
MAX_RELATED = 9
MAX_STEPS = 100
MAX_TAGS = 10
MAX_DESCRIPTION = 1024
# GitHub fails its own check from 7.0, whatever the level of a result.
_HIGHEST_SEVERITY = {"error": 10.0, "warning": 6.9, "note": 3.9}
_MAX_MESSAGE = 2000
_MAX_STEP = 500


def write(document: Document, options: Options) -> Iterator[str]:
    stages = [*document.get("stages", ["scan"]), *(finding.get("stage", "scan") for finding in document["findings"])]
    kept = [stage for stage in in_order(stages) if _has_run(document, stage)]
    runs = [_run(document, stage, kept, options.category) for stage in kept]
    log = om.SarifLog(schema_uri=SCHEMA, version="2.1.0", runs=runs)
    yield dumps(_to_json(log), indent=1) + "\n"


def _has_run(document: Document, stage: Stage) -> bool:
    """An upload closes every alert that it lacks, so there is no run for a stage that did not start or that failed.

    A skip is no failure: it stands until the repository changes, and GitHub misses a category that goes away.
    """
    if stage not in failed_stages(document):
        return True
    # Nothing that is uploaded for a change touches the alerts of its base.
    has_findings = any(finding.get("stage", "scan") == stage for finding in document["findings"])
    return has_findings and bool(document.get("base"))


def _tells_of(stage: Stage, other: Stage | None, kept: list[Stage]) -> bool:
    """Whether this run tells what `other` left out. The first speaks for those that have no run, and all for None."""
    return other in (stage, None) or (stage == kept[0] and other not in kept)


def _run(document: Document, stage: Stage, kept: list[Stage], category: str) -> om.Run:
    findings = [finding for finding in document["findings"] if finding.get("stage", "scan") == stage]
    checks = [check for check in document["checks"] if _stage(check) == stage]
    undecided = (check for check in document["checks"] if check["verdict"] in ("skipped", "error"))
    gaps = [check for check in undecided if _tells_of(stage, _stage(check), kept)]

    # GitHub tells alerts apart by the text of their line, so two on one line would become one.
    lines: dict[tuple[str, str, int], list[Finding]] = {}
    for finding in findings:
        lines.setdefault((finding["rule"], summary.full_path(finding), finding["line"]), []).append(finding)
    ids = {
        finding["rule"]: finding["level"]
        for finding in sorted(findings, key=lambda finding: -LEVELS.index(finding["level"]))
    }
    indexes = {id: index for index, id in enumerate(ids)}
    notifications = [
        _notification(check["verdict"] == "error", f"{check['check']} {summary.target(check)}: {check['reason']}")
        for check in summary.worst_first(gaps)[:MAX_RESULTS]
    ]
    notifications += (_notification(False, reason) for reason in _left_out(document, stage, kept)[:MAX_RESULTS])
    if len(lines) > MAX_RESULTS:
        left_out = plural(len(lines) - MAX_RESULTS, "less severe result")
        notifications.append(_notification(False, f"{left_out} left out; the JSON report has them all."))
    driver = om.ToolComponent(
        name="agentposture", semantic_version=__version__, rules=[_rule(*entry) for entry in ids.items()]
    )
    return om.Run(
        tool=om.Tool(driver=driver),
        automation_details=om.RunAutomationDetails(id=f"{category.strip('/') or 'agentposture'}/{stage}/"),
        column_kind="utf16CodeUnits",
        invocations=[
            om.Invocation(
                execution_successful=all(
                    check["verdict"] != "error" or _stage(check) not in (stage, None) for check in gaps
                ),
                tool_execution_notifications=notifications or None,
            )
        ],
        results=[_result(group, indexes[group[0]["rule"]]) for group in list(lines.values())[:MAX_RESULTS]],
        properties={"checks": checks[:MAX_RESULTS]} if checks else None,
    )


def _left_out(document: Document, stage: Stage, kept: list[Stage]) -> list[str]:
    own = [gap for gap in document.get("gaps", []) if _tells_of(stage, gap.get("stage"), kept)]
    reasons = summary.gaps({**document, "gaps": own}) + summary.unread_reasons(document)
    return [f"Not examined: {reason}" for reason in reasons]


def failed_stages(document: Document) -> set[str]:
    """Those with a check in error, and those that rest on one of them."""
    failed = {_stage(check) or "" for check in document["checks"] if check["verdict"] == "error"} - {"", "conform"}
    return failed | {stage.id for stage in STAGES.values() if failed.intersection(stage.needs)}


def _stage(check: Check) -> str | None:
    """None for a report that could not be merged, which leaves every stage in doubt."""
    if check["check"] == "merge":
        return None
    # The first release's checks name no stage.
    return check.get("stage") or (check["check"] if check["check"] in STAGES else "conform")


def _notification(failed: bool, text: str) -> om.Notification:
    return om.Notification(level="error" if failed else "note", message=om.Message(text=_literal(text)))


def _rule(id: str, level: str) -> om.ReportingDescriptor:
    """`level` is that of its gravest result."""
    rule = RULES.get(id)
    if rule is None:
        text = om.MultiformatMessageString(text="A rule from another version of agentposture.")
        return om.ReportingDescriptor(id=id, short_description=text, full_description=text, help=text)
    severity = min(rule.severity, _HIGHEST_SEVERITY[level])
    tags = ["security", *(f"external/cwe/cwe-{number:03}" for number in rule.cwe)]
    return om.ReportingDescriptor(
        id=id,
        short_description=om.MultiformatMessageString(text=clip(rule.title, MAX_DESCRIPTION)),
        full_description=om.MultiformatMessageString(text=clip(rule.what, MAX_DESCRIPTION)),
        help=om.MultiformatMessageString(text=f"{rule.what}\n\n{rule.why}\n\n{rule.fix}", markdown=section(rule)),
        default_configuration=om.ReportingConfiguration(level=rule.level),
        properties={"tags": tags[:MAX_TAGS], "precision": rule.precision, "security-severity": f"{severity:.1f}"},
    )


def _result(findings: list[Finding], rule_index: int) -> om.Result:
    first = findings[0]
    others = {(place["path"], place["line"]): place for finding in findings for place in summary.places(finding)[1:]}
    others.pop((first["path"], first["line"]), None)
    related = list(others.values())[:MAX_RELATED]

    lines = [line for finding in findings for line in (finding["message"], finding.get("detail")) if line]
    shown = visible_lines(clip("\n".join(dict.fromkeys(lines)), _MAX_MESSAGE))
    text = "\n".join(map(_literal, shown)) or _literal(first["rule"])
    if readers := summary.read_by(first, 8):
        text += f"\nRead by {_literal(readers)}."
    if related:
        links = (f"[{_literal(place['path'])}:{place['line']}]({id})" for id, place in enumerate(related, 1))
        more = f" and {len(others) - len(related):,} more" if len(others) > len(related) else ""
        text += f"\nAlso at {', '.join(links)}{more}."
    new = any(finding.get("new") for finding in findings)
    return om.Result(
        rule_id=first["rule"],
        rule_index=rule_index,
        level=first["level"],
        message=om.Message(text=text),
        locations=[_location(first, summary.places(first)[0])],
        related_locations=[_location(first, place, place.get("label", ""), id) for id, place in enumerate(related, 1)]
        or None,
        # `upload-sarif` adds GitHub's own key, and warns about every result that brings one.
        partial_fingerprints={"agentposture/v1": first["fingerprint"]} if "fingerprint" in first else None,
        code_flows=[_code_flow(finding) for finding in findings[:MAX_RELATED] if finding.get("transcript")] or None,
        properties={"new": new} if "new" in first else None,
    )


def _location(finding: Finding, place: Place, message: str = "", id: int = -1) -> om.Location:
    region = om.Region(
        start_line=place["line"],
        end_line=place["line"],
        start_column=place.get("utf16_column", place["column"]),
        end_column=place.get("utf16_end_column", place["end_column"]),
    )
    artifact = om.ArtifactLocation(uri=quote(summary.full_path(finding, place["path"]).lstrip("/")))
    return om.Location(
        id=id,
        physical_location=om.PhysicalLocation(artifact_location=artifact, region=region),
        message=om.Message(text=_literal(clip(message, _MAX_STEP))) if message else None,
    )


def _code_flow(finding: Finding) -> om.CodeFlow:
    """A transcript has no lines of its own, so each step sits on the declaration that let it happen."""
    place, steps = summary.places(finding)[0], finding["transcript"]
    if len(steps) > MAX_STEPS:
        steps = ([step for step in steps if step["cited"]] or steps)[:MAX_STEPS]
    locations = [
        om.ThreadFlowLocation(
            location=_location(finding, place, f"{step['actor']}: {step['text']}"),
            importance="essential" if step["cited"] else "important",
        )
        for step in steps
    ]
    return om.CodeFlow(thread_flows=[om.ThreadFlow(locations=locations)])


def _literal(text: str) -> str:
    """Brackets would make a link and braces a placeholder; GitHub would also draw an HTML tag."""
    return re.sub(r"[\\\[\]]|<(?=[A-Za-z/!?])", r"\\\g<0>", visible(text)).replace("{", "{{").replace("}", "}}")


def _to_json(value: Any) -> Any:
    """sarif-om has classes and no serialiser. Defaults are left out, except a level, which GitHub wants said."""
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if not attr.has(type(value)):
        return value
    fields = {}
    for field in attr.fields(type(value)):
        default = field.default.factory() if hasattr(field.default, "factory") else field.default
        item = getattr(value, field.name)
        if item is not None and (item != default or field.name == "level"):
            fields[field.metadata["schema_property_name"]] = _to_json(item)
    return fields
