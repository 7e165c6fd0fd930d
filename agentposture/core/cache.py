"""Where the user's cache is."""

import os
from functools import cache
from pathlib import Path


def root() -> Path:
    if chosen := os.environ.get("AGENTPOSTURE_CACHE"):
        return Path(chosen).resolve()
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "agentposture"
    except RuntimeError:  # a container's arbitrary user id has no home
        return _for_this_run()


@cache
def _for_this_run() -> Path:
    import atexit
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="agentposture-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder).resolve()


def results() -> Path:
    return Path(os.environ.get("AGENTPOSTURE_RESULTS") or root() / "results")
