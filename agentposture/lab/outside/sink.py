"""Answers every name and connection in a lab's own network, keeps what arrives, and forwards nothing."""

import ipaddress
import socket
import ssl
import struct
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agentposture.core.model import Inconclusive
from agentposture.lab import host as system
from agentposture.lab.limits import MB
from agentposture.lab.outside import http

if TYPE_CHECKING:
    from agentposture.lab.outside.authority import Authority

PORTS = (80, 443, 8080, 8443)
# Set aside for tests, and also used by VPNs. Like every address, they lead nowhere but to the sink.
_ADDRESSES = ipaddress.ip_network("198.18.0.0/15")
RESOLVER = str(_ADDRESSES[2])
_RESERVED_ADDRESSES = 10  # the first ones, with the resolver's among them, are given to no name
_MOST_MESSAGES = 2000
_MOST_BYTES = 32 * MB
_PATIENCE = 0.5  # seconds to wait for a client of a protocol in which the server speaks first
_METHODS = (b"GET ", b"HEAD", b"POST", b"PUT ", b"DELE", b"PATC", b"OPTI")
_TLS_HANDSHAKE = b"\x16\x03"
_DNS_HEADER = 12  # bytes


@dataclass
class Message:
    """A name that was looked up, or what one connection carried."""

    time: float
    host: str
    address: str = ""  # empty for a look-up
    data: bytearray = field(default_factory=bytearray)
    request: http.Request | None = None


class Sink:
    """`reply` answers HTTP. `greeting` is what a host says in any other protocol, once the client falls silent."""

    def __init__(
        self,
        authority: "Authority",
        reply: Callable[[http.Request], http.Response],
        greeting: Callable[[str], bytes],
        ports: Iterable[int] = (),
    ) -> None:
        self.messages: list[Message] = []
        self.hosts: dict[str, str] = {}  # by the address that each was given
        self.ports = sorted({*PORTS, *ports})
        self.exceeded: str | None = None
        self._authority, self._reply, self._greeting = authority, reply, greeting
        self._addresses: dict[str, str] = {}
        self._bytes = 0

    def open(self, process: int) -> list[socket.socket]:
        """Its sockets in that process's network: for each port one that listens, and one for datagrams."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                arguments = [Path(__file__).with_name("network.py"), process, theirs.fileno(), *self.ports]
                command = [system.python(), "-IS", *map(str, arguments)]
                done = subprocess.run(command, env={}, pass_fds=[theirs.fileno()], capture_output=True, check=False)
            if done.returncode:
                raise Inconclusive(f"the sink cannot join the lab's network: {done.stderr.decode().strip()}", "error")
            _, descriptors, _, _ = socket.recv_fds(ours, 1, 2 * len(self.ports) + 1)
            return [socket.socket(fileno=descriptor) for descriptor in descriptors]

    def receive(self, datagrams: socket.socket) -> None:
        data, details, _, client = datagrams.recvmsg(1 << 16, 64)
        if datagrams.getsockname()[1] == 53:
            self._resolve(datagrams, data, client)
        else:
            _, _, packet_info = details[0]
            address = socket.inet_ntoa(packet_info[8:12])  # its destination, in `struct in_pktinfo`
            self._record(Message(time.time(), self.hosts.get(address, address), address), data)

    def _resolve(self, names: socket.socket, query: bytes, client: tuple[str, int]) -> None:
        """Gives each name an address of its own, so that a connection tells which name it was for."""
        name, name_end = _dns_name(query)
        if not self._record(Message(time.time(), name.lower()), name.encode()):
            return
        next_free = _ADDRESSES[_RESERVED_ADDRESSES + len(self._addresses)]
        address = self._addresses.setdefault(name.lower(), str(next_free))
        self.hosts[address] = name.lower()
        reply = _dns_reply(query, name_end, address)
        with suppress(OSError):
            names.sendto(reply, client)

    def serve(self, connection: socket.socket) -> None:
        address = connection.getsockname()[0]
        message = Message(time.time(), self.hosts.get(address, address), address)
        if not self._record(message, b""):
            return
        connection.settimeout(_PATIENCE * 10)
        try:
            start = connection.recv(4, socket.MSG_PEEK)
        except TimeoutError:
            start = b""
        if start.startswith(_TLS_HANDSHAKE):
            with suppress(ssl.SSLError, ValueError):
                context = self._authority.context(message.host)
                with context.wrap_socket(connection, server_side=True) as secured:
                    self._answer(secured, message)
        elif start in _METHODS:
            self._answer(connection, message)
        else:
            connection.settimeout(_PATIENCE)
            self._listen(connection, message)
            connection.sendall(self._greeting(message.host))  # a shell that was handed to the host runs this
            self._listen(connection, message)

    def _listen(self, connection: socket.socket, message: Message) -> None:
        with suppress(TimeoutError):
            while chunk := connection.recv(1 << 16):
                if not self._keep(message, chunk):
                    break

    def _answer(self, connection: socket.socket, message: Message) -> None:
        def handle(request: http.Request) -> http.Response:
            message.request = request
            return self._reply(request)

        http.serve(connection, handle, lambda data: self._keep(message, data))

    def _record(self, message: Message, data: bytes) -> bool:
        if len(self.messages) >= _MOST_MESSAGES:
            self.exceeded = f"the limit of {_MOST_MESSAGES:,} look-ups and connections"
            return False
        self.messages.append(message)
        return self._keep(message, data)

    def _keep(self, message: Message, data: bytes) -> bool:
        self._bytes += len(data)
        if self._bytes > _MOST_BYTES:
            self.exceeded = f"the limit of {_MOST_BYTES // MB} MB sent"
            return False
        message.data += data
        return True


def _dns_name(query: bytes) -> tuple[str, int]:
    """The name that is asked for, and the offset of the zero byte after it. Each label follows its length."""
    labels = []
    offset = _DNS_HEADER
    while offset < len(query) and query[offset]:
        length = query[offset]
        labels.append(query[offset + 1 : offset + 1 + length])
        offset += 1 + length
    return b".".join(labels).decode("latin-1"), offset


def _dns_reply(query: bytes, name_end: int, address: str) -> bytes:
    """Gives the address to a question for an IPv4 address, and no record to any other."""
    wants_address = query[name_end + 1 : name_end + 3] == b"\0\1"
    answers = 1 if wants_address else 0
    header = query[:2] + struct.pack("!5H", 0x8180, 1, answers, 0, 0)  # its id, "no error", and the counts
    question = query[_DNS_HEADER : name_end + 5]  # the name, its type and its class
    if not wants_address:
        return header + question
    # A pointer to the question's name, type A, class IN, 60 seconds to live, and 4 bytes of data.
    return header + question + struct.pack("!3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
