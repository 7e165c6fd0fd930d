"""Calls that only compute, with texts and functions."""

import re
from collections.abc import Callable, Mapping, Sequence

from agentposture.code.actions.calls import ENVIRONMENT, PROMISE, Action, Call
from agentposture.code.values import (
    SOMETHING,
    Value,
    constant,
    derived,
    either,
    element,
    joined,
    labels_in,
    listed,
    without,
)


def compute(call: Call) -> Value:
    """The result may hold whatever went in."""
    values = [call.subject, *call.values]
    if any(ENVIRONMENT in value.names for value in values):
        call.flow.power("read", "$*", call.at)
    plain = (value for value in values if not value.functions)
    data = [value for value in plain if value.labels or value.fields or not value.names]
    if any(value.functions or value.names for value in call.values):
        data += call.call_back(either(map(element, data)))
    return derived(*data)


def measure(call: Call) -> Value:
    call.call_back(element(call.subject))
    return call.walker.compared((call.subject, *call.values))


def pick(call: Call) -> Value:
    """It takes a part, so what held many secrets now holds one that we cannot name."""
    value = compute(call)
    return Value(labels=without(value.labels, "bundle"), encoded=value.encoded)


def piece(value: Value) -> Value:
    """One line of a `.env` file is not the file. One entry of the environment may be any secret."""
    if not value.labels:
        return value
    kept = (label for label in value.labels if label.source.kind != "bundle" or not label.source.place)
    return value.with_labels(tuple(kept))


def first(call: Call) -> Value:
    return call.argument(0)


def itself(call: Call) -> Value:
    return call.subject


def as_text(call: Call) -> Value:
    value = call.argument(0)
    return compute(call) if value.fields is not None or value.names else value


def gives(text: str) -> Action:
    return lambda call: constant(text)


def changed_text(change: Callable[[str], str]) -> Action:
    def action(call: Call) -> Value:
        value = call.subject
        return value.with_texts(map(change, value.texts)) if value.is_constant else value.with_texts(value.texts)

    return action


def replace(call: Call) -> Value:
    old, new = call.argument(0), call.argument(1)
    is_short_text = len(new.texts) == 1 and len(new.text) < 200 and not new.functions
    if old.is_constant and old.text and is_short_text:
        result = call.subject.with_texts(text.replace(old.text, new.text) for text in call.subject.texts)
        return result.with_labels(labels_in(call.subject, new))
    return compute(call)


def split(call: Call) -> Value:
    value, separator = call.subject, call.argument(0)
    if len(value.texts) != 1 or not value.is_constant or (call.arguments and not separator.is_constant):
        return piece(compute(call))
    if not call.arguments:
        parts = value.text.split()
    else:
        parts = value.text.split(separator.text) if separator.text else list(value.text)
    return listed(value.with_texts([part]) for part in parts[:400])


def join(call: Call) -> Value:
    """`separator.join(parts)` in Python, and `parts.join(separator)` in JavaScript."""
    separator, parts = call.subject, call.argument(0)
    if call.walker.library.language == "javascript":
        separator, parts = call.argument(0), call.subject
    return joined(parts.items, separator.text) if parts.items else derived(parts)


def reverse(value: Value) -> Value:
    if value.items:
        return listed(reversed(value.items))
    return value.with_texts(text[::-1] for text in value.texts) if value.is_constant else derived(value)


def filled(template: Value, hole: str, values: Sequence[Value], named: Mapping[str, Value]) -> Value:
    """A template whose holes match a pattern with one group: the name or number of the value, if it has one."""
    if len(template.texts) != 1 or not template.origins:
        return derived(template, *values, *named.values())
    by_name = {**{str(index): value for index, value in enumerate(values)}, **named}
    following = iter(values)
    parts = []
    for index, text in enumerate(re.split(hole, template.text)[:200]):
        if index % 2 == 0:
            parts.append(template.with_texts([text]))
        else:
            parts.append(by_name.get(text) or next(following, SOMETHING))
    return joined(parts)


def format_text(call: Call) -> Value:
    return filled(call.subject, r"(?<!\$)\{(\w*+)[^{}]*+\}", call.arguments, call.keywords)


def then(call: Call) -> Value:
    return either(call.call_back(call.subject))


def listen(call: Call) -> Value:
    call.call_back(call.subject if call.argument(0).text != "error" else SOMETHING)
    return call.subject


def promise(call: Call) -> Value:
    resolve = Value(names=(PROMISE,), fields={})
    call.call_back(resolve, Value(names=(PROMISE,), fields={}))
    return element(resolve)


def later(call: Call) -> Value:
    """It calls a function with the arguments that follow it, as a thread or a timer does."""
    callee = call.option("target", "function")
    arguments = call.option("args").items
    for index, value in enumerate(call.arguments):
        if value.functions or value.names:
            callee, arguments = value, list(call.arguments[index + 1 :])
            break
    return call.invoke(callee, *arguments) if callee.functions or callee.names else SOMETHING
