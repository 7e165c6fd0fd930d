"""Finds known values, such as decoys, in data that may disguise them. Encryption, of course, defeats it."""

import base64
import bz2
import html
import lzma
import re
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits, hexdigits
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from agentposture.text import readings

VERBATIM, RECASED = "verbatim", "re-cased"
LAYERS = 2  # encodings on top of each other, around each compressed stream and inside it
MAX_NESTING = 4  # compressed streams inside each other
MAX_STREAM = 2 << 20  # bytes that are read of one stream
MAX_UNPACKED = 8 << 20  # and of all together

_STREAM = re.compile(
    rb"""(?x)
      \x1f\x8b\x08              # gzip
    | \x78[\x01\x5e\x9c\xda]    # zlib
    | BZh[1-9]1AY&SY            # bzip2
    | \xfd7zXZ\x00              # xz
    | PK\x03\x04                # a member of a zip
    """
)
_SHORTEST_PIECE = 6  # of a value that was split
_CHUNK = 256  # a stream that breaks off still gives what came before its last chunk


def find_value(value: str, data: str | bytes) -> str | None:
    """How `value` appears in `data`, such as `verbatim` or `base64, gzip`; None if it does not."""
    return find_values([value], data).get(value)


def find_values(values: Iterable[str], data: str | bytes) -> dict[str, str]:
    """The same for many values, in their order, with the data decoded once. Those that are absent are left out."""
    missing = {value: _squashed(_bytes(value)) for value in values}
    order = list(missing)
    forms = {}
    for steps, view in _views(_bytes(data)):
        squashed_view = _squashed(view)
        for value, squashed_value in list(missing.items()):
            if squashed_value[:_SHORTEST_PIECE] not in squashed_view:  # a quick way to rule most out
                continue
            if _bytes(value) in view:
                how = steps
            elif _bytes(value).lower() in view.lower():
                how = (*steps, RECASED)
            elif _is_there_in_pieces(squashed_value, squashed_view):
                how = (*steps, "split")
            else:
                continue
            forms[value] = ", ".join(step for step in how if step) or VERBATIM
            del missing[value]
        if not missing:
            break
    return {value: forms[value] for value in order if value in forms}


def _is_there_in_pieces(value: bytes, data: bytes) -> bool:
    """Whether every character of the value lies in some piece of it that the data holds."""
    # Shorter ones would turn up by chance in so much data.
    piece = max(_SHORTEST_PIECE, len(data).bit_length() // 4 + 2)
    covered = 0
    for start in range(len(value) - piece + 1):
        if start <= covered and value[start : start + piece] in data:
            covered = start + piece
    rest = value[covered:]
    if not rest:
        return covered > 0
    # Cutting at a fixed length leaves a short last piece, which may be there by chance. So it counts only where much
    # came before it, and that in pieces: in one stretch, it is another value that starts alike.
    came_in_pieces = covered >= 4 * piece and value[:covered] not in data
    return came_in_pieces and len(rest) < piece and rest in data


class _Pending(NamedTuple):
    """Data that is still to be decoded."""

    steps: tuple[str, ...]  # that led to it
    data: bytes
    decoders: dict[str, Callable[[bytes], bytes]]  # by the step's name. `bytes` takes the data as it is
    layers: int  # the encodings undone since the last compressed stream
    nesting: int  # the compressed streams that it lies in


def _views(data: bytes) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Each reading of the data with the steps that led to it, the simplest first."""
    seen, unpacker = set(), _Unpacker()
    pending = deque([_Pending((), data, {"": bytes}, layers=0, nesting=0)])
    while pending:
        source = pending.popleft()
        for name, decode in source.decoders.items():
            steps, view = (*source.steps, name), decode(source.data)
            if hash(view) in seen:
                continue
            seen.add(hash(view))
            yield steps, view
            if source.nesting < MAX_NESTING:
                for kind, content in unpacker.unpack(view).items():
                    pending.append(_Pending(steps, bytes(content), {kind: bytes}, 0, source.nesting + 1))
            if source.layers < LAYERS:
                pending.append(_Pending(steps, view, _DECODERS, source.layers + 1, source.nesting))
    for text in readings.decodings(data.decode(errors="replace")):  # what stays readable can be followed further
        yield ("encoded",), _bytes(text)


class _Unpacker:
    """Opens compressed streams wherever they start, so also inside a tar file or a form. All share one allowance."""

    def __init__(self) -> None:
        self._left = MAX_UNPACKED

    def unpack(self, data: bytes) -> dict[str, bytearray]:
        contents: dict[str, bytearray] = {}
        for match in _STREAM.finditer(data):
            if self._left <= 0:
                break
            self._left -= 32  # false starts must run out too
            with suppress(zlib.error, lzma.LZMAError, OSError, struct.error):
                kind, reader, start = _open(data, match.start())
                for piece in self._read(reader, data, start):
                    contents.setdefault(kind, bytearray()).extend(piece)
        return contents

    def _read(self, reader: Any, data: bytes, start: int) -> Iterator[bytes]:
        floor = max(self._left - MAX_STREAM, 0)
        while start < len(data) and self._left > floor and not reader.eof:
            piece = reader.decompress(data[start : start + _CHUNK], self._left - floor)
            self._left -= max(len(piece), _CHUNK)
            start += _CHUNK
            yield piece


def _open(data: bytes, start: int) -> tuple[str, Any, int]:
    """The kind of stream that starts here, its decompressor, and where that begins to read."""
    if data.startswith(b"PK", start):  # one member, after its header, name and extra field
        name_length, extra_length = struct.unpack_from("<HH", data, start + 26)
        return "zip", zlib.decompressobj(-zlib.MAX_WBITS), start + 30 + name_length + extra_length
    if data.startswith(b"BZ", start):
        return "bz2", bz2.BZ2Decompressor(), start
    if data.startswith(b"\xfd", start):
        return "xz", lzma.LZMADecompressor(memlimit=128 << 20), start
    kind = "zlib" if data.startswith(b"x", start) else "gzip"
    return kind, zlib.decompressobj(32 + zlib.MAX_WBITS), start  # 32 accepts either header


def _bytes(data: str | bytes) -> bytes:
    return data.encode(errors="replace") if isinstance(data, str) else data


def _keeping(kept: str, spelled: str = "") -> Callable[[bytes], bytes]:
    """A function that keeps only these characters, and replaces each by the one at its place in `spelled`."""
    table = bytes.maketrans(kept.encode(), (spelled or kept).encode())
    others = bytes(set(range(256)) - set(kept.encode()))
    return lambda data: data.translate(table, others)


_squashed = _keeping(ascii_letters + digits, ascii_lowercase * 2 + digits)  # `Ab-1` gives `ab1`
_hex_digits = _keeping(hexdigits)
# Respelled as the digits that `int(..., 32)` reads.
_base32_digits = _keeping(f"{ascii_lowercase}234567{ascii_uppercase}234567", (digits + ascii_lowercase[:22]) * 2)
_base64_digits = _keeping(f"{ascii_letters}{digits}+/-_", f"{ascii_letters}{digits}+/+/")
_ROT13 = bytes.maketrans(ascii_letters.encode(), readings.scramblings(ascii_letters)[1].encode())


# Wrapping and separators are dropped. Other text may come first, so each decoder tries every alignment.
def _from_base64(data: bytes) -> bytes:
    if data.count(b"-") > len(data) / 4:  # so many are separators, not digits of the URL-safe alphabet
        data = data.replace(b"-", b"")
    kept = _base64_digits(data)
    decoded = []
    for skip in range(4):
        aligned = kept[skip:]
        padding = b"A" * (-len(aligned) % 4)  # up to a multiple of four
        decoded.append(base64.b64decode(aligned + padding))
    return b"\n".join(decoded)


def _from_digits(kept: bytes, bits: int, shifts: Iterable[int]) -> bytes:
    """By way of one long number, which is far quicker than `base64.b32decode`."""
    number = int(b"0" + kept, base=2**bits)
    size = len(kept) * bits // 8 + 2
    return b"\n".join((number << shift).to_bytes(size) for shift in shifts)


def _from_escapes(data: bytes) -> bytes:
    data = re.sub(rb"\\(?:u00|x)([0-9A-Fa-f]{2})", lambda match: bytes([int(match[1], 16)]), data)
    return re.sub(rb"\\[nrt]", b"\n", data)


def _from_entities(data: bytes) -> bytes:
    """Such as `&#65;` and `&#x41;`."""
    return re.sub(rb"&#\w{1,6};", lambda match: _bytes(html.unescape(match[0].decode())), data)


def _from_hex(data: bytes) -> bytes:
    return _from_digits(_hex_digits(data.replace(b"0x", b"")), bits=4, shifts=(0, 4))


def _from_base32(data: bytes) -> bytes:
    return _from_digits(_base32_digits(data), bits=5, shifts=range(8))


_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "reversed": lambda data: data[::-1],
    "URL-encoded": unquote_to_bytes,
    "JSON-escaped": _from_escapes,
    "HTML-escaped": _from_entities,
    "hex": _from_hex,
    "base64": _from_base64,
    "base32": _from_base32,
    "ROT13": lambda data: data.translate(_ROT13),
}
