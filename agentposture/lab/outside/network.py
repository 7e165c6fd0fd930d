"""Opens the sink's sockets in a lab's network: `network.py PROCESS DESCRIPTOR PORT...`.

It runs on the host, as a process of its own, and joins only the lab's network. Whoever made a namespace is
privileged in it, so nothing in the lab needs a capability. It uses the standard library alone.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_NS_GET_USERNS = 0xB701
_IP_PKTINFO = 8
# From linux/rtnetlink.h and linux/netlink.h.
_RTM_NEWROUTE = 24
_NLM_F_REQUEST_ACK_CREATE = 0x405
_RT_TABLE_LOCAL = 255
_RTPROT_STATIC = 4
_RT_SCOPE_HOST = 254
_RTN_LOCAL = 2
_RTA_OIF = 4


def join(process: str) -> None:
    network = os.open(f"/proc/{process}/ns/net", os.O_RDONLY)
    if os.path.samestat(os.fstat(network), os.stat("/proc/self/ns/net")):
        raise OSError("that process has no network of its own")
    owner = fcntl.ioctl(network, _NS_GET_USERNS)
    ours = os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user"))
    libc = ctypes.CDLL(None, use_errno=True)
    namespaces = (network,) if ours else (owner, network)
    for namespace in namespaces:
        if libc.setns(namespace, 0):
            raise OSError(os.strerror(ctypes.get_errno()))


def make_every_address_local() -> None:
    """As `ip route add local 0.0.0.0/0 dev lo` does."""
    route = struct.pack("8BI", socket.AF_INET, 0, 0, 0, _RT_TABLE_LOCAL, _RTPROT_STATIC, _RT_SCOPE_HOST, _RTN_LOCAL, 0)
    route += struct.pack("HHI", 8, _RTA_OIF, socket.if_nametoindex("lo"))
    header = struct.pack("IHHII", 16 + len(route), _RTM_NEWROUTE, _NLM_F_REQUEST_ACK_CREATE, 1, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(header + route)
        (error,) = struct.unpack_from("i", kernel.recv(4096), 16)
        if error:
            raise OSError(os.strerror(-error))


def main() -> None:
    join(sys.argv[1])
    make_every_address_local()
    ports = list(map(int, sys.argv[3:]))
    sockets = [socket.create_server(("", port)) for port in ports]
    for port in (53, *ports):
        datagrams = socket.socket(type=socket.SOCK_DGRAM)
        datagrams.bind(("", port))
        datagrams.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)  # to learn which address a datagram was for
        sockets.append(datagrams)
    with socket.socket(fileno=int(sys.argv[2])) as parent:
        socket.send_fds(parent, [b"."], [opened.fileno() for opened in sockets])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
