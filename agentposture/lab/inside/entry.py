"""Process 1 of a lab. When it ends, the kernel ends everything else in there.

It opens the lab's one port and hands the listening socket out over a Unix socket, so whatever answers
on that port lives outside. The command's environment arrives the same way, and so never applies here.

Every run waits for it, under the tracer. So it imports the C halves of `signal` and `socket`, and neither `json` nor
`typing`: those take longer to load than most hooks take to run.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import resource
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def become(order: dict[str, Any]) -> NoReturn:
    try:
        if order["uid"] is not None:
            os.setgroups([])
            os.setgid(order["uid"])
            os.setuid(order["uid"])
        for name, wanted in order["rlimits"].items():
            hard = resource.getrlimit(getattr(resource, name))[1]
            limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(getattr(resource, name), (limit, limit))
        for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(ignored_by_python, _signal.SIG_DFL)
        os.nice(1)  # the supervisor outside must win against a busy lab
        os.chdir(order["cwd"])
        if order["stdin"]:
            reading, writing = os.pipe()
            os.write(writing, order["stdin"].encode()[:60_000])  # a pipe holds no more, unread
            os.dup2(reading, 0)
        if order["traced"]:
            os.access("/proc/self/exe/start", os.F_OK)  # tells the tracer's reader that the rest is the command's
        os.execvpe(order["argv"][0], order["argv"], order["env"])
    except (OSError, ValueError) as error:
        print(f"cannot start {order['argv'][0]}: {getattr(error, 'strerror', error)}", file=sys.stderr, flush=True)
    os._exit(127)


def hand_out_port(outside: _socket.socket, port: int) -> None:
    listener = _socket.socket()
    listener.bind(("127.0.0.1", port))
    listener.listen()
    outside.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener.fileno()))])
    listener.close()


def wait_for(command: int, lingers: bool) -> int:
    """Its exit code. One that `lingers` waits until the children that it left behind have ended too."""
    code = 0
    while True:
        try:
            ended, status = os.wait()
        except ChildProcessError:
            return code
        if ended == command:
            code = os.waitstatus_to_exitcode(status)
            if not lingers:
                return code


def main() -> NoReturn:
    outside = _socket.socket(fileno=int(sys.argv[1]))
    with open(outside.fileno(), "rb", closefd=False) as stream:
        order = marshal.load(stream)
    hand_out_port(outside, order["port"])
    outside.recv(1)  # it closes once the network is ready
    outside.close()
    command = os.fork()
    if command == 0:
        become(order)
    os.closerange(0, 2)  # so that the command alone decides when its pipes close
    code = wait_for(command, order["lingers"])
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
