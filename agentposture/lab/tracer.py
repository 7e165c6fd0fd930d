"""Runs a lab under strace, and reads what strace wrote.

strace is the sandbox's parent and writes to a file on the host, so the lab can see neither.
"""

import codecs
import platform
import posixpath
import re
import shutil
import struct
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

INSTALL = "sudo apt-get install strace"
START = "/proc/self/exe/start"  # process 1 looks for this just before it starts the command

_OPTIONS = (
    *("--follow-forks", "--seccomp-bpf", "--pidns-translation", "-qq", "-y", "-ttt", "-s", "200"),
    *("--signal=none", "--status=!unavailable"),  # a filter on status keeps each call on one line
    "--trace=%file,fchdir,?fork,?vfork,clone,clone3,connect,sendto,sendmsg,sendmmsg,io_uring_setup,seccomp",
    "--verbose=execve,execveat,connect,sendto,sendmsg,sendmmsg,openat2",
    # Either would let a program open files where the tracer cannot see it.
    "--inject=io_uring_setup,seccomp:error=ENOSYS",
)
_LINE = re.compile(r"(\d+) +([\d.]+) (\w+)\((.*)")  # `12 1700000000.5 openat(...) = 3`: process, time, call, rest
_QUOTED = re.compile(
    r'"([^"\\]*(?:\\.[^"\\]*)*)"'  # a string: "a.txt"
    r"|(?<=\w)<([^>\\]*(?:\\.[^>\\]*)*)>"  # the path of a descriptor: 3</tmp/a.txt>
)
_STRING, _DESCRIPTOR = "\1", "\2"  # marks for where those two stood. strace prints no control character
_OPENS = ("open", "openat", "openat2", "creat")
_MOVES = ("rename", "renameat", "renameat2", "link", "linkat")
_PRCTL = {"x86_64": (0xC000003E, 157), "aarch64": (0xC00000B7, 167)}  # seccomp's name for the processor, and the call


class Program(NamedTuple):
    path: str
    argv: tuple[str, ...]


class Syscall(NamedTuple):
    """`look` is any other use of a path. `move` gives a file that exists a further name, which is also a `write`.

    `link` makes a symbolic link to its target.
    `unnamed` is a call that worked on a file which the tracer could not name. It has no target.
    """

    time: float
    action: Literal["run", "read", "list", "write", "move", "link", "look", "connect", "unnamed"]
    target: str  # an absolute path, or an address
    by: Program
    error: str = ""  # such as ENOENT
    named: str = ""  # the path as it was asked for, before links or `..` led elsewhere
    argv: tuple[str, ...] = ()
    port: int = 0


def problem() -> str:
    """Why nothing can be traced here, with the remedy; empty if it can."""
    program = shutil.which("strace")
    if not program:
        return f"tracing needs strace, which is not installed. Run: {INSTALL}"
    if cause := _failure(program):
        return f"strace cannot trace here ({cause}). It needs version 5.16, and a system that allows ptrace"
    return ""


def command(log: Path) -> list[str]:
    """What to put before the sandbox's own command."""
    # The sandbox dies with strace, and strace must die with us.
    setpriv = shutil.which("setpriv")
    tied = [setpriv, "--pdeathsig=KILL"] if setpriv else []
    return [*tied, shutil.which("strace") or "strace", *_OPTIONS, f"--output={log}"]


def seccomp_filter() -> bytes:
    """Makes `prctl(PR_SET_DUMPABLE)` succeed and do nothing.

    Only root may see which files an undumpable process has open. Empty on a processor that we do not know, where
    such a process makes `unnamed` calls.
    """
    if platform.machine() not in _PRCTL:
        return b""
    processor, prctl = _PRCTL[platform.machine()]
    load, jump_if_equal, answer = 0x20, 0x15, 0x06
    set_dumpable, succeed, allow = 4, 0x00050000, 0x7FFF0000
    program = (
        (load, 0, 0, 4),  # the processor
        (jump_if_equal, 0, 5, processor),
        (load, 0, 0, 0),  # the call
        (jump_if_equal, 0, 3, prctl),
        (load, 0, 0, 16),  # its first argument
        (jump_if_equal, 0, 1, set_dumpable),
        (answer, 0, 0, succeed),
        (answer, 0, 0, allow),
    )
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


@cache
def _failure(program: str) -> str:
    probe = [program, *_OPTIONS, "--output=/dev/null", "/bin/true"]
    done = subprocess.run(probe, env={}, capture_output=True, text=True, errors="replace", check=False)
    if not done.returncode:
        return ""
    return done.stderr.strip().partition("\n")[0] or "it failed"


class _Line(NamedTuple):
    time: float
    process: str
    name: str
    arguments: str  # with a mark in place of each string and each descriptor's path
    texts: list[str]  # those strings and paths, in order
    result: str

    @property
    def error(self) -> str:
        return self.result.split()[1] if self.result.startswith("-1 ") else ""

    def paths(self, folder: str) -> Iterator[str]:
        """Each string as a path, from the descriptor before it or else from the working folder."""
        start = folder
        for mark, text in zip(re.findall(f"[{_STRING}{_DESCRIPTOR}]", self.arguments), self.texts, strict=False):
            if mark == _DESCRIPTOR:
                start = text
            else:
                yield posixpath.join(start, text)
                start = folder


def from_the_command_on(log: list[str]) -> list[str]:
    """Without the thousand calls that set the sandbox up, which take longer to parse than a short command's own."""
    announcement = next((line for line in log if f'"{START}"' in line), "")
    process = announcement.partition(" ")[0]
    first = next((index for index, line in enumerate(log) if line.startswith(f"{process} ")), len(log))
    return log[first:]


def parse(log: Iterable[str]) -> Iterator[Syscall]:
    """In the order in which the calls began."""
    programs: dict[str, Program] = {}
    folders: dict[str, str] = {}
    lines = sorted(filter(None, map(_split, log)), key=lambda line: line.time)
    last = {line.process: line for line in lines}
    for line in lines:
        by = programs.get(line.process, Program("", ()))
        folder = folders.get(line.process, "/")
        if line.name.startswith(("clone", "fork", "vfork")):
            if child := re.findall(r"\d+", line.result):  # the last number is as the tracer knows it
                programs[child[-1]], folders[child[-1]] = by, folder
            continue
        if _is_unnamed(line, is_last=line is last[line.process]):
            yield Syscall(line.time, "unnamed", "", by)
        if line.name == "fchdir" or line.arguments.startswith(f"AT_FDCWD{_DESCRIPTOR}"):  # it shows the working folder
            if line.texts:
                folder = line.texts[0]
            folders[line.process] = folder
        for call in _meaning(line, by, folder):
            if call.action == "run" and not call.error:
                programs[line.process] = Program(call.target, call.argv)
            elif line.name == "chdir" and not call.error:
                folders[line.process] = call.target
            yield call


def _is_unnamed(line: _Line, is_last: bool) -> bool:
    """Whether it worked on a file with no name, as all calls do of a program that may be run but not read."""
    if not line.result[:1].isdigit():
        return False
    if line.name == "fchdir":
        return _DESCRIPTOR not in line.arguments
    if line.name not in _OPENS:
        return False
    if _STRING not in line.arguments:
        return True
    # A process that is killed during a call has lost its descriptors by the time that strace asks for the new one.
    killed = is_last and _DESCRIPTOR in line.arguments
    return _DESCRIPTOR not in line.result and not killed


def _split(text: str) -> _Line | None:
    match = _LINE.match(text)
    if not match:
        return None
    texts = []

    def lift(quoted: re.Match[str]) -> str:
        is_string = quoted[1] is not None
        value = quoted[1] if is_string else quoted[2]
        if "\\" in value:
            value = codecs.escape_decode(value)[0].decode(errors="surrogateescape")
        texts.append(value)
        return _STRING if is_string else _DESCRIPTOR

    arguments, _, result = _QUOTED.sub(lift, match[4]).partition(" = ")
    return _Line(float(match[2]), match[1], match[3], arguments, texts, result)


def _meaning(line: _Line, by: Program, folder: str) -> Iterator[Syscall]:
    if line.name in ("connect", "sendto", "sendmsg", "sendmmsg"):  # a datagram needs no connection
        yield from _peers(line, by)
        return
    spelled = list(line.paths(folder))
    paths = [posixpath.normpath(path).replace("//", "/") for path in spelled]
    if not paths or line.name == "getcwd":
        return
    call = Syscall(line.time, "look", paths[0], by, line.error, named=spelled[0])
    if line.name.startswith("execve"):
        first = 2 if line.name == "execveat" else 1  # after the path, and `execveat`'s descriptor
        yield call._replace(action="run", argv=tuple(line.texts[first:]))
    elif line.name in _OPENS:
        yield from _opened(line, call)
    elif line.name in _MOVES or line.name.startswith("symlink"):
        if line.name in _MOVES:
            yield call._replace(action="move")
        else:  # a link's text starts from the link's own folder
            leads_to = posixpath.normpath(posixpath.join(posixpath.dirname(paths[-1]), line.texts[0]))
            yield call._replace(action="link", target=leads_to, named="")
        yield call._replace(action="write", target=paths[-1], named=spelled[-1])
    else:
        yield call


def _peers(line: _Line, by: Program) -> Iterator[Syscall]:
    """Each address in a call, which strace prints as `sin_port=htons(443), sin_addr=inet_addr("198.18.0.10")`."""
    for peer in re.finditer(rf"sin6?_port=htons\((\d+)\)[^{_STRING}]*{_STRING}", line.arguments):
        marks = re.findall(f"[{_STRING}{_DESCRIPTOR}]", line.arguments[: peer.end()])
        address = line.texts[len(marks) - 1]
        yield Syscall(line.time, "connect", address.removeprefix("::ffff:"), by, line.error, port=int(peer[1]))


def _opened(line: _Line, call: Syscall) -> Iterator[Syscall]:
    if _DESCRIPTOR in line.result:  # the new descriptor has the real path
        call = call._replace(target=line.texts[-1])
    if line.name == "creat" or re.search("O_WRONLY|O_RDWR|O_CREAT", line.arguments):
        yield call._replace(action="write")
    if "O_DIRECTORY" in line.arguments:
        yield call._replace(action="list")
    elif re.search("O_RDONLY|O_RDWR", line.arguments):
        yield call if "O_PATH" in line.arguments else call._replace(action="read")
