"""The step summary and the annotations."""

import re
from dataclasses import replace
from urllib.parse import unquote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentposture.core.model import Check, Finding, Inventory, Place, Reader, Span, Surface, Trial
from agentposture.report import render
from agentposture.report.formats.markdown import prose
from tests.support.report import HOSTILE, audit, everywhere, finding, scanned, server

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tags(report):
    """What Markdown made of a report, without the text, and without code spans, which are harmless."""
    return [tag for tag in re.findall(r"<[^>]*>", MARKDOWN.render(render(report, "markdown"))) if "code>" not in tag]


def annotations(report):
    """Parsed as GitHub's runner does."""
    lines = render(report, "annotations").splitlines()
    commands = (re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups() for line in lines[:-1])
    return [
        (
            name,
            {key: unquote(value) for key, value in (pair.split("=", 1) for pair in fields.split(","))},
            unquote(text),
        )
        for name, fields, text in commands
    ]


def test_the_summary_leads_with_the_verdict_then_what_is_new_then_reach_then_checks():
    findings = tuple(replace(each, new=each.rule == "shell-allowed") for each in audit().findings)
    summary = render(replace(audit(), findings=findings, base="main"), "markdown")
    assert re.findall(r"^#+ (.*)", summary, re.MULTILINE) == [
        "❌ agentposture: Stop: 1 new error; 1 check skipped",
        "Not examined",
        "Reach",
        "Injections followed",
        "Checks",
    ]
    assert "3 files" in summary
    assert "2 ignored" in summary
    assert summary.index("<summary>3 earlier findings") < summary.index("cross-agent-launch")
    assert "| mcp | **skipped** | `db`: it needs Docker |" in summary


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_changes_no_structure(text):
    assert tags(everywhere(text)) == tags(everywhere("harmless"))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"`\\*_[]()<>&|!#-+=~1.: \n", "a", "www.", "@b", "http://c", "    "])).map("".join))
@example("`a``b`")
def test_prose_is_only_text_and_code(text):
    tokens = MARKDOWN.parse(prose(text))
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    for child in (child for token in tokens for child in token.children or ()):
        assert child.type in ("text", "code_inline")
        assert child.type == "code_inline" or not re.search(r"www\.|@|://", child.content)


def test_a_huge_summary_stays_under_a_mebibyte_and_keeps_every_section():
    long = "😀" * 400
    numbers = range(1, 301)
    report = scanned(
        *(
            finding(level=level, line=n, message=long, detail=long, new=n % 2 == 0)
            for n in numbers
            for level in ("error", "note")
        ),
        inventory=Inventory(
            tuple(Surface(f"{n}{long}", "claude", "unreadable") for n in numbers),
            tuple(
                server(long, f"{n}{long}", [Reader("claude", "trusted", "launched")], (f"{n}{long}", ""))
                for n in numbers
            ),
        ),
        checks=(*(Check("mcp", str(n), "refuted", long) for n in numbers), Check("mcp", "last", "error", "it hung")),
        trials=tuple(Trial(f"{n}{long}", "email", "t", "refuted", "") for n in numbers),
        notices=tuple(f"{n}{long}" for n in numbers),
    )
    summary = render([report], "markdown")
    assert len(summary.encode()) < 2**20
    assert "more left out for size" in summary
    assert "| mcp | **error** | `last`: it hung |" in summary
    assert summary.count("<details>") == summary.count("</details>")


def test_an_annotation_survives_the_runner_with_its_text_intact():
    place = Place(Span("a,b: 100%.json", 3, 5, 3, 9), "x")
    ((name, fields, message),) = annotations(scanned(Finding("remote-code", "warning", "50%0A ::x", (place,), "a\nb")))
    assert name == "warning"
    assert fields == {
        "file": "a,b: 100%.json",
        "line": "3",
        "endLine": "3",
        "col": "5",
        "endColumn": "9",
        "title": "remote-code",
    }
    assert message.startswith("50%0A ::x\na\nb\n")


def test_annotations_show_what_is_new_and_count_the_rest():
    report = scanned(finding(line=1, new=False), finding(line=2, new=True), base="main")
    assert [fields["line"] for _, fields, _ in annotations(report)] == ["2"]
    assert "1 earlier finding not shown" in render(report, "annotations")


def test_annotations_keep_to_the_limits_and_name_what_did_not_fit():
    findings = (finding(line=line, message="😀" * 4000) for line in range(1, 31))
    found = annotations(scanned(*findings, checks=(Check("mcp", "db", "error", "it hung"),)))
    assert [name for name, _, _ in found] == ["error"] * 6
    assert found[0][1:] == ({"title": "1 check ended in error"}, "mcp db: it hung")
    assert found[1][1] == {"title": "26 more errors"}
    assert found[1][2].endswith("a.json:30 shell-allowed")
    assert max(len(message.encode("utf-16-le")) // 2 for _, _, message in found) <= 4096
