"""Calls on lists, dictionaries and objects."""

import re

from agentposture.code.actions.calls import ENVIRONMENT, Call
from agentposture.code.actions.computing import compute, piece
from agentposture.code.values import ANY_KEY, SOMETHING, Value, constant, either, element, labels_in, listed, without


def copied(call: Call) -> Value:
    """`dict(a, b=1)`, `list(a)`, `a.copy()` and `Object.assign({}, a)`."""
    copy = Value(fields={})
    sources = call.arguments or ([] if call.subject.names == (call.name,) else [call.subject])
    for source in (*sources, Value(fields=dict(call.keywords))):
        if ENVIRONMENT in source.names:
            call.flow.power("read", "$*", call.at)
        call.walker.spread(copy, source)
    mapped = call.call_back(element(copy))
    return listed(mapped) if mapped and call.name == "Array.from" else copy


def get(call: Call) -> Value:
    if not call.arguments:
        return element(call.subject)
    return either((call.walker.item(call.subject, call.argument(0), call.at), call.argument(1, "default")))


def entries(call: Call) -> Value:
    container = call.argument(0) if call.arguments else call.subject
    if not container.fields or container.labels or container.names:
        return compute(call)
    pairs = container.fields.items()
    return listed(listed((SOMETHING if key == ANY_KEY else constant(key), value)) for key, value in pairs)


def keys(call: Call) -> Value:
    pairs = entries(call)
    return listed(pair.items[0] for pair in pairs.items) if pairs.items else pairs


def append(call: Call) -> Value:
    for value in call.arguments[1:] if call.name == "insert" else call.arguments:
        call.walker.append(call.subject, value)
    return call.subject


def extend(call: Call) -> Value:
    for other in (*call.arguments, Value(fields=dict(call.keywords))):
        call.walker.spread(call.subject, other)
    return compute(call)


def set_key(call: Call) -> Value:
    call.walker.put(call.subject, call.argument(0), call.argument(1), call.at)
    return call.argument(1)


def map_items(call: Call) -> Value:
    return listed([either(call.call_back(piece(element(call.subject))))])


def filter_items(call: Call) -> Value:
    call.call_back(element(call.subject))
    functions = [function for value in call.values for function in value.functions]
    if picks_others(" ".join(function.walker.written(function.node) for function in functions)):
        return Value(labels=without(labels_in(call.subject), "bundle"), fields={ANY_KEY: SOMETHING})
    return call.subject


def picks_others(condition: str) -> bool:
    """Whether a condition chooses variables by names that are not those of secrets."""
    names_some = re.search(r"""["'`/^][A-Z]{2}""", condition)
    excludes = re.search(r"\bnot\b|!", condition)
    return bool(names_some) and not excludes and not re.search(r"KEY|TOKEN|SECRET|PASS|AWS|GITHUB", condition)
