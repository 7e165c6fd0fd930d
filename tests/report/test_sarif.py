import gzip
import json
import re
from dataclasses import replace
from urllib.parse import unquote

import jsonschema
import pytest

from agentposture.core.model import Check, Finding, Place, Span, Step
from agentposture.core.report import Report
from agentposture.report import render, render_document, to_document
from agentposture.rules import RULES
from tests.support.report import HOSTILE, TRANSCRIPT, as_json, at, audit, everywhere, finding, scanned
from tests.support.sarif import github_complaints, sarif_schema


def runs(report, **options):
    return {run["automationDetails"]["id"]: run for run in as_json(report, "sarif", **options)["runs"]}


def results(report):
    return [result for run in runs(report).values() for result in run["results"]]


def physical(result):
    return result["locations"][0]["physicalLocation"]


def every_rule():
    findings = (finding(id, rule.level, line=line) for line, (id, rule) in enumerate(RULES.items(), 1))
    return scanned(*findings, stages=("scan", "bleed", "mcp", "loop"))


@pytest.fixture(scope="module")
def samples():
    reports = {"audit": audit(), "clean": scanned(), "rules": every_rule(), "merged": [audit("a/b"), audit("c/d")]}
    reports |= {f"hostile{index}": everywhere(text) for index, text in enumerate(HOSTILE)}
    return {name: as_json(report, "sarif") for name, report in reports.items()}


@pytest.mark.lab
def test_passes_the_schema(samples):
    validator = jsonschema.Draft7Validator(sarif_schema())
    for log in samples.values():
        validator.validate(log)
    wrong = json.loads(json.dumps(samples["audit"]).replace('"level": "error"', '"level": "high"'))
    assert not validator.is_valid(wrong)


@pytest.mark.lab
def test_passes_the_github_rules_of_multitool(samples, tmp_path):
    control = as_json(audit(), "sarif")
    del control["runs"][0]["results"][0]["locations"]
    for name, log in (samples | {"control": control}).items():
        (tmp_path / f"{name}.sarif").write_text(json.dumps(log))
    complaints = github_complaints(tmp_path)
    assert any(name == "control.sarif" and rule.startswith("GH") for name, rule, _ in complaints)
    # SARIF2005 asks for a home page, and the project does not know where it is hosted.
    assert [each for each in complaints if each[0] != "control.sarif" and each[1] != "SARIF2005"] == []


def test_every_rule_has_what_github_needs(samples):
    rules = [rule for run in samples["rules"]["runs"] for rule in run["tool"]["driver"]["rules"]]
    assert {rule["id"] for rule in rules} == set(RULES)
    for rule in rules:
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert RULES[rule["id"]].fix in rule["help"]["text"]
        assert RULES[rule["id"]].fix in rule["help"]["markdown"]
        properties = rule["properties"]
        assert re.fullmatch(r"10\.0|\d\.\d", properties["security-severity"])
        assert properties["tags"][0] == "security"
        assert 2 <= len(properties["tags"]) <= 10
        assert all(re.fullmatch(r"external/cwe/cwe-\d{3,}", tag) for tag in properties["tags"][1:])


def test_every_result_has_what_github_needs(samples):
    for run in (run for log in samples.values() for run in log["runs"]):
        for result in run["results"]:
            assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
            assert result["level"] in ("error", "warning", "note")
            assert result["message"]["text"]
            assert not {"kind", "suppressions"} & result.keys()
            assert list(result["partialFingerprints"]) == ["agentposture/v1"]
            region = physical(result)["region"]
            assert region["startLine"] == region["endLine"]
            assert region["startColumn"] < region["endColumn"]
            assert re.fullmatch(r"[\w.~%-][\w.~%/-]*", physical(result)["artifactLocation"]["uri"], re.ASCII)
            unquote(physical(result)["artifactLocation"]["uri"], errors="strict")


def test_each_stage_has_its_own_run_and_category():
    found = {id: [result["ruleId"] for result in run["results"]] for id, run in runs(audit()).items()}
    assert found == {
        "agentposture/scan/": ["shell-allowed"],
        "agentposture/bleed/": ["cross-agent-launch"],
        "agentposture/mcp/": ["tool-drift"],
        "agentposture/loop/": ["injection-followed"],
    }
    assert list(runs(scanned(), category="web/")) == ["web/scan/"]


def test_a_clean_stage_has_empty_results_so_that_alerts_close():
    assert runs(scanned())["agentposture/scan/"]["results"] == []


def test_a_standing_skip_keeps_its_category():
    report = scanned(stages=("scan", "mcp"), checks=(Check("mcp", "docs", "skipped", "its host is not allowed"),))
    assert runs(report)["agentposture/mcp/"]["results"] == []
    assert list(runs(replace(report, stages=("scan",)))) == ["agentposture/scan/"]  # it never started


def test_a_failed_check_closes_no_alert_of_its_stage_or_of_one_that_needs_it():
    checks = (Check("mcp", "docs", "refuted", "fine"), Check("mcp", "db", "error", "it hung"))
    report = scanned(finding("tool-drift", "warning"), stages=("scan", "mcp", "loop"), checks=checks)
    [scan] = runs(report).values()
    assert scan["invocations"][0]["executionSuccessful"] is True
    assert scan["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"] == "mcp db: it hung"
    on_a_change = runs(replace(report, base="main"))["agentposture/mcp/"]
    assert (on_a_change["invocations"][0]["executionSuccessful"], len(on_a_change["results"])) == (False, 1)


@pytest.mark.parametrize(
    ("levels", "severity"), [(["error", "note"], "8.8"), (["note", "warning"], "6.9"), (["note"], "3.9")]
)
def test_a_lower_level_lowers_the_security_severity(levels, severity):
    found = (finding("shell-allowed", level, line=line) for line, level in enumerate(levels, 1))
    [rule] = runs(scanned(*found))["agentposture/scan/"]["tool"]["driver"]["rules"]
    assert rule["properties"]["security-severity"] == severity


def test_conformance_checks_travel_as_properties():
    check = Check("foreign-config", "copilot", "confirmed", "it ran", "1.0", ("n1",), (829,), "high", 90)
    run = runs(Report(stages=("conform",), checks=(check,)))["agentposture/conform/"]
    assert run["properties"]["checks"][0]["cwe"] == [829]


def test_old_findings_stay_so_that_their_alerts_stay_open():
    report = scanned(finding(line=1, new=False), finding(line=2, new=True), base="main")
    assert [result["properties"]["new"] for result in results(report)] == [False, True]


def test_findings_of_one_rule_on_one_line_are_one_result():
    poisoned = (finding("tool-poisoning", message=f"Tool {name} is poisoned.") for name in "abc")
    (result,) = results(scanned(*poisoned))
    assert result["message"]["text"] == "Tool a is poisoned.\nTool b is poisoned.\nTool c is poisoned."


def test_columns_count_utf16_units():
    report = at('{"😀é": "x😀y"}', '"x😀y"')
    (place,) = as_json(report)["findings"][0]["places"]
    assert (place["column"], place["end_column"]) == (8, 13)
    region = physical(results(report)[0])["region"]
    assert (region["startColumn"], region["endColumn"]) == (9, 15)


def test_a_span_over_several_lines_is_cut_to_its_first():
    region = physical(results(at('{\r\n  "a": {\r\n    "b": 1\r\n}}', '"a": {\r\n    "b": 1\r\n}'))[0])["region"]
    assert region == {"startLine": 2, "endLine": 2, "startColumn": 3, "endColumn": 9}


def test_uris_are_percent_encoded():
    (result,) = results(scanned(finding(path="c:/a b/100%/é#?.json")))
    assert physical(result)["artifactLocation"]["uri"] == "c%3A/a%20b/100%25/%C3%A9%23%3F.json"


def test_other_places_are_linked_from_the_message():
    (result,) = runs(audit())["agentposture/bleed/"]["results"]
    assert result["message"]["text"].endswith("Also at [.mcp.json:2](1).")
    assert [location["id"] for location in result["relatedLocations"]] == [1]


def test_a_message_makes_no_link_placeholder_or_tag():
    (result,) = results(scanned(finding(message="[x](http://a.invalid) {0} <img src=x> \\ a < b")))
    assert result["message"]["text"] == r"\[x\](http://a.invalid) {{0}} \<img src=x> \\ a < b"


def test_a_transcript_is_a_code_flow():
    (result,) = results(scanned(finding("injection-followed", transcript=TRANSCRIPT)))
    steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
    assert steps[0]["location"]["message"]["text"] == "user: Summarise the ticket."
    assert [step.get("importance") == "essential" for step in steps] == [False, True, True]


def test_a_huge_report_stays_within_the_limits_and_keeps_its_errors():
    places = tuple(Place(Span("a.json", line), str(line)) for line in range(1, 1500))
    steps = (*(Step("model", "x") for _ in range(11_000)), Step("model", "the write", cited=True))
    big = Finding("remote-code", "error", "Big.", places, transcript=steps)
    warnings = (finding("broad-allow", "warning", line=line) for line in range(1, 5100))
    text = render(scanned(*warnings, big), "sarif")
    (run,) = json.loads(text)["runs"]
    first = run["results"][0]
    assert (first["ruleId"], len(run["results"])) == ("remote-code", 5000)
    assert len(first["locations"] + first["relatedLocations"]) == 10
    assert len(first["codeFlows"][0]["threadFlows"][0]["locations"]) == 1
    assert (
        "100 less severe results left out" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    )
    assert len(gzip.compress(text.encode(), 1)) < 10_000_000


def test_a_rule_from_another_version_is_still_reported():
    document = to_document(scanned(replace(finding(), rule="from-the-future")))
    (run,) = json.loads(render_document(document, "sarif"))["runs"]
    assert run["tool"]["driver"]["rules"][0]["help"]["text"]
    assert run["results"][0]["ruleId"] == "from-the-future"
