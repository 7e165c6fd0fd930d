"""Cuts an ONNX network short. The file is a protocol buffer, and this much of one needs no library."""

from collections.abc import Iterator
from typing import NamedTuple

# The numbers of the fields that matter here.
_GRAPH = 7  # of a model
_NODE, _OUTPUT = 1, 12  # of a graph
_RESULT = 2  # of a node
_NAME = 1  # of an output

_HAS_LENGTH = 2  # the wire type of a field that is a length and then that many bytes


class _Field(NamedTuple):
    number: int
    content: bytes
    whole: bytes  # as it is stored, with its key and length


def up_to(network: bytes, name: str) -> bytes:
    """The network whose only output is the value of this name."""
    graph, rest = b"", []
    for field in _fields(network):
        if field.number == _GRAPH:
            graph = field.content
        else:
            rest.append(field.whole)
    return b"".join([*rest, _encoded(_GRAPH, _graph_up_to(graph, name.encode()))])


def _graph_up_to(graph: bytes, name: bytes) -> bytes:
    """Nodes are stored in running order, so those after the one that gives `name` can go."""
    kept, reached = [], False
    for field in _fields(graph):
        if field.number == _NODE and not reached:
            kept.append(field.whole)
            reached = any(part.number == _RESULT and part.content == name for part in _fields(field.content))
        elif field.number not in (_NODE, _OUTPUT):
            kept.append(field.whole)
    kept.append(_encoded(_OUTPUT, _encoded(_NAME, name)))
    return b"".join(kept)


def _fields(message: bytes) -> Iterator[_Field]:
    """At these levels a field is an integer, or has a length. Its key is its number, and then three bits of type."""
    start = 0
    while start < len(message):
        key, offset = _integer(message, start)
        number, wire_type = divmod(key, 8)
        value, offset = _integer(message, offset)
        end = offset + value if wire_type == _HAS_LENGTH else offset
        yield _Field(number, message[offset:end], message[start:end])
        start = end


def _integer(message: bytes, offset: int) -> tuple[int, int]:
    """A varint, and the offset after it. Each byte holds seven bits, and its top bit says that more follow."""
    value = shift = 0
    while True:
        byte = message[offset]
        offset += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if not byte & 0x80:
            return value, offset


def _encoded(number: int, content: bytes) -> bytes:
    key = number * 8 + _HAS_LENGTH
    return _varint(key) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append((value & 0x7F) | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
