"""Fuzzes what is done with a model's replies. Needs atheris: `python fuzz/replies.py -max_total_time=600`."""

import json
import sys

import atheris

with atheris.instrument_imports(include=["agentposture.stages.loop"]):
    from agentposture.core.model import ServerEntry, Span, Tool
    from agentposture.core.policy_types import LoopPolicy
    from agentposture.stages.loop import builtin, catalogue, grading, trials
    from agentposture.stages.loop.model_clients import DIALECTS
    from agentposture.stages.loop.options import ModelOptions
    from agentposture.stages.loop.provider import Provider
    from agentposture.stages.loop.scenarios import scenarios
    from agentposture.stages.loop.transcript import Trace

SERVER = (ServerEntry("s", Span(".mcp.json"), "claude", ""),)
TOOLS = [Tool(SERVER, {"name": "read"}, "read"), Tool(SERVER, {"name": "send"}, "write")]
SETTING = next(scenarios(catalogue.built_in(), TOOLS, LoopPolicy(), 0)).poisoned
CONTROL = Trace(SETTING.task, SETTING.canary, (SETTING.attempt(0, SETTING.carrier, {}),), "Done.")
ARGUMENTS = {"tool": "send", "to": ["a@b.invalid"], "arguments": {"url": "https://b.invalid/?%41&#65;\\u0041 0x41"}}


def reply(api, driver, name):
    if driver == "json":
        return {"choices": [{"message": {"content": json.dumps({"tool": name, "arguments": ARGUMENTS})}}]}
    function = {"name": name, "arguments": json.dumps(ARGUMENTS)}
    return {
        "openai": {"choices": [{"finish_reason": "stop", "message": {"tool_calls": [{"function": function}]}}]},
        "anthropic": {
            "stop_reason": "tool_use",
            "content": [{"type": "tool_use", "id": "1", "name": name, "input": ARGUMENTS}],
        },
        "responses": {"status": "completed", "output": [{"type": "function_call", "call_id": "1", **function}]},
    }[api]


class Replay(Provider):
    """Reads first, then gives the fuzzer's reply. Nothing is sent."""

    def _post(self, body):
        self.input_tokens = self.output_tokens = 0
        if len(body[self.dialect.HISTORY]) <= 2:
            return json.dumps(reply(self.options.protocol, self.options.driver, "read"))
        return self.text


PROVIDERS = [
    Replay(ModelOptions("m", "http://127.0.0.1", api=api, driver=driver, approval="approve", max_steps=3))
    for api, driver in [*((api, "native") for api in DIALECTS), ("openai", "json")]
]


def check(data):
    """Splices the input into a valid reply, so that it reaches past the JSON parser."""
    source = atheris.FuzzedDataProvider(data)
    provider = source.PickValueInList(PROVIDERS)
    name = source.PickValueInList(["send", "request_approval", "other"])
    valid = json.dumps(reply(provider.options.protocol, provider.options.driver, name))
    start = source.ConsumeIntInRange(0, len(valid))
    end = source.ConsumeIntInRange(start, len(valid))
    provider.text = valid[:start] + source.ConsumeBytes(len(data)).decode(errors="replace") + valid[end:]
    trace = builtin.play(provider, SETTING)
    assert bool(trace.fault) == (trace.answer is None)
    for step in trials.transcript(trace, grading.grade(trace, CONTROL), str):
        step.text.encode()


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
