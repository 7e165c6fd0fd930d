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
        call.flow.note_any_variable_read(call.at)
    data = [value for value in values if _is_data(value)]
    if any(value.functions or value.names for value in call.values):
        data += call.call_back(either(map(element, data)))
    return derived(*data)


def _is_data(value: Value) -> bool:
    """As opposed to a function, or to a bare name in a library."""
    if value.functions:
        return False
    return bool(value.labels or value.fields or not value.names)


def measure(call: Call) -> Value:
    """The result tells about the data, as a length does, and holds none of it."""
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
    return value.with_labels(tuple(label for label in value.labels if not label.source.is_env_file))


def first(call: Call) -> Value:
    return call.argument(0)


def itself(call: Call) -> Value:
    return call.subject


def as_text(call: Call) -> Value:
    value = call.argument(0)
    if value.fields is not None or value.names:
        return compute(call)
    return value


def gives(text: str) -> Action:
    return lambda call: constant(text)


def changed_text(change: Callable[[str], str]) -> Action:
    def action(call: Call) -> Value:
        value = call.subject
        if not value.is_constant:  # the change would spoil the names of its variables
            return value.with_texts(value.texts)
        return value.with_texts(map(change, value.texts))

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
    knows_text = len(value.texts) == 1 and value.is_constant
    knows_separator = not call.arguments or separator.is_constant
    if not knows_text or not knows_separator:
        return piece(compute(call))
    if not call.arguments:
        parts = value.text.split()
    elif separator.text:
        parts = value.text.split(separator.text)
    else:
        parts = list(value.text)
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
    if value.is_constant:
        return value.with_texts(text[::-1] for text in value.texts)
    return derived(value)


def filled(template: Value, hole: str, values: Sequence[Value], named: Mapping[str, Value]) -> Value:
    """A template whose holes match a pattern with one group: the name or number of the value, if it has one."""
    if len(template.texts) != 1 or not template.origins:
        return derived(template, *values, *named.values())
    by_name = {str(index): value for index, value in enumerate(values)}
    by_name.update(named)
    following = iter(values)
    parts = []
    for index, text in enumerate(re.split(hole, template.text)[:200]):
        if index % 2 == 0:  # the template's own text and the holes' names take turns
            parts.append(template.with_texts([text]))
        else:
            parts.append(by_name.get(text) or next(following, SOMETHING))
    return joined(parts)


def format_text(call: Call) -> Value:
    hole = r"(?<!\$)\{(\w*+)[^{}]*+\}"  # {}, {0} or {name:>8}, but not ${NAME}
    return filled(call.subject, hole, call.arguments, call.keywords)


def then(call: Call) -> Value:
    return either(call.call_back(call.subject))


def listen(call: Call) -> Value:
    event = call.argument(0).text
    call.call_back(SOMETHING if event == "error" else call.subject)
    return call.subject


def promise(call: Call) -> Value:
    resolve = Value(names=(PROMISE,), fields={})
    reject = Value(names=(PROMISE,), fields={})
    call.call_back(resolve, reject)
    return element(resolve)


def later(call: Call) -> Value:
    """It calls a function with the arguments that follow it, as a thread or a timer does."""
    callee = call.option("target", "function")
    arguments = call.option("args").items
    for index, value in enumerate(call.arguments):
        if value.functions or value.names:
            callee, arguments = value, list(call.arguments[index + 1 :])
            break
    if callee.functions or callee.names:
        return call.invoke(callee, *arguments)
    return SOMETHING
