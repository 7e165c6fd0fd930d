"""Unpacks a stranger's archive. Nothing is written outside the folder, and nothing past the limits."""

import gzip
import io
import os
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, cast

from agentposture.core.model import Failure
from agentposture.repo.tree import is_absolute

MAX_BYTES = 256 * 2**20  # once unpacked
MAX_ENTRIES = 20_000
_LONGEST_LINK = 4096
_OTHER_FORMATS = {b"\xfd7zXZ": "xz", b"BZh": "bzip2", b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z", b"Rar!": "rar"}
_ZIP_HEADER = struct.Struct("<26xHH")  # of an entry. It ends with the lengths of the name and of the extra field
_ZIP_DESCRIPTOR = 24  # bytes that may follow an entry's data


class _Entry(NamedTuple):
    name: str
    content: IO[bytes] | None = None  # None for a folder or a link
    executable: bool = False
    link: str = ""


class _Allowance:
    """Counts what is really read, since an archive's own sizes can lie."""

    def __init__(self) -> None:
        self._left = MAX_BYTES

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")


class _Counted(io.RawIOBase):
    """A stream that ends at the limit, and notes how far it was read."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream, self._allowance = stream, _Allowance()
        self.length = 0
        self.end_of_data = 0  # only zeros have come since

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._allowance.spend(len(data))
        if content := data.rstrip(b"\0"):
            self.end_of_data = self.length + len(content)
        self.length += len(data)
        return data


def unpack(archive: Path, folder: Path) -> Path:
    """Returns the folder that holds its content: most archives wrap that in one of their own."""
    try:
        _write(_entries(archive, folder), folder)
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, struct.error, EOFError) as error:
        raise Failure(f"{archive} is not a folder, or a whole zip, tar or tar.gz archive ({error})") from None
    except FileExistsError:
        raise Failure(f"{archive} was refused: it holds two entries for one path") from None
    except OSError as error:
        raise Failure(f"cannot unpack {archive}: {error.strerror or error}") from None
    except (ValueError, RuntimeError) as error:  # zipfile raises the second for a password
        raise Failure(f"{archive} was refused: {error}") from None
    top = [path for path in folder.iterdir() if path.name != "__MACOSX"]
    return top[0] if len(top) == 1 and _is_wrapper(top[0]) else folder


def _is_wrapper(path: Path) -> bool:
    """A folder such as `tool-1.0`, and not one that is itself config."""
    if path.name.startswith(".") or path.name in ("skills", "hooks", "commands", "agents"):
        return False
    return path.is_dir() and not path.is_symlink()


def _write(entries: Iterator[_Entry], folder: Path) -> None:
    allowance, links = _Allowance(), []
    for count, entry in enumerate(entries, 1):
        if count > MAX_ENTRIES:
            raise ValueError(f"it holds more than the limit of {MAX_ENTRIES:,} entries")
        path = _inside(folder, entry.name)
        if entry.link or entry.content:
            path.parent.mkdir(parents=True, exist_ok=True)
        if entry.link:
            links.append((path, entry.link))
        elif entry.content:
            with entry.content, open(path, "xb") as file:
                while piece := entry.content.read(2**20):
                    allowance.spend(len(piece))
                    file.write(piece)
            path.chmod(0o755 if entry.executable else 0o644)
    for path, target in links:  # last, when every folder is there, so that nothing is written through one
        path.symlink_to(target)


def _inside(folder: Path, name: str) -> Path:
    names = name.replace("\\", "/").split("/")
    names_a_drive = os.name == "nt" and ":" in name
    if is_absolute(name) or ".." in names or names_a_drive:
        raise ValueError(f"its entry {name[:200]!r} leads out of its folder")
    return folder.joinpath(*names)


def _entries(archive: Path, folder: Path) -> Iterator[_Entry]:
    if not archive.is_file():
        raise ValueError("it is not a regular file")
    if archive.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    with open(archive, "rb") as file:
        for magic, name in _OTHER_FORMATS.items():
            if file.peek(8).startswith(magic):
                raise ValueError(f"it is packed with {name}; unpack it yourself, and vet the folder")
        start = file.peek(2)[:2]
        if start == b"PK" and zipfile.is_zipfile(archive):
            yield from _zip_entries(file)
        elif start == b"\x1f\x8b":
            yield from _tar_entries(gzip.GzipFile(fileobj=file), folder)
        else:
            yield from _tar_entries(file, folder)


def _zip_entries(file: IO[bytes]) -> Iterator[_Entry]:
    with zipfile.ZipFile(file) as archive:
        _require_all_listed(archive, file)
        for member in archive.infolist():
            mode = member.external_attr >> 16
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
                raise ValueError(f"its entry {member.filename[:200]!r} is compressed with something other than deflate")
            if member.filename.endswith(("/", "\\")):
                yield _Entry(member.filename)
            elif stat.S_ISLNK(mode):
                with archive.open(member) as target:
                    yield _Entry(member.filename, link=os.fsdecode(target.read(_LONGEST_LINK)))
            else:  # a zip made on Windows has no modes, and its scripts should still run
                executable = not mode or bool(mode & stat.S_IXUSR)
                yield _Entry(member.filename, archive.open(member), executable)


def _require_all_listed(archive: zipfile.ZipFile, file: IO[bytes]) -> None:
    """Some tools unpack by the entries' own headers, and so find one that the directory leaves out."""
    end = 0
    for member in sorted(archive.infolist(), key=lambda member: member.header_offset):
        if member.header_offset > end + _ZIP_DESCRIPTOR:
            break
        file.seek(member.header_offset)
        name_length, extra_length = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
        end = member.header_offset + _ZIP_HEADER.size + name_length + extra_length + member.compress_size
    if archive.start_dir > end + _ZIP_DESCRIPTOR:
        raise zipfile.BadZipFile(f"its directory does not list what follows byte {end:,}")


def _tar_entries(stream: io.BufferedIOBase, folder: Path) -> Iterator[_Entry]:
    counted = _Counted(stream)
    with tarfile.open(fileobj=cast("IO[bytes]", counted), mode="r|") as archive:
        for member in archive:
            executable = bool(member.mode & stat.S_IXUSR)
            if member.isdir():
                yield _Entry(member.name)
            elif member.issym():
                yield _Entry(member.name, link=member.linkname)
            elif member.islnk():
                with open(_inside(folder, member.linkname), "rb") as original:
                    yield _Entry(member.name, original, executable)
            elif member.isfile():
                yield _Entry(member.name, archive.extractfile(member), executable)
            else:
                raise ValueError(f"its entry {member.name[:200]!r} is a device or a pipe")
        # `tarfile` takes a damaged header for the end, where other tools go on to the next one.
        while counted.read(2**20):  # which also checks gzip's checksum
            pass
        if counted.end_of_data > archive.offset or counted.length < archive.offset + tarfile.BLOCKSIZE:
            raise tarfile.ReadError(f"it is damaged or cut off at byte {archive.offset:,}")
