"""Whatever deletes or overwrites touches only what agentposture made."""

import os

import pytest

from agentposture import repo
from agentposture.cli import main
from agentposture.stages.results import Made, Results
from tests.support.report import as_json, finding, scanned
from tests.support.repos import make_repo, write

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_saving_a_result_removes_only_old_results(tmp_path, monkeypatch):
    ours, theirs = f"{'a' * 64}/{'b' * 16}", ["experiment-2026/notes", f"{'c' * 64}/notes", "notes.txt"]
    folder = write(tmp_path / "results", dict.fromkeys([ours, *theirs], "text"))
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))
    monkeypatch.setenv("AGENTPOSTURE_RESULTS", str(folder))
    Results().obtain("inputs", repo.open_work_tree(make_repo(tmp_path / "repo", {})), [], lambda tree: Made(1))
    assert not (folder / ours).parent.exists()
    assert [name for name in theirs if not (folder / name).exists()] == []


@pytest.mark.parametrize(
    "arguments",
    [
        "reports/a.json --format html -o reports/a.json",
        "reports/a.json reports/b.json --format json -o ./reports/../reports/a.json",
        "reports --format json -o reports/a.json",
        "reports/b.json --since reports/a.json --format json -o reports/a.json",
    ],
)
def test_merge_never_writes_over_a_report_that_it_reads(tmp_path, capsys, arguments):
    write(tmp_path, {"reports/a.json": as_json(scanned(finding())), "reports/b.json": as_json(scanned())})
    before = (tmp_path / "reports/a.json").read_bytes()
    assert main(["merge", *arguments.split()]) == 2
    assert "is one of the reports to read" in capsys.readouterr().err
    assert (tmp_path / "reports/a.json").read_bytes() == before


def test_merge_may_bring_an_earlier_merge_up_to_date(tmp_path):
    write(tmp_path, {"a.json": as_json(scanned())})
    assert main(["merge", "a.json", "--format", "json", "-o", "all.json"]) == 0
    assert main(["merge", "a.json", "--since", "all.json", "--format", "json", "-o", "all.json"]) == 0


@pytest.mark.parametrize("command", ["scan --config it", "mcp --tools it", "vet it"])
def test_no_report_takes_the_place_of_a_file_that_was_given_to_read(tmp_path, capsys, command):
    write(tmp_path, {"it": "[]"})
    assert main([*command.split(), "--output", "./it"]) == 2
    assert "a file that this command reads" in capsys.readouterr().err
    assert (tmp_path / "it").read_text() == "[]"
