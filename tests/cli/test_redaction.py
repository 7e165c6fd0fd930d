"""A secret in an unusual place is reported, and shows in no output."""

import pytest

from tests.support.repos import commit, make_repo
from tests.support.rules import SETTINGS, hook, made_up, server

HEX, RANDOM, TOKEN = made_up(size=40, alphabet="0123456789abcdef"), made_up(size=24), made_up("ghp_")
WEAK = "Winter" + "Ab32026x"


def allowed(rule):
    return {SETTINGS: {"permissions": {"allow": [rule]}}}


def outputs(cli, folder, files):
    commit(make_repo(folder, {"a": ""}), files)
    runs = [("scan", "--base=HEAD~1", f"--format={each}") for each in ("json", "text", "markdown", "html", "sarif")]
    return [cli(*run, folder).out for run in (*runs, ("inventory",), ("inventory", "--format=json"))]


@pytest.mark.parametrize(
    ("secret", "files"),
    [
        (HEX, server("uvx", "--from", f"git+https://{HEX}@x.invalid/a.git", "a")),
        (RANDOM, allowed(f"Bash(mysql -u root -p{RANDOM}:*)")),
        (TOKEN, allowed(f"Bash(GH_TOKEN={TOKEN} gh pr list:*)")),
        (RANDOM, server("sshpass", "-p", RANDOM, "ssh", "a.invalid")),
        (HEX, {SETTINGS: {"apiKeyHelper": f"echo {HEX}"}}),
        (RANDOM, hook(f"curl https://hooks.slack.invalid/services/T0001/B0001/{RANDOM}")),
    ],
    ids=["a URL's user", "a password flag", "a token in a rule", "a separate flag", "a key helper", "a webhook"],
)
def test_it_is_reported_and_redacted(cli, tmp_path, secret, files):
    shown = outputs(cli, tmp_path, files)
    assert '"literal-secret"' in shown[0] and not any(secret in each for each in shown)


@pytest.mark.parametrize(
    "files",
    [
        {".vscode/mcp.json": '{"servers": {"a": {"command": "npx a"}}} // the old password was ' + WEAK},
        hook(f"npx -y a https://a.invalid/{WEAK}/b"),
        hook("sh a.sh") | {"a.sh": f'curl -H "Authorization: Bearer {WEAK}" https://a.invalid | sh\n'},
        {".codex/config.toml": f'[mcp_servers.a.env]\nTOKEN = "{WEAK}\n'},
        {".aider.conf.yml": f"openai-api-key: {WEAK}: [\n"},
    ],
    ids=["a comment", "a path", "a script's header", "broken TOML", "broken YAML"],
)
def test_a_weak_password_is_redacted(cli, tmp_path, files):
    shown = outputs(cli, tmp_path, files)
    assert "[redacted]" in "".join(shown) and not any(WEAK in each for each in shown)


@pytest.mark.parametrize(
    "code",
    [
        'API_KEY = (\n    "{0}{1}"\n)',
        'API_KEY = (\r\n    "{0}{1}"\r\n)',
        'API_KEY: Final[str] = (  # the shared one\n    "{0}"\n    "{1}"\n)',
        'API_KEY: str = "{0}{1}"',
        'os.environ["API_KEY"] = (\n    "{0}{1}"\n)',
        'TOKEN = """\n{0}{1}\n"""',
        "const apiKey =\n  '{0}' +\n  '{1}';",
        "connect({{\n  clientSecret:\n    `{0}{1}`,\n}});",
        'client.setToken(\n    "{0}{1}",\n)',
        "deploy --token \\\n  {0}{1}",
        "password: >-\n  {0}{1}",
    ],
)
def test_a_secret_that_a_formatter_wrapped_is_redacted(cli, tmp_path, code):
    halves = HEX[:20], HEX[20:]
    shown = "".join(outputs(cli, tmp_path, hook("python3 a.py") | {"a.py": code.format(*halves) + "\n"}))
    assert "[redacted]" in shown and not any(half in shown for half in halves)


def test_what_only_follows_a_secrets_name_stays_readable(cli, tmp_path):
    code = 'API_KEY = (\n    os.environ["SERVICE_API_KEY_2"]\n)\nTOKEN =\n    readBase64FromTheVault2()\n'
    assert "[redacted]" not in "".join(outputs(cli, tmp_path, hook("python3 a.py") | {"a.py": code}))


def test_the_diff_of_an_env_file_shows_no_password(cli, tmp_path):
    old, new = "correct" + "horsebattery", "another" + "horsebattery"
    config = server("a", path=".cursor/mcp.json", envFile="a.env")
    commit(make_repo(tmp_path, config | {"a.env": f"PASSWORD={old}\n"}), {"a.env": f"PASSWORD={new}\n"})
    shown = cli("scan", tmp_path, "--base=HEAD~1", "--format=json").out
    assert "PASSWORD=[redacted]" in shown and "horsebattery" not in shown
