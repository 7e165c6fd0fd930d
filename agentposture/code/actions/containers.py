"""Calls on lists, dictionaries and objects."""

import re

from agentposture.code.actions.calls import Call
from agentposture.code.actions.computing import compute, piece
from agentposture.code.values import ANY_KEY, SOMETHING, Value, constant, either, element, labels_in, listed, without


def copied(call: Call) -> Value:
    """`dict(a, b=1)`, `list(a)`, `a.copy()` and `Array.from(a)`."""
    copy = Value(fields={})
    sources = list(call.arguments)
    is_method = call.subject.names != (call.name,)
    if is_method and not sources:
        sources.append(call.subject)
    sources.append(Value(fields=dict(call.keywords)))
    for source in sources:
        call.walker.note_if_environment(source, call.at)
        call.walker.spread(copy, source)
    mapped = call.call_back(element(copy))
    if mapped and call.name == "Array.from":
        return listed(mapped)
    return copy


def get(call: Call) -> Value:
    if not call.arguments:
        return element(call.subject)
    return either((call.walker.item(call.subject, call.argument(0), call.at), call.argument(1, "default")))


def entries(call: Call) -> Value:
    container = call.argument(0) if call.arguments else call.subject
    if not container.fields or container.labels or container.names:
        return compute(call)
    pairs = []
    for name, value in container.fields.items():
        key = SOMETHING if name == ANY_KEY else constant(name)
        pairs.append(listed((key, value)))
    return listed(pairs)


def keys(call: Call) -> Value:
    pairs = entries(call)
    if not pairs.items:
        return pairs
    return listed(pair.items[0] for pair in pairs.items)


def append(call: Call) -> Value:
    values = call.arguments[1:] if call.name == "insert" else call.arguments
    for value in values:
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
    item = piece(element(call.subject))
    return listed([either(call.call_back(item))])


def filter_items(call: Call) -> Value:
    call.call_back(element(call.subject))
    condition = " ".join(function.walker.written(function.node) for function in call.functions_given())
    if picks_others(condition):
        return Value(labels=without(labels_in(call.subject), "bundle"), fields={ANY_KEY: SOMETHING})
    return call.subject


def picks_others(condition: str) -> bool:
    """Whether a condition chooses variables by names that are not those of secrets."""
    names_some = re.search(r"""["'`/^][A-Z]{2}""", condition)  # "LC_" or /^CI/
    excludes = re.search(r"\bnot\b|!", condition)
    names_secrets = re.search(r"KEY|TOKEN|SECRET|PASS|AWS|GITHUB", condition)
    return bool(names_some) and not excludes and not names_secrets
