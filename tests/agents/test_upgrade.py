"""`agents diff`, and what a lock says after an upgrade."""

import json

import pytest

from agentposture.agents.install import choose
from agentposture.pipeline import upgrade
from agentposture.pipeline.upgrade import Observed, compare
from agentposture.surfaces.consent import Consent
from tests.support.repos import make_repo, run_cli

CODEX = {".codex/config.toml": '[mcp_servers.docs]\ncommand = "docs"\n'}


def seen(verdict, *facts):
    return Observed(verdict, "why", {fact: fact for fact in facts})


@pytest.mark.parametrize(
    ("before", "after", "gained", "lost", "compared"),
    [
        (seen("confirmed", "a", "b"), seen("confirmed", "b", "c"), ["c"], ["a"], 1),
        (seen("refuted"), seen("confirmed", "a"), ["a"], [], 1),
        (seen("skipped"), seen("confirmed", "a"), [], [], 0),
        (seen("confirmed", "a"), seen("error"), [], [], 0),
    ],
)
def test_only_what_both_versions_have_a_verdict_on_is_compared(before, after, gained, lost, compared):
    [old], [new] = choose(["codex@0.1.0"]), choose(["codex"])
    found = compare(old, new, {old: {"files": before}, new: {"files": after}}.get)
    assert (found.gained, found.lost, found.compared, len(found.undecided)) == (gained, lost, compared, 1 - compared)


@pytest.mark.parametrize(
    ("before", "after", "gained"),
    [
        ((["trust", "server"], True), (["trust"], False), ["after at most one prompt", "without naming it"]),
        ((["trust"], False), ([], False), ["unasked"]),
        ((["trust"], False), (["trust", "server"], True), []),
    ],
)
def test_on_a_terminal_only_asking_less_is_a_gain(monkeypatch, before, after, gained):
    [old], [new] = choose(["codex@0.1.0"]), choose(["codex"])
    rows = {old: Consent(*before)._asdict(), new: Consent(*after)._asdict()}
    monkeypatch.setattr(upgrade.matrix, "on_terminal", lambda release, headless: {"FORM": rows[release]})
    difference = compare(old, new, lambda release: {"terminal": upgrade._on_a_terminal(release, {})})
    assert difference.gained == [f"on a terminal, starts FORM {words}" for words in gained]


@pytest.mark.parametrize("specs", [("codex", "claude"), ("all", "codex")])
def test_it_takes_two_versions_of_one_agent(specs):
    result = run_cli("agents", "diff", *specs)
    assert (result.returncode, "two versions of one agent" in result.stderr) == (2, True)


@pytest.mark.lab
def test_the_samples_show_a_known_fix():
    result = run_cli("agents", "diff", "codex@0.21.0", "codex@0.22.0")
    [change] = [line for line in result.stdout.splitlines() if line[0] in "+-"]
    assert change.startswith("- dotenv-redirect (high)")
    assert "CODEX_HOME" in change
    assert result.returncode == 0, result.stdout


@pytest.mark.lab
def test_a_version_that_starts_more_of_a_repository_is_new_reach(tmp_path):
    result = run_cli("agents", "diff", "codex@0.22.0", "codex", str(make_repo(tmp_path, CODEX)))
    assert "+ starts the server `docs` in .codex/config.toml:1, once trusted" in result.stdout
    assert "? Not compared: the tools of `docs`" in result.stdout  # no such program exists
    assert result.returncode == 1


@pytest.mark.lab
def test_an_owners_reach_beyond_the_lock_is_reported_until_it_is_locked(tmp_path):
    repo = make_repo(tmp_path, CODEX)

    def findings():
        return json.loads(run_cli("bleed", "--agents", "codex", "--format", "json", cwd=repo).stdout)["findings"]

    assert findings() == []
    run_cli("lock", "--checks", "bleed", "--agents", "codex@0.22.0", cwd=repo)
    assert json.loads((repo / "agentposture.lock").read_text())["agents"] == {"codex": "0.22.0"}
    [finding] = findings()
    assert (finding["rule"], "made with Codex 0.22.0" in finding["message"]) == ("new-reach", True)
    run_cli("lock", "--checks", "bleed", "--agents", "codex", cwd=repo)
    assert findings() == []
