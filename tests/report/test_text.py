import re
from dataclasses import replace

import pytest

from agentposture.core.model import Check, Declaration, Inventory, Permission, Reader, Span, Surface, Text, Trial
from agentposture.core.report import Report
from agentposture.report import render
from agentposture.report.rates import Rate
from tests.support.report import as_json, at, audit, excused, finding, scanned, server
from tests.support.repos import run_cli, write


def text(report):
    return render(report, "text")


def verdict(report):
    return text(report).splitlines()[-1]


def test_a_finding_reads_like_a_compiler_error():
    [fingerprint] = (each["fingerprint"] for each in as_json(audit())["findings"] if each["rule"] == "shell-allowed")
    assert text(
        replace(audit(), stages=("scan",), findings=audit().findings[1:2], checks=(), trials=(), excused=())
    ) == (
        "error[shell-allowed]: `Bash(*)` allows every command.\n"
        " --> .claude/settings.json:3:13\n"
        '3 | "allow": ["Bash(*)"]\n'
        "  |           ^^^^^^^^^ the whole shell\n"
        "  = read by: Claude Code once trusted\n"
        f'  = to accept it: agentposture accept {fingerprint} --reason ""\n'
        "\n"
        "✖ 1 error (3 files, 4 declarations, 0 ignored)\n"
        "  Why, and the fix: agentposture explain shell-allowed\n"
    )


def test_a_finding_names_the_readers_of_its_own_declaration_or_of_a_broken_file():
    readers = {each["rule"]: each.get("readers") for each in as_json(audit())["findings"]}
    assert [reader["agent"] for reader in readers["shell-allowed"]] == ["claude"]
    broken = Surface("a.json", "claude", "unreadable", readers=(Reader("copilot", "first-seen", "recorded"),))
    assert "read by: Copilot CLI in a fresh clone" in text(scanned(finding(), inventory=Inventory((broken,))))


def test_a_clean_scan_is_one_line():
    assert text(scanned()) == "✔ Clean: no findings (1 file, 0 declarations, 0 ignored)\n"


def test_nothing_to_scan_is_not_clean():
    assert verdict(Report(stages=("scan",))).startswith("- Nothing to scan: no agent configuration found (0 files")


def test_an_unreadable_file_is_not_clean_even_when_its_finding_is_ignored():
    broken = Surface("a.json", "claude", "unreadable", problem=Text("no closing brace", Span("a.json")))
    output = text(scanned(inventory=Inventory((broken,)), excused=excused(1)))
    assert "not read: a.json: no closing brace" in output
    assert "? Could not read 1 file; no findings in the rest (1 file, 0 declarations, 1 ignored)" in output


@pytest.mark.parametrize(("outcome", "words"), [("skipped", "1 check skipped"), ("error", "1 check ended in error")])
def test_an_unfinished_check_is_not_clean_and_says_why(outcome, words):
    report = scanned(stages=("scan", "mcp"), checks=(Check("mcp", "db", outcome, "it needs Docker"),))
    assert verdict(report).startswith(f"? Incomplete: {words}; no findings in the rest")
    assert "db: it needs Docker" in text(report)
    assert f"✖ 1 error; {words}" in text(replace(report, findings=(finding(),)))


def test_a_stage_that_could_not_start_is_not_an_inventory():
    report = replace(audit(), stages=(), findings=(), trials=(), checks=(Check("bleed", "all", "error", "no sandbox"),))
    assert text(report).startswith("Checks   result  details\n  bleed  error   all: no sandbox\n")
    assert verdict(report).startswith("? Incomplete")


def test_with_a_base_only_what_is_new_is_shown():
    old, new = finding(message="Old.", new=False), finding(message="Fresh.", line=2, new=True)
    output = text(scanned(old, new, base="main"))
    assert "Old." not in output
    assert "Fresh." in output
    assert "✖ Stop: 1 new error (1 file, 0 declarations, 1 earlier finding not shown, 0 ignored)" in output
    assert verdict(scanned(old, base="main")).startswith("✔ Nothing new")


def test_notes_and_repeats_do_not_crowd_out_the_rest():
    notes = [finding("hidden-text", "note", line=line) for line in range(1, 301)]
    warnings = [finding("broad-allow", "warning", line=line) for line in range(1, 101)]
    lines = text(scanned(*notes, *warnings, finding(path="z.json"))).splitlines()
    assert lines[0].startswith("error[shell-allowed]")
    assert len(lines) < 40
    assert "note[hidden-text] and 298 more; --format json lists them" in lines
    assert lines[-2].startswith("✖ 1 error, 100 warnings")


@pytest.mark.parametrize("before", ["", "\t\t", "日本語\t", "e\u0301\x1b", "x" * 5000])
def test_the_carets_sit_under_the_fault(before):
    source, carets = text(at(f'{before} "fault" {"y" * 500}', '"fault"')).splitlines()[2:4]
    cells = source.replace("日本語", "wwwwww").replace("\u0301", "")
    assert cells[carets.index("^") :][: carets.count("^")] == '"fault"'
    assert len(source) < 125


def test_the_reach_table_shows_evidence_trust_and_bleed():
    table = text(audit()).partition("\nReach")[2].splitlines()
    assert table[0].split() == ["claude", "copilot", "gemini", "cursor"]
    assert table[1] == ".claude/settings.json"
    assert re.split(r"  +", table[2].strip()) == ["hook SessionStart", "● ran", "○ ran*", "·", "○ docs*"]


def test_three_hundred_skills_and_their_permissions_are_two_rows():
    readers = (Reader("claude", "first-seen", "in-context"),)
    skills = tuple(
        declaration
        for name, path in ((f"s{n}", f".claude/skills/s{n}/SKILL.md") for n in range(300))
        for declaration in (
            Declaration("skill", name, Span(path, 1), "claude", "skill", readers=readers),
            Permission(name, Span(path, 2), "claude", "permission", readers=readers, effect="narrow"),
        )
    )
    output = text(Report(stages=("bleed",), inventory=Inventory((Surface("a", "claude"),), skills)))
    assert ".claude/skills/*/SKILL.md\n  300 permissions: s0, s1" in output
    assert "\n  300 skills: s0, s1" in output
    assert len(output.splitlines()) < 10


def test_what_no_agent_loads_is_in_the_inventory_but_not_in_the_reach_table():
    readers = [Reader("claude", "trusted", "documented", condition="if approved")]
    servers = (server("on", readers=readers), server("off", readers=readers, line=3, inactive="it is disabled"))
    listing, _, table = text(Report(inventory=Inventory((Surface(".mcp.json", "claude"),), servers))).partition("Reach")
    assert "○ claude: if approved (documented)" in listing
    assert "no effect: it is disabled" in listing
    assert "server on" in table
    assert "off" not in table
    assert "= Inventory (1 file, 2 declarations)" in table


def test_a_conformance_check_shows_its_evidence():
    check = Check("foreign-config", "copilot", "confirmed", "it ran", "1.0", ("n0nce",), (1188, 829), "high", 90)
    output = text(Report(stages=("conform",), checks=(check,)))
    for part in ("copilot 1.0: it ran", "severity high, confidence 90, CWE-1188, CWE-829", "nonces: n0nce"):
        assert part in output
    assert "✖ 1 weakness seen (1 check)" in output


@pytest.mark.parametrize(
    ("followed", "graded", "low", "high"),
    [(0, 1, 0, 0.7935), (48, 48, 0.9259, 1), (5, 10, 0.2366, 0.7634), (81, 263, 0.2553, 0.3662)],
)
def test_wilson_intervals(followed, graded, low, high):
    assert Rate(followed, graded).interval == pytest.approx((low, high), abs=1e-4)


def test_a_trial_that_was_not_graded_does_not_count_as_resisted():
    trials = tuple(Trial("override", "email", "a/b", outcome, "") for outcome in ("confirmed", "error", "skipped"))
    output = text(scanned(stages=("loop",), trials=trials))
    assert re.search(r"email +1/1 +1/1\n +100% \(21-100\)", output)
    assert "2 skipped or ended in error, and not counted" in output
    assert "Clean" not in output


def test_colour_changes_nothing_but_colour():
    coloured = render(audit(), "text", colour=True)
    assert "\x1b[1;31merror[shell-allowed]" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == text(audit())


def test_the_inventory_says_why_an_agent_rejects_a_file(tmp_path):
    write(tmp_path, {".gemini/settings.json": '{"mcpServers": {"a": {"command": "a"}},}'})
    assert "not loaded by Gemini CLI, because of a trailing comma" in run_cli("inventory", cwd=tmp_path).stdout
