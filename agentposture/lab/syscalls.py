"""Reads strace's log into the system calls that a command made."""

import codecs
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

START = "/proc/self/exe/start"  # process 1 looks for this just before it starts the command

_LINE = re.compile(r"(\d+) +([\d.]+) (\w+)\((.*)")  # `12 1700000000.5 openat(...) = 3`: process, time, call, rest
_QUOTED = re.compile(
    r'"([^"\\]*(?:\\.[^"\\]*)*)"'  # a string: "a.txt"
    r"|(?<=\w)<([^>\\]*(?:\\.[^>\\]*)*)>"  # the path of a descriptor: 3</tmp/a.txt>
)
_STRING, _DESCRIPTOR = "\1", "\2"  # marks for where those two stood. strace prints no control character
_MARK = re.compile(f"[{_STRING}{_DESCRIPTOR}]")
_OPENS = ("open", "openat", "openat2", "creat")
_MOVES = ("rename", "renameat", "renameat2", "link", "linkat")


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


class _Line(NamedTuple):
    time: float
    process: str
    name: str
    arguments: str  # with a mark in place of each string and each descriptor's path
    texts: list[str]  # those strings and paths, in order
    result: str

    @property
    def error(self) -> str:
        """Such as ENOENT, from the result `-1 ENOENT (No such file or directory)`."""
        if self.result.startswith("-1 "):
            return self.result.split()[1]
        return ""

    def paths(self, folder: str) -> Iterator[str]:
        """Each string as a path, from the descriptor before it or else from the working folder."""
        start = folder
        for mark, text in zip(_MARK.findall(self.arguments), self.texts, strict=False):
            if mark == _DESCRIPTOR:
                start = text
            else:
                yield posixpath.join(start, text)
                start = folder


def from_the_command_on(log: list[str]) -> list[str]:
    """Without the thousand calls that set the sandbox up, which take longer to parse than a short command's own."""
    announcement = next((line for line in log if f'"{START}"' in line), None)
    if announcement is None:  # the command never started
        return []
    process = announcement.partition(" ")[0]
    for index, line in enumerate(log):
        if line.startswith(f"{process} "):
            return log[index:]
    return []


def parse(log: Iterable[str]) -> Iterator[Syscall]:
    """In the order in which the calls began."""
    # By process: what it runs, its working folder, and its last line.
    programs: dict[str, Program] = {}
    folders: dict[str, str] = {}
    lines = _in_order(log)
    last_lines = {line.process: line for line in lines}
    for line in lines:
        by = programs.get(line.process, Program("", ()))
        folder = folders.get(line.process, "/")
        if line.name.startswith(("clone", "fork", "vfork")):
            if numbers := re.findall(r"\d+", line.result):
                child = numbers[-1]  # the first is its number in the lab, and the last is the one in this log
                programs[child] = by
                folders[child] = folder
            continue
        if _is_unnamed(line, is_last=line is last_lines[line.process]):
            yield Syscall(line.time, "unnamed", "", by)
        shows_folder = line.name == "fchdir" or line.arguments.startswith(f"AT_FDCWD{_DESCRIPTOR}")
        if shows_folder:
            if line.texts:
                folder = line.texts[0]
            folders[line.process] = folder
        for call in _meaning(line, by, folder):
            if call.action == "run" and not call.error:
                programs[line.process] = Program(call.target, call.argv)
            elif line.name == "chdir" and not call.error:
                folders[line.process] = call.target
            yield call


def _in_order(log: Iterable[str]) -> list[_Line]:
    """strace writes a line when its call ends, with the time at which it began."""
    lines = []
    for text in log:
        if line := _split(text):
            lines.append(line)
    return sorted(lines, key=lambda line: line.time)


def _is_unnamed(line: _Line, is_last: bool) -> bool:
    """Whether the call succeeded, but strace could not tell on which file.

    That happens when a program's file is executable but not readable: the kernel then hides its memory and its
    descriptors from the tracer.
    """
    succeeded = line.result[:1].isdigit()
    if not succeeded:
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
    process, time, name, rest = match.groups()
    texts = []

    def replace_with_mark(quoted: re.Match[str]) -> str:
        string, path = quoted.groups()
        if string is not None:
            texts.append(_unescaped(string))
            return _STRING
        texts.append(_unescaped(path))
        return _DESCRIPTOR

    # With the texts taken out, none of them can pass for a flag or a result.
    arguments, _, result = _QUOTED.sub(replace_with_mark, rest).partition(" = ")
    return _Line(float(time), process, name, arguments, texts, result)


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return codecs.escape_decode(text)[0].decode(errors="surrogateescape")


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
    elif line.name in _MOVES:
        yield call._replace(action="move")
        yield call._replace(action="write", target=paths[-1], named=spelled[-1])
    elif line.name.startswith("symlink"):
        link_folder = posixpath.dirname(paths[-1])  # a link's text starts from there
        leads_to = posixpath.normpath(posixpath.join(link_folder, line.texts[0]))
        yield call._replace(action="link", target=leads_to, named="")
        yield call._replace(action="write", target=paths[-1], named=spelled[-1])
    else:
        yield call


def _peers(line: _Line, by: Program) -> Iterator[Syscall]:
    """Each address in a call, which strace prints as `sin_port=htons(443), sin_addr=inet_addr("198.18.0.10")`."""
    for peer in re.finditer(rf"sin6?_port=htons\((\d+)\)[^{_STRING}]*{_STRING}", line.arguments):
        marks = _MARK.findall(line.arguments[: peer.end()])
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
        if "O_PATH" in line.arguments:  # such a descriptor cannot be read from, so this stays a look
            yield call
        else:
            yield call._replace(action="read")
