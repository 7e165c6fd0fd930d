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
from agentposture.report import contents, describe
from agentposture.report.document import LEVELS
from agentposture.report.formats.json import dumps
from agentposture.report.plain import clip, plural, some, visible, visible_lines
from agentposture.rules import RULES
from agentposture.rules.manual import section
from agentposture.stages.table import STAGES, in_order

if TYPE_CHECKING:
    from agentposture.report.formats import Options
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
    stages = [*contents.stages_run(document), *(finding.get("stage", "scan") for finding in document["findings"])]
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
    """Whether the run for `stage` reports what the stage `other` left out."""
    if other is None or other == stage:  # what belongs to no one stage is reported by every run
        return True
    return stage == kept[0] and other not in kept  # the first run speaks for the stages that have none


def _run(document: Document, stage: Stage, kept: list[Stage], category: str) -> om.Run:
    findings = [finding for finding in document["findings"] if finding.get("stage", "scan") == stage]
    checks = [check for check in document["checks"] if _stage(check) == stage]

    # GitHub tells alerts apart by the text of their line, so two on one line would become one.
    by_line: dict[tuple[str, str, int], list[Finding]] = {}
    for finding in findings:
        by_line.setdefault((finding["rule"], describe.full_path(finding), finding["line"]), []).append(finding)
    groups = list(by_line.values())

    levels = _gravest_levels(findings)
    rules = [_rule(rule_id, level) for rule_id, level in levels.items()]
    rule_indexes = {rule_id: index for index, rule_id in enumerate(levels)}
    prefix = category.strip("/") or "agentposture"
    return om.Run(
        tool=om.Tool(driver=om.ToolComponent(name="agentposture", semantic_version=__version__, rules=rules)),
        automation_details=om.RunAutomationDetails(id=f"{prefix}/{stage}/"),
        column_kind="utf16CodeUnits",
        invocations=[_invocation(document, stage, kept, result_count=len(groups))],
        results=[_result(group, rule_indexes[group[0]["rule"]]) for group in groups[:MAX_RESULTS]],
        properties={"checks": checks[:MAX_RESULTS]} if checks else None,
    )


def _gravest_levels(findings: list[Finding]) -> dict[str, str]:
    """By rule."""
    mildest_first = sorted(findings, key=lambda finding: -LEVELS.index(finding["level"]))
    return {finding["rule"]: finding["level"] for finding in mildest_first}


def _invocation(document: Document, stage: Stage, kept: list[Stage], result_count: int) -> om.Invocation:
    """Whether the stage finished, and what it left out."""
    undecided = [check for check in document["checks"] if check["verdict"] in ("skipped", "error")]
    told = [check for check in undecided if _tells_of(stage, _stage(check), kept)]
    notifications = []
    for check in contents.worst_first(told)[:MAX_RESULTS]:
        level = "error" if check["verdict"] == "error" else "note"
        notifications.append(_notification(level, f"{check['check']} {describe.target(check)}: {check['reason']}"))
    for reason in _left_out(document, stage, kept)[:MAX_RESULTS]:
        notifications.append(_notification("note", reason))
    if result_count > MAX_RESULTS:
        left_out = plural(result_count - MAX_RESULTS, "less severe result")
        notifications.append(_notification("note", f"{left_out} left out; the JSON report has them all."))
    failed = any(check["verdict"] == "error" and _stage(check) in (stage, None) for check in told)
    return om.Invocation(execution_successful=not failed, tool_execution_notifications=notifications or None)


def _left_out(document: Document, stage: Stage, kept: list[Stage]) -> list[str]:
    own = [gap for gap in document.get("gaps", []) if _tells_of(stage, gap.get("stage"), kept)]
    reasons = contents.gaps({**document, "gaps": own}) + contents.unread_reasons(document)
    return [f"Not examined: {reason}" for reason in reasons]


def failed_stages(document: Document) -> set[str]:
    """Those with a check in error, and those that rest on one of them."""
    in_error = (_stage(check) for check in document["checks"] if check["verdict"] == "error")
    failed = {stage for stage in in_error if stage and stage != "conform"}
    return failed | {stage.id for stage in STAGES.values() if failed.intersection(stage.needs)}


def _stage(check: Check) -> str | None:
    """None for a report that could not be merged, which leaves every stage in doubt."""
    if check["check"] == "merge":
        return None
    if stage := check.get("stage"):
        return stage
    # The first release's checks name no stage.
    return check["check"] if check["check"] in STAGES else "conform"


def _notification(level: str, text: str) -> om.Notification:
    return om.Notification(level=level, message=om.Message(text=_literal(text)))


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
    """One result for the findings of one rule on one line."""
    first = findings[0]
    others = _other_places(findings)
    related = []
    for number, place in enumerate(others[:MAX_RELATED], 1):
        related.append(_location(first, place, place.get("label", ""), number))
    code_flows = [_code_flow(finding) for finding in findings[:MAX_RELATED] if finding.get("transcript")]
    is_new = any(finding.get("new") for finding in findings)
    return om.Result(
        rule_id=first["rule"],
        rule_index=rule_index,
        level=first["level"],
        message=om.Message(text=_message(findings, others)),
        locations=[_location(first, describe.places(first)[0])],
        related_locations=related or None,
        # `upload-sarif` adds GitHub's own key, and warns about every result that brings one.
        partial_fingerprints={"agentposture/v1": first["fingerprint"]} if "fingerprint" in first else None,
        code_flows=code_flows or None,
        properties={"new": is_new} if "new" in first else None,
    )


def _other_places(findings: list[Finding]) -> list[Place]:
    """One for each line but that of the findings themselves."""
    by_line = {}
    for finding in findings:
        for place in describe.places(finding)[1:]:
            by_line[place["path"], place["line"]] = place
    by_line.pop((findings[0]["path"], findings[0]["line"]), None)
    return list(by_line.values())


def _message(findings: list[Finding], others: list[Place]) -> str:
    texts = []
    for finding in findings:
        texts += [finding["message"], finding.get("detail", "")]
    distinct = dict.fromkeys(text for text in texts if text)
    lines = visible_lines(clip("\n".join(distinct), _MAX_MESSAGE))
    message = "\n".join(map(_literal, lines)) or _literal(findings[0]["rule"])
    if readers := describe.read_by(findings[0], 8):
        message += f"\nRead by {_literal(readers)}."
    if others:
        # Each links to the related location of that number.
        links = [f"[{_literal(place['path'])}:{place['line']}]({number})" for number, place in enumerate(others, 1)]
        message += f"\nAlso at {some(links, MAX_RELATED)}."
    return message


def _location(finding: Finding, place: Place, message: str = "", id: int = -1) -> om.Location:
    region = om.Region(
        start_line=place["line"],
        end_line=place["line"],
        start_column=place.get("utf16_column", place["column"]),
        end_column=place.get("utf16_end_column", place["end_column"]),
    )
    artifact = om.ArtifactLocation(uri=quote(describe.full_path(finding, place["path"]).lstrip("/")))
    return om.Location(
        id=id,
        physical_location=om.PhysicalLocation(artifact_location=artifact, region=region),
        message=om.Message(text=_literal(clip(message, _MAX_STEP))) if message else None,
    )


def _code_flow(finding: Finding) -> om.CodeFlow:
    """A transcript has no lines of its own, so each step sits on the declaration that let it happen."""
    place, steps = describe.places(finding)[0], finding["transcript"]
    if len(steps) > MAX_STEPS:
        cited = [step for step in steps if step["cited"]]
        steps = (cited or steps)[:MAX_STEPS]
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
    escaped = re.sub(r"[\\\[\]]|<(?=[A-Za-z/!?])", r"\\\g<0>", visible(text))
    return escaped.replace("{", "{{").replace("}", "}}")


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
        if item is None:
            continue
        if item != default or field.name == "level":
            fields[field.metadata["schema_property_name"]] = _to_json(item)
    return fields
