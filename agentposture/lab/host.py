"""The little of the host that a lab sees, read-only: system folders, and what Python, Node.js and git need.

Those three may be installed anywhere, also beside a user's private files. So each is asked what it needs, and no
folder is shown for lying near it.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from agentposture.core.model import Failure
from agentposture.lab.layout import BIN

INSTALL_BUBBLEWRAP = "sudo apt-get install bubblewrap"
INSTALL_NODE = "Install Node.js 20.17 or newer, from https://nodejs.org"
ALLOW_NAMESPACES = "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"

# Not all of /usr or /etc: people keep checkouts in /usr/src, and registry tokens in /usr/local/etc.
_SYSTEM = (
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr/libexec",
    "/usr/share",
    "/etc/alternatives",
    "/etc/ld.so.cache",
)
# As in `libz.so.1 => /opt/conda/lib/libz.so.1 (0x7f3a)`. The loader's own line has no arrow.
_LOADED = re.compile(r"^\t(?:.* => )?(/.*) \(0x[0-9a-f]+\)$", re.MULTILINE)


def bubblewrap() -> str:
    if sys.platform != "linux":
        raise Failure("the lab needs Linux; `agentposture scan` works here")
    program = shutil.which("bwrap")
    if not program:
        raise Failure(f"the lab needs bubblewrap, which is not installed. Run: {INSTALL_BUBBLEWRAP}")
    return program


@cache
def sizes_memory_folders() -> bool:
    """Whether bubblewrap can cap a folder in memory. Before 0.7, as on Ubuntu 22.04, the gauge must watch them."""
    return "--size" in subprocess.run([bubblewrap(), "--help"], capture_output=True, text=True, check=False).stdout


def python() -> str:
    """The interpreter itself, not a virtual environment's link to it."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def node() -> str | None:
    on_path = shutil.which("node")
    return _real_node(on_path) if on_path else None


@cache
def node_from(oldest: str) -> str | None:
    """The first Node.js on PATH that is at least that new."""
    for folder in os.get_exec_path():
        on_path = shutil.which("node", path=folder)
        program = _real_node(on_path) if on_path else None
        if program:
            said = subprocess.run([program, "--version"], cwd="/", capture_output=True, text=True, check=False).stdout
            if version_numbers(said) >= version_numbers(oldest):
                return program
    return None


def version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def mounts_for(program: str) -> dict[str, Path]:
    """What a lab lacks in order to run one more of the host's programs."""
    return {inside: Path(source) for inside, source in _beyond_the_system([program, *libraries(program)]).items()}


def _real_node(on_path: str) -> str | None:
    program = Path(on_path).resolve()
    if program.name == "node" and not _is_script(program):
        return str(program)
    # A version manager's launcher, which needs the user's HOME.
    asked = subprocess.run([on_path, "-p", "process.execPath"], cwd="/", capture_output=True, text=True, check=False)
    answer = asked.stdout.strip()
    return os.path.realpath(answer) if os.path.isfile(answer) else None


@cache
def mounts() -> tuple[str, ...]:
    """Arguments for bubblewrap."""
    arguments: list[str] = []
    for path in _SYSTEM:
        if os.path.islink(path) and os.path.isdir(path):
            arguments += mount("--symlink", os.readlink(path), path)
        else:
            arguments += mount("--ro-bind-try", path, path)

    commands = {"python": python(), "python3": python()}
    needed = list(_python_files())
    if program := node():
        commands["node"] = program
        needed += [program, *libraries(program)]
        if npm := _npm_folder(program):
            commands |= {"npm": f"{npm}/bin/npm-cli.js", "npx": f"{npm}/bin/npx-cli.js"}
            needed.append(npm)
    if program := _git():
        commands["git"] = program
        needed += _git_files(program)

    for inside, source in _beyond_the_system(needed).items():
        arguments += mount("--ro-bind", source, inside)
    for folder in _users_packages():
        arguments += ["--tmpfs", folder, "--remount-ro", folder]
    for name, program in commands.items():
        if program != f"{BIN}/{name}":
            arguments += mount("--symlink", program, f"{BIN}/{name}")
    return tuple(arguments)


def libraries(program: str, modules: Path | None = None) -> list[str]:
    """The shared libraries of a program, and of the modules in a folder, where the loader will look for them."""
    env = {"LD_TRACE_LOADED_OBJECTS": "1"}  # as `ldd` does: the loader lists them, and the program never starts
    if modules:
        env["LD_PRELOAD"] = " ".join(f"./{module.name}" for module in modules.glob("*.so"))
    listing = subprocess.run(
        [program, "--version"], cwd=modules or "/", env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return _LOADED.findall(os.fsdecode(listing.stdout))


def _standard_library() -> set[Path]:
    prefixes = {"installed_base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    return {Path(sysconfig.get_path(name, vars=prefixes)).resolve() for name in ("stdlib", "platstdlib")}


def _python_files() -> Iterator[str]:
    yield python()
    for folder in sorted(_standard_library()):
        yield str(folder)
        modules = folder / "lib-dynload"
        yield from libraries(python(), modules if modules.is_dir() else None)


def _users_packages() -> list[str]:
    """What was installed into this Python lies inside its standard library's folder, and may be private."""
    folders = [folder / "site-packages" for folder in _standard_library()]
    return [str(folder) for folder in folders if folder.is_dir() and not folder.is_symlink() and not _in_system(folder)]


def _npm_folder(node: str) -> str | None:
    """The npm on PATH, or, where that is a version manager's launcher, the one that came with Node.js."""
    for command in filter(None, (shutil.which("npm"), os.path.join(os.path.dirname(node), "npm"))):
        script = Path(command).resolve()
        if script.parts[-3:] == ("npm", "bin", "npm-cli.js"):
            return str(script.parents[1])
    return None


def _git() -> str | None:
    """A wrapper script would need more of the host, so the system's own git then serves."""
    on_path = shutil.which("git")
    if not on_path or _is_script(Path(on_path)):
        return None
    return os.path.realpath(on_path)


def _git_files(git: str) -> Iterator[str]:
    if _in_system(git):
        return
    yield from (git, *libraries(git))
    asked = subprocess.run([git, "--exec-path"], cwd="/", env={}, capture_output=True, check=False)
    helpers = Path(os.fsdecode(asked.stdout.strip()))
    if helpers.name == "git-core" and helpers.is_dir():
        yield str(helpers)
        http = helpers / "git-remote-http"
        if http.exists():
            yield from libraries(str(http))
        templates = helpers.parents[1] / "share/git-core"
        if templates.is_dir():
            yield str(templates)


def _is_script(program: Path) -> bool:
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _in_system(path: str | Path) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in _SYSTEM)


def _beyond_the_system(paths: list[str]) -> dict[str, str]:
    """The host's file for each path that a lab would lack."""
    sources: dict[str, str] = {}
    for path in sorted(paths, key=os.path.normpath):
        source, inside = os.path.realpath(path), os.path.normpath(path)
        if _in_system(inside):
            inside = source  # the system's file may be a link to one elsewhere
        if not _in_system(inside) and not any(Path(inside).is_relative_to(shown) for shown in sources):
            sources[inside] = source
    return sources


def mount(option: str, source: str | Path, path: str) -> list[str]:
    """Left to itself, bubblewrap makes a mount's parents private to root, whose identity a lab sheds."""
    return ["--dir", os.path.dirname(path), option, str(source), path]
