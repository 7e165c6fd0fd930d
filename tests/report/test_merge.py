import json
import os
from dataclasses import replace
from itertools import permutations

import jsonschema
import pytest

from agentposture.cli import main
from agentposture.core.model import Check, Inventory, Reader, Surface
from agentposture.core.report import Report
from agentposture.report import FORMATS, render, render_document, to_document
from agentposture.report.load import load
from agentposture.report.merge import merge
from agentposture.report.repositories import tallies
from scripts.generators import schemas
from tests.support.report import HOSTILE, as_json, audit, everywhere, excused, finding, scanned, server
from tests.support.repos import PROJECT, write

RECORDED = [Reader(agent, "trusted", "recorded") for agent in ("claude", "copilot", "gemini")]


def holding(repository, *servers, **fields):
    return scanned(inventory=Inventory((Surface(".mcp.json", "claude"),), servers), repository=repository, **fields)


def shard(agent, verdict, observed=(), findings=()):
    """As `bleed` leaves it: an agent that ran has only its observed readers."""
    kept = [reader for reader in RECORDED if reader.agent != agent or verdict == "error"]
    report = holding("shop", server(readers=[*kept, *observed]), stages=("scan", "bleed"), excused=excused(1))
    return replace(report, checks=(Check("bleed", agent, verdict, "why"),), findings=(finding(), *findings))


def merged(*reports):
    return merge(map(to_document, reports))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(files, *args):
        write(
            tmp_path, {name: render(each, "json") if isinstance(each, Report) else each for name, each in files.items()}
        )
        return main(["merge", *args]), *capsys.readouterr()

    return run


def test_observed_readers_replace_recorded_ones_in_any_order():
    shards = (
        shard("claude", "confirmed", [Reader("claude", "first-seen", "launched")]),
        shard("gemini", "refuted"),
        shard("copilot", "error"),
    )
    for order in permutations(shards):
        document = merged(*order)
        (declaration,) = document["declarations"]
        readers = [(reader["agent"], reader["trust"], reader["evidence"]) for reader in declaration["readers"]]
        assert readers == [("claude", "first-seen", "launched"), ("copilot", "trusted", "recorded")]
        assert (len(document["surfaces"]), len(document["findings"]), len(document["checks"])) == (1, 1, 3)
        assert (document["repository"], document["ignored"]) == ("shop", 1)


def test_one_cause_seen_by_two_shards_is_one_finding():
    shards = (
        shard(
            agent, "confirmed", findings=[finding("cross-agent-launch", "warning", message=f"{agent} ran it", new=new)]
        )
        for agent, new in (("copilot", False), ("gemini", True))
    )
    _, launch = merged(*shards)["findings"]
    assert (launch["message"], launch["new"]) == ("copilot ran it. gemini ran it", True)


def test_equal_rows_within_one_report_are_kept():
    report = holding("shop", server(), server())
    assert len(merged(report, report)["declarations"]) == 2


def test_a_report_given_twice_counts_once():
    assert merged(audit(), audit()) == merged(audit())


def test_merged_reports_can_be_merged_again():
    reports = [replace(audit(name), notices=("a notice",)) for name in "abc"]
    assert merge([merged(*reports[:2]), to_document(reports[2])]) == merged(*reports)


def test_repositories_are_ranked_and_one_with_nothing_to_scan_shows_it():
    skipped = (Check("mcp", "db", "skipped", "why"),)
    reports = (
        Report(("scan",), repository="a"),
        scanned(checks=skipped, repository="b"),
        scanned(finding(), repository="c"),
    )
    worst = "shell-allowed at `a.json:1`"
    assert tallies(merged(*reports)) == [("c", 1, 1, 0, 0, worst), ("b", 1, 0, 0, 1, ""), ("a", 0, 0, 0, 0, "")]


def test_who_runs_a_package(cli):
    reports = {
        "r/a.json": holding("acme/a", server(readers=RECORDED[:2], package=("db-mcp", "1.0.0"))),
        "r/deep/b.json": holding("acme/b", server(readers=RECORDED[2:], package=("db-mcp", ""))),
        "r/c.json": holding("acme/c", server(readers=RECORDED, package=("other", ""))),
        "r/d.json": holding("acme/d", server(readers=RECORDED, package=("db-mcp", ""), inactive="disabled")),
    }
    status, output, _ = cli(reports, "r", "--package", "npm:DB-*", "--format", "json")
    (package,) = json.loads(output)["packages"]
    uses = [(use["repository"], use["versions"], use["pinned"], use["agents"]) for use in package["uses"]]
    assert status == 0
    assert uses == [("acme/a", ["1.0.0"], True, ["claude", "copilot"]), ("acme/b", [""], False, ["gemini"])]
    assert "acme/a 1.0.0 claude, copilot" in " ".join(cli({}, "r", "--package", "db-mcp")[1].split())
    assert "No repository in these reports runs a package named absent" in cli({}, "r", "--package", "absent")[1]


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_read_back_is_shown_as_it_was(tmp_path, format):
    write(tmp_path, {"a.json": render(audit(), "json")})
    again, first = render_document(load(tmp_path / "a.json"), format), render(audit(), format)
    assert json.loads(again) == json.loads(first) if format in ("json", "sarif") else again == first


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_names_each_repository(cli, format):
    status, output, _ = cli({"a.json": audit("acme/a"), "b.json": audit("acme/b")}, ".", "--format", format)
    assert status == 1
    assert "acme/a" in output
    assert "acme/b" in output


@pytest.mark.parametrize("format", FORMATS)
def test_an_error_in_one_shard_is_not_hidden_by_another(cli, format):
    files = {
        f"{verdict}.json": scanned(stages=("mcp",), checks=(Check("mcp", "db", verdict, f"why {verdict}"),))
        for verdict in ("refuted", "error")
    }
    status, output, _ = cli(files, ".", "--format", format, "--fail-on", "never")
    assert status == 2
    assert ('"runs": []' if format == "sarif" else "why error") in output  # an upload would close its alerts
    assert "Clean" not in output


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"schema": 1, "surfaces": [', "Invalid JSON"),
        ("[" * 100_000, "Invalid JSON"),
        (b"\xff\xc3\x28 not text", "decode"),
        ("[]", "should be an object"),
        ('{"schema": 2}', "schema: Input should be 1"),
        (json.dumps(as_json(audit())).replace('"line": 3', '"line": "3"'), "declarations.1.line"),
    ],
    ids=["empty", "cut off", "nested", "binary", "array", "newer", "wrong type"],
)
def test_a_bad_report_is_named_and_the_rest_are_merged(cli, content, cause):
    status, output, errors = cli({"bad.json": content, "good.json": audit()}, "bad.json", "good.json")
    assert status == 2
    assert errors.startswith("agentposture: bad.json: ")
    assert cause in errors
    assert "error[shell-allowed]" in output
    assert "1 check ended in error" in output


def test_what_is_not_a_report_file_is_named(cli, tmp_path):
    os.mkfifo(tmp_path / "pipe.json")
    (tmp_path / "none").mkdir()
    (tmp_path / "loop.json").symlink_to("loop.json")
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(2**28)
    names = ["pipe.json", "none", "loop.json", "huge.json", "missing.json"]
    status, output, errors = cli({}, *names)
    assert status == 2
    assert sorted(line.split(": ")[1] for line in errors.splitlines()) == sorted(names)
    assert "limit of 128 MiB" in errors
    assert "Incomplete: 5 checks ended in error" in output


def test_a_missing_shard_is_an_error_in_sarif_too(cli):
    status, output, errors = cli({"a.json": scanned()}, ".", "a.json", "--expect", "2", "--format", "sarif")
    assert (status, errors) == (2, "agentposture: reports: expected 2 reports, but found 1\n")
    assert json.loads(output)["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_the_last_output_is_not_merged_into_the_next(cli):
    assert cli({"a.json": scanned(finding())}, ".", "--format", "json", "-o", "all.json")[0] == 1
    assert cli({"a.json": scanned()}, ".", "--format", "json", "-o", "all.json")[0] == 0


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_report_saved_by_powershell_is_read(cli, encoding):
    assert cli({"a.json": render(scanned(finding()), "json").encode(encoding)}, "a.json")[0] == 1


@pytest.mark.parametrize(
    ("report", "flags", "status"),
    [
        (scanned(finding(level="warning")), [], 0),
        (scanned(finding(level="warning")), ["--fail-on", "warning"], 1),
        (scanned(finding()), ["--fail-on", "never"], 0),
        (scanned(finding(new=False)), [], 0),
        (scanned(checks=(Check("mcp", "db", "skipped", "why"),)), [], 0),
        (scanned(checks=(Check("mcp", "db", "skipped", "why"),)), ["--strict"], 2),
    ],
)
def test_exit_status(cli, report, flags, status):
    assert cli({"a.json": report}, "a.json", *flags)[0] == status


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_with_only_the_required_keys_is_enough(cli, format):
    reader = {"agent": "copilot", "version": "1.0.102", "trust": "trusted", "evidence": "launched"}
    least = {
        "schema": 1,
        "surfaces": [{"path": ".mcp.json", "owner": "claude", "status": "read"}],
        "declarations": [{"kind": "server", "name": "docs", "path": ".mcp.json", "line": 3, "readers": [reader]}],
        "findings": [{"rule": "remote-code", "level": "error", "path": "a", "line": 3, "column": 5, "message": "Bad."}],
        "checks": [{"check": "bleed", "target": "copilot", "verdict": "confirmed", "reason": "It ran."}],
    }
    status, output, _ = cli({"a.json": least}, "a.json", "--format", format)
    assert status == 1
    assert "Bad." in output


def test_reports_fit_the_published_schema_and_lose_nothing_when_read(tmp_path):
    published = json.loads((PROJECT / "docs/report.schema.json").read_text())
    assert published == schemas.of_report(), "run: python -m scripts.generate"
    validator = jsonschema.Draft202012Validator(published)
    for report in (audit(), [audit("a"), audit("b")], everywhere("".join(HOSTILE)), Report()):
        validator.validate(as_json(report))
        assert load(write(tmp_path, {"a.json": render(report, "json")}) / "a.json") == as_json(report)
