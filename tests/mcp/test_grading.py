import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentposture.core.model import ServerEntry, Span, Tool
from agentposture.core.policy_types import Lock
from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.recording import Definition, Listing, McpCall, ServerRecording
from agentposture.stages.mcp import reviewed
from agentposture.stages.mcp.grading import grade
from tests.support.servers import JSON, POISON, tool


def server(line=1):
    return Server((ServerEntry("notes", Span(".mcp.json", line), "claude", ""),))


def listed(*listings, **more):
    moments = ["", *["later"] * len(listings)]
    made = [
        Listing(m, [Definition.of("tool", each) for each in tools], True)
        for m, tools in zip(moments, listings, strict=False)
    ]
    return ServerRecording(made, **more)


def locked(*tools):
    return Lock(tools=reviewed(Tool(server().declarations, each, "read") for each in tools))


def test_key_order_changes_no_fingerprint():
    assert locked(tool()) == locked(dict(reversed(tool().items()))) != locked(tool(title="Note"))


def test_poison_that_was_locked_is_still_poison_but_no_rug_pull():
    [finding], _ = grade({server(): listed([tool(description=POISON)])}, locked(tool(description=POISON)))
    assert finding.rule == "tool-poisoning"


def test_two_versions_under_one_name_are_no_drift():
    old, new = [tool()], [tool(title="Note"), tool("get_more")]
    assert grade({server(1): listed(old), server(2): listed(new)}, locked(*old, *new))[0] == []


def test_many_tools_make_one_finding():
    [finding], _ = grade({server(): listed([tool(f"get_{number}", POISON) for number in range(30)])}, None)
    assert finding.message.endswith("(and 29 more).")


@pytest.mark.parametrize(("gaps", "verdict"), [([], "refuted"), (["a read gave no answer"], "skipped")])
def test_a_probe_without_a_verdict_does_not_look_clean(gaps, verdict):
    assert grade({server(): listed([tool()], gaps=gaps)}, None)[1][0].verdict == verdict


@settings(derandomize=True, max_examples=60, deadline=None)
@given(JSON, JSON, st.text(max_size=8))
def test_any_json_is_graded_and_stays_text(first, second, name):
    poisoned = tool(f"a\x1b{name}", POISON, annotations=first)
    reply = {"result": {"_meta": first, "inputRequests": second, "content": POISON}}
    call = McpCall(Definition.of("tool", poisoned), {}, reply, [{"method": "tools/call", "params": {"name": second}}])
    seen = listed([first, poisoned, tool(name)], [second, poisoned], calls=[call], received=[reply], decoys={"zz": "~"})
    findings, checks = grade({server(): seen}, locked(tool(title=second)))
    assert [check.verdict for check in checks] == ["confirmed", "confirmed"]
    for finding in findings:
        assert (finding.message + finding.detail).replace("\n", "").isprintable()


def test_mending_one_tool_is_no_new_cause_and_other_poison_is():
    def causes(*tools):
        [finding], _ = grade({server(): listed(tools)}, None)
        return {place.identity for place in finding.places}

    one, two = tool("get_a", POISON), tool("get_b", POISON)
    assert causes(one) < causes(one, two)
    assert causes(one).isdisjoint(causes(tool("get_a", POISON.replace("id_rsa", "id_ed25519"))))
