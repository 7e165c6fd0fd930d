"""Installs this copy of agentposture into an environment of its own. Runs first, so it needs only the standard library.

Nothing is built and nothing is installed by our name: the dependencies are wheels pinned by hash, and the package
is copied from beside this file. Of the large packages only the pins are copied, for `core.heavy` to install
when a stage needs them.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path


def install(source: Path, environment: Path) -> Path:
    """Returns the environment's interpreter. A job that uses the Action twice installs once."""
    paths = sysconfig.get_paths("venv", {"base": str(environment), "platbase": str(environment)})
    python = Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")
    origin = environment / "installed-from"
    if origin.is_file() and origin.read_bytes() == os.fsencode(source):
        return python
    venv.create(environment, clear=True, symlinks=os.name != "nt")
    pip = [sys.executable, "-I", "-m", "pip", "--python", str(python), "--disable-pip-version-check", "--quiet"]
    exactly = ["--require-hashes", "--no-deps", "--only-binary=:all:", "--no-compile", "--no-input"]
    subprocess.run([*pip, "install", *exactly, "--requirement", source / "requirements" / "action.txt"], check=True)
    package = Path(paths["purelib"], "agentposture")
    shutil.copytree(source / "agentposture", package, ignore=shutil.ignore_patterns("__pycache__"))
    (environment / "put-off").mkdir()
    for group in ("lab", "learned", "model"):
        shutil.copy(source / "requirements" / f"action-{group}.txt", environment / "put-off" / f"{group}.txt")
    origin.write_bytes(os.fsencode(source))
    return python


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        print(
            "::error title=agentposture::setup-python gave no Python that starts here; install python3 3.11 or newer."
        )
        return 2
    try:
        python = install(Path(__file__).resolve().parents[2], Path(os.environ["RUNNER_TEMP"], "agentposture-python"))
    except subprocess.CalledProcessError:
        print("::error title=agentposture::pip could not install the pinned dependencies; its message is above.")
        return 2
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"python={python}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
