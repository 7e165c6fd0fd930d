import pytest

from tests.support.repos import run_cli, write

pytestmark = pytest.mark.lab


def lines(result):
    return {line.split()[1]: line for line in result.stdout.splitlines()}


def test_a_ready_machine_passes(tmp_path):
    result = run_cli("doctor", env={"AGENTPOSTURE_CACHE": str(tmp_path)})
    assert result.returncode == 0
    assert list(lines(result)) == ["git", "bubblewrap", "strace", "node", "trace", "cache", "vscode", "pi", "kimi"]
    assert "open-source build" in lines(result)["vscode"]
    assert "lacks claude" in lines(result)["cache"]


def test_each_problem_has_its_remedy(tmp_path):
    write(tmp_path, {"node": "#!/bin/sh\necho v18.20.0", "npm": "#!/bin/sh\necho 9.0.0", "file": ""})
    result = run_cli("doctor", env={"PATH": str(tmp_path), "AGENTPOSTURE_CACHE": str(tmp_path / "file")})
    assert result.returncode == 2
    assert "apt-get install git" in lines(result)["git"]
    assert "apt-get install bubblewrap" in lines(result)["bubblewrap"]
    assert "v18.20.0 is too old" in lines(result)["node"]
    assert "conda-forge code-server" in lines(result)["vscode"]
    assert "needs Node.js 22.19" in lines(result)["pi"]
    assert "Set AGENTPOSTURE_CACHE" in lines(result)["cache"]
