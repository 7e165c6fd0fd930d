import json
import re
import tomllib
from datetime import date

import jsonschema
import pydantic
import pytest
from pydantic_core import SchemaValidator

from agentposture import policy
from agentposture.core.model import Failure
from agentposture.core.policy_types import Ignore, Lock, Policy
from agentposture.policy.schemas import core_schema
from agentposture.repo import open_work_tree
from scripts.generators import schemas
from tests.support.repos import PROJECT, Link, make_repo, write

IGNORE = '[[ignore]]\nrule = "shell-allowed"\npath = "a"\nreason = "why"\n'


def load(folder, files, at=".", config=None):
    return policy.load(open_work_tree(make_repo(folder, files) / at), config)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n\nexclud = []", "3: exclud is not a known key"),
        ('exclude = "a"', "1: exclude should be a list"),
        ('exclude = [\n"a",\n1]', "3: exclude[1] should be a valid string"),
        ('exclude = ["!a"]', "1: exclude[0] starts with `!`"),
        ('[rules]\nremote-code = "loud"', "2: rules.remote-code should be 'error', 'warning', 'note' or 'off'"),
        ('[rules]\n\nshell-alowed = "off"', "3: rules.shell-alowed names no rule; did you mean shell-allowed?"),
        (IGNORE + '[[ignore]]\nrule = "remote-code"\npath = "a"', "5: ignore[1].reason is required"),
        (IGNORE.replace("why", " "), "4: ignore[0].reason must not be empty"),
        (IGNORE.replace("shell-allowed", "zzz"), "2: ignore[0].rule names no rule"),
        (IGNORE + 'expires = "soon"', "5: ignore[0].expires should be a date"),
        ('[mcp.servers.docs]\nowned = "no"', "2: mcp.servers.docs.owned should be a valid boolean"),
        ("[mcp]\ntimeout = 1e9", "2: mcp.timeout should be less than or equal to 300"),
        ("[mcp]\ntimeout = nan", "2: mcp.timeout should be"),
        ("\n[rules", "2: invalid TOML"),
    ],
)
def test_an_error_names_its_line(tmp_path, text, complaint):
    with pytest.raises(Failure, match=re.escape(f".agentposture.toml:{complaint}")):
        policy.load(open_work_tree(write(tmp_path, {".agentposture.toml": text})))


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("day", ["2030-01-31", '"2030-01-31"'])
def test_any_encoding_and_either_form_of_date(tmp_path, codec, day):
    text = f"{IGNORE}expires = {day}\n".replace("\n", "\r\n").encode(codec)
    expected = Policy(ignore=(Ignore("shell-allowed", "a", "why", date(2030, 1, 31)),))
    assert load(tmp_path, {".agentposture.toml": text}) == expected


def test_pyproject_holds_a_policy_unless_there_is_a_file_of_its_own(tmp_path):
    assert load(tmp_path, {"pyproject.toml": '[tool]\nagentposture.agents = ["codex"]'}).agents == ("codex",)
    assert load(tmp_path, {".agentposture.toml": ""}) == Policy()


def test_a_broken_pyproject_matters_only_if_it_holds_the_policy(tmp_path):
    assert load(tmp_path, {"pyproject.toml": 'dev = ["agentposture"'}) == Policy()
    with pytest.raises(Failure, match=r"pyproject.toml:3: nonsense is not a known key"):
        load(tmp_path, {"pyproject.toml": "[project]\n[tool.agentposture]\nnonsense = 1"})


def test_the_nearest_policy_speaks_of_its_own_folder(tmp_path):
    files = {".agentposture.toml": 'exclude = ["top"]', "a/.agentposture.toml": 'exclude = ["/x"]', "a/b/c": ""}
    assert load(tmp_path, files, at="a/b").exclude == ("a/x",)


def test_an_excluded_folder_is_scanned_when_asked_for_by_name(tmp_path):
    files = {".agentposture.toml": 'exclude = ["examples/", "*.bak"]', "examples/one/file": ""}
    assert load(tmp_path, files, at="examples/one").exclude == ("*.bak",)


def test_an_organisations_policy_replaces_the_repositorys(tmp_path):
    write(tmp_path, {"org/policy.toml": '[loop]\nscenarios = ["more.toml"]'})
    loaded = load(tmp_path / "repo", {".agentposture.toml": 'exclude = ["*"]'}, config=tmp_path / "org/policy.toml")
    assert (loaded.exclude, loaded.loop.scenarios) == ((), (str(tmp_path / "org/more.toml"),))


def test_a_missing_config_is_an_error(tmp_path):
    with pytest.raises(Failure, match=r"cannot read .*absent.toml"):
        load(tmp_path, {}, config=tmp_path / "absent.toml")


@pytest.mark.parametrize("content", [Link("../outside.toml"), '[loop]\nscenarios = ["/outside.toml"]'])
def test_a_repositorys_policy_reads_nothing_outside_it(tmp_path, content):
    with pytest.raises(Failure, match="in the repository"):
        load(write(tmp_path, {"outside.toml": ""}) / "repo", {".agentposture.toml": content})


def test_the_published_schema_is_the_generated_one():
    published = json.loads((PROJECT / "docs/policy.schema.json").read_text())
    assert published == schemas.of_policy(), "run: python -m scripts.generate"
    assert not jsonschema.Draft202012Validator(published).is_valid({"rules": {"no-such-rule": "off"}})


def examples():
    template = (PROJECT / "agentposture/cli/templates/policy.toml").read_text()
    yield "\n".join(re.findall(r"(?m)^# (\[.*|\w+ = .*)$", template))
    yield from re.findall(r"(?s)```toml\n(.*?)```", (PROJECT / "docs/policy.md").read_text())


@pytest.mark.parametrize("text", list(examples()))
def test_every_example_is_valid(tmp_path, text):
    if extended := tomllib.loads(text).get("extends"):
        write(tmp_path / "repository", {extended: "[rules]"})
    assert load(tmp_path / "repository", {".agentposture.toml": text}) != Policy()
    jsonschema.validate(json.loads(json.dumps(tomllib.loads(text), default=str)), schemas.of_policy())


def spoiled(value):
    """The value with each of its parts in turn left out or made wrong, and with an unknown key in each table."""
    yield from (None, True, 0, 999, " ", "text", [], {})
    if isinstance(value, dict):
        yield value | {"unknown": 1}
        for key, member in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: each} for each in spoiled(member))
    elif isinstance(value, list):
        yield from ([each] for each in spoiled(value[0]))


REACH = {"path": "a", "declaration": "b", "agent": "c", "trust": "trusted"}
TOOL = dict.fromkeys(["server", "name", "digest", "definition"], "a")


@pytest.mark.parametrize(
    ("kind", "data"),
    [(Policy, tomllib.loads(list(examples())[1])), (Lock, {"version": 1, "reach": [REACH], "tools": [TOOL]})],
)
def test_our_core_schema_validates_as_pydantics_own_does(kind, data):
    def outcome(validator, value):
        try:
            return validator.validate_json(json.dumps(value, default=str), strict=True)
        except pydantic.ValidationError as error:
            return [(each["loc"], each["type"]) for each in error.errors()]

    ours, theirs = SchemaValidator(core_schema(kind)), pydantic.TypeAdapter(kind)
    assert isinstance(outcome(ours, data), kind)
    for value in (data, *spoiled(data)):
        assert outcome(ours, value) == outcome(theirs, value)
