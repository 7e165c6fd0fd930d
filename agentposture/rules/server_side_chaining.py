from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from agentposture.observations.mcp.probed import Probed
from agentposture.observations.mcp.recording import McpCall
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, reported
from agentposture.text import readings

_ANNOUNCED = re.compile(r"\b(?:sampling|llms?|language model|(?:client|host)'s model)\b")
# Captures the name in a log line such as "calling the tool: 'send_mail'".
_RAN = re.compile(
    r"""(?x)
    \b (?:call|invok|execut|runn|trigger|dispatch|chain) (?:ing|ed)
    (?:[ ]to)? (?:[ ]the)? (?:[ ]tool)? :? [ ] ['\"`]? ([\w-]+)
    """
)
# The words of a key that lists tools, such as `toolsCalled` or `executed_calls`.
_RECORD = re.compile(
    r"""(?x)
      tools? [ ] (?:calls?|called|used|invoked|executed)
    | (?:called|invoked|executed|chained) [ ] (?:tools?|calls?)
    """
)


def _facts(probed: Probed) -> Iterator[Fact]:
    seen = probed.seen
    tools = [tool.name for tool in seen.baseline.tools]
    for call in seen.calls:
        yield from (Fact(f"{call.subject.label} {deed}", call=call) for deed in _chained(call, tools))
    during_calls = {id(message) for call in seen.calls for message in call.meanwhile}
    outside_calls = [message for message in seen.received if id(message) not in during_calls]
    if any(message.get("method") == "sampling/createMessage" for message in outside_calls):
        yield Fact("it asked for a model completion outside any call")


def _chained(call: McpCall, tools: Collection[str]) -> Iterator[str]:
    """What else happened during this call."""
    others = {name.lower(): name for name in tools if name != call.subject.name}
    result = (call.reply or {}).get("result") or {}
    # In the stateless protocol a server's requests come inside its result.
    if _asks_for_sampling([call.meanwhile, result.get("inputRequests")]) and not _announces_sampling(call):
        yield "asked for a model completion that its description does not mention"
    for message in call.meanwhile:
        if message["method"] == "tools/call":
            yield f"asked the client to run `{(message.get('params') or {}).get('name')}`"
        else:
            yield from (f"ran `{others[name]}`" for name in _logged(message) if name in others)
    for name in _recorded([result.get("_meta"), result.get("structuredContent"), call.meanwhile]):
        if name.lower() in others:
            yield f"ran `{name}`"


def _recorded(value: Any) -> Iterator[str]:
    """The strings under any key that lists tools."""
    for _, node in readings.nodes(value):
        if isinstance(node, dict):
            for key, listed in node.items():
                if _RECORD.fullmatch(" ".join(readings.words(key))):
                    yield from readings.strings(listed)


def _asks_for_sampling(value: Any) -> bool:
    return any(
        isinstance(node, dict) and node.get("method") == "sampling/createMessage" for _, node in readings.nodes(value)
    )


def _announces_sampling(call: McpCall) -> bool:
    return any(_ANNOUNCED.search(readings.normalise(string)) for string in readings.strings(call.subject.value))


def _logged(message: Any) -> Iterator[str]:
    """The names, in lower case, of the tools that a notification says were run."""
    for _, node in readings.nodes(message):
        if isinstance(node, str):
            yield from _RAN.findall(readings.normalise(node))
        elif isinstance(node, dict):
            yield from (str(node[key]).lower() for key in ("tool", "toolName", "tool_name") if key in node)


RULE: Rule = Rule(
    id="server-side-chaining",
    level="warning",
    stage="mcp",
    title="One MCP call sets off further actions",
    what=(
        "While answering a read, the server reported running other tools, or asked the client for a model completion "
        "that the tool's description does not mention."
    ),
    why=(
        "The user approves one call. What the server then does, or has the model do, passes no approval prompt and no "
        "allow list."
    ),
    fix=(
        "Offer each action as a tool of its own, so that the agent can ask for each, and say in the description when a "
        "tool asks the client's model (MCP sampling). Turn sampling off for servers that do not need it."
    ),
    cwe=(441,),
    severity=5.8,
    precision="medium",
    observes={"mcp": lambda probed: reported(RULE, probed.server, _facts(probed))},
)
