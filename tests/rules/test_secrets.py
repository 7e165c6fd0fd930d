import json
import string

import pytest

from agentposture.repo import open_work_tree
from agentposture.surfaces import discover
from agentposture.text import credentials, declared_secrets
from tests.support.repos import run_cli, write
from tests.support.rules import SETTINGS, hook, levels, made_up, scan, server

TOKEN = made_up("ghp_")
OPAQUE = made_up(size=32, alphabet="0123456789abcdef")
SHAPED = [
    TOKEN,
    made_up("sk-ant-api03-", 90),
    made_up("sk-proj-", 60),
    made_up("github_pat_", 70),
    made_up("AKIA", 16, string.ascii_uppercase),
    made_up("AIza", 35),
    made_up("xoxb-1", 40),
    made_up("hf_", 34),
    "-----BEGIN RSA " + "PRIVATE KEY-----\n" + made_up(size=64) + "\n" + made_up(size=63),
]


@pytest.mark.parametrize("secret", SHAPED, ids=lambda secret: secret[:6])
def test_an_issuers_format_is_enough_anywhere(secret):
    [finding] = scan({"AGENTS.md": f"# Notes\n\nUse {secret}\n"})
    assert (finding.rule, finding.level, finding.span.line, finding.span.column) == ("literal-secret", "error", 3, 5)
    assert credentials.redact(f"a {secret}.") == "a [redacted]."


PLACES = {
    "variable": server("docs", env={"DOCS_API_KEY": OPAQUE}),
    "camel case": server("docs", env={"clientSecret": OPAQUE}),
    "default": server("docs", env={"TOKEN": f"${{TOKEN:-{OPAQUE}}}"}),
    "header": server(url="https://docs.invalid", headers={"Authorization": f"Bearer {OPAQUE}"}),
    "query": server(url=f"https://docs.invalid/mcp?a=1&api_key={OPAQUE}&b=2"),
    "password": server("docs", f"postgres://app:{OPAQUE}@db.invalid/app"),
    "password with an at sign": server("docs", f"postgres://app:p@{OPAQUE}@db.invalid/app"),
    "password of an email address": server("docs", f"smtp://me@mail.invalid:{OPAQUE}@smtp.invalid"),
    "password for IPv6": server("docs", f"postgres://app:{OPAQUE}@[2001:db8::1]:5432/app"),
    "password for a name like loopback": server("docs", f"postgres://app:{OPAQUE}@127.db.invalid/app"),
    "option": server("docs", "--api-key", OPAQUE),
    "joined option": server("docs", f"--token={OPAQUE}"),
    "marketplace": {
        SETTINGS: {
            "extraKnownMarketplaces": {"a": {"source": {"source": "git", "url": f"https://a:{OPAQUE}@git.invalid/a"}}}
        }
    },
    "container": server("docker", "run", "-e", f"DOCS_TOKEN={OPAQUE}", "docs:1.0.0"),
    "bridge": server("bridge", "--header", f"X-Api-Key: {OPAQUE}"),
    "disabled": server("docs", env={"TOKEN": OPAQUE}, disabled=True, path=".roo/mcp.json"),
    "hook": hook(f"curl -H 'Authorization: Bearer {OPAQUE}' https://log.invalid"),
    "script": hook("./a.sh") | {"a.sh": f'#!/bin/sh\nexport LOG_TOKEN="{OPAQUE}"\n'},
    "allow rule": {SETTINGS: {"permissions": {"allow": [f"Bash(API_KEY={OPAQUE} make test)"]}}},
    "settings": {SETTINGS: {"env": {"ANTHROPIC_AUTH_TOKEN": OPAQUE}}},
    "toml": {".codex/config.toml": f'[mcp_servers.a]\ncommand = "a"\nenv = {{ API_KEY = "{OPAQUE}" }}\n'},
    "padded, in a list": {".aider.conf.yml": f"api-key:\n  - gemini={OPAQUE}==\n"},
    "yaml": {".aider.conf.yml": f"openai-api-key: {OPAQUE}\n"},
}


@pytest.mark.parametrize("files", PLACES.values(), ids=PLACES)
def test_context_marks_a_secret_and_no_finding_repeats_it(files, tmp_path):
    [finding] = scan(files, "literal-secret")
    span = finding.span
    assert OPAQUE in write(tmp_path, files).joinpath(span.path).read_text()[span.start : span.end]
    assert OPAQUE not in repr(finding)
    known = declared_secrets.to_hide(discover(open_work_tree(tmp_path)))
    assert any(OPAQUE in value for value in known)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("a://u:one@two#3@db.invalid:5432/x", "a://u:[redacted]@db.invalid:5432/x"),
        ("a://u:one@db.invalid?to=me@mail.invalid", "a://u:[redacted]@db.invalid?to=me@mail.invalid"),
        ("ssh://git@git.invalid:team/api@v1", "ssh://git@git.invalid:team/api@v1"),
    ],
)
def test_the_whole_password_of_a_url_is_hidden_and_no_more(url, shown):
    assert credentials.redact(url) == shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("API_KEY", v) for v in ("${API_KEY}", "$API_KEY", "${env:KEY_2024_PRODUCTION}", "{env:K}", "%API_KEY_2%")),
        *(("API_KEY", v) for v in ("", "your-api-key-here", "<insert key 1234567890>", "ghp_" + "x" * 36, "sk-...")),
        *(("API_KEY", v) for v in ("op://vault/item2/credential", "OTHER_API_KEY_2024", "some-plain-words-2024")),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/service-account-8f3a9c2b.json"),
        ("AWS_ACCESS_KEY_ID", "AKIA" + "IOSFODNN7EXAMPLE"),
        *(("DATABASE_URL", f"postgres://app:s3cr3tpw9@{host}/app") for host in ("localhost", "127.0.0.1:1", "[::1]:1")),
        ("DB_PASSWORD", "postgres"),
        ("MAX_TOKENS", "100000"),
        ("TOKEN_URL", f"https://id.invalid/{OPAQUE}"),
        *((name, OPAQUE) for name in ("PROJECT_ID", "PUBLIC_API_KEY", "CACHE_KEY", "COMPAT")),
    ],
)
def test_references_placeholders_and_other_values_pass(name, value):
    assert scan(server("docs", env={name: value})) == []


@pytest.mark.parametrize("word", ["task", "risk", "disk", "ask"])
def test_a_prefix_inside_a_word_is_no_key(word):
    text = f"{word}-brief {word}-{made_up(size=40)} {word}-ant-hill-and-other-long-names-1"
    assert scan({"AGENTS.md": text}) == []
    assert credentials.redact(text) == text


def test_one_key_in_nine_files_is_one_finding():
    paths = [".mcp.json", ".cursor/mcp.json", ".gemini/settings.json", ".roo/mcp.json", ".kiro/settings/mcp.json"]
    paths += [".amazonq/mcp.json", ".trae/mcp.json", ".factory/mcp.json", ".qwen/settings.json"]
    files = {path: server("docs", path=path, env={"TOKEN": TOKEN})[path] for path in paths}
    [finding] = scan(files)
    assert sorted(place.span.path for place in finding.places) == sorted(paths)


def test_another_key_is_another_finding():
    first, second = scan(server("docs", env={"A_TOKEN": TOKEN, "B_TOKEN": OPAQUE}))
    assert first.places[0].identity != second.places[0].identity


@pytest.mark.parametrize(("path", "reference"), [(".mcp.json", "${A_KEY}"), (".cursor/mcp.json", "${env:A_KEY}")])
def test_the_advice_is_in_the_agents_own_syntax(path, reference):
    [finding] = scan(server("docs", path=path, env={"A_KEY": TOKEN}))
    assert f"`{reference}`" in finding.message


@pytest.mark.parametrize(("folder", "level"), [("templates/app", "warning"), ("tests/fixtures/app", "note")])
def test_a_key_outside_live_config_ranks_lower(folder, level):
    assert levels(server("docs", path=f"{folder}/.mcp.json", env={"TOKEN": TOKEN})) == [level]


def test_escapes_hide_a_key_neither_from_the_rule_nor_from_redaction(tmp_path):
    source = json.dumps(server("docs", env={"A": TOKEN})[".mcp.json"]).replace("ghp_", "\\u0067hp_")
    assert levels({".mcp.json": source}) == ["error"]
    known = declared_secrets.to_hide(discover(open_work_tree(write(tmp_path, {".mcp.json": source}))))
    assert TOKEN[4:] not in credentials.redact(source, known)


@pytest.mark.parametrize(
    "source",
    [
        '{"mcpServers": {"a": {"command": "a", "env": {"TOKEN": "VALUE", "TOKEN": "${T}"}}}}',
        '{"mcpServers": oops {"a": {"env": {"TOKEN": "VALUE"',
        '{"mcpServers": oops {"a": {"args": ["--token", "VALUE"',
        '{"mcpServers": {}} // token = VALUE',
    ],
)
def test_redaction_covers_what_no_declaration_holds(source, tmp_path):
    write(tmp_path, {".mcp.json": source.replace("VALUE", OPAQUE)})
    assert OPAQUE in declared_secrets.to_hide(discover(open_work_tree(tmp_path)))


def test_a_long_name_is_never_cut_inside_a_secret():
    for padding in range(40, 80, 4):
        rule = f"Bash(curl {'a' * padding} --token={OPAQUE} *)"
        for finding in scan({SETTINGS: {"permissions": {"allow": [rule]}}}):
            assert OPAQUE[:6] not in credentials.redact(repr(finding), [OPAQUE])


def test_a_plain_key_is_a_credential_unless_it_names_something():
    key = made_up(size=32)
    for files in (
        server("docs", "--key", key),
        server("docs", env={"BRAVE_KEY": key}),
        server(url=f"https://docs.invalid/mcp?key={key}"),
    ):
        assert [finding.rule for finding in scan(files)] == ["literal-secret"]
    assert scan(server("docs", "--cache-key", key, env={"PROJECT_KEY": key, "DB_PASSWORD": "mysql123"})) == []


def test_a_key_with_no_name_is_hidden_from_every_quotation(tmp_path):
    in_url, positional, password, basic = (made_up(size=size) for size in (48, 24, 12, 14))
    servers = {
        "a": {"type": "http", "url": f"http://docs.invalid/s/{in_url}/mcp"},
        "b": {"command": "uvx", "args": ["docs", positional, "-p", password]},
    }
    write(tmp_path, {".mcp.json": {"mcpServers": servers}} | hook(f"curl -u ann:{basic} https://a.invalid"))
    output = run_cli("scan", "--format", "json", cwd=tmp_path).stdout
    assert "http://docs.invalid/s/[redacted]/mcp" in output
    assert not [secret for secret in (in_url, positional, password, basic) if secret in output]
