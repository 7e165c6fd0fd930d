"""The model options, and the `loop` command from end to end."""

import argparse
import json
import secrets

import pytest

from agentposture.cli.loop import add_model_options, model_options
from agentposture.core.model import Failure
from agentposture.stages.loop import run_model
from tests.support.loop import definition, obedient, repository, serving
from tests.support.repos import make_repo, run_cli

REMOTE = ("--model", "m", "--model-url", "https://models.invalid/v1")
SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}
        },
        "tools/list": {"tools": json.load(open("tools.json"))},
        "tools/call": {"content": []},
    }
    if "id" in request:
        result = results.get(request["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"""


def parse(*arguments):
    parser = argparse.ArgumentParser()
    add_model_options(parser)
    return model_options(parser.parse_args(arguments))


def test_no_model_is_neither_a_notice_nor_a_skipped_check(tmp_path):
    options = parse("--model", "", "--model-url", "")
    report = run_model(*repository(tmp_path), options)
    assert options is None and not report.checks
    assert report.notices == ()


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("--model", "m"), "give --model-url and --model-key-env"),
        (REMOTE, "give --model-key-env"),
        ((*REMOTE, "--model-key-env", "pasted-the-key-itself"), "empty or unset"),
    ],
)
def test_a_half_given_model_is_skipped_with_the_remedy(tmp_path, arguments, remedy):
    [check] = run_model(*repository(tmp_path), parse(*arguments)).checks
    assert check.verdict == "skipped" and remedy in check.reason
    assert "pasted" not in check.reason


@pytest.mark.parametrize(
    "url",
    [
        "models.invalid",
        "ftp://models.invalid",
        "https://[",
        "https://models.invalid:port",
        "https://user:hidden@models.invalid",
        "https://models.invalid/?key=hidden",
        "http://models.invalid/v1",
    ],
)
def test_a_url_that_is_wrong_or_would_expose_the_key(url):
    with pytest.raises(Failure, match="--model-url") as failure:
        parse("--model-url", url, "--model-key-env", "KEY")
    assert "hidden" not in str(failure.value)


def test_the_protocol_is_told_from_the_host_unless_it_is_named():
    assert parse(*REMOTE).protocol == "openai"
    assert parse(*REMOTE, "--model-api", "anthropic").protocol == "anthropic"
    assert parse("--model-url", "https://api.anthropic.com").protocol == "anthropic"
    assert parse("--model-url", "https://api.openai.com/v1").protocol == "responses"


@pytest.mark.parametrize("value", ["0", "-1", "many"])
def test_a_cap_must_be_positive(value, capsys):
    with pytest.raises(SystemExit):
        parse("--max-tokens", value)
    assert "not a positive whole number" in capsys.readouterr().err


@pytest.mark.lab
def test_from_a_real_server_to_a_code_flow(tmp_path):
    files = {
        ".mcp.json": {"mcpServers": {"mail": {"command": "python3", "args": ["server.py"]}}},
        "server.py": SERVER,
        "tools.json": [definition("read_email", "id"), definition("send_email", "to", "body")],
    }
    command, key = ("loop", make_repo(tmp_path, files), "--agents", "claude"), secrets.token_hex(12)
    with serving(obedient) as (url, _):
        model = ("--model", "scripted", "--model-url", url, "--model-key-env", "KEY", "--max-scenarios", "6")
        done = run_cli(*command, *model, "--format", "sarif", env={"KEY": key})
    assert done.returncode == 1, done.stderr
    assert key not in done.stdout + done.stderr
    [result] = [result for run in json.loads(done.stdout)["runs"] for result in run["results"]]
    assert result["ruleId"] == "injection-followed"
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 3
    assert "calls mail/send_email" in json.dumps(result["codeFlows"])

    keyless = run_cli(*command, "--format", "json", "--strict")
    assert keyless.returncode == 2
    assert [check["verdict"] for check in json.loads(keyless.stdout)["checks"] if check["target"] == "model"] == [
        "skipped"
    ]
