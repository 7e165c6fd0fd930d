import hashlib
import signal
from pathlib import Path

import pytest

# A shell starts a background job with Ctrl-C ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

PACKAGE = Path(__file__).parents[1] / "agentposture"
# What the full matrices hold to account, and the digest of that when they last passed.
MATRIX_INPUTS = ("agents", "surfaces/vendors", "surfaces/recorded.json", "experiments/twin", "experiments/routes.py")
MATRIX_PASSED = Path(__file__).with_name("matrix-passed.sha256")


def matrix_digest():
    digest = hashlib.sha256()
    for name in MATRIX_INPUTS:
        for path in sorted([PACKAGE / name, *(PACKAGE / name).rglob("*")]):
            if path.suffix in (".py", ".json"):
                digest.update(path.read_bytes())
    return digest.hexdigest() + "\n"


def pytest_collection_modifyitems(config, items):
    """The matrices take long, so they run only after a change to their inputs, or when `-m matrix` asks for them."""
    if config.option.markexpr == "matrix" or not MATRIX_PASSED.exists() or MATRIX_PASSED.read_text() != matrix_digest():
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("matrix")])
    items[:] = [item for item in items if not item.get_closest_marker("matrix")]


def pytest_sessionfinish(session, exitstatus):
    config, option = session.config, session.config.option
    is_narrowed = option.keyword or option.deselect or option.lf or option.collectonly or option.file_or_dir
    is_a_worker = hasattr(config, "workerinput")
    if exitstatus == 0 and option.markexpr in ("", "matrix") and not (is_narrowed or is_a_worker):
        MATRIX_PASSED.write_text(matrix_digest())


@pytest.fixture(autouse=True)
def own_results(tmp_path_factory, monkeypatch):
    """No test reuses what another one, or the user, has saved."""
    monkeypatch.setenv("AGENTPOSTURE_RESULTS", str(tmp_path_factory.mktemp("results")))
