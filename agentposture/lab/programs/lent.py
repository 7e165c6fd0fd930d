"""Programs of this machine that the user lends to the lab, read-only. The repository under test never chooses one."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from agentposture.core.model import Failure, Lent
from agentposture.lab import host

REMEDY = "install it, and lend it to the lab with --program NAME (in the Action: `programs`)"


def find(name: str, repository: Path) -> Lent:
    on_path = shutil.which(name)
    if not on_path:
        raise Failure(f"--program {name}: there is no such program on PATH")
    program = Path(on_path).resolve()
    if any(path.is_relative_to(repository.resolve()) for path in (program, Path(on_path).parent.resolve())):
        raise Failure(f"--program {name}: {on_path} lies in the repository under test; install it elsewhere")
    status = program.stat()
    files = tuple(dict.fromkeys(map(str, _files(program))))
    return Lent(os.path.basename(name), str(program), files, (status.st_size, status.st_mtime_ns))


def _files(program: Path) -> Iterator[Path | str]:
    """A program's own installation, and never a folder that merely holds it, such as `~/.local`."""
    yield program
    with program.open("rb") as file:
        first_line = file.readline(300)
    prefix = program.parent.parent
    if "node_modules" in program.parts:
        start = program.parts.index("node_modules") + 1
        is_scoped = program.parts[start].startswith("@")
        yield Path(*program.parts[: start + (2 if is_scoped else 1)])
    elif (prefix / "pkg/tool").is_dir():  # Go's
        yield prefix
    if not first_line.startswith(b"#!"):
        yield from host.libraries(str(program))
    elif b"python" in first_line or (prefix / "pyvenv.cfg").is_file():
        yield from _python_files(prefix)


def _python_files(prefix: Path) -> Iterator[Path | str]:
    """For a command that pip or pipx installed: its packages, and the Python that they are for."""
    if not (prefix / "bin/python3").exists():
        return
    python = (prefix / "bin/python3").resolve()
    if (prefix / "pyvenv.cfg").is_file():
        yield prefix
    else:
        yield from prefix.glob("lib/python3*")
    if str(python) != host.python():
        yield python
        yield from host.libraries(str(python))
        yield from python.parents[1].glob("lib/python3*")
