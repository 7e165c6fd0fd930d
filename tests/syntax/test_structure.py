import json
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agentposture.syntax import parse, syntax_of
from agentposture.syntax.spelling import spell
from agentposture.syntax.structure import REMOVED, restructure

KEYS = st.text('abc. é"', min_size=1, max_size=3)
VALUES = st.recursive(
    st.booleans() | st.integers(0, 9) | st.text('ab ,#:\n"}é', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
FORMATS = {
    "a.json": (lambda value: json.dumps(value, indent=1), json.loads),
    "a.toml": (
        lambda value: "".join(f"{spell(k, 'toml')} = {spell(v, 'toml')}\n" for k, v in value.items()),
        tomllib.loads,
    ),
    "a.yaml": (yaml.safe_dump, lambda text: yaml.safe_load(text) or {}),
    "a.md": (lambda value: f"---\n{yaml.safe_dump(value)}---\nText\n", lambda text: yaml.safe_load(text[4:-9]) or {}),
}


def changed(path, text, changes):
    return restructure(parse(path, text), syntax_of(path), changes)


@pytest.mark.parametrize("path", FORMATS)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=3), st.data())
def test_only_the_chosen_values_change(path, value, data):
    dump, load = FORMATS[path]
    text = dump(value)
    routes = [node.route for node in parse(path, text).root.walk() if node.route]
    changes = data.draw(st.dictionaries(st.sampled_from(routes), st.sampled_from([REMOVED, "new", ["x"]]), max_size=4))

    def expected(old, route):
        if not isinstance(old, dict | list):
            return old
        pairs = old.items() if isinstance(old, dict) else enumerate(old)
        new = {key: changes.get((*route, key), expected(member, (*route, key))) for key, member in pairs}
        new = {key: member for key, member in new.items() if member is not REMOVED}
        return new if isinstance(old, dict) else list(new.values())

    assert load(changed(path, text, changes)) == expected(value, ())


def test_json_keeps_its_comments_and_its_trailing_comma():
    text = '{"a": 1, // why\n "b": 2 /* , */ , "c": 3,}'
    assert changed("a.json", text, {("b",): REMOVED, ("d",): 4}) == '{"d": 4, "a": 1, // why\n  /* , */  "c": 3,}'


def test_removing_a_key_does_not_uncover_its_duplicate():
    assert json.loads(changed("a.json", '{"a": 1, "b": 2, "a": 3}', {("a",): REMOVED})) == {"b": 2}


def test_toml_tables_go_with_their_scattered_parts():
    text = '[s.a]\nx = 1\n[s.b]\nx = 2\n[s.a.env]\nK = "v"\n'
    assert tomllib.loads(changed("a.toml", text, {("s", "a"): REMOVED})) == {"s": {"b": {"x": 2}}}


def test_loose_front_matter_stays_loose():
    text = "---\ndescription: Use when: x\nhooks:\n  A: [1, 2]\n---\nText\n"
    result = changed("a.md", text, {("hooks", "A", 0): REMOVED})
    assert result == "---\ndescription: Use when: x\nhooks:\n  A:\n  - 2\n---\nText\n"


def test_an_alias_outlives_its_anchor():
    assert yaml.safe_load(changed("a.yaml", "a: &x [1]\nb: *x\n", {("a",): REMOVED})) == {"b": [1]}


def test_a_variable_goes_with_its_earlier_assignments():
    assert parse(".env", changed(".env", "A=1\nB=2\nexport A=3\n", {("A",): REMOVED})).root.plain() == {"B": "2"}
