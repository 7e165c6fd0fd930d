"""No green verdict stands beside anything that was left out: in any format, and through any merge."""

import argparse
import json
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentposture.cli.output import document_status, exit_status
from agentposture.core.changes import Change
from agentposture.core.model import Check, Gap, GapKind, Hook, Inventory, Span, Surface, Text, Trial
from agentposture.core.report import Report
from agentposture.report import render_document, to_document
from agentposture.report.merge import merge
from agentposture.report.since import compare

HOOK = Hook("Stop", Span("a.json"), "claude", "a.json#hooks")
WHOLE = Inventory((Surface("a.json", "claude"),), (HOOK,))
STAGES = ("scan", "trace", "guards", "loop")
CAUSE = "the cause of it"
GREEN = {
    "text": ("✔",),
    "markdown": ("✅",),
    "html": ('class="verdict clean"',),
    "annotations": tuple(f"agentposture: {words}" for words in ("Clean", "Nothing", "No objection")),
}


@st.composite
def clean_reports(draw):
    base = draw(st.sampled_from([None, "main"]))
    return Report(
        stages=STAGES,
        inventory=WHOLE,
        checks=draw(st.sampled_from([(), (Check("trace", "Stop", "refuted", "it ran", stage="trace"),)])),
        notices=tuple(draw(st.lists(st.sampled_from(["Clean.", "a: not examined", "Nothing was left out."])))),
        repository=draw(st.sampled_from("ab")),
        scope=draw(st.sampled_from(["", "installed", "home"])),
        base=base,
        changes=(Change(None, HOOK, HOOK.span),) if base and draw(st.booleans()) else (),
    )


def omissions():
    """Each is the fields that make a report leave one thing out."""
    stages, undecided = st.sampled_from(STAGES), st.sampled_from(["skipped", "error"])
    gaps = st.builds(Gap, st.sampled_from(get_args(GapKind)), st.just("x"), st.just(CAUSE), stage=st.just("") | stages)
    checks = st.builds(Check, stages, st.just("all"), undecided, st.just(CAUSE), stage=stages)
    unreadable = Surface("b.json", "claude", "unreadable", problem=Text(CAUSE, Span("b.json")))
    return st.one_of(
        gaps.map(lambda gap: {"gaps": (gap,)}),
        gaps.map(lambda gap: {"gaps": (gap,), "inventory": Inventory(), "changes": ()}),
        checks.map(lambda check: {"checks": (check,)}),
        st.just({"inventory": replace(WHOLE, surfaces=(*WHOLE.surfaces, unreadable))}),
        st.just({"trials": (Trial("family", "channel", "tool", "error", CAUSE),)}),
    )


def delivered(reports, way):
    """As one of the commands would hand them to a format."""
    if way == "alone":
        return to_document(reports[0])
    document = merge(map(to_document, reversed(reports)))
    if way == "merged twice":
        document = merge([json.loads(render_document(document, "json"))])
    if way == "since":
        compare(merge(map(to_document, reports)), document)
    return document


def green_formats(document):
    return {name for name, marks in GREEN.items() if any(mark in render_document(document, name) for mark in marks)}


WAYS = st.sampled_from(["alone", "merged", "merged twice", "since"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(clean_reports(), min_size=1, max_size=3), omissions(), WAYS)
def test_no_green_verdict_coexists_with_a_gap(reports, omission, way):
    assert green_formats(delivered(reports, way)) == set(GREEN)  # the control
    partial = replace(reports[0], **omission)
    document = delivered([partial, *reports[1:]], way)
    assert green_formats(document) == set()
    if "trials" in omission:  # the check that a real run adds to them does the rest
        return
    for name in ("text", "markdown", "html", "json", "annotations", "sarif"):
        assert CAUSE in render_document(document, name), name
    if "gaps" in omission or "checks" in omission:
        assert exit_status(partial, "error", strict=True) == 2
        assert document_status(document, argparse.Namespace(fail_on="error", strict=True)) == 2


@pytest.mark.parametrize("kind", get_args(GapKind))
def test_a_gap_fails_only_a_strict_run_and_marks_an_export(kind):
    report = Report(("scan",), WHOLE, gaps=(Gap(kind, "x", CAUSE),))
    assert exit_status(report, "warning", strict=False) == 0
    bom = json.loads(render_document(to_document(report), "cyclonedx"))
    assert bom["compositions"] == [{"aggregate": "incomplete"}]
