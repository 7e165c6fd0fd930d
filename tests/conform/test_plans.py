"""What is worked out before any lab starts: arguments, paths, file contents and subcommands."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentposture.agents import AGENTS
from agentposture.lab.markers import TOML_SERVER, ConfigPath, files, plant, text, under
from agentposture.stages.conform import help_parser
from agentposture.stages.conform.profiles import PROFILES, SHARED_CONVENTIONS
from tests.support.repos import run_cli

HELPS = {
    "argparse": "usage: acme [-h] {serve,mcp} ...\n\npositional arguments:\n  {serve,mcp}\n    serve  Go\n",
    "commander": (
        "Options:\n  --model <m>  Model\n\nCommands:\n  serve|s [options]  Start it, and\n"
        "                     keep it going\n  mcp  Servers\n  help [command]  Help\n"
    ),
    "yargs": "Commands:\n  acme [query..]  Ask\n  acme serve <port>  Go\n  acme mcp  Servers\n\nOptions:\n  debug  x\n",
    "cobra": "Usage:\n  acme [command]\n\nAvailable Commands:\n  serve       Go\n  mcp         Servers\n\nFlags:\n",
    "capitals": "USAGE\n  acme x\n\nCORE COMMANDS\n  serve:  Go\n\nOTHER COMMANDS\n\tmcp:  Servers\n",
}


@pytest.mark.parametrize("style", HELPS)
def test_subcommands_are_read_from_help(style):
    assert help_parser.subcommands(HELPS[style], ["acme"]) == ["serve", "mcp"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["Commands:", "\n", "\n  ", " ", "{", "}", ",", "-", "a", "acme"]) | st.text()))
def test_no_help_text_yields_a_flag_or_an_empty_word(pieces):
    for word in help_parser.subcommands("".join(pieces), ["acme"]):
        assert word[0].islower()
        assert word.split() == [word]


def test_installers_are_guessed_with_their_consent_flag():
    helps = {("mcp", "add"): "", ("plugin", "marketplace", "add"): "", ("plugin", "install"): "  --yes  Go on"}
    first, second, *_ = help_parser.installers(helps)
    assert first.commands == ["plugin marketplace add {market}", "plugin install {name}@{name}"]
    assert second.commands == ["plugin install {entry}"]
    assert [consent.arguments for consent in second.consents] == [("--yes",)]


def test_own_paths_follow_the_name():
    name = help_parser.name_of("Acme CLI.py")
    profile = help_parser.profile(name, help_parser.own_paths(name), [])
    assert all(map(profile.owns, [".acme/anything", "~/.config/acme-cli/mcp.json", "ACME.md"]))
    assert not any(map(profile.owns, [".acmeish/mcp.json", ".mcp.json", "AGENTS.md"]))


def test_a_plant_is_merged_into_the_users_own_file():
    path, base = (
        "~/.codex/config.toml",
        'model = "m"\n[projects."/a b"]\ntrusted = true\n[mcp_servers.old]\nargs = []\n',
    )
    (server,) = plant([ConfigPath(path, TOML_SERVER)])
    merged = tomllib.loads(text(path, files([server], {path: base})[path]))
    assert merged["mcp_servers"].pop(server.nonce)["args"] == [server.nonce, "mcp"]
    assert merged == tomllib.loads(base)


@pytest.mark.parametrize("agent", sorted(AGENTS.keys() & PROFILES.keys()))
def test_a_control_has_every_kind_in_the_workspace_and_in_home(agent):
    found = {(under(config.path, "~"), config.template.kind) for config in PROFILES[agent].configs}
    lacks = {"cline-cli": {(False, "server")}, "continue-cli": {(False, "server"), (False, "hook"), (True, "hook")}}
    lacks["kimi"] = {(False, "hook"), (True, "hook")}
    kinds = {(home, kind) for home in (False, True) for kind in ("server", "hook", "skill", "instructions")}
    assert found == kinds - lacks.get(agent, set())


def test_only_shared_conventions_have_two_owners():
    for path in {config.path for profile in PROFILES.values() for config in profile.configs}:
        assert sum(profile.owns(path) for profile in PROFILES.values()) == 1 or SHARED_CONVENTIONS.owns(path)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "is required"),
        (("cursor",), "unknown agent 'cursor'"),
        (("codex", "--exec", "x"), "not allowed with"),
        (("codex", "--arms", "nope"), "unknown arm 'nope'"),
        (("vscode", "--arms", "consent"), "does not apply to an editor"),
        (("vscode@1.0.0",), "takes no version"),
        (("codex", "--own", "x.json"), "go with --exec"),
        (("--exec", "x", "--arms", "dotenv-redirect"), "needs an adapter"),
        (("--exec", "x", "--args", "'open"), "--args"),
        (("--exec", "x", "--timeout", "0"), "--timeout"),
    ],
)
def test_bad_usage(args, message):
    result = run_cli("conform", *args)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
