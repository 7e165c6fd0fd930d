"""Calls on the environment."""

from agentposture.code.actions.calls import ENVIRONMENT, Call
from agentposture.code.actions.containers import get, set_key
from agentposture.code.flow import Flow
from agentposture.code.values import NOTHING, Value, constant
from agentposture.shell.calls import Word


def assign(call: Call) -> Value:
    """`Object.assign(target, ...)`."""
    target = call.argument(0)
    if ENVIRONMENT in target.names:
        return update_environment(call)
    for other in call.arguments[1:]:
        call.walker.spread(target, other)
    return target


def variable(flow: Flow, name: str, at: Word) -> Value:
    if name in ("HOME", "USERPROFILE"):
        return constant("~")
    return Value((f"${{{name}}}",), flow.variable(name, at))


def get_variable(call: Call) -> Value:
    environment = Value(names=(ENVIRONMENT,))
    return get(call._replace(receiver=environment, arguments=call.arguments or (call.option("key"),)))


def set_variable(call: Call) -> Value:
    return set_key(call._replace(receiver=Value(names=(ENVIRONMENT,))))


def update_environment(call: Call) -> Value:
    call.flow.power("write", "", call.at)
    return NOTHING
